"""Small topologies, and ways to play an incident on them."""

from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse

from faultd import Diagnosis, load_topology
from faultd.core.diagnosis.observations import Observations
from faultd.core.diagnosis.posterior import solve
from faultd.topology.build import topology_from
from faultd.topology.classes import scopes_of
from faultd.topology.model import Component, Probe, Topology
from faultd.topology.paths import Paths
from faultd.topology.pieces import SharesBuilder

TOPOLOGIES = Path(__file__).parents[2] / "topologies"


@cache
def shipped(name):
    return load_topology(TOPOLOGIES / f"{name}.yaml")


def from_paths(paths, **components):
    """`components` has further keys for some of those on the paths."""
    names = dict.fromkeys(name for path in paths.values() for name in path)
    return topology_from(
        {
            "version": 1,
            "components": [{"id": name, **components.get(name, {})} for name in names],
            "probes": [{"id": probe, "path": path} for probe, path in paths.items()],
        }
    )


def in_pieces(rows):
    builder = SharesBuilder.empty(rows.shape[1])
    builder.append(rows)
    return builder.shares


def from_matrix(shares, priors=None):
    probes, components = shares.shape
    priors = np.ones(components) if priors is None else priors
    return Topology(
        tuple(Component(f"c{index}", "link", float(prior)) for index, prior in enumerate(priors)),
        tuple(Probe(f"p{index}") for index in range(probes)),
        Paths(in_pieces(sparse.csr_array(shares, dtype=float)), np.arange(probes)),
    )


def solved(topology, verdicts, method=None, *, confirmed=False):
    codes, (classes, _) = np.array(verdicts, np.int8), scopes_of(topology.probes)
    observations = Observations(topology.components, topology.paths, codes, classes, confirmed)
    return solve(observations, method)


def confirmed(topology, failing):
    """The posterior when these probes fail and all others pass."""
    verdicts = [1 + (probe.id in failing) for probe in topology.probes]
    return solved(topology, verdicts, confirmed=True)


def declared(topology, posterior):
    """The members of each cause that the daemon would declare."""
    causes = [cause for cause in posterior.explanations if cause.probability >= 0.9]
    return sorted(sorted(topology.components[m].id for m in cause.members) for cause in causes)


def across(topology, *components):
    """The ids of the probes that cross any of the components."""
    crossing = (topology.crossing(topology.component_index[name]) for name in components)
    return {topology.probes[probe].id for probes in crossing for probe in probes}


def given_all(topology, failing, method=None):
    diagnosis = Diagnosis(topology, method)
    for probe in topology.probes:
        diagnosis.observe(probe.id, failed=probe.id in failing)
    return diagnosis


def investigate(diagnosis, alarms, failing, **options):
    """Ask until nothing would help. Returns the probes asked."""
    for probe in alarms:
        diagnosis.observe(probe, failed=True)
    asked = []
    while (probe := diagnosis.next_probe(**options)) is not None:
        assert probe not in asked and probe not in alarms
        asked.append(probe)
        diagnosis.observe(probe, failed=probe in failing)
    return asked


def groups(diagnosis):
    return sorted(sorted([fault.component, *fault.alternatives]) for fault in diagnosis.faults())
