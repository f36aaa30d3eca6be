// Changes to a painted grid, which is a list of rows of symbols.

import { TERRAIN } from "../colors.js";
import { cellOf } from "./drawing.js";

export const LONGEST_PAINTED_SIDE = 40;

/** A grid as it is kept in an address. @param {string[]} grid */
export const gridAsText = (grid) => grid.join("-");

/** The grid in that text, if it holds one. */
export function gridIn(text = "") {
  const rows = text.split("-");
  /** @param {string} row */
  const isSound = (row) =>
    row.length === rows[0].length && [...row].every((symbol) => symbol in TERRAIN);
  return rows[0] && rows.every(isSound) ? rows : undefined;
}

/** @param {string[]} grid @param {number} state @param {string} symbol */
export function painted(grid, state, symbol) {
  const [row, column] = cellOf(grid, state);
  return grid.with(row, [...grid[row]].with(column, symbol).join(""));
}

/** With only its starts and goals left. @param {string[]} grid */
export const cleared = (grid) => grid.map((row) => row.replace(/[^SG]/g, "."));

/**
 * Cut or padded at its right and its bottom. If that cuts off all starts or all goals, one is put
 * in the nearest cell that is left.
 * @param {string[]} grid
 * @param {number} rows
 * @param {number} columns
 */
export function resized(grid, rows, columns) {
  let result = Array.from({ length: rows }, (_, row) =>
    (grid[row] ?? "").slice(0, columns).padEnd(columns, "."),
  );
  for (const symbol of "SG") {
    const cells = result.join("");
    const before = grid.join("").indexOf(symbol);
    if (before < 0 || cells.includes(symbol)) continue;
    const [row, column] = cellOf(grid, before);
    /** @param {number} state */
    const distance = (state) => {
      const [toRow, toColumn] = cellOf(result, state);
      return Math.hypot(toRow - row, toColumn - column);
    };
    const free = [...Array(cells.length).keys()].filter((state) => !"SG".includes(cells[state]));
    const [nearest] = free.sort((one, other) => distance(one) - distance(other));
    if (nearest !== undefined) result = painted(result, nearest, symbol);
  }
  return result;
}
