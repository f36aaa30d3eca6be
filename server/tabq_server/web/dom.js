// The one place that makes elements. Strings become text nodes, so nothing is ever read as HTML.

const SVG_TAGS = new Set(["svg", "g", "path", "line", "text"]);
const isAbsent = (value) => value === undefined || value === null || value === false;

/** As in h("a.button", { href }, "Open"). Attributes may be left out; absent children are. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (!isAbsent(value)) element.setAttribute(name, value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => !isAbsent(child)));
  return element;
}

/** Call `draw` once the element is laid out, and whenever its size changes. */
export function onResize(element, draw) {
  new ResizeObserver(() => element.clientWidth && draw()).observe(element);
}
