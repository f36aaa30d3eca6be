// The frame of a chart: where values go in it, and its ticks and titles.

import { number } from "../format.js";
import { clamp, roundedUp } from "../numbers.js";
import { h } from "../view.js";

const FARTHEST_PIXEL = 1e4; // browsers garble a path that goes far outside its frame
const LONGEST_LABEL = 14;
const CHARACTER = 0.6; // its width, in ems
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/**
 * @typedef {object} Axis
 * @property {string} name
 * @property {Extent} range
 * @property {(most: number) => {value: number, label: string}[]} ticks
 */

/** @param {string} name @param {Extent} range @param {boolean} isCount @returns {Axis} */
export function numberAxis(name, [low, high], isCount = false) {
  /** @param {number} value */
  const labelOf = (value) => (isCount && high >= 1e5 ? COMPACT.format(value) : number(value));
  /** @param {number} most */
  function ticks(most) {
    const step = Math.max(roundedUp((high - low) / Math.max(most, 3)), isCount ? 1 : 0);
    const first = Math.ceil(low / step);
    return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => {
      const value = (first + index) * step;
      return { value, label: labelOf(value) };
    });
  }
  return { name, range: [low, high], ticks };
}

/**
 * Each label has one unit of the axis.
 * @param {string} name
 * @param {string[]} labels
 * @returns {Axis}
 */
export function labelAxis(name, labels) {
  /** @param {string} label */
  const short = (label) =>
    label.length > LONGEST_LABEL ? `${label.slice(0, LONGEST_LABEL - 1)}…` : label;
  /** @param {number} most */
  function ticks(most) {
    const every = Math.ceil(labels.length / Math.max(2 * most, 2));
    return labels.flatMap((label, index) =>
      index % every ? [] : { value: index + 0.5, label: short(label) },
    );
  }
  return { name, range: [0, labels.length], ticks };
}

/**
 * The edges of the plot in pixels, `x` and `y` to place values in it, and the axes to draw.
 * @param {Size} size
 * @param {Axis} across
 * @param {Axis} up
 */
export function frameOf({ width, height, em }, across, up) {
  /** @param {{label: string}[]} ticks */
  const widest = (ticks) => CHARACTER * em * Math.max(0, ...ticks.map(({ label }) => label.length));
  const levels = up.ticks(height / (3.5 * em));
  const [top, bottom] = [em / 2, height - 3 * em];
  const [left, right] = [2.2 * em + widest(levels), width - 1.2 * em];
  const roomForMark = 2 * widest(across.ticks(10)) + 2 * em;
  const marks = across.ticks((right - left) / roomForMark);
  const x = scale(across.range, left, right);
  const y = scale(up.range, bottom, top);
  const axes = [
    levels.map(({ value, label }) => [
      h("line.rule", { x1: left, x2: right, y1: y(value), y2: y(value) }),
      h("text.end", { x: left - em / 2, y: y(value) + em / 3 }, label),
    ]),
    marks.map(({ value, label }) => h("text", { x: x(value), y: bottom + 1.3 * em }, label)),
    h("text", { x: (left + right) / 2, y: height - em / 3 }, across.name),
    h("text", { transform: `translate(${em} ${bottom / 2}) rotate(-90)` }, up.name),
  ];
  return { left, right, top, bottom, x, y, axes };
}

/** @typedef {ReturnType<typeof frameOf>} Frame */

/** @param {Extent} range @param {number} from @param {number} to */
const scale =
  ([low, high], from, to) =>
  (/** @type {number} */ value) =>
    clamp(from + ((value - low) / (high - low)) * (to - from), -FARTHEST_PIXEL, FARTHEST_PIXEL);
