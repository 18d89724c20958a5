from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from faultd.service.intake.fair_queue import FairQueue
from faultd.transport.link import Message


def serve(queue, count=10**9, cost=lambda message: 1):
    served = []
    while queue.size_bytes and len(served) < count:
        queue.serve_next(lambda _, message: served.append(message) or cost(message))
    return served


def test_only_the_flooder_is_shed_and_it_keeps_its_newest():
    queue, shed = FairQueue(100_000), []
    for number in range(5000):
        shed += queue.put("loud", Message("loud", b"%d" % number), 0)
        if number % 100 == 0:
            shed += queue.put("quiet", Message("quiet", b"%d" % number), 0)
    served = serve(queue)
    assert {message.topic for message in shed} == {"loud"}
    assert Counter(message.topic for message in served)["quiet"] == 50
    assert Message("loud", b"4999") in served


def test_turns_are_measured_in_results_and_not_in_messages():
    queue = FairQueue(10**9)
    for _ in range(3000):
        queue.put("arrays", Message("arrays", b""), 0)
        queue.put("singles", Message("singles", b""), 0)
    served = serve(queue, 2002, cost=lambda message: 1000 if message.topic == "arrays" else 1)
    assert Counter(message.topic for message in served) == {"arrays": 2, "singles": 2000}


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 3000), st.booleans())))
def test_every_message_is_served_in_order_or_shed_within_the_limit(script):
    queue, served, shed = FairQueue(2500), [], []
    for number, (sender, size, is_served) in enumerate(script):
        shed += queue.put(sender, Message(sender, b"%04d" % number + b" " * size), 0)
        assert 0 <= queue.size_bytes <= 2500
        served += serve(queue, is_served, cost=lambda message: len(message.payload))
    served += serve(queue)
    assert sorted(int(m.payload) for m in served + shed) == list(range(len(script)))
    for sender in "abc":
        numbers = [int(message.payload) for message in served if message.topic == sender]
        assert numbers == sorted(numbers)


def test_in_a_lane_that_is_behind_answers_and_failures_go_first_and_are_shed_last():
    well, lossy = b'{"sent":5,"received":5}', b'{"sent":50,"received":40}'
    failures = [b'{"sent":5,"received":0}', b'{"ok": false}', b"ping packets_received=0i 17"]
    answer, queue, shed = b'{"request":"a","ok":true}', FairQueue(3000), []
    queue.put("a", Message("a", well), 0)
    for payload in [lossy, *failures, answer, *[well] * 50]:
        shed += queue.put("a", Message("a", payload), 1)
    assert [message.payload for message in serve(queue, 5)] == [answer, *failures, well]
    assert {message.payload for message in shed} == {well, lossy}


def test_answers_keep_their_order_through_a_stall_and_overtake_nothing_without_one():
    first, second, well = b'{"request":"1"}', b'{"request":"2"}', b'{"ok":true}'
    for second_s, expected in [(1, [first, second, well]), (0.1, [well, first, second])]:
        queue = FairQueue(3000)
        for payload, now_s in [(well, 0), (first, 0), (second, second_s)]:
            queue.put("a", Message("a", payload), now_s)
        assert [message.payload for message in serve(queue)] == expected
