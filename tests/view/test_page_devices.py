"""What routers have reported, on the page, in a terminal and in a post-mortem."""

import pytest
from playwright.sync_api import expect

from faultd.cli.main import main
from faultd.topology.build import topology_from
from tests.support.networks import addressed, ring
from tests.support.routed import report
from tests.support.served import Served
from tests.view.networks import HOSTILE

QUOTED = 'r0 reports et-1 shut on purpose: "<img src=x'
MISMATCH = "Node r0 has no port or neighbour 'et-11'; the nearest name is 'et-1'."


@pytest.fixture(scope="module")
def shut():
    document = addressed(ring(6, [(0, 3)], agents=["r0", "r2", "r4"]))
    document["links"][0] |= {"id": "r0--r1", "ports": ["et-1", "et-0"]}

    def shut_the_port():
        served.network.break_component("r0--r1")
        report(served.timeline, node="r0", port="et-1", up=False, admin=True, detail=HOSTILE)
        for node, port in [("r0", "et-11"), ("r0", "et-11"), (HOSTILE, "et-1")]:
            report(served.timeline, node=node, port=port, up=False)

    with Served(topology_from(document)) as served:
        served.run(20)
        served.between_requests(shut_the_port)
        served.run(40)
        yield served


def test_a_port_shut_on_purpose_is_a_warning_that_quotes_its_router(screen, shut):
    screen.goto(shut.url)
    expect(screen.locator("h1")).to_have_text("Link r0--r1 is shut on purpose.")
    expect(screen.locator("#banner")).to_have_attribute("data-state", "warning")
    expect(screen.locator("article.fault.warning")).to_contain_text(QUOTED)
    expect(screen.locator(".unmatched")).to_contain_text(f"{MISMATCH}2 reports from log")
    expect(screen.locator("main img")).to_have_count(0)
    screen.get_by_role("link", name="Open incident").click()
    expect(screen.locator(".timeline")).to_contain_text(QUOTED)


def test_the_terminal_the_report_and_the_metrics_say_the_same(shut, capsys):
    main(["status", "--url", shut.url])
    status = capsys.readouterr().out
    main(["report", "r0--r1", "--url", shut.url])
    postmortem = capsys.readouterr().out
    assert (QUOTED in status, MISMATCH in status) == (True, True)
    assert QUOTED.replace("<", r"\<") in postmortem
    assert "| Severity | warning |" in postmortem
    assert "\x1b" not in status + postmortem
    metrics = shut.request("/metrics")[2].splitlines()
    assert 'faultd_fault_shut{component="r0--r1"} 1.0' in metrics
    assert 'faultd_device_reports_total{outcome="unknown_port"} 2.0' in metrics
