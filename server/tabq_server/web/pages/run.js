// A run: its policy at each snapshot, its curves, and the updates that made it.

import { peek, read } from "../answers.js";
import { lineChart, SMOOTHED_POINTS } from "../components/line-chart.js";
import { link, runLink, worldLink } from "../components/links.js";
import { caveat } from "../components/scores.js";
import { startTraining } from "../components/starting.js";
import { chosenSnapshot, isFollowed, timeline } from "../components/timeline.js";
import { updatesView } from "../components/updates.js";
import { button, workButton } from "../controls.js";
import { csvButton, fileName, save } from "../downloads.js";
import { counted, number, setting, titleOf, worldName } from "../format.js";
import * as resources from "../resources.js";
import { h } from "../view.js";
import { awaited, badge, card, dotted, empty, heading, note, stat } from "../widgets.js";

/** @param {string} key */
export function runPage(key) {
  const run = read(resources.run(key));
  peek(resources.world(run.world));
  const { all, episodes } = readSnapshots(run);
  const world = read(resources.world(run.world));
  const name = fileName(worldName(world), "run", run.id);
  const snapshots = all.filter(isSound);
  const isTrained = snapshots.length > 1;
  const marked = isTrained && !isFollowed(run) ? chosenSnapshot(snapshots).episode : undefined;
  const canReplay = episodes && run.status !== "failed" && !resources.isUsersSimulator(world);
  return [
    title(run, world),
    run.status !== "succeeded" && note(standing(run, all, snapshots)),
    isTrained ? timeline({ run, world, snapshots }) : noTable(run, world),
    (isTrained || Boolean(run.stop_reason)) &&
      h(
        "div.halves",
        card("Reward while training", rewardCurve(run, name, marked)),
        card(
          ["Score of the greedy policy", caveat(run)],
          scoreCurve(run, world, snapshots, marked),
        ),
      ),
    canReplay && card("Updates, step by step", updatesView({ run, world, episodes })),
    settingsCard(run, name),
  ];
}

/**
 * Every table but the first is scored when it is kept, unless its values have overflowed.
 * @param {tabq.Snapshot} snapshot
 * @param {number} index
 */
const isSound = (snapshot, index) => index === 0 || "total_reward" in snapshot;

/** All of a run's snapshots, and the episodes that can be replayed. @param {tabq.Run} run */
function readSnapshots(run) {
  const pages = [read(resources.snapshots(run, ""))];
  for (const { next_page_token } of pages) {
    if (next_page_token) pages.push(read(resources.snapshots(run, next_page_token)));
  }
  // Only the last page is kept fresh while the run trains.
  const { first_to_explain: first, last_to_explain: last } = pages[pages.length - 1];
  /** @type {Extent | undefined} */
  const episodes = first && last ? [first, last] : undefined;
  return { all: pages.flatMap((page) => page.snapshots), episodes };
}

/** @param {tabq.Run} run @param {tabq.World} world */
function title({ id, status, experiment, settings, seed, episodes }, world) {
  const about = dotted(
    worldLink(world),
    link("experiments", experiment, `Experiment ${experiment}`),
    String(settings.algorithm),
    `seed ${seed}`,
    counted(episodes, "episode"),
  );
  return heading(`Run ${id}`, { badges: status !== "succeeded" && badge(status), about });
}

/**
 * How a run stands that hasn't succeeded.
 * @param {tabq.Run} run
 * @param {tabq.Snapshot[]} all
 * @param {tabq.Snapshot[]} sound
 */
function standing({ status, stop_reason, verdict, steps }, all, sound) {
  const overflowed = all.find((snapshot, index) => !isSound(snapshot, index));
  if (stop_reason === "diverged" && overflowed) {
    const [from, to] = [sound[sound.length - 1], overflowed].map(({ episode }) => number(episode));
    return `Its table was sound at episode ${from}, and no longer by episode ${to}. ${verdict}`;
  }
  if (status === "failed") return verdict;
  if (status === "queued") return "It is waiting for its turn.";
  const trained = counted(steps, "step");
  return status === "running"
    ? `It is being trained, and has taken ${trained}. Nothing here is its result yet.`
    : `It was cancelled after ${trained}, so it has no result.`;
}

/** @param {tabq.Run} run @param {tabq.World} world */
function noTable(run, world) {
  if (resources.isUnfinished(run)) return empty("No trained table yet.");
  if (run.stop_reason !== "diverged") return empty("No trained table was kept.");
  return card(
    null,
    empty("No trained table was kept before it overflowed."),
    offerSnapshots(run, world),
  );
}

/** @param {tabq.Run} run @param {string} name @param {number} [marked] */
function rewardCurve(run, name, marked) {
  if (!["succeeded", "failed"].includes(run.status) || run.stop_reason === "error") {
    return empty("There is a curve once a run has been trained to its end.");
  }
  /** @param {number} [maxPoints] @returns {Line[]} */
  function readLines(maxPoints) {
    const { episodes, rewards, point_size } = read(resources.curve(run, { max_points: maxPoints }));
    return [{ at: episodes, mean: rewards, point_size }];
  }
  return awaited(() => {
    const lines = readLines(SMOOTHED_POINTS);
    if (!lines[0].at.length) return empty("It never finished an episode.");
    return [
      lineChart({
        name: "Reward of an episode",
        unit: "Episode",
        lines,
        unsmoothed: readLines,
        marked,
      }),
      h("div.row", csvButton("Curve as CSV", `${name}-curve`, resources.curve(run, {}))),
    ];
  });
}

/**
 * @param {tabq.Run} run
 * @param {tabq.World} world
 * @param {tabq.Snapshot[]} snapshots
 * @param {number} [marked]
 */
function scoreCurve(run, world, snapshots, marked) {
  const scored = snapshots.filter((snapshot) => "total_reward" in snapshot);
  if (scored.length < 2 || !run.settings.snapshot_every) {
    const advice = empty(
      "This run kept too few tables for a curve. More are kept with snapshot_every.",
    );
    return [advice, run.status === "succeeded" && offerSnapshots(run, world)];
  }
  const line = {
    at: scored.map(({ episode }) => episode),
    mean: scored.map((one) => Number(one.total_reward)),
  };
  return lineChart({ name: "Total reward", unit: "Episode", lines: [line], marked });
}

/**
 * A seed fixes a run, so training it again gives the tables that weren't kept.
 * @param {tabq.Run} run
 * @param {tabq.World} world
 */
function offerSnapshots(run, world) {
  const startedAfresh = "initial_q" in run.settings && run.from_run === undefined;
  if (!startedAfresh || run.settings.snapshot_every || resources.isUsersSimulator(world))
    return null;
  const { snapshot_every: _, ...settings } = run.settings;
  const request = {
    world: world.id,
    seed: run.seed,
    settings: { ...settings, episodes: run.episodes },
  };
  const canKeepMore = peek(resources.planFor(request)).answer?.suggested_snapshot_every;
  const text = "Train this seed again, with snapshots";
  return (
    Boolean(canKeepMore) &&
    h("div.row", workButton({ text, work: () => startTraining(request, world) }))
  );
}

/** @param {tabq.Run} run @param {string} name */
function settingsCard(run, name) {
  const download = () => save(`${name}.json`, JSON.stringify(run, null, 2));
  return card(
    "Settings",
    run.status === "succeeded" && h("p", h("b", "Its result: "), run.verdict),
    h(
      "dl.facts",
      Object.entries(run.settings).map(([name, value]) => stat(titleOf(name), setting(value))),
      stat("Steps trained", number(run.steps)),
      run.from_run !== undefined && stat("Continues", runLink(run.from_run)),
    ),
    h("div.row", button("Run as JSON", download, { class: "minor" })),
  );
}
