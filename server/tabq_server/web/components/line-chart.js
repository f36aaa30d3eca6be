// Curves by episode or by step, with their intervals.

import { SERIES } from "../colors.js";
import { tickBox, toggle } from "../controls.js";
import { number } from "../format.js";
import { extent } from "../numbers.js";
import { component, h } from "../view.js";
import { awaited, sized } from "../widgets.js";
import { frameOf, numberAxis } from "./axes.js";

/** The `max_points` to ask the server for, which smooths a curve down to that many. */
export const SMOOTHED_POINTS = 102;
const OUTLYING_SHARE = 0.04;
const FEWEST_RUNS_TO_FRAME_INTERVALS = 10;

/**
 * @typedef {object} LineChart
 * @property {string} name What runs upward.
 * @property {"Episode" | "Step"} unit What runs across.
 * @property {Line[]} lines
 * @property {() => Line[]} [unsmoothed] Reads all their points, if they were smoothed.
 * @property {number} [marked] An episode to mark.
 */

/** @type {(props: LineChart) => Content} */
export const lineChart = component(() => {
  let showsEveryPoint = false;
  /** @type {Set<string | undefined>} By name, since lines change places as runs end. */
  const hidden = new Set();

  /** @param {LineChart} chart */
  function figure({ name, unit, lines: overview, unsmoothed, marked }) {
    const all = showsEveryPoint && unsmoothed ? unsmoothed() : overview;
    const colored = all.map((line, index) => ({ line, color: SERIES[index] }));
    const shown = colored.filter(({ line }) => !hidden.has(line.name));
    const lines = shown.length ? shown.map(({ line }) => line) : all;
    const last = Math.max(1, ...lines.map((line) => line.at.at(-1) ?? 0));
    const range = showsEveryPoint ? extentOfMeans(lines) : usualExtent(lines);

    /** @param {Size} size */
    function view(size) {
      const frame = frameOf(
        size,
        numberAxis(unit, [0, last], true),
        numberAxis(name, padded(range)),
      );
      const x = marked !== undefined && frame.x(marked);
      // An inner svg clips what falls below the frame. The first curve is drawn last, on top.
      const plot = h(
        "svg",
        { width: size.width, height: frame.bottom },
        shown.map(({ line, color }) => band(line, frame, color)),
        shown.map(({ line, color }) => curve(line, frame, color)).reverse(),
        x !== false && h("line.marker", { x1: x, x2: x, y2: frame.bottom }),
      );
      return [frame.axes, plot];
    }
    const attributes = { role: "img", "aria-label": `${name} by ${unit.toLowerCase()}` };
    const size = Math.max(...lines.map((line) => line.point_size ?? 1));
    return [
      sized({ selector: "svg.chart", attributes, view }),
      size > 1 &&
        h("small", `Each point is the mean of up to ${number(size)} ${unit.toLowerCase()}s.`),
    ];
  }

  /** @param {Line} line @param {number} index */
  const key = ({ name }, index) =>
    h(
      "label.toggle",
      { style: { "accent-color": SERIES[index] } },
      tickBox(!hidden.has(name), (checked) => (checked ? hidden.delete(name) : hidden.add(name))),
      h("span.swatch.line", { style: { background: SERIES[index] } }),
      name,
    );

  return (chart) => {
    const { lines, unsmoothed } = chart;
    const isCutOff = padded(usualExtent(lines))[0] > extentOfMeans(lines)[0];
    // Smoothing leaves more than half of the points that were asked for.
    const isLong = lines.some((line) => line.at.length > SMOOTHED_POINTS / 2);
    const isSimplified = showsEveryPoint || isCutOff || (isLong && unsmoothed !== undefined);
    return [
      awaited(() => figure(chart)),
      h(
        "div.row.legend",
        lines.length > 1 && lines.map(key),
        isSimplified &&
          toggle("Show every point", showsEveryPoint, (checked) => (showsEveryPoint = checked)),
      ),
    ];
  };
});

/** @typedef {import("./axes.js").Frame} Frame */

/** @param {number[]} at @param {number[]} values @param {Frame} frame */
const points = (at, values, { x, y }) =>
  values.map((value, index) => `${x(at[index]).toFixed(1)},${y(value).toFixed(1)}`);

/** @param {Line} line @param {Frame} frame @param {string} color */
function curve({ at, mean }, frame, color) {
  // "h0" is a step of no length, with which a single point still shows as a dot.
  return h("path.curve", { d: `M${points(at, mean, frame).join(" ")}h0`, style: { color } });
}

/** @param {Line} line @param {Frame} frame @param {string} color */
function band({ at, low, high }, frame, color) {
  if (!low?.length || !high?.length) return null;
  const outline = [...points(at, low, frame), ...points(at, high, frame).reverse()];
  return h("path.band", { d: `M${outline.join(" ")}`, style: { color } });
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
 * @param {Line[]} lines
 * @returns {Extent}
 */
function usualExtent(lines) {
  const sorted = Float64Array.from(lines.flatMap(valuesToFrame)).sort();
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
