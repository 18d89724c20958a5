from itertools import product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

from faultd.service.web.layout.choice import lay_out
from faultd.topology.model import Link, Node, Topology
from tests.view.networks import geant


def layout_of(edges, lone=(), degrees=None):
    names = dict.fromkeys([*(end for edge in edges for end in edge), *lone])
    nodes = tuple(Node(str(name), None, *(degrees or {}).get(name, ())) for name in names)
    links = tuple(Link(f"{a}--{b}", (str(a), str(b))) for a, b in edges)
    layout = lay_out(Topology((), (), None, nodes, links))
    return layout.kind, {node.id: at for node, at in zip(layout.nodes, layout.places, strict=True)}


def rows(places):
    """From the top down, the first letters of the names in each row."""
    heights = sorted({y for _, y in places.values()})
    return ["".join({n[0] for n, (_, y) in places.items() if y == height}) for height in heights]


LEAF_SPINE = [(f"leaf{a}", f"spine{b}") for a, b in product(range(12), range(3))]
HOSTS = [(f"host{n}", f"leaf{n // 2}") for n in range(20)]
PEERS = [(f"leaf{n}", f"leaf{n + 1}") for n in range(0, 12, 2)]
FAT_TREE = [
    edge
    for pod, a, b in product(range(6), range(3), range(3))
    for edge in [(f"edge{pod}.{a}", f"agg{pod}.{b}"), (f"agg{pod}.{a}", f"core{a}.{b}")]
]
# Two pods of two leaves and two spines, in which no spine has a twin.
SMALL_CLOS = [
    edge
    for pod, a, b in product(range(2), range(2), range(2))
    for edge in [(f"leaf{2 * pod + a}", f"spine{pod}.{b}"), (f"spine{pod}.{b}", f"top{b}")]
]


@pytest.mark.parametrize(
    ("edges", "expected"),
    [
        (LEAF_SPINE, "sl"),
        (LEAF_SPINE[1:], "sl"),
        (LEAF_SPINE + PEERS, "sl"),
        (LEAF_SPINE + HOSTS, "slh"),
        (FAT_TREE, "cae"),
        (SMALL_CLOS, "tsl"),
        (SMALL_CLOS + [(f"host{n}", f"leaf{n}") for n in range(4)], "tslh"),
    ],
)
def test_a_fabric_is_drawn_in_rows(edges, expected):
    kind, places = layout_of(edges)
    assert (kind, rows(places)) == ("layered", list(expected))


def test_leaves_stand_in_natural_order():
    _, places = layout_of(LEAF_SPINE)
    assert np.all(np.diff([places[f"leaf{n}"][0] for n in range(12)]) > 0)


@pytest.mark.parametrize(
    "graph",
    [nx.cycle_graph(12), nx.grid_2d_graph(6, 6), nx.balanced_tree(3, 3), nx.grid_2d_graph(30, 25)],
)
def test_other_networks_are_drawn_by_their_distances(graph):
    kind, places = layout_of(list(graph.edges))
    drawn = pdist([places[str(node)] for node in graph])
    hops = squareform(
        [[row[j] for j in graph] for _, row in nx.all_pairs_shortest_path_length(graph)]
    )
    assert kind == "free"
    assert np.corrcoef(drawn, hops)[0, 1] > 0.75
    assert drawn.min() > 0.3


def test_the_order_of_the_file_changes_nothing():
    edges = list(nx.connected_watts_strogatz_graph(40, 4, 0.2, seed=1).edges)
    (_, first), (_, second) = layout_of(edges), layout_of([edge[::-1] for edge in edges[::-1]])
    assert all(np.allclose(first[name], second[name]) for name in first)


def test_coordinates_are_kept():
    layout = lay_out(geant())
    lisbon = layout.places[[node.id for node in layout.nodes].index("PT")]
    assert layout.kind == "geographic"
    assert lisbon == pytest.approx([-9.1, -42.1], abs=0.2)


def test_the_pacific_stays_whole_and_a_node_without_coordinates_goes_between():
    degrees = {"tokyo": (35, 140), "seattle": (47, -122)}
    _, places = layout_of([("tokyo", "buoy"), ("buoy", "seattle")], degrees=degrees)
    assert [places[name][0] for name in ("tokyo", "buoy", "seattle")] == [140, 189, 238]


def test_the_globe_is_cut_where_no_link_crosses_though_the_atlantic_is_wider():
    longitudes = {"nyc": -74, "lon": 0, "dxb": 55, "sin": 104, "akl": 175, "hnl": -158, "lax": -118}
    links = [
        ("lax", "nyc"),
        ("nyc", "lon"),
        ("lon", "dxb"),
        ("dxb", "sin"),
        ("sin", "akl"),
        ("hnl", "lax"),
    ]
    _, places = layout_of(links, degrees={name: (9, lon) for name, lon in longitudes.items()})
    assert max(abs(places[a][0] - places[b][0]) for a, b in links) < 80


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 7), st.integers(8, 12))),
    st.dictionaries(st.integers(0, 12), st.sampled_from([(0, 0), (90, 180), (89, -180), (50, 8)])),
)
def test_every_node_gets_a_place_of_its_own(edges, degrees):
    _, places = layout_of(edges, lone=[0, *degrees], degrees=degrees)
    assert np.isfinite(list(places.values())).all()
    assert np.all(pdist(list(places.values())) > 1e-3)
