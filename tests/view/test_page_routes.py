"""A network that reroutes, on the page and in a terminal."""

import re

import pytest
from playwright.sync_api import expect

from faultd.cli.main import main
from faultd.simulation.network import SimulatedNetwork
from faultd.simulation.quirks import Quirks
from faultd.topology.build import topology_from
from tests.support.networks import addressed, leaf_spine, ring
from tests.support.served import Served

RING = ring(6, [(0, 3), (2, 5)], agents=["r0", "r2", "r4"])


@pytest.fixture(scope="module")
def healed():
    """One link is dead, and routing avoids another that works."""
    with Served(topology_from(addressed(RING))) as served:
        served.run(20)
        served.break_component("r0--r1")
        served.between_requests(lambda: served.network.set_cost("r2--r5", 1e6))
        served.run(60)
        yield served


@pytest.fixture(scope="module")
def doubtful():
    """Routing avoids a link that has no addresses."""
    with Served(topology_from(addressed(RING, unnumbered=["r0--r1"]))) as served:
        served.run(20)
        served.between_requests(lambda: served.network.set_cost("r0--r1", 1e6))
        served.run(60)
        yield served


def test_a_path_is_drawn_in_hop_order_with_the_one_before(screen, healed):
    screen.goto(f"{healed.url}/#probe=at-r0>r1")
    stops = ["r0", "r3", "r2", "r1"]
    expect(screen.get_by_label("Out", exact=True).locator(".stop")).to_have_text(stops)
    expect(screen.get_by_label("Back", exact=True).locator(".stop")).to_have_text(stops[::-1])
    earlier = screen.locator(".earlier li")
    expect(earlier).to_have_text([re.compile(r"r0 → r1Until .*CET.*crossed:r0--r1")])


def test_dead_and_bypassed_are_told_apart(screen, healed):
    screen.goto(healed.url)
    expect(screen.locator("h1")).to_have_text("Link r0--r1 is down.")
    expect(screen.locator("article.fault")).to_contain_text(re.compile("avoids it.*Rerouted"))
    expect(screen.locator(".bypassed li")).to_have_text([re.compile("r2--r5works")])
    expect(screen.locator('.mark.bypassed[data-component="r2--r5"]')).to_be_attached()
    screen.get_by_role("link", name="Open incident").click()
    expect(screen.locator(".timeline")).to_contain_text("Routing left r0--r1")


def test_a_to_b_names_its_detour_and_the_delay_from_before_it(screen, healed):
    screen.goto(f"{healed.url}/#search=r0 to r1")
    answer = screen.locator(".answer")
    expect(answer).to_contain_text("r0 to r1 is rerouted around r0--r1: ")
    now_ms, normal_ms = map(float, re.findall(r"([\d.]+) ms", answer.text_content()))
    assert now_ms > 1.5 * normal_ms
    screen.get_by_role("link", name="Link r0--r1 is down").click()
    expect(screen.locator(".timeline")).to_be_visible()
    assert healed.api("probes", search="r2 to r5")["between"]["avoided"] == ["r2--r5"]
    assert healed.api("probes", search="r2 to r3")["between"]["avoided"] == []


def test_a_list_that_is_cut_short_says_so(page, healed):
    def with_many(route):
        found = route.fetch().json()
        found["bypassed"] = [found["bypassed"][0] | {"component": f"x{n}"} for n in range(1000)]
        if "counts" in found:
            found["counts"] |= {"bypassed_links": 1200, "differences": 1500}
        else:
            one = {"kind": "costs", "subject": "x", "probe": "p", "probes": 1, "time": 9}
            found["differences"] = [one] * 1000
        route.fulfill(json=found)

    page.route(re.compile(r"api/v1/(status|routes)"), with_many)
    page.goto(healed.url)
    expect(page.locator("#vitals")).to_contain_text("1,200 links bypassed")
    page.get_by_role("link", name="and 1,196 more").click()
    words = r"\(1,200\).*and 200 more.*\(1,500\).*1 to 50 of 1,000.*first 1,000"
    expect(page.locator("#panel")).to_contain_text(re.compile(words))
    page.unroute_all(behavior="ignoreErrors")


def test_where_it_cannot_tell_it_says_so(screen, doubtful):
    screen.goto(doubtful.url)
    expect(screen.locator("h1")).to_have_text("Routing avoids link r0--r1, which may be down.")
    expect(screen.locator(".bypassed li")).to_contain_text("cannot tell")


def test_a_link_whose_death_would_not_show_is_listed(page, capsys):
    with Served(topology_from(addressed(RING, unnumbered=["r0--r1"]))) as served:
        served.run(60)
        page.goto(served.url)
        page.get_by_role("link", name="1 link could fail unseen").click()
        expect(page.locator("section section", has_text="could fail unseen")).to_contain_text(
            "r0--r1"
        )
        main(["status", "--url", served.url])
    assert "would look like a reroute on r0--r1" in capsys.readouterr().out


def test_unlisted_links_and_rate_limits_show_on_the_page_and_in_the_terminal(page, capsys):
    real, quirks = addressed(ring(6, [(0, 3), (2, 5)], agents=["r0", "r2", "r5"])), Quirks()
    network = SimulatedNetwork(topology_from(real), quirks=quirks)
    with Served(topology_from(real | {"links": real["links"][:-1]}), network=network) as served:
        quirks.pings_per_s["r3"] = 15
        for _ in range(12):
            if "r3" not in str(served.api("status")["rate_limited"]):
                served.run(10)
        main(["status", "--url", served.url])
        said = capsys.readouterr().out
        assert re.search("not in the topology: .*r2--r5.*\nRate-limiting .*r3", said)
        page.goto(served.url)
        page.get_by_role("link", name="missing from the topology").click()
        sections = page.locator("#panel section")
        expect(sections.filter(has_text="Missing from")).to_contain_text("r2--r5")
        expect(sections.filter(has_text="rate-limit ICMP")).to_contain_text("r3")


def test_the_terminal_and_the_metrics_say_the_same(healed, doubtful, capsys):
    for served in (healed, doubtful):
        main(["status", "--url", served.url])
    rows = re.findall(r"^(r\d--r\d) +(\w[\w ]+?)  +Jan", capsys.readouterr().out, re.MULTILINE)
    assert rows == [("r0--r1", "down"), ("r2--r5", "working"), ("r0--r1", "may be down")]
    doubt = 'faultd_bypassed_unknown{component="r0--r1"} 1'
    assert [doubt in each.request("/metrics")[2] for each in (healed, doubtful)] == [False, True]


def test_addresses_that_never_answer_leave_no_warning():
    document = ring(6, agents=["r0", "r3"])
    document["links"].append({"ends": ["r1", "r4"], "cost": 1e6})
    quirks = Quirks(filtered_links={"r1--r4"})
    with Served(topology_from(addressed(document)), quirks=quirks) as served:
        served.run(90)
        assert served.api("status")["summary"] == "Nothing is broken."
        assert served.api("coverage")["blind_spots"] == ["r1--r4"]


def test_equal_links_that_no_flow_tells_apart_are_shown_as_a_group(screen):
    with Served(topology_from(leaf_spine(3, 1, parallel=2, flows=0))) as served:
        for member in "12":
            served.network.break_component(f"leaf0--spine0/{member}", "lossy")
        served.run(60)
        screen.goto(served.url)
        expect(screen.locator("article.fault .kind")).to_contain_text("one of these")
        expect(screen.locator("h1")).to_contain_text(re.compile("spine0/1.*spine0/2|others"))


def test_a_flapping_link_says_so(screen):
    with Served(topology_from(addressed(RING))) as served:
        served.run(20)
        served.break_component("r0--r1")
        served.repair("r0--r1")
        served.break_component("r0--r1")
        served.network.repair("r0--r1")
        served.run(4)
        screen.goto(served.url)
        expect(screen.locator("h1")).to_have_text("Link r0--r1 is flapping.")
