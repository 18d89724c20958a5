"""FRR on one router: zebra, and OSPF, IS-IS or BGP."""

import json
import shutil
import socket
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.lab.plan import BROKER_NETWORK, NETWORKS, ipv6
from tests.support.processes import Process, program, wait_until

DAEMONS = Path("/usr/lib/frr")
_END_OF_ANSWER = b"\0\0\0"  # and then a byte of status
_SPINES_AS = 65000


def _ospf_config(plan, router):
    for link in plan.links_at(router):
        yield from (f"interface {link.device}", f" ip ospf cost {link.cost}")
        if link.id in plan.access_links:
            yield " ip ospf passive"
        else:
            yield " ip ospf network point-to-point"
            yield from (" ip ospf hello-interval 1", " ip ospf dead-interval 4")
    yield from (
        "router ospf",
        f" ospf router-id {plan.address(router)}",
        " log-adjacency-changes",
        " timers throttle spf 0 50 500",
        " timers throttle lsa all 0",
        " timers lsa min-arrival 0",
        f" network {NETWORKS[0]} area 0",
    )
    if router == plan.broker_at:
        yield f" network {BROKER_NETWORK} area 0"


def _isis_config(plan, router):
    """The database has links' addresses only with traffic engineering."""
    yield from (
        "router isis lab",
        " is-type level-2-only",
        " lsp-gen-interval 1",
        " spf-interval 1",
        f" net 49.0001.0000.0000.{plan.routers.index(router) + 1:04}.00",
        " log-adjacency-changes",
        " mpls-te on",
        f" mpls-te router-address {plan.address(router)}",
        f" mpls-te router-address ipv6 {ipv6(plan.address(router))}",
    )
    both_families = (" ip router isis lab", " ipv6 router isis lab")
    yield from ("interface lo", *both_families, " isis passive")
    for link in plan.links_at(router):
        yield from (f"interface {link.device}", *both_families, f" isis metric {link.cost}")
        if link.id in plan.access_links:
            yield " isis passive"
        else:
            yield " isis network point-to-point"
            yield from (" isis hello-interval 1", " isis hello-multiplier 4")


def _bgp_config(plan, router):
    """As RFC 7938 has it: the spines share an AS, so no route passes through a leaf."""
    yield from (
        f"router bgp {_SPINES_AS + plan.routers.index(router) * (router in plan.leaves)}",
        f" bgp router-id {plan.address(router)}",
        " no bgp ebgp-requires-policy",
        " bgp bestpath as-path multipath-relax",
        " bgp log-neighbor-changes",
    )
    for link in plan.links_at(router, plan.links):
        yield f" neighbor {link.device} interface remote-as external"
    yield from (" address-family ipv4 unicast", "  redistribute connected")


def _prefix_suppression(plan):
    for number, link in enumerate(plan.links.values(), 1):
        yield f"ip prefix-list links seq {number} permit {link.addresses[0]}/31"
    yield from ("route-map hide deny 1", " match ip address prefix-list links")
    yield from ("route-map hide permit 2", f"ip protocol {plan.protocol} route-map hide")


_CONFIGS = {"ospf": _ospf_config, "isis": _isis_config, "bgp": _bgp_config}
_DRAINS = {
    "isisd": ("router isis lab", "set-overload-bit"),
    "bgpd": ("router bgp", "bgp graceful-shutdown"),
}


class Frr:
    def __init__(self, router, namespace, ospfd=None, *, zebra="", **other_daemons):
        """Each daemon is given its configuration. The first is the one that logs and drains."""
        self._router, self._namespace = router, namespace
        self._configs = ({"ospfd": ospfd} if ospfd else {}) | other_daemons
        self._zebra_config = f"no zebra nexthop kernel enable\n{zebra}\n"
        self._first = next(iter(self._configs))

    @classmethod
    def planned(cls, plan, router, namespace):
        lines = ["frr defaults datacenter"] * (plan.protocol == "bgp")
        lines += [f"hostname {router}", "log timestamp precision 3"]
        lines += [*_CONFIGS[plan.protocol](plan, router), ""]
        zebra = "\n".join(_prefix_suppression(plan)) if plan.hides_subnets else ""
        return cls(router, namespace, zebra=zebra, **{f"{plan.protocol}d": "\n".join(lines)})

    def __enter__(self):
        with ExitStack() as stack:
            # The daemons become the user frr, who cannot enter a folder of root's.
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="faultd-frr-"))
            self._folder = Path(folder)
            shutil.chown(folder, "frr", "frr")
            self.log_path = self._folder / f"{self._first}.log"
            stack.enter_context(self._daemon("zebra", self._zebra_config))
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

    def set_drained(self, is_drained):
        section, command = _DRAINS[self._first]
        self.vtysh("configure", section, command if is_drained else f"no {command}")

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
