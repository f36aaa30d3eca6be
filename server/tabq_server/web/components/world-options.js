// The fields for a new world's options, and creating the world.

import { wayOnward } from "../address.js";
import { read } from "../answers.js";
import { field, folded, form, input, workButton } from "../controls.js";
import { titleOf } from "../format.js";
import * as resources from "../resources.js";
import { itemsIn, pairsAsText, pairsIn, readFields, requiredNumber } from "../typing.js";
import { h } from "../view.js";
import { problem } from "../widgets.js";
import { isNumeric, isWhole, propertiesOf } from "./schemas.js";

/** @type {Texts} */
const EXAMPLES = {
  start: "0,0; 2,3",
  start_weights: "9, 1",
  wind: "0, 0, 1",
  legend_text: "~=open:-5; T=goal:50",
  columns: "episode=customer; time=date",
};
const WIDE_OPTIONS = ["columns", "legend_text", "wind"];
const REWARDS = ["step_reward", "goal_reward", "wall_reward", "pit_reward", "cliff_reward"];
export const MAP_OPTIONS = ["slip", ...REWARDS, "wind"];

/** @type {tabq.World | undefined} Only the answer to its creation says that a name has moved. */
let created;

/** @param {tabq.World} world */
export const notesOn = (world) => (created?.id === world.id ? created : world).notes;

/** @param {string} name */
export const optionTitle = (name) => titleOf(name.replace(/_text$/, ""));

/**
 * The options that were given, as their fields hold them.
 * @param {tabq.WorldSpec} [options]
 * @returns {Texts}
 */
export function optionsAsTexts(options) {
  /** @param {unknown} value @returns {string} */
  function asText(value) {
    if (Array.isArray(value)) return value.join(typeof value[0] === "string" ? "; " : ", ");
    if (typeof value !== "object" || !value) return String(value);
    return pairsAsText(
      Object.fromEntries(Object.entries(value).map(([name, member]) => [name, asText(member)])),
    );
  }
  const texts = Object.entries(options ?? {}).map(([name, value]) => [name, asText(value)]);
  return Object.fromEntries(texts.filter(([, text]) => text));
}

/**
 * It reads answers.
 * @param {object} props
 * @param {Content} [props.top] What goes above the fields.
 * @param {string[]} props.first The options that aren't folded away.
 * @param {Record<string, string[]>} props.groups The others, by the titles of their folds.
 * @param {Texts} props.texts
 * @param {(name: string, text: string) => void} props.onChange
 * @param {(options: Fields) => Promise<tabq.World>} props.create
 */
export function worldForm({ top, first, groups, texts, onChange, create }) {
  const properties = propertiesOf("WorldSpec", read(resources.openApi()));
  const names = [first, ...Object.values(groups)].flat();
  const { values, questions } = readFields(names, texts, (text, name) =>
    valueIn(text, properties[name]),
  );

  /** @param {string[]} group */
  const fieldsFor = (group) => h("div.fields", group.map(fieldFor));
  /** @param {string} name */
  function fieldFor(name) {
    const isWide = WIDE_OPTIONS.includes(name);
    const placeholder = EXAMPLES[name] && `such as ${EXAMPLES[name]}`;
    const control = input(texts[name], (text) => onChange(name, text), { placeholder });
    const help = properties[name].description?.replace(/^In a grid, (.)/, (_, first) =>
      first.toUpperCase(),
    );
    return field({ label: optionTitle(name), control, help, question: questions[name], isWide });
  }
  async function work() {
    const go = wayOnward();
    created = await create(values);
    go("worlds", created.id);
  }
  const [unclear] = Object.keys(questions);
  return form(
    "form.stack",
    top,
    fieldsFor(first),
    Object.entries(groups).map(([title, group]) =>
      folded({
        title,
        view: () => fieldsFor(group),
        startsOpen: group.some((name) => texts[name]),
      }),
    ),
    unclear && problem(`${optionTitle(unclear)}: ${questions[unclear]}`),
    h(
      "div.row",
      workButton({ text: "Create the world", kind: "primary", work, disabled: Boolean(unclear) }),
    ),
  );
}

/** @param {string} text @param {Property} property @returns {unknown} */
function valueIn(text, property) {
  const { items } = property;
  if (property.type === "object") return pairsIn(text);
  if (!items) return isNumeric(property) ? requiredNumber(text, isWhole(property)) : text;
  const parts = isNumeric(items) ? itemsIn(text, isWhole(items)) : text.split(/\s*;\s*/);
  return parts.filter(Boolean).map((part) => valueIn(part, items));
}
