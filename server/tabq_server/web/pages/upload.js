// A world from a file, or from several that hold one table or log between them.

import { post } from "../api.js";
import { MAP_OPTIONS, worldForm } from "../components/world-options.js";
import { field } from "../controls.js";
import { Question } from "../typing.js";
import { component, h } from "../view.js";
import { awaited, card, heading } from "../widgets.js";

const GROUPS = {
  "For a table or a log": ["columns", "caution"],
  "For a map": [...MAP_OPTIONS, "legend_text"],
  "Endings and limits": ["endings", "start_weights", "max_steps", "horizon"],
};
const EXAMPLES = [
  {
    title: "A map",
    text: "S..#....\n.H.#.##.\n......#G",
    about: "S start, G goal, # wall, H pit, C cliff. Moving AI and Pacman maps work too.",
  },
  {
    title: "A table",
    text: `state,action,next_state,probability,reward,done
new,run,new,0.9,10,
new,run,worn,0.1,10,
worn,repair,new,1,-5,
worn,sell,sold,1,20,true`,
    about: "It has one row for each outcome.",
  },
  {
    title: "A log",
    text: "episode,state,action,reward\n1,new,call,-1\n1,loyal,wait,10\n2,new,wait,0",
    about: "It has one row for each step that was observed, and no probabilities.",
  },
];

export const uploadPage = () => [
  heading("Upload a file", {
    about: "A map, a table of transitions or a log, as text, CSV or Excel.",
  }),
  h(
    "div.halves",
    h("div", card(null, uploadForm({}))),
    h(
      "div.stack",
      EXAMPLES.map(({ title, text, about }) => card(title, h("pre", text), h("small", about))),
    ),
  ),
];

/** @type {(props: {}) => Content} */
const uploadForm = component(() => {
  /** @type {Texts} */
  const texts = {};
  /** @type {HTMLInputElement | undefined} */
  let chooser;

  /** @param {Fields} options */
  async function create(options) {
    const files = await Promise.all([...(chooser?.files ?? [])].map(copyOf));
    if (!files.length) throw new Question("Choose a file first.");
    const [first] = files;
    if (files.length === 1)
      return post("v1/worlds:upload", first, { ...options, file_name: first.name });
    return post("v1/worlds", {
      ...options,
      files: { files: await Promise.all(files.map(asMessage)) },
    });
  }

  /**
   * A browser can't send a file that has changed since it was chosen, as after a fix.
   * @param {File} file
   */
  async function copyOf(file) {
    try {
      return new File([await file.arrayBuffer()], file.name);
    } catch {
      if (chooser) chooser.value = "";
      throw new Question(`${file.name} has changed or can't be read. Choose it again.`);
    }
  }

  /** @param {HTMLInputElement} element */
  const afterDraw = (element) => (chooser = element);
  const control = h("input", { type: "file", multiple: true, afterDraw });
  const view = () =>
    worldForm({
      top: field({
        label: "File",
        control,
        help: "Several files may hold one table or log between them.",
      }),
      first: ["name", "start", "goal"],
      groups: GROUPS,
      texts,
      onChange: (name, text) => (texts[name] = text),
      create,
    });
  return () => awaited(view);
});

/** @param {File} file @returns {Promise<tabq.File>} */
const asMessage = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () =>
      resolve({ name: file.name, content: String(reader.result).split(",")[1] });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file); // which is in base64, after a comma
  });
