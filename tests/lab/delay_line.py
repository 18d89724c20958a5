"""A slow wire between two ports, since not every kernel has netem.

`python delay_line.py PORT PORT ONE_WAY_MS` prints a line, and carries frames between the ports
until its standard input closes.
"""

import os
import select
import socket
import sys
import time
from collections import deque
from contextlib import suppress

_ETH_P_ALL, _SOL_PACKET, _PACKET_VNET_HDR = 3, 263, 15


def _open(port):
    sock = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    # A virtual port leaves checksums unfinished, and this header says so to the next.
    sock.setsockopt(_SOL_PACKET, _PACKET_VNET_HDR, 1)
    sock.bind((port, _ETH_P_ALL))
    return sock


def main(near, far, one_way_ms):
    ends = [_open(near), _open(far)]
    other_end = dict(zip(ends, reversed(ends), strict=True))
    with suppress(PermissionError):
        os.nice(-15)  # a busy machine should not add its own delay
    print("ready", flush=True)
    on_the_wire = deque()
    while True:
        wait_s = max(0, on_the_wire[0][0] - time.monotonic()) if on_the_wire else None
        for end in select.select([*ends, sys.stdin], [], [], wait_s)[0]:
            if end is sys.stdin:
                return
            with suppress(OSError):  # the port is down
                frame, (_, _, direction, *_) = end.recvfrom(2**16)
                if direction != socket.PACKET_OUTGOING:
                    due_s = time.monotonic() + float(one_way_ms) / 1000
                    on_the_wire.append((due_s, other_end[end], frame))
        while on_the_wire and on_the_wire[0][0] <= time.monotonic():
            _, end, frame = on_the_wire.popleft()
            with suppress(OSError):
                end.send(frame)


if __name__ == "__main__":
    main(*sys.argv[1:])
