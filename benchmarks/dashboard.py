"""The dashboard with 100,000 runs stored: python benchmarks/dashboard.py

Each page is opened in a new Chromium window with an empty cache. It is usable once it shows what
people come to it for, and complete once nothing on it is still loading.
"""

import os
import shutil
import statistics
import sys
import time
from pathlib import Path

from harness import TURNS, scratch
from playwright.sync_api import sync_playwright

import tabq

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from servers import Server

LISTED = "[aria-label='The experiments'] tbody tr"
RANKED = "[aria-label='Leaderboard'] tbody tr"
SUMMARY = "[aria-label='Settings, ranked'] tbody tr"
POLICY = "canvas[role=application]"

# The page's own clock starts with its request, so asking the browser adds nothing to the times.
WATCH = """
window.timesOf = (selector) => new Promise((done) => {
  let usable;
  (function look() {
    if (document.querySelector(selector)) usable ??= performance.now();
    if (usable && !document.querySelector(".pending")) done([usable, performance.now()]);
    else requestAnimationFrame(look);
  })();
});
window.times = window.timesOf(SELECTOR);
"""


def fill(client):
    """All on one world: a sweep of 90,000 runs, and 1,000 experiments of ten."""
    rates = [step / 10 for step in range(1, 11)]
    sweep = client.train(
        "tutorial", runs=1000, learning_rate=rates, epsilon=rates[:9], wait=False, fetch_runs=False
    )
    for number in range(1000):
        last = client.train(
            "tutorial",
            runs=10,
            snapshot_every=10,
            name=f"Trial {number}",
            labels={"team": f"group {number % 20}"},
            wait=False,
            fetch_runs=False,
        )
    return [client.wait(one, progress=False, fetch_runs=False) for one in (sweep, last)]


def pages(sweep, small):
    """Each one's address, and what has to be on it."""
    return {
        "The worlds": ("", "[aria-label='The worlds'] tbody tr"),
        "The experiments": ("experiments", LISTED),
        "A search of them": ("experiments?search=GROUP+7", LISTED),
        "The world of all the runs": ("worlds/tutorial", RANKED),
        "Its leaderboard, filtered": ("worlds/tutorial?status=succeeded&equals=0.9", RANKED),
        "The sweep of 90,000 runs": (f"experiments/{sweep.id}", RANKED),
        "An experiment of ten runs": (f"experiments/{small.id}", SUMMARY),
        "Two of those compared": (f"compare?experiments={small.id},{small.id - 1}", SUMMARY),
        "The sweep compared with one": (f"compare?experiments={sweep.id},{small.id}", SUMMARY),
        "A run": (f"runs/{small.best.id}", POLICY),
        "An optimum": ("optimum/tutorial", POLICY),
        "Paint": ("paint", "button.primary"),
        "Upload": ("upload", "button.primary"),
    }


def milliseconds(browser, url, selector):
    with browser.new_context() as window:
        page = window.new_page()
        page.add_init_script(WATCH.replace("SELECTOR", repr(selector)))
        page.goto(url, wait_until="commit")
        return page.evaluate("window.times")


def main():
    with scratch() as folder, Server(folder / "tabq.db", folder) as server:
        with tabq.connect(server.address) as client:
            experiments = fill(client)
            while client.list_experiments(status="running", limit=1):
                time.sleep(0.1)
        print("| Page | Usable | Complete | Load average |\n|---|---|---|---|")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-gpu"]
            )
            for name, (address, selector) in pages(*experiments).items():
                url = f"{server.url}/#/{address}"
                turns = [milliseconds(browser, url, selector) for _ in range(TURNS)]
                usable, complete = (statistics.median(times) for times in zip(*turns, strict=True))
                figures = f"{usable / 1e3:.2f} s | {complete / 1e3:.2f} s"
                print(f"| {name} | {figures} | {os.getloadavg()[0]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
