// Building and updating the document. Text reaches it only as text nodes and attribute values.

import { visible } from './text.js';

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number>} Attributes */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {Element} node @param {Attributes} attributes @param {Child[]} children */
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  for (const child of children) {
    if (child) node.append(typeof child === 'string' ? visible(child) : child);
  }
  return node;
}

/** @param {string} tag @param {Attributes} attributes @param {...Child} children */
export function html(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {...Child} children */
export function svg(tag, attributes, ...children) {
  return filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** Names each child by its data-key, or else by its place among its kind. @param {Node} parent */
function childrenByKey(parent) {
  /** @type {Map<string, ChildNode>} */
  const children = new Map();
  /** @type {Record<string, number>} */
  const counts = {};
  for (const child of parent.childNodes) {
    const key = child instanceof Element ? child.getAttribute('data-key') : null;
    const kind = `${child.nodeName} ${key}`;
    counts[kind] = (counts[kind] ?? 0) + 1;
    children.set(`${kind} ${counts[kind]}`, child);
  }
  return children;
}

/** Changes only what differs, which keeps focus, selection and scrolling. @param {Node} shown @param {Node} wanted */
function patch(shown, wanted) {
  if (!(shown instanceof Element && wanted instanceof Element)) {
    if (shown.nodeValue !== wanted.nodeValue) shown.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    // What is open is the reader's choice.
    if (name !== 'open' && !wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  patchChildren(shown, wanted);
}

/** @param {Element} shown @param {Element} wanted */
function patchChildren(shown, wanted) {
  const present = childrenByKey(shown);
  const models = childrenByKey(wanted);
  for (const [key, child] of present) {
    if (!models.has(key)) child.remove();
  }
  [...models].forEach(([key, model], place) => {
    const child = present.get(key);
    if (child) patch(child, model);
    putAt(shown, child ?? model, place);
  });
}

/** @param {Element} parent @param {Node} child @param {number} place */
function putAt(parent, child, place) {
  // A node that is moved loses the focus, so the others make way for it.
  const staysPut = child.contains(document.activeElement);
  while (parent.childNodes[place] !== child) {
    if (staysPut) parent.append(parent.childNodes[place]);
    else parent.insertBefore(child, parent.childNodes[place] ?? null);
  }
}

/** @param {string} id @param {...Child} children */
export function show(id, ...children) {
  const container = byId(id);
  const hadFocus = container.contains(document.activeElement);
  patchChildren(container, html('div', {}, ...children));
  // Not to the next button: a key that was meant for the vanished one would press it.
  if (hadFocus && !container.contains(document.activeElement)) container.focus({ preventScroll: true });
}

/** @param {string} text Empty for none. */
export function showProblem(text) {
  byId('problem').hidden = !text;
  show('problem-text', text);
}
