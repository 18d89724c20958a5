"""The campaign's own parts: the judge finds each kind of mistake, and the habits are as stated."""

from types import SimpleNamespace

import numpy as np
import pytest

from faultd.protocol.requests import Request
from faultd.simulation.harms import HARMS
from tests.campaign.judge import Cause, Judge, WrongError
from tests.campaign.networks import HABITS, random_world
from tests.campaign.observer import Observer
from tests.campaign.routers import Policer, nexus_policer
from tests.campaign.world import World
from tests.support.networks import addressed, network_document

SQUARE = ["a-b", "b-c", "c-d", "d-z", {"ends": ["b", "x"], "cost": 2}, "x-d"]


def event(kind, component, *alternatives, fault="1", symptom="down", reason="repaired"):
    named = {"component": component, "alternatives": alternatives, "symptom": symptom}
    return {"type": kind, "fault": fault, "reason": reason, **named}


def judged(cause, *events):
    """The kind of the first mistake, with a second between events."""
    judge = Judge({"link", "other"})
    judge.causes.append(cause)
    try:
        for second in range(10):
            for each in events[second : second + 1]:
                judge.hear(each)
            judge.check_step(second)
    except WrongError as mistake:
        return mistake.kind
    return None


OPENED = event("opened", "link")


@pytest.mark.parametrize(
    ("kind", "events"),
    [
        (None, [event("opened", "other", "link"), event("changed", "link")]),
        ("blamed", [event("opened", "other")]),
        ("flickered", [event("opened", "other"), event("changed", "link")]),
        ("twice", [OPENED, event("opened", "link", fault="2")]),
        ("closed_early", [OPENED, event("closed", "link")]),
        ("dropped", [OPENED, event("closed", "link", reason="expired")]),
        ("dropped", [OPENED, event("changed", "link", symptom="latency")]),
        ("dropped", [OPENED, event("changed", "link", "x", "y", "z")]),
        ("garbled", [event("changed", "link")]),
    ],
)
def test_the_judge_tells_each_kind_of_mistake(kind, events):
    assert judged(Cause("link"), *events) == kind


def test_a_repair_must_close_as_one_and_planned_work_must_open_nothing():
    superseded = event("closed", "link", reason="superseded")
    assert judged(Cause("link", is_repaired=True), OPENED, superseded) == "misclosed"
    lossy = event("changed", "link", symptom="loss")
    assert judged(Cause("link", is_repaired=True), OPENED, lossy) == "misdescribed"
    assert judged(Cause("link", is_planned=True), OPENED) == "blamed"


@pytest.mark.parametrize(
    ("name", "kind"),
    [("r1--r2", None), ("hop:198.19.0.1", None), ("r1--r20", "blamed"), ("198.19.0.10", "blamed")],
)
def test_an_unlisted_link_is_named_by_its_ends_or_its_address(name, kind):
    cause = Cause("new", unlisted=({"r1", "r2"}, {"198.19.0.1"}))
    assert judged(cause, event("opened", name)) == kind


def test_a_link_may_not_be_shown_as_down_without_a_fault():
    routing = SimpleNamespace(bypassed=[SimpleNamespace(link="link", health="down")])
    snapshot = SimpleNamespace(faults=(), planned_work=np.zeros(0), routing=routing)
    judge = Judge({"link"})
    judge.check_snapshot(snapshot, {}, 0)
    with pytest.raises(WrongError, match="unowned"):
        judge.check_snapshot(snapshot, {}, 11)


def square(**options):
    return World(addressed(network_document(SQUARE, "az", flows=2)), background_loss=0, **options)


def ask(world, kind, node, count=1, **params):
    target = world.network.wiring.nodes[node].address
    return world.network.answer("at-a", [Request("r", "p", count, kind, target, params)])[0].reply


def test_a_limit_gives_way_when_asked_slowly_and_spares_traffic_through_the_router():
    world = square()
    world.routers.policers = {"b": Policer(10), "c": nexus_policer()}
    assert [ask(world, "icmp", node, 20).received for node in "bd"] == [12, 20]
    assert ask(world, "icmp", "c", 20, size_bytes=1472).received == 6
    for second in range(2, 10):
        world.network.advance(second)
        assert ask(world, "icmp", "b", 5).received == 5


def test_linux_limits_its_errors_and_sends_them_from_the_port_that_leads_back():
    world = square()
    world.network.set_cost("c--d", 10, leaving="d")
    world.routers.answering_by_exit.add("d")
    assert str(ask(world, "trace", "z").hops[3]) == world.links["d--x"].addresses[1]
    world.routers.limits_errors = True
    assert [any(ask(world, "trace", "z").hops[:4]) for _ in range(8)] == [True] * 7 + [False]


def test_an_agent_that_is_cut_off_is_lost_after_its_keepalive_and_comes_back():
    world = square(broker_node="a")
    world.engine, session = None, world.sessions["at-z"]
    cause = world.harm("d--z")
    assert world.run(30, lambda: not session.is_connected) == 16
    world.repair(cause)
    assert world.run(30, lambda: session.is_connected) == world.timers.adjacency_s


def test_an_observer_knows_a_dead_link_only_by_a_ping_that_has_no_way_round():
    assert Observer(square()).pings_show("c--d")
    hidden = Observer(square(hides_subnets=True))
    assert [hidden.pings_show(link) for link in ("c--d", "d--z", "c")] == [False, True, True]


def test_an_observer_knows_loss_only_on_a_way_that_traces_leave_in_no_doubt():
    world = square()
    assert Observer(world).traffic_shows("b--c", HARMS["lossy"])
    world.network.quirks.silent_routers |= {"c", "x"}
    assert not Observer(world).traffic_shows("b--c", HARMS["lossy"])


@pytest.mark.parametrize("is_fabric", [False, True])
def test_one_seed_gives_one_run_with_every_habit(is_fabric):
    def story():
        lines = []
        world, _ = random_world(
            1, dict.fromkeys(HABITS, True) | {"fabric": is_fabric}, lines.append
        )
        world.is_judged = False
        world.run(5)
        return [line for line in lines if "'fault'" not in line], world.network.packets_sent

    assert story() == story()
