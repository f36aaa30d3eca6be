"""What holds on all pages."""

import shutil

from playwright.sync_api import expect

import tabq
from dashboard.using import PHONE, downloaded, follow, read_csv, rows_of, settle, visit

SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(2)>/../%zz?&#"


def test_names_and_labels_stay_text(page, client, tmp_path):
    states = [SCRIPT, "=1+1", "-5", '@é,"x"']
    rows = [(state, "+go", "end", 1, 1) for state in states]
    world = client.create_world(tabq.Transitions(rows), name=SCRIPT, goal="end")
    run = client.train(world, episodes=2, name=SCRIPT, labels={SCRIPT: SCRIPT}).best

    visit(page, "")
    follow(page, SCRIPT)
    expect(page).to_have_title(f"{SCRIPT} · tabq")
    follow(page, f"{SCRIPT}={SCRIPT}")
    expect(page.locator("h1")).to_have_text("Experiments")
    expect(rows_of(page, "The experiments")).to_have_count(1)
    follow(page, SCRIPT)
    follow(page, "See its policy")
    expect(rows_of(page, "Q-table").locator("b")).to_have_text(states)
    expect(page.locator("main script, main img")).to_have_count(0)

    download = downloaded(page, "Q-table as CSV")
    name = f"script-alert-1-script-img-src-x-oner-run-{run.id}-episode-2-q-table.csv"
    assert download.suggested_filename == name
    ours = read_csv(download)
    assert ours[0][1] == "'+go" and {"'=1+1", "-5"} < {row[0] for row in ours}
    saved = shutil.copy(download.path(), tmp_path / "page.csv")
    assert client.evaluate(world=world, q_table=saved).total_reward == 1


def test_a_wrong_address_says_what_is_wrong(page, allowed):
    allowed.add(404)
    for address, words in {
        "runs/999999": "there is no run 999999",
        "worlds/50%": 'there is no world "50%"',
        "elsewhere": "no page at this address",
    }.items():
        visit(page, address)
        expect(page.get_by_role("alert")).to_contain_text(words)


def test_every_page_fits_a_phone_and_shows_long_names_whole(page, client, sweep):
    long = "a_state_with_a_long_name_" * 5
    world = client.create_world(tabq.Transitions([(long, long, "end", 1, 1, True)]), name=long)
    other = client.train("cliff", episodes=5, name=long, labels={long[:50]: long})
    page.set_viewport_size(PHONE)
    pages = ["", "paint", "upload", "experiments", "worlds/cliff", "worlds/acrobot"]
    pages += [f"experiments/{other.id}", f"compare?experiments={sweep.id},{other.id}"]
    pages += [f"runs/{sweep.best.id}?updates=1", f"worlds/{world.id}", f"optimum/{world.id}"]
    for address in pages:
        visit(page, address)
        settle(page)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], address
    name = rows_of(page, "Q-table").locator("b")
    expect(name).to_have_text(long)
    assert name.evaluate("name => name.scrollWidth <= name.clientWidth && name.clientWidth < 180")


def test_the_theme_follows_the_system(page):
    visit(page, "upload")
    card = page.locator(".card").first
    for scheme, color in (("dark", "rgb(27, 33, 43)"), ("light", "rgb(255, 255, 255)")):
        page.emulate_media(color_scheme=scheme)
        expect(card).to_have_css("background-color", color)
