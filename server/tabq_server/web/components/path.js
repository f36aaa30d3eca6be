// The way that a policy goes through a world that has no map, in words.

import { number } from "../format.js";
import { h } from "../view.js";
import { card } from "../widgets.js";
import { actionNames } from "./stage.js";

const STEPS_SHOWN = 30;

/** @param {tabq.World} world @param {tabq.QTable} table @param {tabq.Evaluation} evaluation */
export function pathCard({ deterministic }, table, { path_indices, loop_indices, average_reward }) {
  const names = actionNames(table);
  /** @param {number[]} states */
  function steps(states) {
    const shown = states.slice(0, STEPS_SHOWN);
    const moves = shown.map((state, index) => [
      h("b", table.states[state]),
      index < shown.length - 1 && h("span.muted", ` ${names[table.policy[state]]} → `),
    ]);
    return [
      moves,
      states.length > STEPS_SHOWN && `, and ${number(states.length - STEPS_SHOWN)} more`,
    ];
  }
  const round = deterministic ? "Then for ever: " : "From there it never ends. A likely round is ";
  // Where nothing ends, the path stops short of the first state that comes again.
  const last = path_indices[path_indices.length - 1];
  const back = path_indices.length > 1 ? "back to one of these" : "the same state";
  const onward =
    average_reward !== undefined && h("span.muted", ` ${names[table.policy[last]]} → ${back}`);
  return card(
    deterministic ? "Its path" : "Its likeliest path",
    h("p", steps(path_indices), path_indices.length <= STEPS_SHOWN && onward),
    loop_indices.length > 0 && h("p", round, steps([...loop_indices, loop_indices[0]])),
    !deterministic &&
      h("small", "Outcomes are random, so episodes differ. This keeps to the likely ones."),
  );
}
