"""A slow wire between two namespaces, since not every kernel has netem.

`python -m tests.lab.delay_line DEVICE NAMESPACE NAMESPACE ONE_WAY_MS` makes a tun device in each,
prints a line, and carries packets between them until its standard input closes.
"""

import fcntl
import os
import select
import struct
import sys
import time
from collections import deque
from contextlib import suppress
from functools import partial

from tests.lab.namespaces import call_inside

_TUNSETIFF, _IFF_TUN, _IFF_NO_PI = 0x400454CA, 0x0001, 0x1000


def _open_tun(device):
    descriptor = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(
        descriptor, _TUNSETIFF, struct.pack("16sH22x", device.encode(), _IFF_TUN | _IFF_NO_PI)
    )
    return descriptor


def main(device, near, far, one_way_ms):
    ends = [call_inside(name, partial(_open_tun, device)) for name in (near, far)]
    other_end = dict(zip(ends, reversed(ends), strict=True))
    with suppress(PermissionError):
        os.nice(-10)  # a busy machine should not add its own delay
    print("ready", flush=True)
    on_the_wire = deque()
    while True:
        wait_s = max(0, on_the_wire[0][0] - time.monotonic()) if on_the_wire else None
        for end in select.select([*ends, sys.stdin], [], [], wait_s)[0]:
            if end is sys.stdin:
                return
            due_s = time.monotonic() + float(one_way_ms) / 1000
            on_the_wire.append((due_s, other_end[end], os.read(end, 2**16)))
        while on_the_wire and on_the_wire[0][0] <= time.monotonic():
            _, end, packet = on_the_wire.popleft()
            with suppress(OSError):  # the device is down
                os.write(end, packet)


if __name__ == "__main__":
    main(*sys.argv[1:])
