"""Packet counts through `Diagnosis.observe_packets` and `faultd diagnose`."""

import json

import numpy as np
import pytest
from scipy.stats import binom

from faultd import Diagnosis, InputError, load_topology
from faultd.cli.main import main
from faultd.core.loss.inference.selection import expected_ranks
from faultd.topology.build import topology_from
from tests.diagnosis.cases import TOPOLOGIES

GEANT = load_topology(TOPOLOGIES / "geant.yaml")


def ring(mesh=({"kind": "icmp"},), **link_keys):
    """Eight routers with a chord, a stub on r2, and three agents. Costs leave no ties."""
    ends = [[f"r{i}", f"r{(i + 1) % 8}"] for i in range(8)] + [["r1", "r5"], ["r2", "stub"]]
    links = [{"ends": pair, "cost": 100 + 2**i} for i, pair in enumerate(ends[:7])]
    links += [{"ends": pair, "cost": 97 - 14 * i} for i, pair in enumerate(ends[7:])]
    links[1] |= link_keys
    names = [f"r{i}" for i in range(8)] + ["stub"]
    return topology_from(
        {
            "version": 1,
            "nodes": [{"id": name, "address": f"192.0.2.{i + 1}"} for i, name in enumerate(names)],
            "links": links,
            "agents": [{"id": f"a{i}", "node": f"r{i}"} for i in (0, 3, 6)],
            "mesh": list(mesh),
        }
    )


def crosses(topology, probe, component):
    components, shares = topology.paths.components(topology.probe_index[probe.id])
    return shares[components == topology.component_index[component]].sum()


def counted(topology, loss_of, sent=1000, seed=0, **options):
    rng, diagnosis = np.random.default_rng(seed), Diagnosis(topology, **options)
    for probe in topology.probes:
        lost = rng.binomial(sent, min(loss_of(probe) + 0.0001, 1))
        diagnosis.observe_packets(probe.id, sent=sent, received=sent - lost)
    return diagnosis


def named(diagnosis):
    return sorted(fault.component for fault in diagnosis.faults())


@pytest.mark.parametrize("loss", [0.002, 0.02, 0.3, 1.0])
def test_a_link_is_named_with_its_rate(loss):
    covered = 0
    for seed in range(10):
        diagnosis = counted(GEANT, lambda p: loss * crosses(GEANT, p, "DE--NL"), seed=seed)
        (fault,) = diagnosis.faults()
        assert fault.component == diagnosis.suspects()[0].component == "DE--NL"
        assert fault.loss_interval[1] < 2 * fault.loss_interval[0]
        covered += fault.loss_interval[0] <= loss <= fault.loss_interval[1]
    assert covered >= 8


def test_a_router_and_two_of_its_links_are_told_apart():
    assert named(counted(GEANT, lambda p: 0.01 * crosses(GEANT, p, "DE"))) == ["DE"]
    net, links = ring(), ["r0--r1", "r1--r2"]
    assert named(counted(net, lambda p: sum(0.01 * crosses(net, p, c) for c in links))) == links


@pytest.mark.parametrize("target", ["r1", "stub"])
def test_a_policed_target_is_no_fault(target):
    assert named(counted(ring(), lambda probe: 0.05 * (probe.to == target))) == []


def test_heavy_loss_to_a_stub_is_a_fault():
    (fault,) = counted(ring(), lambda probe: 0.3 * (probe.to == "stub")).faults()
    assert (fault.component, fault.alternatives) == ("r2--stub", ("stub",))


def test_bursts_within_single_requests_are_no_fault():
    diagnosis = Diagnosis(net := ring())
    across = [probe for probe in net.probes if crosses(net, probe, "r1--r2")][:2]
    for probe in net.probes:
        for request in range(40):
            diagnosis.observe_packets(probe.id, 100, 60 if probe in across and not request else 100)
    assert named(diagnosis) == []


def test_normal_loss_is_no_fault_and_more_is():
    net = ring(normal_loss=0.01)
    assert named(counted(net, lambda p: 0.02 * crosses(net, p, "r1--r2"))) == []
    assert named(counted(net, lambda p: 0.08 * crosses(net, p, "r1--r2"))) == ["r1--r2"]


def test_loss_under_the_least_is_no_fault():
    def loss_of(probe):
        return 0.005 * crosses(GEANT, probe, "DE--NL")

    assert named(counted(GEANT, loss_of, least_loss=0.01)) == []
    assert named(counted(GEANT, loss_of, least_loss=0.004)) == ["DE--NL"]


def test_slight_loss_everywhere_is_the_background():
    assert named(counted(GEANT, lambda probe: 0.0009, sent=5000)) == []


@pytest.mark.parametrize("seed", range(5))
def test_an_agent_that_reports_nonsense_convicts_nothing_that_others_clear(seed):
    rng, liar = np.random.default_rng(seed), GEANT.agents[seed].id
    honest = [probe.agent != liar for probe in GEANT.probes]
    cleared = GEANT.paths.probe_counts(np.array(honest)) >= 3
    link = next(
        link.id
        for link in GEANT.links
        if cleared[GEANT.component_index[link.id]]
        and sum(crosses(GEANT, p, link.id) for p in GEANT.probes if p.agent == liar) >= 5
    )
    for lie in (lambda p: rng.random() ** 3), (lambda p: 0.2 * crosses(GEANT, p, link)):
        diagnosis = counted(GEANT, lambda p, lie=lie: lie(p) * (p.agent == liar))
        assert not [name for name in named(diagnosis) if cleared[GEANT.component_index[name]]]


def test_a_fault_of_one_class_says_which():
    net = ring([{"kind": "icmp"}, {"kind": "tcp", "params": {"port": 443}}])
    (fault,) = counted(net, lambda p: 0.05 * (p.kind == "tcp") * crosses(net, p, "r1--r2")).faults()
    assert (fault.component, fault.probe_class) == ("r1--r2", "tcp")
    (fault,) = counted(net, lambda p: 0.05 * crosses(net, p, "r1--r2")).faults()
    assert (fault.component, fault.probe_class) == ("r1--r2", None)


@pytest.mark.parametrize("pinned", [False, True])
def test_a_dead_equal_cost_member(pinned):
    net, rng = load_topology(TOPOLOGIES / "leaf-spine.yaml"), np.random.default_rng(1)
    link = net.links[3].id

    def loss_of(probe):
        share = crosses(net, probe, link)
        return float(rng.random() < share) if pinned else share

    (fault,) = counted(net, loss_of, sent=50).faults()
    assert link in (fault.component, *fault.alternatives) and fault.loss_ratio > 0.7


def test_following_next_probe_finds_slight_loss_and_ends():
    rng, diagnosis = np.random.default_rng(2), Diagnosis(GEANT)
    probe = next(p.id for p in GEANT.probes if crosses(GEANT, p, "DE--NL") == 1)
    diagnosis.observe_packets(probe, 200, 197)
    for _ in range(60):
        if (probe := diagnosis.next_probe()) is None:
            break
        share = crosses(GEANT, GEANT.probes[GEANT.probe_index[probe]], "DE--NL")
        diagnosis.observe_packets(probe, 200, 200 - rng.binomial(200, 0.01 * share))
    assert probe is None and named(diagnosis) == ["DE--NL"]


def test_verdicts_and_counts_are_used_together():
    paths = {"both": ["a", "b"], "again": ["a", "b"], "one": ["a"], "x": ["c"], "y": ["c"]}
    probes = [{"id": name, "path": path} for name, path in paths.items()]
    diagnosis = Diagnosis(topology_from({"version": 1, "probes": probes}))
    for probe in "both", "again":
        diagnosis.observe(probe, True)
    for probe, received in ("one", 1000), ("x", 950), ("y", 960):
        diagnosis.observe_packets(probe, 1000, received)
    assert {(f.component, f.alternatives) for f in diagnosis.faults()} == {("b", ()), ("c", ())}
    assert {suspect.component for suspect in diagnosis.suspects(2)} == {"b", "c"}


@pytest.mark.parametrize("counts", [(-1, 0), (5, -1), (5, 6), (5.5, 5), ("5", 5), (np.nan, 0)])
def test_impossible_counts_are_refused(counts):
    diagnosis = Diagnosis(GEANT)
    with pytest.raises(InputError, match=r"sent|received"):
        diagnosis.observe_packets(GEANT.probes[0].id, *counts)
    assert diagnosis.suspects() == []


def test_expected_ranks_are_those_of_the_definition():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.ones(5))
    outcomes = binom.pmf(np.arange(4)[:, None], 3, rng.random((6, 1, 5)))
    slow = [
        sum(joint[i] * (joint >= joint[i]).sum() for joint in each * chances for i in range(5))
        for each in outcomes
    ]
    assert expected_ranks(chances, outcomes) == pytest.approx(slow)


@pytest.mark.parametrize(
    ("rounds", "loss", "is_named"),
    [(range(60), 0.005, True), (range(50, 60), 0.1, True), (range(10, 30), 0.1, False)],
)
def test_the_command_pools_the_counts_since_the_onset(rounds, loss, is_named, tmp_path, capsys):
    rng, rows = np.random.default_rng(0), ["probe,time,sent,received"]
    shares = GEANT.paths.shares_of(GEANT.component_index["DE--NL"])
    for turn in range(60):
        lost = rng.binomial(10, loss * shares * (turn in rounds) + 0.0002)
        rows += [f"{p.id},{1e9 + 10 * turn},10,{10 - n}" for p, n in zip(GEANT.probes, lost)]  # noqa: B905
    (tmp_path / "results.csv").write_text("\n".join(rows))
    command = ["diagnose", str(TOPOLOGIES / "geant.yaml"), str(tmp_path / "results.csv")]
    assert main([*command, "--json"]) == 0
    faults = json.loads(capsys.readouterr().out)["faults"]
    found = [(fault["component"], fault["loss_ratio"]) for fault in faults]
    assert found == [("DE--NL", pytest.approx(loss, rel=0.3))] * is_named
    main(command)
    assert ("It loses" in capsys.readouterr().out) == is_named
