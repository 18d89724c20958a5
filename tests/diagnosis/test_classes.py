"""Faults that touch one class of probes."""

import re

import pytest

from faultd import Diagnosis
from faultd.topology.build import topology_from
from faultd.topology.classes import scopes_of
from faultd.topology.model import Probe
from tests.diagnosis.cases import across, confirmed, declared, given_all, investigate

LARGE = {"kind": "icmp", "name": "large", "params": {"size_bytes": 1472}}
WEB = {"kind": "tcp", "name": "web", "params": {"port": 443}}


def campus(*mesh):
    """An agent behind a gateway, and two switches with three hosts each."""
    links = [["desk", "gateway"], ["gateway", "east"], ["gateway", "west"]]
    links += [[side, f"{side}{n}"] for side in ("east", "west") for n in range(3)]
    return topology_from(
        {
            "version": 1,
            "nodes": [{"id": node} for node in sorted({end for ends in links for end in ends})],
            "links": [{"ends": ends} for ends in links],
            "agents": [{"id": "a", "node": "desk"}],
            "mesh": [{"kind": "icmp"}, *mesh],
        }
    )


def of_mesh(name, probes):
    return {probe for probe in probes if probe.endswith(f"/{name}")}


def test_a_class_is_one_kind_size_and_dscp():
    probes = [
        Probe("a", kind="icmp", mesh="icmp"),
        Probe("b", kind="icmp", params={"size_bytes": 56, "dscp": 0}, mesh="icmp"),
        Probe("c", kind="icmp", params={"size_bytes": 1472}, mesh="large"),
        Probe("d", kind="udp", params={"size_bytes": 900, "dscp": 46}),
        Probe("e", kind="tcp", params={"port": 22}, mesh="ssh"),
        Probe("f", kind="tcp", params={"port": 443}, mesh="web"),
    ]
    classes, scopes = scopes_of(probes)
    names = tuple(scope.name for scope in scopes if len(scope.classes) == 1)
    assert classes.tolist() == [0, 0, 1, 2, 3, 3]
    assert names == ("icmp", "large", "udp of 900 bytes with DSCP 46", "tcp")


def test_a_filter_that_stops_one_protocol_everywhere_is_one_fault():
    topology = campus(WEB)
    posterior = confirmed(topology, of_mesh("web", topology.probe_index))
    assert declared(topology, posterior) == [["agent:a", "desk", "desk--gateway", "gateway"]]
    assert scopes_of(topology.probes)[1][posterior.explanations[0].probe_class].name == "web"
    assert not len(posterior.unexplained)


def test_small_pings_do_not_vouch_for_large_ones():
    topology = campus(LARGE, WEB)
    failing = of_mesh("large", across(topology, "east--gateway"))
    asking = Diagnosis(topology)
    investigate(asking, [min(failing)], failing)
    for diagnosis in asking, given_all(topology, failing):
        (fault,) = diagnosis.faults(0.9)
        assert (fault.component, fault.probe_class) == ("east--gateway", "large")
        assert diagnosis.lying_probes() == []


@pytest.mark.parametrize("broken", ["east--gateway", "west--west1"])
def test_a_dead_link_has_no_class(broken):
    topology = campus(LARGE, WEB)
    (fault,) = given_all(topology, across(topology, broken)).faults()
    assert (fault.component, fault.probe_class) == (broken, None)


def test_a_fault_of_one_class_does_not_hide_a_cut_behind_it():
    topology = campus(LARGE, WEB)
    failing = of_mesh("large", across(topology, "east")) | across(topology, "east1")
    faults = given_all(topology, failing).faults()
    named = {(fault.component, fault.probe_class) for fault in faults}
    assert named == {("east--gateway", "large"), ("east--east1", None)}


def dual_stack_ring(*mesh):
    numbers = range(1, 7)
    return topology_from(
        {
            "nodes": [
                {"id": f"r{n}", "address": f"192.0.2.{n}", "address6": f"2001:db8::{n}"}
                for n in numbers
            ],
            "links": [{"ends": [f"r{n}", f"r{n % 6 + 1}"], "cost": 10 + n} for n in numbers],
            "agents": [{"id": f"a{n}", "node": f"r{n}"} for n in (1, 3, 5)],
            "mesh": [{"kind": "icmp"}, *mesh],
        }
    )


@pytest.mark.parametrize(
    ("mesh", "endings", "name"),
    [
        ([], r"/v6", "IPv6"),
        ([LARGE, WEB], r"/v6", "IPv6"),
        ([LARGE, WEB], r"(?<!/v6)", "IPv4"),
        ([LARGE, WEB], r"/large(/v6)?", "large"),
        ([LARGE, WEB], r"/large/v6", "IPv6 large"),
        ([LARGE, WEB], r"", None),
    ],
)
def test_a_fault_of_one_family_is_one_fault_and_says_so(mesh, endings, name):
    topology = dual_stack_ring(*mesh)
    failing = {probe for probe in across(topology, "r1--r2") if re.search(f"{endings}$", probe)}
    asking = Diagnosis(topology)
    investigate(asking, [min(failing)], failing)
    for diagnosis in asking, given_all(topology, failing):
        assert [(f.component, f.probe_class) for f in diagnosis.faults(0.9)] == [("r1--r2", name)]
        assert diagnosis.lying_probes() == []
