"""The public face of diagnosis: the localiser, with ids in place of positions."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.diagnosis.localiser import Localiser
from faultd.diagnosis.method import Method
from faultd.diagnosis.verdicts import FAILING, PASSING, UNKNOWN
from faultd.errors import InputError, did_you_mean
from faultd.topology.model import Topology

_CODES = {True: FAILING, False: PASSING, None: UNKNOWN}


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
        self._topology = topology
        self._localiser = Localiser(topology, method, confirmed=False)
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
                components[group.name].id,
                tuple(sorted(components[m].id for m in group.members if m != group.name)),
                group.probability,
            )
            for group in self._current().faults()
            if group.probability >= min_probability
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
        available = None if agents is None else self._run_by(agents)
        return list(self._ids(self._current().next_probes(count, available, asked)))

    def explain(self, component: str) -> Explanation:
        index = _find("component", component, self._topology.component_index)
        failing, passing, settling = self._current().explain(index)
        probe = None if settling is None else self._topology.probes[settling].id
        return Explanation(self._ids(failing), self._ids(passing), probe)

    def lying_probes(self) -> list[str]:
        """The failing probes whose whole path other probes show to be well."""
        return list(self._ids(self._current().lying()))

    def _current(self) -> Localiser:
        if self._unread:
            probes = np.fromiter(self._unread, np.intp, len(self._unread))
            codes = np.fromiter(self._unread.values(), np.int8, len(self._unread))
            self._localiser.set_verdicts(probes, codes)
            self._unread.clear()
        return self._localiser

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
