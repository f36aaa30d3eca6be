// A policy over two of the values that make a state, with a colour for each action.

import { address, remember } from "../address.js";
import { SERIES, shadeOf } from "../colors.js";
import { field, select, slider } from "../controls.js";
import { clamp } from "../numbers.js";
import { component, h } from "../view.js";
import { colorKey, sized } from "../widgets.js";
import { frameOf, labelAxis, numberAxis } from "./axes.js";

const ALL_EQUAL = -1;
const NO_STATE = -2;
const MOST_DISTINCT_COLORS = 6; // any more actions are taken to be in order, and get a scale
const MOST_KEYS = 12;
const STEPS_IN_THE_TRAIL = 40;

/** @typedef {{episode: tabq.Episode, step: number, slicedAt: number}} Playhead Both are steps. */
/** @typedef {{across: number, up: number, places: number[]}} Slice `places` fixes the others. */

/** @param {number} action @param {number} count */
export function actionColor(action, count) {
  if (action === ALL_EQUAL) return "var(--rule)";
  return count > MOST_DISTINCT_COLORS ? shadeOf(action, [0, count - 1]).color : SERIES[action];
}

/**
 * Given a playhead in an episode, it marks that, and shows the slice in which a step's state lies.
 * @type {(props: {chart: tabq.Chart, playhead?: Playhead}) => Content}
 */
export const policyChart = component(() => {
  /** @type {number[] | undefined} The places of the tile under the pointer. */
  let pointedAt;
  /** @type {{chart?: tabq.Chart, key?: string, outlines: Map<number, string>}} */
  let drawn = { outlines: new Map() };

  /** @param {tabq.Chart} chart @param {Slice} slice @param {Playhead} [playhead] */
  function figure(chart, slice, playhead) {
    const key = JSON.stringify(slice);
    if (chart !== drawn.chart || key !== drawn.key) {
      drawn = { chart, key, outlines: outlinesOf(chart, slice) };
    }
    const [across, up] = [slice.across, slice.up].map((index) => chart.dimensions[index]);
    const [columns, rows] = [across.ticks.length, up.ticks.length];

    /** @param {PointerEvent & {currentTarget: Element}} event */
    function onpointermove({ clientX, clientY, currentTarget }) {
      const { left, bottom, width, height } = currentTarget.getBoundingClientRect();
      const column = clamp(Math.floor((columns * (clientX - left)) / width), 0, columns - 1);
      const row = clamp(Math.floor((rows * (bottom - clientY)) / height), 0, rows - 1);
      pointedAt = slice.places.with(slice.across, column).with(slice.up, row);
    }

    /** @param {Size} size */
    function view(size) {
      const frame = frameOf(size, axisOf(across), axisOf(up));
      const [width, height] = [frame.right - frame.left, frame.bottom - frame.top];
      const stretch = `scale(${width / columns} ${-height / rows})`;
      const transform = `translate(${frame.left} ${frame.bottom}) ${stretch}`;
      const tiles = [...drawn.outlines].map(([action, d]) =>
        h("path", { d, style: { fill: actionColor(action, chart.actions.length) } }),
      );
      const listeners = { onpointermove, onpointerleave: () => (pointedAt = undefined) };
      return [
        frame.axes,
        h(
          "g.tiles",
          { transform, ...listeners },
          h("rect", { width: columns, height: rows }),
          tiles,
        ),
        playhead && trail(chart, slice, playhead, frame),
      ];
    }
    const name = `The policy by ${across.name} and ${up.name}`;
    return sized({
      selector: "svg.chart.tall",
      attributes: { role: "img", "aria-label": name },
      view,
    });
  }

  return ({ chart, playhead }) => {
    const slice = sliceOf(chart, playhead);
    const tiles = figure(chart, slice, playhead);
    return [
      tiles,
      h("div.row.legend", keys(chart, drawn.outlines.has(ALL_EQUAL))),
      h("small.reading", pointedAt ? reading(chart, pointedAt) : hint(chart, slice, playhead)),
      chart.dimensions.length > 2 && sliceControls(chart, slice, !playhead),
    ];
  };
});

/** @param {tabq.Dimension} dimension */
const axisOf = ({ name, ticks, edges }) =>
  edges.length ? numberAxis(name, [edges[0], edges[ticks.length]]) : labelAxis(name, ticks);

/**
 * The one that the address asks for, or else the chart's own.
 * @param {tabq.Chart} chart
 * @param {Playhead} [playhead]
 * @returns {Slice}
 */
function sliceOf(chart, playhead) {
  const { dimensions } = chart;
  const { query } = address;
  const asked = [Number(query.across), Number(query.up)];
  const isSound = asked.every((index) => index in dimensions) && asked[0] !== asked[1];
  const [across, up] = isSound ? asked : [chart.across, chart.up];
  const places = playhead
    ? placesOf(chart, playhead.episode.state_indices[playhead.slicedAt])
    : dimensions.map(({ ticks, edges }, index) => {
        const place = Number(query[`at${index}`]);
        return place in ticks ? place : edges.length >> 1; // a real number's middle, or the first
      });
  return { across, up, places: places.with(across, 0).with(up, 0) };
}

/** @param {tabq.Chart} chart @param {number[]} places */
const tileAt = ({ dimensions, tiles }, places) =>
  tiles[places.reduce((tile, place, index) => tile * dimensions[index].ticks.length + place)];

/** A tile's place in each dimension. @param {tabq.Chart} chart @param {number} tile */
function placesOf({ dimensions }, tile) {
  let rest = tile;
  const lastFirst = dimensions.toReversed().map(({ ticks }) => {
    const place = rest % ticks.length;
    rest = Math.floor(rest / ticks.length);
    return place;
  });
  return lastFirst.reverse();
}

/**
 * For each action, a path around its tiles, each one unit wide.
 * @param {tabq.Chart} chart
 * @param {Slice} slice
 */
function outlinesOf(chart, { across, up, places }) {
  const [columns, rows] = [across, up].map((index) => chart.dimensions[index].ticks.length);
  /** @type {Map<number, string>} */
  const outlines = new Map();
  for (let row = 0; row < rows; row++) {
    const inRow = places.with(up, row);
    /** @param {number} column */
    const actionAt = (column) => tileAt(chart, inRow.with(across, column));
    // Neighbours with the same action make one rectangle.
    let start = 0;
    while (start < columns) {
      const action = actionAt(start);
      let end = start + 1;
      while (end < columns && actionAt(end) === action) end++;
      const rectangle = `M${start} ${row}H${end}v1H${start}z`;
      if (action !== NO_STATE) outlines.set(action, (outlines.get(action) ?? "") + rectangle);
      start = end;
    }
  }
  return outlines;
}

/**
 * The last few steps of an episode.
 * @param {tabq.Chart} chart
 * @param {Slice} slice
 * @param {Playhead} playhead
 * @param {import("./axes.js").Frame} frame
 */
function trail({ dimensions }, { across, up }, { episode, step }, frame) {
  /**
   * What lies beyond the edges is in the outer bins.
   * @param {(number | null)[]} state
   * @param {number} index
   */
  const within = (state, index) => clamp(state[index] ?? 0, ...axisOf(dimensions[index]).range);
  const recent = episode.coordinates.slice(Math.max(step - STEPS_IN_THE_TRAIL, 0), step + 1);
  const points = recent.map((state) => [
    frame.x(within(state, across)),
    frame.y(within(state, up)),
  ]);
  // An angle that wraps around leaps across the chart, and no line should follow it there.
  const leap = (frame.bottom - frame.top) * 0.75;
  const moves = points.map(([x, y], index) => {
    const [fromX, fromY] = points[index - 1] ?? [Infinity, Infinity];
    return `${Math.hypot(x - fromX, y - fromY) > leap ? "M" : "L"}${x} ${y}`;
  });
  const [cx, cy] = points[points.length - 1];
  return h("g.trail", h("path", { d: moves.join("") }), h("circle", { cx, cy, r: 6 }));
}

/** @param {tabq.Chart} chart @param {boolean} hasEqual */
function keys({ actions }, hasEqual) {
  const every = Math.ceil(actions.length / MOST_KEYS);
  return [
    actions.map(
      (name, action) => action % every === 0 && colorKey(actionColor(action, actions.length), name),
    ),
    hasEqual && colorKey(actionColor(ALL_EQUAL, 0), "All are equal"),
  ];
}

/** @param {tabq.Chart} chart @param {number[]} places @param {number} index */
const placeName = ({ dimensions }, places, index) =>
  `${dimensions[index].name} ${dimensions[index].ticks[places[index]]}`;

/** @param {tabq.Chart} chart @param {number[]} places */
function reading(chart, places) {
  const action = tileAt(chart, places);
  const does =
    chart.actions[action] ?? (action === ALL_EQUAL ? "all actions are equal" : "no action");
  return [
    places.map((_, index) => placeName(chart, places, index)).join(" · "),
    ": ",
    h("b", does),
  ];
}

/** @param {tabq.Chart} chart @param {Slice} slice @param {Playhead} [playhead] */
function hint(chart, slice, playhead) {
  const others = othersIn(slice).map((index) => placeName(chart, slice.places, index));
  if (playhead && others.length) {
    return `This is the slice of step ${playhead.slicedAt}: ${others.join(" · ")}`;
  }
  return playhead ? "The dot is the episode's present state." : "Point at a tile to read it.";
}

/** The indices of the dimensions that aren't drawn. @param {Slice} slice */
const othersIn = ({ across, up, places }) =>
  [...places.keys()].filter((index) => index !== across && index !== up);

/**
 * @param {tabq.Chart} chart
 * @param {Slice} slice
 * @param {boolean} isFree Whether its places can be set.
 */
function sliceControls({ dimensions }, slice, isFree) {
  const { across, up, places } = slice;
  const choices = dimensions.map(({ name }, index) => [String(index), name]);
  // Choosing the other axis's dimension swaps the two.
  /** @param {string} chosen */
  const setAcross = (chosen) =>
    remember({ across: chosen, up: Number(chosen) === up ? across : up });
  /** @param {string} chosen */
  const setUp = (chosen) =>
    remember({ up: chosen, across: Number(chosen) === across ? up : across });
  /** @param {number} index */
  function placeField(index) {
    const { name, ticks } = dimensions[index];
    const tick = ticks[places[index]];
    const move = (/** @type {number} */ place) => remember({ [`at${index}`]: place });
    return field({
      label: `${name}: ${tick}`,
      control: slider(name, places[index], ticks.length - 1, move, tick),
    });
  }
  return h(
    "div.fields",
    field({ label: "Across", control: select(choices, String(across), setAcross) }),
    field({ label: "Up", control: select(choices, String(up), setUp) }),
    isFree && othersIn(slice).map(placeField),
  );
}
