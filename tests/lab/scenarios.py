"""The faults that the lab's tests and its benchmark stage, and what faultd must call them."""

from collections.abc import Callable
from typing import NamedTuple

from tests.lab import plan
from tests.lab.network import Network


class Scenario(NamedTuple):
    stage: Callable[[Network], object]
    components: set[str]
    symptom: str | None  # None where more than one word is right


def _two_faults(network):
    network.cut("vie--waw")
    network.silence("lon--par")


SCENARIOS = {
    "loss of carrier": Scenario(lambda n: n.cut("ber--fra"), {"ber--fra"}, "down"),
    "silent cut": Scenario(lambda n: n.silence("fra--vie"), {"fra--vie"}, "down"),
    "one of two equal links": Scenario(lambda n: n.cut(plan.PAIR[1]), {plan.PAIR[1]}, "down"),
    "unused backup": Scenario(lambda n: n.cut("mil--par"), {"mil--par"}, "down"),
    "two cuts at once": Scenario(_two_faults, {"vie--waw", "lon--par"}, "down"),
    "dead router": Scenario(lambda n: n.kill_router("vie"), {"vie"}, "down"),
    "site cut off": Scenario(lambda n: n.cut_off("waw"), {"waw"}, "down"),
    "flapping link": Scenario(lambda n: n.flap("ams--lon", 15, 45), {"ams--lon"}, "down"),
    "10 ms more delay": Scenario(lambda n: n.delay("ber--waw", 10), {"ber--waw"}, "latency"),
    "20% loss one way": Scenario(lambda n: n.lose("mil--vie", 20), {"mil--vie"}, "loss"),
    "1% loss one way": Scenario(lambda n: n.lose("fra--par", 1), {"fra--par"}, "loss"),
    "large packets dropped": Scenario(
        lambda n: n.drop_large("ber--fra", 1400), {"ber--fra"}, "loss"
    ),
}


def _on_imported(cut, black_hole, dead, drained, lossy):
    return {
        "drain": Scenario(lambda n: n.drain(drained), set(), None),
        "loss of carrier": Scenario(lambda n: n.cut(cut), {cut}, "down"),
        "black hole": Scenario(lambda n: n.black_hole(black_hole), {black_hole}, "down"),
        "dead router": Scenario(lambda n: n.kill_router(dead), {dead}, "down"),
        "1% loss one way": Scenario(lambda n: n.lose(lossy, 1), {lossy}, "loss"),
    }


# For the networks whose topologies come from their routers' own output.
IMPORTED = {
    "fabric": (
        plan.FABRIC,
        _on_imported("leaf1--spine1", "leaf2--spine1", "spine2", "spine1", "leaf3--spine1"),
    ),
    "isis": (
        plan.ISIS,
        _on_imported("ber--fra", "lon--par", "vie", "ber", "fra--par")
        | {
            "black hole for IPv6": Scenario(
                lambda n: n.black_hole("ber--waw", families=[6]), {"ber--waw"}, None
            )
        },
    ),
}
