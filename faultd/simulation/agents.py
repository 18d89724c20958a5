"""Every agent of a simulated network, behind one real MQTT connection."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Iterable

from faultd.protocol.requests import REQUESTS
from faultd.protocol.results import Result, write_results
from faultd.protocol.topics import Topics
from faultd.protocol.traces import Trace, write_trace
from faultd.simulation.network import SimulatedNetwork
from faultd.simulation.probing import Answer
from faultd.transport.link import Link, Message
from faultd.transport.settings import BrokerSettings

_BATCHING_S = 0.05


def in_batches(
    answers: Iterable[Answer], every_s: float = _BATCHING_S
) -> list[tuple[float, list[Result] | Trace]]:
    """Messages and their delays. Results that are ready at about the same time go together."""
    results: dict[float, list[Result]] = defaultdict(list)
    traces: list[tuple[float, Trace]] = []
    for after_s, reply in answers:
        due_s = (math.floor(after_s / every_s) + 1) * every_s
        if isinstance(reply, Trace):
            traces.append((due_s, reply))
        else:
            results[due_s].append(reply)
    return [*results.items(), *traces]


async def answer_requests(
    network: SimulatedNetwork, broker: BrokerSettings, listening: asyncio.Event | None = None
) -> None:
    """Answer until cancelled. `listening` is set once requests can arrive."""
    topics, loop = Topics(broker.prefix), asyncio.get_running_loop()
    began_s = loop.time() - network.now_s

    def answer(message: Message) -> None:
        agent = message.topic.rpartition("/")[2]
        network.advance(loop.time() - began_s)
        answers = network.answer(agent, REQUESTS.validate_json(message.payload))
        for after_s, reply in in_batches(answers):
            if isinstance(reply, Trace):
                loop.call_later(after_s, link.publish, topics.traces(agent), write_trace(reply))
            else:
                loop.call_later(after_s, link.publish, topics.results(agent), write_results(reply))

    def on_connection(connected: bool) -> None:
        if connected and listening:
            listening.set()

    link: Link = Link(
        broker,
        subscriptions=[topics.requests("+")],
        on_message=answer,
        on_connection=on_connection,
    )
    await link.run()
