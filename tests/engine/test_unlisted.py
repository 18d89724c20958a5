"""What traces may teach of links that the file lacks."""

import pytest

from faultd.core.routing.graph import Graph
from faultd.core.routing.habits import Habits
from faultd.core.routing.hops import HopReader
from faultd.core.routing.unlisted import Sighting, Unlisted
from faultd.core.routing.ways import Forwarding
from faultd.topology.build import topology_from
from tests.support.networks import addressed, network_document

LINE = topology_from(addressed(network_document(["a-b", "b-c", "c-d", "d-e", "e-f"], "af")))
PORT = "192.0.2.1"


def read(habits, ends, hops):
    return HopReader(habits, Forwarding(habits.graph), (), ends, hops).read(True, ())


def test_traces_that_ran_together_teach_nothing_until_a_later_one_agrees():
    unlisted, sighting = Unlisted(), Sighting("a", "d", PORT)
    assert unlisted.sight(sighting, "at-a", asked_s=0, now_s=2)
    assert unlisted.sight(sighting, "at-a", asked_s=1, now_s=3)
    assert not unlisted.links
    assert not unlisted.sight(sighting, "at-a", asked_s=2, now_s=4)
    assert list(unlisted.links) == ["unlisted:a--d"]


def test_an_unknown_hop_before_the_target_is_no_router_while_it_may_be_a_neighbours_port():
    graph, index = Graph(LINE), LINE.component_index
    hops = ["192.0.2.254", PORT, LINE.nodes[index["e"]].address]
    reading = read(Habits(graph), (index["a"], index["e"]), hops)
    assert (reading.way, reading.unlisted, reading.unknown_hops) == (None, (), (PORT,))


@pytest.mark.parametrize(
    ("sender", "port", "is_new"),
    [("a", PORT, True), ("b", PORT, False), ("a", "2001:db8::1", False)],
)
def test_a_second_address_is_a_new_link_only_for_one_sender_and_family(sender, port, is_new):
    """Linux answers each sender from another port, and IPv6 may be numbered where IPv4 is not."""
    document = network_document(["a-b", "b-c", "c-d", "d-e"], "ab")
    topology = topology_from(addressed(document, unnumbered=["b--c"]))
    graph, index = Graph(topology), topology.component_index
    habits, own = Habits(graph), {node.id: node.address for node in topology.nodes}
    into_b, _, into_d, _ = (link.addresses[1] for link in topology.links)

    def unlisted(source, at_c):
        hops = ["192.0.2.254", *[into_b] * (source == "a"), at_c, into_d, own["e"]]
        return read(habits, (index[source], index["e"]), hops).unlisted

    assert unlisted("a", own["c"]) == ()
    assert unlisted(sender, port) == (Sighting("b", "c", port),) * is_new


def test_a_link_that_was_learned_from_one_end_gains_the_address_at_its_other():
    unlisted, index = Unlisted(), LINE.component_index
    for time_s in (0, 1):
        unlisted.sight(Sighting("d", "a", "192.0.2.2"), "at-f", time_s, time_s)
    habits = Habits(Graph(unlisted.added_to(LINE)))
    hops = ["192.0.2.254", PORT, LINE.nodes[index["e"]].address]
    assert read(habits, (index["a"], index["e"]), hops).unlisted == (Sighting("a", "d", PORT),)


def test_a_way_may_cross_one_switch_twice():
    document = addressed(network_document(["a-lan", "b-lan", "c-lan"], "ac"))
    for link in document["links"]:
        link["addresses"][1] = None
    topology = topology_from(document)
    graph, index = Graph(topology), topology.component_index
    hops = ["192.0.2.254", topology.links[1].addresses[0], topology.nodes[index["c"]].address]
    way = read(Habits(graph), (index["a"], index["c"]), hops).way
    assert [graph.end_names[arc][1] for arc, _ in way] == ["lan", "b", "lan", "c"]


def test_a_learned_router_that_proves_to_be_a_port_is_forgotten():
    unlisted = Unlisted()
    for each in (Sighting("a", PORT, None), Sighting(PORT, "e", None), Sighting("a", "d", PORT)):
        for time_s in (0, 1):
            unlisted.sight(each, "at-a", time_s, time_s)
    assert [link.id for link in unlisted.added_to(LINE).links[5:]] == ["unlisted:a--d"]


def test_one_agents_inventions_leave_room_for_what_another_finds():
    unlisted = Unlisted()
    for number in range(1000):
        unlisted.sight(Sighting("a", f"10.0.{number // 256}.{number % 256}", None), "at-a", 0, 1)
    for time_s in (1, 2):
        unlisted.sight(Sighting("f", "b", PORT), "at-f", time_s, time_s)
    assert list(unlisted.links) == ["unlisted:b--f"]
