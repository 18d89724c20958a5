"""Networks with none to five faults, and the scoring of an answer."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from benchmarks.localisation import networks
from faultd.topology.model import Topology
from tests.support.noise import Noise

PROBES_PER_FAULT = 30
WRONG_PATHS = 0.05


class Incident(NamedTuple):
    faults: np.ndarray
    failed: np.ndarray  # for every probe
    alarms: np.ndarray  # the failing probes that it opens with

    @property
    def budget(self):
        return PROBES_PER_FAULT * max(1, len(self.faults))


@dataclass
class Scene:
    name: str
    inventory: Topology  # what the methods are given
    truth: sparse.csr_array  # what the probes really cross
    noise: Noise
    spread: bool = False
    inventory_is_right: bool = True

    @cached_property
    def is_link(self):
        return np.array(
            [component.kind == "link" for component in self.inventory.components], float
        )

    @cached_property
    def told_shares(self):
        """The rivals are told whether probes spread over their equal-cost paths."""
        return self.inventory.shares.sign() if self.spread else self.inventory.shares

    @cached_property
    def twin_class(self):
        """Components that no verdicts could tell apart count as the same answer."""
        columns = self.told_shares.toarray().T.round(6)
        return np.unique(columns, axis=0, return_inverse=True)[1]

    def incidents(self, count, seed):
        """Any component can break, if it fails a probe that no other fault crosses."""
        rng = np.random.default_rng(seed)
        crosses = self.truth.toarray() > 0
        watched = np.flatnonzero(crosses.any(0))
        made = []
        while len(made) < count:
            faults = rng.choice(watched, len(made) % 6, replace=False)
            failed = self.noise.verdicts(self.truth, faults, rng)
            alone = failed & (crosses[:, faults].sum(1) == min(1, len(faults)))
            witnesses = [alone & crosses[:, fault] for fault in faults] or [alone]
            if all(probes.any() for probes in witnesses):
                alarms = [rng.choice(np.flatnonzero(probes)) for probes in witnesses]
                made.append(Incident(faults, failed, np.array(alarms)))
        return made

    def hits(self, named, incident):
        return len(set(self.twin_class[named]) & set(self.twin_class[incident.faults]))

    def f1(self, answers, incidents):
        hits = sum(map(self.hits, answers, incidents))
        total = sum(map(len, answers)) + sum(len(incident.faults) for incident in incidents)
        return 2 * hits / total if total else 1.0


def scenes(seed):
    noise = Noise(false_alarm=0.02, miss=0.08)
    for name, key, agents in [
        ("GEANT", "topozoo/Geant2012", 10),
        ("Uninett", "topozoo/Uninett2010", 8),
        ("AS3356", "caida/2024-08/3356", 8),
    ]:
        topology = networks.backbone(key, agents, seed)
        yield Scene(name, topology, topology.shares, noise)

    tree = networks.fat_tree()
    yield Scene("Fat tree, pinned flows", tree, tree.shares, noise)
    yield Scene("Fat tree, spread flows", tree, tree.shares.sign(), noise, spread=True)

    geant = networks.backbone("topozoo/Geant2012", 10, seed)
    yield Scene("GEANT, noisy", geant, geant.shares, Noise(false_alarm=0.08, miss=0.15))
    detoured = networks.backbone("topozoo/Geant2012", 10, seed, cost_spread=1.0)
    truth = _with_wrong_paths(geant.shares, detoured.shares, np.random.default_rng(seed))
    yield Scene("GEANT, 5% of paths wrong", geant, truth, noise, inventory_is_right=False)


def _with_wrong_paths(listed, detoured, rng):
    truth, detoured = listed.toarray(), detoured.toarray()
    differing = np.flatnonzero((truth != detoured).any(1))
    wrong = rng.choice(differing, round(WRONG_PATHS * len(truth)), replace=False)
    truth[wrong] = detoured[wrong]
    return sparse.csr_array(truth)
