// A sweep's means by two of its settings.

import { address, addressOf, remember } from "../address.js";
import { paintedIn, shadeOf } from "../colors.js";
import { field, select } from "../controls.js";
import { number, setting, titleOf } from "../format.js";
import { extent } from "../numbers.js";
import { h } from "../view.js";
import { colorScale, empty, scrolling } from "../widgets.js";

/** @param {tabq.Summary} summary @param {string} measure What the means are of. */
export function heatMap({ rows, swept }, measure) {
  const [down, across] = ["down", "across"].map((axis, index) =>
    swept.includes(address.query[axis]) ? address.query[axis] : swept[index],
  );
  const body =
    down === across ? empty("Choose two different settings.") : tiles(rows, down, across, measure);
  if (swept.length === 2) return body;
  const choices = swept.map((name) => [name, titleOf(name)]);
  const axes = h(
    "div.fields",
    field({ label: "Down", control: select(choices, down, (name) => remember({ down: name })) }),
    field({
      label: "Across",
      control: select(choices, across, (name) => remember({ across: name })),
    }),
  );
  return [axes, body, h("small", "Each tile shows the best of the other settings.")];
}

/** @param {Value} a @param {Value} b */
const inOrder = (a, b) =>
  typeof a === "number" && typeof b === "number" ? a - b : String(a).localeCompare(String(b));

/**
 * @param {tabq.SummaryRow[]} rows
 * @param {string} down
 * @param {string} across
 * @param {string} measure
 */
function tiles(rows, down, across, measure) {
  /** @param {string} name */
  const valuesOf = (name) => [...new Set(rows.map((row) => row.settings[name]))].sort(inOrder);
  // The rows are ranked, so the first that falls on a tile is written last.
  const best = new Map(
    rows.toReversed().map((row) => [`${row.settings[down]} ${row.settings[across]}`, row]),
  );
  const range = extent([...best.values()].map((row) => row.mean));
  const columns = valuesOf(across);

  /** @param {tabq.SummaryRow} [row] */
  function tile(row) {
    if (row?.mean === undefined) return number();
    const attributes = {
      href: addressOf("runs", row.best_run),
      title: "Open the best run",
      style: paintedIn(shadeOf(row.mean, range)),
    };
    return h(row === rows[0] ? "a.tile.chosen" : "a.tile", attributes, number(row.mean, 4));
  }

  /** @param {Value} value */
  const line = (value) =>
    h(
      "tr",
      h("th", { scope: "row" }, setting(value)),
      columns.map((other) => h("td", tile(best.get(`${value} ${other}`)))),
    );
  const head = h(
    "thead",
    h("tr", h("td"), h("th", { colspan: columns.length }, titleOf(across))),
    h(
      "tr",
      h("th", titleOf(down)),
      columns.map((value) => h("th", { scope: "col" }, setting(value))),
    ),
  );
  return [
    scrolling("Heat map", h("table.heat", head, h("tbody", valuesOf(down).map(line)))),
    h("div.row.legend", colorScale(`Mean ${measure}`, range)),
  ];
}
