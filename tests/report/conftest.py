"""The report in headless Chromium and Firefox, as Debian builds them."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from rageval import write_report

# Whatever a browser would fetch for itself finds no host, or a proxy that is not there.
OFFLINE = {
    "chromium": {"args": ["--host-resolver-rules=MAP * ~NOTFOUND"]},
    "firefox": {
        "channel": "moz-firefox",
        "firefox_user_prefs": {
            "network.dns.disabled": True,
            "network.proxy.type": 1,
            "network.proxy.socks": "127.0.0.1",
            "network.proxy.socks_port": 9,
            "network.proxy.failover_direct": False,
            "network.proxy.allow_bypass": False,
            "toolkit.telemetry.enabled": False,
        },
    },
}
PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}


@pytest.fixture(
    scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)]
)
def browser(request):
    path = next(filter(None, map(shutil.which, PROGRAMS[request.param])), None)
    if path is None and not os.environ.get("CI"):
        pytest.skip(f"{request.param} is not installed")
    with sync_playwright() as playwright:
        kind = getattr(playwright, request.param)
        with kind.launch(executable_path=path, **OFFLINE[request.param]) as launched:
            yield launched


@pytest.fixture
def opened(browser, tmp_path):
    """Opens the report of some runs, and afterwards checks that it was quiet and offline."""
    page, problems = browser.new_page(), []
    page.set_default_timeout(15_000)
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.message))
    own = ("file:", "blob:", "data:")
    page.on("request", lambda sent: sent.url.startswith(own) or problems.append(sent.url))

    def open_report(*runs, at=""):
        page.goto(write_report(*runs, out=tmp_path / "report.html").as_uri() + at)
        return page

    yield open_report
    page.close()
    assert not problems
