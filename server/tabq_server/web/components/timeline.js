// A run's policy under a slider over its snapshots.

import { address, remember } from "../address.js";
import { isLoading, peek, read } from "../answers.js";
import { button, slider } from "../controls.js";
import { fileName } from "../downloads.js";
import { counted, number, worldName } from "../format.js";
import * as resources from "../resources.js";
import { component, h, redraw } from "../view.js";
import { awaited } from "../widgets.js";
import { isAnimating, startSeed } from "./player.js";
import { policyView } from "./policy.js";
import { simulatorOf } from "./simulators.js";

const FRAME_MILLISECONDS = 160;

/**
 * @typedef {object} Timeline
 * @property {tabq.Run} run
 * @property {tabq.World} world
 * @property {tabq.Snapshot[]} snapshots Those whose values are sound.
 */

/**
 * The one that the address names, or else the best, or else the latest.
 * @param {tabq.Snapshot[]} snapshots
 */
export function chosenSnapshot(snapshots) {
  const { episode, steps } = address.query;
  return (
    snapshots.find((one) => String(one.steps) === steps) ??
    snapshots.findLast((one) => String(one.episode) === episode) ??
    snapshots.find((one) => one.is_best) ??
    snapshots[snapshots.length - 1]
  );
}

/** Whether the page moves on to a run's new snapshots by itself. @param {tabq.Run} run */
export const isFollowed = (run) =>
  resources.isUnfinished(run) && !address.query.episode && !address.query.steps;

/**
 * Whether it takes its steps to name a snapshot.
 * @param {tabq.Snapshot[]} snapshots
 * @param {number} index
 */
const sharesEpisode = (snapshots, index) =>
  [index - 1, index + 1].some((other) => snapshots[other]?.episode === snapshots[index].episode);

/** @type {(props: Timeline) => Content} */
export const timeline = component(({ snapshots }, gone) => {
  /** @type {number | undefined} It is there while the snapshots are played one after another. */
  let timer;
  gone.addEventListener("abort", pause);
  const place = () => snapshots.indexOf(chosenSnapshot(snapshots));

  /** @param {number} index */
  function moveTo(index) {
    const { episode, steps } = snapshots[index];
    remember({ episode, steps: sharesEpisode(snapshots, index) ? steps : undefined });
  }

  function play() {
    if (place() === snapshots.length - 1) moveTo(0);
    timer = setInterval(() => {
      if (isLoading()) return;
      if (place() < snapshots.length - 1) moveTo(place() + 1);
      else pause();
    }, FRAME_MILLISECONDS);
  }

  function pause() {
    clearInterval(timer);
    timer = undefined;
    redraw();
  }

  let hasBeenSeen = false;
  const afterDraw = () => (hasBeenSeen = !isLoading() && !isAnimating());

  return (latest) => {
    // New snapshots may come faster than one can be scored and played, so they wait their turn.
    if (hasBeenSeen || !isFollowed(latest.run)) snapshots = latest.snapshots;
    const props = { ...latest, snapshots };
    const index = place();
    const label = labelOf(props, index);
    const controls = h(
      "div.card.row.timeline",
      { afterDraw },
      button(timer ? "Pause" : "Play", timer ? pause : play, { class: "steady" }),
      slider("Snapshot", index, snapshots.length - 1, moveTo, label),
      h("output.episode", label),
    );
    return [controls, awaited(() => policyView(policyAt(props, index)), "Scoring the policy…")];
  };
});

/** A run that starts from a table has no initial_q. @param {tabq.Run} run */
function beginningOf({ from_run, settings }) {
  if (from_run) return `as run ${from_run} left it`;
  return settings.initial_q === undefined ? "the table that was given" : "untrained";
}

/** @param {Timeline} timeline @param {number} index */
function labelOf({ run, snapshots }, index) {
  const { episode, steps, is_best } = snapshots[index];
  const words = [`Episode ${number(episode)}`];
  if (sharesEpisode(snapshots, index)) words.push(`step ${number(steps)}`);
  if (is_best) words.push("the best");
  else if (index === 0) words.push(beginningOf(run));
  else if (index === snapshots.length - 1 && run.status !== "succeeded") {
    words.push(run.status === "failed" ? "the last sound table" : "the latest table");
  }
  return words.join(", ");
}

/**
 * It reads answers.
 * @param {Timeline} timeline
 * @param {number} index
 * @returns {import("./stage.js").Policy}
 */
function policyAt({ run, world, snapshots }, index) {
  const snapshot = snapshots[index];
  const { episode, steps } = snapshot;
  const when = sharesEpisode(snapshots, index) ? `${episode} step ${steps}` : episode;
  const table = resources.qTable(run, { steps, omit_cells: world.grid.length > 0 });
  const policy = {
    world,
    name: fileName(worldName(world), "run", run.id, "episode", when),
    readTable: () => read(table),
    chart: resources.chart(run, { steps }),
    csv: table,
    episode: simulatorOf(world) && resources.episode(run, { steps, seed: startSeed() }),
  };
  if (world.simulator) return { ...policy, scores: playedScores(run, world, snapshot) };
  peek(table);
  const evaluation = read(resources.evaluation(run, { steps, find_mistakes: true }));
  return { ...policy, evaluation, scores: { ...evaluation, value_error: read(table).value_error } };
}

/**
 * @param {tabq.Run} run
 * @param {tabq.World} world
 * @param {tabq.Snapshot} snapshot
 * @returns {Scores}
 */
function playedScores(run, world, { is_best, steps, total_reward }) {
  if (is_best) return run;
  if (simulatorOf(world)) return read(resources.evaluation(run, { steps }));
  // The server can't play a user's simulator, so it has only what was reported.
  const verdict =
    total_reward === undefined
      ? "This table wasn't played."
      : `A rough score, from the few episodes that were played after ${counted(steps, "step")}.`;
  return { total_reward, verdict };
}
