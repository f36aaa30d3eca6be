// Scores, always with a mark where they aren't exact.

import { addressOf } from "../address.js";
import { h } from "../dom.js";
import { number, percent } from "../format.js";
import { badge, stat } from "../widgets.js";

/** @typedef {tabq.Run | tabq.Evaluation} Scores */

/** @param {number} id */
export const runLink = (id, text = `Run ${id}`) => h("a", { href: addressOf("runs", id) }, text);

/** For a run, an evaluation or a world. @param {{margin?: number, estimated: boolean}} scores */
export const caveats = ({ margin, estimated }) => [
  margin !== undefined && badge("sampled"),
  estimated && badge("estimated"),
];

/** @param {{total_reward?: number, margin?: number, estimated: boolean}} score */
export const totalReward = (score) => [
  number(score.total_reward),
  score.margin !== undefined && h("small", ` ± ${number(score.margin, 2)}`),
  caveats(score),
];

/** @param {tabq.Run} run */
export function resultBadge({ status, optimal, shortfall, loops }) {
  if (status !== "succeeded") return badge(status);
  if (optimal)
    return shortfall === 0 ? badge("optimal") : badge("optimal at its discount", "neutral");
  if (loops) return badge("loops");
  return optimal === false && badge("not optimal", "neutral");
}

/** @param {Scores} score */
export const verdict = (score) =>
  h(score.shortfall === 0 ? "p.verdict.good" : "p.verdict", score.verdict);

/** @param {Scores} score */
export const scoreStats = (score) =>
  h(
    "dl.stats",
    stat("Total reward", totalReward(score)),
    score.success_rate !== undefined && stat("Reaches a goal", percent(score.success_rate)),
    score.average_reward !== undefined && stat("Average reward", number(score.average_reward)),
    stat("Mean steps", number(score.mean_steps, 4)),
    score.gap !== undefined && stat("Gap to the optimum", number(score.gap, 3)),
  );
