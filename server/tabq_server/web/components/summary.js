// The settings of one or more experiments compared: the ranking, curves, and a heat map.

import { address } from "../address.js";
import { peek, read } from "../answers.js";
import { csvButton } from "../downloads.js";
import * as resources from "../resources.js";
import { awaited, card, note } from "../widgets.js";
import { heatMap } from "./heat-map.js";
import { SMOOTHED_POINTS } from "./line-chart.js";
import { MEASURES, ranking } from "./ranking.js";
import { caveat } from "./scores.js";
import { summaryCurves } from "./summary-curves.js";

/**
 * @param {tabq.Experiment[]} experiments
 * @param {tabq.World} world
 * @param {string} name For its file.
 */
export function summaryView(experiments, world, name) {
  const { rank_by, over, training } = address.query;
  const regret = (training === "regret_curve" && world.kind === "model") || undefined;
  /** @param {Fields} [more] */
  const resource = (more) => resources.summary(experiments, { rank_by, over, regret, ...more });

  function curves() {
    // Where the reward bound is refused, the other curves and their menus have to stay.
    const { failure } = peek(resource({ max_points: SMOOTHED_POINTS }));
    const refusal = regret && failure?.isPassing === false && note(failure.message);
    const more = refusal ? { regret: undefined } : {};
    const smoothed = read(resource({ max_points: SMOOTHED_POINTS, ...more }));
    return [refusal, summaryCurves(world, smoothed, () => read(resource(more)))];
  }

  function view() {
    // The ranking doesn't wait for the curves, which take longer where runs are many.
    const summary = read(resource({ curves: 0, regret: undefined }));
    const mark = caveat(summary);
    const download = csvButton(
      "Summary as CSV",
      `${name}-summary`,
      resource({ regret: undefined }),
    );
    const measure = MEASURES[summary.rank_by];
    return [
      card(["Settings, ranked", mark], ranking(summary, experiments, world, download)),
      awaited(curves, "Drawing the curves…"),
      summary.swept.length > 1 && card([`Mean ${measure}`, mark], heatMap(summary, measure)),
    ];
  }
  return awaited(view, "Comparing the runs…");
}
