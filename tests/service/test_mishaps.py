"""Two replicas, a broker and flaky receivers, through one mishap after another.

A seed fixes the order of mishaps and outages; the processes are real, so their timing varies.
FAULTD_TEST_SEEDS=20 tries more seeds.
"""

import os
import random
import re
import resource
import signal
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

import pytest

from tests.support.broker import Cable
from tests.support.checks import SERVICES, Checks, Replica
from tests.support.receiver import Webhook


@dataclass
class Outage:
    service: str
    is_over: bool = False
    heard: dict = field(default_factory=lambda: defaultdict(list))  # by receiver

    def has_reached_both(self, what):
        return all(any(kind == what for kind, *_ in self.heard[n]) for n in ("webhook", "chat"))


class Site:
    def __init__(self, stack, folder, broker, seed):
        self.chance, self.broker = random.Random(seed), broker
        self.outages, self.by_fault, self.wrongs = [], {}, []
        webhook, chat = (self._receiver(stack, name, seed) for name in ("webhook", "chat"))
        urls = webhook.url, f"mmost://127.0.0.1:{chat.port}/token"
        self.cables = {}
        for name in "ab":
            cable = stack.enter_context(Cable(broker.port))
            replica = Replica(folder / name, cable.url, *urls, replica_name=name)
            self.cables[stack.enter_context(replica)] = cable
        self.replicas = list(self.cables)
        self.checks = stack.enter_context(Checks(broker.url))
        for replica in self.replicas:
            replica.wait_for_total("faultd_replicas", 2)
            replica.wait_for_save()

    def _receiver(self, stack, name, seed):
        chance, receiver = random.Random(f"{name}{seed}"), stack.enter_context(Webhook())

        def answer(message):
            """It is down, busy, or loses its answer to a message that it has taken."""
            status = chance.choices([200, 500, 429, None], [12, 3, 2, 1])[0]
            if status in (200, None) and "#incident=" in message["text"]:
                self._hear(name, message)
            return status

        receiver.status, receiver.headers["Retry-After"] = answer, "1"
        return receiver

    def _hear(self, receiver, message):
        title, fault = message["text"].splitlines()[0], message["text"].rpartition("=")[2]
        (service,) = set(re.findall(r"\w+", title)) & set(SERVICES)
        outage = self.by_fault[fault] = self.outages[SERVICES.index(service)]
        kind = "resolution" if title.startswith(("Resolved", "Closed")) else "page"
        outage.heard[receiver].append((kind, fault, message.get("id")))
        if kind == "resolution" and not outage.is_over:
            self.wrongs.append(f"{receiver} heard {title!r} during the outage")

    def let_pass(self, seconds, *, may_break=True):
        """An outage lasts until both receivers have heard of it, and then for a while."""
        for _ in range(round(2 * seconds)):
            going = [outage for outage in self.outages if not outage.is_over]
            heard = [outage for outage in going if outage.has_reached_both("page")]
            if (luck := self.chance.random()) < 0.3 and may_break and len(going) < 6:
                self.outages.append(Outage(SERVICES[len(self.outages)]))  # a second would flap
                self.checks.report(self.outages[-1].service, ok=False)
            elif heard and (luck > 0.7 or not may_break):
                heard[0].is_over = True
                self.checks.report(heard[0].service, ok=True)
            time.sleep(0.5)

    def victim(self):
        """The leader, more often than not."""
        leaders = []
        for replica in self.replicas:
            with suppress(OSError):
                leaders += [replica] * int(replica.total("faultd_leader"))
        anyone, luck = self.chance.choice(self.replicas), self.chance.random()
        return leaders[0] if leaders and luck < 0.7 else anyone

    def other(self, replica):
        return self.replicas[replica is self.replicas[0]]


@contextmanager
def kill(site, victim):
    victim.kill()
    yield
    victim.start()


@contextmanager
def relay(site, victim):
    """One misses a while, and then starts while the other is down."""
    site.other(victim).kill()
    yield
    victim.kill()
    site.other(victim).start()
    site.other(victim).wait_connected()
    site.let_pass(2)
    victim.start()


@contextmanager
def partition(site, victim):
    site.cables[victim].is_cut = True
    yield
    site.cables[victim].is_cut = False


@contextmanager
def freeze(site, victim):
    frozen = site.chance.choice([victim, site.broker])
    frozen.popen.send_signal(signal.SIGSTOP)
    if frozen is site.broker:  # no script can report meanwhile
        time.sleep(5)
        frozen.popen.send_signal(signal.SIGCONT)
    yield
    frozen.popen.send_signal(signal.SIGCONT)


@contextmanager
def clock_step(site, victim):
    """It lasts through the next mishaps."""
    victim.set_clock(site.chance.choice([2 * 365 * 86_400, 25 * 3600, -300]))
    yield


@contextmanager
def full_disk(site, victim):
    """It ends with a crash, so that all that was not saved is lost."""
    usual = resource.prlimit(victim.popen.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(victim.popen.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
    yield
    victim.kill()
    victim.start()


@pytest.mark.timeout(600)
@pytest.mark.parametrize("seed", range(int(os.environ.get("FAULTD_TEST_SEEDS", "1"))))
def test_each_outage_is_one_page_and_one_resolution(tmp_path, mosquitto, seed):
    began_unix_s = time.time()
    with ExitStack() as stack:
        site = Site(stack, tmp_path, mosquitto, seed)
        mishaps = [kill, relay, partition, freeze, full_disk]
        site.chance.shuffle(mishaps)
        mishaps.insert(site.chance.randrange(3), clock_step)
        for mishap in mishaps:
            with mishap(site, site.victim()):
                site.let_pass(site.chance.uniform(4, 8) if mishap is not clock_step else 1)
            site.let_pass(site.chance.uniform(1, 4))

        def is_settled():
            site.let_pass(0.5, may_break=False)
            return site.wrongs or all(o.has_reached_both("resolution") for o in site.outages)

        one, other = site.replicas
        one.wait(is_settled, "page and resolution for each outage", 120)
        assert site.wrongs == []
        one.wait(lambda: one.history() == other.history(), "agreement on the history")
        history, ended_unix_s = one.history(), time.time()

    assert len(site.outages) >= 6
    assert sorted(site.by_fault) == [name for name, *_ in history]
    assert len(history) == len(site.outages)
    assert all(began_unix_s < start < end < ended_unix_s for _, _, start, end, *_ in history)
    for outage in site.outages:
        for heard in outage.heard.values():  # a repeat has the same key
            assert [kind for kind, *_ in dict.fromkeys(heard)] == ["page", "resolution"]
    assert {event["fault"] for event in site.checks.events} == set(site.by_fault)
