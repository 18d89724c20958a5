"""Topologies for tests that need a particular shape."""

from pathlib import Path

import yaml

from faultd.topology.build import topology_from

TOPOLOGIES = Path(__file__).parents[2] / "topologies"


def geant_with(states=(), **probe_keys):
    """GEANT, with the state of some nodes or links set, or as explicit probes with further keys."""
    document = yaml.safe_load((TOPOLOGIES / "geant.yaml").read_text())
    states = dict(states)
    for entry in document["nodes"] + document["links"]:
        name = entry.get("id") or "--".join(sorted(entry["ends"]))
        if name in states:
            entry["state"] = states[name]
    topology = topology_from(document)
    if not probe_keys:
        return topology
    components = [{"id": c.id, "kind": c.kind} for c in topology.components]
    probes = [
        {"id": probe.id, "agent": probe.agent, **probe_keys}
        | {"path": [topology.components[c].id for c in topology.path(index)]}
        for index, probe in enumerate(topology.probes)
    ]
    return topology_from({"version": 1, "components": components, "probes": probes})


def with_paths(paths, **probe_keys):
    """One probe for each entry, whose path is the words of its value."""
    probes = [{"id": name, "path": path.split(), **probe_keys} for name, path in paths.items()]
    return topology_from({"version": 1, "probes": probes})
