"""Real programs on loopback, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time

FAULTD = [sys.executable, "-m", "faultd"]

_ports_given = set()


def program(name):
    """The program's path, or a skip of the test that needs it."""
    found = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin:/sbin")
    if found is None:
        import pytest

        pytest.skip(f"{name} is not installed")
    return found


def free_port():
    """Never the same one twice: the kernel may offer a port again until its taker has bound it."""
    while True:
        with socket.socket() as listener:
            listener.bind(("127.0.0.1", 0))
            port = listener.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            return port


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
            self.popen = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.options
            )

    def stop(self):
        """Ask it to end, and return its exit code."""
        self.popen.terminate()
        try:
            return self.popen.wait(15)
        finally:
            self.kill()

    def kill(self):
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
