"""The names of ports and hosts, which each system spells in its own way."""

import re
from functools import lru_cache
from ipaddress import ip_address

from netutils.constants import BASE_INTERFACES
from netutils.interface import split_interface

_PORT_TYPES = {short.casefold(): long for short, long in BASE_INTERFACES.items()} | BASE_INTERFACES
_JUNOS_UNIT_0 = re.compile(r"([a-z][a-z/:-]*\d[\d/:]*)\.0", re.IGNORECASE)
_HOST_NAME = re.compile(r"[\w-]{1,63}(?:(?:\.[\w-]{1,63}){0,10}\.[^\W\d][\w-]{0,62})?")
_MAC_ADDRESS = re.compile(
    r"[0-9a-f]{2}(?:[:. -]?[0-9a-f]{2}){5}|[0-9a-f]{1,2}(?::[0-9a-f]{1,2}){5}", re.IGNORECASE
)


@lru_cache(2**14)
def port_key(port: str) -> str:
    """Equal for `Gi0/1` and `GigabitEthernet 0/1`, and for `ge-0/0/0` and `ge-0/0/0.0`."""
    if unit := _JUNOS_UNIT_0.fullmatch(port := port.strip()):
        port = unit[1]
    kind, number = split_interface(port)
    if number:
        kind = _PORT_TYPES.get(kind) or _PORT_TYPES.get(kind.casefold(), kind)
    return f"{kind}{number}".casefold()


def host_labels(name: str) -> tuple[str, ...]:
    """`SW1.example.net.` is ("sw1", "example", "net"). What is no host name stays in one piece."""
    folded = name.casefold().removesuffix(".")
    return tuple(folded.split(".")) if _HOST_NAME.fullmatch(folded) else (name.casefold(),)


def is_mac_address(text: str) -> bool:
    return bool(_MAC_ADDRESS.fullmatch(text))


@lru_cache(2**16)
def as_address(text: str | None) -> str | None:
    """An IP address in its usual spelling, or None for anything else."""
    try:
        return str(ip_address(text or ""))
    except ValueError:
        return None
