// Form fields made from the API's own description, so that a new option needs no change here.

import { get } from "../api.js";
import { h, textsOf } from "../dom.js";
import { titleOf } from "../format.js";
import { field } from "../widgets.js";

// A world's source comes from the painter or from the file, and not from a field.
const SOURCES = ["preset", "grid", "table", "file", "file_name"];
/** @type {Record<string, string>} */
const EXAMPLES = { start: "0,0; 2,3", wind: "0, 0, 1", legend_text: "~=open:-5; T=goal:50" };

/** @type {{components: {schemas: Record<string, {properties: Record<string, Property>}>}}} */
let openApi;

/** A message's fields, by name. @param {string} message */
export async function propertiesOf(message) {
  openApi ??= await get("openapi.json");
  return openApi.components.schemas[message].properties;
}

/** @param {string} name @param {string} [description] @param {string} [placeholder] */
export function textField(name, description, placeholder) {
  const label = titleOf(name.replace(/_text$/, ""));
  return field(label, h("input", { name, autocomplete: "off", placeholder }), description);
}

/** Fields that are folded away at first. @param {string} title @param {Content} fields */
export const more = (title, fields) => h("details", h("summary", title), h("div.fields", fields));

/**
 * The fields for a new world's options, and a function that reads them from their form.
 * @param {string[]} first The options that aren't folded away.
 * @param {string[]} leftOut
 */
export async function worldOptions(first, leftOut = []) {
  const properties = await propertiesOf("WorldSpec");
  const names = Object.keys(properties).filter(
    (name) => canBeTyped(properties[name]) && !SOURCES.includes(name) && !leftOut.includes(name),
  );
  const rest = names.filter((name) => !first.includes(name));

  /** @param {string} name */
  const fieldFor = (name) =>
    textField(name, properties[name].description, EXAMPLES[name] && `such as ${EXAMPLES[name]}`);

  /** @param {HTMLFormElement} form */
  function read(form) {
    const texts = textsOf(form);
    const given = names.filter((name) => texts[name]);
    return Object.fromEntries(given.map((name) => [name, valueIn(texts[name], properties[name])]));
  }
  return {
    fields: [h("div.fields", first.map(fieldFor)), more("More options", rest.map(fieldFor))],
    read,
  };
}

/** Messages and maps can't be typed into one field. @param {Property} property */
const canBeTyped = ({ type }) => type !== undefined && type !== "object";

/**
 * The server reads numbers from text, so only lists need any work.
 * @param {string} text
 * @param {Property} property
 */
function valueIn(text, { items }) {
  if (!items) return text;
  return text.split(items.type === "string" ? /\s*;\s*/ : /[\s,;]+/);
}
