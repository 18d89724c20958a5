"""When messages are tried, on a clock that the test moves."""

import math
from dataclasses import replace

from faultd.service.notify.courier import Courier
from faultd.service.notify.delivery import DeliveryError, Receiver
from faultd.service.notify.messages import news_of
from faultd.service.notify.outbox import LONGEST_WAIT_S
from tests.oncall.incidents import NOW_S, record

OPENED, RESOLVED = news_of(record(lasted_s=60), [], NOW_S)
HANGS = object()


def tries(posted, answer, seconds, *, step_s=0.25, is_open=False, is_pager=False):
    """`posted` has times and messages. Returns each try's time and id, and what is left."""
    receiver = Receiver("one", "http://127.0.0.1/")
    receiver.drops_repeats = is_pager
    courier, made, done = Courier(receiver), [], set()
    for tick in range(math.ceil(seconds / step_s)):
        now_s = tick * step_s
        waiting = [message for at_s, message in posted if at_s <= now_s and message.id not in done]
        begun, overtaken = courier.plan(now_s, waiting, lambda _: True)
        done |= {message.id for message in overtaken}
        for each in begun:
            made.append((now_s, each.message.id))
            if (problem := answer(now_s, each.message)) is None:
                courier.succeeded(each)
                done.add(each.message.id)
            elif problem is not HANGS and courier.failed(now_s, each, problem, is_open):
                done.add(each.message.id)
    return made, [message.id for _, message in posted if message.id not in done]


def others(count, at_s=0):
    return [(at_s, replace(OPENED, story=f"old{number}")) for number in range(count)]


def test_a_new_outage_waits_behind_none_that_fail_or_hang():
    for trouble in (DeliveryError("500"), HANGS):
        made, left = tries(
            [*others(30), (20, OPENED)],
            lambda _, message, trouble=trouble: None if message is OPENED else trouble,
            21,
        )
        assert ((20, "f1-first") in made, len(left)) == (True, 30)


def test_a_receiver_that_is_down_gets_one_retry_a_second_and_then_everything_in_order():
    posted = [(0, OPENED), (5, RESOLVED), *others(100)]
    made, left = tries(posted, lambda now_s, _: DeliveryError("down") if now_s < 99 else None, 140)
    assert len([at_s for at_s, _ in made if 10 <= at_s < 99]) <= 89
    assert [name for _, name in made if name.startswith("f1")][-2:] == ["f1-first", "f1-last"]
    assert left == []


def test_a_refused_message_is_given_up_and_its_resolution_still_goes():
    refusal = DeliveryError("400", "refused")
    made, _ = tries([(0, OPENED), (0, RESOLVED)], lambda _, m: refusal if m is OPENED else None, 60)
    assert made == [(0, "f1-first"), (1, "f1-first"), (3, "f1-first"), (3.25, "f1-last")]


def test_retry_after_quiets_the_whole_receiver():
    busy = DeliveryError("429", retry_after_s=40)
    made, left = tries([(0, OPENED), *others(1, 5)], lambda now_s, _: None if now_s else busy, 60)
    assert ([at_s for at_s, _ in made], left) == ([0, 40, 40], [])


def test_what_may_have_arrived_is_seldom_repeated_and_makes_way_for_its_resolution():
    def late(_, message):
        return DeliveryError("no answer", "uncertain") if message is OPENED else None

    made, left = tries([(0, OPENED)], late, 20_000, step_s=2)
    assert ([at_s for at_s, _ in made], left) == ([0, 2, 32, 152, 752, 4352], [])
    made, _ = tries([(0, OPENED), (200, RESOLVED)], late, 300)
    assert made[-2:] == [(152, "f1-first"), (200.25, "f1-last")]
    assert tries([(0, OPENED)], late, 20_000, step_s=30, is_pager=True)[1] == ["f1-first"]


def test_only_a_page_for_an_open_fault_is_tried_for_over_a_day():
    for is_open in (False, True):
        down = DeliveryError("down")
        _, left = tries(
            [(0, OPENED)], lambda *_, d=down: d, LONGEST_WAIT_S + 900, step_s=300, is_open=is_open
        )
        assert bool(left) == is_open
