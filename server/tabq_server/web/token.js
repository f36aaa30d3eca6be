// The server's token. It is asked for over the page, which stays as it is meanwhile.

import { redraw } from "./view.js";

const KEY = "tabq-token";

/** @type {(() => void)[]} Each lets a refused request go on. */
let waiting = [];

export const token = () => sessionStorage.getItem(KEY);

/** It settles once the user has given one. @returns {Promise<void>} */
export function askForToken() {
  redraw();
  return new Promise((resolve) => waiting.push(resolve));
}

/** Why a token is wanted, if one is. */
export function tokenTrouble() {
  if (!waiting.length) return undefined;
  return token() ? "refused" : "missing";
}

/** @param {string} given */
export function giveToken(given) {
  sessionStorage.setItem(KEY, given);
  for (const goOn of waiting) goOn();
  waiting = [];
}
