// Links between pages.

import { addressOf } from "../address.js";
import { experimentName, worldName } from "../format.js";
import { keyOf } from "../resources.js";
import { h } from "../view.js";

/** @param {string} page @param {string | number} key @param {Content} text */
export const link = (page, key, text) => h("a", { href: addressOf(page, key) }, text);

/** @param {number} id */
export const runLink = (id, text = `Run ${id}`) => link("runs", id, text);

/** @param {tabq.World} world */
export const worldLink = (world) => link("worlds", keyOf(world), worldName(world));

/** @param {tabq.Experiment} experiment */
export const experimentLink = (experiment) =>
  link("experiments", experiment.id, experimentName(experiment));

/** Each leads to the experiments that have it. @param {Texts} labels */
export const labelLinks = (labels) =>
  Object.entries(labels)
    .map((pair) => pair.join("="))
    .sort()
    .map((search) => h("a.label", { href: addressOf("experiments", "", { search }) }, search));
