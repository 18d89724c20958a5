"""What an agent may probe. Access to the broker must not make it a scanner."""

from collections import defaultdict
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Network, ip_network
from typing import NamedTuple

from faultd.protocol.targets import Address, Target, read_host, split_port

Network = IPv4Network | IPv6Network
NO_PORT = 0  # of a rule that allows ICMP alone

_BROADCAST = IPv4Address("255.255.255.255")


class Rule(NamedTuple):
    hosts: Network | str  # a network, a name, or `*.` and a domain
    port: int | None = None  # None for any. Every rule allows ICMP.


def rule_for(host: Address | str, port: int | None) -> Rule:
    return Rule(host if isinstance(host, str) else ip_network(host), port)


def read_rule(text: str) -> Rule:
    """Raises ValueError."""
    if "://" in text:
        raise ValueError(f"{text!r} is a URL; write its host, as in shop.example:443")
    hosts, port = split_port(text.strip())
    if "/" in hosts:
        return Rule(ip_network(hosts), port)
    if hosts.startswith("*."):
        return Rule(f"*.{read_host(hosts[2:])}", port)
    return rule_for(read_host(hosts), port)


class AllowList:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self._ports: dict[Network | str, set[int | None]] = defaultdict(set)
        for hosts, port in rules:
            self._ports[hosts].add(port)
        # A topology gives thousands of rules but few prefix lengths, so a look-up tries those.
        networks = [hosts for hosts in self._ports if not isinstance(hosts, str)]
        self._prefixes = {(network.version, network.prefixlen) for network in networks}

    def __len__(self) -> int:
        return len(self._ports)

    def described(self) -> list[tuple[str, str]]:
        """The hosts of each rule, and what may be sent to them."""
        rows = []
        for hosts, ports in self._ports.items():
            numbered = (f"port {port}" for port in sorted(filter(None, ports)))
            rows.append(
                (str(hosts), ", ".join(["ICMP", *(["any port"] if None in ports else numbered)]))
            )
        return rows

    def allows(self, target: Target) -> bool:
        """For a name, whether it may be looked up: a look-up is a packet too."""
        host, port = target
        covering: list[Network | str]
        if isinstance(host, str):
            labels = host.split(".")
            covering = [host, *(".".join(["*", *labels[i:]]) for i in range(1, len(labels)))]
        elif _is_one_host(host):
            lengths = (length for version, length in self._prefixes if version == host.version)
            covering = [ip_network((host, length), strict=False) for length in lengths]
        else:
            return False
        allowed = (self._ports[hosts] for hosts in covering if hosts in self._ports)
        return any(port is None or None in ports or port in ports for ports in allowed)

    def allows_resolved(self, address: Address, port: int | None) -> bool:
        """Whoever controls an allowed name must not be able to point it at private addresses."""
        return self.allows(Target(address, port)) or (address.is_global and _is_one_host(address))


def _is_one_host(address: Address) -> bool:
    return not (address.is_multicast or address.is_unspecified or address == _BROADCAST)
