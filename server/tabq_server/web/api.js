// Requests to the REST API. None stays open, since a browser has few connections for all its tabs.

import { askForToken, token } from "./token.js";

const UNREACHABLE = 0;
const PASSING = [UNREACHABLE, 500, 502, 503, 504];

/** Why a request wasn't answered, with its HTTP status. */
export class Failure extends Error {
  /** @param {{code: number, message: string}} details */
  constructor({ code, message }) {
    super(message);
    this.code = code;
    /** Whether the same request may well succeed later. */
    this.isPassing = PASSING.includes(code);
  }
}

/** @typedef {{signal?: AbortSignal, patience?: number}} Limits `patience` is in milliseconds. */

/** The answer as text. @param {Resource<unknown>} resource @param {Limits} [limits] */
export async function fetchText({ path, fields, body }, limits) {
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  return (await send(path, fields, { ...options, ...limits })).text();
}

/** What isn't JSON comes from something in between, such as a proxy. @param {string} text */
export function messageIn(text) {
  try {
    return JSON.parse(text);
  } catch {
    throw new Failure({ code: UNREACHABLE, message: "The answer that came wasn't from tabq." });
  }
}

/** @template Answer @param {Resource<Answer>} resource @returns {Promise<Answer>} */
export const fetchOnce = async (resource) => messageIn(await fetchText(resource));

/** @param {Resource<unknown>} resource */
export const fetchCsv = ({ path, fields }) =>
  send(path, fields, { headers: { Accept: "text/csv" } });

/**
 * @param {string} path
 * @param {Fields | Blob} message The body: a message, or a file to send as it is.
 * @param {Fields} query
 */
export async function post(path, message = {}, query = {}) {
  const body = message instanceof Blob ? message : JSON.stringify(message);
  return messageIn(await (await send(path, query, { method: "POST", body })).text());
}

/**
 * What is gone already, as after an answer that was lost, counts as deleted.
 * @param {string} path
 * @param {Fields} [query]
 */
export async function remove(path, query) {
  try {
    await send(path, query, { method: "DELETE" });
  } catch (error) {
    if (!(error instanceof Failure && error.code === 404)) throw error;
  }
}

/**
 * The answer's body. If the token is refused, it waits for another and tries again.
 * @param {string} path
 * @param {Fields} query
 * @param {RequestInit & Limits} options
 * @returns {Promise<Blob>}
 */
async function send(path, query = {}, options = {}) {
  const offered = token();
  const headers = new Headers(options.headers);
  if (offered) headers.set("Authorization", `Bearer ${offered}`);
  const url = `${path}?${new URLSearchParams(parameters(query))}`;
  // The time is for each try, so that it doesn't run out while the user looks for a token.
  const timeout = options.patience ? AbortSignal.timeout(Math.ceil(options.patience)) : undefined;
  const signal = AbortSignal.any([options.signal, timeout].flatMap((one) => one ?? []));
  const response = await fetch(url, { ...options, headers, signal }).catch(lostConnection);
  const body = await response.blob().catch(lostConnection);
  if (response.ok) return body;
  if (response.status !== 401) throw await failureIn(body, response.status);
  if (token() === offered) await askForToken();
  return send(path, query, options);
}

/** @param {Blob} body @param {number} code */
async function failureIn(body, code) {
  const isOurs = body.type.startsWith("application/json"); // a proxy's errors aren't
  const { error } = isOurs ? messageIn(await body.text()) : {};
  return new Failure(error ?? { code, message: `The server answered ${code}.` });
}

/** @param {Error} cause @returns {never} */
function lostConnection(cause) {
  const message =
    cause.name === "TimeoutError"
      ? "The server isn't answering."
      : "The server can't be reached. Check that tabq serve is running.";
  throw new Failure({ code: UNREACHABLE, message });
}

/**
 * { settings: { epsilon: 0.1 } } as settings.epsilon=0.1, and a list as a repeated name.
 * @param {unknown} value
 * @returns {[string, string][]}
 */
function parameters(value, name = "") {
  // In columns, a blank says that no column has that role.
  const isBlank = value === "" && !name.startsWith("columns.");
  if (value === undefined || value === null || isBlank) return [];
  if (Array.isArray(value)) return value.flatMap((item) => parameters(item, name));
  if (typeof value !== "object") return [[name, String(value)]];
  return Object.entries(value).flatMap(([key, member]) =>
    parameters(member, name ? `${name}.${key}` : key),
  );
}
