// Draws a grid on a canvas.

import { HIGHLIGHT, INK, LOOP, TERRAIN, WHITE } from "../colors.js";
import { clamp } from "../numbers.js";

/** @typedef {CanvasRenderingContext2D} Pen */

/** @type {Record<string, [right: number, down: number]>} */
const HEADINGS = { RIGHT: [1, 0], DOWN: [0, 1], LEFT: [-1, 0], UP: [0, -1] };
const ARROW = new Path2D("M.24 0L-.02 -.19V-.06H-.22V.06H-.02V.19Z");
const CORNER = new Path2D("M.14 -.5H.5V-.14Z");
const DISC = new Path2D("M.46 0A.46 .46 0 0 1 -.46 0A.46 .46 0 0 1 .46 0");
const VALUE = { x: -0.43, y: -0.35, height: 0.17, textAlign: "left" };
const LETTER = { x: 0, y: 0, height: 0.42, textAlign: "center" };
const CORNER_LETTER = { ...LETTER, x: -0.33, y: 0.32, height: 0.24 };
const ON_THE_PATH = { color: WHITE, ink: INK };
const PIXELS_FOR_MARKS = 11;
const PIXELS_FOR_CORNER_LETTERS = 22;
const PIXELS_FOR_TEXT = 46;
const PIN_PIXELS = 24;
const MOST_PINS = 30; // of one kind

/** The whole of a grid. @param {string[]} grid @returns {Region} */
export const wholeOf = (grid) => ({ top: 0, left: 0, rows: grid.length, columns: grid[0].length });

/** @param {string[]} grid @param {number} state */
export const cellOf = (grid, state) => [Math.floor(state / grid[0].length), state % grid[0].length];

/**
 * For each step of a path, whether it goes elsewhere than its arrow points.
 * @param {Scene} scene
 */
export function straysOf({ grid, path = [], headingOf }) {
  return path.slice(1).map((next, index) => {
    const heading = HEADINGS[headingOf?.(path[index]) ?? ""];
    if (!heading || next === path[index]) return false;
    const [[row, column], [toRow, toColumn]] = [cellOf(grid, path[index]), cellOf(grid, next)];
    return toColumn - column !== heading[0] || toRow - row !== heading[1];
  });
}

/** @param {HTMLCanvasElement} canvas @param {Scene} scene @param {Region} region */
export function drawScene(canvas, scene, region) {
  const { grid, path = [], mistakes = new Set() } = scene;
  const { top, left, rows, columns } = region;
  const size = Math.min(canvas.clientWidth / columns, canvas.clientHeight / rows); // of a cell
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const pen = /** @type {Pen} */ (canvas.getContext("2d"));
  const width = grid[0].length;

  /** @param {(state: number, symbol: string, row: number, column: number) => void} visit */
  function eachCell(visit) {
    for (let row = top; row < top + rows; row++) {
      for (let column = left; column < left + columns; column++) {
        visit(row * width + column, grid[row][column], row, column);
      }
    }
  }
  /** @param {number} state @param {string} symbol */
  const paintOf = (state, symbol) => scene.paintOf?.(state) ?? TERRAIN[symbol];
  const hasMarks = size >= PIXELS_FOR_MARKS;
  const hasPins = size < (scene.headingOf ? PIXELS_FOR_CORNER_LETTERS : PIXELS_FOR_MARKS);
  /** @type {string[]} */
  const colors = [];
  eachCell((state, symbol) =>
    colors.push(!hasMarks && mistakes.has(state) ? HIGHLIGHT : paintOf(state, symbol).color),
  );
  pen.imageSmoothingEnabled = size < 1;
  pen.drawImage(pixelsOf(colors, columns), 0, 0, canvas.width, canvas.height);

  // From here on a cell is one unit wide, with its centre at (column, row).
  pen.scale(canvas.width / columns, canvas.height / rows);
  pen.translate(0.5 - left, 0.5 - top);
  pen.lineCap = pen.lineJoin = "round";
  if (hasMarks) drawRules(pen, region, size);
  if (scene.thinWalls?.length) drawThinWalls(pen, scene.thinWalls, size);
  drawRoute(pen, scene, size);

  const onPath = new Set(path);
  /** @param {number} state @param {string} symbol @param {number} row @param {number} column */
  function drawMarks(state, symbol, row, column) {
    const paint = paintOf(state, symbol);
    const heading = scene.headingOf?.(state);
    pen.save();
    pen.translate(column, row);
    if (heading && scene.textOf && size >= PIXELS_FOR_TEXT) {
      write(pen, scene.textOf(state), paint, VALUE);
    }
    if (!".#".includes(symbol)) write(pen, symbol, paint, heading ? CORNER_LETTER : LETTER);
    if (mistakes.has(state)) drawMistake(pen, size);
    if (state === scene.chosen) drawFrame(pen, paint);
    if (heading) drawArrow(pen, heading, onPath.has(state) ? ON_THE_PATH : paint, size);
    pen.restore();
  }
  if (hasMarks) eachCell(drawMarks);
  if (hasPins) for (const symbol of "SG") drawPins(pen, grid, symbol, region, size);
}

/**
 * One pixel for each cell, which is far quicker than a rectangle for each.
 * @param {string[]} colors
 * @param {number} columns
 */
function pixelsOf(colors, columns) {
  const image = new ImageData(columns, colors.length / columns);
  const bytes = new DataView(image.data.buffer);
  for (const [cell, color] of colors.entries()) {
    const opaque = Number.parseInt(color.slice(1), 16) * 256 + 255; // red, green, blue and alpha
    bytes.setUint32(4 * cell, opaque);
  }
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

/** @param {Pen} pen @param {Region} region @param {number} size */
function drawRules(pen, { top, left, rows, columns }, size) {
  const thickness = (size < PIXELS_FOR_TEXT ? 1 : 2) / size;
  const before = 0.5 + thickness / 2;
  pen.fillStyle = size < 2 * PIXELS_FOR_MARKS ? "#ffffff55" : WHITE;
  for (let row = 1; row < rows; row++)
    pen.fillRect(left - 0.5, top + row - before, columns, thickness);
  for (let column = 1; column < columns; column++) {
    pen.fillRect(left + column - before, top - 0.5, thickness, rows);
  }
}

/**
 * @param {Pen} pen
 * @param {string[]} walls A digit for each cell: 1 for a wall on its right, plus 2 for one below.
 * @param {number} size
 */
function drawThinWalls(pen, walls, size) {
  const lines = new Path2D();
  lines.rect(-0.5, -0.5, walls[0].length, walls.length);
  for (const [row, digits] of walls.entries()) {
    for (const [column, digit] of [...digits].map(Number).entries()) {
      if (digit & 1) lines.rect(column + 0.5, row - 0.5, 0, 1);
      if (digit & 2) lines.rect(column - 0.5, row + 0.5, 1, 0);
    }
  }
  const width = Math.max(0.1, 1 / size);
  stroke(pen, lines, WHITE, width + 2 / size);
  stroke(pen, lines, INK, width);
}

/**
 * The loop, and over it the path, which is dotted where it strays.
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {number} size
 */
function drawRoute(pen, scene, size) {
  const { grid, path = [], loop = [] } = scene;
  const [round, steady, straying] = [new Path2D(), new Path2D(), new Path2D()];
  /** @param {Path2D} ribbon @param {number} from @param {number} to */
  function join(ribbon, from, to) {
    const [[row, column], [toRow, toColumn]] = [cellOf(grid, from), cellOf(grid, to)];
    ribbon.moveTo(column, row);
    ribbon.lineTo(toColumn + 0.001, toRow); // so that staying in a cell is drawn, as a dot
  }
  for (const [index, state] of loop.entries()) join(round, state, loop[(index + 1) % loop.length]);
  for (const [index, strays] of straysOf(scene).entries()) {
    join(strays ? straying : steady, path[index], path[index + 1]);
  }
  const width = Math.max(0.2, 2.5 / size);
  drawRibbon(pen, round, LOOP, Math.max(0.72, 9 / size), size);
  drawRibbon(pen, steady, WHITE, width, size);
  pen.setLineDash([0, width]);
  drawRibbon(pen, straying, WHITE, 0.6 * width, size);
  pen.setLineDash([]);
}

/**
 * A ribbon with a dark edge, so that it shows on any colour.
 * @param {Pen} pen
 * @param {Path2D} ribbon
 * @param {string} color
 * @param {number} width In cells.
 * @param {number} size Of a cell, in pixels.
 */
function drawRibbon(pen, ribbon, color, width, size) {
  stroke(pen, ribbon, `${INK}99`, width + 2 / size);
  stroke(pen, ribbon, color, width);
}

/** @param {Pen} pen @param {Path2D} lines @param {string} strokeStyle @param {number} lineWidth */
function stroke(pen, lines, strokeStyle, lineWidth) {
  Object.assign(pen, { strokeStyle, lineWidth });
  pen.stroke(lines);
}

/**
 * Discs with a letter that mark starts or goals, where their cells are too small to be found.
 * @param {Pen} pen
 * @param {string[]} grid
 * @param {string} symbol
 * @param {Region} region
 * @param {number} size
 */
function drawPins(pen, grid, symbol, { top, left, rows, columns }, size) {
  const states = [...grid.join("").matchAll(new RegExp(symbol, "g"))].map(({ index }) => index);
  if (states.length > MOST_PINS) return;
  const width = Math.min(PIN_PIXELS / size, rows, columns);
  const inset = width / 2 - 0.5; // which keeps a pin at the edge whole
  for (const [row, column] of states.map((state) => cellOf(grid, state))) {
    if (row < top || row >= top + rows || column < left || column >= left + columns) continue;
    pen.save();
    pen.translate(
      clamp(column, left + inset, left + columns - 1 - inset),
      clamp(row, top + inset, top + rows - 1 - inset),
    );
    pen.scale(width, width);
    pen.fillStyle = TERRAIN[symbol].color;
    pen.fill(DISC);
    stroke(pen, DISC, INK, 0.07);
    write(pen, symbol, { ...TERRAIN[symbol], color: "transparent" }, { ...LETTER, height: 0.6 });
    pen.restore();
  }
}

/** @param {Pen} pen @param {number} size */
function drawMistake(pen, size) {
  Object.assign(pen, { fillStyle: HIGHLIGHT, strokeStyle: WHITE, lineWidth: 1.5 / size });
  pen.fill(CORNER);
  pen.stroke(CORNER);
}

/** @param {Pen} pen @param {Paint} paint */
function drawFrame(pen, paint) {
  Object.assign(pen, { strokeStyle: paint.ink, lineWidth: 0.1 });
  pen.strokeRect(-0.43, -0.43, 0.86, 0.86);
}

/** @param {Pen} pen @param {string} heading @param {Paint} paint @param {number} size */
function drawArrow(pen, heading, paint, size) {
  const [right, down] = HEADINGS[heading];
  pen.rotate(Math.atan2(down, right));
  if (size < PIXELS_FOR_TEXT) pen.scale(1.3, 1.3);
  Object.assign(pen, { fillStyle: paint.ink, strokeStyle: paint.color, lineWidth: 0.07 });
  pen.stroke(ARROW);
  pen.fill(ARROW);
}

/**
 * Text is set large and scaled down, as browsers round tiny fonts. Its backing hides the path.
 * @param {Pen} pen
 * @param {string} text
 * @param {Paint} paint
 * @param {typeof LETTER} placement
 */
function write(pen, text, paint, { x, y, height, textAlign }) {
  pen.save();
  pen.translate(x, y);
  pen.scale(height / 20, height / 20);
  Object.assign(pen, { font: "600 20px system-ui, sans-serif", textBaseline: "middle", textAlign });
  const { width, actualBoundingBoxLeft } = pen.measureText(text);
  pen.fillStyle = paint.color;
  pen.fillRect(-actualBoundingBoxLeft - 2, -11, width + 4, 22);
  pen.fillStyle = paint.ink;
  pen.fillText(text, 0, 1);
  pen.restore();
}
