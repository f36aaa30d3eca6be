// Runs, sorted, filtered and paged by the server.

import { addressOf, remember } from "../address.js";
import { get, getAll } from "../api.js";
import { fill, h } from "../dom.js";
import { saveResults } from "../downloads.js";
import { number, percent, setting, titleOf } from "../format.js";
import { latestOnly } from "../pacing.js";
import { action, empty, field, pager, reporting, select, table } from "../widgets.js";
import { choicesOf, propertiesOf } from "./forms.js";
import { runLink, standing, totalReward } from "./scores.js";

const PAGE_SIZE = 10;
const ORDERS = ["best", "worst", "newest", "oldest"];
const STATUSES = ["succeeded", "running", "queued", "failed", "cancelled"];
const ALWAYS_SHOWN = ["algorithm"];

/** `scope` names a world or an experiment. `query` is the address's, which keeps the filters. */
export async function leaderboard(scope, query) {
  const properties = await propertiesOf("Settings");
  const titled = (names) => names.map((name) => [name, titleOf(name)]);
  const algorithms = choicesOf(properties.algorithm) || [];
  const choose = (name, choices) => select(choices, query[name], { name });
  const others = Object.keys(properties).filter((name) => name !== "algorithm");
  const form = h(
    "form.fields",
    { onchange: start, onsubmit: (event) => event.preventDefault() },
    field(
      "Order",
      choose(
        "order_by",
        ORDERS.map((order) => [order, `${titleOf(order)} first`]),
      ),
    ),
    field("Status", choose("status", [["", "Any"], ...titled(STATUSES)])),
    field(
      "Trained with",
      choose("algorithm", [["", "Any algorithm"], ...algorithms.map((name) => [name, name])]),
    ),
    field("Where", choose("where", titled(others))),
    field("Equals", h("input", { name: "equals", value: query.equals, placeholder: "anything" })),
  );
  const body = h("div");
  const pages = pager(turn);
  // Tokens only lead onward, so those of the pages before are kept.
  let [earlier, here] = [[], { token: query.page, first: Number(query.first) || 0 }];
  let [next, total] = [null, undefined];

  function wanted() {
    const { order_by, status, algorithm, where, equals } = Object.fromEntries(new FormData(form));
    return { ...scope, order_by, status, settings: { algorithm, [where]: equals.trim() } };
  }

  const load = latestOnly(() =>
    reporting(body, async () => {
      const { token, first } = here;
      next = null;
      const page = await get("v1/runs", { ...wanted(), page_size: PAGE_SIZE, page_token: token });
      total = page.total_size ?? total;
      next = page.next_page_token && { token: page.next_page_token, first: first + PAGE_SIZE };
      const advice = "No run matches. Loosen the filters, or train some more.";
      fill(body, page.runs.length ? runsTable(page.runs, first, scope) : empty(advice));
      pages.update(first, page.runs.length, total, Boolean(next));
    }),
  );

  function moveTo(place) {
    here = place;
    remember({ page: here.token, first: here.first || undefined });
    load();
  }

  function turn(direction) {
    if (direction < 0) moveTo(earlier.pop() ?? { first: 0 });
    else if (next) {
      earlier.push(here);
      moveTo(next);
    }
  }

  function start() {
    earlier = [];
    remember(Object.fromEntries(new FormData(form)));
    moveTo({ first: 0 });
  }

  await load();
  const download = async () => saveResults("runs.csv", await getAll("v1/runs", "runs", wanted()));
  return [form, body, h("div.row", h("div.grow", pages.element), action("Runs as CSV", download))];
}

function runsTable(runs, first, scope) {
  const names = [...new Set(runs.flatMap((run) => Object.keys(run.settings)))];
  const varies = (name) => runs.some((run) => run.settings[name] !== runs[0].settings[name]);
  const shown = names.filter(
    (name) => ALWAYS_SHOWN.includes(name) || (varies(name) && name !== "snapshot_every"),
  );
  const numeric = (title, cell) => ({ title, cell, numeric: true });
  const experiment = (run) =>
    h("a", { href: addressOf("experiments", run.experiment) }, run.experiment);
  const columns = [
    numeric("#", (_, index) => number(first + index + 1)),
    { title: "Run", cell: (run) => runLink(run.id) },
    numeric("Total reward", (run) => h("b", totalReward(run))),
    { title: "Result", cell: standing },
    runs.some((run) => "success_rate" in run) &&
      numeric("Success", (run) => percent(run.success_rate)),
    numeric("Mean steps", (run) => number(run.mean_steps, 4)),
    ...shown.map((name) => ({ title: titleOf(name), cell: (run) => setting(run.settings[name]) })),
    numeric("Seed", (run) => run.seed),
    scope.world && numeric("Experiment", experiment),
  ];
  return table("Leaderboard", columns.filter(Boolean), runs);
}
