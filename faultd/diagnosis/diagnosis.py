"""The public face of diagnosis: `solve` and `select`, with ids in place of positions."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.diagnosis.method import Method
from faultd.diagnosis.observations import FAILING, PASSING, UNKNOWN, Observations
from faultd.diagnosis.planned_work import excused_probes
from faultd.diagnosis.posterior import Posterior, solve
from faultd.diagnosis.selection import select
from faultd.errors import InputError, did_you_mean
from faultd.topology.classes import classes_of
from faultd.topology.model import Topology

_CODES = {True: FAILING, False: PASSING, None: UNKNOWN}
_prepared: WeakKeyDictionary[Topology, tuple[Mask, Indices, tuple[str, ...]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Fault:
    """One of `component` and its `alternatives` is broken, with this probability."""

    component: str
    alternatives: tuple[str, ...]
    probability: float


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
    """Works out what is broken from probes' verdicts, and which probe to ask next."""

    def __init__(self, topology: Topology, method: Method | None = None) -> None:
        if not isinstance(topology, Topology):
            raise InputError(f"{topology!r:.60} is not a topology; read it with load_topology()")
        if not isinstance(method, Method | None):
            raise InputError(f"{method!r:.60} is not a Method; give one such as Method('bound')")
        if topology not in _prepared:
            _check(topology)
            usable = ~excused_probes(topology.paths, topology.in_planned_work)
            _prepared[topology] = usable, *classes_of(topology.probes)
        self._topology, self._method = topology, method
        self._usable, self._classes, self._class_names = _prepared[topology]
        self._verdicts = np.zeros(len(topology.probes), np.int8)
        self._posterior: Posterior | None = None
        self._probe_index = topology.probe_index
        self._unread: dict[int, int] = {}  # verdicts are counted in bulk, when an answer is due

    def observe(self, probe: str, failed: bool | None) -> None:
        """A later verdict replaces the earlier one, and None withdraws it."""
        try:
            self._unread[self._probe_index[probe]] = _CODES[failed]
        except (KeyError, TypeError):
            _find("probe", probe, self._probe_index)
            raise InputError(f"failed is {failed!r}; give True, False or None") from None

    def faults(self, min_probability: float = 0.5) -> list[Fault]:
        """The declared faults, most probable first."""
        if not 0 <= min_probability <= 1:
            raise InputError(f"min_probability is {min_probability}; give a number from 0 to 1")
        components = self._topology.components
        return [
            Fault(
                components[cause.component].id,
                tuple(sorted(components[m].id for m in cause.members if m != cause.component)),
                cause.probability,
            )
            for cause in self._current().explanations
            if cause.probability >= min_probability
        ]

    def suspects(self, limit: int | None = None) -> list[Suspect]:
        """The components that could account for a failing probe, best first."""
        if limit is not None and limit < 0:
            raise InputError(f"limit is {limit}; give 0 or more")
        components = self._topology.components
        return [
            Suspect(components[component].id, probability, rank)
            for component, probability, rank in self._current().suspects(limit)
        ]

    def next_probe(self, *, agents: Collection[str] | None = None) -> str | None:
        """An unobserved probe's id, or None when none would help."""
        return next(iter(self.next_probes(1, agents=agents)), None)

    def next_probes(
        self, count: int, *, agents: Collection[str] | None = None, pending: Iterable[str] = ()
    ) -> list[str]:
        """Up to `count` probes to run side by side, no two of which ask the same question.

        `agents` are those that can answer, and `pending` the probes that are already under way.
        """
        asked = np.array([_find("probe", probe, self._probe_index) for probe in pending], np.intp)
        available = self._usable if agents is None else self._usable & self._run_by(agents)
        return list(self._ids(select(self._current(), count, available, asked)))

    def explain(self, component: str) -> Explanation:
        index = _find("component", component, self._topology.component_index)
        failing, passing, settling = self._current().explain(index, self._usable)
        probe = None if settling is None else self._topology.probes[settling].id
        return Explanation(self._ids(failing), self._ids(passing), probe)

    def lying_probes(self) -> list[str]:
        """The failing probes whose whole path other probes show to be well."""
        return list(self._ids(self._current().lying))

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
            observations = Observations(
                components, paths, self._verdicts, self._classes, confirmed=False
            )
            self._posterior = solve(observations, self._method)
        return self._posterior

    def _ids(self, probes: Indices) -> tuple[str, ...]:
        return tuple(self._topology.probes[probe].id for probe in probes.tolist())

    def _run_by(self, agents: Collection[str]) -> Mask:
        owners = [probe.agent for probe in self._topology.probes]
        known = dict.fromkeys([*filter(None, owners), *(a.id for a in self._topology.agents)], 0)
        wanted = {agents} if isinstance(agents, str) else set(agents)
        for agent in wanted:
            _find("agent", agent, known)
        return np.array([owner in wanted for owner in owners])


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
    shares = topology.paths.shares
    for place in np.flatnonzero(~((shares.data > 0) & (shares.data <= 1 + 1e-9)))[:1]:
        path = np.searchsorted(shares.indptr, place, "right") - 1
        probe = topology.probes[np.argmax(topology.paths.of_probe == path)]
        raise InputError(
            f"probe {probe.id!r} has the share {shares.data[place]} for "
            f"{topology.components[shares.indices[place]].id!r}; give a number above 0, at most 1"
        )
