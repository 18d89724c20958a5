"""The system's Chromium, headless and with nothing of its own to fetch."""

from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

from tests.support.processes import program

_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    """Playwright holds this thread's event loop meanwhile, so leave before any async test."""
    path = program("chromium")
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=path, args=_FLAGS)) as browser,
    ):
        yield browser
