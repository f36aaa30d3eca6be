// The small pieces that all pages are made of.

import { wasAbandoned } from "./api.js";
import { GRADIENT } from "./colors.js";
import { fill, h } from "./dom.js";
import { number } from "./format.js";

let lastFieldId = 0;

/** @param {Content} title @param {Content[]} about */
export const heading = (title, ...about) =>
  h("header", h("h1", title), about.length > 0 && h("p.muted", about));

/** @param {Content} title @param {Content[]} content */
export const card = (title, ...content) =>
  h("section.card.stack", title && h("h2", title), content);

/** @param {string} text @param {string} kind Its class, which sets its colour. */
export const badge = (text, kind = text) => h(`span.badge.${kind}`, text);

/** @param {string} text */
export const note = (text) => h("p.note", text);

/** What stands where there is nothing to show. @param {Content[]} advice */
export const empty = (...advice) => h("p.empty", advice);

export const loading = (text = "Loading…") => h("p.loading", { role: "status" }, text);

/** @param {unknown} error */
export const problem = (error) =>
  h("p.problem", { role: "alert" }, error instanceof Error ? error.message : String(error));

/** @param {string} name @param {Content[]} value */
export const stat = (name, ...value) => h("div.stat", h("dt", name), h("dd", value));

/** @param {string} text @param {() => unknown} onclick */
export const button = (text, onclick) => h("button", { type: "button", onclick }, text);

/** @param {string} label @param {HTMLElement} control @param {string} [help] */
export function field(label, control, help) {
  lastFieldId += 1;
  control.id = `field-${lastFieldId}`;
  if (help) control.setAttribute("aria-describedby", `${control.id}-help`);
  const hint = help ? h("small", { id: `${control.id}-help` }, help) : null;
  return h("div.field", h("label", { for: control.id }, label), control, hint);
}

/** @param {Content} label @param {boolean} checked @param {(checked: boolean) => void} onChange */
export function toggle(label, checked, onChange) {
  const box = h("input", { type: "checkbox", checked });
  box.addEventListener("change", () => onChange(box.checked));
  return h("label.toggle", box, label);
}

/**
 * @param {string[][]} choices Pairs of a value and its text.
 * @param {string | undefined} chosen
 * @param {Attributes} attributes
 */
export function select(choices, chosen, attributes = {}) {
  const options = choices.map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return h("select", attributes, options);
}

/**
 * @template Row
 * @param {string} name
 * @param {(Column<Row> | false)[]} columns Those that are false are left out.
 * @param {Row[]} rows
 */
export function table(name, columns, rows) {
  const shown = columns.filter((column) => column !== false);
  const titles = shown.map(({ title, numeric }) =>
    h(numeric ? "th.numeric" : "th", { scope: "col" }, title),
  );
  const lines = rows.map((row, index) =>
    h(
      "tr",
      shown.map(({ content, numeric }) => h(numeric ? "td.numeric" : "td", content(row, index))),
    ),
  );
  return scrolling(name, h("table", h("thead", h("tr", titles)), h("tbody", lines)));
}

/** @param {string} name @param {Content} content */
export const scrolling = (name, content) =>
  h("div.scrolling", { role: "region", "aria-label": name, tabindex: 0 }, content);

/** @param {string} name @param {Extent} extent */
export const colorScale = (name, [low, high]) =>
  h(
    "span.key",
    name,
    h("b", number(low, 3)),
    h("span.scale", { style: { background: GRADIENT } }),
    h("b", number(high, 3)),
  );

/** Buttons to turn pages. @param {(direction: -1 | 1) => void} turn */
export function pager(turn) {
  const previous = button("Previous", () => turn(-1));
  const next = button("Next", () => turn(1));
  const place = h("span.muted", { role: "status" });
  const element = h("div.row", { hidden: true }, previous, next, place);

  /**
   * Say where the reader now is.
   * @param {number} first The index of the first item shown.
   * @param {number} shown How many are shown.
   * @param {number} [total] How many there are, if that is known.
   */
  function update(first, shown, total, hasMore = first + shown < (total ?? 0)) {
    const hadFocus = element.contains(document.activeElement);
    previous.disabled = first === 0;
    next.disabled = !hasMore;
    element.hidden = previous.disabled && next.disabled;
    // A button that is disabled loses the focus, which would strand a keyboard's user.
    if (hadFocus && next.disabled) previous.focus();
    else if (hadFocus && previous.disabled) next.focus();
    const whole = total === undefined ? "" : ` of ${number(total)}`;
    fill(place, number(first + 1), shown > 1 && ` to ${number(first + shown)}`, whole);
  }
  return { element, update };
}

/**
 * Do some work, and show in `outlet` why it failed, if it does.
 * @param {Element} outlet
 * @param {() => unknown} work
 */
export async function reporting(outlet, work) {
  try {
    await work();
  } catch (error) {
    if (!wasAbandoned(error)) fill(outlet, problem(error));
  }
}

/**
 * Content that arrives after the rest of its page.
 * @param {() => Promise<Content>} build
 * @param {string} [waiting] What to say until then.
 */
export function later(build, waiting) {
  const element = h("div.stack", loading(waiting));
  reporting(element, async () => fill(element, await build()));
  return element;
}

/**
 * A button for work that takes time, and the place where a failure is shown.
 * @param {string} text
 * @param {() => unknown} work
 * @param {"primary"} [kind]
 */
export function action(text, work, kind) {
  const outlet = h("div.outlet");
  const control = h(kind ? `button.${kind}` : "button", text);
  control.addEventListener("click", async (event) => {
    event.preventDefault();
    if (control.ariaBusy || control.form?.reportValidity() === false) return;
    fill(outlet);
    control.ariaBusy = "true";
    await reporting(outlet, work);
    control.ariaBusy = null;
  });
  return [control, outlet];
}
