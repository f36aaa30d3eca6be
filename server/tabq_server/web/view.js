// Draws the page from its state. A view is a function that says what should be on the page now.
// After any change all views run again, and only what differs is changed in the document, so that
// the focus, the scrolling and whatever is being typed stay as they are.
//
// Strings always become text, so nothing is ever read as HTML.

const SVG_TAGS = new Set(["svg", "g", "path", "line", "circle", "rect", "text"]);
const PROPERTIES = new Set(["value", "checked", "selected"]); // whose attributes are only defaults

/** An element that is to be. */
export class Tag {
  /** @param {string} name @param {Attributes} attributes @param {Content} content */
  constructor(name, attributes, content) {
    this.name = name;
    this.attributes = attributes;
    this.content = content;
  }
}

/** Content that is known by a key, and not by its place in a list. */
export class Keyed {
  /** @param {string | number} key @param {Content} content */
  constructor(key, content) {
    this.key = key;
    this.content = content;
  }
}

/** A use of a component. */
export class Use {
  /** @param {number} kind @param {Setup<any>} setup @param {unknown} props */
  constructor(kind, setup, props) {
    this.kind = kind;
    this.setup = setup;
    this.props = props;
  }
}

/**
 * As in h("a.button", { href }, "Open"). The attributes may be left out.
 * @param {string} selector
 * @param {Attributes | Content} [first]
 * @param {Content[]} rest
 */
export function h(selector, first, ...rest) {
  const [name, ...classes] = selector.split(".");
  const [attributes, content] = isAttributes(first) ? [first, rest] : [{}, [first, ...rest]];
  const allClasses = [...classes, attributes.class].filter(Boolean).join(" ");
  return new Tag(name, { ...attributes, class: allClasses || undefined }, content);
}

/** @param {Attributes | Content} value @returns {value is Attributes} */
const isAttributes = (value) => value?.constructor === Object;

/** @param {unknown} value @returns {value is undefined | null | false} */
const isAbsent = (value) => value === undefined || value === null || value === false;

/**
 * Content that keeps its elements when it moves in a list, and starts afresh when its key changes.
 * @param {string | number} key
 * @param {Content} content
 */
export const keyed = (key, content) => new Keyed(key, content);

let kinds = 0;

/**
 * A view with state of its own. `setup` runs when it appears, and returns the view: the variables
 * that they share are the state. The signal is aborted when it disappears.
 * @template Props
 * @param {Setup<Props>} setup
 * @returns {(props: Props) => Content}
 */
export function component(setup) {
  kinds += 1;
  const kind = kinds;
  return (props) => new Use(kind, setup, props);
}

let drawEverything = () => {};
let isDue = false;

/** Draw again once the present task is done. It is called for you after every event listener. */
export function redraw() {
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    drawEverything();
  });
}

/**
 * What one drawing leaves for the next: elements, texts and components, each by its place in the
 * tree, such as "/0:main/2:p".
 * @type {Map<string, any>}
 */
let earlier = new Map();
/** @type {typeof earlier} */
let current = new Map();
/** @type {(() => void)[]} */
let afterwards = [];

/** @param {Element} root @param {() => Content} view @param {() => void} onDrawn */
export function mount(root, view, onDrawn) {
  drawEverything = () => {
    const focused = document.activeElement;
    [earlier, current, afterwards] = [current, new Map(), []];
    arrange(root, nodesOf(view(), ""));
    for (const [place, gone] of earlier) if (!current.has(place)) gone.life?.abort();
    earlier.clear();
    // An element that is moved in the document loses the focus.
    if (focused instanceof HTMLElement && document.activeElement === document.body) focused.focus();
    onDrawn();
    for (const call of afterwards) {
      try {
        call();
      } catch (error) {
        reportError(error);
      }
    }
  };
  redraw();
}

/**
 * What was in this place the last time, or else a new one.
 * @template Kept
 * @param {string} place
 * @param {() => Kept} create
 * @returns {Kept}
 */
function keptAt(place, create) {
  const kept = earlier.get(place) ?? create();
  current.set(place, kept);
  return kept;
}

/** @param {Content} content @param {string} place @returns {Node[]} */
function nodesOf(content, place) {
  if (isAbsent(content)) return [];
  if (Array.isArray(content)) {
    return content.flatMap((item, index) =>
      nodesOf(item, item instanceof Keyed ? place : `${place}/${index}`),
    );
  }
  if (content instanceof Keyed) return nodesOf(content.content, `${place}#${content.key}`);
  if (content instanceof Use) return nodesOfComponent(content, `${place}@${content.kind}`);
  if (content instanceof Tag) return [elementOf(content, `${place}:${content.name}`)];
  const text = keptAt(`${place}"`, () => new Text());
  if (text.data !== String(content)) text.data = String(content);
  return [text];
}

/**
 * A fault in a view is shown in its component's place, and the rest of the page is drawn as usual.
 * @param {Use} use
 * @param {string} place
 * @returns {Node[]}
 */
function nodesOfComponent({ setup, props }, place) {
  try {
    const { view } = keptAt(place, () => {
      const life = new AbortController();
      return { life, view: setup(props, life.signal) };
    });
    return nodesOf(view(props), place);
  } catch (error) {
    reportError(error);
    const words = `This can't be shown, because of a fault in the dashboard. ${error}`;
    return nodesOf(h("p.problem", { role: "alert" }, words), `${place}!`);
  }
}

/** @typedef {{element: HTMLElement | SVGElement, attributes: Attributes}} Drawn */

/** @param {Tag} tag @param {string} place */
function elementOf({ name, attributes, content }, place) {
  /** @type {Drawn} */
  const drawn = keptAt(place, () => ({
    element: SVG_TAGS.has(name)
      ? document.createElementNS("http://www.w3.org/2000/svg", name)
      : document.createElement(name),
    attributes: {},
  }));
  const { element, attributes: before } = drawn;
  drawn.attributes = attributes;
  arrange(element, nodesOf(content, place));
  for (const attribute of Object.keys({ ...before, ...attributes })) {
    if (attributes[attribute] !== before[attribute]) change(drawn, attribute, before[attribute]);
  }
  if (attributes.afterDraw) afterwards.push(() => attributes.afterDraw?.(element));
  return element;
}

/** @param {Drawn} drawn @param {string} name @param {unknown} before */
function change({ element, attributes }, name, before) {
  const value = attributes[name];
  if (name === "afterDraw") return;
  if (name.startsWith("on")) {
    Object.assign(element, { [name]: value ? withRedraw(value) : null });
  } else if (name === "style") {
    for (const property of Object.keys({ ...Object(before), ...attributes.style })) {
      element.style.setProperty(property, String(attributes.style?.[property] ?? ""));
    }
  } else if (PROPERTIES.has(name)) {
    // Setting a field to what it holds already would move the caret.
    if (Reflect.get(element, name) !== value) Object.assign(element, { [name]: value ?? "" });
  } else if (isAbsent(value)) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, String(value));
  }
}

/** @param {any} listener */
const withRedraw = (listener) => (/** @type {Event} */ event) => {
  listener(event);
  redraw();
};

/**
 * Make these the element's children. Those that are in order already aren't touched.
 * @param {Element} parent
 * @param {Node[]} nodes
 */
function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...parent.childNodes]) if (!wanted.has(child)) child.remove();
  /** @type {Node | null} */
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * For what is costly to work out from an answer: it is done once for each, not at every drawing.
 * @template {object} Source
 * @template Result
 * @param {(source: Source) => Result} derive
 * @returns {(source: Source) => Result}
 */
export function derived(derive) {
  const results = new WeakMap();
  return (source) => {
    if (!results.has(source)) results.set(source, derive(source));
    return results.get(source);
  };
}
