// A Q-table with its evaluation: on the map where there is one, and as a table otherwise.

import { extent, paintedIn, shadeOf, TERRAIN } from "../colors.js";
import { fill, h } from "../dom.js";
import { save, saveCsv } from "../downloads.js";
import { counted, number } from "../format.js";
import { button, card, colorScale, empty, field, pager, table, toggle } from "../widgets.js";
import { cellName, cellOf, clamp, interactiveMap, picture, stateNamed } from "./map.js";
import { scoreStats, standing } from "./scores.js";

const ARROWS = { UP: "↑", DOWN: "↓", RIGHT: "→", LEFT: "←" };
const LENS = 9; // cells across the magnifier
const LONGEST_SIDE_WITHOUT_LENS = 40;
const [ROWS_SHOWN, ACTIONS_SHOWN, STEPS_SHOWN] = [12, 100, 30];

/** `show(qTable, evaluation)` fills it. The `controls` go under the policy. */
export function policyView(world, fileName, controls) {
  const view = world.grid.length ? onMap(world) : asTable();
  const scores = h("div.stack");
  let shown;
  const downloads = h(
    "div.row",
    button("Q-table as CSV", () => saveQTable(`${fileName}.csv`, shown)),
    view.canvas &&
      button("Map as PNG", () => view.canvas.toBlob((png) => save(`${fileName}.png`, png))),
  );
  const element = h(
    "div.columns",
    card(null, view.main, controls),
    h("div.stack", card(null, scores), view.aside, card("Download", downloads)),
  );

  function show(qTable, evaluation) {
    shown = qTable;
    fill(scores, scoreStats(evaluation), h("p", standing(evaluation), " ", evaluation.verdict));
    view.show(qTable, evaluation);
  }
  return { element, show };
}

function onMap({ grid, starts }) {
  const isLarge = Math.max(grid.length, grid[0].length) > LONGEST_SIDE_WITHOUT_LENS;
  const map = interactiveMap("Policy map. The arrow keys move between cells.", { onMove: inspect });
  const lens = isLarge && picture("The cells around the cursor");
  const [legend, pathName, mistakeCount] = [h("span"), h("span"), h("span")];
  const inspector = h("div.stack.inspector", { "aria-live": "polite" });
  // On a large map mistakes take whole cells, and would hide the values.
  const wanted = { path: true, mistakes: !isLarge };
  let qTable, scene;

  function draw(cursor) {
    const hidden = { ...(!wanted.path && { path: [], loop: [] }) };
    map.show({ ...scene, ...hidden, ...(!wanted.mistakes && { mistakes: new Set() }) }, cursor);
  }

  function inspect(state) {
    const [row, column] = cellOf(grid, state);
    const title = `Cell ${cellName(grid, state)} · ${TERRAIN[grid[row][column]].name}`;
    fill(inspector, h("h2", title), actionValues(qTable, state, scene.mistakes.has(state)));
    if (!lens) return;
    const [rows, columns] = [Math.min(LENS, grid.length), Math.min(LENS, grid[0].length)];
    const top = clamp(row - (LENS >> 1), 0, grid.length - rows);
    const left = clamp(column - (LENS >> 1), 0, grid[0].length - columns);
    lens.show({ ...scene, chosen: state }, { top, left, rows, columns });
  }

  function show(newTable, { path, loop, mistakes }) {
    const isFirst = !qTable;
    qTable = newTable;
    const { values, policy, actions } = qTable;
    const worth = policy.map((action, state) => values[state][action]);
    const range = extent(worth);
    scene = {
      grid,
      colorOf: (state) => (policy[state] < 0 ? undefined : shadeOf(worth[state], range)),
      headingOf: (state) => actions[policy[state]],
      textOf: (state) => number(worth[state], 3),
      path: path.map((name) => stateNamed(grid, name)),
      loop: loop.map((name) => stateNamed(grid, name)),
      mistakes: new Set(mistakes),
    };
    fill(legend, colorScale("Value", range));
    fill(pathName, "Greedy path", loop.length > 0 && [h("span.swatch.loop"), "and its loop"]);
    fill(mistakeCount, `${counted(mistakes.length, "cell")} where another action is better`);
    draw(isFirst ? stateNamed(grid, starts[0]) : undefined);
  }

  const layer = (name, label) =>
    toggle([h(`span.swatch.${name}`), label], wanted[name], ({ target }) => {
      wanted[name] = target.checked;
      draw();
    });
  const keys = h(
    "div.row.legend",
    legend,
    layer("path", pathName),
    layer("mistakes", mistakeCount),
  );
  const hint = h("small", "Point at a cell, or tab to the map and use the arrow keys.");
  return {
    main: [map.element, keys],
    aside: card(null, inspector, lens && h("div.small", lens.element), hint),
    canvas: map.canvas,
    show,
  };
}

function actionValues({ values, policy, actions }, state, isMistake) {
  if (policy[state] < 0) return empty("No action is taken here.");
  const [low, high] = extent(values[state]);
  const line = (action, index) => {
    const value = values[state][index];
    const width = `${high > low ? 8 + (92 * (value - low)) / (high - low) : 100}%`;
    return h(
      index === policy[state] ? "li.chosen" : "li",
      h("span", `${ARROWS[action]} ${action}`),
      h("span.bar", { style: { width } }),
      h("span.numeric", number(value)),
    );
  };
  const verdict =
    isMistake && h("p", h("span.swatch.mistakes"), " An optimal policy acts otherwise.");
  return [h("ul.bars", actions.map(line)), verdict];
}

function asTable() {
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
  return [...states.slice(0, STEPS_SHOWN), ...(rest > 0 ? [`${number(rest)} more`] : [])].join(
    " → ",
  );
}

function saveQTable(name, { states, actions, values, policy, grid }) {
  const row = (q, state) => [states[state] ?? cellName(grid, state), ...q, actions[policy[state]]];
  saveCsv(name, ["state", ...actions, "policy"], values.map(row));
}
