// A grid world painted by hand. The grid and its options are kept in the address.

import { address, remember } from "../address.js";
import { post } from "../api.js";
import { paintedIn, TERRAIN } from "../colors.js";
import { cellOf } from "../components/drawing.js";
import { cellName, interactiveMap } from "../components/map.js";
import {
  cleared,
  gridAsText,
  gridIn,
  LONGEST_PAINTED_SIDE,
  painted,
  resized,
} from "../components/painting.js";
import { MAP_OPTIONS, worldForm } from "../components/world-options.js";
import { button, field, tickBox } from "../controls.js";
import { clamp } from "../numbers.js";
import { itemsIn, readFields } from "../typing.js";
import { component, derived, h } from "../view.js";
import { awaited, card, heading } from "../widgets.js";

const BLANK = ["S........", ...Array(4).fill("........."), "........G"];
const FIRST_OPTIONS = ["name", "slip", "step_reward", "goal_reward"];
const MORE_OPTIONS = [
  ...MAP_OPTIONS.filter((name) => !FIRST_OPTIONS.includes(name)),
  ...["max_steps", "horizon", "start", "start_weights"],
];

const gridInQuery = derived((/** @type {Texts} */ query) => gridIn(query.grid) ?? BLANK);
const grid = () => gridInQuery(address.query);

/**
 * The wind needs a number for each column. What can't be read stays as it was typed.
 * @param {string[]} next The grid that is about to be shown.
 */
function windFor(next) {
  const columns = next[0].length;
  const { wind } = readFields(["wind"], address.query, (text) => itemsIn(text, true)).values;
  if (!wind || columns === grid()[0].length) return address.query.wind;
  return Array.from({ length: columns }, (_, column) => wind[column] ?? 0).join(", ");
}

export const paintPage = () => [
  heading("Paint a grid", {
    about: "Choose a brush, then click or drag. By keyboard, the arrows move and Space paints.",
  }),
  painter({}),
];

/** @type {(props: {}) => Content} */
const painter = component((_, gone) => {
  let brush = "#";
  let cursor = 0;
  /** @type {{before: string[], windBefore?: string, windAfter?: string}[]} */
  const undos = [];
  let strokeHasPainted = false;

  /** @param {string[]} changed */
  function change(changed) {
    const wind = windFor(changed);
    undos.push({ before: grid(), windBefore: address.query.wind, windAfter: wind });
    remember({ grid: gridAsText(changed), wind });
  }

  function undo() {
    const last = undos.pop();
    if (!last) return;
    const wasTypedSince = address.query.wind !== last.windAfter;
    const wind = wasTypedSince ? windFor(last.before) : last.windBefore;
    remember({ grid: gridAsText(last.before), wind });
  }

  /** A whole stroke is undone at once. @param {number} state @param {boolean} goesOn */
  function paint(state, goesOn) {
    strokeHasPainted &&= goesOn;
    if (grid().join("")[state] === brush) return;
    const changed = painted(grid(), state, brush);
    if (strokeHasPainted) remember({ grid: gridAsText(changed) });
    else change(changed);
    strokeHasPainted = true;
  }

  /** @param {KeyboardEvent} event */
  function onKey({ key, ctrlKey, metaKey, shiftKey, target }) {
    const isTyping = target instanceof HTMLInputElement && target.type !== "radio";
    if (key === "z" && (ctrlKey || metaKey) && !shiftKey && !isTyping) undo();
  }
  addEventListener("keydown", onKey, { signal: gone });

  /** @param {[string, (typeof TERRAIN)[string]]} terrain */
  const brushChip = ([symbol, terrain]) =>
    h(
      "label.chip",
      tickBox(symbol === brush, () => (brush = symbol), { type: "radio", name: "brush" }),
      h("span.swatch", { style: paintedIn(terrain) }),
      terrain.name,
    );

  return () => {
    const cells = grid();
    const [rows, columns] = [cells.length, cells[0].length];
    cursor = Math.min(cursor, rows * columns - 1);
    const [row, column] = cellOf(cells, cursor);
    const map = interactiveMap({
      name: "Grid painter. The arrow keys move, and Space paints.",
      scene: { grid: cells },
      cursor,
      onMove: (state) => (cursor = state),
      onPress: paint,
    });
    const place = `Cell ${cellName(cells, cursor)}: ${TERRAIN[cells[row][column]].name}.`;
    const tools = h(
      "div.row.bottom",
      sideField("Rows", rows, (side) => change(resized(cells, side, columns))),
      sideField("Columns", columns, (side) => change(resized(cells, rows, side))),
      button("Clear", () => change(cleared(cells))),
      button("Undo", undo, { "aria-disabled": !undos.length }),
    );
    return h(
      "div.columns",
      card(
        null,
        h(
          "div.chips",
          { role: "radiogroup", "aria-label": "Brush" },
          Object.entries(TERRAIN).map(brushChip),
        ),
        h("div.painter", map),
        h("small", { "aria-live": "polite" }, place),
      ),
      h("div.stack", card(null, tools), card(null, awaited(optionsForm))),
    );
  };
});

/**
 * It takes effect once the number is whole, and not at each digit.
 * @param {string} label
 * @param {number} value
 * @param {(side: number) => void} onChange
 */
function sideField(label, value, onChange) {
  /** @param {{target: HTMLInputElement}} event */
  function onchange({ target }) {
    target.valueAsNumber = clamp(
      Math.round(target.valueAsNumber) || value,
      1,
      LONGEST_PAINTED_SIDE,
    );
    if (target.valueAsNumber !== value) onChange(target.valueAsNumber);
  }
  const attributes = {
    type: "number",
    min: 1,
    max: LONGEST_PAINTED_SIDE,
    value: String(value),
    onchange,
  };
  return field({ label, control: h("input", attributes) });
}

const optionsForm = () =>
  worldForm({
    first: FIRST_OPTIONS,
    groups: { "More options": MORE_OPTIONS },
    texts: address.query,
    onChange: (name, text) => remember({ [name]: text }),
    create: (options) => post("v1/worlds", { ...options, grid: grid().join("\n") }),
  });
