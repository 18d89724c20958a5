"""What a few typed words mean: components, probes, or the way between two sites."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from anyascii import anyascii

from faultd.arrays import Indices, Mask
from faultd.core.engine.snapshot import Snapshot
from faultd.topology.model import Component, Node, Probe, Topology

# Such as "how is ams to fra?", "from New York to Denver", "between a and b" and "a -> b".
_QUESTION = re.compile(
    r"(?:how(?: is|'s| are) )?(?:from |between )?(.+?)(?: to | and | ?(?:<?->|>) ?)(.+?) ?\??"
)


class Site(NamedTuple):
    name: str  # a node's id, or the label that several nodes share
    nodes: frozenset[str]


class Between(NamedTuple):
    source: str
    target: str
    probes: Indices
    direct: bool  # they run from one to the other; otherwise they only pass through both


def folded(text: str) -> str:
    """Without case or accents, so that `zurich` finds Zürich and `lodz` finds Łódź."""
    return (text if text.isascii() else anyascii(text)).lower()


def matching_components(topology: Topology, search: str) -> list[int]:
    """Those with every word somewhere. An exact id comes first, then whole names, then parts."""
    wanted, words = folded(search), _words(search)
    ranked = []
    for index, (component, names) in enumerate(_names_of_components(topology, len(words) > 1)):
        name, text = folded(component.id), folded("\n".join(names))
        if all(word in text for word in words):
            in_part = len(set(words).difference(text.split("\n")))
            ranked.append((name != wanted, in_part, wanted not in name, len(name), index))
    return [rank[-1] for rank in sorted(ranked)]


def matching_probes(topology: Topology, search: str, between: Between | None) -> Mask:
    """Two sites' names stand for the probes between them, and not for letters in an id."""
    wanted, words = folded(search), _words(search)
    found = np.array([wanted in folded(probe.id) for probe in topology.probes], bool)
    if between is None:
        texts = map(_text_of_probe, topology.probes)
        found |= np.array([all(word in text for word in words) for text in texts], bool)
    else:
        found[between.probes] = True
    return found


def way_between(snapshot: Snapshot, search: str) -> Between | None:
    """None unless the search names two sites."""
    topology, words = snapshot.topology, _words(search)
    if len(words) != 2 or not topology.nodes:
        return None
    source, target = (_site_called(topology, word) for word in words)
    if source is None or target is None or source.nodes & target.nodes:
        return None
    near, far = (
        snapshot.paths.crossing([topology.component_index[node] for node in site.nodes])
        for site in (source, target)
    )
    through = np.intersect1d(near, far)
    through = through[~snapshot.probes.link_ping[through]]
    homes: dict[str | None, str | None] = {agent.id: agent.node for agent in topology.agents}
    ends = ({homes.get((p := topology.probes[n]).agent), p.to} for n in through.tolist())
    direct = through[[bool(each & source.nodes and each & target.nodes) for each in ends]]
    return Between(source.name, target.name, direct if len(direct) else through, len(direct) > 0)


def _words(search: str) -> list[str]:
    words = folded(search.replace("→", "->")).split()
    question = _QUESTION.fullmatch(" ".join(words))
    return list(question.groups()) if question else words


def _site_called(topology: Topology, name: str) -> Site | None:
    """By an id, an agent, or an alias, address or label; or else by whole words of one label."""
    named = [node.id for node in topology.nodes if folded(node.id) == name]
    named = named or [a.node for a in topology.agents if a.node and folded(a.id) == name]
    if named:
        return Site(named[0], frozenset(named))
    nodes_of: dict[str, set[str]] = defaultdict(set)
    for node in topology.nodes:
        labels = topology.components[topology.component_index[node.id]].labels.values()
        for text in (*_addresses_of(node), *labels):
            nodes_of[text].add(node.id)
    within = re.compile(rf"(?<![\w.]){re.escape(name)}(?![\w.])")
    texts = [text for text in nodes_of if folded(text) == name]
    texts = texts or [text for text in nodes_of if within.search(folded(text))]
    if not (nodes := frozenset(node for text in texts for node in nodes_of[text])):
        return None
    return Site(min(nodes) if len(nodes) == 1 else texts[0] if len(texts) == 1 else name, nodes)


def _names_of_components(
    topology: Topology, by_ends: bool
) -> Iterator[tuple[Component, list[str]]]:
    """With `by_ends`, a link also goes by the names of its ends."""
    own = {
        c.id: [c.id, *c.labels.values(), *(f"{key}={value}" for key, value in c.labels.items())]
        for c in topology.components
    }
    for node in topology.nodes:
        own[node.id] += _addresses_of(node)
    for link in topology.links:
        addresses = filter(None, (*link.addresses, *link.addresses6))
        own[link.id] += [*(link.ports or ()), *addresses, *link.shared_risks]
        if by_ends:
            own[link.id] += [*own[link.ends[0]], *own[link.ends[1]]]
    return ((c, [*own[c.id], c.kind]) for c in topology.components)


def _addresses_of(node: Node) -> list[str]:
    return list(filter(None, (node.address, node.address6, *node.aliases)))


def _text_of_probe(probe: Probe) -> str:
    """Not its target, which can hold a token that a search would give away letter by letter."""
    names = (probe.id, probe.agent, probe.to, probe.kind, probe.mesh)
    return folded("\n".join(filter(None, names)))
