// The REST API. Leaving a page abandons its requests.

const TOKEN = "tabq-token";
const LARGEST_PAGE = 2000;
let visit = new AbortController();

export function abandonRequests() {
  visit.abort();
  visit = new AbortController();
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const keepToken = (token) => sessionStorage.setItem(TOKEN, token);

export const get = async (path, query) => (await send(path, query)).json();
export const worldPath = (key) => `v1/worlds/${encodeURIComponent(key)}`;
export const getWorld = (key) => get(worldPath(key));

/** A preset that isn't stored yet is known only by its name. */
export const keyOf = (world) => (world.create_time ? world.id : world.name);

/** The body is a message, or a file to send as it is. */
export async function post(path, message = {}, query = {}) {
  const body = message instanceof Blob ? message : JSON.stringify(message);
  return (await send(path, query, { method: "POST", body })).json();
}

/** The items of all pages of a list. */
export async function getAll(path, field, query = {}) {
  const items = [];
  let page = {};
  do {
    page = await get(path, { ...query, page_size: LARGEST_PAGE, page_token: page.next_page_token });
    items.push(...page[field]);
  } while (page.next_page_token);
  return items;
}

/** An experiment's reports, until it ends. */
export async function* watch(experiment) {
  const response = await send(`v1/experiments/${experiment}/watch`);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { done, value } = await reader.read().catch(lostConnection);
    if (done) return;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    for (const report of lines.map((line) => JSON.parse(line))) {
      if (report.error) throw refusal(report.error);
      yield report;
    }
  }
}

async function send(path, query = {}, options = {}) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {};
  const url = `${path}?${new URLSearchParams(parameters(query))}`;
  const request = { ...options, headers, signal: visit.signal };
  const response = await fetch(url, request).catch(lostConnection);
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({})); // a proxy's errors aren't JSON
  const code = response.status;
  throw refusal(answer.error ?? { code, message: `the server answered ${code}; try again` });
}

/** { settings: { epsilon: 0.1 } } as settings.epsilon=0.1, and a list as a repeated name. */
function parameters(value, name = "") {
  if (Array.isArray(value)) return value.map((one) => [name, one]);
  if (value?.constructor !== Object) return (value ?? "") === "" ? [] : [[name, value]];
  return Object.entries(value).flatMap(([key, member]) =>
    parameters(member, name ? `${name}.${key}` : key),
  );
}

const refusal = ({ code, message }) => Object.assign(new Error(message), { code });

function lostConnection(error) {
  if (error.name === "AbortError") throw error;
  throw new Error("The server can't be reached. Check that tabq serve is running, then try again.");
}
