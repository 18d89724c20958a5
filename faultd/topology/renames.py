"""Which links are the same under a new id.

A link without an `id` is named after its ends and ports, so an inventory that learns the ports
renames it. Its faults and its history should follow.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from faultd.topology.model import Link, Topology
from faultd.topology.spelling import port_key


def renamed_components(old: Topology, new: Topology) -> dict[str, str]:
    """Each id that is gone, with the id that is new, where both are surely one link."""
    return renamed_links(old.links, new.links)


def renamed_links(old: Sequence[Link], new: Sequence[Link]) -> dict[str, str]:
    old_ids, new_ids = {link.id for link in old}, {link.id for link in new}
    gone = _by_ends([link for link in old if link.id not in new_ids])
    come = _by_ends([link for link in new if link.id not in old_ids])
    renames: dict[str, str] = {}
    for ends in gone.keys() & come.keys():
        before, after = gone[ends], come[ends]
        for are_same in (_share_a_port, _share_an_address, _look_alike, _do_not_differ):
            found = _sole_matches(before, after, are_same)
            renames |= found
            before = [link for link in before if link.id not in found]
            after = [link for link in after if link.id not in found.values()]
    return renames


def _by_ends(links: Sequence[Link]) -> dict[frozenset[str], list[Link]]:
    grouped = defaultdict(list)
    for link in links:
        grouped[frozenset(link.ends)].append(link)
    return grouped


def _sole_matches(
    before: Sequence[Link], after: Sequence[Link], are_same: Callable[[Link, Link], bool]
) -> dict[str, str]:
    """Parallel links that cannot be told apart start afresh, rather than swap their histories."""
    pairs = [(old.id, new.id) for old in before for new in after if are_same(old, new)]
    uses = Counter(name for pair in pairs for name in pair)
    return {old: new for old, new in pairs if uses[old] == uses[new] == 1}


def _ports(link: Link) -> set[tuple[str, str]]:
    return set(zip(link.ends, map(port_key, link.ports), strict=True)) if link.ports else set()


def _addresses(link: Link) -> set[str]:
    return {address for address in link.addresses if address}


def _share_a_port(old: Link, new: Link) -> bool:
    return bool(_ports(old) & _ports(new))


def _share_an_address(old: Link, new: Link) -> bool:
    return bool(_addresses(old) & _addresses(new))


def _look_alike(old: Link, new: Link) -> bool:
    traits = [(sorted(link.cost), sorted(link.shared_risks)) for link in (old, new)]
    return traits[0] == traits[1] and _do_not_differ(old, new)


def _do_not_differ(old: Link, new: Link) -> bool:
    """Other ports at both ends mean another cable."""
    return not (old.ports and new.ports) or _share_a_port(old, new)
