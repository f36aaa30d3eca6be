"""What a person does on the dashboard's pages."""

import base64
import csv
import io
import re

from PIL import Image
from playwright.sync_api import expect

TOKEN = "let-me-in"
PHONE = {"width": 360, "height": 700}
_GO = """hash => new Promise((arrive) => {
    addEventListener("hashchange", arrive, { once: true });
    location.hash = hash;
}).then(() => {})"""


def visit(page, address):
    """When it returns, the page before is gone."""
    assert not page.url.endswith(f"#/{address}")
    page.evaluate(_GO, f"#/{address}")


def reload(page, address_has=""):
    """The address may be a moment behind the page."""
    expect(page).to_have_url(re.compile(address_has))
    page.reload()


def in_module(page, name, function, argument=None):
    """Call a JavaScript function with one of the dashboard's modules and the argument."""
    script = f"""async (argument) => {{
        const main = document.querySelector("script[type=module]").src;
        return ({function})(await import(new URL("{name}", main)), argument);
    }}"""
    return page.evaluate(script, argument)


def settle(page):
    expect(page.locator("h1")).to_be_visible()
    expect(page.locator(".pending")).to_have_count(0)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def unfold(page, title):
    page.get_by_text(title, exact=True).click()


def field(page, label):
    return page.get_by_label(label, exact=True)


def fill(page, **texts):
    """By the fields' labels, as in learning_rate for "Learning rate"."""
    for name, text in texts.items():
        field(page, name.replace("_", " ").capitalize()).fill(str(text))


def train(page, client):
    """Press Train, and return the experiment once its page shows that it has succeeded."""
    before = page.url
    press(page, "Train")
    expect(page).not_to_have_url(before)
    expect(page.locator("h1")).to_contain_text("succeeded")
    return client.get_experiment(page.url.rpartition("/")[2])


def stat(page, name):
    return page.locator(".stat").filter(has=page.get_by_text(name, exact=True)).locator("dd")


def number_in(locator):
    return float(locator.inner_text().split()[0].replace("−", "-").replace(",", ""))


def table(page, name):
    return page.get_by_role("region", name=name, exact=True)


def rows_of(page, name):
    return table(page, name).locator("tbody tr")


def point_at(page, row, column, shape):
    canvas = page.get_by_role("application")
    box = canvas.bounding_box()
    x, y = box["width"] * (column + 0.5) / shape[1], box["height"] * (row + 0.5) / shape[0]
    canvas.hover(position={"x": x, "y": y})


def color_at(canvas, across, down):
    """As "#rrggbb", at shares of its width and its height."""
    png = base64.b64decode(canvas.evaluate("canvas => canvas.toDataURL()").partition(",")[2])
    image = Image.open(io.BytesIO(png)).convert("RGB")
    return "#" + bytes(image.getpixel((across * image.width, down * image.height))).hex()


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value


def read_csv(download):
    with download.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def upload(page, contents):
    """`contents` has each file's bytes, by its name."""
    files = [
        {"name": name, "mimeType": "text/plain", "buffer": data} for name, data in contents.items()
    ]
    field(page, "File").set_input_files(files)
    press(page, "Create the world")
