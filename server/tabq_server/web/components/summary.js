// An experiment's settings compared: curves, the ranking, and a heat map.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { csvButton } from "../downloads.js";
import { number, percent, setting, settingsInBrief, titleOf } from "../format.js";
import { badge, card, empty, pager, table } from "../widgets.js";
import { chart, SMOOTHED_POINTS } from "./chart.js";
import { heatMap } from "./heat-map.js";
import { caveats, runLink } from "./scores.js";

const ROWS_SHOWN = 12;
const CURVES = {
  reward_curve: {
    name: "Reward of an episode",
    advice: "No episode has ended yet.",
    ending: "Each point is of the runs that got so far.",
  },
  score_curve: {
    name: "Total reward",
    advice: "Set snapshot_every when training to see the policy's score as it learns.",
    ending: "A run that has stopped keeps its last score.",
  },
};

/** @param {tabq.Experiment} experiment */
export async function summaryView({ id, best }) {
  const path = `v1/experiments/${id}/summary`;
  /** @type {tabq.Summary} */
  const summary = await get(path, { max_points: SMOOTHED_POINTS });
  const marks = () => caveats({ margin: best?.margin, estimated: summary.estimated });
  return [
    h(
      "div.halves",
      card("Reward while training", curves(summary, "reward_curve", path)),
      card(["Score of the greedy policy", marks()], curves(summary, "score_curve", path)),
    ),
    card(["Settings, ranked by mean total reward", marks()], ranking(summary, path)),
    summary.swept.length > 1 && card(["Mean total reward", marks()], heatMap(summary)),
  ];
}

/** @param {tabq.Summary} summary @param {keyof typeof CURVES} kind @param {string} path */
function curves(summary, kind, path) {
  const { name, advice } = CURVES[kind];
  const lines = linesOf(summary, kind);
  if (!lines.length) return empty(advice);
  const { element } = chart(name, lines, async () => linesOf(await get(path), kind));
  const total = summary.rows.length;
  const which = lines.length < total ? `, for ${lines.length} of ${number(total)} settings` : "";
  const ending = CURVES[kind].ending;
  return [element, h("small", `Means over runs, with 95% intervals${which}. ${ending}`)];
}

/** @param {tabq.Summary} summary @param {keyof typeof CURVES} kind @returns {Line[]} */
function linesOf({ rows, swept }, kind) {
  return rows.flatMap((row) => {
    const band = row[kind];
    return band?.episodes.length ? { ...band, name: settingsInBrief(row.settings, swept) } : [];
  });
}

/** @param {tabq.Summary} summary @param {string} path */
function ranking({ rows, swept, verdict }, path) {
  const body = h("div");
  const pages = pager((direction) => show(first + direction * ROWS_SHOWN));
  let first = 0;
  /** @param {tabq.SummaryRow} row */
  const tie = (row) => row !== rows[0] && row.tied_with_first && badge("tied with 1", "neutral");
  /** @type {Column<tabq.SummaryRow>[]} */
  const settingColumns = swept.map((name) => ({
    title: titleOf(name),
    content: (row) => setting(row.settings[name]),
  }));
  /** @type {Column<tabq.SummaryRow>[]} */
  const columns = [
    { title: "Row", content: (row, index) => [first + index + 1, " ", tie(row)] },
    ...settingColumns,
    { title: "Mean", numeric: true, content: (row) => h("b", number(row.mean)) },
    { title: "95% interval", numeric: true, content: interval },
    { title: "Median", numeric: true, content: (row) => number(row.median) },
    { title: "Best", numeric: true, content: bestRun },
    { title: "Optimal", numeric: true, content: (row) => percent(row.optimal_share) },
    { title: "Loop", numeric: true, content: (row) => percent(row.loop_share) },
    { title: "In training", numeric: true, content: (row) => number(row.training_reward, 4) },
    { title: "Runs", numeric: true, content: runCounts },
  ];

  /** @param {number} from The index of the first row to show. */
  function show(from) {
    first = from;
    const shown = rows.slice(first, first + ROWS_SHOWN);
    fill(body, table("Settings, ranked", columns, shown));
    pages.update(first, shown.length, rows.length);
  }

  show(0);
  const download = csvButton("Summary as CSV", "summary.csv", () => ({ path }));
  return [h("p", verdict), body, h("div.row", h("div.grow", pages.element), download)];
}

/** @param {tabq.SummaryRow} row */
const interval = ({ low, high }) =>
  low === undefined ? number() : `${number(low, 4)} to ${number(high, 4)}`;

/** @param {tabq.SummaryRow} row */
const bestRun = ({ best, best_run }) =>
  best_run === undefined ? number() : runLink(best_run, number(best));

/** @param {tabq.SummaryRow} row */
const runCounts = ({ succeeded_count, failed_count }) => [
  number(succeeded_count),
  failed_count > 0 && badge(`${failed_count} failed`, "failed"),
];
