"""What is already open, in the solve."""

import numpy as np

from faultd.core.diagnosis.method import Method
from faultd.core.diagnosis.observations import FAILING, PASSING
from faultd.core.evidence.evidence import Impairment
from faultd.core.judge.solving import Solver
from faultd.topology.build import topology_from
from faultd.topology.classes import scopes_of


def chances(failing_paths, open_fault=None):
    paths = [*failing_paths, *([f"well{number}"] for number in range(10))]
    probes = [{"id": f"p{number}", "path": path} for number, path in enumerate(paths)]
    topology = topology_from({"version": 1, "probes": probes})
    verdicts = np.array([FAILING] * len(failing_paths) + [PASSING] * 10, np.int8)
    solver = Solver(topology, np.full(len(paths), -1), *scopes_of(topology.probes), Method())
    known = ((topology.component_index[open_fault],),) if open_fault else ()
    solution = solver.solve(Impairment.LEVEL, topology.paths, verdicts, (), known)
    return {topology.components[s.component].id: s.probability for s in solution.suspects()}


def test_an_open_fault_is_likelier_than_a_neighbour_that_nothing_clears_any_more():
    paths = [["near", "far"]] * 6
    assert chances(paths)["far"] < 0.6
    assert chances(paths, "far")["far"] > 0.9


def test_it_gives_way_to_a_cause_that_accounts_for_more():
    paths = [["router", link] for link in ("east", "west", "north")] * 4
    after = chances(paths, "east")
    assert after["router"] > 0.9
    assert after.get("east", 0) < 0.5
