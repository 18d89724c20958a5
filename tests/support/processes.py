"""Real programs on loopback, for tests and benchmarks."""

import contextlib
import fcntl
import functools
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FAULTD = [sys.executable, "-m", "faultd"]

_PORTS = range(10_000, 21_000)  # below those that the kernel gives to outgoing connections
_ports_given = set()


def program(name):
    """The program's path, or a skip of the test that needs it."""
    found = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin:/sbin")
    if found is None:
        import pytest

        pytest.skip(f"{name} is not installed")
    return found


def free_port():
    """A port for TCP and UDP that no other test gets, in this process or any other."""
    for port in random.Random().sample(_PORTS, 100):
        with (
            contextlib.suppress(OSError),
            socket.socket() as tcp,
            socket.socket(type=socket.SOCK_DGRAM) as udp,
        ):
            tcp.bind(("127.0.0.1", port))
            udp.bind(("127.0.0.1", port))
            _reserve(port)
            return port
    raise AssertionError("no free port")


def _reserve(port):
    """Its taker binds it seconds later. The lock on one byte of a file ends with this process."""
    if port in _ports_given:
        raise OSError("given before")
    fcntl.lockf(_reservations(), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
    _ports_given.add(port)


@functools.cache
def _reservations():
    return Path(tempfile.gettempdir(), f"faultd-test-ports-{os.getuid()}").open("a")


def wait_until(condition, what, timeout_s=60):
    """The condition's first true value. A refused connection counts as not yet."""
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except OSError:
            pass
        time.sleep(0.05)
    raise AssertionError(f"no {what} in {timeout_s} s")


def wait_for_port(port):
    def accepts():
        socket.create_connection(("127.0.0.1", port), timeout=1).close()
        return True

    wait_until(accepts, f"listener on port {port}")


def faultd(*words, **options):
    """Run a command to its end."""
    command = [*FAULTD, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=240, **options)


class Process:
    """A program in the background, with its output in a file. It can be started again."""

    def __init__(self, command, log_path, **options):
        self.command, self.log_path, self.options = list(map(str, command)), log_path, options
        self.popen = None

    def start(self):
        with self.log_path.open("ab") as log:
            options = {"stdin": subprocess.DEVNULL} | self.options
            self.popen = subprocess.Popen(self.command, stdout=log, stderr=log, **options)

    def stop(self):
        """Ask it to end, and return its exit code."""
        self.popen.terminate()
        try:
            return self.popen.wait(15)
        finally:
            self.kill()

    def kill(self):
        if self.popen:
            self.popen.kill()
            self.popen.wait()

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
