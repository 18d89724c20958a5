"""Brings the lab up, to be broken by hand: `python -m tests.lab`, as root."""

import cmd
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
  cut LINK              take a link down
  lose LINK PERCENT     drop packets on it silently
  delay LINK MS         add to its round-trip time
  kill ROUTER|AGENT     take a router down, or kill an agent's process
  police ROUTER         have it answer only two pings a second
  reroute               route round whatever is down
  repair                undo everything
  status                what `faultd status` says
  wait SECONDS          for scripts
  quit"""


def _one_of(name, valid):
    if name not in valid:
        raise ValueError(f"{name!r} is none of {', '.join(valid)}{did_you_mean(name, valid)}")
    return name


def _name_and_number(words, valid, most):
    name, _, number = words.partition(" ")
    if not number.strip().isdecimal() or not 0 < int(number) <= most:
        raise ValueError(f"give a link, and a whole number from 1 to {most}")
    return _one_of(name, valid), int(number)


class Console(cmd.Cmd):
    prompt = "lab> "

    def __init__(self, lab, daemon):
        super().__init__()
        self._lab, self._network, self._daemon = lab, lab.network, daemon
        self.changed_at_s = time.time()

    def onecmd(self, line):
        if line.partition(" ")[0] not in ("", "status", "wait", "help"):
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

    def do_lose(self, words):
        self._network.lose(*_name_and_number(words, plan.LINKS, 100))

    def do_delay(self, words):
        self._network.delay(*_name_and_number(words, plan.LINKS, 5000))

    def do_kill(self, name):
        if _one_of(name, [*plan.ROUTERS, *plan.AGENTS]) in plan.AGENTS:
            self._lab.agents[name].kill()
        else:
            self._network.kill_router(name)

    def do_police(self, router):
        self._network.police_icmp(_one_of(router, plan.ROUTERS), per_s=2)

    def do_reroute(self, _):
        self._network.reroute()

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


def _print_events(daemon, console):
    printed = 0
    while True:
        for event in daemon.events()[printed:]:
            printed += 1
            others = "".join(f" or {name}" for name in event["alternatives"])
            print(
                f"\r{event['type']}: {event['component']}{others} ({event['symptom']}), "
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
        lab.daemon(lab.write_topology()) as daemon,
    ):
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
