// What the user presses and types in. Each shows a value that it is given, and reports changes.

import { Failure } from "./api.js";
import { Question } from "./typing.js";
import { component, h, redraw } from "./view.js";
import { problem } from "./widgets.js";

/** @typedef {{target: HTMLInputElement}} Change */

/** @param {Content} text @param {() => unknown} onclick @param {Attributes} attributes */
export const button = (text, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, ...attributes }, text);

/**
 * @param {string | undefined} value
 * @param {(text: string) => void} onChange
 * @param {Attributes} attributes
 */
export const input = (value, onChange, attributes = {}) =>
  h("input", {
    autocomplete: "off",
    ...attributes,
    value: value ?? "",
    oninput: (/** @type {Change} */ { target }) => onChange(target.value),
  });

/**
 * @param {string} name
 * @param {number} value
 * @param {number} max Its least is 0.
 * @param {(value: number) => void} onChange
 * @param {string} [valueText] What a screen reader says in place of the number.
 */
export const slider = (name, value, max, onChange, valueText) =>
  input(String(value), (text) => onChange(Number(text)), {
    type: "range",
    class: "grow",
    max,
    "aria-label": name,
    "aria-valuetext": valueText,
  });

/**
 * @param {boolean} checked
 * @param {(checked: boolean) => void} onChange
 * @param {Attributes} attributes
 */
export const tickBox = (checked, onChange, attributes = {}) =>
  h("input", {
    type: "checkbox",
    ...attributes,
    checked,
    onchange: (/** @type {Change} */ { target }) => onChange(target.checked),
  });

/** @param {Content} label @param {boolean} checked @param {(checked: boolean) => void} onChange */
export const toggle = (label, checked, onChange) =>
  h("label.toggle", tickBox(checked, onChange), label);

/**
 * @param {string[][]} choices Pairs of a value and its text.
 * @param {string | undefined} chosen By default the first.
 * @param {(value: string) => void} onChange
 * @param {Attributes} attributes
 */
export function select(choices, chosen, onChange, attributes = {}) {
  const options = choices.map(([value, text]) =>
    h("option", { value, selected: value === (chosen ?? choices[0][0]) }, text),
  );
  const onchange = (/** @type {Change} */ { target }) => onChange(target.value);
  return h("select", { ...attributes, onchange }, options);
}

let fields = 0;

/**
 * @typedef {object} Field
 * @property {string} label
 * @property {import("./view.js").Tag} control
 * @property {string} [help]
 * @property {string} [question]
 * @property {boolean} [isWide] Whether it takes a whole row.
 */

/**
 * A control under its label. A question about what it holds takes the place of its help.
 * @type {(props: Field) => Content}
 */
export const field = component(() => {
  fields += 1;
  const id = `field-${fields}`;
  return ({ label, control, help, question, isWide }) => {
    const hint = question ?? help;
    const links = { id, "aria-describedby": hint && `${id}-hint`, "aria-invalid": !!question };
    return h(
      "div.field",
      { class: isWide && "whole" },
      h("label", { for: id }, label),
      h(control.name, { ...control.attributes, ...links }, control.content),
      hint && h("small", { id: `${id}-hint`, class: question && "question" }, hint),
    );
  };
});

/**
 * A form that is never sent by the browser itself.
 * @param {string} selector
 * @param {Content[]} content
 */
export const form = (selector, ...content) =>
  h(selector, { onsubmit: (/** @type {Event} */ event) => event.preventDefault() }, content);

/**
 * Content that is folded away, and isn't even drawn until it is wanted.
 * @type {(props: {title: string, view: () => Content, startsOpen?: boolean}) => Content}
 */
export const folded = component(({ startsOpen = false }) => {
  let isOpen = startsOpen;
  /** @param {Event} event */
  function onclick(event) {
    event.preventDefault();
    isOpen = !isOpen;
  }
  return ({ title, view }) =>
    h(
      "details",
      { open: isOpen },
      h("summary", { onclick }, title),
      isOpen && h("div.stack", view()),
    );
});

/**
 * @typedef {object} WorkButton
 * @property {string} text
 * @property {() => unknown} work
 * @property {"primary" | "danger" | "minor"} [kind]
 * @property {boolean} [disabled]
 */

/**
 * A button for work that takes time, and the place where its failure is shown. In a form, a
 * primary one is what Enter presses.
 * @type {(props: WorkButton) => Content}
 */
export const workButton = component(() => {
  let isBusy = false;
  /** @type {unknown} */
  let failure;

  /** @param {() => unknown} work */
  async function attempt(work) {
    [isBusy, failure] = [true, undefined];
    try {
      await work();
    } catch (error) {
      failure = error;
      if (!(error instanceof Failure || error instanceof Question)) reportError(error);
    }
    isBusy = false;
    redraw();
  }

  return ({ text, work, kind, disabled }) => {
    if (disabled) failure = undefined; // whatever disables it says why
    const attributes = { class: kind, disabled, "aria-busy": isBusy };
    const type = kind === "primary" ? "submit" : "button";
    return [
      button(text, () => isBusy || attempt(work), { type, ...attributes }),
      failure !== undefined && h("div.outlet", problem(failure)),
    ];
  };
});

/**
 * A box over the page, which can't be used meanwhile.
 * @param {string} title
 * @param {(() => void) | undefined} onDismiss For Escape. Without it, the box stays.
 * @param {Content[]} content
 */
export function dialog(title, onDismiss, ...content) {
  /** @param {HTMLDialogElement} element */
  const afterDraw = (element) => element.open || element.showModal();
  const attributes = { afterDraw, onclose: onDismiss ?? redraw, "aria-label": title };
  return h("dialog.card", attributes, form("form.stack", h("h2", title), content));
}
