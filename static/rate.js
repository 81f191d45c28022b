// The rater's way through a study: consent, one item after another, an ending.

import { Refusal, platformDetails, previewToken, raterId, recall, remember, send } from "./connection.js";
import { $, describeStudy, pause, showEnd, showFeedback, showImage, showItem, showWelcome } from "./views.js";

let study, rater, token, previewScreens;
let screen = null; // The item on show.
let shownAt = null; // When its image appeared.
let afterFeedback = null; // The reply that waits while practice feedback is read.
let busy = false;
let poll;

const call = (route, body) => send(route, { body, token, pause }).finally(() => ($("trouble").hidden = true));
const chosen = () => Object.fromEntries([...$("questions").querySelectorAll(":checked")].map((one) => [one.name, one.value]));
const unanswered = () => [...$("questions").children].find((question) => !question.querySelector(":checked"));

/** Run one step at a time, and leave the controls usable however it ends. */
async function step(action) {
  if (busy) return;
  busy = true;
  refreshControls();
  try {
    await action();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.status === 401 && !previewToken) {
      showWelcome(); // The server has lost this rater, as after a restored backup.
    } else if (error.status === 404 && screen) {
      present(await call("/next").catch(refused));
    } else if (screen) {
      $("hint").textContent = error.message;
    } else {
      showEnd(refused(error));
    }
  } finally {
    busy = false;
    refreshControls();
  }
}

function refused(error) {
  return { done: "refused", text: error.message };
}

function refreshControls() {
  const ready = afterFeedback || (shownAt !== null && !unanswered());
  $("submit").setAttribute("aria-disabled", busy || !ready);
  for (const question of $("questions").children) question.disabled = busy || afterFeedback !== null;
  $("open-report").hidden = afterFeedback !== null;
}

function present(reply) {
  clearTimeout(poll);
  screen = reply.done ? null : reply;
  shownAt = afterFeedback = null;
  if (reply.done) {
    showEnd(reply);
    if (reply.retry_after) poll = setTimeout(() => step(async () => present(await call("/next"))), reply.retry_after * 1000);
    return;
  }
  const draft = recall("draft");
  showItem(reply, study.questions, draft?.assignment === reply.assignment ? draft.answers : {});
  showImage(reply.image, () => {
    shownAt = performance.now();
    refreshControls();
    if (reply.preload) new Image().src = reply.preload;
  });
}

function nextPreview() {
  return previewScreens.shift() ?? { done: "previewed" };
}

/** What the server would reply to an answer. */
function previewReply(answers) {
  const { feedback } = screen;
  const correct = feedback && Object.entries(feedback.expected).every(([task, right]) => right.includes(answers[task]));
  return { reply: nextPreview(), feedback: feedback && { ...feedback, correct } };
}

async function submit() {
  if (afterFeedback) return present(afterFeedback);
  const answers = chosen();
  const seconds = (performance.now() - shownAt) / 1000;
  const { reply, feedback } = previewToken
    ? previewReply(answers)
    : await call("/answer", { assignment: screen.assignment, answers, seconds }).then((reply) => ({ reply, ...reply }));
  if (!feedback) return present(reply);
  afterFeedback = reply;
  showFeedback(feedback);
}

function noteChoice() {
  $("hint").textContent = "";
  if (!previewToken) remember("draft", { assignment: screen.assignment, answers: chosen() });
  refreshControls();
}

function openReport() {
  if (busy || afterFeedback) return;
  $("report-form").reset();
  $("report").showModal();
}

$("agree").onclick = () =>
  step(async () => {
    screen = null;
    if (previewToken) return present(nextPreview());
    ({ token } = await call("/join", { rater, consent: true, platform: platformDetails() }));
    remember(`token.${rater}`, token);
    present(await call("/next"));
  });
$("decline").onclick = () => step(async () => present({ done: "declined", ...(rater && (await call("/decline", { rater }))) }));
$("finish").onclick = () => step(async () => present(await call("/finish", {})));
$("open-help").onclick = () => $("help").showModal();
$("open-report").onclick = openReport;
$("cancel-report").onclick = () => $("report").close();
$("form").onchange = noteChoice;

$("form").onsubmit = (event) => {
  event.preventDefault();
  if (busy) return $("retry").click();
  if (afterFeedback || (shownAt !== null && !unanswered())) return step(submit);
  $("hint").textContent = unanswered() ? "Choose an answer to each question." : "Wait for the image, or report it.";
  unanswered()?.scrollIntoView({ block: "nearest" });
};

$("report-form").onsubmit = (event) => {
  event.preventDefault();
  const problem = [...new FormData($("report-form")).values()].filter(Boolean).join(": ");
  $("report").close();
  step(async () => present(previewToken ? nextPreview() : await call("/report", { assignment: screen.assignment, problem })));
};

addEventListener("keydown", (event) => {
  if ($("item").hidden || document.querySelector("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey) return;
  // On a French keyboard the digits need Shift, so they are matched by place.
  const key = event.code.match(/^Digit(\d)$/)?.[1] ?? event.key.toLowerCase();
  const option = [...$("questions").querySelectorAll("input:enabled")].find((one) => one.getAttribute("aria-keyshortcuts") === key);
  const others = { i: () => $("help").showModal(), p: openReport, enter: () => $("form").requestSubmit() };
  if (key === "enter" && event.target.matches("button:not(#submit)")) return;
  if (!option && !Object.hasOwn(others, key)) return;
  event.preventDefault();
  if (event.repeat) return; // A key held down must not answer the next item too.
  if (!option) return others[key]();
  option.checked = true;
  option.focus();
  noteChoice();
});
addEventListener("hashchange", () => location.reload()); // Another invitation is another rater.

step(async () => {
  study = await call("");
  describeStudy(study);
  if (previewToken) {
    token = previewToken;
    $("previewing").hidden = false;
    previewScreens = (await call("/preview")).screens;
    return showWelcome();
  }
  rater = raterId(study);
  if (rater === null) return showEnd({ done: "unnamed" });
  token = recall(`token.${rater}`);
  if (token) present(await call("/next"));
  else showWelcome();
});
