// A button that deletes something, once the user has read what goes with it.

import { button, dialog, workButton } from "../controls.js";
import { component, h } from "../view.js";
import { awaited } from "../widgets.js";

/**
 * @typedef {object} Deletion
 * @property {string} name What is deleted.
 * @property {() => Content} losses What goes with it, in words. It may read answers.
 * @property {() => Promise<void>} work
 */

/** @type {(props: Deletion) => Content} */
export const deleteButton = component(() => {
  let isAsking = false;
  const ask = () => (isAsking = true);
  let wantsFocusBack = false;

  function dismiss() {
    isAsking = false;
    wantsFocusBack = true;
  }

  /** @param {HTMLElement} element */
  function afterDraw(element) {
    if (wantsFocusBack) element.focus();
    wantsFocusBack = false;
  }

  /** @param {Deletion} deletion */
  function question({ name, losses, work }) {
    // It can't be confirmed before the losses are shown.
    const details = () => [
      h("p", losses(), " This can't be undone."),
      h("div.row", workButton({ text: "Delete for good", kind: "danger", work }), keep),
    ];
    const keep = button("Keep it", dismiss, { autofocus: true });
    return dialog(`Delete ${name}?`, dismiss, awaited(details, "Counting what goes with it…"));
  }

  return (deletion) => [
    button("Delete", ask, { class: "minor", afterDraw }),
    isAsking && question(deletion),
  ];
});
