import asyncio
import json
import os
import socket
import subprocess
import time
from pathlib import Path

import pytest

from faultd.inputs.syslog.listener import Listener
from tests.support.processes import (
    FAULTD,
    Process,
    faultd,
    free_port,
    program,
    wait_for_port,
    wait_until,
)

RSYSLOG_RULES = Path(__file__).parents[2] / "deploy/rsyslog/faultd.conf"


def down(port, header="<189>7: ams: *Mar  3 2025 10:00:00: "):
    return f"{header}%LINK-3-UPDOWN: Interface {port}, changed state to down"


def printed(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith('{"node"')]


def send_udp(port, line, source="127.0.0.1"):
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.bind((source, 0))
        sender.sendto(line.encode(), ("127.0.0.1", port))


def send_tcp(port, text, source="127.0.0.1"):
    with socket.create_connection(("127.0.0.1", port), source_address=(source, 0)) as sender:
        sender.sendall(text.encode())


@pytest.fixture
def listen(tmp_path):
    started = []

    def start(*flags):
        port = free_port()
        started.append(Process([*FAULTD, "syslog", "--listen", port, *flags], tmp_path / "log"))
        started[-1].start()
        wait_for_port(port)
        return started[-1], port

    yield start
    for process in started:
        process.kill()


@pytest.fixture
def published(mosquitto, tmp_path):
    """Gives the reports so far. The subscriber's session outlasts its connections."""
    subscribe = [program("mosquitto_sub"), "-p", str(mosquitto.port), "-q", "1", "-c", "-i", "ear"]
    subscribe += ["-t", "faultd/devices/syslog"]
    subprocess.run([*subscribe, "-E"], check=True, timeout=60)
    with Process(subscribe, tmp_path / "heard") as ear:
        yield lambda: [report for line in ear.log.split("\n")[:-1] for report in json.loads(line)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_pasted_log_is_printed_as_reports(tmp_path, encoding):
    lines = ["ams#show logging", "", down("Gi0/1", "*Mar  3 2025 10:00:00: ") + "\x1b]0;é\x07"]
    (tmp_path / "log").write_text("\r\n".join(lines), encoding=encoding)
    done = faultd("syslog", tmp_path / "log", "--node", "ams", "--timezone", "Europe/Paris")
    detail = down("Gi0/1", "") + " ]0;é"
    report = {"node": "ams", "port": "Gi0/1", "up": False, "time": 1740992400, "detail": detail}
    assert (done.returncode, printed(done.stdout), done.stderr) == (0, [report], "")


def test_a_file_is_not_published_because_a_variable_names_a_broker():
    environment = os.environ | {"FAULTD_BROKER": f"127.0.0.1:{free_port()}"}
    done = faultd("syslog", input=down("Gi0/1"), env=environment)
    assert [report["port"] for report in printed(done.stdout)] == ["Gi0/1"]
    assert "taken as UTC" in done.stderr


@pytest.mark.parametrize(
    ("text", "flags", "code", "words"),
    [
        ("\n" + down("Gi0/1", "*Mar  3 10:00:00: "), [], 2, "line 2: names no router; pass --node"),
        ("\0\0" + down("Gi0/1"), [], 2, "can be piped in"),
        ("Dear reader,\n", [], 2, "not a router's log"),
        ("Mar  3 10:00:00 ams cron[7]: ran\n", [], 0, "no line says that a port"),
        ("", ["--listen", "5514"], 2, "not both"),
        ("", ["--allow", "192.0.2.1/24"], 2, "--allow: 0: 192.0.2.1/24 has host bits set"),
        ("", ["--timezone", "Paris"], 2, "--timezone"),
        ("", ["no-such-file"], 2, "no-such-file: cannot be read"),
    ],
)
def test_what_gives_no_report_says_why(tmp_path, text, flags, code, words):
    (tmp_path / "log").write_text(text)
    done = faultd("syslog", tmp_path / "log", *flags)
    assert (done.returncode, done.stdout) == (code, "")
    assert words in done.stderr


def test_udp_and_tcp_are_published_with_the_senders_address_for_a_missing_host(
    listen, mosquitto, published
):
    process, port = listen("--broker", mosquitto.url, "--allow", "127.0.0.2/31")
    began_s, counted = time.time(), down("counted")
    send_udp(port, down("forged"))
    send_tcp(port, down("forged") + "\n")
    send_udp(port, down("udp", "<189>7: "), source="127.0.0.2")
    send_tcp(port, f"{len(counted)} {counted}{down('ended')}\n{down('last')}", source="127.0.0.3")
    wait_until(lambda: len(published()) >= 4, "reports")
    assert process.stop() == 0
    assert {report["port"]: report["node"] for report in published()} == {
        "udp": "127.0.0.2",
        "counted": "ams",
        "ended": "ams",
        "last": "ams",
    }
    assert all(began_s <= report["time"] <= time.time() for report in published())
    assert "not on the allow list" in process.log


def test_it_ends_quietly_when_its_reader_has_left():
    port, pipes = free_port(), {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*FAULTD, "syslog", "--listen", str(port)], **pipes) as process:
        try:
            process.stdout.close()
            wait_for_port(port)
            send_udp(port, down("Gi0/1"))
            assert process.wait(60) == 1
            assert b"Traceback" not in process.stderr.read()
        finally:
            process.kill()


def test_past_the_limit_the_longest_silent_connection_makes_room():
    async def connect(line):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        await say(writer, line)
        return reader, writer

    async def say(writer, line):
        writer.write(f"{line}\n".encode())
        assert await heard.get() == [line]

    async def scene():
        listener = Listener([], lambda lines, _: lines and heard.put_nowait(lines), 2)
        async with asyncio.timeout(60), listener.listening("127.0.0.1", port):
            (_, talker), (silent, _kept) = await connect("a"), await connect("b")
            await say(talker, "c")
            await connect("d")
            assert await silent.read() == b""
            await say(talker, "e")

    port, heard = free_port(), asyncio.Queue()
    asyncio.run(scene())


def test_a_port_in_use_is_a_message(listen):
    _, port = listen()
    done = faultd("syslog", "--listen", f":{port}")
    assert done.returncode == 1
    assert f"cannot listen on 127.0.0.1:{port}" in done.stderr


def test_a_pipe_is_published_as_it_comes_and_to_its_end(mosquitto, published):
    command = [*FAULTD, "syslog", "--broker", mosquitto.url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as process:
        began_s = time.time()
        print(down("first"), file=process.stdin, flush=True)
        (first,) = wait_until(published, "report")
        assert first["time"] >= began_s
        process.communicate("\n".join(down(number) for number in range(250)), timeout=60)
    assert process.returncode == 0
    wait_until(lambda: len(published()) == 251, "last report")


def test_a_named_pipe_is_read_when_its_writer_comes(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with Process([*FAULTD, "syslog", pipe], tmp_path / "out") as process:
        with pipe.open("w") as writer:
            print(down("Gi0/1"), file=writer, flush=True)
            wait_until(lambda: printed(process.log), "report")
        assert process.popen.wait(60) == 0


def test_reports_wait_for_a_broker_that_is_away(listen, mosquitto, tmp_path):
    mosquitto.kill()
    process, port = listen("--broker", mosquitto.url)
    send_tcp(port, down("Gi0/1") + "\n")
    wait_until(lambda: "waiting for the broker" in process.log, "attempt")
    mosquitto.command.append("-v")
    mosquitto.start()
    wait_until(lambda: "'faultd/devices/syslog'" in mosquitto.log, "report")


def test_rsyslog_passes_on_each_vendors_host_and_message(listen, tmp_path):
    process, port = listen()
    rsyslog_port, settings = free_port(), tmp_path / "rsyslog.conf"
    settings.write_text(
        'global(net.enableDNS="off")\nmodule(load="imtcp")\n'
        f'input(type="imtcp" address="127.0.0.1" port="{rsyslog_port}")\n'
        + RSYSLOG_RULES.read_text().replace("5514", str(port))
    )
    link = "ifIndex 9, ifAdminStatus up(1), ifOperStatus down(2), ifName et-1"
    lines = {
        "ios": down("Gi0/1", "<189>7: ios: *Mar  3 10:00:00.123: "),
        "127.0.0.2": down("Gi0/1", "<189>7: *Mar  3 10:00:00.123: "),
        "xr": down("Te0/1", "<187>7: xr LC/0/2/CPU0:Mar  3 10:00:00.123 : ifmgr[7]: "),
        "nx": "<189>2026 Mar  3 10:00:00 nx %ETHPORT-5-IF_UP: Interface Eth1/2 is up",
        "eos": down("Et1", "<165>Mar  3 10:00:00 eos Ebra: "),
        "mx": f'<28>1 2026-03-03T10:00:00Z mx mib2d 7 SNMP_TRAP_LINK_DOWN [junos@1 a="9"] {link}',
    }
    command = [program("rsyslogd"), "-n", "-f", settings, "-i", "NONE"]
    with Process(command, tmp_path / "rsyslog.log") as rsyslog:
        wait_for_port(rsyslog_port)
        send_tcp(rsyslog_port, "\n".join(lines.values()) + "\n", source="127.0.0.2")
        wait_until(lambda: len(printed(process.log)) == len(lines), "reports")
        assert "error" not in rsyslog.log
    assert [report["node"] for report in printed(process.log)] == list(lines)
