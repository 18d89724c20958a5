import signal

from tests.support.daemon import DaemonProcess, leader_and_follower
from tests.support.prometheus import Alerting
from tests.support.site import RING, Agents


def test_two_replicas_probe_once_name_alike_and_page_once(tmp_path, mosquitto):
    one, two = (DaemonProcess(tmp_path, RING, mosquitto.url, interval=0.2) for _ in range(2))
    alerting = Alerting(tmp_path, [one.address, two.address])
    with one, two, Agents(mosquitto.url) as agents, alerting:
        leader, follower = leader_and_follower(one, two)
        asked_by_follower = follower.total("faultd_requests_total")
        agents.teach(one, two)
        agents.network.break_component("a--b", "slow")
        for daemon in (one, two):
            daemon.wait_for_faults("a--b")
        start = "faultd_fault_start_time_seconds"
        assert one.series(start) == two.series(start)
        assert follower.total("faultd_requests_total") == asked_by_follower
        one.wait(lambda: alerting.notifications("FaultdFault"), "page")

        # A frozen leader leaves no last will. It is replaced, and follows when it thaws.
        leader.popen.send_signal(signal.SIGSTOP)
        follower.wait_for_total("faultd_leader", 1)
        agents.wait_for_requests(50)
        leader.popen.send_signal(signal.SIGCONT)
        assert leader_and_follower(one, two) == (follower, leader)

        follower.kill()
        leader.wait_for_total("faultd_leader", 1)
        agents.wait_for_requests(50)
        alerting.wait_for_evaluations(3)
        assert [body["status"] for body in alerting.notifications("FaultdFault")] == ["firing"]

        agents.network.repair("a--b")
        leader.wait(lambda: len(agents.story) > 1, "closing")
        assert agents.story == [("opened", "a--b"), ("closed", "a--b")]
        assert len({event["fault"] for event in agents.events}) == 1


def test_regions_share_a_broker_and_a_prometheus_but_not_their_faults(tmp_path, mosquitto):
    url = mosquitto.url
    eu, us = (DaemonProcess(tmp_path, RING, url, prefix=p, interval=0.2) for p in ("f/eu", "f/us"))
    in_eu, in_us = Agents(url, prefix="f/eu"), Agents(url, prefix="f/us")
    with eu, us, in_eu, in_us, Alerting(tmp_path, [eu.address, us.address]) as alerting:
        in_eu.network.break_component("a--b")
        eu.wait_for_faults("a--b")
        in_us.wait_for_requests(50)
        assert us.faults() == []

        def paged():
            labels = [body["commonLabels"] for body in alerting.notifications("FaultdFault")]
            return sorted({(each["prefix"], each["component"]) for each in labels})

        in_us.network.break_component("a--b")
        us.wait(lambda: len(paged()) == 2, "a page for each region")
        assert paged() == [("f/eu", "a--b"), ("f/us", "a--b")]
