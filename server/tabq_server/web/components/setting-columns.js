// The settings in which a table's rows differ.

import { setting, settingsInBrief, titleOf } from "../format.js";
import { h } from "../view.js";

/**
 * A column for each. A narrow window gets one for them all, which leaves room for the scores.
 * @param {string[]} names
 * @returns {Column<{settings: tabq.Settings}>[]}
 */
export function settingColumns(names) {
  if (!names.length) return [];
  /** @type {Column<{settings: tabq.Settings}>[]} */
  const separate = names.map((name) => ({
    title: titleOf(name),
    only: "wide",
    content: (row) => setting(row.settings[name]),
  }));
  /** @param {{settings: tabq.Settings}} row */
  const inBrief = (row) => h("span.name", settingsInBrief(row.settings, names));
  return [...separate, { title: "Settings", only: "narrow", content: inBrief }];
}
