// A world from a file.

import { post } from "../api.js";
import { worldOptions } from "../components/forms.js";
import { h } from "../dom.js";
import { action, card, field, heading } from "../widgets.js";
import { openWorld } from "./world.js";

const MAP = "S..#....\n.H.#.##.\n......#G";
const TABLE = `state,action,next_state,probability,reward,done
new,run,new,0.9,10,
new,run,worn,0.1,10,
worn,repair,new,1,-5,
worn,sell,sold,1,20,true`;

export async function uploadPage() {
  const options = await worldOptions(["name", "start", "goal"]);
  const chooser = h("input", { type: "file", required: true });

  async function upload() {
    const [file] = chooser.files ?? [];
    // A browser can't send a file that has changed since it was chosen, as after fixing an error.
    const bytes = await file.arrayBuffer().catch(() => {
      chooser.value = "";
      throw new Error(`${file.name} has changed or can't be read. Choose it again.`);
    });
    const query = { ...options.read(form), file_name: file.name };
    openWorld(await post("v1/worlds:upload", new Blob([bytes]), query));
  }

  const form = h(
    "form.stack",
    field("File", chooser),
    options.fields,
    h("div.row", action("Create the world", upload, "primary")),
  );
  return [
    heading("Upload a file", "A map, a table of transitions or a log, as text, CSV or Excel."),
    h(
      "div.halves",
      card(null, form),
      h(
        "div.stack",
        card(
          "A map",
          h("pre", MAP),
          h(
            "small",
            "S start, G goal, # wall, H pit, C cliff. Moving AI and Pacman maps work too.",
          ),
        ),
        card(
          "A table",
          h("pre", TABLE),
          h(
            "small",
            "One row for each outcome. Without probabilities, it is a log of observed steps.",
          ),
        ),
      ),
    ),
  ];
}
