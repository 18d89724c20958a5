"""What the probes that work cannot see or tell apart, on the paths that they take now."""

from dataclasses import replace

import numpy as np

from faultd.arrays import Mask
from faultd.core.engine.sight import expected_probes, sight
from faultd.core.engine.snapshot import Snapshot
from faultd.service.web.replies import Json, listed
from faultd.topology.coverage import coverage_of
from faultd.topology.model import Topology
from faultd.topology.placement import best_further_agent


def working_probes(snapshot: Snapshot) -> Mask:
    seen = sight(snapshot)
    away = {agent.id for agent in snapshot.agents if not agent.up}.union(seen.agents_erroring)
    runs: Mask = np.array([probe.agent not in away for probe in snapshot.topology.probes], bool)
    return runs & ~snapshot.probes.errored & expected_probes(snapshot)


def coverage_answer(snapshot: Snapshot, working: Mask) -> Json:
    topology = _one_probe_a_path(snapshot, working)
    coverage, ids = coverage_of(topology), [component.id for component in topology.components]
    advice, probes = best_further_agent(topology), snapshot.topology.probes
    aimless = [bool(p.agent and p.kind and not p.target and not p.passive) for p in probes]
    if advice and any(agent.node == advice.node for agent in topology.agents):
        advice = None  # that one has only to be made to work
    # An agent of someone else's may know by itself where a node is.
    reached = {probes[n].to for n in np.flatnonzero(np.isfinite(snapshot.probes.baseline_ms))}
    unreached = {probes[n].to for n in np.flatnonzero(aimless)} - reached
    return {
        "nodes_without_address": sorted(filter(None, unreached)),
        "blind_spots": [ids[component] for component in coverage.blind_spots],
        "indistinguishable": [[ids[member] for member in group] for group in coverage.groups],
        "icmp_only_links": [ids[link] for link in coverage.icmp_only_links],
        "probes_without_target": [probes[probe].id for probe in listed(np.flatnonzero(aimless))],
        "probes_without_target_total": sum(aimless),
        "probes_left_out": int(np.count_nonzero(~working & expected_probes(snapshot))),
        "further_agent": advice and advice._asdict(),
    }


def _one_probe_a_path(snapshot: Snapshot, working: Mask) -> Topology:
    """Probes of one kind on one path see the same, and a fabric cannot spell them all out."""
    topology, paths = snapshot.topology, snapshot.paths
    chosen = {
        (path, topology.probes[probe].kind): probe
        for probe, path in zip(
            np.flatnonzero(working).tolist(), paths.of_probe[working].tolist(), strict=True
        )
    }
    kept = list(chosen.values())
    probes = tuple(topology.probes[probe] for probe in kept)
    return replace(topology, probes=probes, paths=replace(paths, of_probe=paths.of_probe[kept]))
