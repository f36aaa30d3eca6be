// An experiment: its progress while it trains, its settings compared, and all that was trained.

import { addressOf, wayOnward } from "../address.js";
import { read, refresh } from "../answers.js";
import { post, remove } from "../api.js";
import { deleteButton } from "../components/deleting.js";
import { leaderboard } from "../components/leaderboard.js";
import { labelLinks, runLink, worldLink } from "../components/links.js";
import { gainInterval, scoreStats, verdict } from "../components/scores.js";
import { readPlan } from "../components/starting.js";
import { summaryView } from "../components/summary.js";
import { trainForm } from "../components/train.js";
import { folded, workButton } from "../controls.js";
import { fileName } from "../downloads.js";
import {
  capitalised,
  counted,
  dateAndTime,
  experimentName,
  listed,
  number,
  percentDone,
  setting,
  settingsInBrief,
  titleOf,
  worldName,
} from "../format.js";
import * as resources from "../resources.js";
import { h } from "../view.js";
import { awaited, badge, card, dotted, empty, heading, note, stat } from "../widgets.js";

const INTERRUPTED =
  "The client that was training this has gone. What it reported is kept, and " +
  "client.resume(experiment, simulator) finishes the rest.";

/** @param {string} key */
export function experimentPage(key) {
  const experiment = read(resources.experiment(key));
  const { id, status } = experiment;
  const world = read(resources.world(experiment.world));
  const name = fileName(worldName(world), "experiment", id, experiment.name);
  const about = dotted(
    worldLink(world),
    experiment.name && `experiment ${id}`,
    counted(experiment.run_count, "run"),
    dateAndTime(experiment.create_time),
  );
  return [
    heading(experimentName(experiment), {
      badges: badge(status),
      about: [about, labelLinks(experiment.labels)],
      buttons: deleting(experiment),
    }),
    status === "interrupted" && note(INTERRUPTED),
    experiment.notes.map((text) => note(capitalised(text))),
    ["running", "interrupted"].includes(status) && progressCard(experiment),
    winnerCard(experiment, world),
    experiment.succeeded_count > 0 && summaryView([experiment], world, name),
    card(
      "What was trained",
      awaited(() => planView(experiment, world)),
    ),
    card("Runs", leaderboard({ experiment: id }, name, resources.progressOf([experiment]))),
  ];
}

/** @param {tabq.Experiment} experiment */
function deleting(experiment) {
  const losses = () => [
    `Its ${counted(experiment.run_count, "run")} will be deleted, with every Q-table and curve.`,
    experiment.status === "running" && " Its training will stop.",
    " Its world stays.",
  ];
  async function work() {
    const go = wayOnward();
    await remove(resources.experimentPath(experiment.id));
    go("worlds", experiment.world);
  }
  return deleteButton({ name: experimentName(experiment), losses, work });
}

/** @param {tabq.Experiment} experiment */
function progressCard(experiment) {
  const work = () => post(`${resources.experimentPath(experiment.id)}/cancel`).then(refresh);
  return card(
    null,
    h("progress", { "aria-label": "Progress", value: experiment.progress }),
    h("div.row", h("p.grow", progressInWords(experiment)), workButton({ text: "Cancel", work })),
  );
}

/** @param {tabq.Experiment} experiment */
function progressInWords({ compiling, progress, succeeded_count, failed_count, run_count, steps }) {
  if (compiling && !steps) return "Compiling the learner. This takes a while, the first time only.";
  return dotted(
    h("b", percentDone(progress)),
    `${number(succeeded_count + failed_count)} of ${counted(run_count, "run")} ended`,
    counted(steps, "step"),
  );
}

/** @param {tabq.Experiment} experiment @param {tabq.World} world */
function winnerCard({ best, status, swept }, world) {
  const isRunning = status === "running";
  if (!best) {
    if (isRunning) return empty("The best run will show here once one has ended.");
    if (status === "failed") return empty("No run succeeded. Open one below to see why.");
    return empty("No run has been trained to its end.");
  }
  const about = dotted(settingsInBrief(best.settings, swept), `seed ${best.seed}`);
  return card(
    [`Best run${isRunning ? " so far" : ""}: ${best.id}`, h("span.muted", " · ", about)],
    h(
      "div.row",
      h("div.grow", scoreStats(best, world)),
      h("a.button.primary", { href: addressOf("runs", best.id) }, "See its policy"),
    ),
    gainInterval(best, world),
    verdict(best),
  );
}

/** It reads answers. @param {tabq.Experiment} experiment @param {tabq.World} world */
function planView(experiment, world) {
  const plan = readPlan(experiment);
  const { runs, seed, from_run, from_table } = plan;
  /** @param {tabq.PlannedSetting} planned */
  const fact = ({ name, values, chosen }) =>
    stat(titleOf(name), h(chosen ? "b" : "span", listed(values.map(setting))));
  const again = () => [
    from_table && note("The table that it started from isn't used again: these runs start afresh."),
    trainForm({ world, earlier: { experiment, plan } }),
  ];
  return [
    h(
      "dl.facts",
      plan.settings.map(fact),
      stat("Seeds", runs > 1 ? `${seed} to ${seed + runs - 1}` : seed),
      from_run !== undefined && stat("Continues", runLink(from_run)),
      from_table && stat("Starts from", "a Q-table that was given"),
    ),
    h("small", "What is in bold was chosen. The rest was left to tabq."),
    !resources.isUsersSimulator(world) &&
      folded({ title: "Train again, with changes", view: again }),
  ];
}
