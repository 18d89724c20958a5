"""Traced paths to a topology of probes and what they cross."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from faultd.inputs.importers.writing import Imported
from faultd.topology.names import agent_component, default_link_id
from faultd.topology.schema import NOT_IN_AGENT_ID, VERSION

Hop = Sequence[str]  # the address of each reply; empty if none came
MAX_HOPS = 255


@dataclass(frozen=True)
class Trace:
    agent: str
    target: str
    hops: Sequence[Hop]
    kind: str | None = None  # of the probe that follows this path; icmp by default
    params: Mapping[str, Any] | None = None
    id: str | None = None  # of that probe; AGENT>TARGET by default
    target_address: str | None = None  # how the target shows among the hops, if it is a name
    target_ports: tuple[str, ...] = ()  # addresses that it answered from, in place of its own
    source: str | None = None  # the agent's own address
    peer: str | None = None  # the agent that answers the probe

    def ending_at_target(self) -> "Trace":
        """For a tool that stopped by itself. A router answers from the port that it was reached
        by, and mtr may know the target by another name."""
        if self.arrived or not self.hops or not (last := self.hops[-1]):
            return self
        return replace(self, target_address=last[0], target_ports=tuple(dict.fromkeys(last)))

    @property
    def last_stop(self) -> str:
        return self.target_address or self.target

    @property
    def arrived(self) -> bool:
        return any(self.last_stop in hop for hop in self.hops)


def agent_id(name: str) -> str:
    """The nearest name that an agent may have."""
    return NOT_IN_AGENT_ID.sub("-", name)


def without_echoes(hops: Iterable[Hop]) -> list[list[str]]:
    """A router that every packet has passed is no branch further on. It shows again there when
    it reports the target unreachable, or when packets loop."""
    passed: set[str] = set()
    kept: list[list[str]] = []
    for hop in hops:
        is_repeat = bool(kept) and set(hop) == set(kept[-1])  # as a firewall's may be
        kept.append([host for host in hop if is_repeat or host not in passed])
        if len(set(kept[-1])) == 1:
            passed.update(kept[-1])
    return kept


def traced_document(traces: Iterable[Trace]) -> Imported:
    """A probe for each trace, or for all the traces with one id. There may be no probes."""
    kinds: dict[str, str] = {}
    probes, notes = [], []
    for name, repeats in _by_probe(traces).items():
        trace = _pooled(repeats)
        if not any(trace.hops):
            notes.append(f"skipped {name}: no hop answered")
            continue
        if len(repeats) > 1:
            notes.append(f"{name}: {len(repeats)} traces became one probe")
            if len({frozenset(t.hops[0]) for t in repeats if t.hops and t.hops[0]}) > 1:
                notes[-1] += ", though their first hops differ; were they traced on one host?"
        if trace.target_ports:
            notes.append(
                f"{name}: the trace stopped by itself at {trace.last_stop}, so that is taken for "
                "the target; if it was interrupted or refused there, trace again"
            )
        elif not trace.arrived:
            notes.append(f"{name}: the target did not answer, so the end of the path is unknown")
        path = _path(name, trace, kinds)
        probe: dict[str, Any] = {"id": name, "agent": trace.agent, "kind": trace.kind or "icmp"}
        probe["target"] = trace.target
        if trace.params:
            probe["params"] = dict(trace.params)
        probes.append(probe | {"path": list(path) if min(path.values()) == 1 else path})
    components = [{"id": component, "kind": kind} for component, kind in kinds.items()]
    return Imported({"version": VERSION, "components": components, "probes": probes}, notes)


def pooled_by_probe(traces: Iterable[Trace]) -> dict[str, Trace]:
    """The one trace that `traced_document` follows for each probe."""
    return {name: _pooled(repeats) for name, repeats in _by_probe(traces).items()}


def _by_probe(traces: Iterable[Trace]) -> dict[str, list[Trace]]:
    by_probe: dict[str, list[Trace]] = defaultdict(list)
    for trace in traces:
        by_probe[trace.id or f"{trace.agent}>{trace.target}"].append(trace)
    return by_probe


def _pooled(repeats: list[Trace]) -> Trace:
    """The last trace that arrived, with the replies of the others of its length."""
    usable = [t for t in repeats if t.arrived] or [t for t in repeats if any(t.hops)] or repeats
    routes = [_up_to_target(trace) for trace in usable]
    alike = [hops for hops in routes if len(hops) == len(routes[-1])]
    hops = [[reply for hop in same for reply in hop] for same in zip(*alike, strict=True)]
    return replace(usable[-1], hops=hops)


def _up_to_target(trace: Trace) -> Sequence[Hop]:
    for position, hop in enumerate(trace.hops):
        if set(hop) == {trace.last_stop}:
            return trace.hops[: position + 1]
    return trace.hops


def _path(probe: str, trace: Trace, kinds: dict[str, str]) -> dict[str, float]:
    """The share of each component on a trace's path. Their kinds are added to `kinds`."""
    path: dict[str, float] = {}

    def cross(component: str, kind: str, share: float = 1) -> None:
        kinds.setdefault(component, kind)
        path[component] = max(path.get(component, 0), 1 if share == 1 else float(f"{share:.3g}"))

    cross(agent_component(trace.agent), "agent")
    before: dict[str, float] = {trace.agent: 1}
    for answered, run in groupby(enumerate(trace.hops, 1), key=lambda hop: bool(hop[1])):
        hops = dict(run)
        if not answered:
            # Nothing shows that two paths' silent hops are the same routers, so each has its own.
            span = "-".join(map(str, sorted({min(hops), max(hops)})))
            cross(f"{probe}:hop-{span}", "silent_hop")
            before = {}
            continue
        for hop in hops.values():
            here = {address: count / len(hop) for address, count in Counter(hop).items()}
            for link, share in _links(before, here).items():
                cross(link, "link", share)
            for address, share in here.items():
                cross(address, "node", share)
            before = here
    cross(trace.last_stop, "node")
    return path


def _links(before: Mapping[str, float], here: Mapping[str, float]) -> dict[str, float]:
    """Between two hops of several addresses each, the replies do not say which pairs are joined."""
    if len(before) > 1 and len(here) > 1:
        return {}
    return {
        default_link_id((start, end)): start_share * end_share
        for start, start_share in before.items()
        for end, end_share in here.items()
        if start != end
    }
