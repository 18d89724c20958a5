import json
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium
from tests.support.processes import FAULTD, Process, free_port, wait_until
from tests.support.served import Served
from tests.view.networks import BUSY_LINK, GEANT_FILE, geant

DESK, PHONE = {"width": 1360, "height": 820}, {"width": 360, "height": 740}

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")  # left running longer, its threads meet other tests' patches
def incident():
    """GEANT with one link cut, and an earlier fault repaired. Tests only read it."""
    with Served(geant()) as served:
        served.break_component("AT--IT", "slow")
        served.repair("AT--IT")
        served.break_component(BUSY_LINK)
        yield served


def has_heard_the_link(address):
    """A link that is cut before its addresses have ever answered is only in doubt."""
    route = f"http://{address}/api/v1/probes?component={BUSY_LINK}&limit=1000"
    with urlopen(route, timeout=30) as reply:
        probes = json.load(reply)["probes"]
    return all(probe["last_result"] for probe in probes if probe["link"] == BUSY_LINK)


@pytest.fixture
def demo(tmp_path):
    """The address of a real `faultd demo`, in which nothing breaks by itself."""
    address = f"127.0.0.1:{free_port()}"
    command = [*FAULTD, "demo", "--no-script", "--listen", address, "--topology", GEANT_FILE]
    with Process(command, tmp_path / "demo.log"):
        wait_until(lambda: has_heard_the_link(address), "demo", 180)
        yield address


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a breach of the security policy, or a foreign request."""
    page, problems = browser.new_page(viewport=DESK, timezone_id="Europe/Amsterdam"), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda m: "Content Security" in m.text and problems.append(m.text))
    page.on("request", lambda r: urlsplit(r.url).hostname == "127.0.0.1" or problems.append(r.url))
    yield page
    page.close()
    assert problems == []


@pytest.fixture(params=[DESK, PHONE], ids=["desk", "phone"])
def screen(page, request):
    """The page at either width. Where the test ends, nothing may stick out sideways."""
    page.set_viewport_size(request.param)
    yield page
    assert page.evaluate("() => document.documentElement.scrollWidth") == request.param["width"]
