// Addresses such as #/runs/7?episode=20. What a view shows is kept there, so it can be shared.

export function currentAddress() {
  const { pathname, searchParams } = new URL(`tabq://page/${location.hash.replace(/^#\/*/, "")}`);
  const [, page, key = ""] = pathname.split("/");
  return { page, key: decodeURIComponent(key), query: Object.fromEntries(searchParams) };
}

export function addressOf(page, key = "", query = {}) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const path = key === "" ? page : `${page}/${encodeURIComponent(key)}`;
  return `#/${path}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export function go(page, key) {
  location.hash = addressOf(page, key);
}

/** Note a change within the page, without loading it again. */
export function remember(changes) {
  const { page, key, query } = currentAddress();
  try {
    history.replaceState(null, "", addressOf(page, key, { ...query, ...changes }));
  } catch {
    // Some browsers refuse a burst of changes, as from a dragged slider. The page goes on.
  }
}
