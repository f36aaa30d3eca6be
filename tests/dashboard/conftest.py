"""Headless Chromium on a real server."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import tabq
from dashboard.using import TOKEN
from servers import Server

PATIENCE = 90_000  # milliseconds, for a first training that compiles
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no browser: install chromium to test the dashboard")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    """It has a token, so every test shows that the page sends it."""
    folder = tmp_path_factory.mktemp("dashboard")
    with Server(folder / "tabq.db", folder, TABQ_TOKEN=TOKEN) as running:
        yield running


@pytest.fixture(scope="module")
def client(server):
    with tabq.connect(server.address, token=TOKEN) as connected:
        yield connected


@pytest.fixture
def refusals():
    """The HTTP statuses that a test expects the browser to log."""
    return []


@pytest.fixture
def stranger(browser, server, refusals):
    """A page with no token. Its console must hold nothing but the expected refusals."""
    logged = []
    with browser.new_context(base_url=server.url) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.on("console", lambda line: logged.append(line.text))
        page.on("pageerror", lambda error: logged.append(error.stack))
        page.on("dialog", lambda dialog: (logged.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith(server.url) or logged.append(sent.url))
        yield page
    refused = r"Failed to load resource: the server responded with a status of (4\d\d).*"
    assert [re.sub(refused, r"\1", line) for line in logged] == list(map(str, refusals))


@pytest.fixture
def page(stranger):
    stranger.add_init_script(f"sessionStorage.setItem('tabq-token', '{TOKEN}')")
    return stranger
