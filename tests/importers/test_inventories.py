import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faultd.errors import InputError
from faultd.formats.documents import read_document
from faultd.inputs.importers.importing import import_texts
from faultd.inputs.importers.writing import to_yaml
from faultd.topology.build import build_topology

GRAPHML = """<?xml version="1.0" encoding="utf-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="d0" for="node" attr.name="label"/>
  <key id="d1" for="node" attr.name="Latitude"/>
  <key id="d2" for="node" attr.name="Longitude"/>
  <key id="d3" for="edge" attr.name="weight"/>
  <graph edgedefault="undirected">
    <node id="0"><data key="d0">Köln</data><data key="d1">50.9</data><data key="d2">7</data></node>
    <node id="1"><data key="d0">Köln</data><data key="d1">50.9</data></node>
    <node id="2"><data key="d0">Köln-2</data></node>
    <edge id="e" source="0" target="1"><data key="d3">5.0</data></edge>
    <edge id="e" source="0" target="1"/>
    <edge source="2" target="1" sourceport="et-1" targetport="et-2"/>
    <edge source="2" target="2"/>
  </graph>
</graphml>
"""
GML = """graph [
  node [ id 0 label "K&#246;ln" Latitude 50.9 Longitude 7 ]
  node [ id 1 label "Köln" Latitude 50.9 ]
  node [ id 2 label "Köln-2" ]
  edge [ source 0 target 1 weight 5.0 ]
  edge [ source 0 target 1 ]
  edge [ source 2 target 1 source_port "et-1" target_port "et-2" ]
  edge [ source 2 target 2 ]
]
"""
LAB = """name: lab
topology:
  nodes:
    r1: {kind: linux, mgmt-ipv4: 192.0.2.1}
    010:
    sw: {kind: bridge}
  links:
    - endpoints: ["r1:eth1", "010:eth1"]
    - {type: veth, endpoints: [{node: r1, interface: eth2}, {node: sw, interface: 1}]}
    - endpoints: ["r1:eth3", "host:r1-eth3"]
    - {type: vxlan, endpoint: {node: r1, interface: eth4}}
"""
TABLE = """source,target,source_port,target_port,cost,shared_risks,source_address
ams,fra,et-1,Gi0/1,2.5,duct-1|duct-2,192.0.2.1/32
fra,ams,Gi0/1,et-1,2.5,,
ams,NO,,,,,
ams,NO,,,,,
fra,NO,1.10,,,,
"""


@pytest.mark.parametrize("text", [GRAPHML, GML, GRAPHML.encode("utf-16")], ids=range(3))
def test_a_graph_keeps_every_node_and_parallel_link(imported, text):
    result = imported(text)
    assert [node[:4] for node in result.topology.nodes] == [
        ("Köln", None, 50.9, 7),
        ("Köln-2", None, None, None),
        ("Köln-3", None, None, None),
    ]
    assert result.links == ["Köln--Köln-3", "Köln--Köln-3#2", "Köln-2:et-1--Köln-3:et-2"]
    assert result.topology.links[0].cost == (5, 5)
    assert not any("order" in warning for warning in result.topology.warnings)
    assert "renamed nodes whose name was taken: Köln-3" in result.notes
    assert "skipped links from a node to itself: Köln-2" in result.notes


def test_opposite_edges_of_a_directed_graph_are_one_link(imported):
    edges = "edge [ source 0 target 1 cost 3 ] edge [ source 1 target 0 cost 4 ]"
    [link] = imported(f"graph [ directed 1 node [ id 0 ] node [ id 1 ] {edges} ]").topology.links
    assert (link.ends, link.cost) == (("0", "1"), (3, 4))


def test_yed_labels_and_groups(imported):
    result = imported(
        '<graphml xmlns:y="y"><graph><node id="box"><graph>'
        '<node id="a"><data key="d"><y:Shape><y:NodeLabel>core\n1</y:NodeLabel></y:Shape></data>'
        '</node></graph></node><node id="b"/><edge source="a" target="b"/></graph></graphml>'
    )
    assert (result.nodes, result.links) == (["core 1", "b"], ["b--core 1"])


def test_two_graphs_do_not_share_nodes(imported):
    result = imported(GML, GRAPHML)
    assert (len(result.nodes), len(result.links)) == (6, 6)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_containerlab(imported, line_end):
    result = imported(LAB.replace("\n", line_end), flags=["--agents", "2"])
    assert result.links == ["010:eth1--r1:eth1", "r1:eth2--sw:1"]
    assert list(result.paths) == ["r1>010", "010>r1"]
    assert "skipped links that leave the lab: r1:eth3--host:r1-eth3, r1:eth4" in result.notes
    assert "left out management addresses" in result.notes


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "Our links\n\n" + TABLE.replace(",", ";").replace("2.5", "2,5").replace("source", "Source"),
        TABLE.replace("source", "a").replace("target", "z").replace(",", "\t"),
    ],
)
def test_a_table_of_links(imported, text):
    result = imported(text)
    assert result.links == ["ams:et-1--fra:Gi0/1", "NO--ams", "NO--ams#2", "NO--fra:1.10"]
    assert result.topology.links[0][2:4] == (("duct-1", "duct-2"), (2.5, 2.5))
    assert result.topology.nodes[0].address == "192.0.2.1"
    assert "kept once the links listed twice: ams:et-1--fra:Gi0/1" in result.notes


def test_tables_share_devices_by_name(imported):
    result = imported("from,to\nZ\u00fcrich,b\n", "from,to\nZu\u0308rich,B\n")
    assert result.nodes == ["Zürich", "b", "B"]
    assert "names look alike: 'b' and 'B'" in result.notes


@pytest.mark.parametrize(
    "header",
    [
        "ID,Device A,Termination A,Device B,Termination B,Status",
        "id,side_a_device,side_a_name,side_b_device,side_b_name,status",
    ],
)
def test_netbox_cables(imported, header):
    rows = "1,sw1,Gi0/1,sw2,Gi0/2,Connected\n2,sw1,Gi0/3,sw2,Gi0/4,Planned\n3,sw1,Gi0/5,,C-1,\n"
    result = imported(f"{header}\n{rows}")
    assert result.links == ["sw1:Gi0/1--sw2:Gi0/2"]
    assert "skipped planned links: line 3" in result.notes
    assert "skipped cables without a device at each end: line 4" in result.notes


def test_agents_get_ids_that_fit_a_topic(imported):
    result = imported("a,b\nx/1,x+1\n", flags=["--agents", "5"])
    assert [agent[:2] for agent in result.topology.agents] == [("x-1", "x/1"), ("x-1_", "x+1")]
    assert "placed only 2 agents" in result.notes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the file is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not a text file"),
        ("Dear colleague,\nthe links follow.\n", "GraphML, GML, a containerlab file"),
        ("version: 1\nnodes: [{id: a}]\n", "a faultd topology already"),
        (GRAPHML[:600], "the XML is cut short or broken"),
        ("<html><body/></html>", "XML, but not GraphML"),
        ('<!DOCTYPE g [<!ENTITY a "b">]><graphml/>', "XML entities are not accepted"),
        (GRAPHML.replace('target="2"', 'target="9"'), "an edge ends at '9', which is not a node"),
        (GRAPHML.replace('node id="1"', 'node id="0"'), "id is missing or given twice"),
        (GML[:-10], "the GML is cut short or broken"),
        ("graph [ ]", "the graph has no nodes"),
        ("graph [ " + "a [ " * 5000, "nested too deeply"),
        (LAB.replace('"010:eth1"', '"r2:eth1"'), "line 8: topology.links[0].endpoints[1]: unknown"),
        (LAB[: LAB.index("010:eth1")], "not valid YAML"),
        ("ID,Termination A,Termination B\n1,a,b\n", "add the columns Device A and Device B"),
        ("source,target\n", "has a header but no links"),
        ("source,target\na,b\nc", "line 3: the file ends in the middle of this row"),
        ("source,target,cost\na,b,-1\n", "line 2: cost should be above 0"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_file_is_named_with_its_cause_and_nothing_is_printed(refused, text, cause):
    message = refused(TABLE, text)
    assert "file1.txt" in message
    assert cause in message


def test_the_number_of_agents_is_positive(refused):
    assert "--agents should be 1 or more" in refused(TABLE, flags=["--agents", "0"])


@given(
    st.text(min_size=1, max_size=12) | st.sampled_from(["1e3", "null", "~", "0o7", "a: [b, c, d]"])
)
def test_any_name_survives_being_printed_and_read(name):
    text = to_yaml({"probes": [{"id": name, "path": [name, "x" * 90]}]}, [name])
    topology = build_topology(read_document(text, "printed"))
    assert topology.probes[0].id == topology.components[0].id == name


@settings(max_examples=300)
@given(st.sampled_from([GRAPHML, GML, LAB, TABLE]), st.data())
def test_a_damaged_inventory_is_imported_or_refused_with_a_message(text, data):
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.sampled_from([0, 1, 3, 10, 1000]))
    patch = data.draw(st.text(alphabet='[]<>{}"\n ,:&#;-.019aé', max_size=3))
    try:
        document, _ = import_texts([("damaged", text[:start] + patch + text[end:])], agent_count=2)
    except InputError as problem:
        assert "damaged" in str(problem)
    else:
        assert build_topology(read_document(to_yaml(document), "printed")).nodes


def test_a_link_listed_from_each_end_keeps_both_costs(imported):
    table = "Router A,Port A,Router B,Port B,OSPF cost\na,e1,b,e2,10\nb,e2,a,e1,30\n"
    [link] = imported(table).topology.links
    assert (link.ends, link.cost) == (("a", "b"), (10, 30))


@pytest.mark.parametrize(
    ("table", "note"),
    [
        ("a,b,cost\nx,y,10\ny,z,\n", "without a cost get 1, which may draw routes: y--z"),
        ("a,b,Kosten\nx,y,10\n", "columns that are not used: Kosten"),
        ("a,b\nx,y\ny,x\n", "parallel links: line 3"),
        ("a,b,ip_a\nx,y,10.0.0.1/30\nx,z,10.0.0.5/30\n", "first address, and not: 10.0.0.5"),
    ],
)
def test_what_a_table_leaves_open_is_said(imported, table, note):
    assert note in imported(table).notes


@pytest.mark.parametrize(
    "addresses",
    [
        "node,address\nx,192.0.2.1\nw,192.0.2.9\n",
        "Devices\r\n\r\nName;Site;IP Address\r\nx;A;192.0.2.1/32\r\ny;A;\u2014\r\nw;B;\r\n",
    ],
    ids=["plain", "netbox"],
)
def test_a_table_of_addresses_completes_an_inventory(imported, refused, addresses):
    result = imported("a,b\nx,y\n", addresses)
    assert [node[:2] for node in result.topology.nodes] == [("x", "192.0.2.1"), ("y", None)]
    assert "skipped names that are no node's: w" in result.notes
    assert "give it with an inventory" in refused(addresses)


@pytest.mark.parametrize(
    "inherited",
    [
        "groups: {lans: {kind: bridge}}\n  nodes: {r1: {kind: linux}, sw: {group: lans}}",
        "defaults: {kind: ovs-bridge}\n  nodes: {r1: {kind: linux}, sw: }",
        "defaults: {kind: linux}\n  groups: {g: {kind: bridge}}\n  nodes: {r1: , sw: {group: g}}",
    ],
)
def test_a_bridge_is_not_probed_wherever_its_kind_comes_from(imported, inherited):
    nodes = imported(f"topology:\n  {inherited}\n").topology.nodes
    assert [node.probed for node in nodes] == [True, False]


@pytest.mark.parametrize(
    "nodes", ["{{- range $i := seq 3 }}\n    r1:\n{{- end }}", "    r{{ .n }}:", "    r${N}:"]
)
def test_a_template_of_a_lab_is_called_one(refused, nodes):
    assert "line 3: this is a template" in refused(f"topology:\n  nodes:\n{nodes}\n")
