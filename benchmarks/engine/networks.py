"""Real backbones with agents on random nodes, routes followed, and the noise of a real WAN."""

import math
import random

import networkx as nx
import topohub

from faultd.simulation.network import SimulatedNetwork
from faultd.topology.build import topology_from
from tests.support.networks import addressed

DAY_S = 86_400


def backbone(key, agents, seed):
    graph = nx.node_link_graph(topohub.get(key), edges="edges")
    nodes = [{"id": f"n{node}"} for node in graph]
    links = [
        {"ends": [f"n{a}", f"n{b}"], "cost": 1 + link["dist"]}
        for a, b, link in graph.edges(data=True)
    ]
    hosts = random.Random(seed).sample(nodes, agents)
    placed = [{"id": f"at-{node['id']}", "node": node["id"]} for node in hosts]
    document = {"version": 1, "nodes": nodes, "links": links, "agents": placed}
    return topology_from(addressed(document | {"mesh": [{"kind": "icmp"}, {"kind": "udp"}]}))


class NoisyNetwork(SimulatedNetwork):
    """Healthy, but never quiet.

    Beside 0.1% loss, each probe has a daily swing of 2%, a delay spike in one sample of a hundred,
    and, about once a day, ten seconds in which its target is slow or drops half of its replies.
    """

    def __init__(self, topology, seed):
        super().__init__(topology, seed)
        self._noise = random.Random(seed)
        self._phase = {probe.id: self._noise.random() for probe in topology.probes}
        self._upset = {probe.id: self._next_upset(0) for probe in topology.probes}

    def _next_upset(self, after_s):
        return after_s + self._noise.expovariate(1 / DAY_S), self._noise.choice(["slow", "drops"])

    def run_probe(self, agent, request):
        took_s, result = super().run_probe(agent, request)
        return took_s, self._disturbed(result) if result.probe in self._phase else result

    def _disturbed(self, result):
        probe_id, now_s, noise = result.probe, self.now_s, self._noise
        while now_s > self._upset[probe_id][0] + 10:
            self._upset[probe_id] = self._next_upset(self._upset[probe_id][0] + 10)
        began_s, how = self._upset[probe_id]
        upset = how if now_s >= began_s else None
        if upset == "drops":
            result.received = sum(noise.random() < 0.5 for _ in range(result.received))
            result.delivered = None
        if not result.received:
            result.rtt_ms = None
            return result
        result.rtt_ms *= 1 + 0.01 * math.sin(math.tau * (now_s / DAY_S + self._phase[probe_id]))
        if upset == "slow" or noise.random() < 0.01:
            result.rtt_ms += noise.paretovariate(1.5)
        return result
