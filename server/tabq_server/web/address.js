// Addresses such as #/runs/7?episode=20. What a view shows is kept there, so it can be shared.

export function currentAddress() {
  const { pathname, searchParams } = new URL(`tabq://page/${location.hash.replace(/^#\/*/, "")}`);
  const [, page, key = ""] = pathname.split("/");
  return { page, key: decodeURIComponent(key), query: Object.fromEntries(searchParams) };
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

/** @param {string} page @param {string | number} key */
export function go(page, key) {
  location.hash = addressOf(page, key);
}

/** Note a change within the page, without loading it again. @param {Fields} changes */
export function remember(changes) {
  const { page, key, query } = currentAddress();
  try {
    history.replaceState(null, "", addressOf(page, key, { ...query, ...changes }));
  } catch {
    // Some browsers refuse a burst of changes, as from a dragged slider. The page goes on.
  }
}
