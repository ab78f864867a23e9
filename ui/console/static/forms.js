// Sends forms without leaving the page, which would drop the connection that controls an execution.
import { replace } from "./live.js";
import { complain, main, parse, unreachable } from "./page.js";
import { bind, note, noteAfresh } from "./seen.js";

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
function bodyOf(form, button) {
  const texts = new URLSearchParams();
  const withFiles = new FormData();
  for (const [name, value] of new FormData(form, button)) {
    if (typeof value === "string") texts.append(name, value);
    else if (value.name) withFiles.append(name, value);
  }
  bind(form, texts);
  if (!withFiles.has("attach")) return texts;
  for (const [name, value] of texts) withFiles.append(name, value);
  return withFiles;
}

/** @param {SubmitEvent} event */
async function send(event) {
  const { target: form, submitter: button } = event;
  if (!(form instanceof HTMLFormElement) || form.method !== "post" || "plain" in form.dataset) return;
  event.preventDefault();
  if (form.ariaBusy || (button?.dataset.confirm && !confirm(button.dataset.confirm))) return;
  const body = bodyOf(form, button);
  const here = new URL(main.dataset.here ?? "", document.baseURI).href;
  form.ariaBusy = "true";
  main.ariaBusy = "true";
  try {
    const response = await fetch(here, { method: "POST", body });
    // A live update may have taken the form off the page by now.
    if (response.ok && !button?.hasAttribute("data-keeps-text")) {
      form.reset(); // or the browser's history would offer it, filled in, to be sent again
      document.dispatchEvent(new CustomEvent("sent", { detail: form }));
    }
    if (response.ok && response.url !== here) return location.assign(response.url);
    const page = await parse(response);
    const problem = page.querySelector("#problem p");
    if (response.ok) {
      complain(problem?.textContent ?? "");
      replace(page);
      noteAfresh();
      if (!form.isConnected) main.focus({ preventScroll: true });
    } else if (problem) {
      replace(page); // what was refused may be a click on something that has since changed
      noteAfresh();
      document.getElementById("problem")?.replaceChildren(problem);
    } else {
      complain((page.querySelector(".alone") ?? page.body).textContent ?? "");
    }
  } catch {
    complain(unreachable);
  } finally {
    form.ariaBusy = null;
    main.ariaBusy = null;
  }
}

/** @param {MouseEvent} event */
async function copy({ target: button }) {
  if (!(button instanceof HTMLElement) || !("copy" in button.dataset)) return;
  await navigator.clipboard.writeText(button.previousElementSibling?.textContent ?? "");
  button.textContent = "Copied";
}

/**
 * Ctrl+Enter presses the form's main button, and so does Enter in a field of one line.
 * @param {KeyboardEvent} event
 */
function sendByKey(event) {
  const { target: field } = event;
  const inText = field instanceof HTMLTextAreaElement;
  if (!(inText || field instanceof HTMLInputElement || field instanceof HTMLSelectElement) || !field.form) return;
  const sends = event.ctrlKey || event.metaKey || field instanceof HTMLInputElement;
  if (event.key !== "Enter" || event.isComposing || !sends) return;
  event.preventDefault();
  const button = /** @type {HTMLButtonElement | null} */ (field.form.querySelector("button.primary") ?? field.form.querySelector("button"));
  if (!event.repeat && !button?.disabled) field.form.requestSubmit(button);
}

export function start() {
  note();
  document.addEventListener("submit", send);
  document.addEventListener("click", copy);
  document.addEventListener("keydown", sendByKey);
  /** @type {HTMLElement | null} */ (document.querySelector("[data-auto]"))?.click();
}
