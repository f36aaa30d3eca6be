// Addresses such as #/runs/7?episode=20. What a page shows is kept there, so it can be shared.

import { redraw } from "./view.js";

const MILLISECONDS_BETWEEN_WRITES = 120; // browsers refuse a burst, as from a dragged slider

/** Where the user is. The browser's own address may be a little behind it. */
export let address = parsed(location.hash);
let written = location.hash;
let isResting = false;
/** How often the user has gone to another address. */
export let visits = 0;

/** @param {string} hash @returns {{page: string, key: string, query: Texts}} */
function parsed(hash) {
  const { pathname, searchParams } = new URL(`tabq://page/${hash.replace(/^#\/*/, "")}`);
  const [, page, key = ""] = pathname.split("/");
  // Unlike decodeURIComponent, this takes a stray % as it is.
  const decoded = new URLSearchParams(`key=${key.replace(/[+&]/g, encodeURIComponent)}`).get("key");
  return { page, key: decoded ?? "", query: Object.fromEntries(searchParams) };
}

/** @param {string} page @param {string | number} key @param {Fields} query */
export function addressOf(page, key = "", query = {}) {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== "") parameters.set(name, String(value));
  }
  const path = key === "" ? page : `${page}/${encodeURIComponent(key)}`;
  return parameters.size ? `#/${path}?${parameters}` : `#/${path}`;
}

/**
 * Take this before slow work, for going on to its result. That does nothing if the user has gone
 * elsewhere meanwhile.
 * @returns {(page: string, key?: string | number) => void}
 */
export function wayOnward() {
  const visit = visits;
  return (page, key) => {
    if (visits === visit) location.hash = addressOf(page, key);
  };
}

/** @param {() => void} listener Called when the user has gone to another address. */
export function onVisit(listener) {
  addEventListener("hashchange", () => {
    written = location.hash;
    address = parsed(written);
    visits += 1;
    listener();
  });
}

/** Change what the page shows. What is undefined or empty is taken out. @param {Fields} changes */
export function remember(changes) {
  address = parsed(addressOf(address.page, address.key, { ...address.query, ...changes }));
  if (!isResting) write();
  redraw();
}

function write() {
  const hash = addressOf(address.page, address.key, address.query);
  const isLeaving = location.hash !== written;
  isResting = hash !== written && !isLeaving;
  if (!isResting) return;
  history.replaceState(null, "", hash);
  written = location.hash;
  setTimeout(write, MILLISECONDS_BETWEEN_WRITES);
}
