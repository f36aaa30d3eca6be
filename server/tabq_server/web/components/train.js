// The form that starts an experiment. What is left blank is left to the server.

import { go } from "../address.js";
import { keyOf, listSettings, post } from "../api.js";
import { fill, h, textsOf } from "../dom.js";
import { counted, number, titleOf } from "../format.js";
import { action, field, select } from "../widgets.js";
import { more, propertiesOf, textField } from "./forms.js";
import { snapshotInterval } from "./snapshots.js";

/** @typedef {tabq.Settings[string]} Value */

const SHOWN_FIRST = ["algorithm", "learning_rate", "discount", "epsilon", "episodes"];
const YES_OR_NO = [
  ["", "Default"],
  ["true", "Yes"],
  ["false", "No"],
];

/** @param {Partial<tabq.TrainRequest> | Fields} request */
export async function startTraining(request) {
  /** @type {tabq.Experiment} */
  const experiment = await post("v1/experiments", request);
  go("experiments", experiment.id);
}

/** @param {tabq.World} world */
export async function trainForm(world) {
  const [settings, properties] = await Promise.all([listSettings(), propertiesOf("TrainRequest")]);
  const fields = new Map(settings.map((setting) => [setting.name, settingField(setting, world)]));
  const first = SHOWN_FIRST.map((name) => fields.get(name));
  const rest = [...fields.values()].filter((element) => !first.includes(element));
  const runs = h("input", { type: "number", name: "runs", min: 1, value: 10, required: true });
  const plan = h("p.muted.grow", { role: "status" });
  const train = () => startTraining({ world: keyOf(world), ...request() });
  const [submit, outlet] = action("Train", train, "primary");
  const form = h(
    "form.stack",
    { oninput: update },
    h("div.fields", first, field("Runs", runs, "How many seeds each setting gets.")),
    h(
      "small",
      "What you leave blank is chosen for this world. ",
      "To compare settings, tick several or list values, as in 0.1, 0.5.",
    ),
    more("More settings", [
      ["name", "seed"].map((name) => textField(name, properties[name].description)),
      rest,
    ]),
    h("div.row", submit, plan, outlet),
  );

  function request() {
    /** @type {tabq.Settings} */
    const shared = {};
    /** @type {Record<string, Value[]>} */
    const sweep = {};
    for (const { name } of settings) {
      const values = valuesIn(form, name);
      if (values.length > 1) sweep[name] = values;
      else if (values.length === 1) shared[name] = values[0];
    }
    const seeds = Number(runs.value);
    if (!valuesIn(form, "snapshot_every").length) {
      const runCount = combinations(sweep) * seeds;
      shared.snapshot_every = snapshotInterval(world, knownEpisodes(form, world), runCount);
    }
    const { name, seed } = textsOf(form);
    return { settings: shared, sweep, runs: seeds, name, seed: seed || undefined };
  }

  function update() {
    for (const { name, applies } of settings) {
      const isIdle = applies !== undefined && isRuledOut(applies, form);
      const inputs = fields.get(name)?.querySelectorAll("input, select") ?? [];
      for (const input of inputs) input.toggleAttribute("disabled", isIdle);
    }
    fill(plan, inWords(request()));
  }

  update();
  return form;
}

/** @param {tabq.Setting} setting @param {tabq.World} world */
function settingField({ name, description, choices, is_flag }, world) {
  if (choices.length) {
    const chips = choices.map((value) =>
      h("label.chip", h("input", { type: "checkbox", name, value }), value),
    );
    return h("fieldset.whole", h("legend", titleOf(name)), h("div.chips", chips));
  }
  if (is_flag) return field(titleOf(name), select(YES_OR_NO, "", { name }), description);
  return textField(name, description, String(world.suggested[name] ?? "automatic"));
}

/**
 * A setting's values: those ticked, or those listed in its field.
 * @param {HTMLFormElement} form
 * @param {string} name
 */
function valuesIn(form, name) {
  const text = new FormData(form).getAll(name).join(" ");
  const words = text.split(/[\s,;]+/).filter(Boolean);
  return words.map(parsed);
}

/** What can't be read is passed on, for the server to say what is wrong. @param {string} word */
function parsed(word) {
  if (word === "true" || word === "false") return word === "true";
  return Number.isFinite(Number(word)) ? Number(word) : word;
}

/**
 * Whether the user's choices leave no way for a condition to hold. A blank rules nothing out,
 * since only the server knows what it will choose.
 * @param {tabq.Condition} condition
 * @param {HTMLFormElement} form
 */
function isRuledOut({ settings, choices }, form) {
  return settings.every((name) => {
    const chosen = valuesIn(form, name);
    return chosen.length > 0 && !chosen.some((value) => choices.includes(String(value)));
  });
}

/**
 * The episodes of the longest run, or 0 if that isn't known beforehand.
 * @param {HTMLFormElement} form
 * @param {tabq.World} world
 */
function knownEpisodes(form, world) {
  const given = valuesIn(form, "episodes");
  if (given.length) return Math.max(...given.map(Number));
  const hasOtherBudget =
    valuesIn(form, "steps").length > 0 || valuesIn(form, "until_optimal").includes(true);
  return hasOtherBudget ? 0 : Number(world.suggested.episodes ?? 0);
}

/** @param {Record<string, Value[]>} sweep */
const combinations = (sweep) =>
  Object.values(sweep).reduce((count, values) => count * values.length, 1);

/** @param {{settings: tabq.Settings, sweep: Record<string, Value[]>, runs: number}} request */
function inWords({ settings, sweep, runs }) {
  const count = combinations(sweep);
  const every = Number(settings.snapshot_every);
  return [
    count > 1 && `${number(count)} settings × ${counted(runs, "seed")} = `,
    counted(count * runs, "run"),
    every === 0 && ", keeping the first and the last table",
    every > 0 && `, with a snapshot every ${every > 1 ? counted(every, "episode") : "episode"}`,
  ];
}
