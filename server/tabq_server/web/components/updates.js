// One episode's updates, step by step, with the arithmetic.

import { address, remember } from "../address.js";
import { isLoading, read } from "../answers.js";
import { field, form, input, slider } from "../controls.js";
import { number } from "../format.js";
import { clamp } from "../numbers.js";
import * as resources from "../resources.js";
import { Question, readFields, requiredNumber } from "../typing.js";
import { component, derived, h, keyed } from "../view.js";
import { awaited, badge, empty, htmlTable } from "../widgets.js";
import { bareScene, picture } from "./map.js";
import { pager } from "./paging.js";

const BATCH_SIZE = 1000; // updates in one request
const LISTED = 6;

/** @type {(props: {run: tabq.Run, world: tabq.World, episodes: Extent}) => Content} */
export const updatesView = component(({ episodes }) => {
  const texts = { episode: address.query.updates ?? String(episodes[0]) };
  let isToBeScrolledTo = "updates" in address.query;

  /** @param {Element} element */
  function afterDraw(element) {
    // Until all has come, what is above it may still grow.
    if (!isToBeScrolledTo || isLoading()) return;
    element.closest(".card")?.scrollIntoView();
    isToBeScrolledTo = false;
  }

  return ({ run, world, episodes: [first, last] }) => {
    const offered = first < last ? `${number(first)} to ${number(last)}` : number(first);
    const { values, questions } = readFields(["episode"], texts, (text) => {
      const episode = requiredNumber(text, true);
      if (episode < first || episode > last) throw new Question(`Choose from ${offered}.`);
      return episode;
    });
    const control = input(texts.episode, (text) => (texts.episode = text), {
      inputmode: "numeric",
    });
    const onclick = () => remember({ updates: values.episode, update: undefined });
    const { updates } = address.query;
    return [
      form(
        "form.row.top",
        field({ label: "Episode to replay", control, help: offered, question: questions.episode }),
        h("button.beside-field", { onclick, disabled: !values.episode }, "Replay"),
      ),
      h(
        "div.stack",
        { afterDraw },
        updates &&
          keyed(
            updates,
            awaited(() => stepper(run, world, updates), "Replaying the run…"),
          ),
      ),
    ];
  };
});

/** It reads answers. @param {tabq.Run} run @param {tabq.World} world @param {string} episode */
function stepper(run, world, episode) {
  /** @param {number} skip */
  const batchFrom = (skip) =>
    read(resources.explanation(run, { episode, skip, limit: BATCH_SIZE }));
  const count = batchFrom(0).update_count;
  if (!count) return empty("This episode changed nothing. Choose another.");
  const index = clamp(Math.floor(Number(address.query.update)) || 1, 1, count) - 1;
  const place = index % BATCH_SIZE;
  const { updates } = batchFrom(index - place);
  const update = updates[place];

  /** @param {number} other */
  const moveTo = (other) => remember({ update: other + 1 });
  const buttons = pager(
    { first: index, shown: 1, total: count },
    index > 0 && (() => moveTo(index - 1)),
    index < count - 1 && (() => moveTo(index + 1)),
  );
  return [
    count > 1 && h("div.row.stepper", buttons, slider("Update", index, count - 1, moveTo)),
    h(
      "div.replay",
      world.grid.length > 0 && h("div.small", stepOnMap(world, update)),
      h("div.stack", { "aria-live": "polite" }, inWords(update)),
    ),
    updatesTable(
      updates
        .slice(0, place + 1)
        .slice(-LISTED)
        .reverse(),
    ),
  ];
}

const stepScene = derived((/** @type {tabq.Update} */ update) => ({
  path: [update.from_state_index, update.next_state_index],
  headingOf: (/** @type {number} */ state) =>
    state === update.from_state_index ? update.from_action : undefined,
}));

/** @param {tabq.World} world @param {tabq.Update} update */
const stepOnMap = (world, update) =>
  picture({ name: "The step on the map", scene: { ...bareScene(world), ...stepScene(update) } });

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
  htmlTable(
    "The latest updates",
    [
      { title: "Step", numeric: true, only: "wide", content: (update) => number(update.step) },
      { title: "Kind", only: "wide", content: (update) => update.kind },
      { title: "State", content: (update) => h("span.name", update.state) },
      { title: "Action", content: (update) => update.action },
      {
        title: "Next state",
        only: "wide",
        content: (update) => !isTraced(update) && h("span.name", update.next_state),
      },
      {
        title: "Reward",
        only: "wide",
        numeric: true,
        content: (update) => !isTraced(update) && number(update.reward),
      },
      { title: "Q before", numeric: true, content: (update) => number(shownBefore(update)) },
      { title: "Q after", numeric: true, content: (update) => number(update.shown_q) },
    ],
    updates,
  );
