// The curves of a summary's top rows, in two charts.

import { address, remember } from "../address.js";
import { select } from "../controls.js";
import { number, settingsInBrief } from "../format.js";
import { h, keyed } from "../view.js";
import { card, empty } from "../widgets.js";
import { lineChart } from "./line-chart.js";

/** @typedef {Extract<keyof tabq.SummaryRow, `${string}_curve`>} CurveName */

/** @type {Record<CurveName, string>} */
const CURVES = {
  reward_curve: "Reward of an episode",
  steps_curve: "Length of an episode",
  regret_curve: "Regret",
  score_curve: "Total reward",
  gap_curve: "Gap to the optimum",
};

/**
 * Each chart shows one of its curves at a time. The address has the choice under its `key`.
 * @typedef {object} Panel
 * @property {string} key
 * @property {string} title
 * @property {CurveName[]} curves
 * @property {string} advice For where there is no curve.
 * @property {string} ending How runs that have stopped are counted.
 */

/** @type {Panel[]} */
const PANELS = [
  {
    key: "training",
    title: "While training",
    curves: ["reward_curve", "steps_curve", "regret_curve"],
    advice: "There is no such curve for these runs.",
    ending: "Each point is of the runs that got so far.",
  },
  {
    key: "greedy",
    title: "The greedy policy",
    curves: ["score_curve", "gap_curve"],
    advice: "This needs snapshots. Set snapshot_every when training.",
    ending: "A run that has stopped keeps its last score.",
  },
];
const ON_MODELS_ONLY = ["regret_curve", "gap_curve"];

/**
 * @param {tabq.World} world
 * @param {tabq.Summary} summary
 * @param {() => tabq.Summary} readInFull The same, unsmoothed.
 */
export const summaryCurves = (world, summary, readInFull) =>
  h(
    "div.halves",
    PANELS.map((panel) => curves(panel, world, summary, readInFull)),
  );

/**
 * @param {Panel} panel
 * @param {tabq.World} world
 * @param {tabq.Summary} summary
 * @param {() => tabq.Summary} readInFull
 */
function curves({ key, title, curves, advice, ending }, world, summary, readInFull) {
  const offered = curves.filter((one) => world.kind === "model" || !ON_MODELS_ONLY.includes(one));
  const kind = offered.find((one) => one === address.query[key]) ?? offered[0];
  const over = address.query.over === "steps" ? "steps" : "episodes";
  const choices = offered.map((one) => [one, CURVES[one]]);
  const axes = [
    ["episodes", "by episode"],
    ["steps", "by step"],
  ];
  const controls = h(
    "div.row.compact",
    h("h2.grow", title),
    choices.length > 1 &&
      select(choices, kind, (one) => remember({ [key]: one }), { "aria-label": title }),
    select(axes, over, (axis) => remember({ over: axis }), { "aria-label": `${title}, across` }),
  );
  const lines = linesOf(summary, kind);
  if (!lines.length) return card(null, controls, empty(advice));

  const total = summary.rows.length;
  const which =
    lines.length < total ? `, for ${lines.length} of ${number(total)} combinations` : "";
  const chart = lineChart({
    name: CURVES[kind],
    unit: over === "steps" ? "Step" : "Episode",
    lines,
    unsmoothed: () => linesOf(readInFull(), kind),
  });
  const caption = h("small", `Means over runs, with 95% intervals${which}. ${ending}`);
  return card(null, controls, keyed(kind, chart), caption);
}

/** @param {tabq.Summary} summary @param {CurveName} kind @returns {Line[]} */
function linesOf({ rows, swept }, kind) {
  const areOfSeveral = rows.some((row) => row.experiment !== rows[0].experiment);
  return rows.flatMap((row) => {
    const band = row[kind];
    if (!band?.mean.length) return [];
    const words = [
      areOfSeveral && `experiment ${row.experiment}`,
      settingsInBrief(row.settings, swept),
    ];
    const at = band.steps.length ? band.steps : band.episodes;
    return { ...band, at, name: words.filter(Boolean).join(", ") };
  });
}
