// A policy on its grid, with the Q-values of the cell under the cursor.

import { shadeOf, TERRAIN } from "../colors.js";
import { fill, h } from "../dom.js";
import { counted, number } from "../format.js";
import { clamp, extent } from "../numbers.js";
import { card, colorScale, empty, toggle } from "../widgets.js";
import { cellName, cellOf, interactiveMap, picture } from "./map.js";

/** @type {Record<string, string>} */
const ARROWS = { UP: "↑", DOWN: "↓", RIGHT: "→", LEFT: "←" };
const LENS = 9; // cells across the magnifier
const LONGEST_SIDE_WITHOUT_LENS = 40;

/** @param {tabq.World} world @returns {PolicyDisplay} */
export function onMap({ grid }) {
  const isLarge = Math.max(grid.length, grid[0].length) > LONGEST_SIDE_WITHOUT_LENS;
  const map = interactiveMap("Policy map. The arrow keys move between cells.", inspect);
  const lens = isLarge && picture("The cells around the cursor");
  const legend = h("span");
  const pathName = h("span");
  const mistakeCount = h("span");
  const inspector = h("div.stack.inspector", { "aria-live": "polite" });
  // On a large map mistakes take whole cells, and would hide the values.
  const wanted = { path: true, mistakes: !isLarge };
  /** @type {tabq.QTable} */
  let qTable;
  /** @type {Scene & {mistakes: Set<number>}} */
  let scene;

  /** @param {number} [cursor] */
  function draw(cursor) {
    const shown = { ...scene };
    if (!wanted.path) Object.assign(shown, { path: [], loop: [] });
    if (!wanted.mistakes) shown.mistakes = new Set();
    map.show(shown, cursor);
  }

  /** @param {number} state */
  function inspect(state) {
    const [row, column] = cellOf(grid, state);
    const title = `Cell ${cellName(grid, state)} · ${TERRAIN[grid[row][column]].name}`;
    fill(inspector, h("h2", title), actionValues(qTable, state, scene.mistakes.has(state)));
    if (!lens) return;
    const rows = Math.min(LENS, grid.length);
    const columns = Math.min(LENS, grid[0].length);
    const top = clamp(row - Math.floor(LENS / 2), 0, grid.length - rows);
    const left = clamp(column - Math.floor(LENS / 2), 0, grid[0].length - columns);
    lens.show({ ...scene, chosen: state }, { top, left, rows, columns });
  }

  /** @param {tabq.QTable} newTable @param {tabq.Evaluation} evaluation */
  function show(newTable, { path_indices: path, loop_indices: loop, mistakes }) {
    const isFirst = !qTable;
    qTable = newTable;
    const { values, policy, actions } = qTable;
    const worth = policy.map((action, state) => values[state][action] ?? Number.NaN);
    const range = extent(worth);
    scene = {
      grid,
      colorOf: (state) => (policy[state] < 0 ? undefined : shadeOf(worth[state], range)),
      headingOf: (state) => actions[policy[state]],
      textOf: (state) => number(worth[state], 3),
      path,
      loop,
      mistakes: new Set(mistakes),
    };
    fill(legend, colorScale("Value", range));
    fill(pathName, "Greedy path", loop.length > 0 && [h("span.swatch.loop"), "and its loop"]);
    fill(mistakeCount, `${counted(mistakes.length, "cell")} where another action is better`);
    draw(isFirst ? path[0] : undefined);
  }

  /** @param {"path" | "mistakes"} name @param {Content} label */
  const layer = (name, label) =>
    toggle([h(`span.swatch.${name}`), label], wanted[name], (checked) => {
      wanted[name] = checked;
      draw();
    });
  const keys = h(
    "div.row.legend",
    legend,
    layer("path", pathName),
    layer("mistakes", mistakeCount),
  );
  const hint = h("small", "Point at a cell, or use the arrow keys.");
  return {
    main: [map.element, keys],
    aside: card(null, inspector, lens && h("div.small", lens.element), hint),
    canvas: map.canvas,
    show,
  };
}

/** @param {tabq.QTable} qTable @param {number} state @param {boolean} isMistake */
function actionValues({ values, policy, actions }, state, isMistake) {
  if (policy[state] < 0) return empty("No action is taken here.");
  const [low, high] = extent(values[state]);
  const bars = actions.map((action, index) => {
    const value = values[state][index];
    const share = high > low ? ((value ?? low) - low) / (high - low) : 1;
    const width = `${8 + 92 * share}%`; // the lowest keeps a stub
    return h(
      index === policy[state] ? "li.chosen" : "li",
      h("span", `${ARROWS[action]} ${action}`),
      h("span.bar", { style: { width } }),
      h("span.numeric", number(value)),
    );
  });
  const verdict = isMistake && h("p", h("span.swatch.mistakes"), " Another action is better here.");
  return [h("ul.bars", bars), verdict];
}
