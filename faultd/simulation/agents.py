"""Every agent of a simulated network, behind one real MQTT connection."""

import asyncio

from faultd.protocol.requests import REQUESTS
from faultd.protocol.results import write_results
from faultd.protocol.topics import Topics
from faultd.simulation.network import SimulatedNetwork
from faultd.transport.link import Link, Message
from faultd.transport.settings import BrokerSettings

_PROBING_S = 0.05  # a few packets, a few milliseconds apart


async def answer_requests(
    network: SimulatedNetwork, broker: BrokerSettings, listening: asyncio.Event | None = None
) -> None:
    """Answer until cancelled. `listening` is set once requests can arrive."""
    topics = Topics(broker.prefix)

    def answer(message: Message) -> None:
        agent = message.topic.rpartition("/")[2]
        if results := network.answer(agent, REQUESTS.validate_json(message.payload)):
            reply = topics.results(agent), write_results(results)
            asyncio.get_running_loop().call_later(_PROBING_S, link.publish, *reply)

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
