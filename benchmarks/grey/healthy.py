"""False loss faults on a healthy network with bursts of loss, policed routers and route changes."""

import argparse
import time

import numpy as np

from benchmarks.grey.field import SPACING_S, Field, backbone
from benchmarks.report import print_table
from faultd.core.routing.ways import Forwarding

_BURST_EVERY_S, _BURST_S = 3600.0, (0.02, 0.5)  # on each link, which drops everything meanwhile
_STALLED_REQUESTS = 0.0005  # lose a run of packets in their own host
_POLICED_ROUTERS, _POLICED_LOSS = 4, (0.01, 0.1)
_LIMITED_ROUTERS, _MOST_REPLIES = 2, 15  # to one request
_CONVERGING_S, _UNNOTICED_S = (0.2, 2.0), (2.0, 60.0)
_MOST_AHEAD_S = 2.0  # than any request lasts


class Restless(Field):
    def __init__(self, topology, seed, change_every_s):
        super().__init__(topology, seed)
        self.bursts = self.changes = 0
        routers = self.rng.permutation([node.id for node in topology.nodes])
        pinged = np.array([probe.to if probe.kind == "icmp" else "" for probe in topology.probes])
        self._policed = np.zeros(len(pinged))
        for router in routers[:_POLICED_ROUTERS]:
            self._policed[pinged == router] = self._between(_POLICED_LOSS)
        self._is_limited = np.isin(pinged, routers[-_LIMITED_ROUTERS:])
        self._outages, self._burst_s = [], 0.0  # a link, a start and an end
        self._change_every_s = self._change_s = change_every_s
        self._avoided, self._noticed_s = None, np.inf

    def step(self):
        links = len(self.topology.links)
        while self._burst_s < self.now_s + _MOST_AHEAD_S:
            self._burst_s += self.rng.exponential(_BURST_EVERY_S / links)
            self._interrupt(self.rng.integers(links), self._burst_s, _BURST_S)
            self.bursts += 1
        if self.now_s >= self._change_s:
            self._change_routes(int(self.rng.integers(links)))
        if self.now_s >= self._noticed_s:
            arcs = frozenset([2 * self._avoided, 2 * self._avoided + 1])
            self.assignment.reroute(Forwarding(self.assignment.graph, arcs), {}, self.now_s)
            everyone = np.arange(len(self._policed))
            self.moved, _ = self.assignment.settle(everyone, everyone[:0], {}, self.now_s)
            self._noticed_s = np.inf
        super().step()

    def spared(self, probe, sent, time_s):
        lost = np.zeros(len(sent))
        for link, start_s, end_s in self._outages:
            if start_s < self.now_s < end_s + _MOST_AHEAD_S:
                first, last = (np.ceil((s - time_s) / SPACING_S) for s in (start_s, end_s))
                crosses = self.crosses[:, probe, 2 * link : 2 * link + 2].any((0, 2))
                lost += crosses * (last.clip(0, sent) - first.clip(0, sent))
        lost += (self.rng.random(len(sent)) < _STALLED_REQUESTS) * self.rng.integers(1, sent + 1)
        left = np.maximum(sent - lost, 0).astype(int)
        left = np.where(self._is_limited[probe], np.minimum(left, _MOST_REPLIES), left)
        return self.rng.binomial(left, 1 - self._policed[probe])

    def _change_routes(self, number):
        """One link's cost is raised, and the last one's is put back."""
        if self._avoided is not None:
            link = self.topology.links[self._avoided]
            self.network.set_cost(link.id, link.cost[0])
        self.network.set_cost(self.topology.links[number].id, 1e9)
        before = self.crosses.sum((0, 1))
        self.find_routes()
        detour = int((self.crosses.sum((0, 1)) - before).argmax()) // 2
        self._interrupt(detour, self.now_s, _CONVERGING_S)
        self._avoided, self._noticed_s = number, self.now_s + self._between(_UNNOTICED_S)
        self._change_s += self._change_every_s
        self.changes += 1

    def _interrupt(self, link, start_s, lengths_s):
        self._outages = [each for each in self._outages if each[2] + _MOST_AHEAD_S > self.now_s]
        self._outages.append((link, start_s, start_s + self._between(lengths_s)))

    def _between(self, limits):
        return float(np.exp(self.rng.uniform(*np.log(limits))))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=30 * 24)
    parser.add_argument("--change-every", type=float, default=24, help="hours")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    field = Restless(backbone(seed=arguments.seed), arguments.seed, 3600 * arguments.change_every)
    named, false, hours = set(), 0, 0
    while field.now_s < 3600 * arguments.hours:
        field.step()
        before, named = named, {loss.component for loss in field.losses.confirmed}
        for component in named - before:
            false += 1
            print(f"{field.now_s:.0f} s: {field.topology.components[component].id}", flush=True)
        if field.now_s // 3600 > hours:
            hours += 1
            print(f"{hours} h, {false} false, {time.process_time():.0f} s of CPU", flush=True)
    row = f"{arguments.hours:g}", field.bursts, field.changes, f"{field.packets / field.now_s:.0f}"
    header = ["Hours", "Bursts", "Route changes", "Packets a second", "False faults"]
    print_table(header, [[*row, false]])


if __name__ == "__main__":
    main()
