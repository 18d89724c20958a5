"""What an engineer on call does on the page, at a desk and on a phone."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.served import Served
from tests.view.networks import BUSY_LINK, HOSTILE, geant, ring


@pytest.fixture
def served():
    """A link is cut, and changes need the operator's token."""
    with Served(ring()) as served:
        served.break_component("c--d")
        yield served


@pytest.fixture(scope="module")
def history():
    """Three past incidents, of which the slow link lasted longest, and one that is open."""
    with Served(geant()) as served:
        for component, how, lasts_s in [
            ("AT--IT", "slow", 65),
            (BUSY_LINK, "cut", 5),
            ("FI--SE", "cut", 30),
        ]:
            served.run(10)
            served.break_component(component, how)
            served.run(lasts_s)
            served.repair(component)
        served.run(90)  # so that the next cut is no flap
        served.break_component(BUSY_LINK)
        yield served


def press(page, name):
    page.locator("#panel").get_by_role("button", name=name, exact=True).first.click()


def submit(page, **values):
    for name, value in values.items():
        page.locator(f"dialog [name={name}]").first.fill(value)
    page.locator("dialog button.primary").click()


def test_acknowledging_asks_for_the_token_once_and_notes_stay_text(screen, served):
    screen.goto(served.url)
    press(screen, "Acknowledge")
    expect(screen.locator("dialog .subject")).to_contain_text("link c--d is down")
    submit(screen, by="kim", text="Looking.", token="wrong")
    expect(screen.get_by_role("alert")).to_contain_text("That is not the operator's token.")
    submit(screen, token=served.operator_token)
    expect(screen.locator("article.fault")).to_contain_text("Acknowledged by kim")
    assert 'faultd_fault_acknowledged{component="c--d"} 1' in served.request("/metrics")[2]

    screen.get_by_role("link", name="Open incident").click()
    press(screen, "Add a note")
    expect(screen.locator("dialog [name=token]")).to_be_hidden()
    submit(screen, text="x" * 5000)
    expect(screen.get_by_role("alert")).to_contain_text("The note has 5,000 characters")
    submit(screen, text=HOSTILE)
    expect(screen.locator(".timeline")).to_contain_text("Acknowledged by kimLooking.")
    expect(screen.locator(".timeline")).to_contain_text("Note by kim<img src=x")
    expect(screen.locator("main img")).to_have_count(0)


def test_the_demo_allows_it_all_without_a_token(screen, demo):
    banner = screen.locator("h1")
    screen.goto(f"http://{demo}/#component={BUSY_LINK}")
    expect(banner).to_have_text("Nothing is broken.")
    press(screen, "Cut")
    press(screen, "Acknowledge")
    submit(screen, by="kim")
    expect(screen.locator("article.fault")).to_contain_text("Acknowledged by kim")
    press(screen, "Plan work")
    submit(screen, note="Splicing")
    expect(banner).to_have_text("Nothing is broken, apart from planned work.")
    press(screen, "End now")
    submit(screen)
    expect(banner).to_contain_text(f"Link {BUSY_LINK} is ")
    screen.locator(".incidents a").last.click()
    expect(screen.locator(".timeline")).to_contain_text("Closed: planned work began")
    with screen.expect_download() as download:
        screen.get_by_role("link", name="Report").click()
    assert "kim acknowledged it" in Path(download.value.path()).read_text()


def test_a_slow_link_stays_a_warning_until_it_is_accepted(screen):
    with Served(ring()) as served:
        served.break_component("c--d", "slow")
        screen.goto(served.url)
        expect(screen.locator("#banner")).to_have_attribute("data-state", "warning")
        press(screen, "Accept as normal")
        expect(screen.locator("dialog .subject")).to_contain_text("link c--d is slow")
        submit(screen, by="kim", text="New route", token=served.operator_token)
        expect(screen.locator("dialog")).to_be_hidden()
        served.run(60)
        expect(screen.locator("h1")).to_have_text("Nothing is broken.")
        expect(screen.locator(".incidents .pill")).to_have_text(["accepted as normal"])


def test_a_change_that_cannot_be_saved_is_refused_in_the_dialog(page, served, monkeypatch):
    async def full():
        return "the disk is full"

    page.goto(served.url)
    press(page, "Acknowledge")
    monkeypatch.setattr(served.desk.keeper, "save_now", full)
    submit(page, token=served.operator_token)
    expect(page.get_by_role("alert")).to_contain_text("nothing has changed: the disk is full.")


def test_a_daemon_without_a_token_says_how_to_allow_changes(screen, served):
    served.operator_token = None
    screen.goto(served.url)
    press(screen, "Acknowledge")
    expect(screen.locator("dialog")).to_contain_text("--operator-token-file")
    expect(screen.locator("dialog button")).to_have_text(["Close"])


def test_work_is_planned_in_the_viewer_s_zone_and_called_off(screen, served):
    screen.goto(f"{served.url}/#work")
    press(screen, "Plan work")
    times = {"start": "2026-07-01T22:00", "end": "2026-07-01T21:00"}
    submit(screen, component="a", token=served.operator_token, **times)
    expect(screen.get_by_role("alert")).to_have_text(
        "End: 2026-07-01 21:00 CEST must be after the start, 2026-07-01 22:00 CEST."
    )
    submit(screen, start="2026-03-29T02:30")
    expect(screen.get_by_role("alert")).to_contain_text("Start: 02:30 does not exist")
    screen.locator("[name=start]").fill(times["start"])
    screen.get_by_role("button", name="8 h").click()
    submit(screen, component="a--bb")
    expect(screen.get_by_role("alert")).to_contain_text("Unknown component 'a--bb'")
    screen.get_by_role("button", name="Add another").click()
    screen.keyboard.type("e--f")
    submit(screen, component="a--b", note="New optics")
    expect(screen.locator(".windows")).to_contain_text(
        re.compile(r"New optics.*22:00.*06:00 CEST \(8 h\)")
    )
    (window,) = served.api("maintenance")["windows"]
    assert (window["components"], window["start"]) == (["a--b", "e--f"], 1_782_936_000)
    press(screen, "Call off")
    expect(screen.locator("dialog .subject")).to_contain_text("a--b, e--f, 1 Jul")
    submit(screen)
    expect(screen.locator("#panel section", has_text="Past")).to_contain_text("cancelled")


def test_a_window_recurs_in_a_named_zone_and_one_night_is_skipped(screen, served):
    screen.goto(f"{served.url}/#work")
    press(screen, "Plan work")
    screen.locator("[name=start]").fill("2026-03-03T22:00")
    screen.get_by_label("Time zone").select_option("America/New_York")
    screen.get_by_label("Repeats").select_option(label="Every Tuesday")
    submit(screen, component="a", until="2026-06-30", token=served.operator_token)
    listed = screen.locator(".windows").first
    expect(listed).to_contain_text(
        "every Tuesday, by the clock in America/New_York, until 2026-06-30"
    )
    expect(listed).to_contain_text(re.compile(r"4 Mar.*04:00 CET to .*\(2 h\)"))
    press(screen, "Skip once")
    submit(screen)
    expect(listed).to_contain_text(
        re.compile("11 Mar.*03:00 CET")
    )  # New York's clocks have changed
    press(screen, "Stop repeating")
    submit(screen)
    expect(screen.locator("#panel h3")).to_have_text(["Past"])


def test_a_window_is_entered_afterwards_and_withdrawn(page, served):
    served.run(130)
    page.goto(f"{served.url}/#work")
    press(page, "Plan work")
    page.locator("[name=start]").fill("2026-01-01T01:00")
    expect(page.locator("dialog")).to_contain_text("The start has passed")
    submit(page, component="c--d", end="2026-01-01T01:01", token=served.operator_token)
    expect(page.locator(".windows")).to_contain_text("entered afterwards")
    assert served.api("report")["components"][0]["planned_s"] > 50
    press(page, "Withdraw")
    submit(page)
    expect(page.locator(".windows")).to_contain_text("cancelled")
    assert served.api("report")["components"][0]["planned_s"] == 0


def test_the_next_person_reads_the_last_note_and_takes_over_though_an_answer_is_lost(page, served):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page.goto(served.url)
    press(page, "Acknowledge")
    submit(page, by="kim", text="Carrier's ticket 4711", token=served.operator_token)
    card = page.locator("article.fault")
    expect(card).to_contain_text("Last noteCarrier's ticket 4711kim")
    served.run(1)
    press(page, "Take over")
    expect(page.locator("dialog h2")).to_have_text("Take over from kim")
    page.route("**/incident/notes?*", lose_the_answer, times=1)
    submit(page, by="lee", text="Day shift")
    expect(page.get_by_role("alert")).to_contain_text("safe to try again")
    submit(page)
    expect(page.locator("dialog")).to_be_hidden()
    expect(card).to_contain_text(re.compile("Day shift.*Acknowledged by lee"))
    page.get_by_role("link", name="Open incident").click()
    expect(page.locator(".timeline .written")).to_have_count(2)


@pytest.mark.parametrize("view", ["incidents", "availability"])
def test_dates_and_a_name_narrow_the_history(screen, history, view):
    screen.goto(f"{history.url}/#{view}")
    names = screen.locator("#panel tbody a.id")
    screen.get_by_label("Filter").press_sequentially("at--it")
    expect(names).to_have_text(["AT--IT"])
    screen.locator("[name=to]").fill("2025-12-31")
    expect(names).to_have_count(0)
    screen.locator("[name=from]").fill("2026-01-01")
    expect(screen.locator("#panel")).to_contain_text("The last day is before the first.")
    screen.locator("[name=to]").fill("2026-01-01")
    expect(names).to_have_text(["AT--IT"])


def test_the_list_of_incidents_is_filtered_and_sorted(screen, history):
    screen.goto(f"{history.url}/#incidents")
    names = screen.locator(".incidents tbody a.id")
    expect(names).to_have_text([BUSY_LINK, "FI or FI--SE", BUSY_LINK, "AT--IT"])
    screen.get_by_label("State").select_option("closed")
    expect(names).to_have_count(3)
    screen.get_by_role("link", name="Lasted").click()
    expect(names).to_have_text(["AT--IT", "FI or FI--SE", BUSY_LINK])
    expect(screen.locator(".incidents tbody tr").first).to_contain_text(re.compile(r"1 min \d+ s"))
    screen.get_by_role("link", name="Lasted").click()
    expect(names).to_have_text([BUSY_LINK, "FI or FI--SE", "AT--IT"])
    screen.get_by_label("Filter").press_sequentially("at--it")
    expect(names).to_have_text(["AT--IT"])
    screen.reload()
    expect(screen.get_by_label("State")).to_have_value("closed")
    expect(names).to_have_text(["AT--IT"])


def test_a_closed_incident_keeps_its_peak_its_impact_and_its_chart(screen, history):
    screen.goto(f"{history.url}/#component=FI")
    screen.locator(".incidents a").click()
    (past,) = history.api("incidents", component="FI")["incidents"]
    assert past["peak_failing_probes"] > 10  # not all that cross it are asked
    assert past["duration_s"] == pytest.approx(past["ended"] - past["started"], abs=0.01)
    tiles = screen.locator(".tiles strong")
    expect(tiles.nth(0)).to_have_text(f"{int(past['duration_s'] + 0.5)} s")
    expect(tiles.nth(2)).to_have_text(str(past["peak_failing_probes"]))
    expect(screen.locator("#panel section", has_text="Impact")).to_contain_text("Cut offFI")
    expect(screen.locator(".timeline")).to_contain_text(
        re.compile(f"CETFirst bad sample, on {past['first_failing_probe']}.*Closed: repaired")
    )
    screen.locator(".chart .span").first.hover(force=True)
    expect(screen.locator(".readout:visible")).to_contain_text("100% at")
    with screen.expect_download() as download:
        screen.get_by_role("link", name="Report").click()
    assert "FI--SE" in Path(download.value.path()).read_text()


def test_an_alert_s_link_opens_the_incident_of_its_time(screen, history):
    _, earlier = history.api("incidents", component=BUSY_LINK)["incidents"]
    screen.goto(f"{history.url}/#fault={BUSY_LINK}")
    expect(screen.locator(".pills")).to_have_text("open")
    screen.goto(f"{history.url}/#fault={BUSY_LINK}&at={earlier['started']:.0f}")
    expect(screen.locator(".pills")).to_have_text("repaired")


def test_availability_is_shown_and_saved(screen, history):
    screen.goto(f"{history.url}/#incidents")
    screen.get_by_role("link", name="Availability").click()
    row = screen.locator("tr", has_text=BUSY_LINK)
    expect(row.locator("td").nth(2)).to_have_text("2")
    with screen.expect_download() as download:
        screen.get_by_role("link", name="CSV").click()
    assert f"\n{BUSY_LINK}," in Path(download.value.path()).read_text()
