// Asks for the server's token whenever a request is waiting for one.

import { dialog, field, input } from "../controls.js";
import { giveToken, tokenTrouble } from "../token.js";
import { component, h } from "../view.js";
import { problem } from "../widgets.js";

const REFUSED = "The token wasn't accepted. It may have changed: check it, and try again.";
const HELP = "The one given to tabq serve. It is kept until this tab closes.";

/** @type {(props: {}) => Content} */
export const tokenPrompt = component(() => {
  let text = "";

  /** @param {Event & {target: HTMLButtonElement}} event */
  function onclick(event) {
    event.preventDefault();
    if (!event.target.form?.reportValidity()) return;
    giveToken(text.trim());
    text = "";
  }

  return () => {
    const trouble = tokenTrouble();
    const rules = { type: "password", required: true, pattern: " *[!-~][ -~]*" };
    const control = input(text, (typed) => (text = typed), rules);
    return (
      trouble &&
      dialog(
        "This server needs a token",
        undefined,
        trouble === "refused" && problem(REFUSED),
        field({ label: "Token", control, help: HELP }),
        h("div.row", h("button.primary", { onclick }, "Continue")),
      )
    );
  };
});
