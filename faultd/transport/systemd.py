"""Word to systemd, as sd_notify(3) describes it. Outside a unit, nothing is sent."""

import contextlib
import os
import socket
import time


def notify(assignment: str) -> None:
    """Send `READY=1`, `STATUS=...`, `STOPPING=1` and the like."""
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    if address.startswith("@"):
        address = "\0" + address[1:]
    text = assignment.replace("\n", " ")
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.sendto(text.encode(errors="replace"), socket.MSG_DONTWAIT, address)


class Watchdog:
    """Call `feed()` whenever the real work has made progress, and at least once a second."""

    def __init__(self) -> None:
        timeout_us = os.environ.get("WATCHDOG_USEC", "")
        self._period_s = int(timeout_us) / 1e6 / 4 if timeout_us.isdecimal() else None
        self._next_s = 0.0

    def feed(self) -> None:
        if self._period_s is not None and (now_s := time.monotonic()) >= self._next_s:
            self._next_s = now_s + self._period_s
            notify("WATCHDOG=1")
