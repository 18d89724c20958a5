"""What a topology's probes cannot see, or cannot tell apart."""

from collections import defaultdict
from dataclasses import dataclass

import networkx as nx
import numpy as np

from faultd.arrays import Indices
from faultd.topology.model import Topology
from faultd.topology.pieces import marks

_ONE_PATH_KINDS = {"icmp"}  # with no ports to hash, every try takes the same equal-cost path


@dataclass(frozen=True)
class Coverage:
    """Components by position."""

    blind_spots: tuple[int, ...]  # no probe crosses them
    # Two or more that the same probes cross with the same shares; largest group first.
    groups: tuple[tuple[int, ...], ...]
    # Links that only ICMP probes cross, each of which may be on another equal-cost path.
    icmp_only_links: tuple[int, ...]
    identifiable: int  # how many components have a set of probes all their own


def coverage_of(topology: Topology) -> Coverage:
    shares, of_probe = topology.paths.shares, topology.paths.of_probe
    of_path = np.zeros(shares.shape[0], np.uint64)
    of_path[of_probe] = marks(len(of_probe))
    values, kinds = np.unique(shares.uses.data, return_inverse=True)
    fingerprints = (
        shares.with_values(marks(len(of_probe) + len(values))[len(of_probe) + kinds] | 1).T
        @ of_path
    )
    by_probes: dict[int, list[int]] = defaultdict(list)
    for component, fingerprint in enumerate(fingerprints.tolist()):
        by_probes[fingerprint].append(component)
    blind = by_probes.pop(0, [])
    groups = [tuple(members) for members in by_probes.values() if len(members) > 1]
    return Coverage(
        blind_spots=tuple(blind),
        groups=tuple(sorted(groups, key=len, reverse=True)),
        icmp_only_links=tuple(_icmp_only_links(topology).tolist()),
        identifiable=len(by_probes) - len(groups),
    )


def _icmp_only_links(topology: Topology) -> Indices:
    paths = topology.paths
    stays_on_one_path = np.array([probe.kind in _ONE_PATH_KINDS for probe in topology.probes], bool)
    doubtful = np.array([component.kind == "link" for component in topology.components], bool)
    doubtful &= paths.crossed_by(stays_on_one_path) & ~paths.crossed_by(~stays_on_one_path)
    return np.flatnonzero(doubtful & (paths.witnesses() == 0))


def hideable_links(topology: Topology) -> list[int]:
    """Those, by position among the links, round which routing would take every probe if they died.

    No probe then fails, so only a ping to the link's address or its router's word tells its death
    from a raised cost. In a fabric a leaf has one way to a spine's loopback, which tells as well.
    """
    graph: nx.MultiGraph[str] = nx.MultiGraph(link.ends for link in topology.links)
    bridges = {frozenset(ends) for ends in nx.bridges(graph)}
    leaves = {agent.node for agent in topology.agents} if topology.routing == "bgp" else set()

    def is_only_way(first: str, second: str) -> bool:
        is_uplink = not leaves.isdisjoint((first, second)) and len(graph[first][second]) == 1
        return is_uplink or frozenset((first, second)) in bridges

    return [number for number, link in enumerate(topology.links) if not is_only_way(*link.ends)]
