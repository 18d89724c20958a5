"""From each mention of a cable to one link, however often and from whichever end it is listed."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from faultd.inputs.importers.network import Entry, with_whole_ports
from faultd.inputs.importers.notes import Notes
from faultd.topology.spelling import port_key

_MOST_CABLES_ON_A_PORT = 16  # that are compared; a breakout has eight

_MANAGEMENT = re.compile(
    r"(re\d:)?(management|mgmt|oob|[ic]drac|ilo|ipmi|bmc|cimc).*|(me|fxp)\d|vme|meth\d[\d/]*"
)
# Ports that are for management only on a system that has the other sort too.
_MANAGEMENT_BESIDE = [
    (re.compile(r"eth0"), re.compile(r"swp\d.*|Ethernet\d+")),  # Cumulus, SONiC
    (re.compile(r"em[01](\.0)?"), re.compile(r"(ge|xe|et)-\d.*")),  # Junos
]


class End(NamedTuple):
    node: str
    port: str | None = None
    is_hearsay: bool = False  # as an LLDP neighbour announced it: perhaps an index or a comment
    is_circuit: bool = False  # `node` is a circuit's id, and `port` its A or Z

    @property
    def key(self) -> tuple[str, str]:
        return self.node, port_key(self.port or "")

    def __str__(self) -> str:
        return f"{self.node}:{self.port}" if self.port else self.node


@dataclass(eq=False)
class Cable:
    ends: tuple[End, End]
    source: str
    keys: Entry  # of its link; those that are pairs are in the order of `ends`

    def renamed(self, renames: Mapping[str, str]) -> Self:
        near, far = (end._replace(node=renames.get(end.node, end.node)) for end in self.ends)
        return replace(self, ends=(near, far))

    def at(self, node: str) -> End:
        return self.ends[self.ends[0].node != node]

    @property
    def is_hearsay(self) -> bool:
        return any(end.is_hearsay for end in self.ends)

    def __str__(self) -> str:
        return "--".join(map(str, sorted(self.ends, key=lambda end: end.node)))


def are_for_management(cables: Sequence[Sequence[End]]) -> list[bool]:
    """Probes would be routed over such a cable, though it carries none."""
    ends = [end for cable in cables for end in cable]
    managing = {end for end in ends if _MANAGEMENT.fullmatch(end.key[1])}
    for own, other in _MANAGEMENT_BESIDE:
        systems = {end.node for end in ends if other.fullmatch(end.port or "")}
        managing |= {end for end in ends if end.node in systems and own.fullmatch(end.port or "")}
    return [not managing.isdisjoint(cable) for cable in cables]


def through_circuits(cables: Sequence[Cable], notes: Notes) -> list[Cable]:
    """The cables at the two ends of a circuit, or of several in a row, become one."""
    ways = [(near, far) for c in cables for near, far in (c.ends, c.ends[::-1]) if near.is_circuit]
    beyond = {near[:2]: far for near, far in ways}
    # An id is unique only among one provider's circuits.
    unsure = {near.node for near, far in ways if beyond[near[:2]].key != far.key}
    notes.add(
        "skipped circuits with several cables at one end, as of two providers", *sorted(unsure)
    )
    beyond = {end: far for end, far in beyond.items() if end[0] not in unsure}
    joined = []
    for cable in cables:
        near, far = sorted(cable.ends, key=lambda end: end.is_circuit)
        circuits = []
        while far.is_circuit and not near.is_circuit and far[:2] in beyond:
            circuits.append(far.node)
            del beyond[far[:2]]
            other = End(far.node, "Z" if far.port == "A" else "A", is_circuit=True)
            if (far := beyond.pop(other[:2], other)) is other:
                notes.add(f"{cable.source}: skipped circuits with a cable at one end", far.node)
        if circuits and not far.is_circuit:
            labels = {"circuit": ", ".join(circuits)}
            joined.append(Cable((near, far), cable.source, cable.keys | {"labels": labels}))
        elif not far.is_circuit:
            joined.append(cable)
    return joined


def links_of(cables: Sequence[Cable], notes: Notes) -> list[Entry]:
    between: dict[frozenset[str], list[Cable]] = defaultdict(list)
    for cable in cables:
        if len(nodes := frozenset(end.node for end in cable.ends)) == 1:
            notes.add(f"{cable.source}: skipped links from a node to itself", *nodes)
        else:
            between[nodes].append(cable)
    distinct = {kept for each in between.values() for kept in _distinct(each, notes)}
    kept = [cable for cable in cables if cable in distinct]
    uses = Counter(end.key for cable in kept for end in cable.ends if end.port)
    for cable in kept:
        shared = (e for e in cable.ends if uses[e.key] > 1 and not e.is_hearsay)
        notes.add(
            "ports with several links, as from a breakout, a hidden switch, a moved cable "
            "or two devices of one name",
            *map(str, shared),
        )
    return list(map(_link, kept))


def _distinct(cables: list[Cable], notes: Notes) -> list[Cable]:
    """Of the cables between two nodes, those on one port are one, unless they surely differ."""
    kept: list[Cable] = []
    on_ports: dict[tuple[tuple[str, str], ...], list[Cable]] = defaultdict(list)
    for cable in cables:
        ports = sorted(end.key for end in cable.ends if end.port)
        lookups = list(dict.fromkeys([tuple(ports), *((port,) for port in ports)])) if ports else []
        candidates = (c for key in lookups for c in on_ports[key][:_MOST_CABLES_ON_A_PORT])
        if same := next((other for other in candidates if not _differ(cable, other)), None):
            if not (cable.is_hearsay or same.is_hearsay):
                notes.add(f"{cable.source}: kept once the links listed twice", str(same))
            _absorb(same, cable)
        else:
            kept.append(cable)
        for key in lookups:
            on_ports[key].append(same or cable)
    return _paired_without_ports(kept, notes)


def _paired_without_ports(cables: list[Cable], notes: Notes) -> list[Cable]:
    """Two neighbours that announce no port names each list the cables, by their own ports."""
    views = [[cable for cable in cables if cable.at(end.node).is_hearsay] for end in cables[0].ends]
    fewer, more = sorted(views, key=lambda view: (len(view), str(view[:1] and view[0])))
    if len(fewer) == len(more) == 1:
        _absorb(more[0], fewer[0])
    else:
        notes.add("cannot tell which far port these lead to", *map(str, more if fewer else ()))
    repeated = set(fewer)
    return [cable for cable in cables if cable not in repeated]


def _differ(one: Cable, other: Cable) -> bool:
    pairs = ((end, other.at(end.node)) for end in one.ends)
    return any(_is_sure(a) and _is_sure(b) and a.key != b.key for a, b in pairs)


def _is_sure(end: End) -> bool:
    return bool(end.port) and not end.is_hearsay


def _absorb(kept: Cable, other: Cable) -> None:
    """Each device knows its own port best, and lists the cost of leaving by it."""
    near, far = (
        max(end, other.at(end.node), key=lambda e: (_is_sure(e), bool(e.port))) for end in kept.ends
    )
    kept.ends, keys = (near, far), dict(other.keys)
    if other.ends[0].node != near.node:
        keys |= {key: keys[key][::-1] for key in ("addresses",) if key in keys}
        there, back = kept.keys.get("cost"), keys.get("cost")
        if there and back and there != back and list not in (type(there), type(back)):
            kept.keys["cost"] = [there, back]
    kept.keys = kept.keys | keys | kept.keys


def _link(cable: Cable) -> Entry:
    ends, ports = [end.node for end in cable.ends], [end.port for end in cable.ends]
    return with_whole_ports({"ends": ends, "ports": ports}) | cable.keys
