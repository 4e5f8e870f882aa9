"""How the report responds in headless Chromium, with 100 and with 20,000 rows."""

import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from common import made_up_sample, print_table
from rageval import Evidence, Result, Row, Sample, Score, write_report


def row(number):
    sample = Sample(**made_up_sample(number), metadata={"team": f"team {number % 7}"})
    claims = [
        Evidence(sample.answer[at : at + 90], number % 7 != at, span=(at, at + 90))
        for at in (0, 100, 200, 300)
    ]
    return Row(sample, {"faithfulness": Score.share_supported(claims)})


def seconds(page, action):
    start = time.perf_counter()
    action()
    page.evaluate("new Promise(requestAnimationFrame)")
    return f"{time.perf_counter() - start:.2f} s"


def measure(page, path):
    actions = (
        lambda: page.goto(path.as_uri()),
        lambda: page.select_option("#sort", "best faithfulness"),
        lambda: page.select_option("#where", index=1),
        lambda: page.click("#conditions button"),
        lambda: page.fill("#search", "ferry"),
        lambda: page.fill("#search", '"no such words"'),
    )
    return [f"{path.stat().st_size / 2**20:.1f} MB", *(seconds(page, each) for each in actions)]


with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
    flags, rows = ["--host-resolver-rules=MAP * ~NOTFOUND"], []
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
    for count in (100, 20_000):
        settings = {"metrics": {"faithfulness": {"class": "Faithfulness"}}}
        run, start = Result(list(map(row, range(count))), settings), time.perf_counter()
        path = write_report(run, out=Path(folder) / f"{count}.html")
        rows.append(
            [
                f"{count:,}",
                f"{time.perf_counter() - start:.0f} s",
                *measure(browser.new_page(), path),
            ]
        )
print_table(
    ["Rows", "Write", "File", "Open", "Sort", "Filter", "Unfilter", "Search", "Search in vain"],
    rows,
)
