// A policy, in the way that suits its world: on a map, at work, as a chart or in rows.

import { peek, read } from "../answers.js";
import { folded } from "../controls.js";
import { h } from "../view.js";
import { awaited, card } from "../widgets.js";
import { gridOf } from "./map.js";
import { pathCard } from "./path.js";
import { player } from "./player.js";
import { policyChart } from "./policy-chart.js";
import { policyMap } from "./policy-map.js";
import { policyTable } from "./policy-table.js";
import { simulatorOf } from "./simulators.js";
import { scoresCard, stage, tableButton } from "./stage.js";

/** @typedef {import("./stage.js").Policy} Policy */

/** It reads answers. @param {Policy} policy */
export function policyView(policy) {
  const { world, evaluation } = policy;
  if (world.simulator) return inSimulator(policy);
  const table = policy.readTable();
  if (evaluation && gridOf(world).length) return policyMap({ ...policy, table, evaluation });
  const chart = table.states[0]?.startsWith("(") ? read(policy.chart) : undefined;
  const main = [
    Boolean(chart?.dimensions.length) && chart && policyChart({ chart }),
    policyTable({ table, evaluation }),
  ];
  const hasPath = evaluation && world.kind === "model"; // a log's is only its cautious model's
  return stage(policy, main, hasPath && pathCard(world, table, evaluation));
}

/**
 * A simulator's table can be huge, so it is fetched only if it is all there is, or is asked for.
 * @param {Policy} policy
 */
function inSimulator(policy) {
  const { world, episode } = policy;
  if (episode) peek(episode);
  const chart = read(policy.chart);
  const rows = () => policyTable({ table: policy.readTable() });
  const foldedRows = folded({ title: "The Q-table", view: () => awaited(rows) });
  const simulator = simulatorOf(world);
  if (simulator && episode) {
    return [
      player({ simulator, episode: read(episode), chart, stepLimit: world.max_steps }),
      h(
        "div.halves",
        scoresCard(policy),
        card(null, foldedRows, h("div.row", tableButton(policy))),
      ),
    ];
  }
  return stage(policy, chart.dimensions.length ? [policyChart({ chart }), foldedRows] : rows());
}
