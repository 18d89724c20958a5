import pytest

from faultd.topology.build import topology_from
from faultd.topology.renames import renamed_components

AB = {"ends": ["a", "b"]}
NEAR = {"addresses": ["192.0.2.0", "192.0.2.1"]}
FAR = {"addresses": ["192.0.2.2", "192.0.2.3"]}
ONE, TWO = {"ports": ["1", "1"]}, {"ports": ["2", "2"]}


def network(links):
    return topology_from({"version": 1, "nodes": [{"id": "a"}, {"id": "b"}], "links": links})


@pytest.mark.parametrize(
    ("before", "after", "renames"),
    [
        ([AB], [AB | NEAR], {}),
        ([AB], [AB | ONE], {"a--b": "a:1--b:1"}),
        ([AB], [{"ends": ["b", "a"], "ports": ["7", "1"], "cost": 5}], {"a--b": "a:1--b:7"}),
        ([AB | ONE], [AB | ONE | {"id": "wave"}], {"a:1--b:1": "wave"}),
        ([AB | ONE], [AB | {"ports": ["1", "2"]}], {"a:1--b:1": "a:1--b:2"}),
        ([AB | ONE], [AB | TWO], {}),
        (
            [AB | {"ports": ["Et1", "Et2"]}],
            [AB | {"ports": ["Ethernet1", "Ethernet2"]}],
            {"a:Et1--b:Et2": "a:Ethernet1--b:Ethernet2"},
        ),
        ([AB], [AB | ONE, AB | TWO], {}),
        ([AB, AB], [AB | ONE, AB | TWO], {}),
        (
            [AB | NEAR, AB | FAR],
            [AB | ONE | FAR, AB | TWO | NEAR],
            {"a--b": "a:2--b:2", "a--b#2": "a:1--b:1"},
        ),
        (
            [AB | {"cost": 3}, AB],
            [AB | ONE, AB | TWO | {"cost": 3}],
            {"a--b": "a:2--b:2", "a--b#2": "a:1--b:1"},
        ),
    ],
)
def test_a_link_is_known_again_only_where_that_is_sure(before, after, renames):
    assert renamed_components(network(before), network(after)) == renames
