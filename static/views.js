// Drawing the page. Text only ever goes in as text nodes, never as HTML.

export const $ = (id) => document.getElementById(id);

const ENDINGS = {
  finished: ["All done. Thank you!", "Your answers are saved."],
  full: ["This study is full", "It has all the answers that it needs. Thank you for your interest."],
  wait: ["Please wait a moment", "Other people have the last images. If one comes free, it will appear here."],
  paused: ["This study is paused", "Any answers that you gave are saved. This page goes on by itself when it resumes."],
  closed: ["This study is closed", "It takes no more answers. Any that you gave are saved. Thank you."],
  excluded: ["Your session has ended", "There are no more images for you. If that seems wrong, contact the researcher."],
  declined: ["You have not joined", "Nothing about you was stored. To take part after all, reload this page."],
  previewed: ["End of the preview", "Nothing was stored. Reload this page to see it again."],
  unnamed: ["This link is incomplete", "Open the study from your platform, or with the personal link that you were sent."],
  refused: ["This study cannot be opened", ""],
};

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function show(view, focus) {
  for (const name of ["welcome", "item", "end"]) $(name).hidden = name !== view;
  $("tools").hidden = view !== "item";
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  scrollTo(0, 0);
  focus.focus({ preventScroll: true });
}

export function describeStudy(study) {
  document.title = $("title").textContent = study.title;
  $("consent").textContent = study.consent;
  for (const guide of [$("guide"), $("help-guide")]) {
    const general = "You will see one image at a time, with captions that describe it. Judge them by what you see.";
    guide.append(element("p", { className: "prose", dir: "auto" }, study.instructions || general));
    for (const { prompt, guidance, options } of Object.values(study.questions)) {
      guide.append(element("h3", {}, prompt), element("p", {}, guidance));
      const scale = options
        .filter((option) => option.definition)
        .map((option) => element("li", {}, element("strong", {}, `${option.label}: `), option.definition));
      if (scale.length) guide.append(element("ul", {}, ...scale));
    }
    guide.append(element("p", { className: "muted keys" }, "Click an answer or press the key beside it, then press Enter."));
  }
}

export function showWelcome() {
  show("welcome", $("welcome").querySelector("h2"));
}

export function showEnd({ done, completion, may_finish: mayFinish, text }) {
  const [title, usual] = ENDINGS[done];
  const unchanged = !$("end").hidden && $("end-title").textContent === title;
  $("end-title").textContent = title;
  $("end-text").textContent = text ?? usual;
  $("code-line").hidden = !completion?.code;
  $("code").textContent = completion?.code ?? "";
  $("return").hidden = !completion?.url;
  if (completion?.url) $("return").href = completion.url;
  $("finish").hidden = !mayFinish;
  if (!unchanged) show("end", $("end-title")); // Polling must not take the focus away.
}

export function showItem(screen, questions, chosen) {
  const { captions, progress } = screen;
  const isPair = captions.length === 2;
  $("count").textContent = `${screen.practice ? "Practice" : "Item"} ${progress.done + 1} of ${progress.total}`;
  Object.assign($("bar"), { max: progress.total, value: progress.done });
  // A quality rating is of the picture alone; naming its object would steer it.
  $("word").hidden = !(isPair && screen.object);
  $("object").textContent = screen.object ?? "";
  $("meaning").textContent = screen.meaning ? `(${screen.meaning})` : "";
  $("captions").className = captions.join("").length > 240 ? "long" : "";
  $("captions").replaceChildren(
    ...captions.map((text, index) =>
      element("div", { className: "caption" }, isPair && element("b", {}, "AB"[index]), element("p", { dir: "auto" }, text)),
    ),
  );
  $("same").hidden = captions[0] !== captions[1];
  $("questions").replaceChildren(...screen.tasks.map((task) => question(task, questions[task], chosen[task])));
  $("feedback").replaceChildren();
  $("submit-label").textContent = screen.practice ? "Check" : "Next";
  $("hint").textContent = "";
  show("item", $("reading"));
}

function question(task, { prompt, options }, chosen) {
  const labels = options.map(({ answer, label, shortcut, definition }) => {
    const input = element("input", { type: "radio", name: task, value: answer, checked: answer === chosen });
    input.setAttribute("aria-keyshortcuts", shortcut);
    const text = element("span", {}, label, definition && element("small", {}, definition));
    return element("label", { className: "option" }, input, text, element("kbd", { ariaHidden: "true" }, shortcut));
  });
  return element("fieldset", { className: options[0].definition ? "list" : "" }, element("legend", {}, prompt), ...labels);
}

/** Empty the frame first, so that new captions never stand beside the last picture. */
export function showImage(url, onShown) {
  const waiting = element("p", { className: "muted" }, "Loading the image…");
  const image = element("img", { alt: "The picture that the captions describe" });
  $("frame").replaceChildren(waiting);
  image.onload = () => {
    if (!waiting.isConnected) return;
    waiting.replaceWith(image);
    onShown();
  };
  image.onerror = () => {
    const again = () => waiting.isConnected && showImage(url, onShown);
    waiting.replaceChildren("The image did not load.", element("button", { type: "button", onclick: again }, "Load it again"));
    addEventListener("online", again, { once: true });
  };
  image.src = url;
}

export function showFeedback({ correct, expected, text }) {
  for (const input of $("questions").querySelectorAll("input")) {
    if (!expected[input.name]?.includes(input.value)) continue;
    input.parentElement.classList.add("right");
    input.nextElementSibling.prepend(element("span", { role: "img", ariaLabel: "Right answer:" }, "✓ "));
  }
  const verdict = element("strong", {}, correct ? "Right. " : "Not quite: see the ticks above. ");
  $("feedback").className = correct ? "correct" : "";
  $("feedback").replaceChildren(element("p", {}, verdict, text));
  $("submit-label").textContent = "Continue";
  $("submit").focus();
}

/** Show a failure until it is time to try again: after `ms`, at a click, or when the network returns. */
export async function pause(message, ms) {
  const kept = $("item").hidden ? "" : " Your answer is kept.";
  $("trouble-text").textContent = `${message}${kept} Trying again…`;
  $("trouble").hidden = false;
  await new Promise((resolve) => {
    setTimeout(resolve, ms);
    $("retry").onclick = window.ononline = resolve;
  });
}
