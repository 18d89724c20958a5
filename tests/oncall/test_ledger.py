"""Two replicas' accounts of an incident, and the messages that each would send."""

from dataclasses import replace
from types import SimpleNamespace

from faultd.core.incidents.casebook import told
from faultd.core.incidents.record.record import Record
from faultd.core.incidents.reports.availability import Span
from faultd.service.metrics.instruments import Instruments
from faultd.service.notify.announcer import Announcer
from faultd.service.notify.notifier import Notifier
from faultd.service.notify.outbox import Outbox
from faultd.service.notify.receivers import make_receivers
from faultd.service.replication.ledger import Ledger
from faultd.service.replication.shared import Shared
from tests.oncall.incidents import NOW_S, record

(WEBHOOK,) = make_receivers(["http://127.0.0.1:9/"])
FAULT = told("opened", record(started=NOW_S).incident, NOW_S + 2)


def closed(fault, after_s, reason="repaired"):
    at_s = NOW_S + after_s
    ending = {"ended_unix_s": at_s, "closed_unix_s": at_s + 2, "close_reason": reason}
    return told("closed", replace(fault, **ending), at_s + 2)


class Replica:
    def __init__(self):
        self.shared, self.record = Shared(), Record(FAULT)
        self.ledger = Ledger(self.shared, lambda fault: replace(self.record, incident=fault))
        self.outbox = Outbox(self.shared)
        notifier = Notifier(self.outbox, Instruments("faultd"), lambda _: True, tuple)
        notifier.configure([WEBHOOK])
        self.announcer = Announcer(self.shared, self.ledger, notifier)

    def lead(self, incident, after_s):
        """Its engine has just told the incident's last event. Returns what it publishes."""
        snapshot = SimpleNamespace(faults=[incident], past_incidents=[], unix_s=NOW_S + after_s)
        events = self.ledger.enter(incident.timeline[-1:], lambda: snapshot)
        self.see(incident, after_s)
        return [event.type for event in events]

    def see(self, incident, after_s):
        self.record = replace(self.record, incident=incident)
        self.record = self.announcer.tell(self.record, [], NOW_S + after_s)

    def hear(self, other):
        self.shared.take(other.shared.essentials())

    def send(self):
        messages = list(self.outbox.waiting_for(WEBHOOK))
        for message in messages:
            self.outbox.mark_told(WEBHOOK, message)
        return [message.id for message in messages]


def test_a_fault_that_outlasts_a_window_pages_again_as_the_same_incident():
    leader, away = Replica(), Replica()
    leader.lead(FAULT, 10)
    leader.lead(paused := closed(FAULT, 60, "maintenance"), 62)
    assert leader.send() == ["f1-first", "f1-last"]
    away.hear(leader)
    assert away.ledger.open_faults([FAULT]) == []

    resumed = replace(paused, closed_unix_s=None, ended_unix_s=None, close_reason=None)
    again = told("opened", resumed, NOW_S + 900)
    assert leader.lead(again, 900) == ["opened"]
    leader.hear(away)  # which still has it closed
    assert leader.send() == ["f1-2-first"]
    away.hear(leader)
    assert away.ledger.settle([], {"a--b"}, NOW_S + 910) == [again]
    away.see(again, 910)
    away.lead(closed(again, 1000), 1002)
    assert away.send() == ["f1-2-last"]


def test_a_closing_that_still_waits_is_not_sent_once_the_incident_has_opened_again():
    leader = Replica()
    leader.lead(FAULT, 10)
    leader.send()
    leader.lead(closed(FAULT, 60, "maintenance"), 62)
    leader.lead(told("opened", FAULT, NOW_S + 900), 900)
    assert leader.send() == ["f1-2-first"]


def test_a_burst_that_a_follower_saw_end_late_is_no_page_after_a_failover():
    leader, follower = Replica(), Replica()
    leader.lead(FAULT, 2)
    follower.see(FAULT, 9)
    leader.lead(burst := closed(FAULT, 5), 7)
    follower.hear(leader)
    follower.see(burst, 10)
    assert leader.send() == follower.send() == []


def test_a_closing_is_published_once_and_the_first_counts():
    first, second = Replica(), Replica()
    assert first.lead(closed(FAULT, 60), 62) == ["closed"]
    second.hear(first)
    assert second.lead(closed(FAULT, 500), 502) == []
    assert second.shared.incidents["f1"].closed == NOW_S + 62


def test_a_fault_on_a_component_that_is_unknown_here_is_closed_only_after_a_while():
    before, after = Replica(), Replica()
    before.lead(FAULT, 10)
    after.hear(before)
    assert after.ledger.settle([], {"c--d"}, NOW_S + 20) == []
    assert after.ledger.enter([], None) == []
    assert after.ledger.settle([], {"a--b"}, NOW_S + 30) == [FAULT]
    for after_s in (40, 200):
        assert after.ledger.settle([], {"c--d"}, NOW_S + after_s) == []
    assert [event.reason for event in after.ledger.enter([], None)] == ["removed"]


def test_the_time_watched_is_shared_each_minute_and_at_its_end():
    replica, ends = Replica(), set()
    for second in range(151):
        replica.ledger.enter_span(Span("watching", "", NOW_S, NOW_S + second), second == 150)
        ends |= {span.end - NOW_S for span in replica.shared.spans.values()}
    assert ends == {60, 120, 150}
