// One episode's updates, step by step, with the arithmetic.

import { remember } from "../address.js";
import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { latestOnly } from "../pacing.js";
import { action, badge, empty, field, later, pager, reporting, table } from "../widgets.js";
import { picture, stateNamed } from "./map.js";

const FETCHED = 1000; // updates in one request
const LISTED = 6;

export function updatesView(run, world, query) {
  const episode = h("input", {
    type: "number",
    min: 1,
    max: run.episodes,
    value: query.updates ?? 1,
    required: true,
  });
  const body = h("div", empty("Choose an episode to replay it, one update at a time."));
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

async function stepper(run, { grid }, episode, first) {
  const fetchFrom = async (skip) => ({
    skip,
    ...(await get(`v1/runs/${run.id}/explain`, { episode, skip, limit: FETCHED })),
  });
  let part = await fetchFrom(first - (first % FETCHED));
  const count = part.update_count;
  if (!count) return empty("This episode changed nothing. Choose another.");

  const map = grid.length > 0 && picture("The step on the map");
  const [story, list] = [h("div.stack", { "aria-live": "polite" }), h("div")];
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

  const show = latestOnly(async (index) => {
    const skip = index - (index % FETCHED);
    if (skip !== part.skip) part = await fetchFrom(skip);
    const place = index - skip;
    const update = part.updates[place];
    fill(story, told(update));
    fill(
      list,
      updatesTable(part.updates.slice(Math.max(place + 1 - LISTED, 0), place + 1).reverse()),
    );
    steps.update(index, 1, count);
    if (!map) return;
    const path = [update.state, update.next_state].map((name) => stateNamed(grid, name));
    map.show({
      grid,
      path,
      headingOf: (state) => state === path[0] && update.action,
    });
  });

  function moved() {
    remember({ update: slider.value });
    reporting(story, () => show(slider.value - 1));
  }

  await show(slider.value - 1);
  return [
    h("div.row", steps.element, slider),
    h("div.replay", map && h("div.small", map.element), story),
    list,
  ];
}

const told = (update) => [
  h(
    "p",
    badge(update.kind, "plain"),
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

const updatesTable = (updates) =>
  table(
    "The latest updates",
    [
      { title: "Step", numeric: true, cell: (update) => number(update.step) },
      { title: "Kind", cell: (update) => update.kind },
      { title: "State", cell: (update) => update.state },
      { title: "Action", cell: (update) => update.action },
      { title: "Next state", cell: (update) => update.next_state },
      { title: "Reward", numeric: true, cell: (update) => number(update.reward) },
      { title: "Q before", numeric: true, cell: (update) => number(update.old_q) },
      { title: "Q after", numeric: true, cell: (update) => number(update.new_q) },
    ],
    updates,
  );
