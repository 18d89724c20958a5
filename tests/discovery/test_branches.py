import random

import pytest

from faultd.inputs.discovery.branches import Flow, fill_silent_hops, find_flows, flows_needed
from faultd.protocol.traces import Trace
from tests.support.processes import faultd, free_port

TARGET = "192.0.2.200"


def fabric(spines, seed=0, silent_share=0.0, broken=()):
    """A tracer through one leaf and one of the spines; None is a spine that never answers."""
    chance = random.Random(seed)

    async def trace(_agent, _target, params):
        spine = random.Random(f"{seed} {params}").choice(spines)
        if spine in broken:
            return Trace(request="r", hops=["192.0.2.100"])
        hop = None if spine is None or chance.random() < silent_share else f"192.0.2.{spine}"
        return Trace(request="r", hops=["192.0.2.100", hop, TARGET], reached=True, echoed=True)

    return trace


def spines_of(found):
    return {flow.trace.hops[1] and flow.trace.hops[1].packed[3] for flow in found.flows}


def test_the_stopping_rule_keeps_its_promise():
    assert flows_needed(1) == 11  # two paths: eleven flows agree once in 1,024 times
    chance, count = random.Random(0), flows_needed(3)
    misses = sum(len(set(chance.choices(range(4), k=count))) < 4 for _ in range(20_000))
    assert 0 < misses < 40


@pytest.mark.parametrize("spines", [[1], [1, 2], [1, None], list(range(1, 33))])
async def test_every_branch_gets_flows(spines):
    found = await find_flows(fabric(spines), "a", TARGET)
    assert (spines_of(found), found.note) == (set(spines), None)
    assert len(found.flows) == 2 * len(spines)


@pytest.mark.parametrize("seed", range(20))
async def test_a_rate_limit_makes_no_branch_of_its_own(seed):
    found = await find_flows(fabric([1, 2], seed, silent_share=0.2), "a", TARGET)
    assert spines_of(found) == {1, 2}


async def test_a_hop_that_answered_other_flows_is_asked_again():
    flows = [
        Flow("a", TARGET, Trace(request="r", hops=["192.0.2.100", hop, TARGET]))
        for hop in (None, "192.0.2.1")
    ]
    await fill_silent_hops(None, flows[:1])  # alone, it is not worth a trace
    await fill_silent_hops(fabric([2]), flows)
    assert [str(flow.trace.hops[1]) for flow in flows] == ["192.0.2.2", "192.0.2.1"]


@pytest.mark.parametrize("seed", range(20))
async def test_a_broken_branch_is_reported(seed):
    found = await find_flows(fabric([1, 2, 3, 4], seed, broken=[4]), "a", TARGET)
    assert spines_of(found) == {1, 2, 3}
    assert "a path may be broken" in found.note


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--targets", "127.0.0.1"], "name agents and targets"),
        (["--agents", "a/b", "--targets", "127.0.0.1"], "holds '/'"),
        (["--agents", "a", "--targets", "127.0.0.0/24"], "neither an address nor a host name"),
        (["--topology", "absent.yaml"], "absent.yaml: cannot be read"),
    ],
)
def test_bad_input_exits_2(words, message):
    done = faultd("discover", "--broker", f"127.0.0.1:{free_port()}", *words)
    assert (done.returncode, done.stdout, message in done.stderr) == (2, "", True)


def test_an_absent_agent_gives_no_partial_topology(mosquitto):
    done = faultd("discover", "--broker", mosquitto.url, "--agents", "a", "--targets", "127.0.0.1")
    assert (done.returncode, done.stdout) == (1, "")
    assert "agent 'a' did not answer" in done.stderr
