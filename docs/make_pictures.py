"""Remake the manual's pictures and the tutorial's saved review: python -m docs.make_pictures

It follows the tutorial, and needs Chromium.
"""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from cedtool import api

DOCS = Path(__file__).resolve().parent
SAMPLES, PICTURES = DOCS.parent / "sample_data", DOCS / "pictures"


def run_examples(page: str, folder: Path, blocks: slice) -> None:
    examples = re.findall(r"^```sh\n(.*?)^```", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL)
    subprocess.run(["bash", "-ec", "".join(examples[blocks])], cwd=folder, check=True)


def review_by_truth(page: Page, kinds: Path, saved: Path) -> None:
    """Press the tutorial's keys: name and accept each kind that is a true action, and save."""
    names = api.evaluate_kinds(kinds, SAMPLES / "gym/labels.csv")["scored_as"]
    for kind in page.locator(".chips b").all_inner_texts():
        page.locator(".chips").get_by_text(kind, exact=True).click()
        if kind in names:
            page.keyboard.press("Shift+N")
            page.keyboard.insert_text(names[kind])
            page.keyboard.press("Enter")
        page.keyboard.press("Shift+A" if kind in names else "Shift+R")
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(saved)


def opened(browser: Browser, report: Path, height: int) -> Page:
    page = browser.new_page(viewport={"width": 1200, "height": height}, reduced_motion="reduce")
    page.goto(report.as_uri())
    return page


def photograph(page: Page, name: str, step: int = 0) -> None:
    for _ in range(step):
        page.keyboard.press("ArrowRight")
    page.evaluate("scrollTo(0, 0)")
    page.wait_for_timeout(500)
    page.screenshot(path=PICTURES / name)


def main(browser: Browser, folder: Path) -> None:
    (folder / "sample_data").symlink_to(SAMPLES)
    out = folder / "out"
    run_examples("tutorial.md", folder, slice(1))
    page = opened(browser, out / "kinds.html", 1020)
    review_by_truth(page, out / "kinds.parquet", SAMPLES / "gym/kinds-review.csv")
    page.locator(".chips").get_by_text("jumping_jacks").click()
    photograph(page, "review.png", 12)
    run_examples("tutorial.md", folder, slice(1, None))
    for name in ("ethogram.png", "shares.png"):
        shutil.copy(out / name, PICTURES)
    run_examples("reports.md", folder, slice(1))
    photograph(opened(browser, out / "shared.html", 800), "matches.png", 20)


if __name__ == "__main__":
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        main(playwright.chromium.launch(executable_path=shutil.which("chromium")), Path(scratch))
