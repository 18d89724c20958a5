"""What two real routers log of a numbered and an unnumbered BGP session."""

from contextlib import ExitStack

import pytest

from faultd.inputs.syslog.log_files import LogReader
from tests.lab.frr import Frr
from tests.lab.namespaces import Namespace, why_not_possible
from tests.support.processes import wait_until

CONFIG = """hostname r{own}
router bgp 6500{own}
 bgp router-id 10.255.0.{own}
 bgp log-neighbor-changes
 neighbor 10.0.0.{far} remote-as external
 neighbor 10.0.0.{far} timers connect 1
 neighbor e2 interface remote-as external
 neighbor e2 timers connect 1
"""


def states(router):
    reports = LogReader("log", "r", None, is_live=False).read(
        router.log_path.read_text().split("\n")
    )
    found = {}
    for report in reports:
        state = "shut" if report.admin else "up" if report.up else "down"
        found.setdefault((report.port, report.neighbor), []).append(state)
    return found


def test_a_drain_is_silent_a_shut_session_is_shut_at_both_ends_and_a_lost_carrier_is_down():
    if reason := why_not_possible():
        pytest.skip(reason)
    with ExitStack() as stack:
        near, far = (stack.enter_context(Namespace("bgp")) for _ in range(2))
        near.ip(*(f"link add {e} type veth peer name {e} netns {far.name}" for e in ("e1", "e2")))
        routers = []
        for own, space in enumerate((near, far), 1):
            space.ip("link set e1 up", "link set e2 up", f"address add 10.0.0.{own}/30 dev e1")
            config = CONFIG.format(own=own, far=3 - own)
            routers.append(stack.enter_context(Frr(f"r{own}", space, bgpd=config)))

        def expect(*story):
            wanted = [{(None, f"10.0.0.{n}"): [*story], ("e2", f"r{n}"): [*story]} for n in (2, 1)]
            wait_until(lambda: list(map(states, routers)) == wanted, story)

        def configure(*lines):
            routers[0].vtysh("configure", "router bgp 65001", *lines)

        expect("up")
        configure("bgp graceful-shutdown", "neighbor e2 shutdown", "neighbor 10.0.0.2 shutdown")
        expect("up", "shut")
        configure("no neighbor e2 shutdown", "no neighbor 10.0.0.2 shutdown")
        expect("up", "shut", "up")
        near.ip("link set e1 down", "link set e2 down")
        expect("up", "shut", "up", "down")
