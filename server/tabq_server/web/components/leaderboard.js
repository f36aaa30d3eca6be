// Runs, sorted, filtered and paged by the server.

import { addressOf, remember } from "../address.js";
import { get, listSettings } from "../api.js";
import { fill, h, textsOf } from "../dom.js";
import { csvButton } from "../downloads.js";
import { number, percent, setting, titleOf } from "../format.js";
import { oneAtATime } from "../pacing.js";
import { empty, field, pager, reporting, select, table } from "../widgets.js";
import { resultBadge, runLink, totalReward } from "./scores.js";

const PAGE_SIZE = 10;
const ORDERS = ["best", "worst", "newest", "oldest"];
const STATUSES = ["succeeded", "running", "queued", "failed", "cancelled"];
const ALWAYS_SHOWN = ["algorithm"];

/** @typedef {{world?: string, experiment?: number}} Scope */
/** @typedef {{token?: string, first: number}} Place A page's token, and its first run's index. */

/**
 * @param {Scope} scope
 * @param {Query} query The address's, which keeps the filters and the page.
 */
export async function leaderboard(scope, query) {
  const form = filterForm(await listSettings(), query);
  form.addEventListener("change", startOver);
  const body = h("div");
  const pages = pager(turn);
  /** @type {Place[]} Tokens only lead onward, so those of the pages before are kept. */
  let earlier = [];
  /** @type {Place} */
  let here = { token: query.page, first: Number(query.first) || 0 };
  /** @type {Place | null} */
  let next = null;
  /** @type {number | undefined} */
  let total;

  function wanted() {
    const { order_by, status, algorithm, where, equals } = textsOf(form);
    return { ...scope, order_by, status, settings: { algorithm, [where]: equals } };
  }

  const load = oneAtATime(() =>
    reporting(body, async () => {
      const { token, first } = here;
      next = null;
      /** @type {tabq.ListRunsResponse} */
      const page = await get("v1/runs", { ...wanted(), page_size: PAGE_SIZE, page_token: token });
      total = page.total_size ?? total;
      if (page.next_page_token) next = { token: page.next_page_token, first: first + PAGE_SIZE };
      const advice = "No run matches. Loosen the filters, or train some more.";
      fill(body, page.runs.length ? runsTable(page.runs, first, scope) : empty(advice));
      pages.update(first, page.runs.length, total, Boolean(next));
    }),
  );

  /** @param {Place} place */
  function moveTo(place) {
    here = place;
    remember({ page: here.token, first: here.first || undefined });
    load();
  }

  /** @param {number} direction */
  function turn(direction) {
    if (direction < 0) moveTo(earlier.pop() ?? { first: 0 });
    else if (next) {
      earlier.push(here);
      moveTo(next);
    }
  }

  function startOver() {
    earlier = [];
    remember(textsOf(form));
    moveTo({ first: 0 });
  }

  await load();
  const download = csvButton("Runs as CSV", "runs.csv", () => ({
    path: "v1/runs",
    fields: wanted(),
  }));
  return [form, body, h("div.row", h("div.grow", pages.element), download)];
}

/** @param {tabq.Setting[]} settings @param {Query} query */
function filterForm(settings, query) {
  /** @param {string} name @param {string[][]} choices */
  const choose = (name, choices) => select(choices, query[name], { name });
  const orders = ORDERS.map((order) => [order, `${titleOf(order)} first`]);
  const statuses = STATUSES.map((status) => [status, titleOf(status)]);
  const algorithm = settings.find(({ name }) => name === "algorithm");
  const algorithms = algorithm?.choices.map((name) => [name, name]) ?? [];
  const others = settings
    .filter((other) => other !== algorithm)
    .map(({ name }) => [name, titleOf(name)]);
  const form = h(
    "form.fields",
    field("Order", choose("order_by", orders)),
    field("Status", choose("status", [["", "Any"], ...statuses])),
    field("Trained with", choose("algorithm", [["", "Any algorithm"], ...algorithms])),
    field("Where", choose("where", others)),
    field("Equals", h("input", { name: "equals", value: query.equals, placeholder: "anything" })),
  );
  form.addEventListener("submit", (event) => event.preventDefault());
  return form;
}

/** @param {tabq.Run[]} runs @param {number} first @param {Scope} scope */
function runsTable(runs, first, scope) {
  const names = [...new Set(runs.flatMap((run) => Object.keys(run.settings)))];
  /** @param {string} name */
  const varies = (name) => runs.some((run) => run.settings[name] !== runs[0].settings[name]);
  /** @type {Column<tabq.Run>[]} */
  const settingColumns = names
    .filter((name) => ALWAYS_SHOWN.includes(name) || (varies(name) && name !== "snapshot_every"))
    .map((name) => ({ title: titleOf(name), content: (run) => setting(run.settings[name]) }));
  /** @param {tabq.Run} run */
  const experimentLink = ({ experiment }) =>
    h("a", { href: addressOf("experiments", experiment) }, experiment);
  const hasGoals = runs.some((run) => "success_rate" in run);
  /** @type {(Column<tabq.Run> | false)[]} */
  const columns = [
    { title: "#", numeric: true, content: (_, index) => number(first + index + 1) },
    { title: "Run", content: (run) => runLink(run.id) },
    { title: "Total reward", numeric: true, content: (run) => h("b", totalReward(run)) },
    { title: "Result", content: resultBadge },
    hasGoals && { title: "Success", numeric: true, content: (run) => percent(run.success_rate) },
    { title: "Mean steps", numeric: true, content: (run) => number(run.mean_steps, 4) },
    ...settingColumns,
    { title: "Seed", numeric: true, content: (run) => run.seed },
    "world" in scope && { title: "Experiment", numeric: true, content: experimentLink },
  ];
  return table("Leaderboard", columns, runs);
}
