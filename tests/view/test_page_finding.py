"""Getting into the page, and finding things on it."""

import re
import shlex
import signal
import subprocess
from contextlib import suppress
from itertools import pairwise

from playwright.sync_api import Error, expect

from faultd.topology.build import topology_from
from tests.support import networks
from tests.support.daemon import DaemonProcess
from tests.support.processes import program
from tests.support.served import Served
from tests.view.networks import GEANT_FILE, ROOT, ring
from tests.view.test_restart import restart


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    return page.locator("#matches a")


def test_search_answers_how_a_way_is_and_leads_to_all_that_it_finds(screen, incident):
    screen.goto(incident.url)
    expect(search(screen, "be-1>GR").first).to_have_text("be-1>GRprobe")
    expect(search(screen, "how is Belgium to IS?").first).to_contain_text("BE to IS is well")
    screen.keyboard.press("Enter")
    expect(screen.locator(".answer")).to_contain_text(re.compile(r"2 of 2 probes healthy; \d.* ms"))
    search(screen, "be-1").filter(has_text="All 37 results").click()
    screen.get_by_role("link", name="Next").click()
    expect(screen.locator("#panel")).to_contain_text("21 to 36 of 36")


def answer_prompts(page):
    """The browser's own password prompts get what is put in the list, or else are dismissed."""
    answers, session = [], page.context.new_cdp_session(page)

    def answer(event):
        given = {"response": "ProvideCredentials"} | answers.pop() if answers else None
        reply = {"authChallengeResponse": given or {"response": "CancelAuth"}}
        session.send("Fetch.continueWithAuth", {"requestId": event["requestId"]} | reply)

    def let_pass(event):
        with suppress(Error):  # the page may have left meanwhile
            session.send("Fetch.continueRequest", {"requestId": event["requestId"]})

    session.on("Fetch.authRequired", answer)
    session.on("Fetch.requestPaused", let_pass)
    session.send("Fetch.enable", {"handleAuthRequests": True})
    return answers


def test_a_password_in_the_address_works_and_a_new_one_is_asked_for(screen, tmp_path):
    password = tmp_path / "password"
    password.write_text("first")
    with DaemonProcess(tmp_path, GEANT_FILE, http_password_file=password) as daemon:
        daemon.wait_connected()
        screen.goto(f"http://faultd:first@{daemon.address}/#agents")
        expect(screen.locator("#panel h2")).to_have_text("8 agents")
        expect(screen.locator("#surface .name").first).to_be_attached()
        answers = answer_prompts(screen)
        password.write_text("second")
        daemon.popen.send_signal(signal.SIGHUP)
        expect(screen.locator("h1")).to_have_text("faultd asks for a password.")
        answers.append({"username": "faultd", "password": "second"})
        screen.get_by_role("button", name="Enter the password").click()
        expect(screen.locator("#vitals")).to_contain_text("probes healthy")
        expect(screen.locator("#panel h2")).to_have_text("8 agents")
        assert answers == []


def test_with_no_result_yet_the_command_that_it_shows_sends_one(screen, tmp_path, mosquitto):
    topology = ROOT / "topologies/services.yaml"
    with DaemonProcess(tmp_path, topology, mosquitto.url, prefix="it's/eu") as daemon:
        daemon.wait_connected()
        screen.goto(daemon.url)
        shown = screen.locator("pre", has_text="mosquitto_pub")
        name, *words = shlex.split(shown.text_content())
        subprocess.run([program(name), *words], check=True)
        expect(shown).to_have_count(0)
        assert daemon.total("faultd_results_total") == 1


def test_it_is_not_green_while_it_is_blind(screen):
    with Served(ring()) as served:
        served.network.silent_agents.update("abcd")
        served.run(60)
        screen.goto(served.url)
        expect(screen.locator("#banner")).to_have_attribute("data-state", "partial")
        expect(screen.locator("h1")).to_contain_text("4 agents are not answering")
        expect(screen.locator('.mark.unseen[data-component="b--c"]')).to_be_attached()
        screen.get_by_role("link", name="Seeing").click()
        expect(screen.locator(".steps li")).to_contain_text(["Start or repair 4 agents"])
        expect(screen.locator("#panel")).not_to_contain_text("A further agent")
        screen.locator(".steps").get_by_role("link", name="b", exact=True).click()
        expect(screen.locator(".answer")).to_contain_text(re.compile("is down.*last heard .* ago"))


def test_after_an_import_coverage_leads_with_addresses_and_then_agents(screen, tmp_path):
    (path := tmp_path / "network.yaml").write_text(
        "version: 1\nnodes: [{id: a}, {id: b}, {id: c, address: 192.0.2.3}]\n"
        "links: [{ends: [a, b]}, {ends: [b, c]}]\nagents: [{id: a-1, node: a}, {id: c-1, node: c}]"
    )
    with DaemonProcess(tmp_path, path) as daemon:
        daemon.wait_connected()
        screen.goto(f"{daemon.url}/#coverage")
        steps = ["Give 2 nodes an address", "Start or repair 2 agents"]
        expect(screen.locator(".steps h4")).to_have_text(steps)
        expect(screen.locator("#panel")).not_to_contain_text("A further agent")


def test_with_its_agents_working_coverage_says_where_another_would_help(page):
    with Served(ring()) as served:
        page.goto(f"{served.url}/#coverage")
        expect(page.locator(".steps")).to_have_count(0)
        expect(page.locator("#panel")).to_contain_text("Blind spots (1)")
    with Served(topology_from(networks.ring(6, [(0, 3)], agents=["r0"]))) as served:
        page.goto(f"{served.url}/#coverage")
        expect(page.locator(".answer")).to_contain_text(re.compile("would help most at r[1-5]"))


def test_after_a_restart_an_open_fault_is_not_beside_advice_for_a_first_result(page):
    with Served(ring()) as served:
        served.break_component("c--d")
        restart(served)
        page.goto(served.url)
        expect(page.locator("article.fault")).to_contain_text("c--d")
        expect(page.locator("#vitals")).to_contain_text("No result since faultd started")
        expect(page.locator("#panel")).not_to_contain_text("No result has arrived")


def test_a_link_across_the_edge_of_a_world_map_takes_the_short_way(page):
    places = {
        "lon": (51, 0),
        "sin": (1, 104),
        "tyo": (36, 140),
        "lax": (34, -118),
        "nyc": (41, -74),
    }
    nodes = [{"id": name, "lat": lat, "lon": lon} for name, (lat, lon) in places.items()]
    links = [{"ends": list(ends)} for ends in pairwise([*places, "lon"])]
    document = {
        "version": 1,
        "nodes": nodes,
        "links": links,
        "agents": [{"id": "a", "node": "lon"}],
    }
    with Served(topology_from(document)) as served:
        strokes = []
        for link in served.network.topology.links:
            page.goto(f"{served.url}/#component={link.id}")
            lines = page.locator(f'.mark.selected[data-component="{link.id}"] line')
            expect(lines.first).to_be_attached()
            strokes.append([line.bounding_box()["width"] for line in lines.all()])
        assert sorted(map(len, strokes)) == [1, 1, 1, 1, 2]
        assert max(map(max, strokes)) < page.locator("#surface").bounding_box()["width"] / 2


def test_the_matrix_keeps_the_broken_column_in_sight(screen):
    names = [f"c{n:02}" for n in range(60)]
    probes = [{"id": f"p{n}", "path": [*names[n:59:5], *["c59"] * (n < 3)]} for n in range(5)]
    probes += [{"id": f"q{n}", "path": names[n:59:5]} for n in range(5)]
    probes = [probe | {"agent": "a"} for probe in probes]
    document = {"version": 1, "components": [{"id": name} for name in names], "probes": probes}
    with Served(topology_from(document)) as served:
        served.break_component("c59")
        screen.goto(served.url)
        box = screen.locator("#matrix th.fault").bounding_box()
        assert box["x"] + box["width"] < screen.viewport_size["width"]


def test_the_matrix_has_every_column_and_a_long_id_does_not_push_it_away(screen):
    names = [f"c{n:02}" for n in range(44)] + ["long" * 200]
    probes = [{"id": f"p{n}" + "x" * 500 * (n == 0), "path": names[n::5]} for n in range(5)]
    document = {"version": 1, "components": [{"id": name} for name in names], "probes": probes}
    with Served(topology_from(document)) as served:
        screen.goto(served.url)
        expect(screen.locator("#matrix thead th")).to_have_count(45)
        assert screen.locator("#matrix thead").bounding_box()["height"] < 250
        assert screen.locator("#matrix tbody th").first.bounding_box()["width"] < 320


def test_a_chart_keeps_its_labels_inside_and_slight_loss_is_not_zero(screen, incident):
    def with_slight_loss(route):
        found = route.fetch().json() | {"loss": 0.004, "baseline_ms": 0.00012, "max_rtt_ms": 12345}
        found["samples"] = [sample | {"loss": 0.004} for sample in found["samples"]]
        route.fulfill(json=found)

    screen.route("**/api/v1/probe?*", with_slight_loss)
    screen.goto(f"{incident.url}/#probe=be-1>IS")
    figure = screen.locator("figure", has_text="Loss: 0.4%")
    figure.locator("svg").hover()
    expect(figure.locator(".readout:visible")).to_contain_text("0.4% at")
    assert screen.evaluate(
        """() => [...document.querySelectorAll(".chart > text")].every((text) => {
          const [box, frame] = [text.getBBox(), text.ownerSVGElement.viewBox.baseVal];
          return Math.min(box.x, box.y, frame.height - box.y - box.height) > -0.5;
        })"""
    )
    screen.unroute_all(behavior="ignoreErrors")


def test_a_node_without_coordinates_is_marked_as_a_guess(screen):
    nodes = [{"id": "a", "lat": 48, "lon": 2}, {"id": "b"}, {"id": "c", "lat": 52, "lon": 21}]
    links = [{"ends": ["a", "b"]}, {"ends": ["b", "c"]}]
    document = {"version": 1, "nodes": nodes, "links": links, "agents": [{"id": "a", "node": "a"}]}
    with Served(topology_from(document)) as served:
        screen.goto(served.url)
        expect(screen.locator("#legend")).to_contain_text("no coordinates")
        assert sorted(screen.locator(".name").all_text_contents()) == ["a", "b (place?)", "c"]
