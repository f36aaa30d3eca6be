// Draws a grid on a canvas. A scene has a `grid` and, if wanted, by state: `colorOf`, `headingOf`,
// `textOf`, a set of `mistakes`, lists for the `path` and the `loop`, and one `chosen`.

import { INK, inkOn, TERRAIN, VERMILION, WHITE } from "../colors.js";

const ANGLES = { RIGHT: 0, DOWN: Math.PI / 2, LEFT: Math.PI, UP: -Math.PI / 2 };
const ARROW = new Path2D("M.24 0L-.02 -.19V-.06H-.22V.06H-.02V.19Z");
const CORNER = new Path2D("M.14 -.5H.5V-.14Z");
const PIXELS_FOR_MARKS = 11;
const PIXELS_FOR_TEXT = 46;

/** `view` is the part to draw: its top, left, rows and columns. */
export function drawScene(canvas, scene, view) {
  const { grid, path = [], loop = [], mistakes = new Set() } = scene;
  const { top = 0, left = 0, rows = grid.length, columns = grid[0].length } = view ?? {};
  const size = Math.min(canvas.clientWidth / columns, canvas.clientHeight / rows);
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const pen = canvas.getContext("2d");
  const width = grid[0].length;

  function eachCell(visit) {
    for (let row = top; row < top + rows; row++) {
      for (let column = left; column < left + columns; column++) {
        visit(row * width + column, grid[row][column], row, column);
      }
    }
  }
  const colorOf = (state, symbol) => scene.colorOf?.(state) ?? TERRAIN[symbol].color;
  const hasMarks = size >= PIXELS_FOR_MARKS;
  const colors = [];
  eachCell((state, symbol) =>
    colors.push(!hasMarks && mistakes.has(state) ? VERMILION : colorOf(state, symbol)),
  );
  pen.imageSmoothingEnabled = size < 1;
  pen.drawImage(pixelsOf(colors, columns), 0, 0, canvas.width, canvas.height);

  // From here on a cell is one unit wide, with its centre at (column, row).
  pen.scale(canvas.width / columns, canvas.height / rows);
  pen.translate(0.5 - left, 0.5 - top);
  if (hasMarks) drawRules(pen, { top, left, rows, columns }, size);
  const points = (states) => states.map((state) => [state % width, Math.floor(state / width)]);
  drawRoute(pen, points(path), WHITE, size);
  drawRoute(pen, points([...loop, ...loop.slice(0, 1)]), "#f2a9d2", size);
  if (!hasMarks) return;

  const onPath = new Set(path);
  eachCell((state, symbol, row, column) => {
    const ink = inkOn(colorOf(state, symbol));
    const heading = scene.headingOf?.(state);
    pen.save();
    pen.translate(column, row);
    if (mistakes.has(state)) drawMistake(pen, size);
    if (state === scene.chosen) {
      Object.assign(pen, { strokeStyle: ink, lineWidth: 0.1 });
      pen.strokeRect(-0.43, -0.43, 0.86, 0.86);
    }
    if (size >= PIXELS_FOR_TEXT && heading) {
      write(pen, scene.textOf(state), ink, { x: -0.45, y: -0.36, height: 0.17, align: "left" });
    }
    if (!".#".includes(symbol)) {
      const place = heading ? { x: -0.35, y: 0.35, height: 0.26 } : { height: 0.42 };
      write(pen, symbol, onPath.has(state) && !heading ? INK : ink, place);
    }
    if (heading) {
      pen.rotate(ANGLES[heading]);
      if (size < PIXELS_FOR_TEXT) pen.scale(1.4, 1.4);
      pen.fillStyle = onPath.has(state) ? INK : ink;
      pen.fill(ARROW);
    }
    pen.restore();
  });
}

/** One pixel for each cell, which is far quicker than a rectangle for each. */
function pixelsOf(colors, columns) {
  const image = new ImageData(columns, colors.length / columns);
  const bytes = new DataView(image.data.buffer);
  colors.forEach((color, cell) =>
    bytes.setUint32(4 * cell, parseInt(color.slice(1), 16) * 256 + 255),
  );
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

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

/** A ribbon with a dark edge, so that it shows on any colour. */
function drawRoute(pen, points, color, size) {
  if (!points.length) return;
  const route = new Path2D();
  route.moveTo(...points[0]);
  for (const point of points) route.lineTo(...point);
  const [x, y] = points.at(-1);
  route.lineTo(x + 0.001, y); // a route that stays in one cell is still drawn, as a dot
  const width = Math.max(0.44, 2.5 / size);
  pen.lineCap = pen.lineJoin = "round";
  for (const [style, edge] of [
    [INK, 2 / size],
    [color, 0],
  ]) {
    Object.assign(pen, { strokeStyle: style, lineWidth: width + edge });
    pen.stroke(route);
  }
}

function drawMistake(pen, size) {
  Object.assign(pen, { fillStyle: VERMILION, strokeStyle: WHITE, lineWidth: 1.5 / size });
  pen.fill(CORNER);
  pen.stroke(CORNER);
}

/** Browsers round tiny fonts, so text is set large and scaled down. */
function write(pen, text, ink, { x = 0, y = 0, height, align = "center" }) {
  pen.save();
  pen.translate(x, y);
  pen.scale(height / 20, height / 20);
  Object.assign(pen, { font: "600 20px system-ui, sans-serif", textBaseline: "middle" });
  Object.assign(pen, { fillStyle: ink, textAlign: align });
  pen.fillText(text, 0, 1);
  pen.restore();
}
