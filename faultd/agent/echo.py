"""The packet of UDP echo between agents.

An agent ignores a version that it does not know, so there is only one. Counting uses bits that an
agent which does not count sends as zero and never reads.
"""

import struct
from enum import IntEnum
from typing import NamedTuple

TOKEN_BYTES = 8
TRAIN_BYTES = 6  # a token begins with its train's id, and ends with its place in the train

_MAGIC, _VERSION = b"fltd", 1
# Magic, version, whether it is a reply, DSCP, purpose, token, count, and 48 bits of nanoseconds.
_HEADER = struct.Struct(f"!4sB?BB{TOKEN_BYTES}sH6s")
HEADER_BYTES = _HEADER.size
_MAX_NS = 2**48 - 1


class Purpose(IntEnum):
    PLAIN = 0
    COUNTED = 1  # one of a train
    TALLY = 2  # asks for a train's count, and is no part of it


class Echo(NamedTuple):
    is_reply: bool
    dscp: int  # for the reply, so that both directions are in one class
    token: bytes
    # In a reply, the responder's own delay. In a request for a tally, the age of the train.
    elapsed_ns: int = 0
    purpose: int = Purpose.PLAIN  # a reply is plain if its sender does not know the count
    delivered: int = 0  # in a reply, how many of the train have arrived

    @property
    def train(self) -> bytes:
        return self.token[:TRAIN_BYTES]

    @property
    def place(self) -> int:
        return int.from_bytes(self.token[TRAIN_BYTES:])


def token_of(train: bytes, place: int) -> bytes:
    return train + place.to_bytes(TOKEN_BYTES - TRAIN_BYTES)


def write_echo(echo: Echo, size_bytes: int) -> bytes:
    elapsed = min(echo.elapsed_ns, _MAX_NS).to_bytes(6)
    fields = (echo.is_reply, echo.dscp, echo.purpose, echo.token, echo.delivered, elapsed)
    return _HEADER.pack(_MAGIC, _VERSION, *fields).ljust(size_bytes, b"\0")


def read_echo(payload: bytes) -> Echo | None:
    if len(payload) < HEADER_BYTES:
        return None
    magic, version, is_reply, dscp, purpose, token, count, elapsed = _HEADER.unpack_from(payload)
    if (magic, version) != (_MAGIC, _VERSION):
        return None
    return Echo(is_reply, dscp % 64, token, int.from_bytes(elapsed), purpose, count)
