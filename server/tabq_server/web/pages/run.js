// A run: its policy at each snapshot, its curves, and the updates that made it.

import { addressOf, remember } from "../address.js";
import { get, getAll, getWorld } from "../api.js";
import { fill, h } from "../dom.js";
import { save, saveCsv } from "../downloads.js";
import { counted, number, setting, titleOf } from "../format.js";
import { snapshotInterval } from "../parts/budget.js";
import { chart } from "../parts/chart.js";
import { policyView } from "../parts/policy.js";
import { caveats, runLink } from "../parts/scores.js";
import { startTraining } from "../parts/train.js";
import { updatesView } from "../parts/updates.js";
import {
  action,
  badge,
  button,
  card,
  empty,
  heading,
  later,
  latestOnly,
  note,
  reporting,
  stat,
} from "../widgets.js";
import { worldLink } from "./home.js";

const FRAME_MILLISECONDS = 160;

export async function runPage(key, query) {
  const path = `v1/runs/${encodeURIComponent(key)}`;
  const run = await get(path);
  const [world, snapshots] = await Promise.all([
    getWorld(run.world),
    getAll(`${path}/snapshots`, "snapshots"),
  ]);
  const hasSucceeded = run.status === "succeeded";
  const experiment = h(
    "a",
    { href: addressOf("experiments", run.experiment) },
    `Experiment ${run.experiment}`,
  );
  const trained = ` · ${run.settings.algorithm} · seed ${run.seed} · ${counted(run.episodes, "episode")}`;
  const title = heading(
    [`Run ${run.id}`, !hasSucceeded && badge(run.status)],
    worldLink(world),
    " · ",
    experiment,
    trained,
  );
  if (!snapshots.length) {
    return [
      title,
      empty(
        `${run.verdict} It has stored no Q-table. Its experiment shows how the others are doing.`,
      ),
      settingsCard(run),
    ];
  }

  const charts = [];
  const view = timeline(run, world, snapshots, Number(query.episode), (episode) =>
    charts.forEach((one) => one.mark(episode)),
  );
  function chartOf(name, line) {
    charts.push(chart(name, [line]));
    return charts.at(-1).element;
  }
  async function learningCurve() {
    const { episodes, rewards, steps } = await get(`${path}/curve`);
    if (!episodes.length) return empty("No episode ended. Train for longer to get a curve.");
    const rows = episodes.map((episode, i) => [episode, rewards[i], steps[i]]);
    const download = () => saveCsv(`run-${run.id}-curve.csv`, ["episode", "reward", "steps"], rows);
    return [
      chartOf("Reward of an episode", { episodes, mean: rewards }),
      h("div.row", button("Curve as CSV", download)),
    ];
  }
  const scored = snapshots.filter((snapshot) => "total_reward" in snapshot);
  const scores = {
    episodes: scored.map((one) => one.episode),
    mean: scored.map((one) => one.total_reward),
  };
  return [
    title,
    (!hasSucceeded || run.optimal === false) &&
      note(hasSucceeded ? `At the end: ${run.verdict}` : run.verdict),
    view,
    h(
      "div.halves",
      card(
        "Reward while training",
        hasSucceeded ? later(learningCurve) : empty("Only a run that has succeeded has a curve."),
      ),
      card(
        ["Score of the greedy policy", caveats(run)],
        scored.length > 1 ? chartOf("Total reward", scores) : offerSnapshots(run, world),
      ),
    ),
    card("Updates, step by step", updatesView(run, world, query)),
    settingsCard(run),
  ];
}

/** The policy under a slider over the snapshots. `onShow` gets each episode that is shown. */
function timeline(run, world, snapshots, episode, onShow) {
  const last = snapshots.length - 1;
  const asked = snapshots.findIndex((snapshot) => snapshot.episode === episode);
  const slider = h("input.grow", {
    type: "range",
    max: last,
    value: asked < 0 ? last : asked,
    "aria-label": "Snapshot",
    oninput: moved,
  });
  const [label, trouble, play] = [
    h("output.episode"),
    h("div.outlet"),
    button("Play", playOrPause),
  ];
  const view = policyView(world, `run-${run.id}`, h("div.row", play, slider, label, trouble));
  let playing = null;

  const show = latestOnly(() =>
    reporting(trouble, async () => {
      const { episode } = snapshots[slider.value];
      const [qTable, evaluation] = await Promise.all([
        get(`v1/runs/${run.id}/qtable`, { episode, omit_cells: true }),
        get(`v1/runs/${run.id}/evaluation`, { episode, find_mistakes: true }),
      ]);
      view.show(qTable, evaluation);
      fill(trouble);
      slider.ariaValueText = label.value = `Episode ${number(episode)}`;
      onShow(episode);
    }),
  );

  function moved() {
    remember({ episode: snapshots[slider.value].episode });
    return show();
  }

  async function playOrPause() {
    const turn = (playing = playing ? null : Symbol());
    fill(play, playing ? "Pause" : "Play");
    if (!playing) return;
    for (let place = slider.value < last ? Number(slider.value) : 0; place <= last; place++) {
      slider.value = place;
      await Promise.all([moved(), new Promise((wake) => setTimeout(wake, FRAME_MILLISECONDS))]);
      if (playing !== turn || !slider.isConnected) return;
      place = Number(slider.value); // it may have been dragged meanwhile
    }
    playOrPause();
  }

  return later(() => show().then(() => view.element), "Scoring the policy…");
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
    h(
      "dl.facts",
      Object.entries(run.settings).map(([name, value]) => stat(titleOf(name), setting(value))),
      stat("Steps trained", number(run.steps)),
      "from_run" in run && stat("Continues", runLink(run.from_run)),
    ),
    h("div.row", button("Run as JSON", download)),
  );
}
