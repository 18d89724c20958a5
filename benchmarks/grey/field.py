"""The loss stage alone on a backbone, with packets drawn in bulk so that days can be simulated.

Routes are the simulator's. Nothing here reads the daemon's paths.
"""

import random

import networkx as nx
import numpy as np

from faultd.core.engine.policy import Policy
from faultd.core.loss.hunter import Hunter
from faultd.core.loss.packets import PacketSamples
from faultd.core.loss.stage import LossInputs, LossStage
from faultd.core.routing.assignment import Assignment
from faultd.core.routing.graph import Graph
from faultd.simulation.network import SimulatedNetwork
from faultd.topology.build import topology_from

SPACING_S = 0.015
_SWEPT_PER_S = 4  # requests, about what the daemon's sweep makes on this network
_NONE = np.zeros(0, np.intp)


def backbone(key="sndlib/germany50", agents=12, seed=1):
    import topohub  # the tests run these benchmarks without it

    graph = nx.node_link_graph(topohub.get(key), edges="edges")
    hosts = random.Random(seed).sample(sorted(graph), agents)
    return topology_from(
        {
            "version": 1,
            "nodes": [{"id": f"n{node}"} for node in graph],
            "links": [
                {"ends": [f"n{a}", f"n{b}"], "cost": 1 + link["dist"]}
                for a, b, link in graph.edges(data=True)
            ],
            "agents": [{"id": f"at-n{node}", "node": f"n{node}"} for node in hosts],
            "mesh": [{"kind": "icmp"}, {"kind": "udp"}],
        }
    )


class Field:
    """Link i is the arcs 2i, from its first end, and 2i + 1. A healthy one loses up to 0.01%."""

    def __init__(self, topology, seed, budget_per_s=Policy.loss_budget_per_s, hunter=Hunter):
        policy, count = Policy(), len(topology.probes)
        self.topology, self.rng = topology, np.random.default_rng(seed)
        self.network = SimulatedNetwork(topology, seed)
        self.assignment = Assignment(Graph(topology), follow=False)
        self.hunter = hunter(topology, budget_per_s, 5, policy.interval_s, 0.0)
        self.stage = LossStage(
            self.assignment, self.hunter, policy.least_loss, policy.declare_probability, 0.0
        )
        self.loss = self.rng.uniform(0, 0.00005, 2 * len(topology.links))
        self.now_s, self.packets, self.moved, self.losses = 0.0, 0, _NONE, None
        self._is_udp = np.array([probe.kind == "udp" for probe in topology.probes])
        self._everyone, self._open = np.ones(count, bool), np.zeros((0, 3))
        self.find_routes()

    def find_routes(self):
        links = {link.id: (n, link.ends) for n, link in enumerate(self.topology.links)}
        self.crosses = np.zeros((2, len(self._everyone), len(self.loss)))
        for number, probe in enumerate(self.topology.probes):
            for leg, way in enumerate(self.network.ways(probe.id)):
                for sender, link in zip(way.nodes, way.links, strict=False):
                    place, ends = links[link]
                    self.crosses[leg, number, 2 * place + ends.index(sender)] = 1

    def step(self):
        """Until the stage next has work."""
        passed_s = min(self.losses.next_s - self.now_s, 1.0) if self.losses else 0.0
        self.now_s += passed_s
        done = self._open[:, 2] + SPACING_S * self._open[:, 1] <= self.now_s
        samples, self._open = self._answers(*self._open[done].T), self._open[~done]
        idle = self._everyone.copy()
        idle[self._open[:, 0].astype(int)] = False
        everyone = self._everyone
        now = LossInputs(self.now_s, self.moved, everyone, everyone, idle, {}, policed=~everyone)
        self.losses, self.moved = self.stage.advance(samples, now), _NONE
        swept = self.rng.integers(len(idle), size=self.rng.poisson(_SWEPT_PER_S * passed_s))
        asks = [(swept, np.full(len(swept), 5)), *(ask[1:] for ask in self.losses.asks or ())]
        probes, packets = map(np.concatenate, zip(*asks, strict=True))
        self.packets += int(packets.sum())
        asked = np.column_stack([probes, packets, np.full(len(probes), self.now_s)])
        self._open = np.vstack([self._open, asked])

    def spared(self, probe, sent, time_s):
        """The packets of each request that nothing but the links' own loss can take."""
        return sent

    def _answers(self, probe, sent, time_s):
        probe, sent = probe.astype(np.intp), sent.astype(np.intp)
        out, back = np.exp(self.crosses[:, probe] @ np.log1p(-self.loss))
        delivered = self.rng.binomial(self.spared(probe, sent, time_s), out)
        received = self.rng.binomial(delivered, back).astype(float)
        delivered = np.where(self._is_udp[probe] & (received > 0), delivered, np.nan)
        path = self.assignment.paths.of_probe[probe]
        return PacketSamples(probe, path, time_s, sent.astype(float), received, delivered)
