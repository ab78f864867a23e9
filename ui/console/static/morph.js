/**
 * Makes an element look like another, in place. Nodes that stay keep their focus, scroll position and
 * selection, and what a person opened, chose or typed is theirs. So is an element that is marked data-mine.
 * A field that is marked data-follows takes its new value until the person has changed it.
 * @param {Element} shown
 * @param {Element} fresh
 */
export function morph(shown, fresh) {
  if (shown.hasAttribute("data-keep") || shown.isEqualNode(fresh)) return;
  if (isField(shown) && !follows(shown)) return;
  if (shown instanceof HTMLSelectElement) return morphChoices(shown, fresh);
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "aria-busy" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  morphChildren(shown, fresh);
}

/**
 * @param {Element} element
 * @returns {element is HTMLInputElement | HTMLTextAreaElement}
 */
function isField(element) {
  return element.matches("textarea, input:not([type=hidden])");
}

/** @param {HTMLInputElement | HTMLTextAreaElement} field */
function follows(field) {
  const unchanged = field.value === field.defaultValue && (!("checked" in field) || field.checked === field.defaultChecked);
  return unchanged && "follows" in field.dataset;
}

/**
 * Keeps what is chosen, even if it is no longer offered.
 * @param {HTMLSelectElement} shown
 * @param {Element} fresh
 */
function morphChoices(shown, fresh) {
  const [chosen] = shown.selectedOptions;
  morphChildren(shown, fresh);
  if (!chosen) return;
  if (!shown.contains(chosen)) shown.append(chosen);
  chosen.selected = true;
}

/**
 * @param {Element} shown
 * @param {Element} fresh
 */
function morphChildren(shown, fresh) {
  const spare = Map.groupBy([...shown.childNodes].filter((node) => !isMine(node)), key);
  const pairs = [...fresh.childNodes].map((node) => ({ node, old: spare.get(key(node))?.shift() }));
  for (const node of [...spare.values()].flat()) node.remove();
  let next = shown.firstChild;
  for (const { node, old } of pairs) {
    // Moving an element would take its focus, so text gives way.
    while (next && (isMine(next) || (old instanceof Element && next instanceof Text))) {
      const passed = next;
      next = next.nextSibling;
      if (!isMine(passed)) passed.remove();
    }
    if (old && old === next) next = next.nextSibling;
    else shown.insertBefore(old ?? node, next);
    if (old instanceof Element && node instanceof Element) morph(old, node);
    else if (old && old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
  }
}

/**
 * Nodes with the same key are paired in order. A control never turns into another.
 * @param {ChildNode} node
 */
function key(node) {
  if (node instanceof HTMLOptionElement) return `option ${node.value}`;
  if (node instanceof HTMLButtonElement) return `button ${node.name} ${node.value}`;
  if (node instanceof Element) return `${node.nodeName} ${node.getAttribute("id")} ${node.getAttribute("name")}`;
  return node.nodeName;
}

/** @param {ChildNode} node */
function isMine(node) {
  return node instanceof Element && node.hasAttribute("data-mine");
}
