// Where to start, and what is stored.

import { addressOf } from "../address.js";
import { get, getWorld } from "../api.js";
import { pictureOf } from "../components/map.js";
import { caveats } from "../components/scores.js";
import { fill, h } from "../dom.js";
import { counted, experimentName, moment, number, worldFacts, worldName } from "../format.js";
import { action, badge, card, empty, heading, reporting, table } from "../widgets.js";

const PAGE_SIZE = 10;

export async function homePage() {
  /** @type {[tabq.ListPresetsResponse, Content]} */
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

/** @param {tabq.Preset} preset */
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

function worldList() {
  /** @type {Column<tabq.World>[]} */
  const columns = [
    { title: "World", content: (world) => [worldLink(world), caveats(world)] },
    { title: "About", content: worldFacts },
    { title: "Stored", content: (world) => moment(world.create_time) },
  ];
  return growingList("worlds", {}, columns);
}

/** @param {tabq.World} world */
export const worldLink = (world) =>
  h("a", { href: addressOf("worlds", world.id) }, worldName(world));

/**
 * @param {string} [world] An id, to list only that world's.
 */
export function experimentList(world) {
  /** @type {Map<string, Promise<tabq.World>>} Each world is fetched once. */
  const worlds = new Map();
  /** @param {string} id */
  function linkTo(id) {
    const fetched = worlds.get(id) ?? getWorld(id);
    worlds.set(id, fetched);
    const link = h("span");
    reporting(link, async () => fill(link, worldLink(await fetched)));
    return link;
  }
  /** @type {(Column<tabq.Experiment> | false)[]} */
  const columns = [
    {
      title: "Experiment",
      content: (one) => h("a", { href: addressOf("experiments", one.id) }, experimentName(one)),
    },
    !world && { title: "World", content: (one) => linkTo(one.world) },
    { title: "Status", content: (one) => badge(one.status) },
    { title: "Runs", numeric: true, content: (one) => number(one.run_count) },
    { title: "Compares", content: (one) => one.swept.join(", ").replaceAll("_", " ") },
    { title: "Started", content: (one) => moment(one.create_time) },
  ];
  return growingList("experiments", { world }, columns);
}

/**
 * The newest items as a table with a button for more, or null if there are none.
 * @template Item
 * @param {"worlds" | "experiments"} kind
 * @param {Fields} query
 * @param {(Column<Item> | false)[]} columns
 */
async function growingList(kind, query, columns) {
  /** @type {Item[]} */
  const items = [];
  const body = h("div");
  const footer = h("div.row", action("Show more", grow));
  let token = "";

  async function grow() {
    const page = await get(`v1/${kind}`, {
      ...query,
      page_size: PAGE_SIZE,
      page_token: token,
    });
    items.push(...page[kind]);
    fill(body, table(`The ${kind}`, columns, items));
    token = page.next_page_token;
    footer.hidden = !token;
  }

  await grow();
  return items.length ? [body, footer] : null;
}
