// The Q-table of a world that isn't a grid, a few states at a time.

import { paintedIn, shadeOf } from "../colors.js";
import { fill, h } from "../dom.js";
import { counted, number } from "../format.js";
import { extent } from "../numbers.js";
import { card, colorScale, empty, field, pager, table } from "../widgets.js";

const ROWS_SHOWN = 10;
const ACTIONS_SHOWN = 100;
const STEPS_SHOWN = 30;

/** @returns {PolicyDisplay} */
export function inRows() {
  const body = h("div");
  const legend = h("div.row.legend");
  const pathText = h("div.stack");
  const pathCard = card("Greedy path", pathText);
  const search = h("input", { type: "search", oninput: () => draw(0) });
  const pages = pager((direction) => draw(first + direction * ROWS_SHOWN));
  /** @type {tabq.QTable} */
  let qTable;
  /** @type {Set<number>} */
  let mistakes;
  /** @type {Extent} */
  let range;
  let first = 0;

  /** @param {number} state @param {number} action */
  function tile(state, action) {
    const value = qTable.values[state][action];
    if (value === null) return null; // the action is illegal
    const selector = action === qTable.policy[state] ? "span.tile.chosen" : "span.tile";
    return h(selector, { style: paintedIn(shadeOf(value, range)) }, number(value, 4));
  }

  /** @param {number} state */
  const mistakeMark = (state) =>
    mistakes.has(state) && h("span.swatch.mistakes", { title: "Another action is better" });

  /** @param {number} from The index of the first row to show, among those found. */
  function draw(from) {
    first = from;
    const { states, actions, values, policy } = qTable;
    const found = [...states.keys()].filter(
      (state) => policy[state] >= 0 && states[state].includes(search.value),
    );
    const rows = found.slice(first, first + ROWS_SHOWN);
    /** @type {Column<number>[]} */
    const columns = [
      { title: "State", content: (state) => h("b", states[state]) },
      { title: "Policy", content: (state) => [actions[policy[state]], " ", mistakeMark(state)] },
    ];
    for (const [action, title] of actions.slice(0, ACTIONS_SHOWN).entries()) {
      const isLegalHere = rows.some((state) => values[state][action] !== null);
      if (isLegalHere)
        columns.push({ title, numeric: true, content: (state) => tile(state, action) });
    }
    fill(
      body,
      rows.length ? table("Q-table", columns, rows) : empty("No state has that in its name."),
    );
    pages.update(first, rows.length, found.length);
  }

  /** @param {tabq.QTable} newTable @param {tabq.Evaluation} evaluation */
  function show(newTable, evaluation) {
    qTable = newTable;
    mistakes = new Set(evaluation.mistakes);
    range = extent(qTable.values.filter((_, state) => qTable.policy[state] >= 0).flatMap(extent));
    fill(
      legend,
      colorScale("Q", range),
      evaluation.mistake_count !== undefined &&
        h(
          "span.key",
          h("span.swatch.mistakes"),
          `${counted(mistakes.size, "state")} where another action is better`,
        ),
      qTable.actions.length > ACTIONS_SHOWN &&
        `The first ${ACTIONS_SHOWN} actions; the CSV has all.`,
    );
    const { path, loop } = evaluation;
    pathCard.hidden = !path.length;
    fill(
      pathText,
      h("p", steps(path)),
      loop.length > 0 && h("p", h("b", "Then for ever: "), steps([...loop, loop[0]])),
    );
    draw(first);
  }
  const main = [h("div.fields", field("Find a state", search)), body, pages.element, legend];
  return { main, aside: pathCard, show };
}

/** @param {string[]} states */
function steps(states) {
  const rest = states.length - STEPS_SHOWN;
  const first = states.slice(0, STEPS_SHOWN).join(" → ");
  return rest > 0 ? `${first}, and ${number(rest)} more` : first;
}
