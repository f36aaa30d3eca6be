// Shows the page that the address names.

import { currentAddress } from "./address.js";
import { abandonRequests, hasToken, keepToken, Refusal, wasAbandoned } from "./api.js";
import { fill, h } from "./dom.js";
import { experimentPage } from "./pages/experiment.js";
import { experimentsPage, homePage } from "./pages/home.js";
import { paintPage } from "./pages/paint.js";
import { runPage } from "./pages/run.js";
import { uploadPage } from "./pages/upload.js";
import { optimumPage, worldPage } from "./pages/world.js";
import { button, card, field, heading, loading, problem } from "./widgets.js";

/**
 * By the shape of their addresses.
 * @type {Map<string, (key: string, query: Query) => Promise<Content>>}
 */
const PAGES = new Map(
  Object.entries({
    "": homePage,
    paint: paintPage,
    upload: uploadPage,
    experiments: experimentsPage,
    "experiments/KEY": experimentPage,
    "worlds/KEY": worldPage,
    "optimum/KEY": optimumPage,
    "runs/KEY": runPage,
  }),
);
const [main] = document.getElementsByTagName("main");

async function show() {
  abandonRequests();
  fill(main, loading());
  try {
    const { page, key, query } = currentAddress();
    const build = PAGES.get(key ? `${page}/KEY` : page);
    if (!build) throw new Refusal({ code: 404, message: "There is no page at this address." });
    fill(main, await build(key, query));
  } catch (error) {
    if (wasAbandoned(error)) return;
    const code = error instanceof Refusal ? error.code : undefined;
    fill(main, code === 401 ? tokenPage() : errorPage(error, code));
  }
  document.title = `${main.querySelector("h1")?.textContent} · tabq`;
  /** @type {HTMLElement | null} */
  const tokenInput = main.querySelector("[type=password]");
  (tokenInput ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

function tokenPage() {
  const input = h("input", {
    type: "password",
    required: true,
    pattern: "[ -~]+",
    autocomplete: "off",
  });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    keepToken(input.value.trim());
    show();
  };
  const form = h(
    "form.stack",
    { onsubmit },
    hasToken() && problem(new Error("That token wasn't accepted. Check it and try again.")),
    field("Token", input, "The one given to tabq serve. It is kept until this tab closes."),
    h("div.row", h("button.primary", "Continue")),
  );
  return h("div.narrow.stack", heading("This server needs a token"), card(null, form));
}

/** @param {unknown} error @param {number} [code] */
function errorPage(error, code) {
  return h(
    "div.narrow.stack",
    heading(code === 404 ? "Not found" : "This page can't be shown"),
    problem(error),
    h(
      "div.row",
      h("a.button.primary", { href: "#/" }, "See the worlds"),
      button("Try again", show),
    ),
  );
}

addEventListener("hashchange", show);
show();
