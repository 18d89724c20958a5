"""Whatever a request holds or a server says, the answer is a result that can be sent."""

import asyncio

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from faultd.protocol.results import read_results, write_results
from tests.support.processes import free_port

PIECES = st.lists(
    st.sampled_from([*"a:@/%?#[]\\ \t\n\0é€", "%3A", "%ff", "%0d%0a", "..", "//"]), max_size=5
).map("".join)
RAW_PIECES = st.lists(
    st.sampled_from(
        [b"/", b"//", b"a", b"\xff", b"\0", b"[", b"]", b":", b"@", b"%", b" ", b"\r\n"]
    ),
    max_size=5,
).map(b"".join)
fuzzed = settings(
    max_examples=200,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


def assert_can_be_sent(result):
    assert read_results(write_results([result])) == ([result], [])


@fuzzed
@given(st.sampled_from(["http", "dns", "blackbox"]), PIECES, PIECES, PIECES)
def test_any_target_and_params(prober, kind, user, path, text):
    closed = f"127.0.0.1:{free_port()}"
    probe = prober(closed, blackbox_url=closed, blackbox_modules="m")
    params = {"http": {"body_contains": text}, "dns": {"name": text}, "blackbox": {"module": "m"}}
    target = f"http://{user}{'@' * bool(user)}{closed}/{path}"
    assert_can_be_sent(asyncio.run(probe(kind, target, 1, **params[kind])))


@fuzzed
@given(st.sampled_from([b"200 OK", b"302 Found", b"101 Go", b"9"]), RAW_PIECES, RAW_PIECES)
def test_any_answer_to_http(prober, status, location, rest):
    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 " + status + b"\r\nLocation: " + location + b"\r\n\r\n" + rest)
        writer.close()

    async def probe_it():
        async with await asyncio.start_server(answer, "127.0.0.1") as server:
            own = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
            return await prober(own)("http", own)

    assert_can_be_sent(asyncio.run(probe_it()))


@pytest.mark.parametrize("target", ["b.test://127.0.0.1", "HTTP://127.0.0.1", "http://b.test@::1"])
async def test_the_exporter_gets_no_target_that_it_could_read_otherwise(prober, web_server, target):
    exporter = await web_server(None)
    probe = prober(blackbox_url=f"127.0.0.1:{exporter.port}", blackbox_modules="m")
    assert (await probe("blackbox", target, module="m")).error.startswith("refused")
    assert exporter.got == []
