// A Q-table in rows, a few states at a time. On a log it has the logged behaviour beside it.

import { address, remember } from "../address.js";
import { paintedIn, shadeOf } from "../colors.js";
import { field, input } from "../controls.js";
import { counted, number, percent } from "../format.js";
import { extent } from "../numbers.js";
import { component, derived, h } from "../view.js";
import { badge, colorScale, empty, htmlTable } from "../widgets.js";
import { firstPageOf, pageOf } from "./paging.js";
import { actionNames, betterActions } from "./stage.js";

const ROWS_SHOWN = 10;
const ACTIONS_SHOWN = 100;

const rangeOf = derived((/** @type {tabq.QTable} */ { values, policy }) =>
  extent(values.filter((_, state) => policy[state] >= 0).flatMap(extent)),
);

/**
 * With no search, the states that have an action. With one, any that match in any letter case:
 * the shortest names come first, and so does an exact match.
 * @param {tabq.QTable} table
 * @param {string} search
 */
function statesMatching({ states, policy }, search) {
  if (!search) return [...states.keys()].filter((state) => policy[state] >= 0);
  const wanted = search.toLowerCase();
  /** @param {number} state */
  const distance = (state) => (states[state] === search ? 0 : states[state].length);
  const found = [...states.keys()].filter((state) => states[state].toLowerCase().includes(wanted));
  return found.sort((one, other) => distance(one) - distance(other));
}

/** @type {(props: {table: tabq.QTable, evaluation?: tabq.Evaluation}) => Content} */
export const policyTable = component(() => {
  /** @type {{table?: tabq.QTable, search?: string, states: number[]}} There may be millions. */
  let found = { states: [] };

  return ({ table, evaluation }) => {
    const search = (address.query.state ?? "").trim();
    if (table !== found.table || search !== found.search) {
      found = { table, search, states: statesMatching(table, search) };
    }
    const better = evaluation ? betterActions(evaluation) : new Map();
    const { shown, buttons } = pageOf("rows", found.states, ROWS_SHOWN);
    /** @param {string} state */
    const find = (state) => remember({ state, ...firstPageOf("rows") });
    const control = input(address.query.state, find, { type: "search" });
    const mistakes = `${counted(better.size, "state")} where another action is better`;
    return [
      h("div.fields.roomy", field({ label: "Find a state", control })),
      shown.length
        ? htmlTable("Q-table", columnsFor(table, shown, better), shown)
        : empty("No state has that in its name."),
      buttons && h("div.row", buttons),
      h(
        "div.row.legend",
        colorScale("Q", rangeOf(table)),
        better.size > 0 && h("span.key", h("span.swatch.mistakes"), mistakes),
        table.counts && "Under each value is the number of logged steps that it rests on.",
        table.actions.length > ACTIONS_SHOWN &&
          `The first ${ACTIONS_SHOWN} actions; the CSV has all.`,
      ),
    ];
  };
});

/**
 * @param {tabq.QTable} table
 * @param {number[]} shown The states.
 * @param {Map<number, number>} better
 * @returns {(Column<number> | false)[]}
 */
function columnsFor(table, shown, better) {
  const { states, values, policy, counts } = table;
  const names = actionNames(table);

  /** @param {number} state */
  function choice(state) {
    if (policy[state] < 0) return badge("no action: an ending", "neutral");
    const other = better.get(state);
    const advice = other !== undefined && [h("span.swatch.mistakes"), ` ${names[other]} is better`];
    return [names[policy[state]], advice && h("small.aside", advice)];
  }

  /** @param {number} state @param {number} action */
  function tile(state, action) {
    const value = values[state][action];
    if (value === null || policy[state] < 0) return null; // the action is illegal
    const attributes = {
      class: action === policy[state] && "chosen",
      style: paintedIn(shadeOf(value, rangeOf(table))),
    };
    const count = counts && h("span.count", counted(counts[state][action] ?? 0, "step"));
    return h("span.tile", attributes, number(value, 4), count);
  }

  /** @param {number} action */
  const isLegalHere = (action) =>
    shown.some((state) => policy[state] >= 0 && values[state][action] !== null);
  const actions = [...names.keys()].slice(0, ACTIONS_SHOWN).filter(isLegalHere);
  return [
    { title: "State", content: (state) => h("b.name", states[state]) },
    { title: "Policy", content: (state) => h("span.name", choice(state)) },
    counts !== undefined && {
      title: "Logged behaviour",
      content: (state) => usualAction(counts[state].map(Number), names),
    },
    ...actions.map((action) => ({
      title: h("span.name", names[action]),
      numeric: true,
      content: (/** @type {number} */ state) => tile(state, action),
    })),
  ];
}

/** @param {number[]} counts A state's logged steps, by action. @param {string[]} names */
function usualAction(counts, names) {
  const total = counts.reduce((sum, count) => sum + count, 0);
  if (!total) return null;
  const most = extent(counts)[1];
  const share = `${percent(most / total, 3)} of ${counted(total, "step")}`;
  return h("span.name", names[counts.indexOf(most)], h("small.aside", share));
}
