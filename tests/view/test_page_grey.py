"""Slight loss and dropped large packets, in words."""

import re

import pytest
from playwright.sync_api import expect

from faultd.cli.main import main
from faultd.simulation.harms import Harm
from faultd.topology.build import topology_from
from tests.support.networks import ring
from tests.support.served import Served

SLIGHT = r"osing 0\.\d+% of packets from r0 to r1"
LARGE = "rops packets over 1,400 bytes"


@pytest.fixture(scope="module")
def grey():
    document = ring(6, [(0, 3)], agents=["r0", "r1", "r3", "r4"], flows=1)
    document["mesh"].append({"kind": "icmp", "name": "large", "params": {"size_bytes": 1472}})
    with Served(topology_from(document)) as served:
        served.run(10)
        served.network.break_component("r0--r1", Harm("grey", 0.005, leaving="r0"))
        served.network.break_component("r3--r4", Harm("large", 1, over_bytes=1372))
        for _ in range(90):  # so small a network gets few packets
            if not re.search(f"{LARGE}.*{SLIGHT}", served.api("status")["summary"]):
                served.run(10)
        yield served


def test_the_page_gives_the_rate_the_direction_and_the_class(screen, grey):
    screen.goto(grey.url)
    expect(screen.locator("article.fault.critical")).to_contain_text(LARGE)
    slight = screen.locator("article.fault.warning")
    expect(slight).to_contain_text(re.compile(f"{SLIGHT}.*likely between.*lose packets.*crossing"))
    expect(screen.locator(".callout.fault", has_text="loss towards r1")).to_be_attached()


def test_the_probes_that_accuse_it_are_listed_with_their_packets(screen, grey):
    screen.goto(f"{grey.url}/#component=r0--r1")
    cells = screen.locator("table.losing tbody tr").first.locator("td")
    expect(cells).to_have_count(4)
    lost, sent = (int(text.replace(",", "")) for text in cells.all_text_contents()[1:3])
    assert 0 < lost < sent / 10
    expect(screen.locator("article.fault")).not_to_contain_text("Unknown")


def test_with_pings_alone_the_direction_is_said_to_be_unknown(page, capsys):
    with Served(topology_from(ring(6, [(0, 3)], agents=["r0", "r1", "r3", "r4"]))) as served:
        served.break_component("r0--r1", Harm("grey", 0.1, leaving="r0"))
        page.goto(served.url)
        expect(page.locator("article.fault")).to_contain_text("DirectionUnknown")
        main(["status", "--url", served.url])
    assert "direction unknown" in capsys.readouterr().out


def test_a_to_b_names_the_slight_loss_on_its_way(page, grey):
    page.goto(f"{grey.url}/#search=r0 to r1")
    expect(page.locator(".answer")).to_contain_text(re.compile(f"On the way, .*{SLIGHT}"))
    expect(page.locator(".answer")).not_to_contain_text("is well")


def test_so_do_the_terminal_and_the_report(grey, capsys):
    main(["status", "--url", grey.url])
    assert re.search(f"r0--r1 +loss .*{SLIGHT}", capsys.readouterr().out)
    main(["report", "r0--r1", "--url", grey.url])
    assert re.search(rf"{SLIGHT}.*Severity \| warning", capsys.readouterr().out, re.DOTALL)
