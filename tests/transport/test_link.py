import asyncio
import signal
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from faultd.errors import OperationError
from faultd.transport.embedded import embedded_broker
from faultd.transport.link import Link, Message, Session
from faultd.transport.settings import BrokerSettings


@asynccontextmanager
async def running(url, keepalive_s=10, **options):
    """A connected link, with queues of its messages and of its connection's changes."""
    messages, changes = asyncio.Queue(), asyncio.Queue()
    settings = BrokerSettings(broker=url, broker_keepalive_s=keepalive_s)
    link = Link(
        settings, on_message=messages.put_nowait, on_connection=changes.put_nowait, **options
    )
    link.messages, link.changes = messages, changes
    task = asyncio.create_task(link.run())
    try:
        assert await changes.get() is True
        yield link
    finally:
        task.cancel()
        await asyncio.wait([task])


async def test_messages_arrive_in_order_and_the_farewell_comes_last(url, monkeypatch):
    monkeypatch.setattr("faultd.transport.link._GOODBYE_S", 60)  # the machine may be busy
    async with running(url, subscriptions=["a/+"]) as listener:
        last_words = {"will": Message("a/b", b"lost"), "farewell": Message("a/b", b"bye")}
        async with running(url, **last_words) as sender:
            assert all(sender.publish("a/b", b"%d" % number) for number in range(300))
        payloads = [(await listener.messages.get()).payload for _ in range(301)]
    assert payloads == [b"%d" % number for number in range(300)] + [b"bye"]


async def test_new_subscriptions_replace_the_old(url):
    async with running(url, subscriptions=["a/+", "kept"]) as link:
        link.publish("new", b"retained", retain=True)
        await link.flush()
        link.resubscribe(["a/1", "kept", "new"])
        assert (await link.messages.get()).topic == "new"
        for topic in ["a/2", "a/1", "kept"]:
            link.publish(topic, b"after")
        assert [(await link.messages.get()).topic for _ in range(2)] == ["a/1", "kept"]


async def test_subscriptions_stand_again_after_a_restart(mosquitto):
    async with running(mosquitto.url, subscriptions=["a"]) as link:
        mosquitto.kill()
        assert await link.changes.get() is False
        assert not link.publish("a", b"into the void")
        mosquitto.start()
        assert await link.changes.get() is True
        link.publish("a", b"back")
        assert await link.messages.get() == Message("a", b"back")


async def test_a_frozen_broker_is_noticed_and_does_not_hold_up_a_flush(mosquitto):
    async with running(mosquitto.url, keepalive_s=1) as link:
        mosquitto.popen.send_signal(signal.SIGSTOP)
        for _ in range(100):
            link.publish("a", b"unanswered")
        await link.flush()
        assert await link.changes.get() is False
        mosquitto.popen.send_signal(signal.SIGCONT)
        assert await link.changes.get() is True


async def test_a_bug_in_a_callback_ends_the_link(mosquitto):
    link = Link(
        BrokerSettings(broker=mosquitto.url),
        subscriptions=["a"],
        on_message=lambda _: 1 / 0,
        on_connection=lambda _: link.publish("a", b""),
    )
    with pytest.raises(ZeroDivisionError):
        await link.run()


async def test_the_embedded_broker_takes_many_agents_that_announce_themselves():
    async def announce(number):
        async with running(url, subscriptions=[f"requests/{number}"]) as link:
            link.publish(f"agents/{number}", b"online", retain=True)
            await everyone_heard.wait()
            return link.changes.qsize() + link.messages.qsize()

    everyone_heard = asyncio.Event()
    async with embedded_broker() as url, running(url, subscriptions=["agents/+"]) as daemon:
        agents = asyncio.gather(*map(announce, range(40)))
        assert len({(await daemon.messages.get()).topic for _ in range(40)}) == 40
        everyone_heard.set()
        assert await agents == [0] * 40


async def test_the_embedded_broker_names_the_way_round_a_port_in_use(mosquitto):
    with pytest.raises(OperationError, match=f"--broker {mosquitto.url}"):
        async with embedded_broker(mosquitto.port):
            pass


async def test_the_embedded_broker_stops_while_clients_talk():
    for round_number in range(10):
        async with AsyncExitStack() as clients, asyncio.timeout(60), embedded_broker() as url:
            link = await clients.enter_async_context(running(url, subscriptions=["a"]))
            for _ in range(1000):
                link.publish("a", b"chatter")
            for _ in range(round_number):
                await link.messages.get()
        assert link.changes.get_nowait() is False


@pytest.mark.parametrize(("absent_s", "kept"), [(5, [b"meanwhile"]), (4000, [])])
async def test_a_session_keeps_messages_for_a_while_and_drops_old_topics(mosquitto, absent_s, kept):
    session = Session("daemon", longest_absence_s=3600, absent_s=0, topics=set())
    async with running(mosquitto.url) as sender:
        async with running(mosquitto.url, subscriptions=["results", "old"], session=session):
            pass
        sender.publish("results", b"meanwhile")
        await sender.flush()
        session.absent_s = absent_s
        async with running(mosquitto.url, subscriptions=["results"], session=session) as link:
            sender.publish("old", b"unwanted")
            sender.publish("results", b"now")
            for payload in (*kept, b"now"):
                assert (await link.messages.get()).payload == payload
