// The form that starts an experiment. The server says what it would train, as the user types.

import { peek, read } from "../answers.js";
import { field, folded, form, input, workButton } from "../controls.js";
import { counted, number, titleOf } from "../format.js";
import * as resources from "../resources.js";
import { pairsAsText, pairsIn, readFields, requiredNumber } from "../typing.js";
import { component, h, keyed } from "../view.js";
import { awaited, problem } from "../widgets.js";
import { propertiesOf } from "./schemas.js";
import { appliesIn, readSettings, settingField, valuesAsText } from "./setting-fields.js";
import { startTraining } from "./starting.js";

const SHOWN_FIRST = [
  "algorithm",
  "bins",
  "learning_rate",
  "discount",
  "epsilon",
  "episodes",
  "steps",
];
const IN_SIMULATORS_ONLY = ["bins", "until_settled"];
const NOT_IN_SIMULATORS = ["until_optimal", "max_value_error"];
/** Each budget's rival, which could end a run before it. @type {Texts} */
const RIVALS = { episodes: "steps", steps: "episodes" };
/** The fields that aren't settings. @type {Record<string, {help: string, placeholder?: string}>} */
const OTHERS = {
  runs: { help: "Seeds for each combination.", placeholder: "1" },
  name: { help: "To find it by." },
  labels: { help: "Such as week=3; by=ada" },
  seed: { help: "The first seed. Each run has the next." },
};

/**
 * @typedef {object} TrainForm
 * @property {tabq.World} world
 * @property {{experiment: tabq.Experiment, plan: tabq.Plan}} [earlier] One to fill it in from.
 */

/** It starts afresh if the page's name comes to stand for something else. @param {TrainForm} props */
export const trainForm = (props) =>
  keyed(`${props.world.id} ${props.earlier?.experiment.id}`, formOnOneWorld(props));

/** @type {(props: TrainForm) => Content} */
const formOnOneWorld = component(({ world, earlier }) => {
  const texts = earlier ? textsOf(earlier) : { runs: world.simulator ? "1" : "10" };
  const untouched = new Set(Object.keys(texts));
  /** @type {tabq.Plan | undefined} It keeps the blank fields' hints steady while the next comes. */
  let lastPlan;

  /** @param {string} name @param {string} text */
  function onChange(name, text) {
    texts[name] = text;
    untouched.delete(name);
    if (untouched.has(RIVALS[name])) texts[RIVALS[name]] = "";
  }

  /** @param {TrainForm} props */
  function view({ world, earlier }) {
    peek(resources.openApi());
    const unused = world.simulator ? NOT_IN_SIMULATORS : IN_SIMULATORS_ONLY;
    const all = read(resources.settings()).settings.filter(({ name }) => !unused.includes(name));
    const properties = propertiesOf("Settings", read(resources.openApi()));
    const { settings, sweep, ...ofSettings } = readSettings(all, properties, texts);
    const { values, ...ofOthers } = readFields(Object.keys(OTHERS), texts, readOther);
    const questions = { ...ofSettings.questions, ...ofOthers.questions };
    const source = { world: resources.keyOf(world), from_run: earlier?.plan.from_run };
    const request = { ...source, ...values, settings, sweep };

    const [unclear] = Object.keys(questions);
    const { answer: plan, failure } = unclear ? {} : peek(resources.planFor(request));
    const refusal = failure?.isPassing ? undefined : failure;
    const trouble = unclear ? `${titleOf(unclear)}: ${questions[unclear]}` : refusal;
    lastPlan = plan ?? lastPlan;
    const fields = { texts, questions, onChange, plan: lastPlan };

    /** @param {string} name */
    function otherField(name) {
      const { help, placeholder } = OTHERS[name];
      const control = input(texts[name], (text) => onChange(name, text), { placeholder });
      return field({ label: titleOf(name), control, help, question: questions[name] });
    }
    const first = SHOWN_FIRST.flatMap((name) => all.filter((setting) => setting.name === name));
    const rest = all
      .filter((setting) => !first.includes(setting))
      .filter((setting) => setting.name in texts || appliesIn(lastPlan, setting));
    const more = () =>
      h(
        "div.fields",
        otherField("seed"),
        rest.map((setting) => keyed(setting.name, settingField(setting, fields, true))),
      );
    const hasMore = rest.some(({ name }) => texts[name]);
    const work = () => startTraining(request, world);
    return form(
      "form.stack",
      h(
        "div.fields",
        first.map((setting) => keyed(setting.name, settingField(setting, fields))),
        ["runs", "name", "labels"].map(otherField),
      ),
      h(
        "small",
        "A blank field gets the grey value, which is chosen for this world. ",
        "To compare settings, tick several or list values, as in 0.1, 0.5.",
      ),
      folded({ title: "More settings", view: more, startsOpen: hasMore }),
      trouble && problem(trouble),
      h(
        "div.row",
        workButton({ text: "Train", kind: "primary", work, disabled: Boolean(trouble) }),
        h("p.muted.grow.plan", { role: "status" }, plan && inWords(plan)),
      ),
    );
  }

  return (props) => awaited(() => view(props));
});

/** @param {string} text @param {string} name */
function readOther(text, name) {
  if (name === "name") return text;
  return name === "labels" ? pairsIn(text) : requiredNumber(text, true);
}

/**
 * What was chosen for an experiment.
 * @param {NonNullable<TrainForm["earlier"]>} earlier
 * @returns {Texts}
 */
function textsOf({ experiment, plan }) {
  const chosen = plan.settings.filter((setting) => setting.chosen);
  return {
    ...Object.fromEntries(chosen.map(({ name, values }) => [name, valuesAsText(values)])),
    runs: String(plan.runs),
    seed: String(plan.seed),
    name: experiment.name,
    labels: pairsAsText(experiment.labels),
  };
}

/** @param {tabq.Plan} plan */
function inWords({ combination_count: count, runs, settings, suggested_snapshot_every }) {
  /** @param {string} name */
  const planned = (name) => settings.find((setting) => setting.name === name);
  /** @param {string} name */
  const most = (name) => Math.max(...(planned(name)?.values ?? [0]).map(Number));
  const budgets = [
    ["episodes", "episode"],
    ["steps", "step"],
  ].flatMap(([name, noun]) => (most(name) ? counted(most(name), noun) : []));
  const mayStopEarly = most("until_optimal") || most("until_settled") || budgets.length > 1;
  const isSwept = ["episodes", "steps"].some((name) => (planned(name)?.values.length ?? 0) > 1);
  const every = planned("snapshot_every")?.chosen
    ? most("snapshot_every")
    : suggested_snapshot_every;
  return [
    count > 1 && `${number(count)} combinations × ${counted(runs, "seed")} = `,
    counted(count * runs, "run"),
    ` of ${mayStopEarly || isSwept ? "up to " : ""}${budgets.join(" or ")}`,
    budgets.length > 1 && ", whichever comes first",
    every > 0 && `, with a snapshot every ${every > 1 ? counted(every, "episode") : "episode"}`,
  ];
}
