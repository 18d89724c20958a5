"""The faults that the lab's tests and its benchmark stage, and what faultd must call them."""

from collections.abc import Callable
from typing import NamedTuple

from tests.lab.network import Network
from tests.support.processes import wait_until


class Scenario(NamedTuple):
    stage: Callable[[Network], object]
    components: set[str]
    symptom: str | None = None


SCENARIOS = {
    "20% loss": Scenario(lambda network: network.lose("fra--par", 20), {"fra--par"}, "loss"),
    "10 ms more delay": Scenario(
        lambda network: network.delay("ber--waw", 10), {"ber--waw"}, "latency"
    ),
}


def wait_until_quiet(daemon):
    wait_until(lambda: not daemon.open_faults() and not daemon.failing_probes(), "recovery")


def named_since(daemon, first_event):
    return {event["component"] for event in daemon.events()[first_event:]}
