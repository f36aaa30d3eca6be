// The one place that makes elements. Strings become text nodes, so nothing is ever read as HTML.

const SVG_TAGS = new Set(["svg", "g", "path", "line", "text"]);

/** @param {unknown} value */
const isAbsent = (value) => value === undefined || value === null || value === false;

/**
 * As in h("a.button", { href }, "Open"). The attributes may be left out.
 * @template {string} Selector
 * @param {Selector} selector
 * @param {Attributes | Content} [first]
 * @param {Content[]} rest
 * @returns {ElementOf<Selector>}
 */
export function h(selector, first, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes);
  if (isAttributes(first)) {
    setAttributes(element, first);
    fill(element, rest);
  } else {
    fill(element, first, rest);
  }
  return /** @type {ElementOf<Selector>} */ (element);
}

/** @param {Attributes | Content} value @returns {value is Attributes} */
const isAttributes = (value) => value?.constructor === Object;

/** @param {HTMLElement | SVGElement} element @param {Attributes} attributes */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) {
      element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    } else if (name === "style") {
      Object.assign(element.style, value);
    } else if (!isAbsent(value)) {
      element.setAttribute(name, String(value));
    }
  }
}

/** Replace what an element holds. @param {Element} element @param {Content[]} content */
export function fill(element, ...content) {
  element.replaceChildren(...flattened(content));
}

/** @param {Content} content @returns {(Node | string)[]} */
function flattened(content) {
  if (Array.isArray(content)) return content.flatMap(flattened);
  if (isAbsent(content)) return [];
  return [content instanceof Node ? content : String(content)];
}

/**
 * Call `draw` once the element is laid out, and whenever its size changes.
 * @param {Element} element
 * @param {() => void} draw
 */
export function onResize(element, draw) {
  new ResizeObserver(() => element.clientWidth && draw()).observe(element);
}

/** What a form's text fields hold, by name. @param {HTMLFormElement} form */
export const textsOf = (form) =>
  Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim()]));
