"""The lab with its programs: Mosquitto, an agent on each host, and the daemon."""

import subprocess
import time
from contextlib import ExitStack, contextmanager

import yaml

from faultd import load_topology
from tests.lab.namespaces import forwarded
from tests.lab.network import Network
from tests.lab.plan import BROKER_ADDRESS, NETWORKS, OSPF, ipv6
from tests.support.asker import Asker
from tests.support.daemon import DaemonProcess
from tests.support.processes import FAULTD, Process, faultd, program, wait_until

_BROKER_URL = f"mqtt://{BROKER_ADDRESS}:1883"
_ROUND_TRIPS = "faultd_probe_rtt_seconds"
_SHOW = {
    "ospf": ["show ip ospf database router"],
    "isis": ["show isis hostname", "show isis database detail"],
    "bgp": ["show bgp neighbors"],
}
_ALLOW_ALL = ("--allow", ",".join(NETWORKS), "--echo-listen", "::")


def without_privileges(*command):
    """As an ordinary user would run it, but still able to read the checkout."""
    return [program("setpriv"), "--bounding-set=-all", "--inh-caps=-all", *command]


def _agent_command(name, *flags):
    return without_privileges(*FAULTD, "agent", "--id", name, "--broker", _BROKER_URL, *flags)


def _node_with(topology, address):
    return next(node.id for node in topology.nodes if node.address == address)


class Lab:
    """`broker_url`, like a daemon's URL, is on the host's loopback and leads into the lab."""

    def __init__(self, folder, plan=OSPF):
        self.folder, self.plan = folder, plan

    def __enter__(self):
        with ExitStack() as stack:
            self.network = stack.enter_context(Network(self.plan))
            self.management = self.network.at["management"]
            stack.enter_context(self._mosquitto())
            port = stack.enter_context(forwarded(self.management, BROKER_ADDRESS, 1883))
            self.broker_url = f"mqtt://127.0.0.1:{port}"
            if self.plan.broker_at:
                self.network.wait_for_routes()
            self._presence = stack.enter_context(Asker(self.broker_url, ["faultd/agents/+"]))
            self.agents = {
                name: stack.enter_context(self._agent(name)) for name in self.plan.agents
            }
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
            f"listener 1883 {BROKER_ADDRESS}\nallow_anonymous true\n"
        )
        return self.process("management", "mosquitto", [program("mosquitto"), "-c", config])

    def _agent(self, name):
        return self.process(name, name, _agent_command(name, *_ALLOW_ALL))

    def _restart_agents(self, *flags):
        for name, agent in self.agents.items():
            agent.kill()
            self._presence.wait_for_state(name, "lost")
            agent.command = self.network.at[name].command(*_agent_command(name, *flags))
            agent.start()
        for name in self.agents:
            self._presence.wait_for_state(name, "online")

    @contextmanager
    def agents_limited_to(self, topology_path):
        """They send and answer only what this file gives them."""
        self._restart_agents("--topology", topology_path)
        try:
            yield
        finally:
            self._restart_agents(*_ALLOW_ALL)

    @contextmanager
    def routers_reporting(self, *routers):
        """Each one's log is piped into a `faultd syslog` of its own."""
        with ExitStack() as stack:
            readers = []
            for router in routers:
                tail = [program("tail"), "-n", "0", "-F", self.network.frr[router].log_path]
                log = stack.enter_context(subprocess.Popen(tail, stdout=subprocess.PIPE))
                stack.callback(log.kill)
                command = [
                    *FAULTD,
                    "syslog",
                    "--node",
                    self.plan.address(router),
                    "--source",
                    router,
                ]
                reader = self.process(
                    "management", f"syslog-{router}", [*command, "--broker", _BROKER_URL, "-"]
                )
                reader.options["stdin"] = log.stdout
                readers.append(stack.enter_context(reader))
            wait_until(lambda: all("connected" in each.log for each in readers), "syslog readers")
            yield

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
        path.write_text(yaml.safe_dump(self.plan.inventory(), sort_keys=False))
        return path

    def discover(self, places=None):
        """The file that `faultd discover` makes when these hosts or routers are its targets."""
        places = places or self.plan.agents
        targets = ",".join(map(self.plan.address, places))
        words = ["--broker", self.broker_url, "--agents", ",".join(self.plan.agents)]
        done = faultd("discover", *words, "--targets", targets)
        assert done.returncode == 0, done.stderr
        path = self.folder / f"discovered-{len(places)}.yaml"
        path.write_text(done.stdout)
        return path

    def paste(self, *routers):
        """What these routers print, in a file for each."""
        paths = [self.folder / f"{router}.txt" for router in routers]
        for router, path in zip(routers, paths, strict=True):
            path.write_text(self.network.frr[router].vtysh(*_SHOW[self.plan.protocol]))
        return paths

    def import_topology(self):
        """What `faultd import` makes of the routers' own output, with only the agents added.

        One router has the whole link-state database. Under BGP, each knows only its neighbours.
        """
        plan, path = self.plan, self.folder / "imported.yaml"
        done = faultd("import", *self.paste(*plan.routers[: None if plan.leaves else 1]))
        assert done.returncode == 0, done.stderr
        path.write_text(done.stdout)
        imported = load_topology(path)
        agents = [
            {"id": agent, "node": _node_with(imported, plan.address(router))}
            | {"address": plan.address(agent)}
            | ({"address6": ipv6(plan.address(agent))} if plan.protocol == "isis" else {})
            for agent, router in plan.agents.items()
        ]
        path.write_text(done.stdout + yaml.safe_dump({"agents": agents}))
        return path

    @contextmanager
    def daemon(self, topology_path, **settings):
        with Asker(self.broker_url, ["faultd/replicas/@handover"]) as cleaner:
            # Otherwise it would take over the last daemon's open faults.
            cleaner.publish("faultd/replicas/@handover", b"", retain=True)
        with (
            Asker(self.broker_url, ["faultd/events"]) as listener,
            Daemon(self, topology_path, listener, settings) as daemon,
            forwarded(self.management, "127.0.0.1", daemon.port) as port,
        ):
            daemon.url = f"http://127.0.0.1:{port}"
            daemon.wait_connected()
            yield daemon


class Daemon(DaemonProcess):
    def __init__(self, lab, topology_path, listener, settings):
        super().__init__(lab.folder, topology_path, _BROKER_URL, **settings)
        self.command, self._listener = lab.management.command(*self.command), listener
        self.options["start_new_session"] = True
        self.plan, self.topology, self._forgotten = lab.plan, load_topology(topology_path), 0

    def wait_for_baselines(self):
        """But for large pings, which routers are sent too seldom to wait for."""
        probes = {probe.id for probe in self.topology.probes if probe.mesh != "large"}

        def has_all():
            learnt = self.series("faultd_probe_baseline_seconds")
            return probes <= {each.labels["probe"] for each in learnt}

        self.wait(has_all, "baseline for every probe", 600)

    def wait_for_replies(self):
        """Enough to name an outage, which takes no baseline."""
        probes = {probe.id for probe in self.topology.probes}

        def has_all():
            return probes <= {each.labels["probe"] for each in self.series(_ROUND_TRIPS)}

        self.wait(has_all, "reply to every probe")
        self.wait_a_while(2)  # for the first traces

    def wait_for_paths(self):
        """Every probe has been answered, and there has been time to trace them."""
        self.wait_for_replies()
        self.wait_a_while(10)

    def wait(self, condition, what, timeout_s=90):
        def seldom():
            return condition() or time.sleep(0.25)  # a scrape costs more than a step

        try:
            return super().wait(seldom, what, timeout_s)
        except AssertionError as problem:
            raise AssertionError(f"after {self.events()}: {problem}") from None

    def wait_a_while(self, seconds):
        """A wrong answer needs time to appear, and on a busy machine it needs results too."""
        least = self.total("faultd_results_total") + 5 * seconds
        time.sleep(seconds)
        self.wait_for_total("faultd_results_total", least)

    def id_of(self, name):
        """The id that its topology has for a router or link of the plan."""
        if name in self.plan.routers:
            return _node_with(self.topology, self.plan.address(name))
        link, links = self.plan.links[name], self.topology.links
        if self.plan.protocol == "bgp":
            return next(k.id for k in links if set(k.ends) == set(map(self.id_of, link.ends)))
        return next(k.id for k in links if set(k.addresses) == set(link.addresses))

    def failing_probes(self):
        return {each.labels["probe"] for each in self.series("faultd_probe_failing") if each.value}

    def events(self):
        return self._listener.heard("faultd/events")[self._forgotten :]

    def forget_events(self):
        self._forgotten += len(self.events())

    def story(self):
        return [(event["type"], event["component"]) for event in self.events()]

    def named(self):
        return {event["component"] for event in self.events()}

    def groups(self):
        """The open faults, each with its alternatives."""
        return [{name, *event["alternatives"]} for name, event in self.open_faults().items()]

    def open_faults(self):
        """The last event of each, by component."""
        last = {event["fault"]: event for event in self.events()}
        return {event["component"]: event for event in last.values() if event["type"] != "closed"}
