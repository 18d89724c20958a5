"""A probe's target: a host, `HOST:PORT` or a URL, spelt in one way so that it can be compared."""

import contextlib
import re
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

Address = IPv4Address | IPv6Address

ECHO_PORT = 21470
# The port of a kind of probe whose target and params name none.
USUAL_PORTS = {"udp": ECHO_PORT, "dns": 53, "http": 80, "https": 443}

_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_MAX_NAME_LENGTH = 253


class Target(NamedTuple):
    host: Address | str  # a name is in lower case, in ASCII and without its final dot
    port: int | None = None

    def __str__(self) -> str:
        if self.port is None:
            return str(self.host)
        host = f"[{self.host}]" if isinstance(self.host, IPv6Address) else self.host
        return f"{host}:{self.port}"


def read_address(text: str) -> Address:
    """An IPv4 address written as IPv6 is IPv4, since that is where its packets go."""
    address = ip_address(text)
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def read_host(text: str) -> Address | str:
    if "%" in text:
        raise ValueError(f"{text!r} has a zone; use an address that needs none")
    with contextlib.suppress(ValueError):
        return read_address(text)
    name = ""
    if len(text) <= _MAX_NAME_LENGTH + 1:
        with contextlib.suppress(UnicodeError):
            name = text.removesuffix(".").encode("idna").decode().lower()
    # Resolvers take 127.1 and 0x7f000001 for addresses, so no name ends in a number.
    if not _NAME.fullmatch(name) or re.fullmatch(r"\d+|0x[0-9a-f]*", name.rpartition(".")[2]):
        raise ValueError(f"{text[:80]!r} is neither an address nor a host name")
    return name


def split_port(text: str) -> tuple[str, int | None]:
    """`HOST`, `HOST:PORT`, `[IPV6]` or `[IPV6]:PORT`."""
    parts = re.fullmatch(r"\[(.*)\](?::(.*))?", text) or re.fullmatch(r"([^:]*):([^:]*)", text)
    if parts is None:
        return text, None
    host, port = parts.groups()
    if port is not None and not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 2**16):
        raise ValueError(f"{port[:80]!r} is not a port, which is a number from 1 to 65535")
    return host, None if port is None else int(port)


def read_target(text: str) -> Target:
    """A URL without a port has that of its scheme. Raises ValueError."""
    text = text.strip()
    if "://" not in text:
        host, port = split_port(text)
        return Target(read_host(host), port)
    url = urlsplit(text)
    host, port = split_port(url.netloc.rpartition("@")[2])
    return Target(read_host(host), port or USUAL_PORTS.get(url.scheme))
