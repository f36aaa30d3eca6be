// Starts an experiment, once however often it is asked for.

import { go } from "../address.js";
import { fetchOnce, post } from "../api.js";
import * as resources from "../resources.js";

/** The request whose answer hasn't come, which the server may well have got. */
let unanswered = { text: "", id: "" };

/**
 * Unless the request says otherwise, it keeps snapshots for a run's slider to show. They don't
 * change what is learned.
 * @param {Fields & {settings: tabq.Settings, sweep?: Record<string, Value[]>}} request
 */
export async function startTraining(request) {
  const settings = { ...request.settings };
  if (!("snapshot_every" in { ...settings, ...request.sweep })) {
    settings.snapshot_every = (
      await fetchOnce(resources.planFor(request))
    ).suggested_snapshot_every;
  }
  const text = JSON.stringify(request);
  if (text !== unanswered.text) {
    unanswered = { text, id: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  }
  /** @type {tabq.Experiment} */
  const experiment = await post("v1/experiments", {
    ...request,
    settings,
    request_id: unanswered.id,
  });
  unanswered = { text: "", id: "" };
  go("experiments", experiment.id);
}
