// The REST API. Leaving a page abandons its requests.

const TOKEN = "tabq-token";
const LARGEST_PAGE = 2000;
let visit = new AbortController();

/** An error with an HTTP status. */
export class Refusal extends Error {
  /** @param {{code: number, message: string}} details */
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

export function abandonRequests() {
  visit.abort();
  visit = new AbortController();
}

/** @param {unknown} error */
export const wasAbandoned = (error) => error instanceof Error && error.name === "AbortError";

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
/** @param {string} token */
export const keepToken = (token) => sessionStorage.setItem(TOKEN, token);

/** @param {string} path @param {Fields} [fields] */
export const get = async (path, fields) => (await send(path, fields)).json();

/** @param {Resource} resource */
export async function getCsv({ path, fields }) {
  const response = await send(path, fields, { headers: { Accept: "text/csv" } });
  return response.blob();
}

/** @param {string} key A world's name or id. */
export const worldPath = (key) => `v1/worlds/${encodeURIComponent(key)}`;

/** @param {string} key @returns {Promise<tabq.World>} */
export const getWorld = (key) => get(worldPath(key));

/** A preset that isn't stored yet is known only by its name. @param {tabq.World} world */
export const keyOf = (world) => (world.create_time ? world.id : world.name);

/** @returns {Promise<tabq.Setting[]>} */
export const listSettings = async () => (await get("v1/settings")).settings;

/**
 * @param {string} path
 * @param {Fields | Blob} message The body: a message, or a file to send as it is.
 * @param {Fields} query
 */
export async function post(path, message = {}, query = {}) {
  const body = message instanceof Blob ? message : JSON.stringify(message);
  return (await send(path, query, { method: "POST", body })).json();
}

/** @param {number} run @returns {Promise<tabq.Snapshot[]>} */
export async function listSnapshots(run) {
  const snapshots = [];
  let token = "";
  do {
    /** @type {tabq.ListSnapshotsResponse} */
    const page = await get(`v1/runs/${run}/snapshots`, {
      page_size: LARGEST_PAGE,
      page_token: token,
    });
    snapshots.push(...page.snapshots);
    token = page.next_page_token;
  } while (token);
  return snapshots;
}

/**
 * An experiment's reports, until it ends.
 * @param {number} experiment
 * @returns {AsyncGenerator<tabq.Experiment>}
 */
export async function* watch(experiment) {
  const { body } = await send(`v1/experiments/${experiment}/watch`);
  if (!body) return;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { done, value } = await reader.read().catch(lostConnection);
    if (done) return;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const report of lines.map((line) => JSON.parse(line))) {
      if (report.error) throw new Refusal(report.error);
      yield report;
    }
  }
}

/** @param {string} path @param {Fields} query @param {RequestInit} options */
async function send(path, query = {}, options = {}) {
  const headers = new Headers(options.headers);
  if (hasToken()) headers.set("Authorization", `Bearer ${sessionStorage.getItem(TOKEN)}`);
  const url = `${path}?${new URLSearchParams(parameters(query))}`;
  const request = { ...options, headers, signal: visit.signal };
  const response = await fetch(url, request).catch(lostConnection);
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({})); // a proxy's errors aren't JSON
  const code = response.status;
  throw new Refusal(answer.error ?? { code, message: `the server answered ${code}; try again` });
}

/**
 * { settings: { epsilon: 0.1 } } as settings.epsilon=0.1, and a list as a repeated name.
 * @param {unknown} value
 * @returns {[string, string][]}
 */
function parameters(value, name = "") {
  if (value === undefined || value === null || value === "") return [];
  if (Array.isArray(value)) return value.flatMap((item) => parameters(item, name));
  if (typeof value !== "object") return [[name, String(value)]];
  return Object.entries(value).flatMap(([key, member]) =>
    parameters(member, name ? `${name}.${key}` : key),
  );
}

/** @param {unknown} error @returns {never} */
function lostConnection(error) {
  if (wasAbandoned(error)) throw error;
  throw new Error("The server can't be reached. Check that tabq serve is running, then try again.");
}

/** Whether only its user's client can step a world. @param {tabq.World} world */
export const isUsersSimulator = (world) => Boolean(world.simulator?.digest);
