// Experiments, the newest first: found by name, label or status, and ticked to be compared.

import { address, addressOf, remember } from "../address.js";
import { button, field, input, select, tickBox } from "../controls.js";
import { counted, dateAndTime, experimentName, number, percentDone, titleOf } from "../format.js";
import * as resources from "../resources.js";
import { h } from "../view.js";
import { badge, empty, htmlTable } from "../widgets.js";
import { experimentLink, labelLinks, link } from "./links.js";
import { firstPageOf, paged } from "./paging.js";

const STATUSES = ["running", "succeeded", "failed", "cancelled", "interrupted"];

/** @param {number} size Of a page. @param {string} [world] An id, to list only that world's. */
export function experimentList(size, world) {
  const { search, showing: status } = address.query;
  /** @param {Fields} changes */
  const filter = (changes) => remember({ ...changes, ...firstPageOf("experiments") });
  const statuses = [["", "Any"], ...STATUSES.map((one) => [one, titleOf(one)])];
  const hints = { type: "search", placeholder: "name, label or number" };
  const advice =
    search || status
      ? "No experiment matches."
      : ["No experiments yet. ", link("", "", "Choose a world"), " and train on it."];
  return [
    h(
      "div.fields.roomy",
      field({
        label: "Find an experiment",
        control: input(search, (text) => filter({ search: text }), hints),
      }),
      field({
        label: "Showing",
        control: select(statuses, status, (one) => filter({ showing: one })),
      }),
    ),
    paged({
      name: "experiments",
      size,
      resource: (paging) =>
        resources.experiments({ world, search: search?.trim(), status, ...paging }),
      itemsOf: (page) => page.experiments,
      view: (page) =>
        page.experiments.length ? [experimentsTable(page, !world), comparing()] : empty(advice),
    }),
  ];
}

const tickedIds = () => address.query.ticked?.split(",") ?? [];

/**
 * Only those on one world can be compared, so the address has that too.
 * @param {tabq.Experiment} experiment
 */
function tick(experiment) {
  const id = String(experiment.id);
  const others = tickedIds().filter((other) => other !== id);
  const isTicked = tickedIds().includes(id);
  const isElsewhere = !isTicked && others.length > 0 && address.query.on !== experiment.world;
  /** @param {boolean} checked */
  function onChange(checked) {
    const ticked = checked ? [...others, id] : others;
    remember({ ticked: ticked.join(), on: ticked.length ? experiment.world : undefined });
  }
  return tickBox(isTicked, onChange, {
    "aria-label": `Compare ${experimentName(experiment)}`,
    disabled: isElsewhere,
    title: isElsewhere && "It is on another world, so its scores can't be compared.",
  });
}

function comparing() {
  const ids = tickedIds();
  const href = addressOf("compare", "", { experiments: ids.join() });
  return h(
    "div.row.comparing",
    ids.length > 1
      ? h("a.button.primary", { href }, `Compare ${counted(ids.length, "experiment")}`)
      : h("small", "Tick two or more on the same world to compare them."),
    ids.length > 0 &&
      button("Untick all", () => remember({ ticked: "", on: "" }), { class: "minor" }),
  );
}

/** @param {tabq.ListExperimentsResponse} page @param {boolean} namesWorlds */
function experimentsTable({ experiments, world_names }, namesWorlds) {
  /** @param {tabq.Experiment} experiment */
  const worldOf = ({ world }) => h("span.name", link("worlds", world, world_names[world] ?? world));
  /** @param {tabq.Experiment} experiment */
  const status = ({ status, progress }) => [
    badge(status),
    status === "running" && h("small", ` ${percentDone(progress)}`),
  ];
  /** @param {tabq.Experiment} experiment */
  const named = (experiment) => [
    h("span.name", experimentLink(experiment), labelLinks(experiment.labels)),
    namesWorlds && h("small.aside.if-narrow", worldOf(experiment)),
  ];
  /** @param {tabq.Experiment} experiment */
  const swept = ({ swept }) => h("span.name", swept.join(", ").replaceAll("_", " "));
  /** @type {(Column<tabq.Experiment> | false)[]} */
  const columns = [
    { title: h("span.unseen", "Compare"), content: tick },
    { title: "Experiment", content: named },
    namesWorlds && { title: "World", only: "wide", content: worldOf },
    { title: "Status", content: status },
    { title: "Runs", numeric: true, only: "wide", content: (one) => number(one.run_count) },
    { title: "Sweeps", only: "wide", content: swept },
    { title: "Started", only: "wide", content: (one) => dateAndTime(one.create_time) },
  ];
  return htmlTable("The experiments", columns, experiments, (one) => one.id);
}
