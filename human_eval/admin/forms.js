// Sends the upload forms without leaving the page, so that a refusal keeps what was typed and chosen.
"use strict";

for (const form of document.querySelectorAll("form[enctype]")) {
  const status = form.querySelector("[role=status]");
  const button = form.querySelector("button");
  const say = (text, kind = "") => {
    status.textContent = text;
    status.className = `message ${kind}`;
  };

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    button.disabled = true;
    say("Uploading and checking…");
    try {
      const headers = { Accept: "application/json", "X-CSRF-Token": form.elements.csrf_token.value };
      const response = await fetch(form.action, { method: "POST", body: new FormData(form), headers });
      const reply = await response.json().catch(() => ({}));
      if (response.ok) {
        sessionStorage.setItem("outcome", reply.detail);
        location.assign(reply.page);
      } else if (response.status === 413) {
        say("These files are larger than the server accepts in one upload.", "error");
      } else {
        say(reply.detail ?? `The server failed (${response.status}).`, "error");
      }
    } catch {
      say("The upload did not go through. Check the connection, choose any changed file anew, and try again.", "error");
    }
    button.disabled = false;
  });
}

document.querySelector("#outcome").textContent = sessionStorage.getItem("outcome") ?? "";
sessionStorage.removeItem("outcome");
