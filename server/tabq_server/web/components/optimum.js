// A world's optimal policy or, on a log, its cautious one: solved, with no training.

import { read } from "../answers.js";
import { fileName } from "../downloads.js";
import { worldName } from "../format.js";
import * as resources from "../resources.js";
import { awaited } from "../widgets.js";
import { policyView } from "./policy.js";

/** @param {tabq.World} world */
export function optimumView(world) {
  const key = resources.keyOf(world);
  function solved() {
    const csv = resources.solution(key);
    const { q_table, evaluation } = read(csv);
    return policyView({
      world,
      name: fileName(worldName(world), world.kind === "log" ? "cautious" : "optimum"),
      scores: evaluation,
      evaluation,
      readTable: () => q_table,
      chart: resources.optimalChart(key),
      csv,
    });
  }
  return awaited(solved, "Solving…");
}
