// The small pieces that all pages are made of.

import { PENDING } from "./answers.js";
import { Failure } from "./api.js";
import { GRADIENT } from "./colors.js";
import { number } from "./format.js";
import { component, h, keyed, redraw } from "./view.js";

/**
 * The top of a page, which also names its tab.
 * @param {string} title
 * @param {{badges?: Content, about?: Content, buttons?: Content}} parts
 */
export function heading(title, { badges, about, buttons } = {}) {
  const afterDraw = () => {
    if (document.title !== `${title} · tabq`) document.title = `${title} · tabq`;
  };
  return h(
    "header.row",
    h("div.grow", h("h1", { afterDraw }, title, badges), about && h("p.muted", about)),
    buttons,
  );
}

/** Items with dots between them. @param {Content[]} items Absent ones are left out. */
export const dotted = (...items) =>
  items.filter(Boolean).map((item, index) => [index > 0 && " · ", item]);

/** @param {Content} title @param {Content[]} content */
export const card = (title, ...content) =>
  h("section.card.stack", title && h("h2", title), content);

/** @param {string} text @param {string} kind Its class, which sets its colour. */
export const badge = (text, kind = text) => h("span.badge", { class: kind }, text);

/** @param {Content} text */
export const note = (text) => h("p.note", text);

/** What stands where there is nothing to show. @param {Content[]} advice */
export const empty = (...advice) => h("p.empty", advice);

export const loading = (text = "Loading…") => h("p.loading", { role: "status" }, text);

/** @param {unknown} error */
export const problem = (error) =>
  h("p.problem", { role: "alert" }, error instanceof Error ? error.message : String(error));

/** @param {string} name @param {Content[]} value */
export const stat = (name, ...value) => h("div.stat", h("dt", name), h("dd", value));

/** A colour and what it stands for. @param {string} color @param {Content} name */
export const colorKey = (color, name) =>
  h("span.key", h("span.swatch", { style: { background: color } }), name);

/** @param {string} name @param {Extent} extent */
export const colorScale = (name, [low, high]) =>
  h(
    "span.key",
    name,
    h("b", number(low, 3)),
    h("span.scale", { style: { background: GRADIENT } }),
    h("b", number(high, 3)),
  );

/**
 * @template Row
 * @param {string} name
 * @param {(Column<Row> | false)[]} columns Those that are false are left out.
 * @param {Row[]} rows
 * @param {(row: Row, index: number) => string | number} keyOf For rows that may change places.
 */
export function htmlTable(name, columns, rows, keyOf = (_, index) => index) {
  const shown = columns.filter((column) => column !== false);
  /** @param {Column<Row>} column */
  const classOf = ({ numeric, only }) => [numeric && "numeric", only].filter(Boolean).join(" ");
  const titles = shown.map((one) => h("th", { scope: "col", class: classOf(one) }, one.title));
  const lines = rows.map((row, index) => {
    const cells = shown.map((one) => h("td", { class: classOf(one) }, one.content(row, index)));
    return keyed(keyOf(row, index), h("tr", cells));
  });
  return scrolling(name, h("table", h("thead", h("tr", titles)), h("tbody", lines)));
}

/** @param {string} name @param {Content} content */
export const scrolling = (name, content) =>
  h("div.scrolling", { role: "region", "aria-label": name, tabindex: 0 }, content);

/**
 * @typedef {object} Awaited
 * @property {() => Content} view
 * @property {string} [waiting]
 * @property {(failure: Failure) => Content} failed
 */

/** @type {(props: Awaited) => Content} */
const boundary = component(() => {
  /** @type {Content} */
  let shown;
  return ({ view, waiting, failed }) => {
    let isPending = false;
    try {
      shown = view() ?? false;
    } catch (error) {
      if (error instanceof Failure) shown = failed(error);
      else if (error === PENDING) isPending = true;
      else throw error;
    }
    return h("div.awaited", { class: isPending && "pending" }, shown ?? loading(waiting));
  };
});

/**
 * A view that reads answers. Until they have all come it goes on showing, as a whole, what it
 * showed before, so that parts of two moments are never seen together.
 * @param {() => Content} view
 * @param {string} [waiting] What to say until it has anything to show.
 * @param {Awaited["failed"]} failed
 */
export const awaited = (view, waiting, failed = inPlaceOfAnswer) =>
  boundary({ view, waiting, failed });

/** The page's banner tells of a failure that will pass. @param {Failure} failure */
const inPlaceOfAnswer = (failure) =>
  failure.isPassing ? loading("Waiting for the server…") : problem(failure);

/** @typedef {{selector: string, attributes?: Attributes, view: (size: Size) => Content}} Sized */

/**
 * An element whose content depends on its size in pixels, which its styles must set.
 * @type {(props: Sized) => Content}
 */
export const sized = component((_, gone) => {
  /** @type {Size | undefined} */
  let size;
  const observer = new ResizeObserver(([{ target, contentRect }]) => {
    const em = Number.parseFloat(getComputedStyle(target).fontSize);
    size = contentRect.width ? { width: contentRect.width, height: contentRect.height, em } : size;
    redraw();
  });
  gone.addEventListener("abort", () => observer.disconnect());
  let isObserved = false;
  /** @param {Element} element */
  function afterDraw(element) {
    if (!isObserved) observer.observe(element);
    isObserved = true;
  }
  return ({ selector, attributes, view }) =>
    h(selector, { ...attributes, afterDraw }, size && view(size));
});
