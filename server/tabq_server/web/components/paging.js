// Long lists, a page at a time. The page that is shown is kept in the address.

import { address, remember } from "../address.js";
import { peek, read } from "../answers.js";
import { button } from "../controls.js";
import { number } from "../format.js";
import { clamp } from "../numbers.js";
import { component, h } from "../view.js";
import { awaited } from "../widgets.js";

/**
 * Buttons to turn pages, and where the reader is. There are none if one page is all.
 * @param {{first: number, shown: number, total?: number}} place `first` is an index.
 * @param {(() => void) | false} back
 * @param {(() => void) | false} onward
 */
export function pager({ first, shown, total }, back, onward, backText = "Previous") {
  if (!back && !onward) return null;
  /**
   * A button that is really disabled loses the focus.
   * @param {string} text
   * @param {typeof back} turn
   */
  const turner = (text, turn) =>
    button(text, turn || (() => {}), { class: "minor", "aria-disabled": !turn });
  const place = [
    number(first + 1),
    shown > 1 && ` to ${number(first + shown)}`,
    total !== undefined && ` of ${number(total)}`,
  ];
  const where = shown > 0 && h("span.muted", { role: "status" }, place);
  return h("div.row.grow", turner(backText, back), turner("Next", onward), where);
}

/** The changes to the address that take a list back to its first page. @param {string} name */
export const firstPageOf = (name) => ({ [`${name}_page`]: undefined, [`${name}_from`]: undefined });

/**
 * One page of items that are all at hand.
 * @template Item
 * @param {string} name The list's, in the address.
 * @param {Item[]} items
 * @param {number} size
 */
export function pageOf(name, items, size) {
  const lastPage = Math.max(Math.ceil(items.length / size) - 1, 0);
  const asked = Math.floor((Number(address.query[`${name}_from`]) || 0) / size);
  const first = size * clamp(asked, 0, lastPage);
  const shown = items.slice(first, first + size);
  /** @param {number} from */
  const turnTo = (from) => () => remember({ [`${name}_from`]: from || undefined });
  const buttons = pager(
    { first, shown: shown.length, total: items.length },
    first > 0 && turnTo(first - size),
    first + size < items.length && turnTo(first + size),
  );
  return { first, shown, buttons };
}

/**
 * @template Page
 * @typedef {object} List
 * @property {string} name The list's, in the address.
 * @property {number} size
 * @property {(paging: Fields) => Resource<Page>} resource
 * @property {(page: Page) => unknown[]} itemsOf
 * @property {(page: Page, first: number) => Content} view
 * @property {Content} [beside] What goes in the row of its buttons.
 */

/** @type {(list: List<any>) => Content} */
const pagedList = component(() => {
  /** @type {Map<number, string>} Tokens only lead onward, so those of earlier pages are kept. */
  const tokens = new Map();

  /** @param {List<{next_page_token: string, total_size?: number}>} list */
  function onePage({ name, size, resource, itemsOf, view, beside }) {
    const token = address.query[`${name}_page`];
    const first = token ? Number(address.query[`${name}_from`]) || 0 : 0;
    // Only the first page says how many items there are.
    const total = peek(resource({ page_size: size })).answer?.total_size;
    const page = read(resource({ page_size: size, page_token: token }));
    if (!token) tokens.clear();
    tokens.set(first, token).set(first + size, page.next_page_token);

    /** @param {number} from */
    const turnTo = (from) => () =>
      remember({ [`${name}_page`]: tokens.get(from), [`${name}_from`]: from || undefined });
    const previous = tokens.has(first - size) ? first - size : 0;
    const buttons = pager(
      { first, shown: itemsOf(page).length, total },
      Boolean(token) && turnTo(previous),
      Boolean(page.next_page_token) && turnTo(first + size),
      previous < first - size ? "First" : "Previous",
    );
    return [view(page, first), (buttons || beside) && h("div.row.end", buttons, beside)];
  }

  return (list) => awaited(() => onePage(list));
});

/**
 * A list that the server sends a page at a time.
 * @template {{next_page_token: string}} Page
 * @param {List<Page>} list
 */
export const paged = (list) => pagedList(list);
