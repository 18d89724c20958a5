"""Brings the lab up, to be broken by hand: `python -m tests.lab`, as root."""

import cmd
import math
import re
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

from faultd.errors import did_you_mean
from tests.lab import plan
from tests.lab.lab import Lab
from tests.lab.namespaces import why_not_possible
from tests.support.processes import faultd

_HELP = """\
  cut LINK              both ends lose carrier
  silence LINK          it keeps carrier and drops everything
  cost LINK COST        change its OSPF cost
  lose LINK PERCENT     drop packets from its first end to its second, and spare OSPF's
  mtu LINK BYTES        drop larger packets, without a word
  delay LINK MS         add to its round-trip time
  flap LINK SECONDS     down for this long, and up for three times as long
  isolate ROUTER        cut a site off, with its agent's way to the broker
  kill ROUTER|AGENT     take a router down, or kill an agent's process
  police ROUTER         have it answer only two pings a second
  vtysh ROUTER COMMAND  ask FRR, as in `vtysh lon show ip route`
  repair                undo everything
  status                what `faultd status` says
  wait SECONDS          for scripts
  quit"""


def _one_of(name, valid):
    if name not in valid:
        raise ValueError(f"{name!r} is none of {', '.join(valid)}{did_you_mean(name, valid)}")
    return name


def _link_and_number(words, most):
    name, _, number = words.partition(" ")
    if not re.fullmatch(r"\d*\.?\d+", number.strip()) or not 0 < float(number) <= most:
        raise ValueError(f"give a link, and a number above 0 and up to {most}")
    return _one_of(name, plan.LINKS), float(number)


class Console(cmd.Cmd):
    prompt = "lab> "

    def __init__(self, lab, daemon):
        super().__init__()
        self._lab, self._network, self._daemon = lab, lab.network, daemon
        self.changed_at_s = time.time()

    def onecmd(self, line):
        if line.partition(" ")[0] not in ("", "status", "vtysh", "wait", "help"):
            self.changed_at_s = time.time()
        try:
            return super().onecmd(line)
        except (ValueError, RuntimeError) as problem:
            print(problem)
            return False

    def completedefault(self, text, line, *_):
        # The line editor splits words at hyphens, so only the last part is completed.
        word = line.rpartition(" ")[2]
        names = (
            name for name in (*plan.LINKS, *plan.ROUTERS, *plan.AGENTS) if name.startswith(word)
        )
        return [name[len(word) - len(text) :] for name in names]

    def emptyline(self):
        return False

    def do_help(self, _):
        print(_HELP)

    def do_cut(self, link):
        self._network.cut(_one_of(link, plan.LINKS))

    def do_silence(self, link):
        self._network.silence(_one_of(link, plan.LINKS))

    def do_cost(self, words):
        link, cost = _link_and_number(words, 65535)
        self._network.set_cost(link, math.ceil(cost))

    def do_lose(self, words):
        self._network.lose(*_link_and_number(words, 100))

    def do_mtu(self, words):
        link, size_bytes = _link_and_number(words, 1500)
        self._network.drop_large(link, int(size_bytes))

    def do_delay(self, words):
        self._network.delay(*_link_and_number(words, 1000))

    def do_flap(self, words):
        link, down_s = _link_and_number(words, 600)
        self._network.flap(link, down_s, 3 * down_s)

    def do_isolate(self, router):
        self._network.cut_off(_one_of(router, plan.ROUTERS))

    def do_kill(self, name):
        if _one_of(name, [*plan.ROUTERS, *plan.AGENTS]) in plan.AGENTS:
            self._lab.agents[name].kill()
        else:
            self._network.kill_router(name)

    def do_police(self, router):
        self._network.police_icmp(_one_of(router, plan.ROUTERS), per_s=2)

    def do_vtysh(self, words):
        router, _, command = words.partition(" ")
        print(self._network.frr[_one_of(router, plan.ROUTERS)].vtysh(command), end="")

    def do_repair(self, _):
        self._lab.repair()

    def do_status(self, _):
        done = faultd("status", "--url", self._daemon.url)
        print(done.stdout + done.stderr, end="")

    def do_wait(self, seconds):
        time.sleep(float(seconds))

    def do_quit(self, _):
        return True

    do_EOF = do_quit  # noqa: N815


def _nature(event):
    words = [event["symptom"]]
    if loss := event.get("loss"):
        words.append(f"{loss['ratio']:.1%}")
    if direction := event.get("direction"):
        words.append("from {source} to {target}".format_map(direction))
    if size_bytes := event.get("largest_packet_bytes"):
        words.append(f"over {size_bytes} bytes")
    return " ".join(words + ["flapping"] * bool(event.get("flapping")))


def _print_events(daemon, console):
    printed = 0
    while True:
        for event in daemon.events()[printed:]:
            printed += 1
            others = "".join(f" or {name}" for name in event["alternatives"])
            print(
                f"\r{event['type']}: {event['component']}{others} ({_nature(event)}), "
                f"{event['time'] - console.changed_at_s:.1f} s after your last change",
                flush=True,
            )
        time.sleep(0.1)


def main():
    if reason := why_not_possible():
        sys.exit(reason)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)  # so that the namespaces are removed
    print("Building the lab, and learning its round-trip times...", flush=True)
    with (
        tempfile.TemporaryDirectory(prefix="faultd-lab-") as folder,
        Lab(Path(folder)) as lab,
        lab.daemon(lab.write_topology(), interval=1) as daemon,
    ):
        daemon.wait_for_baselines()
        print(plan.__doc__)
        print(f"Links: {', '.join(plan.LINKS)}\nAgents: {', '.join(plan.AGENTS)}")
        print(f"Page: {daemon.url}\nBroker: {lab.broker_url}\nTopology and logs: {folder}\n{_HELP}")
        console = Console(lab, daemon)
        threading.Thread(target=_print_events, args=(daemon, console), daemon=True).start()
        console.cmdloop()


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(1)
