"""A network, its agents and an engine at the default settings, on one simulated clock.

The engine is given MQTT messages and nothing else. A judge watches every step.
"""

import heapq
import json
import math
import random
import time
from itertools import count

import faultd
from faultd.protocol.requests import REQUESTS
from faultd.protocol.results import Result, write_results
from faultd.protocol.traces import Trace, write_trace
from faultd.simulation.agents import in_batches
from faultd.simulation.forwarding import Timers
from faultd.simulation.harms import HARMS, Harm
from faultd.simulation.network import SimulatedNetwork
from faultd.topology.build import topology_from
from tests.campaign.judge import Cause, Judge, WrongError
from tests.campaign.routers import RealRouters
from tests.campaign.sessions import Session

START_UNIX_S = 1_767_225_600.0
TICKS_PER_S = 10
_CONGESTED = Harm("congested", burst_s=1.0)  # loses nothing but in `RealRouters.congestion`
_LONGEST_TRAIN_S = 2.0


class World:
    """`real` is the network as it is, and `filed` the topology file, if that differs.

    A link that the file lacks is unplugged until `plug_in`. With `broker_node`, agents reach the
    broker through the network. Other options are the simulator's.
    """

    def __init__(
        self, real, filed=None, *, seed=0, broker_node=None, announces=True, say=None, **options
    ):
        self.random = random.Random(f"world {seed}")
        self.timers = options.setdefault("timers", Timers(dead_s=40, adjacency_s=5))
        self.network = SimulatedNetwork(
            topology_from(real), seed, reroutes=True, medium=RealRouters, **options
        )
        self.routers, self.links = self.network.medium, self.network.wiring.links
        self.topology = topology_from(filed or real)
        self.unlisted = self.links.keys() - self.topology.component_index.keys()
        self.unplugged = set(self.unlisted)
        for link in self.unplugged:
            self.network.forwarding.withdraw(link)
        self.broker_node, self.dead_routers, self.spike_share = broker_node, set(), 0.0
        self.judge, self.is_judged = Judge(set(self.topology.component_index)), True
        self.events, self.engine_cpu_s = [], 0.0
        self._say, self._planned = say, frozenset()
        self._tick, self._due, self._order, self._has_news = 0, [], count(), False
        self.engine = faultd.Engine(self.topology, self.now_s)
        self.sessions = {a.id: Session(self, a.id, announces) for a in self.topology.agents}
        self._each_second()

    @property
    def elapsed_s(self):
        return self._tick / TICKS_PER_S

    @property
    def now_s(self):
        return START_UNIX_S + self.elapsed_s

    def say(self, words):
        if self._say:
            self._say(f"{self.elapsed_s:7.1f} {words}")

    def later(self, after_s, action, *arguments):
        tick = self._tick + max(1, math.ceil(after_s * TICKS_PER_S - 1e-6))
        heapq.heappush(self._due, (tick, next(self._order), action, arguments))

    def tell(self, topic, payload):
        if self.engine:
            self._timed(self.engine.receive, f"faultd/{topic}", payload, self.now_s)
            self._has_news = True

    def run(self, seconds, until=None):
        """With `until`, stop once it holds and return how long that took."""
        began = self._tick
        while not (until and until()):
            if self._tick - began >= seconds * TICKS_PER_S:
                return None
            self._step()
        return (self._tick - began) / TICKS_PER_S

    def hold(self, seconds):
        """Nothing may go wrong for so long."""
        self.run(seconds)
        self.judge.check_end()

    # What happens to the network.

    def harm(self, component, how="cut", cause=None):
        """Break something, and tell the judge. A router that is cut takes its agents along."""
        harm = HARMS.get(how, how)
        self.say(f"breaks {component}: {harm.name}")
        self.network.break_component(component, harm)
        cause = cause or Cause(component, _symptoms_of(harm))
        cause.parts |= set(self.network.wiring.links_of(component))
        if component in self.network.wiring.nodes and harm.noticed_by:
            self.dead_routers.add(component)
            cause.parts |= {f"agent:{a.id}" for a in self.topology.agents if a.node == component}
        if component in self.unlisted:
            link = self.links[component]
            cause.unlisted = set(link.ends), set(filter(None, link.addresses + link.addresses6))
        self.judge.causes.append(cause)
        return cause

    def repair(self, cause):
        self.say(f"repairs {cause.component}")
        self.network.repair(cause.component)
        self.dead_routers.discard(cause.component)
        cause.is_repaired = True

    def plug_in(self, link):
        self.unplugged.remove(link)
        self.network.forwarding.notice(link, None)

    def congest(self, link, for_s):
        """It drops everything for a moment, soon. Trains that start before must meet that too."""
        harms, begins_s = self.routers.harms, self.elapsed_s + _LONGEST_TRAIN_S

        def clear():
            if harms.get(link) is _CONGESTED:
                del harms[link]

        if link not in harms:
            harms[link] = _CONGESTED
            self.routers.congestion[link] = begins_s, begins_s + for_s
            self.say(f"congests {link} for {for_s:.2f} s, in {_LONGEST_TRAIN_S} s")
            self.later(_LONGEST_TRAIN_S + for_s, clear)

    def report(self, link, node, **fields):
        port = self.links[link].ports[self.links[link].ends.index(node)]
        self.say(f"{node} reports {port}: {fields}")
        self.tell("devices/log", json.dumps({"node": node, "port": port} | fields).encode())

    # What happens to the daemon.

    def plan_work(self, *components):
        self._planned, self._has_news = frozenset(components), True
        self.engine.set_planned_work(self._planned)

    def restart(self, away_s=5):
        saved, self.engine = self.engine.save(), None
        self.run(away_s)
        self.engine = faultd.Engine(self.topology, self.now_s, saved=saved)
        self.plan_work(*self._planned)
        for agent, session in self.sessions.items():
            if session.presence:
                self.tell(f"agents/{agent}", session.presence)

    def reload(self, document=None):
        self.topology = topology_from(document) if document else self.topology
        old, self._has_news = self.engine, True
        self.engine = old.successor(self.topology, old.policy).take_over(old)

    # What must come of it.

    def expect_named(self, *causes, within_s):
        """Returns how long it took."""
        took_s = self.run(within_s, lambda: all(map(self.judge.is_named, causes)))
        if took_s is None:
            self.judge.check_end()
            missed = [cause.component for cause in causes if not self.judge.is_named(cause)]
            raise WrongError("missed", f"{', '.join(missed)}; has {self.judge.described()}")
        return took_s

    def expect_noticed(self, cause, within_s):
        """Where nothing tells a dead link from one that routing avoids, that much is shown."""

        def is_shown():
            bypassed = (each.link for each in self._snapshot().routing.bypassed)
            return self.judge.is_named(cause) or cause.component in bypassed

        for second in range(within_s):
            if is_shown():
                return second
            self.run(1)
        raise WrongError("unnoticed", f"routing has left {cause.component}")

    def expect_closed(self, cause, within_s):
        took_s = self.run(within_s, lambda: not self.judge.is_open(cause))
        if took_s is None:
            raise WrongError("stuck", f"{cause.component}; has {self.judge.described()}")
        self.judge.causes.remove(cause)
        return took_s

    def _step(self):
        self._tick += 1
        self.network.advance(self.elapsed_s)
        while self._due and self._due[0][0] <= self._tick:
            _, _, action, arguments = heapq.heappop(self._due)
            action(*arguments)
        if self.engine and (self._has_news or self.now_s >= self.engine.due_s):
            self._has_news = False
            for topic, payload in self._timed(self.engine.advance, self.now_s):
                self._publish(topic.removeprefix("faultd/"), payload)
            if self.is_judged:
                self.judge.check_step(self.elapsed_s)
        if self.engine and self.is_judged and not self._tick % TICKS_PER_S:
            snapshot = self._snapshot()
            links = {link.id: link for link in snapshot.topology.links} | self.links
            self.judge.check_snapshot(snapshot, links, self.elapsed_s)

    def _snapshot(self):
        return self._timed(self.engine.snapshot)

    def _timed(self, call, *arguments):
        began_s = time.process_time()
        outcome = call(*arguments)
        self.engine_cpu_s += time.process_time() - began_s
        return outcome

    def _each_second(self):
        for session in self.sessions.values():
            session.keep_alive()
        self.later(1, self._each_second)

    def _publish(self, topic, payload):
        kind, _, agent = topic.partition("/")
        if kind == "requests":
            self.sessions[agent].send(self._answer, agent, payload)
            return
        message = json.loads(payload)
        told = {key: value for key, value in message.items() if key not in ("version", "time")}
        self.say(f"    faultd/{kind}: {told}")
        if kind == "events":
            self.events.append(message)
            if self.is_judged:
                self.judge.hear(message)

    def _answer(self, agent, payload):
        requests = REQUESTS.validate_json(payload)
        stopped = {name for name, session in self.sessions.items() if not session.is_running}
        answers = self.network.answer(agent, requests)
        for number, (request, (_, reply)) in enumerate(zip(requests, answers, strict=True)):
            if isinstance(reply, Trace) or not reply.received:
                continue
            if stopped and request.kind == "udp" and self._peer(agent, request) in stopped:
                refusal = Result(reply.probe, request=reply.request, error="no agent answers")
                answers[number] = answers[number]._replace(reply=refusal)
            elif self.spike_share and self.routers.random.random() < self.spike_share:
                reply.rtt_ms += self.routers.random.paretovariate(1.5)
        for after_s, reply in in_batches(answers, 1 / TICKS_PER_S):
            kind, write = ("traces", write_trace) if isinstance(reply, Trace) else _RESULTS
            self.later(
                after_s, self.sessions[agent].send, self.tell, f"{kind}/{agent}", write(reply)
            )

    def _peer(self, agent, request):
        return self.network.prober.flow(agent, request).destination.agent


_RESULTS = "results", write_results


def _symptoms_of(harm):
    if harm.delay_ms:
        return ("latency",)
    if harm.burst_s or harm.is_ipv6 is not None:
        return "loss", "down"
    return ("down",) if harm.loss == 1 else ("loss",)
