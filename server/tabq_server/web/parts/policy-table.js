// The Q-table of a world that isn't a grid, a few states at a time.

import { extent, paintedIn, shadeOf } from "../colors.js";
import { fill, h } from "../dom.js";
import { counted, number } from "../format.js";
import { card, colorScale, empty, field, pager, table } from "../widgets.js";

const [ROWS_SHOWN, ACTIONS_SHOWN, STEPS_SHOWN] = [10, 100, 30];

export function asTable() {
  const [body, legend, route] = [h("div"), h("div.row.legend"), h("div.stack")];
  const search = h("input", { type: "search", oninput: () => draw(0) });
  const pages = pager((direction) => draw(first + direction * ROWS_SHOWN));
  let [qTable, mistakes, range, first] = [null, null, null, 0];

  function draw(from) {
    first = from;
    const { states, actions, values, policy } = qTable;
    const wanted = (state) => policy[state] >= 0 && states[state].includes(search.value);
    const found = [...states.keys()].filter(wanted);
    const rows = found.slice(first, first + ROWS_SHOWN);
    const valueOf = (state, action) => {
      const value = values[state][action];
      const kind = action === policy[state] ? "span.tile.chosen" : "span.tile";
      return (
        value !== null && h(kind, { style: paintedIn(shadeOf(value, range)) }, number(value, 4))
      );
    };
    const mark = (state) =>
      mistakes.has(state) && h("span.swatch.mistakes", { title: "Another action is better" });
    const columns = [
      { title: "State", cell: (state) => h("b", states[state]) },
      { title: "Policy", cell: (state) => [actions[policy[state]], " ", mark(state)] },
      ...actions
        .slice(0, ACTIONS_SHOWN)
        .map((title, action) => ({ title, numeric: true, cell: (state) => valueOf(state, action) }))
        .filter((_, action) => rows.some((state) => values[state][action] !== null)),
    ];
    fill(
      body,
      rows.length ? table("Q-table", columns, rows) : empty("No state has that in its name."),
    );
    pages.update(first, rows.length, found.length);
  }

  function show(newTable, evaluation) {
    [qTable, mistakes] = [newTable, new Set(evaluation.mistakes)];
    range = extent(qTable.values.filter((_, state) => qTable.policy[state] >= 0).flatMap(extent));
    fill(
      legend,
      colorScale("Q", range),
      h(
        "span.key",
        h("span.swatch.mistakes"),
        `${counted(mistakes.size, "state")} where another action is better`,
      ),
      qTable.actions.length > ACTIONS_SHOWN &&
        `The first ${ACTIONS_SHOWN} actions; the CSV has all.`,
    );
    const { path, loop } = evaluation;
    fill(
      route,
      h("p", steps(path)),
      loop.length > 0 && h("p", h("b", "Then for ever: "), steps([...loop, loop[0]])),
    );
    draw(first);
  }
  const main = [h("div.fields", field("Find a state", search)), body, pages.element, legend];
  return { main, aside: card("Greedy path", route), show };
}

function steps(states) {
  const rest = states.length - STEPS_SHOWN;
  const first = states.slice(0, STEPS_SHOWN).join(" → ");
  return rest > 0 ? `${first}, and ${number(rest)} more` : first;
}
