"""The daemon outlives its broker, and blames nothing for the broker's sake."""

import signal

from tests.support.daemon import DaemonProcess
from tests.support.site import RING, Agents, Client


def wait_disconnected(daemon):
    daemon.wait(lambda: daemon.total("faultd_mqtt_connected") == 0, "sign of the lost broker")


def test_an_absent_broker_is_waited_for(tmp_path, mosquitto):
    mosquitto.kill()
    with DaemonProcess(tmp_path, RING, mosquitto.url, interval=0.2) as daemon:
        daemon.wait(lambda: daemon.logged("waiting for the broker"), "word of the broker")
        assert daemon.total("faultd_mqtt_connected") == 0
        assert "healthy" in daemon.get("/-/healthy")
        mosquitto.start()
        with Agents(mosquitto.url) as agents:
            agents.wait_for_requests(20)
        assert daemon.stop() == 0


def test_a_fault_outlasts_a_restarted_and_a_frozen_broker(tmp_path, mosquitto):
    daemon = DaemonProcess(
        tmp_path, RING, mosquitto.url, interval=0.2, broker_keepalive_s=2, request_timeout_s=2
    )
    with daemon, Agents(mosquitto.url) as agents:
        agents.teach(daemon)
        agents.network.break_component("a--b")
        daemon.wait(lambda: agents.story, "event")

        mosquitto.kill()
        wait_disconnected(daemon)
        assert daemon.faults() == ["a--b"]
        mosquitto.start()
        agents.wait_for_requests(20)

        mosquitto.popen.send_signal(signal.SIGSTOP)
        wait_disconnected(daemon)
        assert daemon.faults() == ["a--b"]
        mosquitto.popen.send_signal(signal.SIGCONT)
        daemon.wait_connected()

        agents.network.repair("a--b")
        daemon.wait(lambda: len(agents.story) > 1, "second event")
        assert agents.story == [("opened", "a--b"), ("closed", "a--b")]


def test_it_stops_cleanly_while_the_broker_is_frozen(tmp_path, mosquitto):
    with DaemonProcess(tmp_path, RING, mosquitto.url) as daemon:
        daemon.wait_connected()
        mosquitto.popen.send_signal(signal.SIGSTOP)
        assert daemon.stop() == 0
        assert "Traceback" not in daemon.log


def test_a_duplicate_client_id_is_named_and_outlived(tmp_path, mosquitto):
    with DaemonProcess(tmp_path, RING, mosquitto.url, broker_client_id="twin") as daemon:
        daemon.wait_connected()
        with Client(mosquitto.url, client_id="twin"):
            (hint,) = daemon.wait(lambda: daemon.logged("the broker keeps closing"), "hint")
        assert hint["client_id"] == "twin"
        with Agents(mosquitto.url) as agents:
            agents.wait_for_requests(5)


def test_without_a_broker_it_starts_its_own(tmp_path):
    with DaemonProcess(tmp_path, RING, interval=0.2, request_timeout_s=2) as daemon:
        daemon.wait_connected()
        with Agents(daemon.broker) as agents:
            agents.network.break_component("c--d")
            daemon.wait_for_faults("c--d")
            assert daemon.stop() == 0
        assert "Traceback" not in daemon.log
