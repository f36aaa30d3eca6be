// A grid world painted by hand.

import { remember } from "../address.js";
import { post } from "../api.js";
import { paintedIn, TERRAIN } from "../colors.js";
import { fill, h } from "../dom.js";
import { worldOptions } from "../parts/forms.js";
import { cellName, cellOf, clamp, interactiveMap } from "../parts/map.js";
import { action, button, card, field, heading } from "../widgets.js";
import { LONGEST_PAINTED_SIDE, openWorld } from "./world.js";

const [ROWS, COLUMNS] = [6, 9];

export async function paintPage(_, query) {
  const options = await worldOptions(
    ["name", "slip", "step_reward", "goal_reward"],
    ["start", "goal", "endings", "legend"],
  );
  let grid = gridIn(query.grid) ?? blank(ROWS, COLUMNS);
  const brushes = h("form.chips", { "aria-label": "Brush" }, Object.entries(TERRAIN).map(brush));
  const place = h("span", { "aria-live": "polite" });
  const map = interactiveMap("Grid painter. The arrow keys move, and Space paints.", {
    onMove(state) {
      const [row, column] = cellOf(grid, state);
      fill(place, `Cell ${cellName(grid, state)}: ${TERRAIN[grid[row][column]].name}.`);
    },
    onPress(state) {
      const [[row, column], symbol] = [cellOf(grid, state), brushes.elements.brush.value];
      if (grid[row][column] !== symbol)
        show(grid.with(row, [...grid[row]].with(column, symbol).join("")));
    },
  });
  const side = (value) =>
    h("input", { type: "number", min: 1, max: LONGEST_PAINTED_SIDE, value, onchange: resize });
  const [rows, columns] = [side(grid.length), side(grid[0].length)];

  function show(painted) {
    grid = painted;
    map.show({ grid });
    remember({ grid: grid.join("-") });
  }

  function resize() {
    for (const input of [rows, columns])
      input.value = clamp(Math.round(input.value), 1, LONGEST_PAINTED_SIDE);
    const resized = (_, row) =>
      (grid[row] ?? "").slice(0, columns.value).padEnd(columns.value, ".");
    show(Array.from({ length: rows.value }, resized));
  }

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

const brush = ([symbol, { name, color }]) =>
  h(
    "label.chip",
    h("input", { type: "radio", name: "brush", value: symbol, checked: symbol === "#" }),
    h("span.swatch", { style: paintedIn(color) }),
    name,
  );

function blank(rows, columns) {
  const cells = `S${".".repeat(Math.max(rows * columns - 2, 0))}G`;
  return Array.from({ length: rows }, (_, row) => cells.slice(row * columns, (row + 1) * columns));
}

function gridIn(text = "") {
  const rows = text.split("-");
  const isSound = (row) =>
    row.length === rows[0].length && [...row].every((symbol) => symbol in TERRAIN);
  return text && rows[0] && rows.every(isSound) ? rows : null;
}
