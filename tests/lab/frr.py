"""FRR's zebra and ospfd on one router."""

import json
import shutil
import socket
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.lab import plan
from tests.support.processes import Process, program, wait_until

DAEMONS = Path("/usr/lib/frr")
_END_OF_ANSWER = b"\0\0\0"  # and then a byte of status


def _ospf_config(router):
    lines = [f"hostname {router}", "log timestamp precision 3"]
    for link in plan.links_at(router):
        lines += [f"interface {link.device}", f" ip ospf cost {link.cost}"]
        if link.id in plan.ACCESS_LINKS:
            lines.append(" ip ospf passive")
        else:
            lines.append(" ip ospf network point-to-point")
            lines += [" ip ospf hello-interval 1", " ip ospf dead-interval 4"]
    lines += [
        "router ospf",
        f" ospf router-id {plan.address(router)}",
        " log-adjacency-changes",
        " timers throttle spf 0 50 500",
        " timers throttle lsa all 0",
        " timers lsa min-arrival 0",
        f" network {plan.NETWORKS[0]} area 0",
    ]
    return "\n".join(lines) + "\n"


class Frr:
    def __init__(self, router, namespace, config=None, **other_daemons):
        self._configs = other_daemons or {"ospfd": config or _ospf_config(router)}
        self._router, self._namespace = router, namespace

    def __enter__(self):
        with ExitStack() as stack:
            # The daemons become the user frr, who cannot enter a folder of root's.
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="faultd-frr-"))
            self._folder = Path(folder)
            shutil.chown(folder, "frr", "frr")
            self.log_path = self._folder / "ospfd.log"
            stack.enter_context(self._daemon("zebra", "no zebra nexthop kernel enable\n"))
            wait_until((self._folder / "zebra.vty").exists, f"zebra on {self._router}")
            for name, config in self._configs.items():
                stack.enter_context(self._daemon(name, config))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _daemon(self, name, config):
        stem = self._folder / name
        stem.with_suffix(".conf").write_text(config)
        # On a busy machine, a late hello would be a fault that nobody staged.
        command = [program("nice"), "-n", "-10", DAEMONS / name, "-P", "0"]
        command += ["-f", f"{stem}.conf", "-i", f"{stem}.pid", "-z", self._folder / "zserv.api"]
        command += ["--vty_socket", self._folder, "--log", f"file:{stem}.log"]
        inside = self._namespace.command(*command)
        return Process(inside, stem.with_suffix(".out"), start_new_session=True)

    def vtysh(self, *commands):
        """What an operator would see."""
        words = (word for command in commands for word in ("-c", command))
        folders = ["--vty_socket", self._folder, "--config_dir", self._folder]
        (self._folder / "vtysh.conf").touch()
        return self._namespace.run(program("vtysh"), *folders, *words)

    def set_cost(self, link, cost):
        self.vtysh("configure", f"interface {link.device}", f"ip ospf cost {cost}")

    def adjacent_ports(self):
        """Asked at ospfd's socket, since vtysh takes too long to start for a poll."""
        with socket.socket(socket.AF_UNIX) as vty:
            vty.settimeout(30)
            vty.connect(str(self._folder / "ospfd.vty"))
            vty.sendall(b"show ip ospf neighbor json\0")
            answer = b""
            while answer[-4:-1] != _END_OF_ANSWER:
                if not (more := vty.recv(2**16)):
                    raise ConnectionError(f"ospfd on {self._router} has ended")
                answer += more
        neighbors = json.loads(answer[:-4] or "{}").get("neighbors", {})
        full = (each for same in neighbors.values() for each in same if each["converged"] == "Full")
        return {each["ifaceName"].partition(":")[0] for each in full}
