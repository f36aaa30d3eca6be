// Draws a grid on a canvas.

import { HIGHLIGHT, INK, inkOn, LOOP, TERRAIN, WHITE } from "../colors.js";

/** @typedef {CanvasRenderingContext2D} Pen */

/** @type {Record<string, number>} */
const ANGLES = { RIGHT: 0, DOWN: Math.PI / 2, LEFT: Math.PI, UP: -Math.PI / 2 };
const ARROW = new Path2D("M.24 0L-.02 -.19V-.06H-.22V.06H-.02V.19Z");
const CORNER = new Path2D("M.14 -.5H.5V-.14Z");
const VALUE = { x: -0.43, y: -0.35, height: 0.17, textAlign: "left" };
const LETTER = { x: 0, y: 0, height: 0.42, textAlign: "center" };
const CORNER_LETTER = { ...LETTER, x: -0.33, y: 0.32, height: 0.24 };
const PIXELS_FOR_MARKS = 11;
const PIXELS_FOR_TEXT = 46;

/** The whole of a grid. @param {string[]} grid @returns {Region} */
export const wholeOf = (grid) => ({ top: 0, left: 0, rows: grid.length, columns: grid[0].length });

/** @param {HTMLCanvasElement} canvas @param {Scene} scene @param {Region} region */
export function drawScene(canvas, scene, region) {
  const { grid, path = [], loop = [], mistakes = new Set() } = scene;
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
  const colorOf = (state, symbol) => scene.colorOf?.(state) ?? TERRAIN[symbol].color;
  const hasMarks = size >= PIXELS_FOR_MARKS;
  /** @type {string[]} */
  const colors = [];
  eachCell((state, symbol) =>
    colors.push(!hasMarks && mistakes.has(state) ? HIGHLIGHT : colorOf(state, symbol)),
  );
  pen.imageSmoothingEnabled = size < 1;
  pen.drawImage(pixelsOf(colors, columns), 0, 0, canvas.width, canvas.height);

  // From here on a cell is one unit wide, with its centre at (column, row).
  pen.scale(canvas.width / columns, canvas.height / rows);
  pen.translate(0.5 - left, 0.5 - top);
  pen.lineCap = pen.lineJoin = "round";
  if (hasMarks) drawRules(pen, region, size);
  /** @param {number[]} states */
  const points = (states) => states.map((state) => [state % width, Math.floor(state / width)]);
  drawRibbon(pen, points([...loop, ...loop.slice(0, 1)]), LOOP, Math.max(0.72, 9 / size), size);
  drawRibbon(pen, points(path), WHITE, Math.max(0.2, 2.5 / size), size);
  if (!hasMarks) return;

  const onPath = new Set(path);
  eachCell((state, symbol, row, column) => {
    const color = colorOf(state, symbol);
    const heading = scene.headingOf?.(state);
    pen.save();
    pen.translate(column, row);

    if (heading && scene.textOf && size >= PIXELS_FOR_TEXT)
      write(pen, scene.textOf(state), color, VALUE);
    if (!".#".includes(symbol)) write(pen, symbol, color, heading ? CORNER_LETTER : LETTER);
    if (mistakes.has(state)) drawMistake(pen, size);
    if (state === scene.chosen) drawFrame(pen, color);
    if (heading) drawArrow(pen, heading, onPath.has(state) ? WHITE : color, size);
    pen.restore();
  });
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
 * A ribbon with a dark edge, so that it shows on any colour.
 * @param {Pen} pen
 * @param {number[][]} points
 * @param {string} color
 * @param {number} width In cells.
 * @param {number} size Of a cell, in pixels.
 */
function drawRibbon(pen, points, color, width, size) {
  if (!points.length) return;
  const ribbon = new Path2D();
  for (const [x, y] of points) ribbon.lineTo(x, y);
  const [x, y] = points[points.length - 1];
  ribbon.lineTo(x + 0.001, y); // a path that stays in one cell is still drawn, as a dot

  Object.assign(pen, { strokeStyle: `${INK}99`, lineWidth: width + 2 / size });
  pen.stroke(ribbon);
  Object.assign(pen, { strokeStyle: color, lineWidth: width });
  pen.stroke(ribbon);
}

/** @param {Pen} pen @param {number} size */
function drawMistake(pen, size) {
  Object.assign(pen, { fillStyle: HIGHLIGHT, strokeStyle: WHITE, lineWidth: 1.5 / size });
  pen.fill(CORNER);
  pen.stroke(CORNER);
}

/** @param {Pen} pen @param {string} background */
function drawFrame(pen, background) {
  Object.assign(pen, { strokeStyle: inkOn(background), lineWidth: 0.1 });
  pen.strokeRect(-0.43, -0.43, 0.86, 0.86);
}

/** @param {Pen} pen @param {string} heading @param {string} background @param {number} size */
function drawArrow(pen, heading, background, size) {
  pen.rotate(ANGLES[heading]);
  if (size < PIXELS_FOR_TEXT) pen.scale(1.3, 1.3);
  Object.assign(pen, { fillStyle: inkOn(background), strokeStyle: background, lineWidth: 0.07 });
  pen.stroke(ARROW);
  pen.fill(ARROW);
}

/**
 * Text is set large and scaled down, as browsers round tiny fonts. Its backing hides the path.
 * @param {Pen} pen
 * @param {string} text
 * @param {string} background
 * @param {typeof LETTER} placement
 */
function write(pen, text, background, { x, y, height, textAlign }) {
  pen.save();
  pen.translate(x, y);
  pen.scale(height / 20, height / 20);
  Object.assign(pen, { font: "600 20px system-ui, sans-serif", textBaseline: "middle", textAlign });
  const { width, actualBoundingBoxLeft } = pen.measureText(text);
  pen.fillStyle = background;
  pen.fillRect(-actualBoundingBoxLeft - 2, -11, width + 4, 22);
  pen.fillStyle = inkOn(background);
  pen.fillText(text, 0, 1);
  pen.restore();
}
