"""The settings with every file that they name. All that a start or a reload can get wrong."""

import contextlib
import ssl
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from faultd.agent.allow_list import NO_PORT, AllowList, Rule, read_rule, rule_for
from faultd.agent.settings import AgentSettings, echo_endpoint
from faultd.errors import InputError, did_you_mean
from faultd.files import read_text
from faultd.formats.documents import read_document
from faultd.protocol.targets import USUAL_PORTS, Address, read_target
from faultd.topology.mesh import Mesh
from faultd.topology.schema import TopologyFile


@dataclass(frozen=True)
class Configuration:
    settings: AgentSettings
    allowed: AllowList
    peers: AllowList  # whose UDP probes are answered
    echo: tuple[Address, int] | None
    tls: ssl.SSLContext


def _rule(
    kind: str | None, target: str | None, params: Mapping[str, Any] | None = None
) -> Iterator[Rule]:
    """Allows the probe's own port only. A target that is no host is for some other tool."""
    with contextlib.suppress(ValueError, TypeError):
        host, port = read_target(target or "")
        usual_port = USUAL_PORTS.get(kind or "", NO_PORT)
        yield rule_for(host, port or int((params or {}).get("port", usual_port)))


def _own_targets(file: TopologyFile, agent: str) -> Iterator[Rule]:
    mesh = Mesh(file)
    for listed in file.probes:
        if listed.agent == agent and not listed.passive:
            yield from _rule(*mesh.destination(listed), listed.params)
    for entry in file.agents:
        for planned in mesh.probes_of(entry) if entry.id == agent else ():
            if not planned.entry.passive:
                yield from _rule(planned.entry.kind, planned.target, planned.params)


def _peers(file: TopologyFile) -> Iterator[Rule]:
    node_addresses = {node.id: node.address for node in file.nodes}
    for agent in file.agents:
        yield from _rule(None, agent.address or node_addresses.get(agent.node))


def _part_of_topology(path: Path, agent: str) -> tuple[list[Rule], list[Rule]]:
    file = read_document(read_text(path), str(path)).validate(TopologyFile)
    known = {entry.id for entry in file.agents} | {p.agent for p in file.probes if p.agent}
    if agent not in known:
        hint = did_you_mean(agent, sorted(known)) or "; name this one with --id"
        raise InputError(f"{path}: has no agent {agent!r}{hint}")
    return list(_own_targets(file, agent)), list(_peers(file))


def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    try:
        if ca_file:
            context.load_verify_locations(ca_file)
    except OSError as problem:
        raise InputError(
            f"{ca_file}: cannot be read as PEM certificates: {problem.strerror}"
        ) from problem
    return context


def load_configuration(settings: AgentSettings) -> Configuration:
    if not settings.allow and not settings.topology:
        raise InputError(
            "this agent may probe nothing; pass --allow with networks and names, such as "
            "--allow 192.0.2.0/24,shop.example, or --topology FILE"
        )
    topology = settings.topology
    rules, peers = _part_of_topology(topology, settings.id) if topology else ([], [])
    rules += map(read_rule, settings.allow)
    return Configuration(
        settings,
        AllowList(rules),
        AllowList(rules + peers),
        echo_endpoint(settings.echo_listen) if settings.echo_listen else None,
        _tls_context(settings.probe_ca_file),
    )
