"""Probes of services that take their paths from traces."""

import json

import pytest

from faultd import InputError
from faultd.agent.configuration import load_configuration
from faultd.agent.settings import AgentSettings
from faultd.inputs.importers.traced import Trace, traced_document
from faultd.protocol.targets import Target
from faultd.topology.build import topology_from
from tests.diagnosis.cases import across, given_all
from tests.topology.test_mesh import path_of

SHOP = {"id": "shop", "kind": "http", "target": "https://Shop.example/health"}


def branches(*more):
    traces = [
        Trace(site, host, [[gateway], ["198.51.100.1"], [address]], target_address=address)
        for site, gateway in (("north", "10.1.0.1"), ("south", "10.2.0.1"))
        for host, address in (("shop.example", "203.0.113.9"), ("192.0.2.53", "192.0.2.53"))
    ]
    document = traced_document(traces).document
    return document | {"probes": [*document["probes"], *more]}


def test_a_probe_takes_its_agents_trace_to_the_same_host():
    dns = {"id": "resolve", "agent": "south", "kind": "dns", "target": "192.0.2.53"}
    topology = topology_from(branches(dns))
    traced = path_of(topology, "south>192.0.2.53")
    assert path_of(topology, "resolve") == traced | {"dns:192.0.2.53": 1}


def test_every_site_runs_a_probe_without_an_agent_and_a_failing_service_is_named(tmp_path):
    topology = topology_from(branches(SHOP))
    assert across(topology, "http:shop.example") == {"north>shop", "south>shop"}
    (fault,) = given_all(topology, {"north>shop", "south>shop"}).faults()
    assert fault.component == "http:shop.example"
    (file := tmp_path / "t.json").write_text(json.dumps(branches(SHOP)))
    allowed = load_configuration(AgentSettings(id="south", topology=file)).allowed
    assert allowed.allows(Target("shop.example", 443))


def test_a_host_that_is_a_node_is_routed_to():
    network = {
        "nodes": [{"id": "a"}, {"id": "web", "aliases": ["shop.example"]}],
        "links": [{"ends": ["a", "web"]}],
        "agents": [{"id": "x", "node": "a"}],
    }
    topology = topology_from(network | {"probes": [SHOP]})
    assert path_of(topology, "x>shop") == path_of(topology, "x>web") | {"http:shop.example": 1}


def test_a_host_that_was_never_traced_is_refused():
    with pytest.raises(InputError, match=r"probes\[4\]: .*no trace leads from west to shop"):
        topology_from(branches(SHOP | {"agent": "west"}))
