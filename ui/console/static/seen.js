// A page changes while it is read. A form names what the page first showed, so that a click never lands on
// something that has taken its place. Such fields are marked data-seen, with the name of what they are about.

/** @type {Map<string, [string, string][]>} */
const firstShown = new Map();

/** @param {ParentNode} within */
function fieldsOf(within) {
  return /** @type {HTMLInputElement[]} */ ([...within.querySelectorAll("input[data-seen]")]);
}

/** Notes the fields that the page has not shown before. */
export function note() {
  for (const form of document.forms) {
    const fields = fieldsOf(form);
    const subject = fields[0]?.dataset.seen;
    if (subject && !firstShown.has(subject)) firstShown.set(subject, fields.map((field) => [field.name, field.value]));
  }
}

/** Takes the page as it is now for seen. */
export function noteAfresh() {
  firstShown.clear();
  note();
}

/**
 * Puts what was first shown into a form's values.
 * @param {HTMLFormElement} form
 * @param {URLSearchParams} values
 */
export function bind(form, values) {
  const fields = fieldsOf(form);
  const shown = firstShown.get(fields[0]?.dataset.seen ?? "");
  if (!shown) return;
  for (const field of fields) values.delete(field.name);
  for (const [name, value] of shown) values.append(name, value);
}
