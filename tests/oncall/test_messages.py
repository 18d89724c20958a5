"""What is said of a fault, and which of it still has to be sent."""

from dataclasses import replace

from faultd.core.engine.instant import Instant
from faultd.core.incidents.record.impact import Impact
from faultd.core.incidents.record.record import worst_severity
from faultd.protocol.devices import Quote
from faultd.protocol.events import Event, LossRate
from faultd.service.notify.announcer import Blindness, Doubts
from faultd.service.notify.messages import about_sight, news_of, told_in_full
from faultd.service.notify.outbox import LONGEST_WAIT_S, MOST_QUEUED, Outbox
from faultd.service.notify.receivers import make_receivers
from faultd.service.replication.shared import Shared
from tests.oncall.incidents import NOW_S, record

WEBHOOK, CHAT = RECEIVERS = make_receivers(["http://127.0.0.1:9/", "mmost://127.0.0.1:9/token"])


def losing(ratio):
    return {"symptom": "loss", "loss": LossRate(ratio, ratio / 2, ratio * 2)}


def tell(*stages):
    """The messages about a fault that goes through these stages."""
    now, messages = record(), []
    for stage in map(dict, stages):
        impact = stage.pop("impact", None)
        now = replace(now, incident=replace(now.incident, **stage), impact=impact)
        messages += news_of(now, [], NOW_S)
        now = told_in_full(now)
    return messages


CLOSED = {"closed_unix_s": NOW_S, "ended_unix_s": NOW_S - 10, "close_reason": "repaired"}


def test_a_fault_is_told_when_it_opens_gets_worse_than_ever_and_closes():
    cut_off = {"symptom": "down", "impact": Impact(("lis", "opo"), 2)}
    stages = [
        losing(0.004),
        losing(0.005),
        losing(0.2),
        losing(0.004),
        losing(0.3),
        cut_off,
        CLOSED,
    ]
    messages = tell(*stages)
    assert [message.title for message in messages] == [
        "Link a--b is losing 0.4% of packets.",
        "Worse: link a--b is losing 20% of packets.",
        "Worse: link a--b is down.",
        "Resolved: link a--b was down.",
    ]
    assert messages[2].lines[0] == "Cut off: lis and opo."
    assert messages[3].lines[0].startswith("It lasted 1 min 30 s from 2027-01-15 07:58:20 UTC")
    assert len({message.id for message in messages}) == 4


def test_a_port_shut_on_purpose_is_quoted_and_is_a_warning_until_probes_fail():
    quote = Quote("syslog", NOW_S, False, True, "a", "et-1", detail="by kim")
    shut = {"shut": True, "failing_probes": 0, "reports": (quote,)}
    first, worse, last = tell(shut, {"failing_probes": 2}, CLOSED | {"close_reason": "expired"})
    assert (first.title, first.tone) == ("Link a--b is shut on purpose.", "warning")
    assert first.lines[0] == 'a reports et-1 shut on purpose: "by kim".'
    assert (worse.stage, worse.tone, worse.fields["shut"]) == ("graver", "failure", True)
    assert "its report has expired" in last.lines[0]


def test_a_fault_that_ebbs_before_it_closes_has_still_been_critical():
    heavy = told_in_full(record(**losing(0.2)))
    assert worst_severity(replace(heavy, incident=record(**losing(0.004)).incident)) == "critical"
    assert worst_severity(told_in_full(record(**losing(0.004)))) == "warning"


def test_a_change_that_is_no_worse_goes_to_programs_alone():
    change = Event("changed", NOW_S - 5, "f1", "a--b", ("a",), "down", 0.9)
    outbox = Outbox(Shared())
    for message in tell({}, {"timeline": (change,)}, {}, CLOSED):
        outbox.add(message, RECEIVERS)
    types = [[m.fields["type"] for m in outbox.waiting_for(each)] for each in (WEBHOOK, CHAT)]
    assert types == [["opened", "changed", "closed"], ["opened", "closed"]]


def test_a_successor_sends_only_what_its_leader_had_not_however_it_saw_the_fault():
    shared = Shared()
    leader, follower = Outbox(shared), Outbox(shared)
    for message in tell(losing(0.004), {"symptom": "down"}, CLOSED):
        follower.add(message, RECEIVERS)
    leader.mark_told(CHAT, *tell({"symptom": "down"}))
    successor = Outbox(shared, follower.document())
    assert [message.stage for message in successor.waiting_for(CHAT)] == ["last"]
    assert [message.stage for message in successor.waiting_for(WEBHOOK)] == [
        "first",
        "graver",
        "last",
    ]


def test_the_queue_is_bounded_in_length_and_age():
    outbox, (opened,) = Outbox(Shared()), tell({})
    for number in range(MOST_QUEUED + 5):
        outbox.add(replace(opened, story=str(number)), [CHAT])
    assert outbox.tidy([CHAT.key], NOW_S) == [CHAT.key] * 5
    assert next(outbox.waiting_for(CHAT)).story == "5"
    outbox.tidy([], NOW_S)  # a URL that is left out by mistake for a while
    outbox.tidy([CHAT.key], NOW_S + LONGEST_WAIT_S)
    assert len(list(outbox.waiting_for(CHAT))) == MOST_QUEUED
    outbox.tidy([], NOW_S + LONGEST_WAIT_S)
    assert outbox.document() == b"[]"


def test_blindness_that_flickers_is_one_spell():
    blindness = Blindness(shared := Shared())
    seconds = "B" * 20 + "." * 5 + "B" * 40 + "." * 5 + "B" * 40 + "." * 20
    for second, sign in enumerate(seconds):
        blindness.observe(Instant(second, NOW_S + second), "why" if sign == "B" else None, 30, True)
    assert [(s.start - NOW_S, s.end - NOW_S) for s in shared.blind_spells.values()] == [(25, 110)]


def test_a_link_that_stays_in_doubt_is_one_warning_and_one_resolution():
    doubts, messages = Doubts(shared := Shared()), []
    shared.on_change = lambda spell: messages.append(about_sight(spell))
    seen = {"D": ["a--b"], ".": [], "?": None}
    seconds = "D" * 20 + "." * 5 + "D" * 40 + "." * 5 + "D" * 5 + "?" * 60 + "D" * 5 + "." * 20
    for second, sign in enumerate(seconds):
        doubts.observe(Instant(second, NOW_S + second), seen[sign])
    assert [(m.title, m.tone, m.time - NOW_S) for m in messages] == [
        ("Link a--b may be down.", "warning", 25),
        ("Link a--b is no longer in doubt.", "success", 140),
    ]
    assert messages[0].story == messages[1].story
