// A field for each setting, and what those fields hold as the settings of a request.

import { field, input, select, tickBox } from "../controls.js";
import { setting as shown, titleOf } from "../format.js";
import { itemsIn, numberIn, readFields, requiredNumber } from "../typing.js";
import { h } from "../view.js";
import { isNumeric, isWhole } from "./schemas.js";

const YES_OR_NO = [
  ["true", "Yes"],
  ["false", "No"],
  ["true, false", "Both"],
];

/** A setting's values as its field holds them. @param {Value[]} values */
export const valuesAsText = (values) => values.join(", ");

/** @param {string | undefined} text */
const wordsIn = (text) => text?.split(/[, ]+/).filter(Boolean) ?? [];

/** A decay that is a number is a "factor". @param {Value} value */
const choiceOf = (value) => (/^[a-z]/.test(String(value)) ? String(value) : "factor");

/**
 * Whether the user's choices leave no way for a setting to apply. A blank rules nothing out, since
 * only the server knows what it will choose.
 * @param {tabq.Setting} setting
 * @param {Texts} texts
 */
function isRuledOut({ applies }, texts) {
  return Boolean(
    applies?.settings.every((name) => {
      const chosen = wordsIn(texts[name]).map(choiceOf);
      return chosen.length > 0 && !chosen.some((choice) => applies.choices.includes(choice));
    }),
  );
}

/**
 * Whether a setting applies to any of a plan's runs.
 * @param {tabq.Plan | undefined} plan
 * @param {tabq.Setting} setting
 */
export function appliesIn(plan, { applies }) {
  if (!applies) return true;
  const deciding = plan?.settings.filter(({ name }) => applies.settings.includes(name)) ?? [];
  return deciding.some(({ values }) =>
    values.some((one) => applies.choices.includes(choiceOf(one))),
  );
}

/** What a blank field stands for. @param {tabq.Plan | undefined} plan @param {string} name */
function defaultsIn(plan, name) {
  const planned = plan?.settings.find((setting) => setting.name === name && !setting.chosen);
  if (plan && planned && name === "snapshot_every") return [plan.suggested_snapshot_every];
  return planned?.values ?? [];
}

/**
 * The values in the fields: one of a setting is shared by all runs, and several are swept.
 * @param {tabq.Setting[]} all
 * @param {Record<string, Property>} properties
 * @param {Texts} texts
 */
export function readSettings(all, properties, texts) {
  const names = all.filter((setting) => !isRuledOut(setting, texts)).map(({ name }) => name);
  const { values, questions } = readFields(names, texts, (text, name) => {
    const property = properties[name];
    return itemsIn(text, isWhole(property)).map((item) => valueIn(item, property));
  });
  /** @type {tabq.Settings} */
  const settings = {};
  /** @type {Record<string, Value[]>} */
  const sweep = {};
  for (const [name, given] of Object.entries(values)) {
    if (given.length > 1) sweep[name] = given;
    else if (given.length) settings[name] = given[0];
  }
  return { settings, sweep, questions };
}

/** A word is passed on, for the server to judge. @param {string} item @param {Property} property */
function valueIn(item, property) {
  if (property.type === "boolean") return item === "true";
  if (isNumeric(property)) return requiredNumber(item, isWhole(property));
  const value = numberIn(item, false) ?? item;
  return property.type === "string" ? String(value) : value;
}

/**
 * @typedef {object} Form
 * @property {Texts} texts
 * @property {Texts} questions
 * @property {(name: string, text: string) => void} onChange
 * @property {tabq.Plan} [plan] What would be trained, which says what a blank field stands for.
 */

/** @param {tabq.Setting} setting @param {Form} form @param {boolean} [withHelp] */
export function settingField(setting, { texts, questions, onChange, plan }, withHelp) {
  const { name, description, is_flag, choices } = setting;
  const planned = defaultsIn(plan, name);
  const disabled = isRuledOut(setting, texts);
  /** @param {string} text */
  const change = (text) => onChange(name, text);
  if (choices.length) return chips(setting, texts[name], planned, disabled, change);

  const blank = planned.map(shown).join(", ");
  const control = is_flag
    ? select([["", blank ? `Default: ${blank}` : "Default"], ...YES_OR_NO], texts[name], change, {
        disabled,
      })
    : input(texts[name], change, { disabled, placeholder: blank, title: description });
  const help = withHelp ? description : undefined;
  return field({ label: titleOf(name), control, help, question: questions[name] });
}

/**
 * A box to tick for each choice. A setting that also takes a number gets a field for that.
 * @param {tabq.Setting} setting
 * @param {string | undefined} text
 * @param {Value[]} planned
 * @param {boolean} disabled
 * @param {(text: string) => void} change
 */
function chips({ name, choices, accepts }, text, planned, disabled, change) {
  const parts = text?.split(", ") ?? [];
  const ticked = choices.filter((choice) => parts.includes(choice));
  const typed = parts.filter((part) => !choices.includes(part)).join(", ");
  /** @param {string[]} words @param {string} more */
  const changeTo = (words, more) => change(valuesAsText([...words, more].filter(Boolean)));
  const boxes = choices.map((choice) => {
    const others = ticked.filter((other) => other !== choice);
    /** @param {boolean} checked */
    const onChange = (checked) => changeTo(checked ? [...others, choice] : others, typed);
    const isDefault = planned.includes(choice);
    return h(
      "label.chip",
      { class: isDefault && "default", title: isDefault && "It is used unless you tick another." },
      tickBox(ticked.includes(choice), onChange, { name, disabled }),
      choice,
    );
  });
  const hints = { placeholder: "or a factor", "aria-label": `${titleOf(name)} factor`, disabled };
  const factor =
    accepts.includes("factor") && input(typed, (more) => changeTo(ticked, more), hints);
  return h("fieldset.whole", h("legend", titleOf(name)), h("div.chips", boxes, factor));
}
