// A Q-table with its evaluation: on the map where there is one, and as a table otherwise.

import { fill, h } from "../dom.js";
import { save, saveCsv } from "../downloads.js";
import { button, card } from "../widgets.js";
import { cellName } from "./map.js";
import { onMap } from "./policy-map.js";
import { asTable } from "./policy-table.js";
import { scoreStats, verdict } from "./scores.js";

/** `show(qTable, evaluation)` fills it. The `controls` go on top, where they stay put. */
export function policyView(world, fileName, controls) {
  const view = world.grid.length ? onMap(world) : asTable();
  const scores = h("div.stack");
  let shown;
  const downloads = h(
    "div.row.downloads",
    { hidden: true },
    button("Q-table as CSV", () => saveQTable(`${fileName}.csv`, shown)),
    view.canvas &&
      button("Map as PNG", () => view.canvas.toBlob((png) => save(`${fileName}.png`, png))),
  );
  const element = h(
    "div.columns",
    h("section.card.stack.stage", controls, view.main),
    h("div.stack", card(null, scores), view.aside, downloads),
  );

  function show(qTable, evaluation) {
    [shown, downloads.hidden] = [qTable, false];
    fill(scores, scoreStats(evaluation), verdict(evaluation));
    view.show(qTable, evaluation);
  }
  return { element, show };
}

function saveQTable(name, { states, actions, values, policy, grid }) {
  const row = (q, state) => [states[state] ?? cellName(grid, state), ...q, actions[policy[state]]];
  saveCsv(name, ["state", ...actions, "policy"], values.map(row));
}
