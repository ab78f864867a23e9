// Keeps a page current while it can be seen. Each fetch is a recorded request, so a hidden page makes none.
import { complain, following, main, parse, show, unreachable } from "./page.js";
import { isAimed, whenFree } from "./pointer.js";

/** The least time between fetches, and the most, in milliseconds. */
const pause = 1000;
const patience = 60000;

/** @type {EventSource | undefined} */
let stream;
let streamed = "";
let stale = false;
let fetching = false;
let lost = false;
/** Counts the pages that forms have shown, since a fetch that one overtook is out of date. */
let overtaken = 0;
/** The reply that is being written, and the one before it until the page has that. */
let draft = "";
let written = "";

function paintDraft() {
  const line = document.getElementById("draft");
  if (line && !isAimed()) following(() => (line.textContent = written + draft));
}

/**
 * Gives a page's forms the marks that those on show have. So one that is sent again, after its answer was lost, is
 * still known as the same.
 * @param {Document} page
 */
function withSameForms(page) {
  for (const form of document.querySelectorAll("form[id]")) {
    const mark = form.querySelector("[name=once]")?.getAttribute("value");
    if (mark) page.getElementById(form.id)?.querySelector("[name=once]")?.setAttribute("value", mark);
  }
  return page;
}

async function refresh() {
  stale = true;
  if (fetching) return;
  fetching = true;
  while (stale && !document.hidden) {
    stale = false;
    const [covered, before] = [written.length, overtaken];
    try {
      const response = await fetch(main.dataset.here ?? "");
      const page = await parse(response);
      if (response.status === 401) return location.reload();
      await whenFree();
      if (before === overtaken) show(withSameForms(page));
      else stale = true;
      written = written.slice(covered);
      paintDraft();
      if (lost) complain("");
      lost = false;
      connect();
    } catch {
      lost = true;
      complain(unreachable);
    }
    await new Promise((resume) => setTimeout(resume, pause));
  }
  fetching = false;
}

/** Opens the stream that the page names now, if that is another. */
function connect() {
  const wanted = document.hidden ? "" : (main.dataset.live ?? "");
  if (wanted === streamed && stream?.readyState !== EventSource.CLOSED) return;
  stream?.close();
  stream = undefined;
  streamed = wanted;
  status("");
  if (!wanted) return;
  const url = new URL(wanted, document.baseURI);
  url.searchParams.set("after", main.dataset.after ?? "");
  stream = new EventSource(url);
  stream.addEventListener("open", () => {
    draft = "";
    status("Live");
  });
  stream.addEventListener("error", () => {
    status("Reconnecting");
    refresh();
  });
  stream.addEventListener("changed", refresh);
  stream.addEventListener("draft", (event) => {
    draft += event.data;
    paintDraft();
  });
  stream.addEventListener("replied", () => {
    [written, draft] = [written + draft, ""];
    refresh();
  });
}

/** @param {string} text */
function status(text) {
  document.getElementById("link")?.replaceChildren(text);
}

/**
 * Shows the page that a form led to.
 * @param {Document} page
 */
export function replace(page) {
  overtaken++;
  show(page);
  connect();
}

export function start() {
  connect();
  document.addEventListener("visibilitychange", connect);
  setInterval(() => streamed && refresh(), patience);
}
