"""The public face of diagnosis: `solve` and `select`, with ids in place of positions."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.diagnosis.crossings import prepare
from faultd.core.diagnosis.method import Method
from faultd.core.diagnosis.observations import (
    FAILING,
    PASSING,
    UNKNOWN,
    Observations,
    excused_probes,
)
from faultd.core.diagnosis.posterior import Posterior, solve
from faultd.core.diagnosis.ranking import worst_case_ranks
from faultd.core.diagnosis.selection import select
from faultd.core.loss.inference.counted import CountedPackets
from faultd.core.loss.inference.model import DEFAULT_LEAST_LOSS, LEAST_LOSS_LIMITS
from faultd.core.loss.inference.posterior import LossPosterior
from faultd.core.loss.inference.selection import select_loss
from faultd.errors import InputError, did_you_mean
from faultd.topology.classes import Scope, scopes_of
from faultd.topology.model import Topology

_CODES = {True: FAILING, False: PASSING, None: UNKNOWN}
_MOST_PACKETS = 10**15
_prepared: WeakKeyDictionary[Topology, tuple[Mask, Indices | None, tuple[Scope, ...]]] = (
    WeakKeyDictionary()
)


@dataclass(frozen=True)
class Fault:
    """One of `component` and its `alternatives` is broken, with this probability."""

    component: str
    alternatives: tuple[str, ...]
    probability: float
    probe_class: str | None = None  # the only class of probes that it touches
    # From packet counts: the share of round trips that it loses, and the 95% interval of that.
    loss_ratio: float | None = None
    loss_interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Suspect:
    component: str
    probability: float
    rank: int  # ties take the worst


@dataclass(frozen=True)
class Explanation:
    failing: tuple[str, ...]  # the probes that the component would account for
    passing: tuple[str, ...]  # those that speak against it
    settling_probe: str | None  # the unobserved probe that would tell most about it


class Diagnosis:
    """Works out what is broken from verdicts and packet counts, and which probe to ask next."""

    def __init__(
        self,
        topology: Topology,
        method: Method | None = None,
        *,
        least_loss: float = DEFAULT_LEAST_LOSS,
    ) -> None:
        """`least_loss` is the least share of packets whose loss is worth a fault."""
        lowest, highest = LEAST_LOSS_LIMITS
        if not isinstance(least_loss, int | float) or not lowest <= least_loss <= highest:
            raise InputError(f"least_loss is {least_loss!r}; give from {lowest:g} to {highest:g}")
        if not isinstance(topology, Topology):
            raise InputError(f"{topology!r:.60} is not a topology; read it with load_topology()")
        if not isinstance(method, Method | None):
            raise InputError(f"{method!r:.60} is not a Method; give one such as Method('bound')")
        if topology not in _prepared:
            _check(topology)
            prepare(topology.paths)
            usable = ~excused_probes(topology.paths, topology.in_planned_work)
            classes, scopes = scopes_of(topology.probes)
            _prepared[topology] = usable, classes if len(scopes) > 1 else None, scopes
        self._topology, self._method = topology, method
        self._usable, self._classes, self._scopes = _prepared[topology]
        self._verdicts = np.zeros(len(topology.probes), np.int8)
        self._posterior: Posterior | None = None
        self._probe_index = topology.probe_index
        self._unread: dict[int, int] = {}  # verdicts are counted in bulk, when an answer is due
        self._least_loss = least_loss
        self._packets: CountedPackets | None = None
        self._loss = LossPosterior(topology.paths, None)

    def observe(self, probe: str, failed: bool | None) -> None:
        """A later verdict replaces the earlier one, and None withdraws it."""
        try:
            self._unread[self._probe_index[probe]] = _CODES[failed]
        except (KeyError, TypeError):
            _find("probe", probe, self._probe_index)
            raise InputError(f"failed is {failed!r}; give True, False or None") from None

    def observe_packets(self, probe: str, sent: int, received: int) -> None:
        """Adds one request's packets to the probe's counts."""
        index = _find("probe", probe, self._probe_index)
        for name, count in ("sent", sent), ("received", received):
            if (
                not isinstance(count, int | float | np.number)
                or not 0 <= count <= _MOST_PACKETS
                or count % 1
            ):
                raise InputError(f"{name} is {count!r}; give a whole number of packets")
        if received > sent:
            raise InputError(f"received is {received}, which is more than the {sent} sent")
        if self._usable[index]:
            self._packets = self._packets or CountedPackets(self._topology, self._least_loss)
            self._packets.add(index, sent, received)
            self._posterior = None

    def faults(self, min_probability: float = 0.5) -> list[Fault]:
        """The declared faults, most probable first."""
        if not 0 <= min_probability <= 1:
            raise InputError(f"min_probability is {min_probability}; give a number from 0 to 1")
        components = self._topology.components
        faults = [
            Fault(
                components[cause.component].id,
                tuple(sorted(components[m].id for m in cause.members if m != cause.component)),
                cause.probability,
                None if cause.probe_class is None else self._scopes[cause.probe_class].name,
            )
            for cause in self._current().explanations
        ]
        if self._packets is not None:
            faults = self._with_losses(faults, self._packets)
        return [fault for fault in faults if fault.probability >= min_probability]

    def suspects(self, limit: int | None = None) -> list[Suspect]:
        """The components that could account for a failing probe, best first."""
        if limit is not None and limit < 0:
            raise InputError(f"limit is {limit}; give 0 or more")
        components = self._topology.components
        ranked = self._current().suspects(limit if self._packets is None else None)
        if self._packets is None:
            return [Suspect(components[c].id, probability, rank) for c, probability, rank in ranked]
        chances = dict(zip(*(column.tolist() for column in self._loss.suspects), strict=True))
        for component, probability, _ in ranked:
            chances[component] = _either(probability, chances.get(component, 0))
        ranks = worst_case_ranks(np.log(np.array(list(chances.values())) + 1e-300)).tolist()
        rows = sorted(zip(ranks, chances, chances.values(), strict=True))[:limit]
        return [Suspect(components[c].id, probability, rank) for rank, c, probability in rows]

    def next_probe(self, *, agents: Collection[str] | None = None) -> str | None:
        """A probe that has no verdict or should send more packets, or None if none would help."""
        return next(iter(self.next_probes(1, agents=agents)), None)

    def next_probes(
        self, count: int, *, agents: Collection[str] | None = None, pending: Iterable[str] = ()
    ) -> list[str]:
        """Up to `count` probes to run side by side, no two of which ask the same question.

        `agents` are those that can answer, and `pending` the probes that are already under way.
        """
        asked = np.array([_find("probe", probe, self._probe_index) for probe in pending], np.intp)
        available = self._usable if agents is None else self._usable & self._run_by(agents)
        chosen = select(self._current(), count, available, asked)
        if self._packets is not None:
            available = available.copy()
            available[chosen] = available[asked] = False
            chosen = np.append(
                chosen, select_loss(self._loss, count - len(chosen), available).probes
            )
        return list(self._ids(chosen))

    def explain(self, component: str) -> Explanation:
        index = _find("component", component, self._topology.component_index)
        failing, passing, settling = self._current().explain(index, self._usable)
        failing = np.union1d(failing, self._loss.losing(index))
        passing = np.setdiff1d(passing, failing)
        probe = None if settling is None else self._topology.probes[settling].id
        return Explanation(self._ids(failing), self._ids(passing), probe)

    def lying_probes(self) -> list[str]:
        """The failing probes whose whole path other probes show to be well."""
        lying, policed = self._current().lying, self._loss.excused()
        return list(self._ids(np.union1d(lying, policed[self._verdicts[policed] == FAILING])))

    def _current(self) -> Posterior:
        if self._unread:
            probes = np.fromiter(self._unread, np.intp, len(self._unread))
            codes = np.fromiter(self._unread.values(), np.int8, len(self._unread))
            self._verdicts = self._verdicts.copy()
            self._verdicts[probes] = codes * self._usable[probes]
            self._unread.clear()
            self._posterior = None
        if self._posterior is None:
            components, paths = self._topology.components, self._topology.paths
            verdicts = self._verdicts
            if self._packets is not None:
                self._loss = self._packets.solve(verdicts)
                verdicts = self._packets.verdicts_beside(self._loss, verdicts)
            observations = Observations(
                components, paths, verdicts, self._classes, confirmed=False, scopes=self._scopes
            )
            self._posterior = solve(observations, self._method)
        return self._posterior

    def _with_losses(self, faults: list[Fault], packets: CountedPackets) -> list[Fault]:
        """Where verdicts and counts accuse the same components, that is one fault."""
        components, joined = self._topology.components, []
        for cause in self._loss.causes:
            name, members = (
                components[cause.component].id,
                {components[m].id for m in cause.members},
            )
            same = next((f for f in faults if members & {f.component, *f.alternatives}), None)
            scope, (ratio, *interval) = packets.model.scopes[cause.scope], cause.rate
            fault = Fault(
                name, (), cause.probability, scope.name or None, ratio, (interval[0], interval[1])
            )
            if same is not None:
                faults = [other for other in faults if other is not same]
                members &= {same.component, *same.alternatives}
                name = name if name in members else min(members)
                fault = replace(fault, probability=_either(fault.probability, same.probability))
            joined.append(
                replace(fault, component=name, alternatives=tuple(sorted(members - {name})))
            )
        return sorted(faults + joined, key=lambda fault: -round(fault.probability, 9))

    def _ids(self, probes: Indices) -> tuple[str, ...]:
        return tuple(self._topology.probes[probe].id for probe in probes.tolist())

    def _run_by(self, agents: Collection[str]) -> Mask:
        owners = [probe.agent for probe in self._topology.probes]
        known = dict.fromkeys([*filter(None, owners), *(a.id for a in self._topology.agents)], 0)
        wanted = {agents} if isinstance(agents, str) else set(agents)
        for agent in wanted:
            _find("agent", agent, known)
        return np.array([owner in wanted for owner in owners])


def _either(first: float, second: float) -> float:
    return first + second - first * second


def _find(kind: str, name: str, index: Mapping[str, int]) -> int:
    if not isinstance(name, str) or name not in index:
        hint = did_you_mean(str(name), index)
        raise InputError(f"the topology has no {kind} {name!r}{hint}") from None
    return index[name]


def _check(topology: Topology) -> None:
    """The loader refuses all of this, but a `Topology` can also be built by hand."""
    if not topology.probes or not topology.components:
        raise InputError("the topology is empty; diagnosis needs a probe that crosses a component")
    priors = np.array([component.prior for component in topology.components], float)
    for index in np.flatnonzero(~(np.isfinite(priors) & (priors > 0)))[:1]:
        component = topology.components[index]
        raise InputError(
            f"component {component.id!r} has the prior {component.prior}; give a number above 0"
        )
    uses, pieces = topology.paths.shares.uses, topology.paths.shares.pieces
    for place in np.flatnonzero(~((uses.data > 0) & (uses.data <= 1 + 1e-9)))[:1]:
        path = np.searchsorted(uses.indptr, place, "right") - 1
        probe = topology.probes[np.argmax(topology.paths.of_probe == path)]
        component = topology.components[pieces.indices[pieces.indptr[uses.indices[place]]]]
        raise InputError(
            f"probe {probe.id!r} has the share {uses.data[place]} for {component.id!r}; "
            "give a number above 0, at most 1"
        )
