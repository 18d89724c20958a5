"""The lab with its programs: Mosquitto, an agent on each host, and the daemon."""

from contextlib import ExitStack, contextmanager
from functools import partial

import yaml

from faultd import load_topology
from tests.lab import plan
from tests.lab.namespaces import forwarded
from tests.lab.network import Network
from tests.support.asker import Asker
from tests.support.daemon import DaemonProcess
from tests.support.processes import FAULTD, Process, faultd, program

_BROKER_URL = f"mqtt://{plan.BROKER_ADDRESS}:1883"


def without_privileges(*command):
    """As an ordinary user would run it, but still able to read the checkout."""
    return [program("setpriv"), "--bounding-set=-all", "--inh-caps=-all", *command]


class Lab:
    """`broker_url`, like a daemon's URL, is on the host's loopback and leads into the lab."""

    def __init__(self, folder):
        self.folder = folder

    def __enter__(self):
        with ExitStack() as stack:
            self.network = stack.enter_context(Network())
            self.management = self.network.at["management"]
            stack.enter_context(self._mosquitto())
            port = stack.enter_context(forwarded(self.management, plan.BROKER_ADDRESS, 1883))
            self.broker_url = f"mqtt://127.0.0.1:{port}"
            self._presence = stack.enter_context(Asker(self.broker_url, ["faultd/agents/+"]))
            self.agents = {name: stack.enter_context(self._agent(name)) for name in plan.AGENTS}
            for name in self.agents:
                self._presence.wait_for_state(name, "online")
            self.network.wait_for_routes()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def process(self, place, name, command):
        inside = self.network.at[place].command(*command)
        return Process(inside, self.folder / f"{name}.log", start_new_session=True)

    def _mosquitto(self):
        config = self.folder / "mosquitto.conf"
        config.write_text(
            "user root\nset_tcp_nodelay true\nmax_queued_messages 1000000\n"
            f"listener 1883 {plan.BROKER_ADDRESS}\nallow_anonymous true\n"
        )
        return self.process("management", "mosquitto", [program("mosquitto"), "-c", config])

    def _agent(self, name):
        command = [*FAULTD, "agent", "--id", name, "--broker", _BROKER_URL]
        command += ["--allow", ",".join(plan.NETWORKS), "--echo-listen", "::"]
        return self.process(name, name, without_privileges(*command))

    def repair(self):
        """The network, and any agent that was killed."""
        self.network.repair()
        for name, agent in self.agents.items():
            if agent.popen.poll() is not None:
                self._presence.wait_for_state(name, "lost")
                agent.start()
            self._presence.wait_for_state(name, "online")
        self.network.wait_for_routes()

    def write_topology(self):
        path = self.folder / "topology.yaml"
        path.write_text(yaml.safe_dump(plan.inventory(), sort_keys=False))
        return path

    def discover(self, places=tuple(plan.AGENTS)):
        """The file that `faultd discover` makes when these hosts or routers are its targets."""
        targets = ",".join(map(plan.address, places))
        words = ["--broker", self.broker_url, "--agents", ",".join(plan.AGENTS)]
        done = faultd("discover", *words, "--targets", targets)
        assert done.returncode == 0, done.stderr
        path = self.folder / f"discovered-{len(places)}.yaml"
        path.write_text(done.stdout)
        return path

    @contextmanager
    def daemon(self, topology_path):
        """A daemon at a 1 s interval, once it has a baseline for every probe."""
        with (
            Asker(self.broker_url, ["faultd/events"]) as listener,
            Daemon(self, topology_path, listener) as daemon,
            forwarded(self.management, "127.0.0.1", daemon.port) as port,
        ):
            daemon.url = f"http://127.0.0.1:{port}"
            probes = len(load_topology(topology_path).probes)
            baselines = partial(daemon.series, "faultd_probe_baseline_seconds")
            daemon.wait(lambda: len(baselines()) == probes, "baseline for every probe", 120)
            yield daemon


class Daemon(DaemonProcess):
    def __init__(self, lab, topology_path, listener):
        super().__init__(lab.folder, topology_path, _BROKER_URL, interval=1)
        self.command, self._listener = lab.management.command(*self.command), listener
        self.options["start_new_session"] = True

    def wait_for_results(self, count):
        """A wrong answer needs time to appear, which a busy machine cannot count in seconds."""
        self.wait_for_total("faultd_results_total", self.total("faultd_results_total") + count)

    def failing_probes(self):
        return {each.labels["probe"] for each in self.series("faultd_probe_failing") if each.value}

    def events(self):
        return self._listener.heard("faultd/events")

    def open_faults(self):
        """The last event of each, by component."""
        last = {event["fault"]: event for event in self.events()}
        return {event["component"]: event for event in last.values() if event["type"] != "closed"}
