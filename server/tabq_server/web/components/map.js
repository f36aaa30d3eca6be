// A grid on the page: a picture, or a map with a cursor that the pointer and the arrow keys move.

import { h, onResize } from "../dom.js";
import { clamp } from "../numbers.js";
import { drawScene, wholeOf } from "./drawing.js";

/** @type {Record<string, [down: number, right: number]>} */
const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const LONG_MOVE = 10;
const LONGEST_SHAPE = 30;

/** @param {string[]} grid @param {number} state */
export const cellOf = (grid, state) => [Math.floor(state / grid[0].length), state % grid[0].length];

/** @param {string[]} grid @param {number} state */
export const cellName = (grid, state) => `(${cellOf(grid, state)})`;

/**
 * A canvas that `show` draws on. It keeps its shape, and grows as far as its styles let it.
 * @param {string} name
 */
export function picture(name) {
  const canvas = h("canvas", { role: "img", "aria-label": name });
  const element = h("div.map", canvas);
  let draw = () => {};
  onResize(canvas, () => draw());

  /** @param {Scene} scene */
  function show(scene, region = wholeOf(scene.grid)) {
    const shape = clamp(region.columns / region.rows, 1 / LONGEST_SHAPE, LONGEST_SHAPE);
    element.style.setProperty("--shape", String(shape));
    draw = () => drawScene(canvas, scene, region);
    if (canvas.clientWidth) draw();
  }
  return { element, canvas, show };
}

/** @param {string[]} grid @param {string} name */
export function pictureOf(grid, name) {
  const { element, show } = picture(name);
  show({ grid });
  return element;
}

/**
 * @param {string} name
 * @param {(state: number) => void} onMove Follows the cursor.
 * @param {(state: number) => void} [onPress] For a click, a drag, Space or Enter.
 */
export function interactiveMap(name, onMove, onPress) {
  const { element, canvas, show } = picture(name);
  const cursor = h("div.cursor");
  /** @type {string[]} */
  let grid = [];
  let row = 0;
  let column = 0;
  let isDragging = false;
  const state = () => row * grid[0].length + column;

  /** @param {number} toRow @param {number} toColumn */
  function moveTo(toRow, toColumn) {
    const { rows, columns } = wholeOf(grid);
    row = clamp(toRow, 0, rows - 1);
    column = clamp(toColumn, 0, columns - 1);
    Object.assign(cursor.style, {
      top: `${(100 * row) / rows}%`,
      left: `${(100 * column) / columns}%`,
      height: `${100 / rows}%`,
      width: `${100 / columns}%`,
    });
    onMove(state());
  }

  /** @param {PointerEvent} event */
  function onPointer(event) {
    if (!grid.length) return;
    const box = canvas.getBoundingClientRect();
    const [fromRow, fromColumn] = [row, column];
    const down = Math.floor(((event.clientY - box.top) / box.height) * grid.length) - row;
    const right = Math.floor(((event.clientX - box.left) / box.width) * grid[0].length) - column;
    const presses = onPress !== undefined && event.buttons === 1;
    // A quick drag skips cells, which would leave gaps in a wall.
    const steps = presses && isDragging ? Math.max(Math.abs(down), Math.abs(right), 1) : 1;
    for (let step = 1; step <= steps; step++) {
      const share = step / steps;
      moveTo(fromRow + Math.round(share * down), fromColumn + Math.round(share * right));
      if (presses) onPress(state());
    }
    isDragging = presses;
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (!grid.length) return;
    const move = MOVES[event.key];
    const stride = event.shiftKey ? LONG_MOVE : 1;
    if (move) moveTo(row + stride * move[0], column + stride * move[1]);
    else if (onPress && [" ", "Enter"].includes(event.key)) onPress(state());
    else return;
    event.preventDefault();
  }

  Object.assign(canvas, { tabIndex: 0, role: "application", onkeydown: onKey });
  canvas.addEventListener("pointermove", onPointer);
  canvas.addEventListener("pointerdown", onPointer);
  canvas.addEventListener("pointerleave", () => {
    isDragging = false;
  });
  element.append(cursor);

  /** @param {Scene} scene @param {number} [cursorState] By default the cursor stays put. */
  function showWithCursor(scene, cursorState) {
    grid = scene.grid;
    show(scene);
    if (cursorState !== undefined) [row, column] = cellOf(grid, cursorState);
    moveTo(row, column);
  }
  return { element, canvas, show: showWithCursor };
}
