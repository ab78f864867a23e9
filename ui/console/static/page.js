// Showing what the server sent. The server draws everything; nothing here builds HTML from text.
import { morph } from "./morph.js";
import { note } from "./seen.js";
import { keepingText } from "./typed.js";

export const main = /** @type {HTMLElement} */ (document.querySelector("main"));

const clock = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23", timeZoneName: "short" });

/**
 * Puts times in the browser's zone, which at the far end of a tunnel is not the daemon's.
 * @param {Document} page
 */
export function localize(page) {
  for (const time of page.querySelectorAll("time")) {
    if (time.hasAttribute("data-clock")) time.textContent = clock.format(new Date(time.dateTime));
  }
}

/** @param {Response} response */
export async function parse(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** @param {Document} page */
export function show(page) {
  const fresh = page.querySelector("main");
  if (!fresh) return;
  localize(page);
  document.title = page.title;
  keepingText(() => following(() => morph(main, fresh)));
  note();
  document.dispatchEvent(new Event("shown"));
}

/**
 * Makes a change, and keeps a reader who was at the end of a conversation there.
 * @param {() => void} change
 */
export function following(change) {
  const root = document.documentElement;
  const atEnd = scrollY > 0 && scrollY + innerHeight > root.scrollHeight - 80;
  change();
  if (atEnd && document.getElementById("talk")) scrollTo(0, root.scrollHeight);
}

/** @param {string} text what went wrong, or "" */
export function complain(text) {
  const line = document.createElement("p");
  line.textContent = text;
  document.getElementById("problem")?.replaceChildren(...(text ? [line] : []));
}

export const unreachable = "The daemon does not answer. If it was restarted, run “mosaic console” to sign in again.";
