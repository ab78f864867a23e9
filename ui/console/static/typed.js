// An update may take a form off the page. What was typed in it is shown apart, and goes back if the form returns.

/** @typedef {HTMLTextAreaElement | HTMLInputElement} Field */

/** @type {Map<string, { form: HTMLFormElement | null, text: string }>} */
const rescued = new Map();

/** Comments on lines are left out, since they are kept as they are typed. */
function fields() {
  const selector = "main form :is(textarea, input:not([type]))";
  return /** @type {Field[]} */ ([...document.querySelectorAll(selector)]);
}

/** @param {Field} field */
const keyOf = (field) => `${field.closest("[id]")?.id} ${field.name}`;

/**
 * Makes a change to the page, and loses no text by it.
 * @param {() => void} change
 */
export function keepingText(change) {
  const typed = fields().filter((field) => field.value.trim() && field.value !== field.defaultValue);
  const before = typed.map((field) => ({ field, key: keyOf(field), form: field.form }));
  change();
  for (const { field, key, form } of before) {
    if (!field.isConnected) rescued.set(key, { form, text: field.value });
  }
  for (const field of fields()) {
    const kept = rescued.get(keyOf(field));
    if (!kept || (field.value !== field.defaultValue && field.value !== kept.text)) continue;
    field.value = kept.text;
    field.closest("details")?.setAttribute("open", "");
    rescued.delete(keyOf(field));
  }
  paint();
}

function paint() {
  const box = document.getElementById("rescued");
  const lines = [...rescued.values()].map(({ text }) => Object.assign(document.createElement("p"), { textContent: text }));
  const list = box?.querySelector("div");
  // Drawing it again would take a selection away.
  if (list?.textContent !== lines.map((line) => line.textContent).join("")) list?.replaceChildren(...lines);
  box?.toggleAttribute("hidden", rescued.size === 0);
}

export function start() {
  document.addEventListener("sent", (event) => {
    const sent = /** @type {CustomEvent<HTMLFormElement>} */ (event).detail;
    for (const [key, { form }] of rescued) if (form === sent) rescued.delete(key);
    paint();
  });
  document.querySelector("[data-dismiss]")?.addEventListener("click", () => {
    rescued.clear();
    paint();
  });
}
