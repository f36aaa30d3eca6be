// Files to save. They pass through the page, since a link can't carry the token.

import { fetchCsv } from "./api.js";
import { workButton } from "./controls.js";

const LONGEST_PART = 40;

/**
 * A file's name without its ending, such as "cliff-run-7-episode-50". Only letters and digits are
 * kept of users' names, so that it is a plain name on every system.
 * @param {(string | number)[]} parts
 */
export function fileName(...parts) {
  const words = parts.map((part) => [...String(part)].slice(0, LONGEST_PART).join("")).join(" ");
  return (words.match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).join("-");
}

/** @param {string} name @param {Blob | string} content */
export function save(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * A button that saves the server's CSV of something.
 * @param {string} text
 * @param {string} name Without its ending.
 * @param {Resource<unknown>} resource
 */
export const csvButton = (text, name, resource) =>
  workButton({
    text,
    kind: "minor",
    work: async () => save(`${name}.csv`, await fetchCsv(resource)),
  });
