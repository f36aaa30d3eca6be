// Starts an experiment, once however often it is asked for.

import { wayOnward } from "../address.js";
import { peek, read } from "../answers.js";
import { fetchOnce, post } from "../api.js";
import * as resources from "../resources.js";

/**
 * Unless the request says otherwise, it keeps snapshots for a run's slider to show. They don't
 * change what is learned.
 * @param {Fields & {settings: tabq.Settings, sweep?: Record<string, Value[]>}} request
 * @param {tabq.World} world
 */
export async function startTraining(request, world) {
  const go = wayOnward();
  const settings = { ...request.settings };
  if (!("snapshot_every" in { ...settings, ...request.sweep })) {
    settings.snapshot_every = (
      await fetchOnce(resources.planFor(request))
    ).suggested_snapshot_every;
  }
  // By its id, since a request names a preset in another way once that is stored.
  const key = `tabq-unanswered ${JSON.stringify({ ...request, world: world.id })}`;
  const isRepeat = sessionStorage.getItem(key) !== null;
  let experiment = await postOnce(key, { ...request, settings });
  // Whoever cancelled the first one knew of it, and is now asking for another.
  if (isRepeat && experiment.status === "cancelled") {
    experiment = await postOnce(key, { ...request, settings });
  }
  go("experiments", experiment.id);
}

/**
 * The server may well have got a request whose answer never came. So its id is kept until then,
 * where it outlasts a reload.
 * @param {string} key
 * @param {Fields} request
 * @returns {Promise<tabq.Experiment>}
 */
async function postOnce(key, request) {
  const id = sessionStorage.getItem(key) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  sessionStorage.setItem(key, id);
  const experiment = await post("v1/experiments", { ...request, request_id: id });
  sessionStorage.removeItem(key);
  return experiment;
}

/**
 * An experiment's plan, with only the user's own choices marked as chosen. The server can't tell
 * who set snapshot_every, so it counts as the form's if it is what the form would have set.
 * @param {tabq.Experiment} experiment
 * @returns {tabq.Plan}
 */
export function readPlan({ id, world }) {
  const plan = read(resources.plan(id));
  const chosen = plan.settings.filter((setting) => setting.chosen);
  const every = chosen.find(({ name }) => name === "snapshot_every");
  if (every?.values.length !== 1 || plan.from_table) return plan;

  const others = chosen.filter((setting) => setting !== every);
  const sweep = Object.fromEntries(others.map(({ name, values }) => [name, values]));
  const leftBlank = resources.planFor({ world, from_run: plan.from_run, runs: plan.runs, sweep });
  const isRefused = peek(leftBlank).failure?.isPassing === false;
  if (isRefused || read(leftBlank).suggested_snapshot_every !== every.values[0]) return plan;
  const settings = plan.settings.map((one) => (one === every ? { ...one, chosen: false } : one));
  return { ...plan, settings };
}
