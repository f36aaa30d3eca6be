// Curves by episode. A line has a `name`, `episodes`, `mean`, and perhaps `low` and `high`.

import { extent, SERIES } from "../colors.js";
import { fill, h, onResize } from "../dom.js";
import { number } from "../format.js";
import { toggle } from "../widgets.js";
import { clamp } from "./map.js";

const OUTLYING_SHARE = 0.04;
const MOST_POINTS = 102;

/** `mark(episode)` moves a marker. */
export function chart(name, exact) {
  const svg = h("svg.chart", { role: "img", "aria-label": `${name} by episode` });
  const marker = h("line.marker");
  const smooth = exact.map(smoothed);
  const meansOf = (lines) => lines.flatMap((line) => line.mean);
  const [whole, usual] = [extent(meansOf(exact)), usualRange(smooth.flatMap(framed))];
  const lastEpisode = Math.max(1, ...exact.map((line) => line.episodes.at(-1)));
  let [lines, range, marked, x] = [smooth, usual, undefined, null];

  function draw() {
    const em = parseFloat(getComputedStyle(svg).fontSize);
    const [width, height] = [svg.clientWidth, svg.clientHeight];
    const [low, high] = padded(range);
    const levels = ticks(low, high, height / (3.5 * em));
    const left = em * (2.2 + 0.6 * Math.max(...levels.map((value) => number(value).length)));
    const [right, top, bottom] = [width - 1.5 * em, em / 2, height - 3 * em];
    x = (episode) => left + (episode / lastEpisode) * (right - left);
    const y = (value) => clamp(bottom + ((value - low) / (high - low)) * (top - bottom), -1e4, 1e4);
    const across = (value) => ({ x1: left, x2: right, y1: y(value), y2: y(value) });
    const points = (line, values) => values.map((value, i) => `${x(line.episodes[i])},${y(value)}`);
    const band = (line, i) =>
      line.low &&
      h("path.band", {
        d: `M${[...points(line, line.low), ...points(line, line.high).reverse()].join(" ")}`,
        fill: SERIES[i],
        opacity: lines.length > 3 ? 0.06 : 0.18,
      });
    const curve = (line, i) =>
      h("path.curve", { d: `M${points(line, line.mean).join(" ")}h0`, stroke: SERIES[i] });
    const plot = { x: 0, y: 0, width, height: bottom }; // an inner svg clips what falls below

    marker.setAttribute("y2", bottom);
    mark(marked);
    fill(
      svg,
      levels.map((value) => [
        h("line.rule", across(value)),
        h("text.end", { x: left - em / 2, y: y(value) + em / 3 }, number(value)),
      ]),
      ticks(0, lastEpisode, (right - left) / (7 * em))
        .filter(Number.isInteger)
        .map((episode) => h("text", { x: x(episode), y: bottom + 1.3 * em }, number(episode))),
      h("text", { x: (left + right) / 2, y: height - em / 3 }, "Episode"),
      h("text", { transform: `translate(${em} ${bottom / 2}) rotate(-90)` }, name),
      h("svg", plot, lines.map(band), lines.map(curve).reverse(), marker),
    );
  }

  function mark(episode) {
    marked = episode;
    for (const end of ["x1", "x2"]) marker.setAttribute(end, x && episode >= 0 ? x(episode) : -9);
  }

  function showWhole({ target }) {
    [lines, range] = target.checked ? [exact, whole] : [smooth, usual];
    draw();
  }

  onResize(svg, draw);
  const key = (line, i) =>
    h("span.key", h("span.swatch.line", { style: { background: SERIES[i] } }), line.name);
  const isSimplified =
    padded(usual)[0] > whole[0] || meansOf(smooth).length < meansOf(exact).length;
  const legend = h(
    "div.row.legend",
    lines.length > 1 && lines.map(key),
    isSimplified && toggle("Show every point, unsmoothed", false, showWhole),
  );
  return { element: h("div.stack", svg, legend), mark };
}

/** The intervals of a handful of runs are so wide that framing them would flatten the means. */
const framed = ({ mean, low, high, run_count }) =>
  run_count >= 10 ? [...mean, ...low, ...high] : mean;

/** Means of neighbouring points, since rewards jump about from one episode to the next. */
function smoothed(line) {
  const size = Math.ceil(line.episodes.length / MOST_POINTS);
  const averaged = (values) =>
    values &&
    Array.from({ length: Math.ceil(values.length / size) }, (_, i) => {
      const group = values.slice(i * size, (i + 1) * size);
      return group.reduce((sum, value) => sum + value) / group.length;
    });
  const [episodes, mean, low, high] = [line.episodes, line.mean, line.low, line.high].map(averaged);
  return { ...line, episodes, mean, low, high };
}

/** A few disastrous early episodes would flatten the rest of a curve. */
function usualRange(values) {
  const sorted = Float64Array.from(values).sort();
  const [least, low, high] = [
    sorted[0],
    sorted[Math.floor(OUTLYING_SHARE * sorted.length)],
    sorted.at(-1),
  ];
  return [high > low && low - least > high - low ? low : least, high];
}

function padded([low, high]) {
  const isFlat = high - low <= 1e-8 * Math.abs(high);
  const margin = isFlat ? Math.abs(high) / 10 || 1 : (high - low) / 10;
  return [low - margin, high + margin];
}

/** The next of 1, 2, 5, 10, 20 and so on. */
export function roundedUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= value);
}

function ticks(low, high, count) {
  const step = roundedUp((high - low) / Math.max(count, 2));
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}
