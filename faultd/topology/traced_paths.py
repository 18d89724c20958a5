"""A probe of a service takes the path of the traced probe to the same host.

The agent imports this too.
"""

from collections import defaultdict
from contextlib import suppress

from faultd.formats.documents import Document
from faultd.protocol.targets import Target, read_target
from faultd.topology.names import agent_component
from faultd.topology.schema import ComponentEntry, ProbeEntry, TopologyFile

_SERVICE_KINDS = {"http", "https", "dns", "tcp", "blackbox"}


def with_traced_paths(file: TopologyFile, document: Document) -> TopologyFile:
    """Give each listed probe that has neither `path` nor `to` the way to its target's host.

    One without an `agent` is run by every agent that has such a way. Each probe keeps its place in
    the list, so that errors can name it, and its copies for further agents come last.
    """
    lacking = [n for n, probe in enumerate(file.probes) if probe.path is None and probe.to is None]
    if not lacking:
        return file
    ways, probes, services = _Ways(file), list(file.probes), dict[str, None]()
    for position in lacking:
        probe = file.probes[position]
        if (target := _target_of(probe.target)) is None:
            raise document.error(("probes", position), "needs a `path`, `to`, or a `target`")
        if not (found := ways.to(target, probe.agent)):
            raise document.error(
                ("probes", position),
                f"needs a `path` or `to`, as no trace leads from {probe.agent or 'any agent'} to "
                f"{target.host}; `faultd import` and `faultd discover` make paths from traces",
            )
        # A service that fails while its host answers pings is a fault of its own.
        service = {f"{probe.kind}:{_spelt(target)}": 1.0} if probe.kind in _SERVICE_KINDS else {}
        services |= dict.fromkeys(service)
        copies = [
            probe.model_copy(
                update={
                    "id": probe.id if probe.agent else f"{agent}>{probe.id}",
                    "agent": agent,
                    "path": path | service,
                    "to": node,
                }
            )
            for agent, (path, node) in found.items()
        ]
        probes[position], probes[len(probes) :] = copies[0], copies[1:]
    components = list(file.components)
    if components or file.nodes:  # otherwise the paths alone say what there is
        declared = {component.id for component in components}
        components += (ComponentEntry(id=s, kind="service") for s in services if s not in declared)
    return file.model_copy(update={"probes": probes, "components": components})


class _Ways:
    def __init__(self, file: TopologyFile) -> None:
        self._agents = [agent.id for agent in file.agents]
        self._traced: dict[str, dict[str, ProbeEntry]] = defaultdict(dict)  # by host and agent
        # A ping's path comes first, as it has no more than the way there.
        for probe in sorted(file.probes, key=lambda probe: probe.kind not in ("icmp", None)):
            if (probe.path or probe.to) and probe.agent and (target := _target_of(probe.target)):
                self._traced[str(target.host)].setdefault(probe.agent, probe)
                # An import pings the address that was traced, and keeps the name in the id.
                if named := _target_of(probe.id.partition(f"{probe.agent}>")[2]):
                    self._traced[str(named.host)].setdefault(probe.agent, probe)
        self._nodes = {
            str(target.host): node.id
            for node in file.nodes
            for target in map(_target_of, (*node.aliases, node.address, node.address6))
            if target
        }

    def to(
        self, target: Target, agent: str | None
    ) -> dict[str, tuple[dict[str, float], str | None]]:
        """By agent: the components on the way, and the node that the way is routed to."""
        traced, node = self._traced.get(str(target.host), {}), self._nodes.get(str(target.host))
        ways = {name: (_shares(name, probe), probe.to) for name, probe in traced.items()}
        if node and (agent or not ways):
            ways = {name: ({}, node) for name in self._agents} | ways
        return {name: way for name, way in ways.items() if agent in (None, name)}


def _shares(agent: str, probe: ProbeEntry) -> dict[str, float]:
    """Without the agent that answers a UDP flow."""
    path = probe.path if isinstance(probe.path, dict) else dict.fromkeys(probe.path or (), 1.0)
    own, any_agent = agent_component(agent), agent_component("")
    return {name: s for name, s in path.items() if name == own or not name.startswith(any_agent)}


def _target_of(text: str | None) -> Target | None:
    with suppress(ValueError):
        return read_target(text or "")
    return None


def _spelt(target: Target) -> str:
    return str(target._replace(port=None) if target.port in (80, 443) else target)
