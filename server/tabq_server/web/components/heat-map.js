// A sweep's mean total reward by two of its settings.

import { addressOf, currentAddress, remember } from "../address.js";
import { paintedIn, shadeOf } from "../colors.js";
import { fill, h } from "../dom.js";
import { number, setting, titleOf } from "../format.js";
import { extent } from "../numbers.js";
import { colorScale, empty, field, scrolling, select } from "../widgets.js";

/** @typedef {tabq.Settings[string]} Value */

/** @param {tabq.Summary} summary */
export function heatMap({ rows, swept }) {
  const { query } = currentAddress();
  const choices = swept.map((name) => [name, titleOf(name)]);
  const [down, across] = ["down", "across"].map((name, i) =>
    select(choices, query[name] ?? swept[i], { onchange }),
  );
  const body = h("div.stack");

  function onchange() {
    remember({ down: down.value, across: across.value });
    draw();
  }

  function draw() {
    if (down.value === across.value) fill(body, empty("Choose two different settings."));
    else fill(body, tiles(rows, down.value, across.value));
  }

  draw();
  const axes = h("div.fields", field("Down", down), field("Across", across));
  return swept.length > 2
    ? [axes, body, h("small", "Each tile shows the best of the other settings.")]
    : body;
}

/** @param {Value} a @param {Value} b */
const inOrder = (a, b) =>
  typeof a === "number" && typeof b === "number" ? a - b : String(a).localeCompare(String(b));

/** @param {tabq.SummaryRow[]} rows @param {string} down @param {string} across */
function tiles(rows, down, across) {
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
    h("div.row.legend", colorScale("Mean total reward", range)),
  ];
}
