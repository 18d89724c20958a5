"""`faultd run` as a real process, seen only through its HTTP port."""

import json
import os
import signal
from urllib.request import urlopen

from prometheus_client.parser import text_string_to_metric_families

from tests.support.processes import FAULTD, Process, free_port, wait_until


class DaemonProcess(Process):
    """`topology` is a file or its data. Further keywords are settings; see `configure`."""

    def __init__(self, folder, topology, broker=None, *, env=None, **settings):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.address}"
        self.config_path = folder / f"faultd-{self.port}.json"
        self.settings = {"version": 1, "listen": self.address, "broker": broker}
        if broker is None:
            self.settings["embedded_broker_port"] = free_port()
        self.broker = broker or f"mqtt://127.0.0.1:{self.settings['embedded_broker_port']}"
        self.configure(topology=topology, **settings)
        super().__init__(
            [*FAULTD, "run", "--config", self.config_path],
            self.config_path.with_suffix(".log"),
            env=os.environ | {"XDG_STATE_HOME": str(folder / "usual-state")} | (env or {}),
        )

    def configure(self, **settings):
        """Change the settings file, for the next start or reload."""
        if isinstance(topology := settings.get("topology"), dict):
            settings["topology"] = self.config_path.with_name(f"topology-{self.port}.json")
            settings["topology"].write_text(json.dumps(topology))
        self.settings |= settings
        self.config_path.write_text(json.dumps(self.settings, default=str, indent=1))

    def get(self, path):
        with urlopen(self.url + path, timeout=30) as reply:
            return reply.read().decode()

    def series(self, name, **labels):
        """The samples of one metric that have these labels."""
        lines = [line for line in self.get("/metrics").splitlines() if line.startswith(name)]
        families = text_string_to_metric_families("\n".join(lines))
        samples = (sample for family in families for sample in family.samples)
        return [s for s in samples if s.name == name and labels.items() <= s.labels.items()]

    def total(self, name, **labels):
        return sum(sample.value for sample in self.series(name, **labels))

    def faults(self):
        return sorted(sample.labels["component"] for sample in self.series("faultd_fault"))

    def logged(self, event):
        """The log's entries whose event starts with these words."""
        lines = (line for line in self.log.split("\n")[:-1] if line.startswith("{"))
        return [entry for entry in map(json.loads, lines) if entry["event"].startswith(event)]

    def wait(self, condition, what, timeout_s=60):
        """Like `wait_until`, but it fails at once if the daemon ends, and shows the log."""

        def holds():
            assert self.popen.poll() is None, f"the daemon ended before {what}"
            return condition()

        try:
            return wait_until(holds, what, timeout_s)
        except AssertionError as problem:
            raise AssertionError(f"{problem}\n{self.log[-4000:]}") from None

    def wait_connected(self):
        self.wait(lambda: self.get("/-/ready"), "connection to the broker", 120)

    def wait_for_total(self, name, least, **labels):
        self.wait(lambda: self.total(name, **labels) >= least, f"{name}{labels} of {least}")

    def wait_for_save(self):
        """Until a save that began after this call has ended."""
        for _ in range(2):
            name = "faultd_state_save_duration_seconds_count"
            self.wait_for_total(name, self.total(name) + 1)

    def wait_for_faults(self, *components):
        self.wait(lambda: self.faults() == sorted(components), f"faults {components}")

    def reload(self):
        """Send SIGHUP, and return whether the reload was applied."""
        before = len(self.logged("reload"))
        self.popen.send_signal(signal.SIGHUP)
        (outcome,) = self.wait(lambda: self.logged("reload")[before:], "reload")
        return outcome["event"] == "reloaded"


def leader_and_follower(*daemons):
    def settled():
        by_role = {daemon.total("faultd_leader"): daemon for daemon in daemons}
        connected = all(daemon.total("faultd_mqtt_connected") for daemon in daemons)
        return connected and len(by_role) == 2 and (by_role[1], by_role[0])

    return wait_until(settled, "single leader", 120)
