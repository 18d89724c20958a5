"""Signs of an outage that are no probe's verdict, in the solve."""

import numpy as np

from faultd.core.diagnosis.method import Method
from faultd.core.diagnosis.observations import PASSING
from faultd.core.evidence.evidence import Impairment
from faultd.core.judge.solving import Solver
from faultd.topology.build import topology_from
from faultd.topology.classes import scopes_of


def test_passes_of_any_class_clear_a_router_that_two_statements_accuse():
    kinds = ["icmp", "udp"] * 4
    probes = [{"id": f"p{n}", "kind": kind, "path": ["router"]} for n, kind in enumerate(kinds)]
    probes += [{"id": link, "kind": "icmp", "path": [link]} for link in ("east", "west")]
    probes = [probe | {"agent": "a", "target": "127.0.0.1"} for probe in probes]
    topology = topology_from({"version": 1, "probes": probes})
    index, pinged = topology.component_index, np.full(len(probes), -1)
    verdicts = np.array([PASSING] * len(kinds) + [0, 0], np.int8)
    said = tuple(frozenset({index["router"], index[link]}) for link in ("east", "west"))

    solver = Solver(topology, pinged, *scopes_of(topology.probes), Method())
    solution = solver.solve(Impairment.OUTAGE, topology.paths, verdicts, said)
    assert {each.component for each in solution.explanations} == {index["east"], index["west"]}
