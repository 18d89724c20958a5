"""Classes of traffic: probes that a network treats alike, apart from where they go."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from faultd.arrays import Indices
from faultd.topology.mesh import FITS_ANY_IPV6_LINK_BYTES, IPV6_EXTRA_HEADER_BYTES
from faultd.topology.model import Probe

_USUAL_SIZE_BYTES = "56"  # what an agent sends unless told otherwise
_IPV4_TARGET = re.compile(r"(\w+://)?\d+(\.\d+){3}([:/].*)?")
_IPV6_TARGET = re.compile(r"(\w+://)?\[.*|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*")


class Scope(NamedTuple):
    """Classes that one fault may touch while it spares the rest."""

    name: str
    classes: tuple[int, ...]


class _Traffic(NamedTuple):
    kind: str | None
    size_bytes: str  # as text, since a topology's `params` may hold anything
    dscp: str

    def in_words(self) -> str:
        size = f" of {self.size_bytes} bytes" if self.size_bytes != _USUAL_SIZE_BYTES else ""
        dscp = f" with DSCP {self.dscp}" if self.dscp != "0" else ""
        return f"{self.kind or 'other'}{size}{dscp}"


def scopes_of(probes: Sequence[Probe]) -> tuple[Indices, tuple[Scope, ...]]:
    """Each probe's class, and the scopes: first each class alone, in order, and then the wider.

    One kind, size, DSCP and address family make one class. Where both families are probed, each
    family is a scope, and so is each sort of traffic in both.
    """
    firsts: dict[tuple[str | None, int, str | None, str], Probe] = {}
    places: dict[tuple[str | None, int, str | None, str], int] = {}
    family_of, place_of_probe = cache(_family), []
    for probe in probes:  # a mesh's probes share `params`
        key = (probe.kind, id(probe.params), probe.mesh, family_of(probe.target))
        if key not in places:
            places[key], firsts[key] = len(places), probe
        place_of_probe.append(places[key])
    families = [key[3] or _asked_family(probe) for key, probe in firsts.items()]
    traffic = [_traffic(*each) for each in zip(firsts.values(), families, strict=True)]
    if not {"IPv4", "IPv6"} <= set(families):
        families = [""] * len(families)
    numbers: dict[tuple[_Traffic, str], int] = {}
    classes = [numbers.setdefault(key, len(numbers)) for key in zip(traffic, families, strict=True)]
    names = _names(traffic, [probe.mesh for probe in firsts.values()])
    return np.array(classes, np.intp)[np.array(place_of_probe, np.intp)], _scopes([*numbers], names)


def _family(target: str | None) -> str:
    """Empty for a host name, which may stand for either."""
    if _IPV6_TARGET.fullmatch(target or ""):
        return "IPv6"
    return "IPv4" if _IPV4_TARGET.fullmatch(target or "") else ""


def _asked_family(probe: Probe) -> str:
    return {"4": "IPv4", "6": "IPv6"}.get(str(probe.params.get("ip_version")), "")


def _traffic(probe: Probe, family: str) -> _Traffic:
    """A large packet goes by the data that IPv4 would carry in one of its length."""
    size, extra = probe.params.get("size_bytes"), IPV6_EXTRA_HEADER_BYTES
    if family == "IPv6" and isinstance(size, int) and size + extra > FITS_ANY_IPV6_LINK_BYTES:
        size += extra
    return _Traffic(probe.kind, str(size or _USUAL_SIZE_BYTES), str(probe.params.get("dscp") or 0))


def _names(traffic: list[_Traffic], meshes: list[str | None]) -> dict[_Traffic, str]:
    """Traffic that is all of one `mesh` entry has that entry's name."""
    found: dict[_Traffic, set[str | None]] = defaultdict(set)
    for each, mesh in zip(traffic, meshes, strict=True):
        found[each].add(mesh)
    uses = Counter(mesh for own in found.values() for mesh in own)
    return {
        each: mesh if mesh and not others and uses[mesh] == 1 else each.in_words()
        for each, (mesh, *others) in found.items()
    }


def _scopes(classes: list[tuple[_Traffic, str]], names: dict[_Traffic, str]) -> tuple[Scope, ...]:
    wider: dict[str, tuple[int, ...]] = defaultdict(tuple)
    for number, (traffic, family) in enumerate(classes):
        if family:
            wider[family] += (number,)
            wider[names[traffic]] += (number,)
    alone = [
        Scope(family if wider.get(family) == (n,) else f"{family} {names[traffic]}".strip(), (n,))
        for n, (traffic, family) in enumerate(classes)
    ]
    return (*alone, *(Scope(*each) for each in wider.items() if 1 < len(each[1]) < len(classes)))
