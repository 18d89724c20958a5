"""Network namespaces. Nothing here touches the interfaces, routes or sysctls of the host."""

import contextlib
import ctypes
import os
import secrets
import socket
import socketserver
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.processes import program

_CLONE_NEWNET = 0x40000000


def why_not_possible():
    """None if this process can build the lab."""
    if os.geteuid() != 0:
        return "network namespaces need root"
    if not Path("/usr/lib/frr/ospfd").exists():
        return "frr is not installed"
    trial = subprocess.run([program("unshare"), "--net", "true"], capture_output=True, text=True)
    return f"no network namespaces: {trial.stderr.strip()}" if trial.returncode else None


def call_inside(name, function):
    """A namespace is entered by one thread. The sockets that it opens there stay there."""

    def enter_and_call():
        with Path("/run/netns", name).open() as handle:
            if ctypes.CDLL(None, use_errno=True).setns(handle.fileno(), _CLONE_NEWNET):
                raise OSError(ctypes.get_errno(), f"cannot enter {name}")
        return function()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(enter_and_call).result()


def _run(command, script=None):
    done = subprocess.run(command, input=script, capture_output=True, text=True, timeout=60)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)}: {done.stderr.strip()}\n{script or ''}")
    return done.stdout


class Namespace:
    def __init__(self, label):
        self.name = f"faultd-{secrets.token_hex(3)}-{label}"

    def __enter__(self):
        _run([program("ip"), "netns", "add", self.name])
        self.ip("link set lo up")
        return self

    def __exit__(self, *_):
        _run([program("ip"), "netns", "delete", self.name])

    def command(self, *words):
        return [program("ip"), "netns", "exec", self.name, *map(str, words)]

    def run(self, *words):
        return _run(self.command(*words))

    def ip(self, *lines):
        return _run([program("ip"), "-n", self.name, "-json", "-batch", "-"], "\n".join(lines))

    def nft(self, script):
        _run(self.command(program("nft"), "-f", "-"), script)

    def sysctl(self, settings):
        def write():
            for key, value in settings.items():
                Path("/proc/sys/net", *key.split(".")).write_text(str(value))

        call_inside(self.name, write)

    def socket(self, *arguments):
        return call_inside(self.name, lambda: socket.socket(*arguments))


def _copy(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(2**16):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def forwarded(namespace, host, port):
    """A free loopback port of the host that leads to a TCP port in the namespace."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError), namespace.socket() as inner:
                inner.connect((host, port))
                for end in (inner, self.request):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=_copy, args=(self.request, inner), daemon=True).start()
                _copy(inner, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
