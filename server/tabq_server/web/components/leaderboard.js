// Runs, sorted, filtered and paged by the server.

import { address, remember } from "../address.js";
import { peek } from "../answers.js";
import { field, input, select } from "../controls.js";
import { csvButton } from "../downloads.js";
import { number, percent, titleOf } from "../format.js";
import * as resources from "../resources.js";
import { numberIn, readFields } from "../typing.js";
import { h } from "../view.js";
import { empty, htmlTable } from "../widgets.js";
import { link, runLink } from "./links.js";
import { firstPageOf, paged } from "./paging.js";
import { isWhole, propertiesOf } from "./schemas.js";
import { caveat, margin, resultBadge } from "./scores.js";
import { settingColumns } from "./setting-columns.js";

const PAGE_SIZE = 10;
const ORDERS = ["best", "worst", "newest", "oldest"];
const STATUSES = ["succeeded", "running", "queued", "failed", "cancelled"];

/**
 * @param {{world?: string, experiment?: number}} scope
 * @param {string} name For its file.
 * @param {Version} version It changes whenever the runs may have.
 */
export function leaderboard(scope, name, version) {
  const { order_by, status, algorithm, where = "epsilon" } = address.query;
  const { values, questions } = readFields(["equals"], address.query, (text) => {
    const property = propertiesOf("Settings", peek(resources.openApi()).answer)[where];
    return numberIn(text, isWhole(property)) ?? text;
  });
  const wanted = { ...scope, order_by, status, settings: { algorithm, [where]: values.equals } };
  return [
    filters(where, questions.equals),
    paged({
      name: "runs",
      size: PAGE_SIZE,
      resource: (paging) => resources.runs({ ...wanted, ...paging }, version),
      itemsOf: (page) => page.runs,
      view: (page, first) =>
        page.runs.length
          ? runsTable(page, first, "world" in scope)
          : empty("No run matches. Loosen the filters, or train some more."),
      beside: csvButton("Runs as CSV", `${name}-runs`, resources.runs(wanted)),
    }),
  ];
}

/** @param {string} where The setting to filter by. @param {string} [question] About its value. */
function filters(where, question) {
  const { query } = address;
  const settings = peek(resources.settings()).answer?.settings ?? [];
  /** @param {string} name */
  const setter = (name) => (/** @type {string} */ value) =>
    remember({ [name]: value, ...firstPageOf("runs") });
  /** @param {string} label @param {string} name @param {string[][]} choices */
  const choice = (label, name, choices, chosen = query[name]) =>
    field({ label, control: select(choices, chosen, setter(name)) });

  const orders = ORDERS.map((order) => [order, `${titleOf(order)} first`]);
  const statuses = STATUSES.map((status) => [status, titleOf(status)]);
  const algorithm = settings.find(({ name }) => name === "algorithm");
  const algorithms = algorithm?.choices.map((name) => [name, name]) ?? [];
  const others = settings
    .filter((one) => one !== algorithm)
    .map(({ name }) => [name, titleOf(name)]);
  const equals = input(query.equals, setter("equals"), { placeholder: "anything" });
  return h(
    "div.fields",
    choice("Order", "order_by", orders),
    choice("Status", "status", [["", "Any"], ...statuses]),
    choice("Trained with", "algorithm", [["", "Any algorithm"], ...algorithms]),
    choice("Where", "where", others, where),
    field({ label: "Equals", control: equals, question }),
  );
}

/** @param {tabq.ListRunsResponse} page @param {number} first @param {boolean} namesExperiments */
function runsTable({ runs, swept }, first, namesExperiments) {
  const used = new Set(runs.flatMap((run) => Object.keys(run.settings)));
  /** @param {string} name */
  const varies = (name) => new Set(runs.flatMap((run) => run.settings[name] ?? [])).size > 1;
  const differing = [...used].filter((name) => varies(name) && name !== "snapshot_every");
  /** @param {keyof tabq.Run} score */
  const has = (score) => runs.some((run) => score in run);
  /** @param {tabq.Run} run */
  const total = (run) => [h("b", number(run.total_reward)), margin(run)];
  const scored = runs.find((run) => "total_reward" in run);
  /** @type {(Column<tabq.Run> | false)[]} */
  const columns = [
    { title: "#", numeric: true, only: "wide", content: (_, index) => number(first + index + 1) },
    { title: "Run", content: (run) => runLink(run.id) },
    { title: ["Total reward", scored && caveat(scored)], numeric: true, content: total },
    ...settingColumns([...new Set(["algorithm", ...swept, ...differing])]),
    runs.some(resultBadge) && { title: "Result", content: resultBadge },
    has("success_rate") && {
      title: "Success",
      numeric: true,
      content: (run) => percent(run.success_rate),
    },
    has("average_reward")
      ? { title: "Average reward", numeric: true, content: (run) => number(run.average_reward) }
      : { title: "Mean steps", numeric: true, content: (run) => number(run.mean_steps, 4) },
    { title: "Seed", numeric: true, content: (run) => run.seed },
    namesExperiments && {
      title: "Experiment",
      numeric: true,
      content: ({ experiment }) => link("experiments", experiment, experiment),
    },
  ];
  return htmlTable("Leaderboard", columns, runs, (run) => run.id);
}
