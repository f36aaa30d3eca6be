// Scores, always with a mark where they aren't exact.

import { counted, number, percent } from "../format.js";
import { h } from "../view.js";
import { badge, stat } from "../widgets.js";

/**
 * For a run, an evaluation, a summary or a world.
 * @param {{margin?: number, estimated?: boolean, sampled?: boolean}} scores
 */
export const caveat = ({ margin, estimated, sampled }) =>
  estimated ? badge("estimated") : (sampled || margin !== undefined) && badge("sampled");

/** @param {Scores} scores */
export const margin = ({ margin }) =>
  margin !== undefined && h("small.margin", ` ± ${number(margin, 2)}`);

/** The number, with its margin and its mark on a line of their own. @param {Scores} scores */
export function totalReward(scores) {
  const isExact = scores.margin === undefined && !scores.estimated;
  return [number(scores.total_reward), !isExact && h("span.aside", margin(scores), caveat(scores))];
}

/** Whether nothing is left to wish for. @param {Scores} scores */
const isAllWell = ({ optimal, shortfall, success_rate }) =>
  Boolean(optimal) && shortfall === 0 && success_rate !== 0;

/** @param {tabq.Run} run */
export function resultBadge(run) {
  if (run.status !== "succeeded") return badge(run.status);
  if (isAllWell(run)) return badge("optimal");
  if (run.loops) return badge("loops");
  if (run.success_rate === 0) return badge("reaches no goal", "loops");
  if (run.optimal) return badge("optimal at its discount", "neutral");
  return run.optimal === false && badge("not optimal", "neutral");
}

/** @param {Scores} scores */
export function verdict(scores) {
  const [first, ...rest] = (scores.verdict ?? "").split(/(?<=\.)(?= [A-Z])/);
  return h("p.verdict", { class: isAllWell(scores) && "good" }, h("b", first), rest.join(""));
}

/** @param {Scores} scores @param {tabq.World} world */
export function scoreStats(scores, { horizon, max_steps }) {
  const { success_rate, average_reward, mean_steps, gap, value_error } = scores;
  const neverEnds = average_reward !== undefined;
  const span = horizon
    ? `by the deadline of ${counted(horizon, "step")}`
    : neverEnds && `in ${counted(max_steps, "step")}`;
  /** @param {Content} text */
  const aside = (text) => text && h("small.aside", text);
  return h(
    "dl.stats",
    stat("Total reward", totalReward(scores), aside(span)),
    neverEnds && stat("Average reward", number(average_reward), aside("a step, in the long run")),
    success_rate !== undefined && stat("Reaches a goal", percent(success_rate)),
    mean_steps !== undefined && !neverEnds && stat("Mean steps", number(mean_steps, 4)),
    gap !== undefined && stat("Gap to the optimum", number(gap, 3)),
    value_error !== undefined && stat("Error of its values", valueError(value_error)),
  );
}

/** @param {number} share */
const valueError = (share) => (share > 0 && share < 1e-4 ? "< 0.01%" : percent(share, 2));

/**
 * On a log: the policy's gain over the logged behaviour, with its 95% interval, on a line.
 * @param {Scores} scores
 * @param {tabq.World} world
 */
export function gainInterval({ total_reward, gain_margin }, { logged_reward }) {
  if (total_reward === undefined || logged_reward === undefined) return null;
  if (gain_margin === undefined) return null;
  const gain = total_reward - logged_reward;
  const [low, high] = [gain - gain_margin, gain + gain_margin];
  const reach = 1.1 * Math.max(Math.abs(low), Math.abs(high)) || 1;
  /** @param {number} value */
  const at = (value) => `${50 + (50 * value) / reach}%`;
  /** @param {number} value */
  const signed = (value) => `${value > 0 ? "+" : ""}${number(value, 3)}`;
  const words = `${signed(gain)}, and at 95% from ${signed(low)} to ${signed(high)}`;
  return h(
    "figure.gain",
    h("figcaption", h("b", "Against the logged behaviour: "), words),
    h(
      "svg",
      { "aria-hidden": true },
      h("line.track", { x1: 0, x2: "100%", y1: 14, y2: 14 }),
      h("line.zero", { x1: at(0), x2: at(0), y1: 2, y2: 26 }),
      h("line.interval", { x1: at(low), x2: at(high), y1: 14, y2: 14 }),
      h("circle", { cx: at(gain), cy: 14, r: 6 }),
    ),
    h(
      "div.ends",
      h("small", "worse"),
      h("small", `logged: ${number(logged_reward)}`),
      h("small", "better"),
    ),
  );
}
