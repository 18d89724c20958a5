"""Which node or link of one network is which of another. Only a sole candidate is a match."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any, TypeVar

from faultd.inputs.importers.network import ADDRESS_KEYS, Entry, Network, link_name, without_label
from faultd.topology.names import default_link_id
from faultd.topology.spelling import as_address, host_labels, port_key

T = TypeVar("T", bound=Hashable)
Keys = Iterable[tuple[T, Hashable]]  # things, each with something by which it may be known


def _sole(known: Keys[T], fresh: Keys[T], matches: dict[T, T]) -> None:
    """Add to `matches` (fresh: known) the pairs that share a key that nothing else has."""
    owners: dict[Hashable, tuple[set[T], set[T]]] = defaultdict(lambda: (set(), set()))
    for side, keys in enumerate((known, fresh)):
        for thing, key in keys:
            owners[key][side].add(thing)
    taken = set(matches.values())
    suitors: dict[T, set[T]] = defaultdict(set)
    partners: dict[T, set[T]] = defaultdict(set)
    for olds, news in owners.values():
        if len(olds) == len(news) == 1:
            [old], [new] = olds, news
            if old not in taken and new not in matches:
                suitors[old].add(new)
                partners[new].add(old)
    for new, (old, *others) in partners.items():
        if not others and len(suitors[old]) == 1:
            matches[new] = old


def match_nodes(known: Network, fresh: Network) -> dict[str, str]:
    """The id in `known` of each node of `fresh` that has one."""
    same = {node["id"] for node in known.nodes} & {node["id"] for node in fresh.nodes}
    matches = {name: name for name in sorted(same)}
    _sole(_names(known), _names(fresh), matches)
    # One name may lack the other's domain, but two domains are two hosts.
    _sole(_domains(known, is_known=True), _domains(fresh, is_known=False), matches)
    for keys in (_own_addresses, _all_addresses, _attached_addresses):
        _sole(keys(known), keys(fresh), matches)
    return matches


def _spellings(network: Network) -> Iterator[tuple[str, str]]:
    for node in network.nodes:
        names = (node["id"], node.get("address"), node.get("address6"), *node.get("aliases", ()))
        yield from ((node["id"], name) for name in names if name)


def _names(network: Network) -> Iterator[tuple[str, tuple[str, ...]]]:
    spellings = _spellings(network)
    return ((node, host_labels(name)) for node, name in spellings if not as_address(name))


def _domains(network: Network, is_known: bool) -> Keys[str]:
    for node, labels in _names(network):
        yield node, (is_known, labels)
        yield from ((node, (not is_known, labels[:count])) for count in range(1, len(labels)))


def _own_addresses(network: Network) -> Keys[str]:
    return ((node, address) for node, name in _spellings(network) if (address := as_address(name)))


def _all_addresses(network: Network) -> Keys[str]:
    yield from _own_addresses(network)
    for link in network.links:
        yield from (pair for key in ADDRESS_KEYS for pair in _at_ends(link, key))


def _attached_addresses(network: Network) -> Keys[str]:
    """A transit network is known by its routers' addresses on it."""
    lans = transit_networks(network)
    for link in network.links:
        for _, address in _at_ends(link, "addresses"):
            yield from ((end, address) for end in link["ends"] if end in lans)


def transit_networks(network: Network) -> set[str]:
    return {node["id"] for node in network.nodes if node.get("probe") is False}


def _at_ends(link: Entry, key: str) -> list[tuple[str, str]]:
    pairs = zip(link["ends"], link.get(key) or (), strict=False)
    return sorted(
        (end, port_key(without_label(v)) if key == "ports" else v) for end, v in pairs if v
    )


@dataclass
class LinkMatches:
    """Links by their positions."""

    fresh_of: dict[int, int] = field(default_factory=dict)  # by known link
    unsure: list[int] = field(default_factory=list)  # fresh links that are one of several known
    new: list[int] = field(default_factory=list)
    missing: list[int] = field(default_factory=list)


def _both(key: str) -> Callable[[Entry], Iterable[Hashable]]:
    return lambda link: [tuple(pairs)] if (pairs := _at_ends(link, key)) else []


def _either(key: str) -> Callable[[Entry], Iterable[Hashable]]:
    return lambda link: _at_ends(link, key)


def _chosen_id(link: Entry) -> Iterable[Hashable]:
    """An id such as `a--b#2` tells only of a file's order."""
    name = link_name(link)
    return [] if name.partition("#")[0] == default_link_id(link["ends"]) else [name]


def _costs(link: Entry) -> Iterable[Hashable]:
    cost = link.get("cost")
    return [frozenset(zip(link["ends"], each_way(cost), strict=True))] if cost else []


def each_way(cost: Any) -> list[Any]:
    return cost if isinstance(cost, list) else [cost, cost]


def match_links(known: Sequence[Entry], fresh: Sequence[Entry]) -> LinkMatches:
    """The ends of both must have the same ids."""
    between: dict[frozenset[str], tuple[dict[int, Entry], ...]] = defaultdict(lambda: ({}, {}))
    for side, links in enumerate((known, fresh)):
        for position, link in enumerate(links):
            between[frozenset(link["ends"])][side][position] = link
    found = LinkMatches()
    for olds, news in between.values():
        _match_parallel(olds, news, found)
    found.new.sort()
    return found


def _match_parallel(olds: dict[int, Entry], news: dict[int, Entry], found: LinkMatches) -> None:
    matches: dict[int, int] = {}
    for keys in (
        _both("ports"),
        _either("ports"),
        _both("addresses"),
        _either("addresses"),
        _either("addresses6"),
        _chosen_id,
    ):
        _sole(_keyed(olds, keys), _keyed(news, keys), matches)
    fresh_of = _bundles(_without(olds, matches.values()), news)
    fresh_of |= {old: new for new, old in matches.items()}
    olds, news = _without(olds, fresh_of), _without(news, fresh_of.values())
    sorts = [{_sort(link) for link in links.values()} for links in (olds, news)]
    # Links that both have ports, or both have addresses, would have matched if they were one.
    may_be_old = {i: k for i, k in news.items() if any(not _sort(k) & s for s in sorts[0])}
    may_be_new = {i: k for i, k in olds.items() if any(not _sort(k) & s for s in sorts[1])}
    found.new += _without(news, may_be_old)
    found.missing += _without(olds, may_be_new)
    matches = {}
    _sole(_keyed(may_be_new, _costs), _keyed(may_be_old, _costs), matches)
    olds, news = _without(may_be_new, matches.values()), _without(may_be_old, matches)
    is_bare = not any(map(_sort, [*olds.values(), *news.values()]))
    if is_bare or not (olds and news) or len(olds) == len(news) == 1:  # nothing to get wrong
        matches |= zip(news, olds, strict=False)
        found.new += list(news)[len(olds) :]
        found.missing += list(olds)[len(news) :]
    else:
        found.unsure += news
    found.fresh_of |= fresh_of | {old: new for new, old in matches.items()}


def _bundles(olds: Mapping[int, Entry], news: Mapping[int, Entry]) -> dict[int, int]:
    """Routing shows one link for all the members that have its addresses."""
    addresses = _both("addresses")
    portless: dict[Hashable, list[int]] = defaultdict(list)
    for new, key in _keyed(news, addresses):
        portless[key] += [] if news[new].get("ports") else [new]
    turns = {key: cycle(positions) for key, positions in portless.items() if positions}
    return {old: next(turns[key]) for old, key in _keyed(olds, addresses) if key in turns}


def _keyed(links: Mapping[int, Entry], keys: Callable[[Entry], Iterable[Hashable]]) -> Keys[int]:
    return ((position, key) for position, link in links.items() for key in keys(link))


def _without(links: Mapping[int, Entry], positions: Iterable[int]) -> dict[int, Entry]:
    gone = set(positions)
    return {position: link for position, link in links.items() if position not in gone}


def _sort(link: Entry) -> frozenset[str]:
    return frozenset(key for key in ("ports", *ADDRESS_KEYS) if any(link.get(key) or ()))


def facing(link: Entry, ends: Sequence[str]) -> Entry:
    """The link, turned round if need be to have its ends in that order."""
    if link["ends"][0] == ends[0]:
        return link
    pairs = (key for key in ("ends", "ports", *ADDRESS_KEYS, "cost") if type(link.get(key)) is list)
    return link | {key: link[key][::-1] for key in pairs}
