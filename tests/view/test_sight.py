"""Nothing is green while faultd is blind."""

from faultd.core.engine.sight import sight
from faultd.protocol.results import Result
from faultd.service.web.answers.summary import summarise
from faultd.topology.build import topology_from
from tests.support.timeline import Timeline


def sites(**states):
    """Five agents that send unasked, each with eight probes to services of its own."""
    return topology_from(
        {
            "version": 1,
            "nodes": [{"id": n, "probe": False, "state": states.get(n, "active")} for n in "abcde"],
            "agents": [{"id": node, "node": node} for node in "abcde"],
            "components": [{"id": f"{node}{n}"} for node in "abcde" for n in range(2)],
            "probes": [
                {"id": f"{node}>{n}", "agent": node, "passive": True, "path": [f"{node}{n % 2}"]}
                for node in "abcde"
                for n in range(8)
            ],
        }
    )


def after(timeline, agents, errors=0):
    """Only these agents send, and the first probes of each end in an error."""
    for _ in range(40):
        for agent in agents:
            outcomes = [{"error": "no route"}] * errors + [{"ok": True}] * (8 - errors)
            results = [Result(probe=f"{agent}>{n}", **told) for n, told in enumerate(outcomes)]
            timeline.send(agent, results)
        timeline.run(1)
    seen = sight(timeline.snapshot)
    return seen, summarise(timeline.snapshot, seen, 0)


def test_agents_that_never_spoke_or_fell_silent_leave_it_blind():
    timeline = Timeline(sites())
    seen, (state, words) = after(timeline, "a")
    assert (state, seen.ratio, seen.is_blind) == ("partial", 0.2, True)
    assert words.endswith("sees only 2 of 10 components: 4 agents have not been heard.")
    assert after(timeline, "abcde")[1] == ("ok", "Nothing is broken.")
    seen, (state, _) = after(timeline, "abcd")
    assert (state, seen.ratio, seen.is_blind, seen.agents_down) == ("partial", 0.8, False, ("e",))


def test_probes_that_cannot_be_run_are_not_green_even_where_the_rest_cross_everything():
    seen, summary = after(Timeline(sites()), "abcde", errors=6)
    assert summary == ("partial", "No fault is known, but 30 probes cannot be run.")
    assert (seen.ratio, seen.agents_erroring) == (1, tuple("abcde"))
    assert after(Timeline(sites()), "abcde", errors=1)[0].agents_erroring == ()


def test_without_the_broker_nothing_is_seen():
    timeline = Timeline(sites())
    after(timeline, "abcde")
    timeline.engine.set_connected(timeline.now, False)
    assert sight(timeline.snapshot).ratio == 0


def test_work_on_a_router_excuses_its_agent():
    timeline = Timeline(sites(e="maintenance"))
    after(timeline, "abcde")
    seen, _ = after(timeline, "abcd")
    assert (seen.agents_down, seen.agents_in_planned_work) == ((), ("e",))
    assert seen.words().endswith("8 of 10 components: an agent is in planned work")
