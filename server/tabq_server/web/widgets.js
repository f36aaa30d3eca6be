// The small pieces that all pages are made of.

import { GRADIENT } from "./colors.js";
import { fill, h } from "./dom.js";
import { number } from "./format.js";

let lastId = 0;

export const heading = (title, ...about) =>
  h("header", h("h1", title), about.length > 0 && h("p.muted", about));
export const card = (title, ...content) =>
  h("section.card.stack", title && h("h2", title), content);
export const badge = (text, kind = text) => h(`span.badge.${kind}`, text);
export const note = (text) => h("p.note", text);
export const empty = (...advice) => h("p.empty", advice);
export const loading = (text = "Loading…") => h("p.loading", { role: "status" }, text);
export const problem = (error) => h("p.problem", { role: "alert" }, error.message);
export const stat = (name, ...value) => h("div.stat", h("dt", name), h("dd", value));
export const button = (text, onclick) => h("button", { type: "button", onclick }, text);

export function field(label, control, help) {
  control.id = `field-${++lastId}`;
  if (help) control.setAttribute("aria-describedby", `${control.id}-help`);
  const hint = help && h("small", { id: `${control.id}-help` }, help);
  return h("div.field", h("label", { for: control.id }, label), control, hint || null);
}

export const toggle = (label, checked, onchange) =>
  h("label.toggle", h("input", { type: "checkbox", checked, onchange }), label);

/** `choices` are pairs of a value and its text. */
export function select(choices, chosen, attributes = {}) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", attributes, choices.map(option));
}

/** A column has a `title`, a `cell(row, index)`, and `numeric` to set it to the right. */
export function table(name, columns, rows) {
  const kind = (column) => (column.numeric ? ".numeric" : "");
  const title = (column) => h(`th${kind(column)}`, { scope: "col" }, column.title);
  const line = (row, index) =>
    h(
      "tr",
      columns.map((column) => h(`td${kind(column)}`, column.cell(row, index))),
    );
  return scrolling(
    name,
    h("table", h("thead", h("tr", columns.map(title))), h("tbody", rows.map(line))),
  );
}

export const scrolling = (name, content) =>
  h("div.scrolling", { role: "region", "aria-label": name, tabindex: 0 }, content);

export const colorScale = (name, [low, high]) =>
  h(
    "span.key",
    name,
    h("b", number(low, 3)),
    h("span.scale", { style: { background: GRADIENT } }),
    h("b", number(high, 3)),
  );

/** Buttons to turn pages. `turn` gets -1 or 1; `update` says where the reader now is. */
export function pager(turn) {
  const [back, on] = [button("Previous", () => turn(-1)), button("Next", () => turn(1))];
  const place = h("span.muted", { role: "status" });
  const element = h("div.row", { hidden: true }, back, on, place);
  function update(first, shown, total, hasMore = first + shown < total) {
    const hadFocus = element.contains(document.activeElement);
    [back.disabled, on.disabled, element.hidden] = [!first, !hasMore, !first && !hasMore];
    if (hadFocus && (back.disabled || on.disabled)) (on.disabled ? back : on).focus();
    const whole = total === undefined ? "" : ` of ${number(total)}`;
    fill(place, number(first + 1), shown > 1 && ` to ${number(first + shown)}`, whole);
  }
  return { element, update };
}

/** Do some work, and show in `outlet` why it failed, if it does. */
export async function reporting(outlet, work) {
  try {
    await work();
  } catch (error) {
    if (error.name !== "AbortError") fill(outlet, problem(error));
  }
}

/** A part of a page that arrives after the rest. */
export function later(build, waiting) {
  const element = h("div.stack", loading(waiting));
  reporting(element, async () => fill(element, await build()));
  return element;
}

/** A button for work that takes time and may fail. */
export function action(text, work, kind = "") {
  const outlet = h("div.outlet");
  const control = h(`button${kind && `.${kind}`}`, { onclick }, text);
  async function onclick(event) {
    event.preventDefault();
    if (control.ariaBusy || control.form?.reportValidity() === false) return;
    fill(outlet);
    control.ariaBusy = "true";
    await reporting(outlet, work);
    control.ariaBusy = null;
  }
  return [control, outlet];
}
