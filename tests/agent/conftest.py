"""An agent's runner in this process, and servers for it on loopback."""

import asyncio
import os
import socket

import pytest
from aiohttp import web

from faultd.agent.configuration import load_configuration
from faultd.agent.runner import Runner
from faultd.agent.settings import AgentSettings
from faultd.protocol.requests import Request


class Prober:
    def __init__(self, allow="127.0.0.1,::1", **settings):
        self.runner = Runner(load_configuration(AgentSettings(id="a", allow=allow, **settings)))

    async def __call__(self, kind, target, count=3, **params):
        return await self.runner.probe(Request("r", "p", count, kind, target, params))

    async def trace(self, target, **params):
        return await self.runner.trace(Request("r", "p", 1, "trace", target, params))


@pytest.fixture
async def prober(monkeypatch):
    """Called with settings, it gives a function that runs one probe."""
    monkeypatch.setenv("SSL_CERT_FILE", os.devnull)  # the system's take long to load
    made = []

    def make(*args, **settings):
        made.append(Prober(*args, **settings))
        made[-1].runner.listen()
        return made[-1]

    yield make
    for each in made:
        each.runner.close()


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """The resolver: a name's addresses, and the names that were looked up."""

    class Names(dict):
        def __init__(self):
            self.asked = []

    table, real = Names(), socket.getaddrinfo

    def look_up(host, port, family=0, type=0, proto=0, flags=0):
        if host in ("127.0.0.1", "127.0.0.2", "::1"):
            return real(host, port, family, type, proto, flags)
        table.asked.append(host)
        if host not in table:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        found = (entry for address in table[host] for entry in real(address, port, 0, type))
        return [entry for entry in found if family in (0, entry[0])]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return table


@pytest.fixture
async def udp_server():
    """Starts one that answers with `reply(payload)`, unless that is None."""
    transports = []

    async def start(reply=lambda _: None, host="127.0.0.1"):
        class Server(asyncio.DatagramProtocol):
            def datagram_received(self, payload, sender):
                self.got.append((payload, sender))
                if (answer := reply(payload)) is not None:
                    transport.sendto(answer, sender)

        loop = asyncio.get_running_loop()
        transport, server = await loop.create_datagram_endpoint(Server, (host, 0))
        transports.append(transport)
        server.got, server.port = [], transport.get_extra_info("sockname")[1]
        return server

    yield start
    for transport in transports:
        transport.close()


@pytest.fixture
async def web_server():
    """Starts one with this handler. It has `.port`, and `.got` holds its requests."""
    runners = []

    async def start(handler, host="127.0.0.1", tls=None):
        async def record(request):
            server.got.append(request)
            return await handler(request)

        server = web.Server(record)
        runners.append(runner := web.ServerRunner(server, shutdown_timeout=0.1))
        await runner.setup()
        await web.TCPSite(runner, host, 0, ssl_context=tls).start()
        server.got, server.port = [], runner.addresses[0][1]
        return server

    yield start
    for runner in runners:
        await runner.cleanup()
