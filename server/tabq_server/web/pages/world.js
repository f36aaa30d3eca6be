// A world: what it is, the form to train on it, its runs, and what was understood of it.

import { addressOf, wayOnward } from "../address.js";
import { peek, read } from "../answers.js";
import { remove } from "../api.js";
import { TERRAIN } from "../colors.js";
import { contents, factList } from "../components/contents.js";
import { deleteButton } from "../components/deleting.js";
import { experimentList } from "../components/experiment-list.js";
import { leaderboard } from "../components/leaderboard.js";
import { link, runLink } from "../components/links.js";
import { bareScene, gridOf, picture } from "../components/map.js";
import { optimumView } from "../components/optimum.js";
import { gridAsText, LONGEST_PAINTED_SIDE } from "../components/painting.js";
import { caveat, totalReward } from "../components/scores.js";
import { simulatorOf, simulatorPicture } from "../components/simulators.js";
import { trainForm } from "../components/train.js";
import { notesOn, optionsAsTexts } from "../components/world-options.js";
import { csvButton, fileName } from "../downloads.js";
import { capitalised, counted, number, worldFacts, worldName } from "../format.js";
import * as resources from "../resources.js";
import { h } from "../view.js";
import { awaited, card, colorKey, empty, heading, note, stat } from "../widgets.js";

const EXPERIMENTS_SHOWN = 10;
const TRAINED_ELSEWHERE = "This simulator runs beside its user. Train it from the Python client.";

/** @param {string} key */
export function worldPage(key) {
  const world = read(resources.world(key));
  const name = fileName(worldName(world));
  const state = training(world);
  const { isTrained, version } = state;
  const exported = { path: `${resources.worldPath(resources.keyOf(world))}/export` };
  const buttons = [
    world.kind === "model" && csvButton("Export as CSV", name, exported),
    world.create_time && deleting(world),
  ];
  const notes = notesOn(world);
  const form = resources.isUsersSimulator(world) ? empty(TRAINED_ELSEWHERE) : trainForm({ world });
  return [
    heading(worldName(world), { badges: caveat(world), about: worldFacts(world), buttons }),
    notes.length > 0 && note(notes.map((text) => h("span", capitalised(text)))),
    world.kind === "log" && [
      h("h2", "The cautious policy, solved from the log"),
      optimumView(world),
    ],
    h("div.sidebar", card(null, portrait(world), records(world, state)), card("Train", form)),
    isTrained && [
      card("Leaderboard", leaderboard({ world: world.id }, name, version)),
      card("Experiments", experimentList(EXPERIMENTS_SHOWN, world.id)),
    ],
    contents(world, hasPicture(world)),
  ];
}

/**
 * Whether it has experiments, whether its latest show that some run has succeeded, and a version
 * that changes as they train.
 * @param {tabq.World} world
 */
function training({ id, create_time }) {
  if (!create_time) return { isTrained: false, hasWinner: false, version: { mark: "" } };
  const running = peek(resources.experiments({ world: id, status: "running" })).answer;
  const newest = read(resources.experiments({ world: id, page_size: EXPERIMENTS_SHOWN }));
  const watched = [...newest.experiments, ...(running?.experiments ?? [])];
  const { mark, isMoving } = resources.progressOf(watched);
  return {
    isTrained: watched.length > 0,
    hasWinner: watched.some((experiment) => experiment.succeeded_count > 0),
    version: { mark: `${newest.total_size} ${mark}`, isMoving },
  };
}

/** @param {tabq.World} world */
function deleting(world) {
  function losses() {
    const wanted = { world: world.id, page_size: 1 };
    const experiments = read(resources.experiments(wanted)).total_size ?? 0;
    if (!experiments) return "Nothing has been trained on it.";
    const runs = read(resources.runs(wanted, { mark: String(experiments) })).total_size ?? 0;
    const trained = `${counted(experiments, "experiment")} and ${counted(runs, "run")}`;
    return `Its ${trained} will be deleted too, with every Q-table and curve.`;
  }
  async function work() {
    const go = wayOnward();
    await remove(resources.worldPath(world.id), { force: true, create_time: world.create_time });
    go("");
  }
  return deleteButton({ name: worldName(world), losses, work });
}

/** @param {tabq.World} world */
const hasPicture = (world) => Boolean(simulatorOf(world) || gridOf(world).length);

/** @param {tabq.World} world */
function portrait(world) {
  const simulator = simulatorOf(world);
  if (simulator) return simulatorPicture(simulator, `A picture of ${worldName(world)}`);
  if (world.kind !== "model") return factList(world);
  const grid = gridOf(world);
  const optimum = link("optimum", resources.keyOf(world), "See an optimal policy");
  if (!grid.length) return [factList(world), h("div.row", optimum)];
  const keys = Object.entries(TERRAIN)
    .filter(([symbol]) => symbol !== "." && grid.some((row) => row.includes(symbol)))
    .map(([, { name, color }]) => colorKey(color, name));
  return [
    h("div.medium", picture({ name: `The map of ${worldName(world)}`, scene: bareScene(world) })),
    h("div.row.legend", keys),
    h("div.row.legend", optimum, paintLink(world)),
  ];
}

/** @param {tabq.World} world */
function paintLink({ grid, grid_options }) {
  if (!grid.length || Math.max(grid.length, grid[0].length) > LONGEST_PAINTED_SIDE) return null;
  if (!grid_options) return h("span.muted", "It has rules that can't be painted.");
  const query = { grid: gridAsText(grid), ...optionsAsTexts(grid_options) };
  return h("a", { href: addressOf("paint", "", query) }, "Paint from this map");
}

/**
 * The best that has been done, beside what it can be measured against.
 * @param {tabq.World} world
 * @param {ReturnType<typeof training>} state
 */
function records(world, { isTrained, hasWinner, version }) {
  const key = resources.keyOf(world);
  function best() {
    // "worst" leaves out the runs that have no score.
    const scored = resources.runs({ world: world.id, order_by: "worst", page_size: 1 }, version);
    if (!hasWinner && !(isTrained && read(scored).runs.length)) {
      return [number(), h("small.aside", "No run has succeeded yet")];
    }
    const run = read(resources.bestRun(key, version));
    return [totalReward(run), h("small.aside", runLink(run.id, `See run ${run.id}`))];
  }
  function bound() {
    const scores = { ...read(resources.bound(key)), estimated: world.estimated };
    const limit = world.horizon ? "by the deadline of " : "within ";
    return [totalReward(scores), h("small.aside", limit, counted(world.max_steps, "step"))];
  }
  function yardstick() {
    if (world.simulator) return stat("Random play earns", number(world.simulator.random_reward, 3));
    if (world.kind === "log")
      return stat("The logged behaviour earns", number(world.logged_reward));
    return stat("The most possible", awaited(bound, "Computing…"));
  }
  return h("dl.stats.records", stat("Best total reward", awaited(best)), yardstick());
}
