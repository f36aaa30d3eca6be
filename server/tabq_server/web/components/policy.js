// A Q-table with its evaluation: on the map where there is one, and in rows otherwise.

import { fill, h } from "../dom.js";
import { csvButton, save } from "../downloads.js";
import { button, card } from "../widgets.js";
import { onMap } from "./policy-map.js";
import { inRows } from "./policy-table.js";
import { scoreStats, verdict } from "./scores.js";

/**
 * A view that is empty until `show` fills it.
 * @param {tabq.World} world
 * @param {string} fileName For downloads, without an ending.
 * @param {Content} [controls] They go on top, where they stay put.
 */
export function policyView(world, fileName, controls) {
  const display = world.grid.length ? onMap(world) : inRows();
  const { canvas } = display;
  const scores = h("div.stack");
  /** @type {Resource} */
  let shownTable;
  const savePicture = () => canvas?.toBlob((png) => png && save(`${fileName}.png`, png));
  const downloads = h(
    "div.row.downloads",
    { hidden: true },
    csvButton("Q-table as CSV", `${fileName}.csv`, () => shownTable),
    canvas && button("Map as PNG", savePicture),
  );
  const element = h(
    "div.columns",
    h("section.card.stack.stage", controls, display.main),
    h("div.stack", card(null, scores), display.aside, downloads),
  );

  /**
   * @param {tabq.QTable} qTable
   * @param {tabq.Evaluation} evaluation
   * @param {Resource} source Where the table came from, to download it.
   */
  function show(qTable, evaluation, source) {
    shownTable = source;
    downloads.hidden = false;
    fill(scores, scoreStats(evaluation), verdict(evaluation));
    display.show(qTable, evaluation);
  }
  return { element, show };
}
