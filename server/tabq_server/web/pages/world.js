// A world: its map, the form to train on it, and its runs. Also its optimal policy.

import { addressOf, go } from "../address.js";
import { get, getWorld, isUsersSimulator, keyOf, worldPath } from "../api.js";
import { paintedIn, TERRAIN } from "../colors.js";
import { leaderboard } from "../components/leaderboard.js";
import { pictureOf } from "../components/map.js";
import { policyView } from "../components/policy.js";
import { caveats, runLink, totalReward } from "../components/scores.js";
import { trainForm } from "../components/train.js";
import { h } from "../dom.js";
import { number, worldFacts, worldName } from "../format.js";
import { card, empty, heading, later, note, stat } from "../widgets.js";
import { experimentList } from "./home.js";

export const LONGEST_PAINTED_SIDE = 40;
const NAMES_SHOWN = 20;
/** @type {tabq.World | undefined} Only the answer to its creation says that a name has moved. */
let created;

/** @param {tabq.World} world */
export function openWorld(world) {
  created = world;
  go("worlds", world.id);
}

/** @param {string} key @param {Query} query */
export async function worldPage(key, query) {
  const world = await getWorld(key);
  const { notes } = created?.id === key ? created : world;
  const experiments = world.create_time && (await experimentList(world.id));
  const runs = () => leaderboard({ world: world.id }, query);
  const advice = "No runs yet. Once it has been trained, they will be ranked here.";
  const elsewhere = "This simulator runs beside its user. Train it from the Python client.";
  return [
    heading([worldName(world), caveats(world)], worldFacts(world)),
    notes.map(note),
    h(
      "div.halves",
      card(null, portrait(world), records(world, Boolean(experiments))),
      card("Train", isUsersSimulator(world) ? empty(elsewhere) : await trainForm(world)),
    ),
    card("Leaderboard", experiments ? later(runs) : empty(advice)),
    experiments ? card("Experiments", experiments) : null,
  ];
}

/** @param {string} key */
export async function optimumPage(key) {
  const world = await getWorld(key);
  async function solved() {
    const source = { path: `${worldPath(key)}/solution`, fields: { omit_cells: true } };
    /** @type {tabq.Solution} */
    const { q_table, evaluation } = await get(source.path, source.fields);
    const view = policyView(world, "optimum");
    view.show(q_table, evaluation, source);
    return view.element;
  }
  const link = h("a", { href: addressOf("worlds", key) }, worldName(world));
  return [
    world.kind === "log"
      ? heading("The cautious policy", link, " · solved from the log, with no training")
      : heading("An optimal policy", link, " · solved from the model, with no training"),
    later(solved, "Solving…"),
  ];
}

/** @param {string[]} names @param {number} count How many there are in all. */
function listed(names, count = names.length) {
  const first = names.slice(0, NAMES_SHOWN).join(", ");
  return count > NAMES_SHOWN ? `${first} and ${number(count - NAMES_SHOWN)} more` : first;
}

/** @param {tabq.World} world */
function portrait(world) {
  const { grid } = world;
  if (world.simulator) return simulatorFacts(world.simulator);
  const solved = world.kind === "log" ? "See the cautious policy" : "See an optimal policy";
  const optimum = h("a", { href: addressOf("optimum", keyOf(world)) }, solved);
  if (!grid.length) {
    const facts = h(
      "dl.facts.portrait",
      stat("Actions", listed(world.actions)),
      stat("Starts in", listed(world.starts, world.start_count)),
      stat("Transitions", number(world.transition_count)),
      stat("Endings", number(world.ending_count)),
    );
    return [facts, h("div.row.legend", optimum)];
  }
  const keys = Object.entries(TERRAIN)
    .filter(([symbol]) => symbol !== "." && grid.some((row) => row.includes(symbol)))
    .map(([, { name, color }]) =>
      h("span.key", h("span.swatch", { style: paintedIn(color) }), name),
    );
  const isPaintable = Math.max(grid.length, grid[0].length) <= LONGEST_PAINTED_SIDE;
  const paint = h(
    "a",
    { href: addressOf("paint", "", { grid: grid.join("-") }) },
    "Paint from this map",
  );
  return [
    h("div.medium", pictureOf(grid, `The map of ${worldName(world)}`)),
    h("div.row.legend", keys, optimum, isPaintable && paint),
  ];
}

/** @param {tabq.SimulatorSpec} simulator */
function simulatorFacts({ actions, axes }) {
  const ranges = axes.map(({ whole, bins, low, high }) =>
    whole && !bins ? "any whole number" : `${number(low, 3)} to ${number(high, 3)}`,
  );
  return h(
    "dl.facts.portrait",
    stat("Actions", listed(actions)),
    stat("Observes", ranges.length ? listed(ranges) : "states with names"),
  );
}

/**
 * The best that has been done, beside what it can be measured against.
 * @param {tabq.World} world
 * @param {boolean} isTrained
 */
function records(world, isTrained) {
  const path = worldPath(keyOf(world));
  async function best() {
    const wanted = { world: world.id, status: "succeeded", page_size: 1 };
    if (!isTrained || !(await get("v1/runs", wanted)).runs.length)
      return [number(), h("small", "No run has succeeded yet")];
    /** @type {tabq.Run} */
    const run = await get(`${path}/best`);
    return [h("span", totalReward(run)), h("small", runLink(run.id, `See run ${run.id}`))];
  }
  async function bound() {
    const score = { ...(await get(`${path}/bound`)), estimated: world.estimated };
    return [h("span", totalReward(score)), h("small", `Within ${number(world.max_steps)} steps`)];
  }
  function yardstick() {
    if (world.simulator) return stat("Random play earns", number(world.simulator.random_reward, 3));
    if (world.kind === "log")
      return stat("The logged behaviour earns", number(world.logged_reward));
    return stat("Most that any policy could earn", later(bound, "Computing…"));
  }
  return h("dl.stats.records", stat("Best total reward so far", later(best)), yardstick());
}
