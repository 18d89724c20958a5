"""A network that exists only as numbers. It sends nothing to the addresses in its topology."""

import math
import random
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from faultd.arrays import Floats
from faultd.errors import InputError, did_you_mean
from faultd.protocol.requests import Request
from faultd.protocol.results import Result
from faultd.topology.model import Node, Topology

_HOP_MS = 0.2
_FIBRE_KM_PER_MS = 200.0
_EARTH_RADIUS_KM = 6371.0
_QUEUEING_SHARE = 0.01  # of the path's delay, on average


class Harm(NamedTuple):
    name: str
    loss: float = 0.0
    delay_ms: float = 0.0


HARMS = {
    harm.name: harm
    for harm in (Harm("cut", loss=1.0), Harm("lossy", loss=0.25), Harm("slow", delay_ms=25.0))
}


class SimulatedNetwork:
    """A UDP flow stays on one of its equal-cost paths; other packets take one afresh each."""

    def __init__(self, topology: Topology, seed: int = 0, background_loss: float = 0.001) -> None:
        self.topology = topology
        self.liars: set[str] = set()  # probes that always fail
        self.silent_agents: set[str] = set()
        self.answered = 0
        self._seed = seed
        self._random, self._background_loss = random.Random(seed), background_loss
        self._rtt_ms: list[float] = (topology.shares @ _delays_ms(topology)).tolist()
        self._harms: dict[str, Harm] = {}
        self._effects: dict[int, list[tuple[float, Harm]]] = {}  # by probe, with its share

    def broken(self) -> Mapping[str, str]:
        return {component: harm.name for component, harm in self._harms.items()}

    def break_component(self, component: str, how: str | Harm = "cut") -> None:
        if component not in (known := self.topology.component_index):
            raise InputError(f"no component {component!r}{did_you_mean(component, known)}")
        if not isinstance(how, Harm) and how not in HARMS:
            raise InputError(f"{how!r} is none of {', '.join(HARMS)}")
        self._harms[component] = how if isinstance(how, Harm) else HARMS[how]
        self._spread_harms()

    def repair(self, component: str) -> None:
        self._harms.pop(component, None)
        self._spread_harms()

    def answer(self, agent: str, requests: list[Request]) -> list[Result]:
        if agent in self.silent_agents:
            return []
        results = [self.measure(request.probe, request.count) for request in requests]
        for request, result in zip(requests, results, strict=True):
            result.request = request.request
        self.answered += len(results)
        return results

    def measure(self, probe_id: str, count: int = 5) -> Result:
        probe, chance = self.topology.probe_index[probe_id], self._random.random
        arrival = 0.0 if probe_id in self.liars else 1 - self._background_loss
        rtt_ms = self._rtt_ms[probe] * (1 + self._random.expovariate(1 / _QUEUEING_SHARE))
        for share, harm in self._effects.get(probe, ()):
            arrival *= 1 - share * harm.loss
            rtt_ms += harm.delay_ms * sum(chance() < share for _ in range(count)) / count
        received = sum(chance() < arrival for _ in range(count))
        return Result(probe_id, sent=count, received=received, rtt_ms=rtt_ms if received else None)

    def _spread_harms(self) -> None:
        self._effects = {}
        for component, harm in self._harms.items():
            column = self.topology.shares_by_component[
                :, [self.topology.component_index[component]]
            ]
            for probe, share in zip(column.indices.tolist(), column.data.tolist(), strict=True):
                if self.topology.probes[probe].kind == "udp":
                    share = float(self._flow_crosses(probe, component, share))
                self._effects.setdefault(probe, []).append((share, harm))

    def _flow_crosses(self, probe: int, component: str, share: float) -> bool:
        """Drawn for each component on its own, and the same each time, as a router's hash is."""
        return random.Random(f"{self._seed} {probe} {component}").random() < share


def _delays_ms(topology: Topology) -> Floats:
    """What each component adds to a round trip."""
    delays_ms = np.full(len(topology.components), _HOP_MS)
    nodes = {node.id: node for node in topology.nodes}
    for link in topology.links:
        length_km = _distance_km(nodes[link.ends[0]], nodes[link.ends[1]])
        delays_ms[topology.component_index[link.id]] += 2 * length_km / _FIBRE_KM_PER_MS
    return delays_ms


def _distance_km(a: Node, b: Node) -> float:
    """On a flat map around the two, which is near enough for a simulated delay."""
    if a.lat is None or a.lon is None or b.lat is None or b.lon is None:
        return 0.0
    east = ((a.lon - b.lon + 180) % 360 - 180) * math.cos(math.radians((a.lat + b.lat) / 2))
    return _EARTH_RADIUS_KM * math.radians(math.hypot(east, a.lat - b.lat))
