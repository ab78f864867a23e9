// A click is meant for the button that the pointer was moved onto. So the page holds still while it rests there.

/** @type {Element | null} */
let under = null;
/** A button that was clicked holds nothing up, until the pointer has left it. */
let clicked = false;
/** @type {(() => void)[]} */
let waiting = [];

/** @param {EventTarget | null} target */
const buttonAt = (target) => (target instanceof Element ? target.closest("main button:not([type=button], :disabled)") : null);

export const isAimed = () => Boolean(under?.isConnected) && !clicked;

/**
 * Waits until the page may change.
 * @returns {Promise<void>}
 */
export async function whenFree() {
  if (!isAimed()) return;
  document.getElementById("held")?.removeAttribute("hidden");
  await new Promise((resume) => waiting.push(() => resume(undefined)));
}

function release() {
  document.getElementById("held")?.setAttribute("hidden", "");
  for (const resume of waiting) resume();
  waiting = [];
}

/** @param {Element | null} button */
function moveTo(button) {
  if (button === under) return;
  under = button;
  clicked = false;
  if (!button) release();
}

/** @param {MouseEvent} event */
function click(event) {
  const button = buttonAt(event.target);
  // By the second click of a double one, the first may have put another button there.
  if (button && event.detail > 1) event.preventDefault();
  if (!button || event.detail === 0) return;
  under = button;
  clicked = true;
  release();
}

export function start() {
  document.addEventListener("pointermove", (event) => moveTo(event.pointerType === "touch" ? null : buttonAt(event.target)));
  document.documentElement.addEventListener("pointerleave", () => moveTo(null));
  document.addEventListener("keydown", () => moveTo(null));
  document.addEventListener("visibilitychange", () => moveTo(null));
  document.addEventListener("click", click);
}
