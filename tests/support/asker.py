"""Stands where the daemon would: sends an agent requests, and keeps all that the broker says."""

import itertools
import json
import threading
from urllib.parse import urlsplit

from paho.mqtt import client as mqtt

from tests.support.processes import wait_until


class Asker:
    def __init__(self, broker_url, topics=("faultd/#",)):
        self._broker, self._topics = urlsplit(broker_url), topics
        self._messages = []
        self._numbers = itertools.count()
        self._client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        self._client.reconnect_delay_set(0.1, 0.5)

    def __enter__(self):
        subscribed, client = threading.Event(), self._client
        client.on_connect = lambda *_: client.subscribe([(topic, 1) for topic in self._topics])
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _client, _data, message: self._messages.append(message)
        client.connect_async(self._broker.hostname, self._broker.port)
        client.loop_start()
        wait_until(subscribed.is_set, "subscription")
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, topic, payload, retain=False):
        self._client.publish(topic, payload, 1, retain).wait_for_publish(30)

    def heard(self, topic):
        """Every object so far, with arrays flattened."""
        documents = [json.loads(m.payload) for m in list(self._messages) if m.topic == topic]
        return [each for d in documents for each in (d if isinstance(d, list) else [d])]

    def wait_for_state(self, agent, state):
        def announced():
            return self.heard(f"faultd/agents/{agent}")[-1:] == [{"state": state}]

        wait_until(announced, f"{state} from {agent}")

    def ask_all(self, agent, requests, answers_on="results"):
        """The answers to one message of requests, in their order."""
        requests = [
            {"request": f"r{next(self._numbers)}", "probe": "p", "count": 5} | request
            for request in requests
        ]
        self.publish(f"faultd/requests/{agent}", json.dumps(requests))

        def answers():
            by_id = {a.get("request"): a for a in self.heard(f"faultd/{answers_on}/{agent}")}
            found = [by_id.get(request["request"]) for request in requests]
            return all(found) and found

        return wait_until(answers, "answer to every request")

    def ask(self, agent, kind, target, count=5, **params):
        request = {"kind": kind, "target": target, "count": count, "params": params}
        return self.ask_all(agent, [request], "traces" if kind == "trace" else "results")[0]
