// A grid on the page: a picture, or a map with a cursor that the pointer and the arrow keys move.

import { clamp } from "../numbers.js";
import { component, h } from "../view.js";
import { sized } from "../widgets.js";
import { cellOf, drawScene, wholeOf } from "./drawing.js";

/** @type {Record<string, [down: number, right: number]>} */
const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const LONG_MOVE = 10;
const LONGEST_SHAPE = 30;

/** @param {string[]} grid @param {number} state */
export const cellName = (grid, state) => `(${cellOf(grid, state)})`;

/** A grid's rows or a lake's, or none for a world that has no map. @param {tabq.World} world */
export const gridOf = ({ grid, picture }) => (grid.length ? grid : (picture?.lake ?? []));

/** A world's map with nothing on it. @param {tabq.World} world @returns {Scene} */
export const bareScene = (world) => ({ grid: gridOf(world), thinWalls: world.picture?.thin_walls });

/**
 * @typedef {object} Picture
 * @property {string} name
 * @property {Scene} scene
 * @property {Region} [region] By default the whole.
 * @property {Attributes} [attributes] For its canvas.
 * @property {Content} [over] What lies on top of it.
 */

/**
 * It keeps its shape, and grows as far as its styles let it.
 * @type {(props: Picture) => Content}
 */
export const picture = component(() => {
  /** @type {unknown[]} All that the canvas was last drawn from. A large map is slow to draw. */
  let drawnFrom = [];

  return ({ name, scene, region = wholeOf(scene.grid), attributes, over }) => {
    /** @param {Size} size */
    function view(size) {
      /** @param {HTMLCanvasElement} canvas */
      function afterDraw(canvas) {
        const sources = [size, ...Object.values(region), ...Object.entries(scene).flat()];
        if (
          sources.length === drawnFrom.length &&
          sources.every((one, index) => one === drawnFrom[index])
        )
          return;
        drawnFrom = sources;
        drawScene(canvas, scene, region);
      }
      return [h("canvas", { role: "img", "aria-label": name, ...attributes, afterDraw }), over];
    }
    const shape = clamp(region.columns / region.rows, 1 / LONGEST_SHAPE, LONGEST_SHAPE);
    return sized({ selector: "div.map", attributes: { style: { "--shape": shape } }, view });
  };
});

/**
 * @typedef {object} InteractiveMap
 * @property {string} name
 * @property {Scene} scene
 * @property {number} cursor The state that it is on.
 * @property {(state: number) => void} onMove
 * @property {(state: number, goesOn: boolean) => void} [onPress] For a click, Space or Enter; and
 *   for each cell that a drag goes on to.
 */

/** @type {(props: InteractiveMap) => Content} */
export const interactiveMap = component(() => {
  let isDragging = false;

  return ({ name, scene, cursor, onMove, onPress }) => {
    const { rows, columns } = wholeOf(scene.grid);
    const [row, column] = cellOf(scene.grid, cursor);
    /** @param {number} down @param {number} right */
    const stateBeside = (down, right) =>
      clamp(row + down, 0, rows - 1) * columns + clamp(column + right, 0, columns - 1);

    /** @param {PointerEvent & {target: Element}} event */
    function onPointer({ target, clientX, clientY, buttons, type }) {
      const box = target.getBoundingClientRect();
      const down = Math.floor(((clientY - box.top) / box.height) * rows) - row;
      const right = Math.floor(((clientX - box.left) / box.width) * columns) - column;
      onMove(stateBeside(down, right));
      const goesOn = isDragging && type === "pointermove";
      isDragging = buttons === 1;
      if (!isDragging) return;
      // A quick drag skips cells, which would leave gaps in a wall.
      const steps = goesOn ? Math.max(Math.abs(down), Math.abs(right), 1) : 1;
      for (let step = 1; step <= steps; step++) {
        const share = step / steps;
        onPress?.(stateBeside(Math.round(share * down), Math.round(share * right)), goesOn);
      }
    }

    /** @param {KeyboardEvent} event */
    function onkeydown(event) {
      const move = MOVES[event.key];
      const stride = event.shiftKey ? LONG_MOVE : 1;
      if (move) onMove(stateBeside(stride * move[0], stride * move[1]));
      else if (onPress && [" ", "Enter"].includes(event.key)) onPress(cursor, false);
      else return;
      event.preventDefault();
    }

    const attributes = {
      role: "application",
      tabindex: 0,
      onkeydown,
      onpointermove: onPointer,
      onpointerdown: onPointer,
      onpointerleave: () => (isDragging = false),
    };
    const style = {
      top: `${(100 * row) / rows}%`,
      left: `${(100 * column) / columns}%`,
      height: `${100 / rows}%`,
      width: `${100 / columns}%`,
    };
    return picture({ name, scene, attributes, over: h("div.cursor", { style }) });
  };
});
