import asyncio
import errno
import socket
import ssl
import subprocess
import time
from base64 import b64encode

import dns.message
import dns.rcode
import pytest
from aiohttp import web

from tests.support.processes import Process, free_port, program, wait_for_port, wait_until

LOOPBACKS = ["127.0.0.1", "::1"]
PATIENT = {"timeout_s": 20}


@pytest.mark.parametrize("host", LOOPBACKS)
async def test_tcp_times_each_handshake(prober, host):
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, 0), family=family) as listener:
        port = listener.getsockname()[1]
        result = await prober()("tcp", host, port=port, dscp=46, **PATIENT)
    assert (result.sent, result.received, result.ok, result.request) == (3, 3, None, "r")
    assert result.rtt_ms > 0
    refused = await prober()("tcp", host, port=port, **PATIENT)
    assert (refused.ok, refused.detail) == (False, "Connection refused")


@pytest.mark.parametrize("kind", ["icmp", "tcp", "udp", "dns", "http"])
async def test_running_out_of_descriptors_is_not_the_networks_fault(prober, monkeypatch, kind):
    def no_socket(*_, **__):
        raise OSError(errno.EMFILE, "Too many open files")

    probe, port = prober(), free_port()
    with monkeypatch.context() as patch:
        patch.setattr(socket.socket, "__init__", no_socket)
        result = await probe(kind, f"127.0.0.1:{port}")
    assert (result.error, result.ok) == ("on the agent's host: Too many open files", None)


@pytest.mark.parametrize(
    ("kind", "target", "params", "words"),
    [
        ("imcp", "127.0.0.1", {}, "did you mean 'icmp'"),
        ("icmp", None, {}, "has no target"),
        ("icmp", "127.0.0.1 -f", {}, "neither an address nor a host name"),
        ("icmp", "127.0.0.1", {"timeout": 1}, "did you mean 'timeout_s'"),
        ("icmp", "127.0.0.1", {"dscp": 64}, "dscp"),
        ("icmp", "127.0.0.1", {"timeout_s": float("nan")}, "timeout_s"),
        ("tcp", "127.0.0.1", {}, "needs a port"),
        ("udp", "127.0.0.1", {"source_port": 53}, "source_port"),
        ("dns", "127.0.0.1", {"type": "AAA"}, "type is unknown"),
        ("dns", "127.0.0.1", {"name": "a..b"}, "label is empty"),
        ("http", "ftp://127.0.0.1/", {}, "not http or https"),
        ("blackbox", "127.0.0.1", {"module": "icmp"}, "not in blackbox_modules"),
    ],
)
async def test_a_wrong_request_gets_an_error(prober, kind, target, params, words):
    assert words in (await prober()(kind, target, **params)).error


async def test_a_failed_look_up_is_a_failed_probe(prober):
    result = await prober("gone.test")("icmp", "gone.test")
    assert (result.ok, result.error) == (False, None)
    assert "look-up of gone.test failed" in result.detail


async def test_ip_version_chooses_among_a_names_addresses(prober, names):
    names["both.test"] = LOOPBACKS
    with socket.create_server(("::1", 0), family=socket.AF_INET6) as listener:
        probe, port = prober("both.test,127.0.0.1,::1"), listener.getsockname()[1]
        result = await probe("tcp", "both.test", port=port, ip_version=6, **PATIENT)
    assert result.received == 3


def dns_answer(rcode):
    def reply(payload):
        response = dns.message.make_response(dns.message.from_wire(payload))
        response.set_rcode(rcode)
        return response.to_wire()

    return reply


@pytest.mark.parametrize("host", LOOPBACKS)
async def test_dns_asks_what_it_is_told_to(prober, udp_server, host):
    server = await udp_server(dns_answer(dns.rcode.NOERROR), host)
    result = await prober()("dns", host, port=server.port, name="a.test", type="mx", **PATIENT)
    assert (result.received, result.ok) == (3, None)
    assert str(dns.message.from_wire(server.got[0][0]).question[0]) == "a.test. IN MX"


@pytest.mark.parametrize(
    ("reply", "params", "ok", "detail"),
    [
        (dns_answer(dns.rcode.SERVFAIL), PATIENT, False, "SERVFAIL"),
        (dns_answer(dns.rcode.NXDOMAIN), {"name": "a.test"} | PATIENT, False, "NXDOMAIN"),
        (dns_answer(dns.rcode.REFUSED), {"name": "a.test"} | PATIENT, False, "REFUSED"),
        (dns_answer(dns.rcode.REFUSED), PATIENT, None, None),
        (lambda payload: payload[:5], PATIENT, False, "the answer is not DNS"),
        (lambda payload: payload, PATIENT, False, "the answer is not DNS"),
        (lambda _: None, {"timeout_s": 0.05}, False, "no answer"),
    ],
)
async def test_dns_answers(prober, udp_server, reply, params, ok, detail):
    server = await udp_server(reply)
    result = await prober()("dns", f"127.0.0.1:{server.port}", **params)
    assert (result.ok, result.detail) == (ok, detail)


async def site(request):
    match request.path:
        case "/moved":
            raise web.HTTPMovedPermanently("/")
        case "/circle":
            raise web.HTTPFound("/circle")
        case "/elsewhere":
            raise web.HTTPFound("gopher://127.0.0.1/")
        case "/broken":
            raise web.HTTPServiceUnavailable
        case "/hung":
            await asyncio.Event().wait()
        case "/endless":
            response = web.StreamResponse()
            await response.prepare(request)
            while True:
                await response.write(bytes(2**16))
                await asyncio.sleep(0)
    return web.Response(text=" " * (2**16 - 3) + "all is well")


@pytest.mark.parametrize(
    ("path", "params", "detail"),
    [
        ("/", {"body_contains": "all is well"}, None),
        ("/", {"body_contains": "all is lost"}, "the body lacks 'all is lost'"),
        ("/", {"status": [201, 204]}, "HTTP status 200"),
        ("/moved", {"body_contains": "well"}, None),
        ("/moved", {"status": 301}, None),
        ("/circle", {}, "more than 5 redirects"),
        ("/elsewhere", {}, "a bad redirect: 'gopher' is not http or https"),
        ("/broken", {}, "HTTP status 503"),
        ("/broken", {"status": "503"}, None),
        ("/hung", {"timeout_s": 0.1}, "no answer in 0.1 s"),
        ("/endless", {}, None),
    ],
)
async def test_http(prober, web_server, path, params, detail):
    server = await web_server(site)
    result = await prober()("http", f"http://127.0.0.1:{server.port}{path}", **PATIENT | params)
    assert (result.ok, result.detail, result.error) == (detail is None, detail, None)
    assert (result.rtt_ms is not None) == result.ok


async def test_http_sends_the_credentials_of_its_url(prober, web_server):
    server = await web_server(site)
    await prober()("http", f"http://me:%E2%82%AC@127.0.0.1:{server.port}/", **PATIENT)
    assert server.got[0].headers["Authorization"] == "Basic " + b64encode("me:€".encode()).decode()


async def test_http_to_a_closed_port_fails_and_keeps_the_password_to_itself(prober):
    result = await prober()("http", f"http://me:secret@127.0.0.1:{free_port()}/")
    assert (result.ok, result.detail) == (False, "Connection refused")


@pytest.mark.parametrize("host", LOOPBACKS)
async def test_https_verifies_the_name_that_it_was_given(prober, web_server, names, tmp_path, host):
    words = "req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=shop.test"
    command = [program("openssl"), *words.split(), "-addext", "subjectAltName=DNS:shop.test"]
    await asyncio.to_thread(subprocess.run, command, cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    server = await web_server(site, host, tls)
    names["shop.test"] = names["other.test"] = [host]
    trusting = prober(f"*.test,{host}", probe_ca_file=tmp_path / "cert.pem")

    assert (await trusting("http", f"https://shop.test:{server.port}/", **PATIENT)).ok
    assert (server.got[0].host, names.asked) == (f"shop.test:{server.port}", ["shop.test"])
    wrong_name = await trusting("https", f"other.test:{server.port}", **PATIENT)
    assert (wrong_name.ok, "mismatch" in wrong_name.detail) == (False, True)
    stranger = await prober(f"*.test,{host}")("https", f"shop.test:{server.port}", **PATIENT)
    assert (stranger.ok, "self-signed" in stranger.detail) == (False, True)


def kernel_stamps_arrivals():
    """Reads a packet's stamp without asking for stamps to be made, which would turn them on."""
    so_timestamping, report_software_stamps = 37, 1 << 4
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sock:
        sock.setsockopt(socket.SOL_SOCKET, so_timestamping, report_software_stamps)
        sock.bind(("127.0.0.1", 0))
        sock.sendto(b"x", sock.getsockname())
        return bool(sock.recvmsg(1, 512)[1])


async def test_a_stall_of_the_agent_is_neither_delay_nor_loss(prober):
    probe = prober()
    wait_until(kernel_stamps_arrivals, "stamps on packets before the first probe", timeout_s=10)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        answered_ms = None

        def answer_and_stall():
            nonlocal answered_ms
            payload, sender = server.recvfrom(512)
            server.sendto(dns_answer(dns.rcode.NOERROR)(payload), sender)
            answered_ms = (time.monotonic() - start_s) * 1000
            time.sleep(0.5)

        asyncio.get_running_loop().add_reader(server, answer_and_stall)
        start_s = time.monotonic()
        result = await probe("dns", "127.0.0.1", 1, port=server.getsockname()[1], timeout_s=0.3)
        asyncio.get_running_loop().remove_reader(server)
    assert result.received == 1
    assert result.rtt_ms <= answered_ms


@pytest.fixture
def exporter(tmp_path):
    config, port = tmp_path / "blackbox.yml", free_port()
    config.write_text("modules: {web: {prober: http}, connect: {prober: tcp}}")
    command = [program("prometheus-blackbox-exporter"), f"--config.file={config}"]
    with Process([*command, f"--web.listen-address=127.0.0.1:{port}"], tmp_path / "blackbox.log"):
        wait_for_port(port)
        yield f"127.0.0.1:{port}"


async def test_blackbox_modules_become_probes(prober, web_server, exporter):
    server, private = await web_server(site), await web_server(site, "127.0.0.2")
    probe = prober(blackbox_url=exporter, blackbox_modules="web,connect,absent")
    url, web_module = f"http://127.0.0.1:{server.port}", {"module": "web"} | PATIENT

    up = await probe("blackbox", f"{url}/?a=1&module=connect", **web_module)
    assert (up.ok, up.rtt_ms > 0, server.got[0].query_string) == (True, True, "a=1&module=connect")
    down = await probe("blackbox", f"{url}/broken", **web_module)
    assert (down.ok, down.detail) == (False, "HTTP status 503")
    assert (await probe("blackbox", f"127.0.0.1:{server.port}", module="connect", **PATIENT)).ok
    assert "said 400" in (await probe("blackbox", url, module="absent")).error
    refused = await probe("blackbox", f"http://127.0.0.2:{private.port}/", **web_module)
    assert (refused.error.startswith("refused"), private.got) == (True, [])


async def test_an_absent_exporter_is_the_agents_own_error(prober):
    probe = prober(blackbox_url=f"127.0.0.1:{free_port()}", blackbox_modules="web")
    assert "no blackbox_exporter answers" in (await probe("blackbox", "::1", module="web")).error
