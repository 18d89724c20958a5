"""An engine and a simulated network on a simulated clock."""

import heapq
from collections import defaultdict
from itertools import count

from faultd.core.engine.engine import Engine
from faultd.core.engine.instant import Instant
from faultd.core.engine.policy import Policy
from faultd.core.probing.rations import MOST_PER_S
from faultd.protocol.traces import Trace
from faultd.simulation.agents import in_batches
from faultd.simulation.network import SimulatedNetwork

START_UNIX_S = 1_767_225_600.0


class Timeline:
    def __init__(self, topology, policy=None, seed=0, network=None, answer_s=0.05):
        self.topology = topology
        self.policy = policy or Policy(interval_s=1, max_rate_per_s=400)
        self.network = network or SimulatedNetwork(topology, seed)
        self.answer_s = answer_s
        self.elapsed_s = self.clock_step_s = 0.0
        self.events, self.refusals, self.requests = [], [], 0
        self._in_flight, self._order = [], count()
        self.start()

    def start(self, saved=None):
        """A new engine, as after a restart."""
        self.engine = Engine(self.topology, self.now, self.policy, saved=saved, connected=False)
        self.engine.set_connected(self.now, True)

    def reload(self, topology, policy=None):
        self.topology, self.policy = topology, policy or self.policy
        self.engine = self.engine.successor(topology, self.policy).take_over(self.engine)

    @property
    def now(self):
        return Instant(self.elapsed_s, START_UNIX_S + self.elapsed_s + self.clock_step_s)

    @property
    def snapshot(self):
        return self.engine.snapshot()

    @property
    def named(self):
        return sorted(fault.component for fault in self.engine.faults)

    @property
    def story(self):
        return [(event.type, event.component) for event in self.events]

    def learned(self):
        """With baselines, and with routers that have shown how many pings they answer."""
        self.send_rounds(40)
        self.engine._stages.rations.budget_per_s[:] = MOST_PER_S / 2
        self.run(2)
        return self

    def send(self, agent, results):
        return self.engine.receive_results(self.now, agent, results)

    def send_rounds(self, rounds=1):
        """Unrequested results for every probe, all at this instant."""
        for _ in range(rounds):
            by_agent = defaultdict(list)
            for probe in self.topology.probes:
                if self.network.is_heard(probe.agent):
                    by_agent[probe.agent].append(self.network.measure(probe.id))
            for agent, results in by_agent.items():
                self.send(agent, results)

    def run(self, seconds, until=None):
        """Let time pass. With `until`, stop once it holds and return how long that took."""
        began_s = self.elapsed_s
        while True:
            arrival_s = self._in_flight[0][0] if self._in_flight else float("inf")
            due_s = min(self.engine.due_s, arrival_s)
            if due_s > began_s + seconds:
                self.elapsed_s = began_s + seconds
                self.network.advance(self.elapsed_s)
                return None
            self.elapsed_s = max(due_s, self.elapsed_s)
            self._step()
            if until and until():
                return self.elapsed_s - began_s

    def expect(self, *components, seconds=30):
        """Wait until exactly these are the faults."""
        return self.wait(lambda: self.named == sorted(components), seconds)

    def wait(self, until, seconds=30):
        took_s = self.run(seconds, until)
        assert took_s is not None, f"not in {seconds} s; named {self.named}; {self.story}"
        return took_s

    def _step(self):
        self.network.advance(self.elapsed_s)
        while self._in_flight and self._in_flight[0][0] <= self.elapsed_s:
            _, _, agent, reply = heapq.heappop(self._in_flight)
            if isinstance(reply, Trace):
                self.engine.receive_trace(self.now, agent, reply)
            else:
                self.engine.receive_results(self.now, agent, reply)
        if not self.engine.is_due(self.now):
            return
        step = self.engine.step(self.now)
        self.events += step.events
        self.refusals += step.refusals
        for agent, requests in step.requests.items():
            self.requests += len(requests)
            for after_s, reply in in_batches(self.network.answer(agent, requests), self.answer_s):
                due = (self.elapsed_s + after_s, next(self._order), agent, reply)
                heapq.heappush(self._in_flight, due)


def record_requests(site):
    asked, answer = [], site.network.answer

    def recording(agent, requests):
        asked.extend((site.elapsed_s, request) for request in requests)
        return answer(agent, requests)

    site.network.answer = recording
    return asked
