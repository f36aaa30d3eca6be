"""Headless Chromium on a real server."""

import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

import tabq
from dashboard.using import TOKEN, visit
from servers import Server

PATIENCE = 90_000  # milliseconds, for a first training that compiles
LAPTOP = {"width": 1280, "height": 720}
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no browser: install chromium to test the dashboard")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        yield launched
        launched.close()


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory):
    """It has a token, so every test shows that the page sends it."""
    folder = tmp_path_factory.mktemp("dashboard")
    with Server(folder / "tabq.db", folder, TABQ_TOKEN=TOKEN) as running:
        yield running


@pytest.fixture(scope="package")
def client(server):
    with tabq.connect(server.address, token=TOKEN) as connected:
        yield connected


@pytest.fixture(scope="package")
def sweep(client):
    settings = {"algorithm": ["q_learning", "sarsa"], "epsilon": [0.1, 0.3]}
    return client.train("cliff", runs=6, episodes=200, snapshot_every=50, **settings)


@pytest.fixture
def endless(client):
    """Start training that doesn't end by itself. It is cancelled when the test does."""
    started = []

    def start(**settings):
        started.append(client.train("windy", **{"steps": 10**14} | settings, wait=False))
        return started[-1]

    yield start
    for experiment in started:
        client.cancel_experiment(experiment)


@pytest.fixture(scope="package")
def complaints():
    """What the browser has logged: an HTTP status, "lost" for no answer, or else a fault."""
    return []


@pytest.fixture
def allowed(complaints):
    """The complaints that a test gives cause for. Any other fails it."""
    expected = set()
    complaints.clear()
    yield expected
    assert set(complaints) <= expected


@pytest.fixture(scope="package")
def window(browser, complaints):
    """Open a browser's window on a server, which all its tabs have the token for if it is given."""

    def note(line):
        if status := re.search(r"responded with a status of (\d+)", line.text):
            is_half_typed = "/v1/plan" in line.location["url"] and status[1] == "400"
            complaints.extend([] if is_half_typed else [int(status[1])])
        else:
            complaints.append("lost" if "net::ERR_" in line.text else line.text)

    @contextmanager
    def open_on(server, token=None):
        options = {"base_url": server.url, "viewport": LAPTOP, "reduced_motion": "reduce"}
        with browser.new_context(**options) as context:
            context.set_default_timeout(PATIENCE)
            context.on("console", note)
            context.on("weberror", lambda error: complaints.append(error.error.stack))
            context.on("dialog", lambda box: (complaints.append(box.message), box.dismiss()))
            context.on(
                "request",
                lambda sent: sent.url.startswith(server.url) or complaints.append(sent.url),
            )
            if token:
                context.add_init_script(
                    f"if (location.host) sessionStorage['tabq-token'] = '{token}'"
                )
            page = context.new_page()
            page.goto("/#/upload" if token else "/#/nowhere")
            yield page

    return open_on


@pytest.fixture(scope="package")
def tab(window, server):
    with window(server, TOKEN) as page:
        yield page


@pytest.fixture
def page(tab, allowed):
    """One tab serves all tests, since a page keeps nothing once it is left."""
    yield tab
    visit(tab, "nowhere")
    tab.unroute_all(behavior="ignoreErrors")
    tab.emulate_media(reduced_motion="reduce")
    tab.set_viewport_size(LAPTOP)
