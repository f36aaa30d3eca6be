// Files to save. They pass through the page, since a link can't carry the token.

import { getCsv } from "./api.js";
import { h } from "./dom.js";
import { action } from "./widgets.js";

/** @param {string} fileName @param {Blob | string} content */
export function save(fileName, content) {
  const href = URL.createObjectURL(new Blob([content]));
  h("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * A button that saves the server's CSV of something.
 * @param {string} text
 * @param {string} fileName
 * @param {() => Resource} resource What to save, as it is when the button is pressed.
 */
export const csvButton = (text, fileName, resource) =>
  action(text, async () => save(fileName, await getCsv(resource())));
