// Makes elements, and brings old ones up to date. Strings only ever become text nodes.
/** @import { Content } from "./types" */

/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/**
 * @param {Content} content
 * @returns {(Node | string)[]}
 */
function flatten(content) {
  return Array.isArray(content) ? content.flatMap(flatten) : content ? [content] : [];
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes those that are false or missing are left out
 * @param {Content} content
 */
function fill(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== null && value !== undefined) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  element.append(...flatten(content));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes a string is its class
 * @param {Content[]} content
 */
export function html(tag, attributes = {}, ...content) {
  const all = typeof attributes === "string" ? { class: attributes || null } : attributes;
  return fill(document.createElement(tag), all, content);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export function svg(tag, attributes, ...content) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function copyAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  // Once a user has touched a control, its attributes no longer decide what it shows.
  if (old instanceof HTMLOptionElement) {
    const selected = fresh.hasAttribute("selected");
    if (old.selected !== selected) old.selected = selected;
  } else if (old instanceof HTMLInputElement) {
    old.checked = fresh.hasAttribute("checked");
    if (old !== document.activeElement) old.value = fresh.getAttribute("value") ?? "";
  }
}

/**
 * @param {Node} parent
 * @param {Node[]} children
 */
function copyChildren(parent, children) {
  const olds = [...parent.childNodes];
  children.forEach((fresh, index) => {
    const old = olds[index];
    if (!old) {
      parent.appendChild(fresh);
    } else if (old.nodeName !== fresh.nodeName) {
      old.replaceWith(fresh);
    } else if (old instanceof Element && fresh instanceof Element) {
      if (old.isEqualNode(fresh)) return;
      copyAttributes(old, fresh);
      copyChildren(old, [...fresh.childNodes]);
    } else if (old.nodeValue !== fresh.nodeValue) {
      old.nodeValue = fresh.nodeValue;
    }
  });
  for (const old of olds.slice(children.length)) old.remove();
}

/**
 * Gives `parent` this content by changing only what differs, so that focus, selection and
 * scrolling outlive a poll. Old elements stand in for new ones: listen for events on `parent`.
 * @param {Element} parent
 * @param {Content[]} content
 */
export function show(parent, ...content) {
  copyChildren(parent, flatten(content).map((one) => (one instanceof Node ? one : new Text(one))));
}
