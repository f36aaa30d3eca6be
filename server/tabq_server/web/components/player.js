// A policy at work in a built-in simulator: one episode as an animation, beside the policy's chart.

import { address, remember } from "../address.js";
import { button, slider } from "../controls.js";
import { counted, number } from "../format.js";
import { component, h, redraw } from "../view.js";
import { card, colorKey, dotted } from "../widgets.js";
import { actionColor, policyChart } from "./policy-chart.js";
import { simulatorPicture } from "./simulators.js";

/** @type {Texts} */
const ENDINGS = { goal: "It has reached the goal", ending: "It has failed", "": "Time is up" };

/** @type {Set<AbortSignal>} The players that are playing. */
const playing = new Set();

/** Whether an episode is being played on the page. */
export const isAnimating = () => playing.size > 0;

/** Where the episode that is shown starts. */
export const startSeed = () => Math.max(Math.floor(Number(address.query.start)) || 0, 0);

/**
 * @typedef {object} Player
 * @property {import("./simulators.js").Simulator} simulator
 * @property {tabq.Episode} episode
 * @property {tabq.Chart} chart
 * @property {number} stepLimit
 */

/** @type {(props: Player) => Content} */
export const player = component(({ simulator }, gone) => {
  /** @type {tabq.Episode | undefined} */
  let shown;
  let step = 0;
  /**
   * @type {number | undefined} While it plays: the time at which step 0 was, or would have been.
   */
  let startedAt;
  let playedFrom = 0; // the chart keeps this step's slice while it plays, or it would flicker
  let frame = 0;
  const milliseconds = 1000 * simulator.seconds;
  const lastStep = () => shown?.rewards.length ?? 0;
  gone.addEventListener("abort", pause);

  function play() {
    if (step === lastStep()) step = 0;
    playing.add(gone);
    playedFrom = step;
    startedAt = performance.now() - step * milliseconds;
    advance();
  }

  function pause() {
    playing.delete(gone);
    startedAt = undefined;
    cancelAnimationFrame(frame);
  }

  function advance() {
    if (startedAt === undefined) return;
    const due = Math.min(Math.floor((performance.now() - startedAt) / milliseconds), lastStep());
    if (due !== step) redraw();
    step = Math.max(due, step);
    if (step === lastStep()) pause();
    else frame = requestAnimationFrame(advance);
  }

  /** @param {number} place */
  function moveTo(place) {
    pause();
    step = place;
  }

  return ({ episode, chart, stepLimit }) => {
    if (episode !== shown) {
      shown = episode;
      moveTo(0);
      if (!matchMedia("(prefers-reduced-motion)").matches) play();
    }
    const isPlaying = startedAt !== undefined;
    const coordinates = episode.coordinates[step].map(Number);
    const stage = card(
      "One episode",
      simulatorPicture(simulator, "The simulator at this step", coordinates),
      h("p.commentary", commentary(episode, chart, step, stepLimit)),
      h(
        "div.row",
        button(isPlaying ? "Stop" : "Watch", isPlaying ? pause : play, { class: "steady" }),
        slider("Step of the episode", step, lastStep(), moveTo),
        button("Another start", () => remember({ start: startSeed() + 1 }), { class: "minor" }),
      ),
    );
    const policy = chart.dimensions.length
      ? policyChart({ chart, playhead: { episode, step, slicedAt: isPlaying ? playedFrom : step } })
      : h("p.empty", "It has too many bins to chart.");
    return h("div.halves", stage, card("The policy", policy));
  };
});

/**
 * @param {tabq.Episode} episode
 * @param {tabq.Chart} chart
 * @param {number} step
 * @param {number} stepLimit
 */
function commentary({ rewards, action_indices, ending }, { actions }, step, stepLimit) {
  const earned = rewards.slice(0, step).reduce((sum, reward) => sum + reward, 0);
  const action = action_indices[step];
  const goesOn = !ending && rewards.length < stepLimit;
  const end = goesOn ? `Only ${counted(rewards.length, "step")} are shown` : ENDINGS[ending];
  return dotted(
    `Step ${number(step)} of ${number(rewards.length)}`,
    `earned ${number(earned, 4)}`,
    action === undefined
      ? h("b", end)
      : colorKey(actionColor(action, actions.length), actions[action]),
  );
}
