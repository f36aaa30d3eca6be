// A policy on its grid, with the Q-values of the cell under the cursor.

import { ARROWS, shadeOf, TERRAIN } from "../colors.js";
import { button, toggle } from "../controls.js";
import { save } from "../downloads.js";
import { counted, number } from "../format.js";
import { clamp, extent } from "../numbers.js";
import { component, derived, h } from "../view.js";
import { card, colorScale, empty } from "../widgets.js";
import { cellOf, straysOf } from "./drawing.js";
import { bareScene, cellName, gridOf, interactiveMap, picture } from "./map.js";
import { actionNames, betterActions, stage } from "./stage.js";

const LENS = 9; // cells across the magnifier
const LONGEST_SIDE_WITHOUT_LENS = 40;

/** What a Q-table puts on each cell. */
const layerOf = derived((/** @type {tabq.QTable} */ table) => {
  const { values } = table;
  const lake = table.picture?.lake.join("") ?? "";
  // A lake's endings have actions, which lead nowhere.
  const policy = table.policy.map((action, state) =>
    /[GH]/.test(lake[state] ?? "") ? -1 : action,
  );
  const worth = policy.map((action, state) => values[state][action] ?? Number.NaN);
  const range = extent(worth);
  const names = actionNames(table);
  /** @type {Partial<Scene>} */
  const marks = {
    paintOf: (state) => (policy[state] < 0 ? undefined : shadeOf(worth[state], range)),
    headingOf: (state) => names[policy[state]],
    textOf: (state) => number(worth[state], 3),
  };
  return { range, marks };
});

const mistakesOf = derived((/** @type {tabq.Evaluation} */ { mistakes }) => new Set(mistakes));

/**
 * @typedef {import("./stage.js").Policy & {table: tabq.QTable, evaluation: tabq.Evaluation}} Mapped
 */

/** @type {(props: Mapped) => Content} */
export const policyMap = component(({ world, evaluation }) => {
  const grid = gridOf(world);
  const isLarge = Math.max(grid.length, grid[0].length) > LONGEST_SIDE_WITHOUT_LENS;
  const { path_indices } = evaluation;
  let cursor = path_indices[isLarge ? path_indices.length >> 1 : 0]; // where it hides no pin
  let showsPath = true;
  let showsMistakes = !isLarge; // there they take whole cells, and would hide the values

  return (policy) => {
    const { table, evaluation, name } = policy;
    const { path_indices: path, loop_indices: loop } = evaluation;
    const { range, marks } = layerOf(table);
    const mistakes = mistakesOf(evaluation);
    const plain = { ...bareScene(world), ...marks };
    const map = interactiveMap({
      name: "Policy map. The arrow keys move between cells.",
      scene: { ...plain, ...(showsPath && { path, loop }), ...(showsMistakes && { mistakes }) },
      cursor,
      onMove: (state) => (cursor = state),
    });
    const pathKey = [
      h("span.swatch.path"),
      world.deterministic ? "Its path" : "Its likeliest path",
      loop.length > 0 && [h("span.swatch.loop"), "and its loop"],
    ];
    const strays = showsPath && straysOf({ ...plain, path }).includes(true);
    const mistakesKey = [
      h("span.swatch.mistakes"),
      `${counted(mistakes.size, "cell")} where another action is better`,
    ];
    const keys = h(
      "div.row.legend",
      colorScale("Value", range),
      toggle(pathKey, showsPath, (checked) => (showsPath = checked)),
      strays &&
        h("span.key", h("span.swatch.stray"), "Carried off its arrow, as by a slip or wind"),
      mistakes.size > 0 &&
        toggle(mistakesKey, showsMistakes, (checked) => (showsMistakes = checked)),
    );
    const aside = card(
      null,
      inspector(grid, policy, cursor),
      isLarge && lens({ ...plain, path, loop, mistakes, chosen: cursor }, cursor),
      h("small", "Point at a cell, or use the arrow keys."),
    );
    const download = button("Map as PNG", () => savePicture(name), { class: "minor" });
    return stage(policy, [map, keys], aside, download);
  };
});

/** @param {string} name */
function savePicture(name) {
  /** @type {HTMLCanvasElement | null} */
  const canvas = document.querySelector("canvas[role=application]");
  canvas?.toBlob((png) => png && save(`${name}.png`, png));
}

/** @param {Scene} scene @param {number} state */
function lens(scene, state) {
  const { grid } = scene;
  const [row, column] = cellOf(grid, state);
  const rows = Math.min(LENS, grid.length);
  const columns = Math.min(LENS, grid[0].length);
  const top = clamp(row - Math.floor(LENS / 2), 0, grid.length - rows);
  const left = clamp(column - Math.floor(LENS / 2), 0, grid[0].length - columns);
  const region = { top, left, rows, columns };
  return h("div.small", picture({ name: "The cells around the cursor", scene, region }));
}

/** @param {string[]} grid @param {Mapped} policy @param {number} state */
function inspector(grid, { table, evaluation }, state) {
  const [row, column] = cellOf(grid, state);
  const better = actionNames(table)[betterActions(evaluation).get(state) ?? -1];
  const place = table.picture?.lake.length ? `State ${state}` : `Cell ${cellName(grid, state)}`;
  const hasAction = layerOf(table).marks.headingOf?.(state);
  return h(
    "div.stack.inspector",
    { "aria-live": "polite" },
    h("h2", `${place} · ${TERRAIN[grid[row][column]].name}`),
    hasAction ? actionValues(table, state) : empty("No action is taken here."),
    better && h("p", h("span.swatch.mistakes"), ` ${ARROWS[better]} ${better} is better here.`),
  );
}

/** @param {tabq.QTable} table @param {number} state */
function actionValues(table, state) {
  const values = table.values[state];
  const [low, high] = extent(values);
  const bars = actionNames(table).map((action, index) => {
    const share = high > low ? ((values[index] ?? low) - low) / (high - low) : 1;
    return h(
      "li",
      { class: index === table.policy[state] && "chosen" },
      h("span", `${ARROWS[action]} ${action}`),
      h("span.bar", { style: { width: `${8 + 92 * share}%` } }), // the lowest keeps a stub
      h("span.numeric", number(values[index])),
    );
  });
  return h("ul.bars", bars);
}
