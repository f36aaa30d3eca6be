// The server's answers, as state to draw from. A view reads what it needs as if it were at hand.
// An answer is fetched when it is first read, and kept fresh for as long as some view reads it.

import { Failure, fetchText, messageIn } from "./api.js";
import { redraw } from "./view.js";

const TICK_MILLISECONDS = 100;
const RETRY_MILLISECONDS = 1000;
const PATIENCE_MILLISECONDS = 10_000;
const SPARE_MILLISECONDS = 2000; // for which an unread answer is kept, as its view may be waiting
const REST = 2; // times as long as a fetch took, so that a slow call can't occupy the server

/** Thrown by `read` until the answer has come. The nearest `awaited` catches it. */
export const PENDING = new Error("An answer was read outside of awaited()");

/** @type {Map<string, Entry>} */
const entries = new Map();

class Entry {
  /** @type {any} */
  answer;
  text = "";
  /** @type {Failure | undefined} */
  failure;
  /** @type {AbortController | undefined} It is there while a fetch is under way. */
  fetching;
  /** @type {string | undefined} That of the resource's version, when the answer was asked for. */
  mark;
  fetchedAt = 0;
  duration = 0; // of the last fetch
  isDoubted = false;
  isRead = false; // in the drawing that is under way
  unreadSince = Infinity;

  /** @param {Resource<unknown>} resource */
  constructor(resource) {
    this.resource = resource;
    this.fetch();
  }

  async fetch() {
    const began = performance.now();
    const mark = this.resource.version?.mark;
    this.fetching = new AbortController();
    this.isDoubted = false;
    try {
      const limits = { signal: this.fetching.signal, patience: this.patience() };
      const text = await fetchText(this.resource, limits);
      // The same answer stays the same object, so that what was derived from it is kept.
      if (!text || text !== this.text) this.answer = messageIn(text);
      this.text = text;
      this.failure = undefined;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      this.failure = error;
    } finally {
      if (!this.failure?.isPassing) this.mark = mark;
      this.fetching = undefined;
      this.fetchedAt = performance.now();
      this.duration = this.fetchedAt - began;
      redraw();
    }
  }

  /**
   * How long a poll may take before it is tried anew. A slow server gets longer each time. A first
   * answer that has to be computed, such as a score, may take any time.
   */
  patience() {
    const isPoll = this.resource.freshFor || this.text;
    return isPoll ? PATIENCE_MILLISECONDS + 2 * this.duration : undefined;
  }

  /** Whether what it holds is known to be untrue by now. */
  isOutdated() {
    const { version } = this.resource;
    return this.mark !== version?.mark && !version?.isMoving;
  }

  /** @param {number} now */
  isStale(now) {
    const { version, isComplete, freshFor } = this.resource;
    const age = now - this.fetchedAt;
    if (this.isDoubted) return true;
    if (this.failure?.isPassing) return age > RETRY_MILLISECONDS;
    if (this.isOutdated()) return true;
    if (age < REST * this.duration) return false;
    if (this.mark !== version?.mark) return Boolean(this.failure) || !isComplete?.(this.answer);
    return !this.failure && age > (freshFor?.(this.answer) ?? Infinity);
  }
}

/** @param {Resource<unknown>} resource */
function entryFor(resource) {
  const key = JSON.stringify([resource.path, resource.fields, resource.body]);
  const entry = entries.get(key) ?? new Entry(resource);
  entries.set(key, entry);
  return Object.assign(entry, { resource, isRead: true });
}

/**
 * The latest answer. It throws PENDING until there is one that holds, or else why there is none.
 * @template Answer
 * @param {Resource<Answer>} resource
 * @returns {Answer}
 */
export function read(resource) {
  const { answer, failure } = peek(resource);
  if (answer === undefined) throw failure ?? PENDING;
  return answer;
}

/**
 * The same without throwing. Peeking at several first has them fetched side by side.
 * @template Answer
 * @param {Resource<Answer>} resource
 * @returns {{answer?: Answer, failure?: Failure}}
 */
export function peek(resource) {
  const entry = entryFor(resource);
  const { answer, failure } = entry;
  if (entry.isOutdated()) return failure?.isPassing && !entry.text ? { failure } : {};
  return failure && !failure.isPassing ? { failure } : { answer, failure };
}

const inUse = () => [...entries.values()].filter((entry) => entry.unreadSince === Infinity);

/** Why what is on the page may be out of date, if it may be. */
export const outage = () => inUse().find(({ failure }) => failure?.isPassing)?.failure;

/** Whether some view is still waiting for its first answer. */
export const isLoading = () => inUse().some(({ text, failure }) => !text && !failure);

/** Fetch again all that can change by itself, since it probably has. */
export function refresh() {
  for (const entry of entries.values()) entry.isDoubted ||= Boolean(entry.resource.freshFor);
}

/** For after each drawing. It abandons the requests that no view is waiting for any more. */
export function noteWhatWasRead() {
  for (const [key, entry] of entries) {
    entry.unreadSince = entry.isRead ? Infinity : Math.min(entry.unreadSince, performance.now());
    if (!entry.isRead && entry.fetching) forget(key);
    entry.isRead = false;
  }
}

/** For when a page is left, so that nothing from it can show on the next. */
export function forgetAll() {
  for (const key of entries.keys()) forget(key);
}

/** @param {string} key */
function forget(key) {
  entries.get(key)?.fetching?.abort();
  entries.delete(key);
}

function tick() {
  const now = performance.now();
  for (const [key, { unreadSince }] of entries) {
    if (now - unreadSince > SPARE_MILLISECONDS) forget(key);
  }
  if (document.hidden) return;
  for (const entry of inUse()) if (!entry.fetching && entry.isStale(now)) entry.fetch();
}

setInterval(tick, TICK_MILLISECONDS);
addEventListener("focus", refresh);
