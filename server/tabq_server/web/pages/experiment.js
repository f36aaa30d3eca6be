// An experiment: live while it trains, and then its settings compared.

import { addressOf } from "../address.js";
import { get, getWorld, post, watch } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, experimentName, moment, number, percent, settingsInBrief } from "../format.js";
import { leaderboard } from "../parts/leaderboard.js";
import { caveats, scoreStats, verdict } from "../parts/scores.js";
import { summaryView } from "../parts/summary.js";
import { action, badge, card, empty, heading, later, loading, reporting } from "../widgets.js";
import { latestOnly, pause } from "../pacing.js";
import { worldLink } from "./home.js";

const REDRAW_MILLISECONDS = 1500;

export async function experimentPage(key, query) {
  let experiment = await get(`v1/experiments/${encodeURIComponent(key)}`);
  const path = `v1/experiments/${experiment.id}`;
  const world = await getWorld(experiment.world);
  const [status, winner, comparison, runs, trouble] = [
    h("span"),
    h("div"),
    h("div.stack"),
    h("div"),
    h("div.outlet"),
  ];
  const [bar, tally] = [h("progress", { "aria-label": "Progress" }), h("p.grow")];
  const cancel = action("Cancel", () => post(`${path}/cancel`));
  const progress = card(null, bar, h("div.row", tally, cancel));
  let shown = {};

  const compare = latestOnly(async () => {
    const marks = () => caveats({ margin: experiment.best?.margin, estimated: world.estimated });
    await reporting(comparison, async () =>
      fill(comparison, summaryView(await get(`${path}/summary`), marks)),
    );
    if (experiment.status === "running") await pause(REDRAW_MILLISECONDS);
  });

  function show() {
    const isRunning = experiment.status === "running";
    const isNew = (read) => experiment.status !== shown.status || read(experiment) !== read(shown);
    fill(status, badge(experiment.status));
    progress.hidden = !isRunning;
    bar.value = experiment.progress;
    fill(tally, progressInWords(experiment));
    if (isNew((report) => report.best?.id)) fill(winner, winnerCard(experiment));
    if (experiment.best && isNew((report) => report.succeeded_count)) {
      if (!comparison.hasChildNodes()) fill(comparison, loading("Comparing the runs…"));
      compare();
    }
    if (!isRunning)
      fill(
        runs,
        card(
          "Runs",
          later(() => leaderboard({ experiment: experiment.id }, query)),
        ),
      );
    shown = experiment;
  }

  async function follow() {
    for await (experiment of watch(experiment.id)) show();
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

function progressInWords({ compiling, progress, succeeded_count, failed_count, run_count, steps }) {
  if (compiling) return "Compiling the learner. This takes a few seconds, the first time only.";
  const ended = `${number(succeeded_count + failed_count)} of ${counted(run_count, "run")} ended`;
  return [
    h("b", percent(Math.floor(100 * progress) / 100)),
    ` · ${ended} · ${counted(steps, "step")}`,
  ];
}

function winnerCard({ best, status, swept }) {
  const isRunning = status === "running";
  if (!best) {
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
