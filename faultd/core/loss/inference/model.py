"""What is believed about loss before any packet is counted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, logit

from faultd.arrays import Floats, Indices, Mask
from faultd.topology.classes import Scope, scopes_of
from faultd.topology.model import Topology

DEFAULT_LEAST_LOSS = 0.001
LEAST_LOSS_LIMITS = 0.0001, 0.2
_MOST_PRIOR = 0.003  # in a small network, one fault among all components would be no surprise
_NOT_A_LINK = 0.25  # optics and cables cause most partial loss
_RATE_STEP_NATS = 0.45
_NEARLY_ALL = 0.998
_MOST_SCOPES = 16


@dataclass(frozen=True, eq=False)
class LossModel:
    least_loss: float
    # For each component:
    prior: Floats  # the chance that it is faulty
    is_link: Mask
    normal_loss: Floats  # of a round trip, which crosses it twice
    # For each probe:
    probe_class: Indices
    agent: Indices  # -1 for none
    host: Indices  # the one that it pings, or -1
    target: Indices  # the same, where that host's policing may excuse its loss
    scopes: tuple[Scope, ...]  # the first is all classes, and has no name

    @classmethod
    def of(
        cls, topology: Topology, least_loss: float = DEFAULT_LEAST_LOSS, faults_expected: float = 1
    ) -> Self:
        components, probes = topology.components, topology.probes
        is_link = np.array([component.kind == "link" for component in components], bool)
        weights = np.array([component.prior for component in components], float)
        weights = weights / weights.max() * np.where(is_link, 1, _NOT_A_LINK)
        normal = np.array([component.normal_loss for component in components], float)
        classes, scopes = scopes_of(probes)
        hosts = _numbered([p.to or p.target if p.kind in ("icmp", None) else None for p in probes])
        return cls(
            least_loss,
            faults_expected * weights * min(1 / weights.sum(), _MOST_PRIOR / weights.max()),
            is_link,
            1 - (1 - normal) ** 2,
            classes,
            _numbered([probe.agent for probe in probes]),
            hosts,
            hosts.copy(),
            _scopes(topology, classes, scopes),
        )

    @cached_property
    def rates(self) -> Floats:
        """The rates of loss that a cause may have. The first three are too slight for a fault."""
        span = logit(_NEARLY_ALL) - logit(self.least_loss)
        steps = logit(self.least_loss) + np.arange(0, span, _RATE_STEP_NATS)
        faulty = expit(steps[steps < 2])
        return np.concatenate(
            [self.least_loss / np.array([6, 3.5, 2]), faulty, [0.95, _NEARLY_ALL]]
        )

    @cached_property
    def is_faulty_rate(self) -> Mask:
        return np.arange(len(self.rates)) >= 3

    @cached_property
    def in_scope(self) -> Mask:
        """(scopes, classes)"""
        table = np.zeros((len(self.scopes), len(self.scopes[0].classes)), bool)
        for row, scope in zip(table, self.scopes, strict=True):
            row[list(scope.classes)] = True
        return table


def is_one_host(hosts: Indices) -> bool:
    """Whether some probes all ping the same. `hosts` has each one's, or -1."""
    return bool(len(hosts) and hosts.min() == hosts.max() >= 0)


def _numbered(names: list[str | None]) -> Indices:
    numbers = {name: number for number, name in enumerate(dict.fromkeys(filter(None, names)))}
    return np.array([numbers.get(name or "", -1) for name in names], np.intp)


def _scopes(topology: Topology, classes: Indices, known: tuple[Scope, ...]) -> tuple[Scope, ...]:
    """The topology's own, and those that share a protocol, a DSCP or a least size."""
    examples = [topology.probes[i] for i in np.unique(classes, return_index=True)[1]]
    sizes = [payload_bytes(probe.params.get("size_bytes")) for probe in examples]
    marks = [[p.kind for p in examples], [str(p.params.get("dscp") or 0) for p in examples]]
    every = tuple(range(len(examples)))
    sets = [tuple(n for n in every if sizes[n] >= size) for size in sizes]
    sets += [tuple(n for n in every if mark[n] == value) for mark in marks for value in mark]
    names = {every: ""}
    for scope in known:
        names.setdefault(scope.classes, scope.name)
    for chosen in sets:
        names.setdefault(chosen, ", ".join(known[n].name for n in chosen))
    return tuple(Scope(name, chosen) for chosen, name in names.items())[:_MOST_SCOPES]


def payload_bytes(size_bytes: object) -> int:
    """A probe's `size_bytes`, which a topology may leave out or give as text."""
    return int(str(size_bytes)) if str(size_bytes).isdecimal() else 56
