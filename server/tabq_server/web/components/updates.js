// One episode's updates, step by step, with the arithmetic.

import { remember } from "../address.js";
import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { oneAtATime } from "../pacing.js";
import { action, badge, empty, field, later, pager, reporting, table } from "../widgets.js";
import { picture } from "./map.js";

const BATCH_SIZE = 1000; // updates in one request
const LISTED = 6;

/** @param {tabq.Run} run @param {tabq.World} world @param {Query} query */
export function updatesView(run, world, query) {
  const episode = h("input", {
    type: "number",
    min: 1,
    max: run.episodes,
    value: query.updates ?? 1,
    required: true,
  });
  const body = h("div", empty("Choose an episode to replay it, one update at a time."));
  /**
   * @param {number} first The index of the update to open at.
   */
  function replay(first) {
    remember({ updates: episode.value });
    fill(
      body,
      later(() => stepper(run, world, episode.value, first), "Replaying the run…"),
    );
  }
  if (query.updates) replay(Math.max(Number(query.update) - 1 || 0, 0));
  return [
    h(
      "form.row.bottom",
      field("Episode to replay", episode),
      action("Replay", () => replay(0)),
    ),
    body,
  ];
}

/** @param {tabq.Run} run @param {tabq.World} world @param {string} episode @param {number} first */
async function stepper(run, { grid }, episode, first) {
  /** @param {number} skip @returns {Promise<tabq.Explanation & {skip: number}>} */
  const fetchFrom = async (skip) => ({
    skip,
    ...(await get(`v1/runs/${run.id}/explain`, { episode, skip, limit: BATCH_SIZE })),
  });
  let batch = await fetchFrom(first - (first % BATCH_SIZE));
  const count = batch.update_count;
  if (!count) return empty("This episode changed nothing. Choose another.");

  const map = grid.length > 0 && picture("The step on the map");
  const story = h("div.stack", { "aria-live": "polite" });
  const list = h("div");
  const slider = h("input.grow", {
    type: "range",
    min: 1,
    max: count,
    value: first + 1,
    "aria-label": "Update",
    oninput: moved,
  });
  const steps = pager((direction) => {
    slider.stepUp(direction);
    moved();
  });

  const show = oneAtATime(async () => {
    const index = slider.valueAsNumber - 1;
    const skip = index - (index % BATCH_SIZE);
    if (skip !== batch.skip) batch = await fetchFrom(skip);
    const place = index - skip;
    const update = batch.updates[place];
    fill(story, inWords(update));
    const latest = batch.updates.slice(0, place + 1).slice(-LISTED);
    fill(list, updatesTable(latest.reverse()));
    steps.update(index, 1, count);
    if (!map) return;
    const path = [update.state_index, update.next_state_index];
    map.show({
      grid,
      path,
      headingOf: (state) => (state === update.state_index ? update.action : undefined),
    });
  });

  function moved() {
    remember({ update: slider.value });
    reporting(story, show);
  }

  await show();
  return [
    h("div.row", steps.element, slider),
    h("div.replay", map && h("div.small", map.element), story),
    list,
  ];
}

/** @param {tabq.Update} update */
const inWords = (update) => [
  h(
    "p",
    badge(update.kind, "neutral"),
    [" In ", h("b", update.state), ", action ", h("b", update.action)],
    [" pays ", h("b", number(update.reward)), " and leads to ", h("b", update.next_state)],
    update.done ? ", which ends the episode." : ".",
  ),
  h(
    "p.formula",
    h("span.muted", `Q(${update.state}, ${update.action}) becomes`),
    h("br"),
    update.formula.replace(/(?<!e)-/g, "−"),
  ),
];

/** @param {tabq.Update[]} updates */
const updatesTable = (updates) =>
  table(
    "The latest updates",
    [
      { title: "Step", numeric: true, content: (update) => number(update.step) },
      { title: "Kind", content: (update) => update.kind },
      { title: "State", content: (update) => update.state },
      { title: "Action", content: (update) => update.action },
      { title: "Next state", content: (update) => update.next_state },
      { title: "Reward", numeric: true, content: (update) => number(update.reward) },
      { title: "Q before", numeric: true, content: (update) => number(update.old_q) },
      { title: "Q after", numeric: true, content: (update) => number(update.new_q) },
    ],
    updates,
  );
