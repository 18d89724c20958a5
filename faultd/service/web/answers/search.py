"""What a few typed words mean: components, probes, or the way between two nodes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.engine.snapshot import Snapshot
from faultd.topology.model import Component, Probe, Topology

# Such as "how is ams to fra?", "from New York to Denver", "between a and b" and "a -> b".
_QUESTION = re.compile(
    r"(?:how(?: is|'s| are) )?(?:from |between )?(.+?)(?: to | and | ?(?:<?->|→|>) ?)(.+?) ?\??"
)


class Between(NamedTuple):
    source: str
    target: str
    probes: Indices
    direct: bool  # they run from one to the other; otherwise they only pass through both


def matching_components(topology: Topology, search: str) -> list[int]:
    """Those with every word somewhere. An exact id comes first, then whole names, then parts."""
    wanted, words = search.casefold(), _words(search)
    ranked = []
    for index, (component, names) in enumerate(_names_of_components(topology, len(words) > 1)):
        folded, text = component.id.casefold(), "\n".join(names).casefold()
        if all(word in text for word in words):
            in_part = len(set(words).difference(text.split("\n")))
            ranked.append((folded != wanted, in_part, wanted not in folded, len(folded), index))
    return [rank[-1] for rank in sorted(ranked)]


def matching_probes(topology: Topology, search: str, between: Between | None) -> Mask:
    """Two nodes' names stand for the probes between them, and not for letters in an id."""
    wanted, words = search.casefold(), _words(search)
    found = np.array([wanted in probe.id.casefold() for probe in topology.probes], bool)
    if between is None:
        texts = map(_text_of_probe, topology.probes)
        found |= np.array([all(word in text for word in words) for text in texts], bool)
    else:
        found[between.probes] = True
    return found


def way_between(snapshot: Snapshot, search: str) -> Between | None:
    """None unless the search names two nodes."""
    topology, words = snapshot.topology, _words(search)
    if len(words) != 2 or not topology.nodes:
        return None
    source, target = (_node_called(topology, word) for word in words)
    if source is None or target is None or source == target:
        return None
    near, far = (snapshot.paths.crossing(topology.component_index[n]) for n in (source, target))
    through = np.intersect1d(near, far)
    through = through[~snapshot.probes.link_ping[through]]
    homes: dict[str | None, str | None] = {agent.id: agent.node for agent in topology.agents}
    probes = (topology.probes[probe] for probe in through.tolist())
    direct = through[[{homes.get(p.agent), p.to} == {source, target} for p in probes]]
    return Between(source, target, direct if len(direct) else through, len(direct) > 0)


def _words(search: str) -> list[str]:
    words = search.casefold().split()
    question = _QUESTION.fullmatch(" ".join(words))
    return list(question.groups()) if question else words


def _node_called(topology: Topology, name: str) -> str | None:
    """By its id, or else by an agent, alias, address or label that no other node has."""
    called = [node.id for node in topology.nodes if node.id.casefold() == name]
    called = called or [a.node for a in topology.agents if a.node and a.id.casefold() == name]
    for node in () if called else topology.nodes:
        labels = topology.components[topology.component_index[node.id]].labels.values()
        if name in (other.casefold() for other in (node.address or "", *node.aliases, *labels)):
            called.append(node.id)
    return called[0] if len(called) == 1 else None


def _names_of_components(
    topology: Topology, by_ends: bool
) -> Iterator[tuple[Component, list[str]]]:
    """With `by_ends`, a link also goes by the names of its ends."""
    own = {
        c.id: [c.id, *c.labels.values(), *(f"{key}={value}" for key, value in c.labels.items())]
        for c in topology.components
    }
    for node in topology.nodes:
        own[node.id] += [node.address or "", *node.aliases]
    for link in topology.links:
        own[link.id] += [*(link.ports or ()), *filter(None, link.addresses), *link.shared_risks]
        if by_ends:
            own[link.id] += [*own[link.ends[0]], *own[link.ends[1]]]
    return ((c, [*own[c.id], c.kind]) for c in topology.components)


def _text_of_probe(probe: Probe) -> str:
    """Not its target, which can hold a token that a search would give away letter by letter."""
    names = (probe.id, probe.agent, probe.to, probe.kind, probe.mesh)
    return "\n".join(filter(None, names)).casefold()
