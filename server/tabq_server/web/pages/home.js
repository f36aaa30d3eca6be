// Where to start, and what is stored.

import { addressOf } from "../address.js";
import { peek, read } from "../answers.js";
import { worldLink } from "../components/links.js";
import { bareScene, picture } from "../components/map.js";
import { paged } from "../components/paging.js";
import { simulatorOf, simulatorPicture } from "../components/simulators.js";
import { counted, dateAndTime, worldFacts } from "../format.js";
import * as resources from "../resources.js";
import { h } from "../view.js";
import { awaited, card, heading, htmlTable } from "../widgets.js";

const PAGE_SIZE = 10;

export function homePage() {
  const stored = peek(resources.worlds({ page_size: PAGE_SIZE })).answer?.worlds ?? [];
  return [
    heading("Choose a world", {
      about: "Train Q-tables on it, score them honestly, and see what they learned.",
      buttons: [
        h("a.button.primary", { href: "#/paint" }, "Paint a grid"),
        h("a.button", { href: "#/upload" }, "Upload a file"),
      ],
    }),
    stored.length > 0 && card("Stored worlds", worldList()),
    h("h2", "Presets"),
    awaited(() => h("div.presets", read(resources.presets()).presets.map(presetCard))),
  ];
}

/** @param {tabq.Preset} preset */
function presetCard({ name, description }) {
  const world = peek(resources.preset(name)).answer;
  return h(
    "a.card.preset",
    { href: addressOf("worlds", name) },
    h("div.preview", { "aria-hidden": true }, world && preview(world)),
    h("h3", name),
    h("small", description),
  );
}

/** @param {tabq.World} world */
function preview(world) {
  const simulator = simulatorOf(world);
  if (simulator) return simulatorPicture(simulator, "");
  if (world.grid.length) return picture({ name: "", scene: bareScene(world) });
  const size = [counted(world.state_count, "state"), counted(world.actions.length, "action")];
  return h("span.muted", size.join(" × "));
}

function worldList() {
  /** @param {tabq.World} world */
  const named = (world) => [
    h("span.name.long", worldLink(world)),
    h("small.aside.if-narrow", worldFacts(world)),
  ];
  /** @type {Column<tabq.World>[]} */
  const columns = [
    { title: "World", content: named },
    { title: "About", only: "wide", content: worldFacts },
    { title: "Stored", only: "wide", content: (world) => dateAndTime(world.create_time) },
  ];
  return paged({
    name: "worlds",
    size: PAGE_SIZE,
    resource: resources.worlds,
    itemsOf: (page) => page.worlds,
    view: (page) => htmlTable("The worlds", columns, page.worlds, (world) => world.id),
  });
}
