// What every way of showing a policy has: the large view, with the scores and downloads beside it.

import { csvButton } from "../downloads.js";
import { derived, h } from "../view.js";
import { card } from "../widgets.js";
import { gainInterval, scoreStats, verdict } from "./scores.js";

/**
 * One Q-table, as a run's snapshot or a world's optimum.
 * @typedef {object} Policy
 * @property {tabq.World} world
 * @property {string} name For its files.
 * @property {Scores} scores
 * @property {tabq.Evaluation} [evaluation] With its path and mistakes, outside of simulators.
 * @property {() => tabq.QTable} readTable
 * @property {Resource<tabq.Chart>} chart
 * @property {Resource<unknown>} csv
 * @property {Resource<tabq.Episode>} [episode] In a built-in simulator.
 */

/** @param {tabq.QTable} table */
export const actionNames = ({ picture, actions }) =>
  picture?.actions.length ? picture.actions : actions;

/** The index of the optimal action, by the states in which it beats the policy's. */
export const betterActions = derived(
  (/** @type {tabq.Evaluation} */ { mistakes, better_actions }) =>
    new Map(mistakes.map((state, index) => [state, better_actions[index]])),
);

/** @param {Policy} policy */
export const scoresCard = ({ scores, world }) =>
  card(null, scoreStats(scores, world), gainInterval(scores, world), verdict(scores));

/** @param {Policy} policy */
export const tableButton = ({ name, csv }) => csvButton("Q-table as CSV", `${name}-q-table`, csv);

/**
 * @param {Policy} policy
 * @param {Content} main
 * @param {Content} [aside]
 * @param {Content} [download]
 */
export const stage = (policy, main, aside, download) =>
  h(
    "div.columns",
    h("section.card.stack.stage", main),
    h("div.stack", scoresCard(policy), aside, h("div.row", tableButton(policy), download)),
  );
