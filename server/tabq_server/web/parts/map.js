// A grid on the page: a picture, or a map with a cursor that the pointer and the arrow keys move.

import { h, onResize } from "../dom.js";
import { drawScene } from "./drawing.js";

const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const LONG_MOVE = 10;
const LONGEST_SHAPE = 30;

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const cellOf = (grid, state) => [Math.floor(state / grid[0].length), state % grid[0].length];
export const cellName = (grid, state) => `(${cellOf(grid, state)})`;

export function stateNamed(grid, name) {
  const [row, column] = name.match(/\d+/g).map(Number);
  return row * grid[0].length + column;
}

/** `show(scene, view)` draws it. It keeps its shape, and grows as far as its styles let it. */
export function picture(name) {
  const canvas = h("canvas", { role: "img", "aria-label": name });
  const element = h("div.map", canvas);
  let draw = () => {};
  onResize(canvas, () => draw());

  function show(scene, view) {
    const { rows = scene.grid.length, columns = scene.grid[0].length } = view ?? {};
    element.style.setProperty("--shape", clamp(columns / rows, 1 / LONGEST_SHAPE, LONGEST_SHAPE));
    draw = () => drawScene(canvas, scene, view);
    if (canvas.clientWidth) draw();
  }
  return { element, canvas, show };
}

export function pictureOf(grid, name) {
  const { element, show } = picture(name);
  show({ grid });
  return element;
}

/** `onMove(state)` follows the cursor. `onPress(state)` is a click, a drag, Space or Enter. */
export function interactiveMap(name, { onMove, onPress }) {
  const { element, canvas, show } = picture(name);
  const cursor = h("div.cursor");
  let [grid, row, column, isDragging] = [null, 0, 0, false];
  const state = () => row * grid[0].length + column;

  function moveTo(...cell) {
    const [rows, columns] = [grid.length, grid[0].length];
    [row, column] = [clamp(cell[0], 0, rows - 1), clamp(cell[1], 0, columns - 1)];
    Object.assign(cursor.style, {
      top: `${(100 * row) / rows}%`,
      left: `${(100 * column) / columns}%`,
      height: `${100 / rows}%`,
      width: `${100 / columns}%`,
    });
    onMove(state());
  }

  function onPointer(event) {
    if (!grid) return;
    const box = canvas.getBoundingClientRect();
    const [fromRow, fromColumn] = [row, column];
    const down = Math.floor(((event.clientY - box.top) / box.height) * grid.length) - row;
    const right = Math.floor(((event.clientX - box.left) / box.width) * grid[0].length) - column;
    const presses = onPress && event.buttons === 1;
    // A quick drag skips cells, which would leave gaps in a wall.
    const steps = presses && isDragging ? Math.max(Math.abs(down), Math.abs(right), 1) : 1;
    for (let step = 1; step <= steps; step++) {
      const share = step / steps;
      moveTo(fromRow + Math.round(share * down), fromColumn + Math.round(share * right));
      if (presses) onPress(state());
    }
    isDragging = presses;
  }

  function onKey(event) {
    if (!grid) return;
    const [move, stride] = [MOVES[event.key], event.shiftKey ? LONG_MOVE : 1];
    if (move) moveTo(row + stride * move[0], column + stride * move[1]);
    else if (onPress && [" ", "Enter"].includes(event.key)) onPress(state());
    else return;
    event.preventDefault();
  }

  Object.assign(canvas, { tabIndex: 0, role: "application", onkeydown: onKey });
  canvas.onpointermove = canvas.onpointerdown = onPointer;
  canvas.onpointerleave = () => (isDragging = false);
  element.append(cursor);
  return {
    element,
    canvas,
    /** The cursor stays where it is, unless a state is given. */
    show(scene, at) {
      grid = scene.grid;
      show(scene);
      moveTo(...(at === undefined ? [row, column] : cellOf(grid, at)));
    },
  };
}
