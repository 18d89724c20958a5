from collections import deque

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultd.core.engine.instant import Instant
from faultd.protocol.replicas import Heartbeat
from faultd.service.replication.election import SILENCE_S, Election

TICK_S = 0.05


class Domain:
    """Replicas behind a broker, on a simulated clock. A deaf replica's messages wait for it."""

    def __init__(self):
        self.time_s = 0.0
        self.replicas, self.inboxes, self.offsets_s = {}, {}, {}
        self.frozen, self.deaf = set(), set()

    def now(self, name):
        return Instant(self.time_s, self.time_s + self.offsets_s[name])

    def join(self, name, offset_s=0.0):
        self.replicas[name], self.inboxes[name] = Election(name), deque()
        self.offsets_s[name] = offset_s
        self.replicas[name].listen(self.now(name))

    def leave(self, name, *, with_will):
        del self.replicas[name], self.inboxes[name]
        if with_will:
            self.publish(Heartbeat(instance=name, role="gone"))

    def publish(self, heartbeat):
        for inbox in self.inboxes.values():
            inbox.append(heartbeat)

    def run(self, seconds):
        """Returns everyone who led meanwhile."""
        led = set()
        for _ in range(round(seconds / TICK_S)):
            self.time_s += TICK_S
            for name in sorted(self.replicas.keys() - self.frozen):
                election, now = self.replicas[name], self.now(name)
                if election.decide(now) == "leading":
                    led.add(name)
                if now.steady_s >= election.next_beat_s:
                    self.publish(election.beat(now))
                while self.inboxes[name] and name not in self.deaf:
                    election.hear(now, self.inboxes[name].popleft())
        return led


def led_by_b_with_follower_a():
    domain = Domain()
    domain.join("b")
    assert domain.run(1) == {"b"}
    domain.join("a", offset_s=-3600)
    assert domain.run(10) == {"b"}
    return domain


def test_a_follower_takes_over_at_the_leaders_last_will():
    domain = led_by_b_with_follower_a()
    domain.leave("b", with_will=True)
    assert domain.run(2 * TICK_S) == {"a"}


@pytest.mark.parametrize("out_of_step_s", [0, 0.25, 0.5, 0.75])
@pytest.mark.parametrize("after_s", [0, 0.25, 0.5, 0.75])
def test_a_frozen_leader_is_replaced_and_follows_though_it_thaws_at_once(after_s, out_of_step_s):
    domain = led_by_b_with_follower_a()
    domain.replicas["a"].next_beat_s += out_of_step_s
    domain.run(after_s)
    domain.frozen.add("b")
    assert domain.run(SILENCE_S - 1.5) == set()
    assert any(domain.run(TICK_S) for _ in range(round(3 / TICK_S)))
    domain.frozen.clear()
    assert domain.run(10) == {"a"}


def test_a_backlog_is_not_the_leaders_death():
    domain = led_by_b_with_follower_a()
    domain.deaf.add("a")
    assert domain.run(30) == {"b"}
    assert 28 < domain.replicas["a"].lag_s(domain.time_s) <= 30
    domain.deaf.clear()
    assert domain.run(10) == {"b"}
    assert domain.replicas["a"].lag_s(domain.time_s) == 0


def test_a_daemon_that_is_denied_the_topic_goes_ahead_alone():
    domain = Domain()
    domain.join("a")
    domain.deaf.add("a")
    assert domain.run(SILENCE_S + 1) == {"a"}
    assert not domain.replicas["a"].hears_itself


@given(st.lists(st.tuples(st.sampled_from(["join", "exit", "vanish", "freeze"]), st.floats(0, 6))))
def test_whatever_happened_one_leader_remains(script):
    domain = Domain()
    domain.join("first")
    for number, (action, seconds) in enumerate(script[:8]):
        oldest = next(iter(domain.replicas))
        if action == "join":
            domain.join(str(number), offset_s=3600 * (number % 3 - 1))
        elif action == "freeze":
            domain.frozen ^= {oldest}
        elif len(domain.replicas) > 1:
            domain.leave(oldest, with_will=action == "exit")
        domain.run(seconds)
    domain.frozen.clear()
    domain.run(2 * SILENCE_S)
    assert len(domain.run(5)) == 1
