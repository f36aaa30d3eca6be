// A grid world painted by hand.

import { remember } from "../address.js";
import { post } from "../api.js";
import { paintedIn, TERRAIN } from "../colors.js";
import { worldOptions } from "../components/forms.js";
import { cellName, cellOf, interactiveMap } from "../components/map.js";
import { fill, h, textsOf } from "../dom.js";
import { clamp } from "../numbers.js";
import { action, button, card, field, heading } from "../widgets.js";
import { LONGEST_PAINTED_SIDE, openWorld } from "./world.js";

const ROWS = 6;
const COLUMNS = 9;

/** @param {string} _ @param {Query} query */
export async function paintPage(_, query) {
  const options = await worldOptions(
    ["name", "slip", "step_reward", "goal_reward"],
    ["start", "goal", "endings", "caution", "legend_text"],
  );
  let grid = gridIn(query.grid) ?? blank(ROWS, COLUMNS);
  const brushes = h("form.chips", { "aria-label": "Brush" }, Object.entries(TERRAIN).map(brush));
  const place = h("span", { "aria-live": "polite" });
  const map = interactiveMap(
    "Grid painter. The arrow keys move, and Space paints.",
    describe,
    paint,
  );
  /** @param {number} value */
  const side = (value) =>
    h("input", { type: "number", min: 1, max: LONGEST_PAINTED_SIDE, value, onchange: resize });
  const rows = side(grid.length);
  const columns = side(grid[0].length);

  /** @param {number} state */
  function describe(state) {
    const [row, column] = cellOf(grid, state);
    fill(place, `Cell ${cellName(grid, state)}: ${TERRAIN[grid[row][column]].name}.`);
  }

  /** @param {number} state */
  function paint(state) {
    const [row, column] = cellOf(grid, state);
    const symbol = textsOf(brushes).brush;
    if (grid[row][column] === symbol) return;
    const painted = [...grid[row]].with(column, symbol).join("");
    show(grid.with(row, painted));
  }

  /** @param {string[]} painted */
  function show(painted) {
    grid = painted;
    map.show({ grid });
    remember({ grid: grid.join("-") });
  }

  function resize() {
    for (const input of [rows, columns]) {
      input.valueAsNumber = clamp(Math.round(Number(input.value)), 1, LONGEST_PAINTED_SIDE);
    }
    const width = columns.valueAsNumber;
    const kept = Array.from({ length: rows.valueAsNumber }, (_, row) => grid[row] ?? "");
    show(kept.map((row) => row.slice(0, width).padEnd(width, ".")));
  }

  /** @returns {Promise<void>} */
  const create = async () =>
    openWorld(await post("v1/worlds", { ...options.read(form), grid: grid.join("\n") }));
  const form = h(
    "form.stack",
    options.fields,
    h("div.row", action("Create the world", create, "primary")),
  );
  const clear = button("Clear", () => show(blank(grid.length, grid[0].length)));
  map.element.classList.add("painter");
  map.show({ grid });
  return [
    heading(
      "Paint a grid",
      "Choose a brush, then click or drag. By keyboard, the arrows move and Space paints.",
    ),
    h(
      "div.columns",
      card(null, brushes, map.element, h("small", place)),
      h(
        "div.stack",
        card(null, h("div.row.bottom", field("Rows", rows), field("Columns", columns), clear)),
        card(null, form),
      ),
    ),
  ];
}

/** @param {[string, (typeof TERRAIN)[string]]} terrain */
const brush = ([symbol, { name, color }]) =>
  h(
    "label.chip",
    h("input", { type: "radio", name: "brush", value: symbol, checked: symbol === "#" }),
    h("span.swatch", { style: paintedIn(color) }),
    name,
  );

/** @param {number} rows @param {number} columns */
function blank(rows, columns) {
  const cells = `S${".".repeat(Math.max(rows * columns - 2, 0))}G`;
  return Array.from({ length: rows }, (_, row) => cells.slice(row * columns, (row + 1) * columns));
}

function gridIn(text = "") {
  const rows = text.split("-");
  /** @param {string} row */
  const isSound = (row) =>
    row.length === rows[0].length && [...row].every((symbol) => symbol in TERRAIN);
  return text && rows[0] && rows.every(isSound) ? rows : null;
}
