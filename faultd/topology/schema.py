"""The topology file. The agent reads it too, so this imports neither numpy nor networkx."""

import json
import math
import re
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Interface, ip_interface
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    field_validator,
    model_validator,
)

from faultd.formats.parsing import with_meant_values

VERSION = 1
MAX_PROBES = 3_000_000  # that are listed, in use, or spelt out for a program
MAX_MESH_PROBES = 20_000_000
MAX_COMPONENTS = 1_000_000
MAX_CROSSINGS = 50_000_000  # the lengths of all routes and listed paths together
MAX_ID_CHARACTERS = 1024
MAX_MESH_ENTRIES = 100
MAX_FLOWS = 256
MIN_COST = 1e-6  # costs are compared in whole multiples of this, so 0.1 + 0.2 equals 0.3

NOT_IN_AGENT_ID = re.compile(r"[/+#\x00-\x1f\x7f-\x9f]")

State = Literal["active", "maintenance", "drained"]
BY_SEVERITY: tuple[State, ...] = ("active", "maintenance", "drained")
RoutingProtocol = Literal["link-state", "bgp"]
OSPF_BACKBONE, LEVEL_2 = "0.0.0.0", "level-2"


def _topic_level(agent: str) -> str:
    if found := NOT_IN_AGENT_ID.search(agent):
        raise ValueError(f"an agent's id is part of an MQTT topic, so it cannot hold {found[0]!r}")
    return agent


def _sendable(params: dict[str, Any]) -> dict[str, Any]:
    params = {name: with_meant_values(value) for name, value in params.items()}
    try:
        json.dumps(params, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError):
        raise ValueError("should hold only what JSON can carry") from None
    return params


def _lifetime_s(given: Any) -> float:
    if str(given).casefold() == "forever":
        return math.inf
    try:
        if not isinstance(given, bool) and float(given) > 0:
            return float(given)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError("should be a number of seconds above 0, or `forever`")


def _one_host(address: str) -> str:
    if found := re.fullmatch(r"([0-9a-fA-F:.]+)/\d+", address):
        raise ValueError(f"should be one host's address, with no prefix length: {found[1]}")
    return address


def _port_address(address: str) -> str:
    """Routers show a port's address with its prefix length, so that is allowed and dropped."""
    try:
        return str(ip_interface(address.strip()).ip)
    except ValueError:
        raise ValueError("should be an IP address, or null for a port without one") from None


def _ipv6_address(address: str) -> str | None:
    """A link-local address is as good as none: no agent can ping it, and no trace shows it."""
    try:
        found = IPv6Interface(address.strip()).ip
    except ValueError:
        raise ValueError("should be an IPv6 address") from None
    return None if found.is_link_local else str(found)


def _area(area: str) -> str:
    """One spelling for each OSPF area and for IS-IS level 2. Any other text is a level-1 area."""
    with suppress(ValueError):
        return str(IPv4Address(int(area) if area.isdecimal() else area))
    return LEVEL_2 if re.fullmatch(r"l(evel)?[-_ ]?2", area, re.IGNORECASE) else area


def is_ospf_area(area: str | None) -> bool:
    return bool(area and re.fullmatch(r"(\d{1,3}\.){3}\d{1,3}", area))


def _each_way(cost: Any) -> Any:
    return cost if isinstance(cost, list | tuple) else [cost, cost]


Id = Annotated[str, Field(min_length=1, max_length=MAX_ID_CHARACTERS)]
AgentId = Annotated[Id, AfterValidator(_topic_level)]
Address = Annotated[Id, AfterValidator(_one_host)]
Address6 = Annotated[Id, AfterValidator(_ipv6_address)]
Text = Annotated[str, Field(max_length=8192)]
Pair = Annotated[list[Id], Field(min_length=2, max_length=2)]
PortAddresses = Annotated[
    list[Annotated[Id, AfterValidator(_port_address)] | None], Field(min_length=2, max_length=2)
]
Positive = Annotated[float, Field(gt=0, le=10**12)]
Costs = Annotated[
    list[Annotated[float, Field(ge=0, le=10**12)]],
    Field(min_length=2, max_length=2),
    BeforeValidator(_each_way),
]
Path = Annotated[
    Annotated[list[Id], Tag("(list)")]
    | Annotated[dict[Id, Annotated[float, Field(gt=0, le=1)]], Tag("(shares)")],
    Discriminator(lambda path: "(shares)" if isinstance(path, dict) else "(list)"),
]


class _Entry(BaseModel):
    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )


class Breakable(_Entry):
    """What a node, a link and a listed component have in common."""

    labels: dict[Id, Text] | None = None
    prior: Positive = 1.0
    state: State = "active"
    normal_loss: Annotated[float, Field(ge=0, le=0.5)] = 0.0


class NodeEntry(Breakable):
    id: Id
    address: Address | None = None
    address6: Address6 | None = None
    lat: Annotated[float, Field(ge=-90, le=90)] | None = None
    lon: Annotated[float, Field(ge=-180, le=180)] | None = None
    probe: bool = True
    transit: bool = True
    aliases: list[Id] = Field(default_factory=list)


class LinkEntry(Breakable):
    id: Id | None = None
    ends: Pair
    ports: Pair | None = None
    addresses: PortAddresses | None = None
    addresses6: Annotated[list[Address6 | None], Field(min_length=2, max_length=2)] | None = None
    area: Annotated[Id, AfterValidator(_area)] | None = None
    cost: Costs = Field(default_factory=lambda: [1.0, 1.0])  # from the first end, and back
    shared_risks: list[Id] = Field(default_factory=list)


class AgentEntry(_Entry):
    id: AgentId
    node: Id
    address: Address | None = None
    address6: Address6 | None = None
    targets: list[Id] | None = None


class ComponentEntry(Breakable):
    id: Id
    kind: Id | None = None


class Measurement(_Entry):
    """How a probe is run and judged."""

    kind: Id | None = None
    target: Text | None = None
    params: Annotated[dict[str, Any], AfterValidator(_sendable)] | None = None
    passive: bool = False
    max_rtt_ms: Positive | None = None
    valid_for_s: (
        Annotated[float, Field(allow_inf_nan=True), BeforeValidator(_lifetime_s)] | None
    ) = None
    model: Id | None = None


class ProbeEntry(Measurement):
    id: Id
    agent: AgentId | None = None
    path: Path | None = None
    to: Id | None = None


class MeshEntry(Measurement):
    """One sort of probe that agents send to nodes or, for `udp`, to each other."""

    kind: Id = "icmp"
    name: Id | None = None
    agents: list[Id] | None = None
    targets: list[Id] | None = None
    flows: Annotated[int, Field(ge=1, le=MAX_FLOWS)] = 1

    @model_validator(mode="after")
    def _flows_have_ports(self) -> Self:
        if self.kind != "udp" and self.flows > 1:
            raise ValueError("only `kind: udp` has flows")
        port = (self.params or {}).get("source_port", 1024)
        if self.kind == "udp" and (type(port) is not int or not 1024 <= port <= 65536 - self.flows):
            raise ValueError("params.source_port should leave every flow a port from 1024 to 65535")
        return self


class TopologyFile(_Entry):
    version: int = VERSION
    routing: RoutingProtocol = "link-state"
    nodes: list[NodeEntry] = Field(default_factory=list)
    links: list[LinkEntry] = Field(default_factory=list)
    agents: list[AgentEntry] = Field(default_factory=list)
    mesh: list[MeshEntry] = Field(
        default_factory=lambda: [MeshEntry()], max_length=MAX_MESH_ENTRIES
    )
    components: list[ComponentEntry] = Field(default_factory=list)
    probes: list[ProbeEntry] = Field(default_factory=list)

    @field_validator("version")
    @classmethod
    def _known_version(cls, version: int) -> int:
        if version > VERSION:
            raise ValueError(
                f"version {version} is newer than {VERSION}; upgrade faultd to read it"
            )
        if version != VERSION:
            raise ValueError(f"should be {VERSION}")
        return version
