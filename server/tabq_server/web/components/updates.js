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
    const path = [update.from_state_index, update.next_state_index];
    map.show({
      grid,
      path,
      headingOf: (state) => (state === update.from_state_index ? update.from_action : undefined),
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
const isTraced = (update) => update.kind === "traced";

/** With two tables, Q is their mean and moves half as far. @param {tabq.Update} update */
const shownBefore = ({ table, old_q, new_q, shown_q }) =>
  table ? shown_q - (new_q - old_q) / 2 : old_q;

/** @param {string} state @param {string} taken */
const move = (state, taken) => [" In ", h("b", state), ", action ", h("b", taken)];

/** @param {tabq.Update} update */
function whatHappened(update) {
  const reward = h("b", number(update.reward));
  const outcome = [h("b", update.next_state), update.done ? ", which ends the episode." : "."];
  if (update.span > 1) {
    const steps = ` began ${number(update.span)} steps that pay `;
    return [
      move(update.state, update.action),
      steps,
      reward,
      ", discounted, and lead to ",
      outcome,
    ];
  }
  return [
    [move(update.from_state, update.from_action), " pays ", reward, " and leads to ", outcome],
    isTraced(update) && [move(update.state, update.action), " came earlier, and shares the error."],
  ];
}

/** @param {tabq.Update} update */
const inWords = (update) => [
  h("p", badge(update.kind, "neutral"), whatHappened(update)),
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
      { title: "Next state", content: (update) => !isTraced(update) && update.next_state },
      {
        title: "Reward",
        numeric: true,
        content: (update) => !isTraced(update) && number(update.reward),
      },
      { title: "Q before", numeric: true, content: (update) => number(shownBefore(update)) },
      { title: "Q after", numeric: true, content: (update) => number(update.shown_q) },
    ],
    updates,
  );
