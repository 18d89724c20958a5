"""Given a deadline, as by Telegraf, Linux's ping sends until it has `count` replies."""

import random

import pytest

from faultd.core.engine.policy import Policy
from faultd.protocol.results import Result
from tests.support.networks import with_paths
from tests.support.timeline import Timeline

PATHS = {f"{link}{n}": f"lan {link} {link}-host{n}" for link in ("east", "west") for n in range(4)}
COUNT, MOST_SENT = 5, 10


def ping(probe, loss, rng):
    sent = received = 0
    while received < COUNT and sent < MOST_SENT:
        sent, received = sent + 1, received + (rng.random() >= loss)
    return Result(probe, sent=sent, received=received, rtt_ms=rng.gauss(5, 0.1))


def test_a_faults_loss_is_the_true_share():
    site, rng = Timeline(with_paths(PATHS, passive=True), Policy()), random.Random(0)
    for east_loss in [0] * 35 + [0.3] * 60:
        losses = {probe: east_loss * probe.startswith("east") for probe in PATHS}
        site.send("telegraf", [ping(probe, loss, rng) for probe, loss in losses.items()])
        site.run(10)
    (fault,) = site.snapshot.faults
    assert fault.component == "east"
    assert fault.loss.ratio == pytest.approx(0.3, abs=0.025)
