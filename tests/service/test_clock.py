"""The daemon's clock beside a system's clock that the test steps."""

import json

import pytest

from faultd.core.incidents.casebook import told
from faultd.core.incidents.wording import lasted_s
from faultd.service.clock import FOLLOW_AFTER_S, Clock, Reading
from faultd.service.replication.ledger import shifted
from tests.oncall.incidents import NOW_S, record

YEAR_S = 365 * 86_400
STEPS_S = (2 * YEAR_S, 25 * 3600, -300, -50 * YEAR_S)


class Host:
    def __init__(self, step_s=0):
        self.elapsed_s, self.step_s, self.may_follow = 0, step_s, True
        self.clock = Clock(read=self.read)

    def read(self):
        return Reading(self.elapsed_s, self.elapsed_s, NOW_S + self.elapsed_s + self.step_s)

    def run(self, seconds):
        """Returns the steps that were followed."""
        followed = []
        for _ in range(int(seconds) // 10):
            self.elapsed_s += 10
            followed.append(self.clock.review(lambda _: self.may_follow))
        return [step_s for step_s in followed if step_s]

    def restart(self, away_s, *, reboot=False):
        stored = json.loads(self.clock.document()) | ({"boot": "earlier"} if reboot else {})
        self.elapsed_s += away_s
        self.clock = Clock(json.dumps(stored).encode(), self.read)

    @property
    def error_s(self):
        return self.clock.now().unix_s - NOW_S - self.elapsed_s


@pytest.mark.parametrize("step_s", STEPS_S)
def test_a_passing_step_is_ignored_even_across_a_restart(step_s):
    host = Host()
    host.run(3600)
    host.step_s = step_s
    assert (host.run(70), host.error_s, host.clock.step_s) == ([], 0, step_s)
    host.restart(5)
    assert (host.run(70), host.error_s, host.clock.away_s) == ([], 0, 5)
    host.step_s = 0
    assert (host.run(3600), host.error_s, host.clock.step_s) == ([], 0, 0)


@pytest.mark.parametrize("step_s", STEPS_S)
def test_a_lasting_step_is_followed_and_ages_nothing(step_s):
    host = Host()
    host.run(3600)
    host.step_s, host.may_follow = step_s, False
    assert host.run(2 * FOLLOW_AFTER_S) == []
    host.may_follow = True
    assert (host.run(3600), host.error_s) == ([step_s], step_s)
    assert host.clock.aged_unix_s() < NOW_S + 2 * host.elapsed_s


def test_a_boot_in_the_wrong_year_forgets_nothing_and_never_goes_back():
    host = Host()
    host.run(3600)
    host.step_s = -50 * YEAR_S
    host.restart(100, reboot=True)
    assert host.error_s == -100
    host.step_s = 2 * YEAR_S
    host.restart(100, reboot=True)
    host.run(3600)
    assert host.clock.aged_unix_s() < NOW_S + 2 * host.elapsed_s


def test_ageing_begins_once_the_clock_is_right_and_makes_up_for_a_stop():
    host = Host(step_s=2 * YEAR_S)
    host.run(60)
    host.step_s = 0
    host.run(3 * FOLLOW_AFTER_S)
    assert host.clock.aged_unix_s() == NOW_S + host.elapsed_s
    host.restart(3600)
    host.run(3600)
    assert host.clock.aged_unix_s() == NOW_S + host.elapsed_s


@pytest.mark.parametrize("step_s", STEPS_S)
def test_an_open_incident_moves_with_the_clock(step_s):
    fault = told("opened", record().incident, NOW_S - 98)
    moved = shifted(fault, step_s)
    assert lasted_s(moved, NOW_S + step_s) == lasted_s(fault, NOW_S) == 100
    assert (moved.id, moved.timeline[0].time) == (fault.id, moved.declared_unix_s)
