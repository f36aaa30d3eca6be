// Curves by episode.

import { SERIES } from "../colors.js";
import { fill, h, onResize, setAttributes } from "../dom.js";
import { number } from "../format.js";
import { clamp, extent, roundedUp } from "../numbers.js";
import { reporting, toggle } from "../widgets.js";

/** The `max_points` to ask the server for, which smooths a curve down to that many. */
export const SMOOTHED_POINTS = 102;
const OUTLYING_SHARE = 0.04;
const FEWEST_RUNS_TO_FRAME_INTERVALS = 10;
const FARTHEST_PIXEL = 1e4; // browsers garble a path that goes far outside its frame

/**
 * A chart, and a function that moves its marker to an episode.
 * @param {string} name
 * @param {Line[]} overview The lines to show at first.
 * @param {() => Promise<Line[]>} [unsmoothed] Fetches all their points, if they were smoothed.
 */
export function chart(name, overview, unsmoothed) {
  const svg = h("svg.chart", { role: "img", "aria-label": `${name} by episode` });
  const marker = h("line.marker");
  const trouble = h("div.outlet");
  const averaging = h("small");
  const usual = usualExtent(overview.flatMap(valuesToFrame));
  let lines = overview;
  let range = usual;
  /** @type {number | undefined} */
  let marked;
  /** @type {ReturnType<typeof frameOf> | undefined} */
  let frame;

  function draw() {
    frame = frameOf(svg, lines, padded(range));
    const { width, bottom } = frame;
    const bands = lines.map((line, i) => frame && band(line, frame, SERIES[i], lines.length));
    const curves = lines.map((line, i) => frame && curve(line, frame, SERIES[i]));
    // An inner svg clips what falls below the frame. The first curve is drawn last, on top.
    const plot = h("svg", { x: 0, y: 0, width, height: bottom }, bands, curves.reverse(), marker);
    fill(svg, axes(name, frame), plot);
    mark(marked);
    const size = Math.max(...lines.map((line) => line.point_size ?? 1));
    fill(averaging, size > 1 && `Each point is the mean of up to ${number(size)} episodes.`);
  }

  /** @param {number | undefined} episode */
  function mark(episode) {
    marked = episode;
    const x = frame && episode !== undefined ? frame.x(episode) : -FARTHEST_PIXEL;
    setAttributes(marker, { x1: x, x2: x, y2: frame?.bottom });
  }

  let wantsEveryPoint = false;
  /** @param {boolean} checked */
  async function showEveryPoint(checked) {
    wantsEveryPoint = checked;
    const everyPoint = checked && unsmoothed ? await unsmoothed() : overview;
    lines = wantsEveryPoint ? everyPoint : overview; // it may have been unticked meanwhile
    range = wantsEveryPoint ? extentOfMeans(lines) : usual;
    draw();
  }

  onResize(svg, draw);
  const keys = overview.map((line, i) =>
    h("span.key", h("span.swatch.line", { style: { background: SERIES[i] } }), line.name),
  );
  const isCutOff = padded(usual)[0] > extentOfMeans(overview)[0];
  // Smoothing leaves more than half of the points that were asked for.
  const isLong = overview.some((line) => line.episodes.length > SMOOTHED_POINTS / 2);
  const everyPoint = toggle("Show every point, unsmoothed", false, (checked) =>
    reporting(trouble, () => showEveryPoint(checked)),
  );
  const isSimplified = isCutOff || (isLong && unsmoothed !== undefined);
  const legend = h("div.row.legend", keys.length > 1 && keys, isSimplified && everyPoint, trouble);
  return { element: h("div.stack", svg, legend, averaging), mark };
}

/**
 * Where things go, in pixels: the edges of the plot, and `x` and `y` for an episode and a value.
 * @param {SVGElement} svg
 * @param {Line[]} lines
 * @param {Extent} range
 */
function frameOf(svg, lines, [low, high]) {
  const em = Number.parseFloat(getComputedStyle(svg).fontSize);
  const { clientWidth: width, clientHeight: height } = svg;
  const lastEpisode = Math.max(1, ...lines.map((line) => line.episodes.at(-1) ?? 0));
  const levels = ticks(low, high, height / (3.5 * em));
  const longestLabel = Math.max(...levels.map((value) => number(value).length));
  const left = em * (2.2 + 0.6 * longestLabel);
  const right = width - 1.5 * em;
  const top = em / 2;
  const bottom = height - 3 * em;
  /** @param {number} episode */
  const x = (episode) => left + (episode / lastEpisode) * (right - left);
  /** @param {number} value */
  function y(value) {
    const share = (value - low) / (high - low);
    return clamp(bottom + share * (top - bottom), -FARTHEST_PIXEL, FARTHEST_PIXEL);
  }
  return { em, width, height, left, right, bottom, lastEpisode, levels, x, y };
}

/** @typedef {ReturnType<typeof frameOf>} Frame */

/** @param {string} name @param {Frame} frame */
function axes(name, { em, height, left, right, bottom, lastEpisode, levels, x, y }) {
  const episodes = ticks(0, lastEpisode, (right - left) / (7 * em)).filter(Number.isInteger);
  return [
    levels.map((value) => [
      h("line.rule", { x1: left, x2: right, y1: y(value), y2: y(value) }),
      h("text.end", { x: left - em / 2, y: y(value) + em / 3 }, number(value)),
    ]),
    episodes.map((episode) => h("text", { x: x(episode), y: bottom + 1.3 * em }, number(episode))),
    h("text", { x: (left + right) / 2, y: height - em / 3 }, "Episode"),
    h("text", { transform: `translate(${em} ${bottom / 2}) rotate(-90)` }, name),
  ];
}

/** @param {number[]} episodes @param {number[]} values @param {Frame} frame */
const points = (episodes, values, { x, y }) =>
  values.map((value, i) => `${x(episodes[i])},${y(value)}`);

/** @param {Line} line @param {Frame} frame @param {string} color */
function curve({ episodes, mean }, frame, color) {
  // "h0" is a step of no length, with which a single point still shows as a dot.
  return h("path.curve", { d: `M${points(episodes, mean, frame).join(" ")}h0`, stroke: color });
}

/** @param {Line} line @param {Frame} frame @param {string} color @param {number} lineCount */
function band({ episodes, low, high }, frame, color, lineCount) {
  if (!low || !high) return null;
  const outline = [...points(episodes, low, frame), ...points(episodes, high, frame).reverse()];
  const opacity = lineCount > 3 ? 0.06 : 0.18;
  return h("path.band", { d: `M${outline.join(" ")}`, fill: color, opacity });
}

/** @param {Line[]} lines */
const extentOfMeans = (lines) => extent(lines.flatMap((line) => line.mean));

/**
 * The intervals of a handful of runs are so wide that framing them would flatten the means.
 * @param {Line} line
 */
const valuesToFrame = ({ mean, low = [], high = [], run_count = 1 }) =>
  run_count >= FEWEST_RUNS_TO_FRAME_INTERVALS ? [...mean, ...low, ...high] : mean;

/**
 * It leaves out a few disastrous early episodes, which would flatten the rest of a curve.
 * @param {number[]} values
 * @returns {Extent}
 */
function usualExtent(values) {
  const sorted = Float64Array.from(values).sort();
  const least = sorted[0];
  const low = sorted[Math.floor(OUTLYING_SHARE * sorted.length)];
  const high = sorted[sorted.length - 1];
  const hasOutliers = high > low && low - least > high - low;
  return [hasOutliers ? low : least, high];
}

/** @param {Extent} range @returns {Extent} */
function padded([low, high]) {
  const isFlat = high - low <= 1e-8 * Math.abs(high);
  const margin = isFlat ? Math.abs(high) / 10 || 1 : (high - low) / 10;
  return [low - margin, high + margin];
}

/** About `count` round numbers. @param {number} low @param {number} high @param {number} count */
function ticks(low, high, count) {
  const step = roundedUp((high - low) / Math.max(count, 2));
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}
