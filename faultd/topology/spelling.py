"""The names of ports and hosts, which each system spells in its own way."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import ip_address

from netutils.constants import BASE_INTERFACES
from netutils.interface import split_interface

# `Fi` is 5G on a Catalyst and 50G on IOS XR, and no slot has both, so they share a key.
_MORE_TYPES = {
    "Bundle-Ether": ("BE", "Bundle-Ether", "Bundle-Ethernet"),
    "FourHundredGigabitEthernet": ("FH", "Fou"),
    "EightHundredGigabitEthernet": ("EH", "EightHundredGigE"),
    "FiftyGigabitEthernet": ("Fif", "Fiv", "Five", "FiveGigE", "FiveGigabitEthernet"),
    "TwoGigabitEthernet": ("TwoGigE",),
    "HundredGigabitEthernet": ("HGE",),
    "MgmtEth": ("Mg",),
}
_TYPES = BASE_INTERFACES | {short: long for long, shorts in _MORE_TYPES.items() for short in shorts}
_PORT_TYPES = {short.casefold(): long for short, long in _TYPES.items()} | _TYPES
_TUNNEL = re.compile(
    r"(?:tunnel[\w-]*?|(?:tun|tap|gre|gretap|ip6gre|ipip|vti|xfrm|ipsec|wg|vxlan|nve)(?:[-_]\w*?)?"
    r"|virtual-\w+?|ospf(?:v3)?_[sv]l|vlink|st|gr-|ip-|vl-|t[it])[\d/.:]*"
)
_LOGICAL = re.compile(
    r"^(?:port-channel|bundle-|eth-trunk|ae|reth|bond|lag|vlan|irb|b[dv]i|br)|\.\d+$"
)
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
    if port == "eth0":  # SONiC's management port, which is not its Ethernet0
        return port
    kind, number = split_interface(port)
    if number:
        kind = _PORT_TYPES.get(kind) or _PORT_TYPES.get(kind.casefold(), kind)
    return f"{kind}{number}".casefold()


class PortNames:
    """The ports of one device, found by any spelling. A type may be cut short at any letter."""

    def __init__(self, ports: Iterable[str]) -> None:
        self._by_number: dict[str, list[str]] = defaultdict(list)
        for port in ports:
            self._by_number[_number(port)].append(port)

    def meant_by(self, name: str) -> list[str]:
        if not (ports := self._by_number.get(_number(name))):
            return []
        if exact := [port for port in ports if port.casefold() == name.casefold()]:
            return exact
        if alike := [port for port in ports if port_key(port) == port_key(name)]:
            return alike
        cut = [port for port in ports if _is_cut_from(*sorted((name, port), key=len))]
        return cut if len(set(map(port_key, cut))) == 1 else []


@lru_cache(2**14)
def _number(port: str) -> str:
    return split_interface(port_key(port))[1]


def _is_cut_from(short: str, long: str) -> bool:
    """Linux's names, which are in lower case, are never cut: `en1` is not `eno1`."""
    kind = split_interface(short)[0].casefold()
    return (
        len(kind) > 1 and short != "eth0" and long[0].isupper() and long.casefold().startswith(kind)
    )


def is_tunnel(port: str) -> bool:
    return bool(_TUNNEL.fullmatch(port_key(port)))


def is_logical(port: str) -> bool:
    """A LAG, a VLAN's interface or a subinterface: what rides on the cabled ports."""
    return bool(_LOGICAL.search(port_key(port)))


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
