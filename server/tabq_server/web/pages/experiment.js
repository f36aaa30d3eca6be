// An experiment: live while it trains, and then its settings compared.

import { addressOf } from "../address.js";
import { get, getWorld, post, watch } from "../api.js";
import { leaderboard } from "../components/leaderboard.js";
import { scoreStats, verdict } from "../components/scores.js";
import { summaryView } from "../components/summary.js";
import { fill, h } from "../dom.js";
import { counted, experimentName, moment, number, percent, settingsInBrief } from "../format.js";
import { oneAtATime, pause } from "../pacing.js";
import {
  action,
  badge,
  card,
  empty,
  heading,
  later,
  loading,
  note,
  reporting,
} from "../widgets.js";
import { worldLink } from "./home.js";

const REDRAW_MILLISECONDS = 1500;
const INTERRUPTED =
  "The client that was training this has gone. What it reported is kept, and " +
  "client.resume(experiment, simulator) finishes the rest.";

/** @param {string} key @param {Query} query */
export async function experimentPage(key, query) {
  /** @type {tabq.Experiment} */
  let experiment = await get(`v1/experiments/${encodeURIComponent(key)}`);
  const path = `v1/experiments/${experiment.id}`;
  const world = await getWorld(experiment.world);
  const status = h("span");
  const winner = h("div");
  const comparison = h("div.stack");
  const runs = h("div");
  const trouble = h("div.outlet");
  const bar = h("progress", { "aria-label": "Progress" });
  const tally = h("p.grow");
  const cancel = action("Cancel", () => post(`${path}/cancel`));
  const progress = card(null, bar, h("div.row", tally, cancel));
  /** @type {tabq.Experiment | undefined} The report that is on the page. */
  let shown;

  const compare = oneAtATime(async () => {
    await reporting(comparison, async () => fill(comparison, await summaryView(experiment)));
    if (experiment.status === "running") await pause(REDRAW_MILLISECONDS);
  });

  function show() {
    const isRunning = experiment.status === "running";
    const hasNewStatus = experiment.status !== shown?.status;
    const hasNewBest = experiment.best?.id !== shown?.best?.id;
    const hasNewResults = experiment.succeeded_count !== shown?.succeeded_count;
    fill(status, badge(experiment.status));
    if (experiment.status === "interrupted") fill(trouble, note(INTERRUPTED));
    progress.hidden = !isRunning;
    bar.value = experiment.progress;
    fill(tally, progressInWords(experiment));
    if (hasNewStatus || hasNewBest) fill(winner, winnerCard(experiment));
    if (experiment.best && (hasNewStatus || hasNewResults)) {
      if (!comparison.hasChildNodes()) fill(comparison, loading("Comparing the runs…"));
      compare();
    }
    if (!isRunning) {
      const ranked = later(() => leaderboard({ experiment: experiment.id }, query));
      fill(runs, card("Runs", ranked));
    }
    shown = experiment;
  }

  async function follow() {
    for await (const report of watch(experiment.id)) {
      experiment = report;
      show();
    }
    if (experiment.status === "running")
      throw new Error("The server stopped reporting. Reload to go on watching.");
  }

  show();
  if (experiment.status === "running") reporting(trouble, follow);
  const labels = Object.entries(experiment.labels).map(([name, value]) => ` · ${name}=${value}`);
  const about = ` · ${counted(experiment.run_count, "run")} · ${moment(experiment.create_time)}`;
  return [
    heading([experimentName(experiment), status], worldLink(world), about, labels),
    trouble,
    progress,
    winner,
    comparison,
    runs,
  ];
}

/** @param {tabq.Experiment} experiment */
function progressInWords({ compiling, progress, succeeded_count, failed_count, run_count, steps }) {
  if (compiling) return "Compiling the learner. This takes a few seconds, the first time only.";
  const ended = `${number(succeeded_count + failed_count)} of ${counted(run_count, "run")} ended`;
  return [
    h("b", percent(Math.floor(100 * progress) / 100)),
    ` · ${ended} · ${counted(steps, "step")}`,
  ];
}

/** @param {tabq.Experiment} experiment */
function winnerCard({ best, status, swept }) {
  const isRunning = status === "running";
  if (!best) {
    if (status === "interrupted") return null;
    return empty(
      isRunning
        ? "The best run will show here once one has ended."
        : "No run succeeded. Open one below to see why, or train again from the world's page.",
    );
  }
  const about = [settingsInBrief(best.settings, swept), `seed ${best.seed}`]
    .filter(Boolean)
    .join(", ");
  return card(
    [`Best run${isRunning ? " so far" : ""}: ${best.id}`, h("span.muted", ` · ${about}`)],
    h(
      "div.row",
      h("div.grow", scoreStats(best)),
      h("a.button.primary", { href: addressOf("runs", best.id) }, "See its policy"),
    ),
    verdict(best),
  );
}
