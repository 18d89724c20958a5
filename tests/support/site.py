"""Simulated agents behind a real MQTT client, for tests of a daemon in another process."""

import json
import threading
import time
from collections import defaultdict

import paho.mqtt.client as mqtt

from faultd.protocol.requests import REQUESTS
from faultd.protocol.results import write_results
from faultd.protocol.traces import Trace, write_trace
from faultd.simulation.network import SimulatedNetwork
from faultd.topology.build import topology_from
from tests.support.processes import wait_until

# A ring with a chord and an agent on every node: each link can be told from the rest.
NODES = "abcde"
RING = {
    "version": 1,
    "nodes": [{"id": node} for node in NODES],
    "links": [
        {"ends": list(ends), "cost": 10 + number}
        for number, ends in enumerate(["ab", "bc", "cd", "de", "ea", "bd"])
    ],
    "agents": [{"id": node, "node": node} for node in NODES],
}


class Client:
    """Keeps every message of its subscriptions. `prepare` gets the paho client first."""

    def __init__(self, url, *topics, client_id="", prepare=lambda client: None):
        self.messages, self.subscribed = [], threading.Event()
        self.paho = client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, client_id)
        wanted = [(topic, 1) for topic in topics or ["nothing"]]
        client.on_connect = lambda *_: client.subscribe(wanted)
        client.on_subscribe = lambda *_: self.subscribed.set()
        client.on_message = lambda _client, _data, message: self.on_message(message)
        client.reconnect_delay_set(1, 1)
        prepare(client)
        host, port = url.partition("://")[2].split(":")
        client.connect_async(host, int(port))

    def __enter__(self):
        self.paho.loop_start()
        wait_until(self.subscribed.is_set, "subscription")
        return self

    def __exit__(self, *_):
        self.paho.disconnect()
        self.paho.loop_stop()

    def on_message(self, message):
        self.messages.append(message)

    def publish(self, topic, payload, retain=False):
        """Returns once the broker has it."""
        encoded = payload if isinstance(payload, bytes) else json.dumps(payload)
        self.paho.publish(topic, encoded, 1, retain).wait_for_publish(60)


def _in_turn(method):
    def locked(network, *arguments, **options):
        with network.in_use:
            return method(network, *arguments, **options)

    return locked


class SharedNetwork(SimulatedNetwork):
    """A test breaks things in one thread while the agents answer in another."""

    in_use = threading.RLock()
    advance = _in_turn(SimulatedNetwork.advance)
    answer = _in_turn(SimulatedNetwork.answer)
    measure = _in_turn(SimulatedNetwork.measure)
    break_component = _in_turn(SimulatedNetwork.break_component)
    repair = _in_turn(SimulatedNetwork.repair)
    set_cost = _in_turn(SimulatedNetwork.set_cost)


class Agents(Client):
    def __init__(self, url, topology=RING, prefix="faultd"):
        super().__init__(url, f"{prefix}/requests/+", f"{prefix}/events")
        self.network = SharedNetwork(topology_from(topology), background_loss=0)
        self.prefix, self.events, self.requests = prefix, [], 0
        self.clock_offsets_s = {}  # the agents listed here stamp their results
        self.copies, self._began_s = 1, time.monotonic()

    @property
    def story(self):
        return [(e["type"], e["component"]) for e in self.events if e["type"] != "changed"]

    def on_message(self, message):
        if message.topic.endswith("/events"):
            self.events.append(json.loads(message.payload))
            return
        agent, requests = message.topic.rpartition("/")[2], REQUESTS.validate_json(message.payload)
        self.requests += len(requests)
        self.network.advance(time.monotonic() - self._began_s)
        replies = [answer.reply for answer in self.network.answer(agent, requests)]
        self._send(agent, [reply for reply in replies if not isinstance(reply, Trace)])
        for trace in (reply for reply in replies if isinstance(reply, Trace)):
            self.paho.publish(f"{self.prefix}/traces/{agent}", write_trace(trace), 1)

    def teach(self, *daemons):
        """Give every probe a baseline at once."""
        rounds, probes = 40, self.network.topology.probes
        for daemon in daemons:
            daemon.wait_connected()
        before = [daemon.total("faultd_results_total") for daemon in daemons]
        by_agent = defaultdict(list)
        for probe in probes * rounds:
            by_agent[probe.agent].append(self.network.measure(probe.id))
        for agent, results in by_agent.items():
            self.publish(f"{self.prefix}/results/{agent}", write_results(results))
        for daemon, count in zip(daemons, before, strict=True):
            daemon.wait_for_total("faultd_results_total", count + rounds * len(probes))

    def wait_for_requests(self, count):
        """Let the daemon work for a while, however slow the machine."""
        goal = self.requests + count
        wait_until(lambda: self.requests >= goal, f"{count} more requests")

    def _send(self, agent, results):
        if agent in self.clock_offsets_s:
            for result in results:
                result.time = time.time() + self.clock_offsets_s[agent]
        for _ in range(self.copies if results else 0):
            self.paho.publish(f"{self.prefix}/results/{agent}", write_results(results), 1)
