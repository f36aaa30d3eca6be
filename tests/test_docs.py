"""The examples in the README and docs/ run: `python` and `bash` blocks, but not `sh` or `text`."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

import tabq
from tabq.cli import run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def pages_with(language):
    found = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TABQ_DATABASE", "tabq.db")
    monkeypatch.setenv("MPLBACKEND", "agg")


def run_python(page):
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    if "client" in names:
        names["client"].close()
    return names


@pages_with("python")
def test_python_examples(page):
    assert run_python(page)["tabq"] is tabq


@pages_with("bash")
def test_shell_examples(page, serve):
    lines = "".join(blocks(page, "bash")).splitlines()
    url = serve().url if any(line.startswith("curl") for line in lines) else ""
    for line in lines:
        if line.startswith("tabq "):
            assert run(shlex.split(line, comments=True)[1:]) == 0, line
            continue
        command = line.replace("localhost:8080", url).replace("curl ", "curl -sS --fail-with-body ")
        environment = os.environ | {"no_proxy": "*"}
        done = subprocess.run(
            ["bash", "-c", command], capture_output=True, text=True, env=environment
        )
        assert done.returncode == 0, done.stdout + done.stderr
        if line.endswith("/best"):
            assert '"total_reward":7.0' in done.stdout


def test_the_tutorials_study_shows_what_it_says():
    found = run_python(ROOT / "docs/tutorial.md")

    def by(setting, column):
        rows = sorted(found[f"by_{setting}"].rows, key=lambda row: row.settings[setting])
        return [getattr(row, column) for row in rows]

    assert by("episodes", "loop_share") == pytest.approx([2 / 3, 1 / 13, 0], abs=0.03)
    slow, usual, fast = by("learning_rate", "optimal_share")
    assert slow < usual < fast
    assert by("discount", "loop_share")[0] > 0.9
    assert by("discount", "loop_share")[2] == 0
    none, some, much = by("epsilon", "optimal_share")
    assert none < some < much > 0.98
    assert by("epsilon", "training_reward") == sorted(
        by("epsilon", "training_reward"), reverse=True
    )
    assert found["worse"] == pytest.approx({1: 0.112, 2: 0.0125, 5: 0}, abs=0.015)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            assert re.search(
                rf"^#+ {anchor.replace('-', ',?.')}$", linked.read_text("utf-8"), re.I | re.M
            )
