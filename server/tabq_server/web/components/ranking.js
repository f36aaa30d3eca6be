// A summary's rows as a table, the best first.

import { remember } from "../address.js";
import { select } from "../controls.js";
import { number, percent } from "../format.js";
import { h } from "../view.js";
import { badge, htmlTable } from "../widgets.js";
import { experimentLink, runLink } from "./links.js";
import { firstPageOf, pageOf } from "./paging.js";
import { settingColumns } from "./setting-columns.js";

const ROWS_SHOWN = 12;

/** What rows can be ranked by. @type {Texts} */
export const MEASURES = {
  total_reward: "total reward",
  training_reward: "reward while training",
  steps: "steps to become optimal",
};

/**
 * @param {tabq.Summary} summary
 * @param {tabq.Experiment[]} experiments
 * @param {tabq.World} world
 * @param {Content} download
 */
export function ranking({ rows, swept, verdict, rank_by }, experiments, world, download) {
  const { first, shown, buttons } = pageOf("ranking", rows, ROWS_SHOWN);
  const stopWhenOptimal = world.kind === "model" && rows.every((row) => row.settings.until_optimal);
  const measures = Object.entries(MEASURES)
    .filter(([measure]) => measure !== "steps" || stopWhenOptimal)
    .map(([measure, words]) => [measure, `By ${words}`]);
  /** @param {string} measure */
  const rankBy = (measure) => remember({ rank_by: measure, ...firstPageOf("ranking") });
  /** @param {tabq.SummaryRow} row */
  const tie = (row) => row !== rows[0] && row.tied_with_first && badge("tied with 1", "neutral");
  /** @param {tabq.SummaryRow} row */
  const source = (row) => experiments.filter(({ id }) => id === row.experiment).map(experimentLink);
  /** @param {keyof tabq.SummaryRow} name */
  const has = (name) => rows.some((row) => row[name]);

  /** @type {(Column<tabq.SummaryRow> | false)[]} */
  const columns = [
    { title: "Row", content: (_, index) => number(first + index + 1) },
    {
      title: `Mean ${MEASURES[rank_by]}`,
      numeric: true,
      content: (row) => h("b", number(row.mean)),
    },
    ...settingColumns(swept),
    experiments.length > 1 && {
      title: "Experiment",
      content: (row) => h("span.name", source(row)),
    },
    { title: "95% interval", numeric: true, content: interval },
    rows.length > 1 && { title: "Against row 1", content: (row) => [record(row), " ", tie(row)] },
    { title: "Median", numeric: true, content: (row) => number(row.median) },
    { title: "Best", numeric: true, content: bestRun },
    world.kind === "model" && {
      title: "Optimal",
      numeric: true,
      content: (row) => percent(row.optimal_share, 3),
    },
    has("loop_share") && {
      title: "Loop",
      numeric: true,
      content: (row) => percent(row.loop_share, 3),
    },
    rank_by === "total_reward"
      ? { title: "While training", numeric: true, content: (row) => number(row.training_reward, 4) }
      : { title: "Total reward", numeric: true, content: (row) => number(row.total_reward) },
    { title: "Runs", numeric: true, content: runCounts },
  ];
  const chooser = select(measures, rank_by, rankBy, { "aria-label": "Rank by" });
  return [
    h("div.row.compact", h("p.grow", verdict), chooser),
    htmlTable("Settings, ranked", columns, shown),
    h("div.row.end", buttons, download),
  ];
}

/** @param {tabq.SummaryRow} row */
const interval = ({ low, high }) =>
  low === undefined ? number() : `${number(low, 4)} to ${number(high, 4)}`;

/** On how many seeds it does better and worse. @param {tabq.SummaryRow} row */
const record = ({ wins, losses }) =>
  wins !== undefined && `${number(wins)} won, ${number(losses)} lost`;

/** @param {tabq.SummaryRow} row */
const bestRun = ({ best, best_run }) =>
  best_run === undefined ? number() : runLink(best_run, number(best));

/** @param {tabq.SummaryRow} row */
const runCounts = ({ succeeded_count, failed_count }) => [
  number(succeeded_count),
  failed_count > 0 && [" ", badge(`${failed_count} failed`, "failed")],
];
