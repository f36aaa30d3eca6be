// A run: its policy at each snapshot, its curves, and the updates that made it.

import { addressOf } from "../address.js";
import { get, getAll, getWorld } from "../api.js";
import { h } from "../dom.js";
import { save, saveCsv } from "../downloads.js";
import { counted, number, setting, titleOf } from "../format.js";
import { snapshotInterval } from "../parts/budget.js";
import { chart } from "../parts/chart.js";
import { caveats, runLink } from "../parts/scores.js";
import { timeline } from "../parts/timeline.js";
import { startTraining } from "../parts/train.js";
import { updatesView } from "../parts/updates.js";
import { action, badge, button, card, empty, heading, note, stat } from "../widgets.js";
import { worldLink } from "./home.js";

export async function runPage(key, query) {
  const path = `v1/runs/${encodeURIComponent(key)}`;
  const run = await get(path);
  const hasSucceeded = run.status === "succeeded";
  const [world, snapshots, curve] = await Promise.all([
    getWorld(run.world),
    getAll(`${path}/snapshots`, "snapshots"),
    hasSucceeded ? get(`${path}/curve`) : { episodes: [] },
  ]);
  const top = [title(run, world), !hasSucceeded && note(unfinished(run))];
  if (!snapshots.length) return [top, settingsCard(run)];

  const scored = snapshots.filter((snapshot) => "total_reward" in snapshot);
  const scores = {
    episodes: scored.map((snapshot) => snapshot.episode),
    mean: scored.map((snapshot) => snapshot.total_reward),
  };
  const rewards = { episodes: curve.episodes, mean: curve.rewards };
  const rewardChart = curve.episodes.length > 0 && chart("Reward of an episode", [rewards]);
  const scoreChart = scored.length > 1 && chart("Total reward", [scores]);
  const mark = (episode) => [rewardChart, scoreChart].forEach((one) => one && one.mark(episode));
  const noCurve = "There is a curve once a run has succeeded and ended an episode.";
  return [
    top,
    timeline(run, world, snapshots, Number(query.episode), mark),
    h(
      "div.halves",
      card(
        "Reward while training",
        rewardChart ? [rewardChart.element, curveDownload(run, curve)] : empty(noCurve),
      ),
      card(
        ["Score of the greedy policy", caveats(run)],
        scoreChart ? scoreChart.element : offerSnapshots(run, world),
      ),
    ),
    card("Updates, step by step", updatesView(run, world, query)),
    settingsCard(run),
  ];
}

function title({ id, status, experiment, settings, seed, episodes }, world) {
  const link = h("a", { href: addressOf("experiments", experiment) }, `Experiment ${experiment}`);
  const trained = ` · ${settings.algorithm} · seed ${seed} · ${counted(episodes, "episode")}`;
  const name = [`Run ${id}`, status !== "succeeded" && badge(status)];
  return heading(name, worldLink(world), " · ", link, trained);
}

function unfinished({ status, verdict }) {
  if (status === "failed") return verdict;
  if (status === "cancelled") return "It was cancelled. Train again from the world's page.";
  return "It hasn't ended. Watch its experiment, or reload to see more.";
}

function curveDownload(run, { episodes, rewards, steps }) {
  const rows = episodes.map((episode, i) => [episode, rewards[i], steps[i]]);
  const download = () => saveCsv(`run-${run.id}-curve.csv`, ["episode", "reward", "steps"], rows);
  return h("div.row.downloads", button("Curve as CSV", download));
}

/** A seed fixes a run, so training it again gives the tables that weren't kept. */
function offerSnapshots(run, world) {
  const every = snapshotInterval(world, run.episodes, 1);
  const advice = "This run kept only its first and last table.";
  if (!every || run.status !== "succeeded" || !("initial_q" in run.settings)) {
    return empty(`${advice} Set snapshot_every when training to keep more.`);
  }
  // A known length keeps the request under the limit on snapshots, but would re-time a decay.
  const isTimed = Object.values(run.settings).some((value) =>
    ["linear", "exponential"].includes(value),
  );
  const settings = {
    ...(!isTimed && { episodes: run.episodes }),
    ...run.settings,
    snapshot_every: every,
  };
  const again = () => startTraining({ world: world.id, seed: run.seed, settings });
  return [empty(advice), h("div.row", action("Train this seed again, with snapshots", again))];
}

function settingsCard(run) {
  const download = () => save(`run-${run.id}.json`, JSON.stringify(run, null, 2));
  return card(
    "Settings",
    run.status === "succeeded" && h("p", run.verdict),
    h(
      "dl.facts",
      Object.entries(run.settings).map(([name, value]) => stat(titleOf(name), setting(value))),
      stat("Steps trained", number(run.steps)),
      "from_run" in run && stat("Continues", runLink(run.from_run)),
    ),
    h("div.row.downloads", button("Run as JSON", download)),
  );
}
