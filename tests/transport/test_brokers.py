"""To another program's packets, the embedded broker answers as Mosquitto does."""

import asyncio
from contextlib import asynccontextmanager, closing

import aiomqtt
import pytest

from faultd.transport import embedded
from faultd.transport.embedded import embedded_broker
from tests.support.processes import program

CONNECT, PUBLISH, DISCONNECT = 0x10, 0x30, 0xE0


def packet(kind, body=b""):
    return bytes([kind, len(body)]) + body


def text(value):
    return len(value).to_bytes(2) + value


def port_of(url):
    return int(url.rpartition(":")[2])


@asynccontextmanager
async def connected(url, keepalive_s=600):
    """A bare connection, whose will is `lost` on the topic `a`."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port_of(url))
    header = text(b"MQTT") + b"\x04\x06" + keepalive_s.to_bytes(2)
    writer.write(packet(CONNECT, header + text(b"agent") + text(b"a") + text(b"lost")))
    with closing(writer):
        assert await reader.readexactly(4) == b"\x20\x02\x00\x00"
        yield reader, writer


@asynccontextmanager
async def listening(url, topic="a"):
    async with asyncio.timeout(60), aiomqtt.Client("127.0.0.1", port_of(url)) as client:
        await client.subscribe(topic, 1)
        yield client


async def heard(client, count):
    return [(await anext(client.messages)).payload for _ in range(count)]


@pytest.mark.parametrize(("ending", "last"), [(packet(DISCONNECT), []), (b"", [b"lost"])])
async def test_all_that_a_client_says_as_it_leaves_is_delivered(url, ending, last):
    payloads = [b"%d" % number for number in range(300)]
    async with listening(url) as listener:
        # On Python 3.11, only without a keepalive does amqtt read faster than it delivers.
        async with connected(url, keepalive_s=0) as (_, writer):
            writer.write(b"".join(packet(PUBLISH, text(b"a") + p) for p in payloads) + ending)
        assert await heard(listener, 300 + len(last)) == payloads + last
        await listener.publish("a", b"end")
        assert await heard(listener, 1) == [b"end"]


@pytest.mark.parametrize("count", [1, 2, 50])
async def test_a_will_does_not_overtake_a_message_on_its_way_out(monkeypatch, count):
    # Looking at every turn of the event loop is sure to meet the worst moment.
    monkeypatch.setattr(embedded, "_LOOK_AGAIN_S", 0)
    async with embedded_broker(0) as url, listening(url) as listener:
        async with connected(url, keepalive_s=0) as (_, writer):
            writer.write(count * packet(PUBLISH, text(b"a") + b"online"))
        assert await heard(listener, count + 1) == [b"online"] * count + [b"lost"]


async def test_the_will_of_a_frozen_client_is_published(url):
    async with listening(url) as listener, connected(url, keepalive_s=1):
        assert await heard(listener, 1) == [b"lost"]


async def test_a_client_ends_the_older_one_of_its_id_before_it_speaks(url):
    async with listening(url) as listener, connected(url) as (old, _), connected(url) as (_, new):
        new.write(packet(PUBLISH, text(b"a") + b"online"))
        assert await heard(listener, 2) == [b"lost", b"online"]
        assert await old.read() == b""


async def test_a_retained_message_goes_only_to_its_subscribers_until_it_is_cleared(url):
    async with listening(url, "+") as first:
        for topic, payload in [("b", b"cleared"), ("b", b""), ("a", b"online")]:
            await first.publish(topic, payload, 1, retain=True)
        await heard(first, 3)
        async with listening(url, "a") as late, listening(url, "b") as other:
            message = await anext(late.messages)
            assert (message.payload, message.retain) == (b"online", True)
            await first.publish("b", b"end")
            assert await heard(other, 1) == [b"end"]


async def test_mqtt_5_is_served_or_refused_but_not_left_waiting(url):
    options = ["-h", "127.0.0.1", "-p", str(port_of(url)), "-V", "5", "-t", "a", "-m", "x"]
    sender = await asyncio.create_subprocess_exec(
        program("mosquitto_pub"), *options, stderr=asyncio.subprocess.PIPE
    )
    _, complaint = await asyncio.wait_for(sender.communicate(), 60)
    assert sender.returncode == 0 or b"Unsupported Protocol Version" in complaint
