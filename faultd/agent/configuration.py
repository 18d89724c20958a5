"""The settings with every file that they name. All that a start or a reload can get wrong."""

import contextlib
import ssl
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from faultd.agent.allow_list import NO_PORT, AllowList, read_rule, rule_for
from faultd.agent.settings import AgentSettings, echo_endpoint
from faultd.errors import InputError, did_you_mean
from faultd.files import read_text
from faultd.formats.documents import read_document
from faultd.protocol.targets import USUAL_PORTS, Address, Target, read_target
from faultd.topology.mesh import Mesh
from faultd.topology.schema import TopologyFile


@dataclass(frozen=True)
class Configuration:
    settings: AgentSettings
    allowed: AllowList
    peers: AllowList  # whose UDP probes are answered
    echo: tuple[Address, int] | None
    tls: ssl.SSLContext


class _Part(NamedTuple):
    """What a topology gives one agent to do."""

    targets: Sequence[Target] = ()
    peers: Sequence[Target] = ()
    echo: Sequence[Target] = ()  # where the UDP probes of its peers go


class _Flow(NamedTuple):
    sender: str | None
    target: str | None
    params: Mapping[str, Any] | None
    names_peer: bool = False  # its path has the agent, which must then listen for it


def _target(
    kind: str | None, text: str | None, params: Mapping[str, Any] | None
) -> Iterator[Target]:
    """With the probe's own port. A target that is no host is for some other tool."""
    with contextlib.suppress(ValueError, TypeError):
        host, port = read_target(text or "")
        usual_port = USUAL_PORTS.get(kind or "", NO_PORT)
        yield Target(host, port or int((params or {}).get("port", usual_port)))


def _own_targets(file: TopologyFile, agent: str) -> Iterator[Target]:
    mesh = Mesh(file)
    for listed in file.probes:
        if listed.agent == agent and not listed.passive:
            yield from _target(*mesh.destination(listed), listed.params)
    for entry in file.agents:
        for planned in mesh.probes_of(entry) if entry.id == agent else ():
            if not planned.entry.passive:
                yield from _target(planned.entry.kind, planned.target, planned.params)


def _flows_to(file: TopologyFile, agent: str, address: str | None) -> Iterator[_Flow]:
    """The UDP flows that other agents send to this one."""
    entries = [entry for entry in file.mesh if entry.kind == "udp" and not entry.passive]
    own = [entry for entry in file.agents if entry.id == agent]
    towards_it = Mesh(file.model_copy(update={"mesh": entries, "agents": own}))
    for sender in file.agents:
        yield from (_Flow(sender.id, address, p.params) for p in towards_it.probes_of(sender))
    hosts = [target.host for target in _target(None, address, None)]
    for probe in file.probes:
        if probe.kind == "udp" and probe.agent != agent:
            _, target = towards_it.destination(probe)
            names_peer = f"agent:{agent}" in (probe.path or ())
            if names_peer or any(at.host in hosts for at in _target(None, target, None)):
                yield _Flow(probe.agent, target, probe.params, names_peer)


def _way_back(flow: _Flow, sender_address: str | None) -> Iterator[Target]:
    if port := (flow.params or {}).get("source_port"):
        yield from _target("udp", sender_address, {"port": port})


def _part_of_topology(path: Path, agent: str) -> _Part:
    file = read_document(read_text(path), str(path)).validate(TopologyFile)
    known = {entry.id for entry in file.agents} | {p.agent for p in file.probes if p.agent}
    if agent not in known:
        hint = did_you_mean(agent, sorted(known)) or "; name this one with --id"
        raise InputError(f"{path}: has no agent {agent!r}{hint}")
    node_addresses = {node.id: node.address for node in file.nodes}
    addresses = {entry.id: entry.address or node_addresses.get(entry.node) for entry in file.agents}
    flows = list(_flows_to(file, agent, addresses.get(agent)))
    ports = (address for link in file.links for address in link.addresses or ())
    echo_params = [entry.params for entry in file.mesh if entry.kind == "udp" and not entry.passive]
    return _Part(
        [
            *_own_targets(file, agent),
            *(port for address in ports for port in _target("icmp", address, None)),
            *(end for flow in flows for end in _way_back(flow, addresses.get(flow.sender or ""))),
        ],
        [peer for address in addresses.values() for peer in _target(None, address, None)],
        [
            *(at for params in echo_params for at in _target("udp", addresses.get(agent), params)),
            *(at for f in flows if f.names_peer for at in _target("udp", f.target, f.params)),
        ],
    )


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
    part = _part_of_topology(settings.topology, settings.id) if settings.topology else _Part()
    rules = [*map(read_rule, settings.allow), *(rule_for(*target) for target in part.targets)]
    asked_at = ((host, port) for host, port in part.echo if port and not isinstance(host, str))
    return Configuration(
        settings,
        AllowList(rules),
        AllowList([*rules, *(rule_for(*peer) for peer in part.peers)]),
        echo_endpoint(settings.echo_listen) if settings.echo_listen else next(asked_at, None),
        _tls_context(settings.probe_ca_file),
    )
