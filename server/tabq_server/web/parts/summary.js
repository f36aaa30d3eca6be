// An experiment's settings compared: curves, the ranking, and a heat map.

import { addressOf, currentAddress, remember } from "../address.js";
import { extent, paintedIn, shadeOf } from "../colors.js";
import { fill, h } from "../dom.js";
import { saveResults } from "../downloads.js";
import { number, percent, setting, settingsInBrief, titleOf } from "../format.js";
import {
  badge,
  button,
  card,
  colorScale,
  empty,
  field,
  pager,
  scrolling,
  select,
  table,
} from "../widgets.js";
import { chart } from "./chart.js";
import { runLink } from "./scores.js";

const ROWS_SHOWN = 12;

/** `marks()` gives the badges for scores that aren't exact. */
export function summaryView(summary, marks) {
  const greedyAdvice = "Set snapshot_every when training to see the policy's score as it learns.";
  return [
    h(
      "div.halves",
      card(
        "Reward while training",
        curves(summary, "reward_curve", "Reward of an episode", "No episode has ended yet."),
      ),
      card(
        ["Score of the greedy policy", marks()],
        curves(summary, "score_curve", "Total reward", greedyAdvice),
      ),
    ),
    card(["Settings, ranked by mean total reward", marks()], ranking(summary)),
    summary.swept.length > 1 && card(["Mean total reward", marks()], heatMap(summary)),
  ];
}

function curves({ rows, swept }, kind, name, advice) {
  const drawn = rows.filter((row) => row[kind]?.episodes.length);
  if (!drawn.length) return empty(advice);
  const lines = drawn.map((row) => ({ ...row[kind], name: settingsInBrief(row.settings, swept) }));
  const which =
    drawn.length < rows.length ? `, for ${drawn.length} of ${number(rows.length)} settings` : "";
  return [chart(name, lines).element, h("small", `Means over runs, with 95% intervals${which}.`)];
}

function ranking({ rows, swept, verdict }) {
  const body = h("div");
  const pages = pager((direction) => show(first + direction * ROWS_SHOWN));
  let first = 0;
  const numeric = (title, cell) => ({ title, cell, numeric: true });
  const tie = (row) => row !== rows[0] && row.tied_with_first && badge("tied with 1", "plain");
  const columns = [
    { title: "Row", cell: (row, index) => [first + index + 1, " ", tie(row)] },
    ...swept.map((name) => ({ title: titleOf(name), cell: (row) => setting(row.settings[name]) })),
    numeric("Mean", (row) => h("b", number(row.mean))),
    numeric("95% interval", (row) =>
      "low" in row ? `${number(row.low, 4)} to ${number(row.high, 4)}` : number(),
    ),
    numeric("Median", (row) => number(row.median)),
    numeric("Best", (row) => ("best" in row ? runLink(row.best_run, number(row.best)) : number())),
    numeric("Optimal", (row) => percent(row.optimal_share)),
    numeric("Loop", (row) => percent(row.loop_share)),
    numeric("In training", (row) => number(row.training_reward, 4)),
    numeric("Runs", (row) => [
      number(row.succeeded_count),
      row.failed_count > 0 && badge(`${row.failed_count} failed`, "failed"),
    ]),
  ];

  function show(from) {
    first = from;
    const shown = rows.slice(first, first + ROWS_SHOWN);
    fill(body, table("Settings, ranked", columns, shown));
    pages.update(first, shown.length, rows.length);
  }

  show(0);
  const download = button("Summary as CSV", () => saveResults("summary.csv", rows));
  return [h("p", verdict), body, h("div.row", h("div.grow", pages.element), download)];
}

function heatMap({ rows, swept }) {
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

function tiles(rows, down, across) {
  const inOrder = (a, b) =>
    typeof a === "number" && typeof b === "number" ? a - b : `${a}`.localeCompare(b);
  const valuesOf = (name) => [...new Set(rows.map((row) => row.settings[name]))].sort(inOrder);
  // The rows are ranked, so the first that falls on a tile is written last.
  const best = new Map(
    rows.toReversed().map((row) => [`${row.settings[down]} ${row.settings[across]}`, row]),
  );
  const range = extent([...best.values()].map((row) => row.mean));
  const columns = valuesOf(across);

  function tile(row) {
    if (row?.mean === undefined) return number();
    const attributes = {
      href: addressOf("runs", row.best_run),
      title: "Open the best run",
      style: paintedIn(shadeOf(row.mean, range)),
    };
    return h(row === rows[0] ? "a.tile.chosen" : "a.tile", attributes, number(row.mean, 4));
  }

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
