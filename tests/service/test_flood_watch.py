from faultd.service.intake.flood_watch import FloodWatch

EXPECTED = ["a", "b", "unheard"]


class Seconds:
    def __init__(self):
        self.watch, self.now_s = FloodWatch(), 0.0
        self.watch.review(0.0, 0.0, EXPECTED)

    def go_by(self, count=1, lag_s=0.0, **messages):
        """Returns how often the topics were divided anew."""
        changes = 0
        for _ in range(count):
            for topic, number in messages.items():
                for _ in range(number):
                    self.watch.count(topic)
            self.now_s += 1
            changes += self.watch.review(self.now_s, lag_s, EXPECTED)
        return changes


def test_the_loud_are_parted_from_all_who_were_heard_or_may_be():
    seconds = Seconds()
    seconds.go_by(stranger=1)
    assert seconds.go_by(3, lag_s=2, a=5000, b=20) == 1
    assert seconds.watch.loud == {"a"}
    assert seconds.watch.quiet == {"b", "unheard", "stranger"}


def test_a_second_flooder_joins_the_first_and_a_newcomer_stays_with_them():
    seconds = Seconds()
    seconds.go_by(lag_s=2, a=5000, b=20)
    assert seconds.go_by(lag_s=2, a=3000, b=3000, newcomer=1) == 1
    assert (seconds.watch.loud, seconds.watch.quiet) == ({"a", "b"}, {"unheard"})


def test_no_flood_without_a_backlog_a_culprit_and_a_victim():
    assert not Seconds().go_by(3, a=5000, b=20)
    assert not Seconds().go_by(3, lag_s=2, **dict.fromkeys("abcdefghij", 800))
    assert not Seconds().go_by(3, lag_s=2, a=100, b=1)
    assert not Seconds().go_by(3, lag_s=2, a=5000)


def test_a_flood_lasts_until_its_sender_has_calmed_down():
    seconds = Seconds()
    seconds.go_by(lag_s=2, a=5000, b=20)
    assert not seconds.go_by(30, a=5000, b=20)
    assert not seconds.go_by(9, a=20, b=20)
    assert seconds.go_by(3, a=20, b=20) == 1
    assert not seconds.watch.loud


def test_a_stall_is_not_taken_for_calm():
    seconds = Seconds()
    seconds.go_by(lag_s=2, a=5000, b=20)
    seconds.now_s += 60
    assert not seconds.go_by(9, b=20)
    assert seconds.go_by(3, b=20) == 1
