"""What a person does on the dashboard's pages."""

import csv

TOKEN = "let-me-in"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def stat(page, name):
    return page.locator(".stat").filter(has=page.get_by_text(name, exact=True)).locator("dd")


def rows_of(page, name):
    return page.get_by_role("region", name=name).locator("tbody tr")


def point_at(page, row, column, shape):
    canvas = page.get_by_role("application")
    box = canvas.bounding_box()
    x, y = box["width"] * (column + 0.5) / shape[1], box["height"] * (row + 0.5) / shape[0]
    canvas.hover(position={"x": x, "y": y})


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path()


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def upload(page, name, content):
    data = content.encode() if isinstance(content, str) else content
    file = {"name": name, "mimeType": "text/plain", "buffer": data}
    page.get_by_label("File", exact=True).set_input_files(file)
    press(page, "Create the world")
