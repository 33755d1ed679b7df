"""What a reader does in a report's review."""

import io

import pandas as pd
from playwright.sync_api import expect

PLACES = ["recording", "start_frame", "end_frame", "label", "review"]
# Each drawing moves the videos to their frames, or asks for another drawing.
_SETTLED = """async () => {
  const isStill = () => !document.querySelector("#player [aria-busy=true]")
    && [...document.querySelectorAll("#player video")].every((v) => v.readyState > 1 && !v.seeking);
  for (let still = 0; still < 3; still = isStill() ? still + 1 : 0)
    await new Promise(requestAnimationFrame);
  return true;
}"""


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def wait_for_videos(page):
    page.wait_for_function(_SETTLED)


def name(page, key, text):
    page.keyboard.press(key)
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


def saved(page):
    with page.expect_download() as download:
        page.click("#save")
    return download.value.path().read_bytes().decode()


def rows_in(text):
    table = pd.read_csv(io.StringIO(text), keep_default_na=False)
    return list(table[PLACES].itertuples(index=False, name=None))


def load(page, text, encoding="utf-8"):
    page.locator("#said").evaluate("said => said.textContent = ''")
    file = {"name": "r.csv", "mimeType": "text/csv", "buffer": text.encode(encoding)}
    page.set_input_files("#saved", file)
    expect(page.locator("#said")).to_contain_text("r.csv")
    return page.locator("#said").inner_text()
