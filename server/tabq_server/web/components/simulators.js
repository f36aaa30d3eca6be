// Pictures of the built-in simulators in one state. They only draw: the server does the physics.

import { h } from "../view.js";

/**
 * @typedef {object} Simulator
 * @property {number} seconds For which one step is shown.
 * @property {number[]} pose Coordinates for a picture that stands still.
 * @property {(coordinates: number[]) => Content} draw On a stage of 300 by 200.
 */

/** @param {number} radians */
const degrees = (radians) => (radians * 180) / Math.PI;

/**
 * A rod from the origin, with its pivot. It points up, or down if its length is negative.
 * @param {number} length
 */
const rod = (length) => [h("line.rod", { y2: -length }), h("circle.pivot", { r: 3 })];

/** @param {number[]} coordinates */
function cartPole([position, , angle]) {
  const PIXELS = 52; // for a unit of the track, which ends at ±2.4
  const end = 2.4 * PIXELS;
  return h(
    "g",
    { transform: "translate(150 150)" },
    h("path.ground", { d: `M${-end} 10v10H${end}v-10` }),
    h(
      "g",
      { transform: `translate(${position * PIXELS})` },
      h("rect.body", { x: -22, y: -8, width: 44, height: 20, rx: 4 }),
      [-12, 12].map((cx) => h("circle.pivot", { cx, cy: 14, r: 5 })),
      h("g", { transform: `rotate(${degrees(angle)})` }, rod(100)),
    ),
  );
}

/** A place on the mountain, on the stage. @param {number} position From -1.2 to 0.6. */
const onHill = (position) => [195 + 150 * position, 110 - 65 * Math.sin(3 * position)];
const HILL = Array.from({ length: 61 }, (_, index) => onHill(-1.2 + 0.03 * index));

/** @param {number[]} coordinates */
function mountainCar([position]) {
  const [[x, y], [aheadX, aheadY]] = [position, position + 0.01].map(onHill);
  const slope = degrees(Math.atan2(aheadY - y, aheadX - x));
  return [
    h("path.ground", { d: `M${HILL.join(" ")}` }),
    h("path.flag", { d: `M${onHill(0.5)}v-30l16 6l-16 6` }),
    h(
      "g",
      { transform: `translate(${x} ${y}) rotate(${slope})` },
      h("rect.body", { x: -15, y: -19, width: 30, height: 13, rx: 4 }),
      [-8, 8].map((cx) => h("circle.pivot", { cx, cy: -5, r: 4 })),
    ),
  ];
}

/** @param {number[]} coordinates */
const pendulum = ([angle]) =>
  h(
    "g",
    { transform: "translate(150 100)" },
    h("circle.guide", { r: 85 }),
    h("g", { transform: `rotate(${-degrees(angle)})` }, rod(80)),
  );

/** @param {number[]} coordinates */
function acrobot([shoulder, elbow]) {
  const LINK = 45;
  return h(
    "g",
    { transform: "translate(150 100)" },
    h("path.guide", { d: `M-120 ${-LINK}h240` }),
    h(
      "g",
      { transform: `rotate(${-degrees(shoulder)})` },
      rod(-LINK),
      h("g.second", { transform: `translate(0 ${LINK}) rotate(${-degrees(elbow)})` }, rod(-LINK)),
    ),
  );
}

/** By the names of their presets. @type {Record<string, Simulator | undefined>} */
const SIMULATORS = {
  cartpole: { seconds: 0.02, pose: [0, 0, 0.15], draw: cartPole },
  "mountain-car": { seconds: 0.033, pose: [-0.35], draw: mountainCar },
  pendulum: { seconds: 0.05, pose: [-0.7], draw: pendulum },
  acrobot: { seconds: 0.1, pose: [0.7, 1.1], draw: acrobot },
};

/** @param {tabq.World} world */
export const simulatorOf = (world) => SIMULATORS[world.simulator?.built_in ?? ""];

/** @param {Simulator} simulator @param {string} name */
export const simulatorPicture = ({ draw, pose }, name, coordinates = pose) =>
  h(
    "svg.simulator",
    { viewBox: "0 0 300 200", role: "img", "aria-label": name },
    draw(coordinates),
  );
