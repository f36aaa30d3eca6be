// Form fields made from the API's own description, so that a new setting needs no change here.

import { get } from "../api.js";
import { h } from "../dom.js";
import { titleOf } from "../format.js";
import { field, select } from "../widgets.js";

const LIST_OF_CHOICES = /^\w+(, \w+)* or \w+\.$/;
const SOURCES = ["preset", "grid", "table", "file", "file_name", "transitions", "frame"];
const YES_OR_NO = [
  ["", "Default"],
  ["true", "Yes"],
  ["false", "No"],
];
let description;

export async function propertiesOf(message) {
  description ??= await get("openapi.json");
  return description.components.schemas[message].properties;
}

export const choicesOf = (property) =>
  LIST_OF_CHOICES.test(property.description) && property.description.slice(0, -1).split(/, | or /);

export function schemaField(name, property, attributes = {}) {
  if (choicesOf(property)) {
    const chip = (value) =>
      h(
        "label.chip",
        h("input", { type: "checkbox", name, value, checked: value === attributes.value }),
        value,
      );
    return h(
      "fieldset.whole",
      h("legend", titleOf(name)),
      h("div.chips", choicesOf(property).map(chip)),
    );
  }
  const control =
    property.type === "boolean"
      ? select(YES_OR_NO, "", { name })
      : h("input", { name, autocomplete: "off", ...attributes });
  return field(titleOf(name), control, property.description);
}

/** What can't be read is passed on as it is, for the server to say what is wrong with it. */
export function parsed(word) {
  if (word === "true" || word === "false") return word === "true";
  return Number.isFinite(Number(word)) ? Number(word) : word;
}

export const more = (title, fields) => h("details", h("summary", title), h("div.fields", fields));

/** The fields for a new world's options: those named in `first`, and the rest folded away. */
export async function worldOptions(first, leftOut = []) {
  const properties = await propertiesOf("WorldSpec");
  const names = Object.keys(properties).filter((name) => ![...SOURCES, ...leftOut].includes(name));
  const examples = { start: "0,0; 2,3", wind: "0, 0, 1", legend: "~=open:-5; T=goal:50" };
  const fieldFor = (name) =>
    schemaField(name, properties[name], {
      placeholder: examples[name] && `such as ${examples[name]}`,
    });
  const rest = names.filter((name) => !first.includes(name));

  function read(form) {
    const given = names.map((name) => [name, form.elements[name].value.trim()]);
    return Object.fromEntries(
      given
        .filter(([, text]) => text)
        .map(([name, text]) => [name, option(properties[name], text)]),
    );
  }
  return {
    fields: [h("div.fields", first.map(fieldFor)), more("More options", rest.map(fieldFor))],
    read,
  };
}

function option({ type, items }, text) {
  if (type === "object") return Object.fromEntries(text.split(/\s*;\s*/).map(symbolMeaning));
  if (type === "array") return text.split(items.type === "string" ? /\s*;\s*/ : /[\s,;]+/);
  return text;
}

/** SYMBOL=KIND[:REWARD[:ending]], as on the command line. */
function symbolMeaning(text) {
  const found = text.match(/^(.)=(\w+)(?::([^:]*)(?::(ending|continuing))?)?$/u);
  if (!found) throw new Error(`A legend is written like ~=open:-5; T=goal:50, not "${text}".`);
  const [, symbol, kind, reward, ending] = found;
  return [symbol, { kind, reward, ending: ending && ending === "ending" }];
}
