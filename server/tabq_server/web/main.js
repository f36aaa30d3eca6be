// Shows the page that the address names, with what concerns all pages: an outage, and the token.

import { address, onVisit, visits } from "./address.js";
import { forgetAll, noteWhatWasRead, outage } from "./answers.js";
import { Failure } from "./api.js";
import { tokenPrompt } from "./components/token-prompt.js";
import { comparisonPage } from "./pages/comparison.js";
import { experimentPage } from "./pages/experiment.js";
import { experimentsPage } from "./pages/experiments.js";
import { homePage } from "./pages/home.js";
import { optimumPage } from "./pages/optimum.js";
import { paintPage } from "./pages/paint.js";
import { runPage } from "./pages/run.js";
import { uploadPage } from "./pages/upload.js";
import { worldPage } from "./pages/world.js";
import { h, keyed, mount, redraw } from "./view.js";
import { awaited, heading, loading, problem } from "./widgets.js";

/**
 * By the shape of their addresses.
 * @type {Map<string, (key: string) => Content>}
 */
const PAGES = new Map(
  Object.entries({
    "": homePage,
    paint: paintPage,
    upload: uploadPage,
    experiments: experimentsPage,
    compare: comparisonPage,
    "experiments/KEY": experimentPage,
    "worlds/KEY": worldPage,
    "optimum/KEY": optimumPage,
    "runs/KEY": runPage,
  }),
);
const [main] = document.getElementsByTagName("main");

function page() {
  const { page, key } = address;
  const view = PAGES.get(key ? `${page}/KEY` : page);
  if (!view) throw new Failure({ code: 404, message: "There is no page at this address." });
  return view(key);
}

/** @param {Failure} failure */
function failurePage(failure) {
  if (failure.isPassing) return loading("Waiting for the server…");
  return h(
    "div.notice.stack",
    heading(failure.code === 404 ? "Not found" : "This page can't be shown"),
    problem(failure),
    h("div.row", h("a.button.primary", { href: "#/" }, "See the worlds")),
  );
}

function outageBanner() {
  const failure = outage();
  const words = "Reconnecting, so this page may be out of date.";
  return failure && h("p.outage", { role: "status" }, h("b", words), " ", failure.message);
}

onVisit(() => {
  forgetAll();
  redraw();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});

const everything = () => [
  outageBanner(),
  tokenPrompt({}),
  keyed(visits, awaited(page, undefined, failurePage)),
];
mount(main, everything, noteWhatWasRead);
