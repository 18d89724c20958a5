"""The page in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from faultd.protocol.results import Rejection
from faultd.service.intake.intake import Refusals
from tests.support.served import Served
from tests.view.networks import BUSY_LINK, HOSTILE, hostile, ring


def marked(page, tone):
    return page.locator(f"#surface .mark.{tone}")


def middle_of(locator):
    expect(locator).to_have_count(1)
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_click_in_the_demo_breaks_a_link_which_is_named_and_lit(page, demo):
    page.goto(f"http://{demo}/#component={BUSY_LINK}")
    spot = middle_of(marked(page, "selected"))
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("h1")).to_have_text("Nothing is broken.")
    page.mouse.click(*spot)
    expect(page.locator("h1")).to_have_text(f"Link {BUSY_LINK} is down.")
    expect(page.locator("article.fault")).to_contain_text("Rerouted: ")
    expect(marked(page, "fault")).to_have_attribute("data-component", BUSY_LINK)
    page.mouse.click(*spot)
    expect(page.locator("h1")).to_have_text("Nothing is broken.")
    expect(page.locator(".incidents")).to_contain_text("repaired")


def test_from_the_fault_to_a_probe_and_back(page, incident):
    page.goto(incident.url)
    expect(page.locator("article.fault")).to_contain_text(re.compile(r"Down>99%.*0 pass"))
    expect(page.locator("#demo")).to_be_hidden()
    expect(page.locator('.path.failing [data-component="AT--DE"]')).to_have_count(1)
    page.mouse.click(*middle_of(page.locator(".badge .halo")))
    expect(page).to_have_url(f"{incident.url}/#component={BUSY_LINK}")
    page.locator("section", has_text="accuse").last.get_by_role("link").first.click()
    expect(page.locator(".chart")).to_have_count(3)
    expect(page.locator("#panel")).to_contain_text(re.compile("failing.*baseline.*threshold"))
    page.go_back()
    page.get_by_role("link", name="Open incident").click()
    expect(page.locator(".timeline")).to_contain_text(f"Declared: link {BUSY_LINK} is down")


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("agents", "be-1online"),
        ("coverage", "FI--SE"),
        ("incidents", "AT--ITSlow"),
        ("probes&agent=be-1", "36 probes of be-1"),
        ("probes&offset=250", "Previous"),
        ("component=DE", "Passing probes that clear it"),
        ("component=nowhere", "no component 'nowhere'"),
        ("constructor", "no view"),
    ],
)
def test_each_view_has_an_address(screen, incident, address, words):
    screen.goto(f"{incident.url}/#{address}")
    expect(screen.locator("#panel")).to_contain_text(words)


def test_the_latest_refusal_is_shown_as_text(page):
    with Served(ring()) as served:
        served.refusals = Refusals(3, Rejection("unknown_probe", "<b>a</b>"), "faultd/results/a", 0)
        page.goto(served.url)
        shown = page.locator("#panel section", has_text="3 results refused")
        expect(shown).to_contain_text(re.compile("unknown probe.*<b>a</b>.*faultd/results/a"))


def test_search_pan_and_zoom_by_keyboard(page, incident):
    page.goto(incident.url)
    badge = page.locator(".badge .halo")
    home = middle_of(badge)
    page.keyboard.type("/portugal\n")
    expect(page.locator("#panel h2")).to_have_text("PT")
    page.locator("#surface").focus()
    page.keyboard.press("ArrowLeft")
    page.wait_for_function("() => new Promise(requestAnimationFrame)")
    assert middle_of(badge) == pytest.approx((home[0] + 60, home[1]), abs=0.5)
    page.keyboard.type("+0")
    page.wait_for_function("() => new Promise(requestAnimationFrame)")
    assert middle_of(badge) == pytest.approx(home, abs=0.5)


def test_a_drag_pans_without_clicking_and_the_wheel_zooms_on_the_pointer(page, incident):
    page.goto(incident.url)
    badge, link = page.locator(".badge .halo"), page.locator("#surface .mark.fault line")
    (x, y), length = middle_of(badge), link.bounding_box()["width"]
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 80, y - 30, steps=3)
    page.mouse.up()
    page.mouse.wheel(0, -500)
    page.wait_for_function(
        "length => document.querySelector('#surface .mark.fault line').getBBox().width > length",
        arg=2 * length,
    )
    assert middle_of(badge) == pytest.approx((x + 80, y - 30), abs=3)
    assert "#" not in page.url


def test_it_says_when_the_broker_or_the_daemon_is_gone_and_keeps_the_focus(page):
    with Served(ring()) as served:
        page.goto(f"{served.url}/#agents")
        link = page.locator("#panel a").first
        link.focus()
        served.lose_broker()
        expect(page.locator("h1")).to_contain_text("not connected to the broker")
        served.stop()
        expect(page.locator("h1")).to_have_text("The daemon is not answering.")
        served.start()
        expect(page.locator("h1")).to_contain_text("broker")
        expect(link).to_be_focused()


def test_planned_work_liars_and_dead_agents_show_beside_a_real_fault(page):
    with Served(ring(ab="maintenance", bd="drained")) as served:
        served.network.liars.add("e>d")
        served.run(20)
        served.break_component("e--f")
        served.network.silent_agents.add("b")
        served.run(120)
        page.goto(served.url)
        expect(page.locator("h1")).to_have_text("Either e--f or f is down.")
        expect(page.locator("#panel")).to_contain_text("Maintenancea--bDrainedb--d")
        expect(page.locator("#panel")).to_contain_text("Probes that seem to liee>d")
        expect(page.locator("#vitals")).to_contain_text("1 of 5 agents not working")
        expect(page.locator(".callout.planned")).to_have_text(
            ["a--b · maintenance", "b--d · drained"]
        )
        page.get_by_role("link", name="Coverage").click()
        expect(marked(page, "blind")).to_have_attribute("data-component", "a--c")


@pytest.mark.parametrize("graph", [True, False])
def test_hostile_ids_stay_text_in_the_map_and_the_matrix(page, graph):
    with Served(hostile(graph=graph)) as served:
        served.break_component(HOSTILE)
        page.goto(served.url)
        lit = marked(page, "fault") if graph else page.locator("#matrix th.fault")
        expect(lit).to_have_attribute("data-component", HOSTILE)
        page.locator("article.fault h2 a").click()
        expect(page.locator("#panel")).to_contain_text("accuse it (4)")
        assert HOSTILE in page.locator("h1").text_content()
        expect(page.locator("main img, #banner img, b, i")).to_have_count(0)
        assert "script-src 'self'" in served.request("/")[1]["Content-Security-Policy"]


def test_a_phone_needs_no_sideways_scrolling_and_dark_is_dark(page, incident):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    for view in ("overview", "probes"):
        page.goto(f"{incident.url}/#{view}")
        expect(page.locator("#panel td").first).to_be_visible()
        expect(page.locator(".callout.fault")).to_be_visible()
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360
    corner = (
        "() => [...document.querySelector('canvas').getContext('2d').getImageData(0, 0, 1, 1).data]"
    )
    assert max(page.evaluate(corner)[:3]) < 60
