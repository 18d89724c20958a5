"""The faults that the lab's tests and its benchmark stage, and what faultd must call them."""

from collections.abc import Callable
from typing import NamedTuple

from tests.lab.network import Network
from tests.support.processes import wait_until


class Scenario(NamedTuple):
    stage: Callable[[Network], object]
    components: set[str]
    symptom: str | None = None


def _two_faults(network):
    network.cut("mil--rom")
    network.lose("lon--par", 100)


def _detour(network):
    """Routing heals at once, so all that probes see is the delay of the spare link."""
    network.reroute(around=["mil--vie"])
    network.cut("mil--vie")


SCENARIOS = {
    "cut link": Scenario(lambda network: network.cut("ber--fra"), {"ber--fra"}, "down"),
    "dead router": Scenario(lambda network: network.kill_router("vie"), {"vie"}, "down"),
    "20% loss": Scenario(lambda network: network.lose("fra--par", 20), {"fra--par"}, "loss"),
    "10 ms more delay": Scenario(
        lambda network: network.delay("ber--waw", 10), {"ber--waw"}, "latency"
    ),
    "bad member of a pair": Scenario(
        lambda network: network.lose("ams--fra-b", 100), {"ams--fra-b"}
    ),
    "two faults at once": Scenario(_two_faults, {"mil--rom", "lon--par"}),
    "cut healed by a detour": Scenario(_detour, {"mil--vie"}, "latency"),
}


def wait_until_quiet(daemon):
    wait_until(lambda: not daemon.open_faults() and not daemon.failing_probes(), "recovery")


def named_since(daemon, first_event):
    return {event["component"] for event in daemon.events()[first_event:]}
