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
from faultd.topology.traced_paths import with_traced_paths


@dataclass(frozen=True)
class Configuration:
    settings: AgentSettings
    allowed: AllowList
    peers: AllowList  # whose UDP probes are answered
    echo: tuple[tuple[Address, int], ...]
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


def _own_targets(file: TopologyFile, mesh: Mesh, agent: str) -> Iterator[Target]:
    for listed in file.probes:
        if listed.agent == agent and not listed.passive:
            yield from _target(*mesh.destination(listed), listed.params)
    for series in mesh.series if agent in mesh.agents else ():
        for far in () if series.entry.passive else series.far_ends_of(mesh.agents[agent]):
            if not far.spared:
                yield from _target(series.entry.kind, far.target, series.entry.params)


def _flows_to(file: TopologyFile, mesh: Mesh, agent: str) -> Iterator[_Flow]:
    """The UDP flows that other agents send to this one."""
    for series in mesh.series:
        is_asked_for = series.entry.kind == "udp" and not series.entry.passive
        for far in (far for far in series.far_ends if is_asked_for and far.peer == agent):
            for sender in (sender for sender in file.agents if series.joins(sender, far)):
                yield from (_Flow(sender.id, far.target, flow.params) for flow in series.flows)
    hosts = [target.host for target in _at_host(mesh, agent)]
    for probe in file.probes:
        if probe.kind == "udp" and probe.agent != agent:
            _, target = mesh.destination(probe)
            names_peer = f"agent:{agent}" in (probe.path or ())
            if names_peer or any(at.host in hosts for at in _target(None, target, None)):
                yield _Flow(probe.agent, target, probe.params, names_peer)


def _at_host(
    mesh: Mesh, agent: str | None, kind: str | None = None, params: Mapping[str, Any] | None = None
) -> Iterator[Target]:
    """An agent's host, in each family that it has."""
    entry = mesh.agents.get(agent or "")
    for address in filter(None, mesh.addresses_of(entry) if entry else ()):
        yield from _target(kind, address, params)


def _way_back(mesh: Mesh, flow: _Flow) -> Iterator[Target]:
    if port := (flow.params or {}).get("source_port"):
        yield from _at_host(mesh, flow.sender, "udp", {"port": port})


def _part_of_topology(path: Path, agent: str) -> _Part:
    document = read_document(read_text(path), str(path))
    file = with_traced_paths(document.validate(TopologyFile), document)
    known = {entry.id for entry in file.agents} | {p.agent for p in file.probes if p.agent}
    if agent not in known:
        hint = did_you_mean(agent, sorted(known)) or "; name this one with --id"
        raise InputError(f"{path}: has no agent {agent!r}{hint}")
    mesh = Mesh(file)
    flows = list(_flows_to(file, mesh, agent))
    ports = (a for k in file.links for a in (*(k.addresses or ()), *(k.addresses6 or ())))
    echo_params = [entry.params for entry in file.mesh if entry.kind == "udp" and not entry.passive]
    return _Part(
        [
            *_own_targets(file, mesh, agent),
            *(port for address in ports for port in _target("icmp", address, None)),
            *(end for flow in flows for end in _way_back(mesh, flow)),
        ],
        [host for peer in mesh.agents for host in _at_host(mesh, peer)],
        [
            *(at for params in echo_params for at in _at_host(mesh, agent, "udp", params)),
            *(at for f in flows if f.names_peer for at in _target("udp", f.target, f.params)),
        ],
    )


def _echo_addresses(part: _Part) -> tuple[tuple[Address, int], ...]:
    """The first in each family at which peers ask."""
    asked_at = [(host, port) for host, port in part.echo if port and not isinstance(host, str)]
    by_family = {host.version: (host, port) for host, port in reversed(asked_at)}
    return tuple(by_family[version] for version in sorted(by_family))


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
    return Configuration(
        settings,
        AllowList(rules),
        AllowList([*rules, *(rule_for(*peer) for peer in part.peers)]),
        (echo_endpoint(settings.echo_listen),) if settings.echo_listen else _echo_addresses(part),
        _tls_context(settings.probe_ca_file),
    )
