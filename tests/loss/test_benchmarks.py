"""The benchmarks drive the loss stage by its inner interface, which may change under them."""

import numpy as np
import pytest

from benchmarks.grey.field import Field
from benchmarks.grey.healthy import Restless
from benchmarks.grey.naming import METHODS, median_s
from faultd.topology.build import topology_from
from tests.campaign.test_cases import LINKS
from tests.support.networks import network_document

TOPOLOGY = topology_from(network_document(LINKS[:-1], "aceg", flows=2))


@pytest.mark.parametrize("method", METHODS)
def test_each_method_names_heavy_loss(method):
    quiet = Field(TOPOLOGY, 1, hunter=METHODS[method][0])
    while quiet.now_s < 30:
        quiet.step()
    busiest = np.argsort(-quiet.crosses.sum((0, 1)))[:1]
    seconds, wrong = median_s(quiet, busiest, 0.1, longest_s=60)
    assert seconds < 60 and not wrong


def test_the_healthy_network_changes_its_routes():
    field = Restless(TOPOLOGY, 1, change_every_s=100)
    while field.now_s < 290:
        field.step()
    assert field.changes == 2 and field.assignment.forwarding.avoided
