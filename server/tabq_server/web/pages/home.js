// Where to start, and what is stored.

import { addressOf } from "../address.js";
import { get, getWorld } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, experimentName, moment, number, worldFacts, worldName } from "../format.js";
import { pictureOf } from "../parts/map.js";
import { caveats } from "../parts/scores.js";
import { action, badge, card, empty, heading, reporting, table } from "../widgets.js";

const PAGE_SIZE = 10;

export async function homePage() {
  const [{ presets }, worlds] = await Promise.all([get("v1/presets"), worldList()]);
  return [
    h(
      "div.row.bottom",
      h(
        "div.grow",
        heading(
          "Choose a world",
          "Train Q-tables on it, score them exactly, and see what they learned.",
        ),
      ),
      h("a.button.primary", { href: "#/paint" }, "Paint a grid"),
      h("a.button", { href: "#/upload" }, "Upload a file"),
    ),
    worlds && card("Stored worlds", worlds),
    h("h2", "Presets"),
    h("div.presets", presets.map(presetCard)),
  ];
}

export async function experimentsPage() {
  const advice = [
    "No experiments yet. ",
    h("a", { href: "#/" }, "Choose a world"),
    " and train on it.",
  ];
  return [heading("Experiments"), card(null, (await experimentList()) ?? empty(advice))];
}

function presetCard({ name, description }) {
  const preview = h("div.preview");
  reporting(preview, async () => {
    const { grid, state_count, actions } = await getWorld(name);
    const size = `${counted(state_count, "state")} × ${counted(actions.length, "action")}`;
    fill(preview, grid.length ? pictureOf(grid, "") : h("span.muted", size));
  });
  return h(
    "a.card.preset",
    { href: addressOf("worlds", name) },
    preview,
    h("h3", name),
    h("small", description),
  );
}

const worldList = () =>
  growingList("worlds", {}, [
    { title: "World", cell: (world) => [worldLink(world), caveats(world)] },
    { title: "About", cell: worldFacts },
    { title: "Stored", cell: (world) => moment(world.create_time) },
  ]);

export const worldLink = (world) =>
  h("a", { href: addressOf("worlds", world.id) }, worldName(world));

export function experimentList(world) {
  const links = new Map();
  function linkTo(id) {
    const cell = h("span");
    if (!links.has(id)) links.set(id, getWorld(id));
    reporting(cell, async () => fill(cell, worldLink(await links.get(id))));
    return cell;
  }
  const columns = [
    {
      title: "Experiment",
      cell: (one) => h("a", { href: addressOf("experiments", one.id) }, experimentName(one)),
    },
    !world && { title: "World", cell: (one) => linkTo(one.world) },
    { title: "Status", cell: (one) => badge(one.status) },
    { title: "Runs", numeric: true, cell: (one) => number(one.run_count) },
    { title: "Compares", cell: (one) => one.swept.join(", ").replaceAll("_", " ") },
    { title: "Started", cell: (one) => moment(one.create_time) },
  ];
  return growingList("experiments", { world }, columns.filter(Boolean));
}

/** The newest items as a table with a button for more, or null if there are none. */
async function growingList(kind, query, columns) {
  const [items, body] = [[], h("div")];
  const footer = h("div.row", action("Show more", grow));
  let page = {};

  async function grow() {
    page = await get(`v1/${kind}`, {
      ...query,
      page_size: PAGE_SIZE,
      page_token: page.next_page_token,
    });
    items.push(...page[kind]);
    fill(body, table(`The ${kind}`, columns, items));
    footer.hidden = !page.next_page_token;
  }

  await grow();
  return items.length ? [body, footer] : null;
}
