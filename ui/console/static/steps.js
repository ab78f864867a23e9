// Moves along a run's steps by key.

/** @type {Record<string, string | undefined>} */
const directions = { ArrowLeft: "prev", k: "prev", ArrowRight: "next", j: "next" };

/** @param {KeyboardEvent} event */
function move(event) {
  const direction = directions[event.key];
  const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  const ownsKeys = event.target instanceof Element && event.target.closest("input, textarea, select, pre");
  const link = document.querySelector(`#step a[rel="${direction}"]`);
  if (!modified && !ownsKeys && link instanceof HTMLElement) link.click();
}

export function start() {
  const list = document.querySelector(".steps > nav");
  const current = list?.querySelector("[aria-current]");
  if (list && current instanceof HTMLElement) list.scrollTop = current.offsetTop - list.clientHeight / 2;
  document.addEventListener("keydown", move);
}
