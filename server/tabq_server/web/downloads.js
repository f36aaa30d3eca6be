// Files to save. They are made in the page, since a plain link can't carry the token.

import { h } from "./dom.js";

const FORMULA = /^(?:(?!-\d+(?:\.\d+)?$)\s*[=+\-@]|[\t\r])/;
const BYTE_ORDER_MARK = "\ufeff"; // without which Excel garbles accents

export function save(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function saveCsv(name, header, rows) {
  const lines = [header, ...rows].map((row) => `${row.map(cell).join(",")}\r\n`);
  save(name, BYTE_ORDER_MARK + lines.join(""));
}

/** Runs or a summary's rows: their own fields, then their settings. */
export function saveResults(name, results) {
  const namesIn = (part) => {
    const names = new Set();
    for (const result of results) Object.keys(part(result)).forEach((key) => names.add(key));
    return [...names];
  };
  const own = namesIn((result) => result).filter((key) => !/^settings$|_curve$/.test(key));
  const used = namesIn((result) => result.settings);
  saveCsv(
    name,
    [...own, ...used.map((key) => (own.includes(key) ? `budget_${key}` : key))],
    results.map((one) => [...own.map((key) => one[key]), ...used.map((key) => one.settings[key])]),
  );
}

/** A spreadsheet would run text that looks like a formula; an apostrophe keeps it text. */
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = FORMULA.test(value) ? `'${value}` : value;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
