import math
import subprocess
import sys
from pathlib import Path

import pytest

from faultd import InputError, load_topology
from faultd.formats.documents import read_document
from faultd.topology import build, catalogue, routing
from faultd.topology.build import build_topology
from faultd.topology.mesh import Mesh
from faultd.topology.schema import TopologyFile

TRIANGLE = """\
version: 1
nodes:
  - {id: ams, address: 192.0.2.1, labels: {floor: 01}}
  - {id: fra, address: 192.0.2.2}
  - {id: par}
links:
  - {ends: [fra, ams]}
  - {ends: [fra, par]}
  - {ends: [ams, par]}
agents:
  - {id: ams-1, node: ams}
"""
TWO_AGENTS = TRIANGLE + "  - {id: par-1, node: par, address: '2001:db8::3'}\n"


def load(text):
    return build_topology(read_document(text, "t.yaml"))


def edited(old, new, text=TRIANGLE):
    assert old in text
    return load(text.replace(old, new))


def path(topology, probe):
    row = topology.shares[[topology.probe_index[probe]]].toarray()[0]
    return {c.id: share for c, share in zip(topology.components, row, strict=True) if share}


def probe(topology, name):
    return topology.probes[topology.probe_index[name]]


def states(topology):
    return {c.id: c.state for c in topology.components if c.state != "active"}


def test_an_agent_pings_every_other_node():
    topology = load(TRIANGLE)
    assert [p[:4] for p in topology.probes] == [
        ("ams-1>fra", "ams-1", "icmp", "192.0.2.2"),
        ("ams-1>par", "ams-1", "icmp", None),
    ]
    assert path(topology, "ams-1>fra") == {"ams": 1, "fra": 1, "ams--fra": 1, "agent:ams-1": 1}
    assert topology.components[0].labels == {"floor": "01"}
    assert topology.warnings == ()


@pytest.mark.parametrize(
    ("old", "new", "probes"),
    [
        ("node: ams}", "node: ams, targets: [par]}", ["ams-1>par"]),
        ("node: ams}", "node: ams, targets: [ams]}", ["ams-1>ams"]),
        ("node: ams}", "node: ams, targets: []}", []),
        ("{id: par}", "{id: par, probe: false}", ["ams-1>fra"]),
        ("{id: par}", "{id: par}\n  - {id: island}", ["ams-1>fra", "ams-1>par"]),
    ],
)
def test_which_nodes_are_probed(old, new, probes):
    assert list(edited(old, new).probe_index) == probes


def test_targets_that_get_no_probe_are_warned_of():
    text = TRIANGLE.replace("{id: par}", "{id: par, probe: false}\n  - {id: island}")
    assert edited("node: ams}", "node: ams, targets: [fra, par, island]}", text).warnings == (
        "par is a target of ams-1, but `probe: false` spares it",
        "no links lead from the agent ams-1 to its targets island",
    )


def test_links_are_named_by_their_sorted_ends_and_ports():
    more = "links:\n  - {ends: [fra, ams], ports: [et-7, et-1]}\n  - {ends: [ams, fra]}\n"
    topology = edited("links:\n", more)
    assert [link.id for link in topology.links][:3] == [
        "ams:et-1--fra:et-7",
        "ams--fra",
        "ams--fra#2",
    ]
    assert "ams--fra#2 depends on the file's order" in topology.warnings[0]


def test_each_direction_takes_its_own_cheapest_route():
    crossed = path(edited("[fra, ams]", "[fra, ams], cost: [100, 1]"), "ams-1>fra")
    assert crossed == dict.fromkeys(
        ["ams", "fra", "par", "ams--fra", "fra--par", "ams--par", "agent:ams-1"], 1
    )


def test_decimal_costs_tie_exactly():
    text = TRIANGLE.replace("[fra, ams]", "[fra, ams], cost: 0.3")
    text = text.replace("[fra, par]", "[fra, par], cost: 0.1")
    assert path(edited("[ams, par]", "[ams, par], cost: 0.2", text), "ams-1>fra")["par"] == 0.75


def test_the_highest_costs_do_not_overflow():
    text = TRIANGLE.replace("]}", "], cost: 1e12}")
    assert "par" in path(edited("[fra, ams]", "[fra, ams], state: drained", text), "ams-1>fra")


def test_a_nodes_links_and_agents_share_its_maintenance():
    topology = edited("{id: ams,", "{id: ams, state: maintenance,")
    assert set(states(topology)) == {"ams", "ams--fra", "ams--par", "agent:ams-1"}
    assert "ams--fra" in path(topology, "ams-1>fra")


def test_routes_go_round_a_drained_link():
    crossed = path(edited("[fra, ams]", "[fra, ams], state: drained"), "ams-1>fra")
    assert "par" in crossed
    assert "ams--fra" not in crossed


def test_a_drained_node_is_probed_but_carries_nothing_else():
    text = TRIANGLE.replace("[fra, ams]", "[fra, ams], cost: 1000")
    topology = edited("{id: par}", "{id: par, state: drained}", text)
    assert "par" not in path(topology, "ams-1>fra")
    assert "par" in path(topology, "ams-1>par")


def test_a_shared_risk_is_described_under_components():
    text = TRIANGLE + "components: [{id: duct, prior: 5, state: drained}]"
    topology = edited("[fra, ams]", "[fra, ams], shared_risks: [duct]", text)
    assert topology.components[topology.component_index["duct"]][1:3] == ("shared_risk", 5)
    assert "ams--fra" not in path(topology, "ams-1>fra")


def test_the_mesh_sends_other_kinds():
    topology = load(
        TWO_AGENTS + "mesh:\n"
        "  - {kind: icmp, name: voice, params: {dscp: 46, timeout_s: 0.50}, agents: [par-1]}\n"
        "  - {kind: http, target: 'http://{address}/{node}', targets: [fra], max_rtt_ms: 9}\n"
    )
    assert list(topology.probe_index) == [
        *("ams-1>fra/http", "par-1>ams/voice", "par-1>fra/voice", "par-1>fra/http")
    ]
    assert probe(topology, "par-1>ams/voice").params == {"dscp": 46, "timeout_s": 0.5}
    web = probe(topology, "ams-1>fra/http")
    assert (web.kind, web.target, web.max_rtt_ms) == ("http", "http://192.0.2.2/fra", 9)


def test_udp_flows_go_to_peers_from_fixed_ports():
    topology = load(TWO_AGENTS + "mesh: [{kind: udp, flows: 2}]")
    assert [(p.id, p.target, p.params["source_port"]) for p in topology.probes] == [
        ("ams-1>par-1/udp-1", "2001:db8::3", 21500),
        ("ams-1>par-1/udp-2", "2001:db8::3", 21501),
        ("par-1>ams-1/udp-1", "192.0.2.1", 21500),
        ("par-1>ams-1/udp-2", "192.0.2.1", 21501),
    ]
    crossed = {"ams", "par", "ams--par", "agent:ams-1", "agent:par-1"}
    assert set(path(topology, "ams-1>par-1/udp-1")) == crossed


def test_paths_define_the_components_where_none_is_declared():
    topology = load(
        "probes:\n"
        "  - {id: a, path: [x, y, x], valid_for_s: forever, model: radio}\n"
        "  - {id: b, agent: office, path: {y: 1, z: 0.25, X: 1}, passive: true, valid_for_s: 90}\n"
    )
    assert path(topology, "a") == {"x": 1, "y": 1}
    assert path(topology, "b") == {"y": 1, "z": 0.25, "X": 1}
    assert [(p.valid_for_s, p.model, p.passive) for p in topology.probes] == [
        (math.inf, "radio", False),
        (90, None, True),
    ]
    assert [agent.id for agent in topology.agents] == ["office"]
    assert topology.warnings == ("'x' and 'X' are two components",)


def test_to_adds_the_route_to_the_path():
    topology = load(
        TWO_AGENTS + "components: [{id: web}]\nprobes:\n"
        "  - {id: one, agent: par-1, to: fra, path: {web: 0.5, fra: 0.5}}\n"
        "  - {id: two, path: [web]}\n"
        "  - {id: three, agent: ams-1, to: ams, kind: tcp}\n"
    )
    assert path(topology, "one") == {
        "par": 1,
        "fra": 1,
        "fra--par": 1,
        "agent:par-1": 1,
        "web": 0.5,
    }
    assert path(topology, "two") == {"web": 1}
    assert path(topology, "three") == {"ams": 1, "agent:ams-1": 1}
    assert probe(topology, "one")[2:4] == ("icmp", "192.0.2.2")


def test_a_listed_probe_replaces_the_computed_one_of_its_id():
    topology = load(TRIANGLE + "probes: [{id: ams-1>fra, agent: ams-1, to: fra, max_rtt_ms: 20}]")
    assert len(topology.probes) == 2
    assert probe(topology, "ams-1>fra").max_rtt_ms == 20


def test_an_agent_that_is_nearly_a_declared_one_is_warned_of():
    [warning] = load(TRIANGLE + "probes: [{id: x, agent: ams1, path: [ams]}]").warnings
    assert "did you mean 'ams-1'?" in warning


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("version: 1", "version: 2\nnovelty: 1", "line 1: version: version 2 is newer than 1"),
        ("nodes:", "node:", "line 2: node: unknown key 'node'; did you mean 'nodes'?"),
        ("{id: par}", "{id: fra}", "line 5: nodes[2].id: the id 'fra' is taken by another node"),
        ("{id: par}", "par", "line 5: nodes[2]: should be keys with values, not text"),
        ("{id: par}", "{id: ''}", "nodes[2].id: should not be empty"),
        ("{id: par}", "{id: }", "line 5: nodes[2]: needs the key 'id'"),
        ("{id: par}", "{id: par, prior: 0}", "prior: should be greater than 0"),
        ("{id: par}", "{id: par, prior: NaN}", "prior: should be a finite number"),
        ("{id: par}", "{id: par, lat: 91}", "lat: should be less than or equal to 90"),
        ("{id: par}", "{id: par, state: maintainance}", "did you mean 'maintenance'?"),
        ("192.0.2.2", "192.0.2.2/24", "with no prefix length: 192.0.2.2"),
        ("[fra, par]", "[fra, pra]", "line 8: links[1].ends[1]: unknown node 'pra'; did you mean"),
        ("[fra, par]", "[fra, fra]", "line 8: links[1].ends: both ends are 'fra'"),
        ("[fra, par]", "[fra]", "links[1].ends: should have at least 2 items"),
        ("[fra, par]", "[fra, par], cost: 0", "line 8: links[1].cost: should be greater"),
        ("[fra, par]", "[fra, par], id: ams", "the id 'ams' is taken by another node"),
        ("[fra, par]", "[fra, par], shared_risks: [ams]", "'ams' is taken by another node"),
        ("id: ams-1", "id: ams/1", "line 11: agents[0].id: an agent's id is part of an MQTT topic"),
        ("node: ams", "node: AMS", "agents[0].node: unknown node 'AMS'; did you mean 'ams'?"),
        ("node: ams", "node: ams, targets: [zzz]", "unknown node 'zzz'; add it to `nodes`"),
    ],
)
def test_a_wrong_network_is_refused_with_the_place_and_the_fix(old, new, expected):
    with pytest.raises(InputError) as caught:
        edited(old, new)
    assert str(caught.value).startswith("t.yaml, line ")
    assert expected in str(caught.value)


@pytest.mark.parametrize(
    ("added", "expected"),
    [
        ("probes: [{id: x}]", "probes[0]: needs a `path`"),
        ("probes: [{id: x, path: []}]", "probes[0]: needs a `path`"),
        ("probes: [{id: x, path: ams}]", "probes[0].path: should be a list"),
        ("probes: [{id: x, path: [fra--ams]}]", "unknown component 'fra--ams'; did you mean"),
        ("probes: [{id: x, path: {ams: 1.5}}]", "path.ams: should be less than or equal to 1"),
        ("probes: [{id: x, path: [ams]}, {id: x, path: [fra]}]", "taken by another probe"),
        ("probes: [{id: x, to: fra}]", "`to` needs an `agent`"),
        ("probes: [{id: x, to: fra, agent: ams1}]", "did you mean 'ams-1'?"),
        ("probes: [{id: x, to: frb, agent: ams-1}]", "did you mean 'fra'?"),
        ("probes: [{id: x, path: [ams], valid_for_s: 5m}]", "seconds above 0, or `forever`"),
        ("mesh: [{kind: tcp}, {kind: tcp, passive: true}]", "mesh[1]: two probes would be called"),
        ("mesh: [{kind: tcp, flows: 2}]", "only `kind: udp` has flows"),
        ("mesh: [{kind: udp, flows: 2, params: {source_port: 65535}}]", "params.source_port"),
        ("mesh: [{agents: [ams]}]", "unknown agent 'ams'; did you mean 'ams-1'?"),
    ],
)
def test_a_wrong_probe_is_refused_with_the_place_and_the_fix(added, expected):
    with pytest.raises(InputError) as caught:
        load(TRIANGLE + added)
    assert str(caught.value).startswith("t.yaml, line 12: ")
    assert expected in str(caught.value)


def test_data_from_a_caller_is_left_as_it_was():
    data = {"probes": [{"id": True, "path": ["a"], "passive": None}]}
    assert build.topology_from(data).probes[0].id == "true"
    assert data == {"probes": [{"id": True, "path": ["a"], "passive": None}]}


def test_a_probe_to_a_node_out_of_reach_is_refused():
    text = TRIANGLE + "probes: [{id: x, agent: ams-1, to: island}]"
    with pytest.raises(InputError, match="no links lead from 'ams-1' to 'island'"):
        edited("{id: par}", "{id: par}\n  - {id: island}", text)


@pytest.mark.parametrize("text", ["", "# nothing\n", "version: 1", "{}", "probes: []"])
def test_an_empty_topology_is_refused(text):
    with pytest.raises(InputError, match="the topology is empty"):
        load(text)


@pytest.mark.parametrize(
    ("module", "limit", "text"),
    [
        (build, "MAX_MESH_PROBES", TWO_AGENTS),
        (catalogue, "MAX_PROBES", TWO_AGENTS),
        (build, "MAX_PROBES", "probes: [{}, {}, {}, {}]"),
        (build, "MAX_COMPONENTS", TRIANGLE),
        (build, "MAX_COMPONENTS", "probes: [{id: p, path: [a, b, c, d]}]"),
        (build, "MAX_CROSSINGS", "probes: [{id: p, path: [a, b, c, d]}]"),
        (catalogue, "MAX_CROSSINGS", TRIANGLE),
        (routing, "MAX_CROSSINGS", TRIANGLE),
    ],
)
def test_size_is_limited(monkeypatch, module, limit, text):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(InputError, match="more than the limit"):
        load(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    file = tmp_path / "t.yaml"
    file.write_bytes(TRIANGLE.replace("par", "São Paulo").replace("\n", "\r\n").encode(encoding))
    assert list(load_topology(file).probe_index) == ["ams-1>fra", "ams-1>São Paulo"]


@pytest.mark.parametrize("name", ["abilene", "geant", "leaf-spine", "network"])
def test_an_agent_knows_the_targets_that_it_will_be_asked_for(name):
    file = Path("topologies", f"{name}.yaml")
    topology = load_topology(file)
    entries = read_document(file.read_text(), str(file)).validate(TopologyFile)
    mesh = Mesh(entries)
    for agent in entries.agents:
        asked = [probe.target for probe in topology.probes if probe.agent == agent.id]
        planned = ((series, far) for series in mesh.series for far in series.far_ends_of(agent))
        assert [far.target for series, far in planned for _ in series.flows] == asked


def test_an_agent_reads_the_file_without_the_heavy_libraries():
    code = (
        "import sys, faultd.formats.documents, faultd.topology.mesh;"
        "print({'numpy', 'scipy', 'networkx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
