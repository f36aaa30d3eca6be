// A run: its policy at each snapshot, its curves, and the updates that made it.

import { addressOf } from "../address.js";
import { get, getWorld, isUsersSimulator, listSnapshots } from "../api.js";
import { chart, SMOOTHED_POINTS } from "../components/chart.js";
import { caveats, runLink } from "../components/scores.js";
import { snapshotInterval } from "../components/snapshots.js";
import { timeline } from "../components/timeline.js";
import { startTraining } from "../components/train.js";
import { updatesView } from "../components/updates.js";
import { h } from "../dom.js";
import { csvButton, save } from "../downloads.js";
import { counted, number, setting, titleOf } from "../format.js";
import { action, badge, button, card, empty, heading, note, stat } from "../widgets.js";
import { worldLink } from "./home.js";

/** @param {string} key @param {Query} query */
export async function runPage(key, query) {
  /** @type {tabq.Run} */
  const run = await get(`v1/runs/${encodeURIComponent(key)}`);
  const hasSucceeded = run.status === "succeeded";
  const curvePath = `v1/runs/${run.id}/curve`;
  const [world, snapshots, rewards] = await Promise.all([
    getWorld(run.world),
    listSnapshots(run.id),
    hasSucceeded ? rewardLines(curvePath, SMOOTHED_POINTS) : [],
  ]);
  const top = [title(run, world), !hasSucceeded && note(unfinished(run))];
  if (!snapshots.length) return [top, settingsCard(run)];

  const scored = snapshots.filter((snapshot) => "total_reward" in snapshot);
  const scores = {
    episodes: scored.map((snapshot) => snapshot.episode),
    mean: scored.map((snapshot) => Number(snapshot.total_reward)),
  };
  const rewardChart = rewards.length
    ? chart("Reward of an episode", rewards, () => rewardLines(curvePath))
    : undefined;
  const scoreChart = scored.length > 1 ? chart("Total reward", [scores]) : undefined;
  /** @param {number} episode */
  function mark(episode) {
    rewardChart?.mark(episode);
    scoreChart?.mark(episode);
  }
  const download = csvButton("Curve as CSV", `run-${run.id}-curve.csv`, () => ({
    path: curvePath,
  }));
  // The server can't play a user's simulator, so it has full scores only for the best table.
  const playable = snapshots.filter(({ is_best }) => is_best || !isUsersSimulator(world));
  const noCurve = "There is a curve once a run has succeeded and ended an episode.";
  return [
    top,
    playable.length > 0 && timeline(run, world, playable, Number(query.episode), mark),
    h(
      "div.halves",
      card(
        "Reward while training",
        rewardChart ? [rewardChart.element, h("div.row.downloads", download)] : empty(noCurve),
      ),
      card(
        ["Score of the greedy policy", caveats(run)],
        scoreChart ? scoreChart.element : offerSnapshots(run, world),
      ),
    ),
    !isUsersSimulator(world) && card("Updates, step by step", updatesView(run, world, query)),
    settingsCard(run),
  ];
}

/** @param {tabq.Run} run @param {tabq.World} world */
function title({ id, status, experiment, settings, seed, episodes }, world) {
  const link = h("a", { href: addressOf("experiments", experiment) }, `Experiment ${experiment}`);
  const trained = ` · ${settings.algorithm} · seed ${seed} · ${counted(episodes, "episode")}`;
  const name = [`Run ${id}`, status !== "succeeded" && badge(status)];
  return heading(name, worldLink(world), " · ", link, trained);
}

/** @param {tabq.Run} run */
function unfinished({ status, verdict }) {
  if (status === "failed") return verdict;
  if (status === "cancelled") return "It was cancelled. Train again from the world's page.";
  return "It hasn't ended. Watch its experiment, or reload to see more.";
}

/**
 * The run's curve, or no line if it never ended an episode.
 * @param {string} path
 * @param {number} [maxPoints]
 * @returns {Promise<Line[]>}
 */
async function rewardLines(path, maxPoints) {
  /** @type {tabq.Curve} */
  const { episodes, rewards, point_size } = await get(path, { max_points: maxPoints });
  return episodes.length ? [{ episodes, mean: rewards, point_size }] : [];
}

/**
 * A seed fixes a run, so training it again gives the tables that weren't kept.
 * @param {tabq.Run} run
 * @param {tabq.World} world
 */
function offerSnapshots(run, world) {
  const every = snapshotInterval(world, run.episodes, 1);
  const advice = "This run kept only its first and last table.";
  if (!every || run.status !== "succeeded" || !("initial_q" in run.settings)) {
    return empty(`${advice} Set snapshot_every when training to keep more.`);
  }
  // A known length keeps the request under the limit on snapshots, but would re-time a decay.
  const isTimed = Object.values(run.settings).some((value) =>
    ["linear", "exponential"].includes(String(value)),
  );
  const settings = {
    ...(!isTimed && { episodes: run.episodes }),
    ...run.settings,
    snapshot_every: every,
  };
  const again = () => startTraining({ world: world.id, seed: run.seed, settings });
  return [empty(advice), h("div.row", action("Train this seed again, with snapshots", again))];
}

/** @param {tabq.Run} run */
function settingsCard(run) {
  const download = () => save(`run-${run.id}.json`, JSON.stringify(run, null, 2));
  return card(
    "Settings",
    run.status === "succeeded" && h("p", run.verdict),
    h(
      "dl.facts",
      Object.entries(run.settings).map(([name, value]) => stat(titleOf(name), setting(value))),
      stat("Steps trained", number(run.steps)),
      run.from_run !== undefined && stat("Continues", runLink(run.from_run)),
    ),
    h("div.row.downloads", button("Run as JSON", download)),
  );
}
