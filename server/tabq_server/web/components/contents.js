// What was understood of a world: its options, its states with their endings, and its transitions.

import { address, remember } from "../address.js";
import { button, field, input, toggle } from "../controls.js";
import { counted, listed, number, percent } from "../format.js";
import * as resources from "../resources.js";
import { h } from "../view.js";
import { badge, card, empty, htmlTable, stat } from "../widgets.js";
import { firstPageOf, paged } from "./paging.js";
import { optionsAsTexts, optionTitle } from "./world-options.js";

const PAGE_SIZE = 8;

/** @param {tabq.World} world @param {boolean} withFacts */
export const contents = (world, withFacts) =>
  card(
    "What was understood",
    withFacts && factList(world),
    world.simulator
      ? observations(world.simulator, world.picture?.dimensions ?? [])
      : h("div.halves.apart", h("div.stack", states(world)), h("div.stack", transitions(world))),
  );

/** A world's sizes and options. @param {tabq.World} world */
export function factList(world) {
  // A preset's own options are known only from those of its grid. The limit is among the facts.
  const given = { ...optionsAsTexts(world.grid_options), ...optionsAsTexts(world.options) };
  const options = Object.entries(given).filter(
    ([name]) => !["max_steps", "horizon"].includes(name),
  );
  return h(
    "dl.facts",
    facts(world),
    options.map(([name, text]) => stat(optionTitle(name), text)),
  );
}

/** @param {tabq.World} world */
function facts(world) {
  const { actions, picture, horizon, max_steps } = world;
  return [
    stat("Actions", listed(picture?.actions.length ? picture.actions : actions)),
    !world.simulator && [
      stat("Starts in", listed(world.starts, world.start_count)),
      stat("States", number(world.state_count)),
      stat(
        "Endings",
        number(world.ending_count),
        world.goal_count > 0 && `, with ${counted(world.goal_count, "goal")}`,
      ),
      stat("Transitions", number(world.transition_count)),
    ],
    horizon ? stat("Deadline", counted(horizon, "step")) : stat("Step limit", number(max_steps)),
  ];
}

/** @param {tabq.SimulatorSpec} simulator @param {string[]} names */
function observations({ axes }, names) {
  if (!axes.length) return h("p", "Its states are known by name, and are listed as they are met.");
  /** @param {tabq.Axis} axis */
  const range = ({ whole, bins, low, high }) =>
    whole && !bins ? "any" : `${number(low, 3)} to ${number(high, 3)}`;
  return htmlTable(
    "What it observes",
    [
      { title: "It observes", content: (_, index) => names[index] ?? `State[${index}]` },
      {
        title: "As",
        content: ({ whole }) => (whole ? "a whole number" : "a number, cut into bins"),
      },
      { title: "Range", content: range },
    ],
    axes,
  );
}

/** @param {string} [label] The state whose transitions are to be listed, or none for all. */
const listFrom = (label) => remember({ leaving: label, ...firstPageOf("transitions") });

/** @param {tabq.World} world */
function states(world) {
  const { find, endings } = address.query;
  /** @param {Fields} changes */
  const filter = (changes) => remember({ ...changes, ...firstPageOf("states") });
  const wanted = { search: find?.trim(), endings_only: endings && true };
  /** @param {tabq.State} state */
  const role = ({ ending, start_probability: chance }) => [
    chance > 0 && badge(chance < 1 ? `start ${percent(chance, 3)}` : "start", "running"),
    ending && badge(ending, ending === "goal" ? "optimal" : "neutral"),
  ];
  /** @param {tabq.State} state */
  const name = ({ label }) =>
    button(label, () => listFrom(label), { class: "plain name", title: "List its transitions" });
  /** @param {tabq.State} state */
  const legal = ({ actions }) =>
    actions.length === world.actions.length ? "all" : h("span.name", listed(actions) || "none");
  /** @type {Column<tabq.State>[]} */
  const columns = [
    { title: "State", content: name },
    { title: "Role", content: role },
    { title: "Legal actions", content: legal },
  ];
  const search = input(find, (text) => filter({ find: text }), { type: "search" });
  return [
    h(
      "div.row.bottom.over-list",
      h("div.grow", field({ label: "Find among the states", control: search })),
      toggle("Endings only", Boolean(endings), (checked) =>
        filter({ endings: checked ? "only" : "" }),
      ),
    ),
    paged({
      name: "states",
      size: PAGE_SIZE,
      resource: (paging) => resources.states(resources.keyOf(world), { ...wanted, ...paging }),
      itemsOf: (page) => page.states,
      view: (page) =>
        page.states.length ? htmlTable("States", columns, page.states) : empty("No state matches."),
    }),
  ];
}

/** @param {tabq.World} world */
function transitions(world) {
  const { leaving } = address.query;
  /** @param {tabq.Transition} transition */
  const outcome = ({ next_state, done, goal }) =>
    h(
      "span.name",
      next_state,
      " ",
      done && (goal ? badge("goal", "optimal") : badge("ends", "neutral")),
    );
  /** @type {Column<tabq.Transition>[]} */
  const columns = [
    { title: "State", content: ({ state }) => h("span.name", state) },
    { title: "Action", content: ({ action }) => h("span.name", action) },
    { title: "Leads to", content: outcome },
    { title: "Chance", numeric: true, content: ({ probability }) => percent(probability, 3) },
    { title: "Reward", numeric: true, content: ({ reward }) => number(reward) },
  ];
  const which = world.kind === "log" ? "The cautious model's transitions" : "Transitions";
  return [
    h(
      "div.row.bottom.over-list",
      h("h3.grow", which, leaving && ` from ${leaving}`),
      leaving && button("From any state", () => listFrom(), { class: "minor" }),
    ),
    paged({
      name: "transitions",
      size: PAGE_SIZE,
      resource: (paging) =>
        resources.transitions(resources.keyOf(world), { state: leaving, ...paging }),
      itemsOf: (page) => page.transitions,
      view: (page) =>
        page.transitions.length
          ? htmlTable("Transitions", columns, page.transitions)
          : empty("No action is taken in this state."),
    }),
  ];
}
