"""The poller, with a Prometheus that misbehaves."""

import asyncio
import contextlib
import json
from base64 import b64encode

import pytest
import structlog
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from faultd.inputs.interfaces import client
from faultd.inputs.interfaces.queries import Queries
from faultd.protocol.devices import PortState
from faultd.service import port_poller
from faultd.service.configuration import load_configuration
from faultd.service.metrics.instruments import Instruments
from faultd.service.settings import Settings
from tests.interfaces.test_exporters import TOPOLOGY
from tests.support.processes import faultd, free_port

QUERY_NAMES = {text: name for name, text in Queries()}
SWP1 = {"instance": "a:9100", "device": "swp1"}


def answering(**series):
    async def answer(request):
        found = series.get(QUERY_NAMES[request.query["query"]], [])
        result = [{"metric": labels, "value": [0, str(value)]} for labels, value in found]
        return web.json_response({"data": {"resultType": "vector", "result": result}})

    return answer


def replying(status, text="", **headers):
    async def answer(_):
        return web.Response(status=status, text=text, headers=headers)

    return answer


@pytest.fixture
def polled(tmp_path):
    """The status after one poll, and the polls that were delivered."""
    (tmp_path / "topology.json").write_text(json.dumps(TOPOLOGY))

    async def poll(handler, url="http://reader:hunter2@{}/?key=hunter2", **settings):
        app, delivered, instruments = web.Application(), [], Instruments("faultd")
        app.router.add_get("/{path:.*}", handler)
        async with Server(app) as server:
            settings |= {"prometheus_url": url.format(f"127.0.0.1:{server.port}")}
            loaded = load_configuration(
                Settings(topology=tmp_path / "topology.json", prometheus_interval_s=1, **settings)
            )
            poller = port_poller.PortPoller(loaded, instruments, delivered.append)
            with structlog.testing.capture_logs() as logged:
                task = asyncio.create_task(poller.run())
                while poller.status is None and not task.done():
                    await asyncio.wait([task], timeout=0.01)
                task.cancel()
                with contextlib.suppress(asyncio.CancelledError):
                    await task
        status = poller.status
        assert (
            logged and "hunter2" not in f"{logged} {status} {loaded.prometheus} {loaded.settings}"
        )
        assert instruments.registry.get_sample_value(
            "faultd_port_poll_state", {"state": status.state}
        )
        return status, delivered

    return poll


async def test_a_poll_joins_state_errors_and_age(polled):
    shut = {"instance": "[2001:db8::7]:161", "ifName": "swp1", "ifDescr": "Port 1"}
    status, delivered = await polled(
        answering(
            up=[(SWP1, 1), (shut, 0), (SWP1 | {"device": "swp9"}, "NaN")],
            shut=[(shut, 2)],
            errors=[(SWP1, 41)],
            age=[({"instance": "a:9100"}, 12)],
            names=[({"instance": shut["instance"], "sysName": "B.example.net"}, 1)],
        )
    )
    assert (status.state, status.links_read) == ("ok", 1)
    assert delivered == [
        [
            PortState("a", "swp1", True, False, 41, 12),
            PortState("b", "swp1", False, True, 0),
        ]
    ]


@pytest.mark.parametrize(
    ("series", "state", "words"),
    [
        ({"up": [(SWP1, 0)], "age": [({"instance": "a:9100"}, 200)]}, "stale", "not scraped a "),
        ({}, "stale", "no recent ifOperStatus"),
    ],
)
async def test_a_stale_prometheus_says_nothing_of_any_port(polled, series, state, words):
    status, delivered = await polled(answering(**series))
    assert (status.state, delivered) == (state, [[]])
    assert words in status.description


@pytest.mark.parametrize(
    ("labels", "words"),
    [({"instance": "10.9.9.9"}, "like 10.9.9.9; add `aliases`"), ({"device": "eth7"}, "`ports`")],
)
async def test_names_that_fit_nothing_are_pointed_out(polled, labels, words):
    status, _ = await polled(answering(up=[(SWP1 | labels, 1)]))
    assert status.state == "unmatched" and words in status.description


@pytest.mark.parametrize(
    ("handler", "words"),
    [
        (replying(401), "refused the credentials"),
        (replying(404), "HTTP 404; check the URL"),
        (replying(302, Location="/login?key=hunter2"), "HTTP 302"),
        (replying(502, "[1]"), "HTTP 502"),
        (replying(200, "<html>hunter2"), "not a list of series"),
        (replying(200, '{"data": {"result": [0, "1"]}}'), "not a list of series"),
        (replying(200, " " * 2**21), "is over 1 MiB"),
    ],
)
async def test_a_wrong_answer_says_nothing_of_any_port(polled, monkeypatch, handler, words):
    monkeypatch.setattr(client, "MAX_ANSWER_BYTES", 2**20)
    status, delivered = await polled(handler)
    assert (status.state, delivered) == ("down", [])
    assert words in status.description


async def test_one_that_is_down_or_speaks_no_tls(polled):
    status, delivered = await polled(answering(), url=f"reader:hunter2@127.0.0.1:{free_port()}")
    assert (status.problem, delivered) == ("it cannot be reached: Connection refused", [])
    status, delivered = await polled(answering(), url="https://reader:hunter2@{}")
    assert (status.state, delivered) == ("down", [])


async def test_a_slow_one_is_given_up(polled, monkeypatch):
    async def never(_):
        await asyncio.Event().wait()

    monkeypatch.setattr(port_poller, "_LEAST_TIMEOUT_S", 0)
    status, delivered = await polled(never)
    assert (status.state, delivered) == ("slow", [])


@pytest.mark.parametrize(
    ("url", "header"),
    [
        ("http://{}/prom/api/v1/query", "Bearer hunter2"),
        ("http://reader@{}/prom/", f"Basic {b64encode(b'reader:hunter2').decode()}"),
    ],
)
async def test_the_secret_may_be_in_a_file(polled, tmp_path, url, header):
    async def answer(request):
        assert (request.path, request.headers["Authorization"]) == ("/prom/api/v1/query", header)
        return await answering(up=[(SWP1, 1)])(request)

    (tmp_path / "secret").write_text("hunter2\r\n")
    status, _ = await polled(answer, url, prometheus_password_file=tmp_path / "secret")
    assert status.state == "ok"


@pytest.mark.parametrize("url", ["ftp://reader:hunter2@host", "http://reader:1/hunter2@host"])
def test_a_wrong_url_is_refused_without_being_repeated(url):
    done = faultd("run", "--check", "--prometheus-url", url)
    assert done.returncode == 2 and "--prometheus-url: must be such as" in done.stderr
    assert "hunter2" not in done.stderr
