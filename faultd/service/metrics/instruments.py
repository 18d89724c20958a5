"""The service's metrics about itself. Those about the network come from the snapshot."""

import platform
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Literal, get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

from faultd.files import refresh_marks
from faultd.protocol.results import RejectionReason

PollState = Literal["off", "ok", "down", "slow", "stale", "unmatched"]

_BUCKETS_S = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10)


class Instruments:
    def __init__(self, prefix: str) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        build = self._gauge("build_info", "The running version.", "version", "python_version")
        build.labels(version("faultd"), platform.python_version()).set(1)
        self._gauge("mqtt_info", "The MQTT prefix: the domain.", "prefix").labels(prefix).set(1)
        self.connections = self._counter("mqtt_connections", "Connections made to the broker.")
        self.lag_seconds = self._gauge("mqtt_lag_seconds", "How long messages wait at the broker.")
        self.flooded_topics = self._gauge(
            "mqtt_flooded_topics", "Topics whose flood has been moved to a second connection."
        )

        self.rejected = self._counter("results_rejected", "Results refused, by reason.", "reason")
        for reason in get_args(RejectionReason):
            self.rejected.labels(reason)
        self.queue_bytes = self._gauge("queue_bytes", "Memory held by messages that wait.")
        self.intake_seconds = self._histogram("intake", "Time to read one batch of messages.")
        self.step_seconds = self._histogram("step", "Time to detect, diagnose and schedule once.")
        self.replicas = self._gauge("replicas", "Daemons heard on this prefix, with this one.")

        self.port_poll_state = self._gauge(
            "port_poll_state", "1 for how the latest poll of Prometheus went, else 0.", "state"
        )
        for state in get_args(PollState):
            self.port_poll_state.labels(state).set(state == "off")
        self.port_poll_links = self._gauge(
            "port_poll_links", "Links for which that poll had a fresh port at either end."
        )
        self.port_poll_seconds = self._histogram("port_poll", "Time to ask for and read one poll.")

        self.reload_successful = self._gauge(
            "config_last_reload_successful", "Whether the last reload was applied."
        )
        self.reloaded_at = self._gauge(
            "config_last_reload_success_timestamp_seconds", "When the configuration was applied."
        )
        self.reload_successful.set(1)
        self.reloaded_at.set_to_current_time()
        self._refresh_successful = self._gauge(
            "topology_last_refresh_successful", "0 if `faultd refresh` last failed, otherwise 1."
        )
        self._refreshed_at = self._gauge(
            "topology_last_refresh_success_timestamp_seconds",
            "When `faultd refresh` last succeeded; 0 if never.",
        )

        self.save_successful = self._gauge(
            "state_last_save_successful", "0 while the state cannot be written, and otherwise 1."
        )
        self.save_successful.set(1)
        self.saved_at = self._gauge(
            "state_last_save_success_timestamp_seconds", "When the state was saved; 0 if never."
        )
        self.save_seconds = self._histogram("state_save", "Time to write the state.")
        self.states_set_aside = self._counter("state_set_aside", "Corrupt state files set aside.")
        self.unrecorded = self._counter(
            "results_unrecorded", "Accepted results that could not be written to the record."
        )

        self.page = self._gauge("page_info", "The page's address, for links in alerts.", "url")
        self.http_connections = self._gauge("http_connections", "HTTP clients connected now.")
        self.acknowledged = self._gauge(
            "fault_acknowledged", "1 once someone has acknowledged the fault, else 0.", "component"
        )
        self.windows = self._gauge("maintenance_windows", "Windows of planned work in force now.")
        self.messages_sent = self._counter("notifications_sent", "Messages delivered.", "receiver")
        self.messages_failed = self._counter(
            "notifications_failed", "Attempts to deliver a message that failed.", "receiver"
        )
        self.messages_dropped = self._counter(
            "notifications_dropped",
            "Messages given up as too old, too many or refused.",
            "receiver",
        )
        self.messages_queued = self._gauge(
            "notifications_queued", "Messages that wait to be delivered.", "receiver"
        )

    def watch_refreshes(self, topology: Callable[[], Path | None]) -> None:
        def marked_at_s(mark: int) -> float:
            try:
                return refresh_marks(path)[mark].stat().st_mtime if (path := topology()) else 0
            except OSError:
                return 0

        self._refreshed_at.set_function(lambda: marked_at_s(0))
        self._refresh_successful.set_function(lambda: not marked_at_s(1))

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"faultd_{name}", meaning, labels, registry=self.registry)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"faultd_{name}_total", meaning, labels, registry=self.registry)

    def _histogram(self, name: str, meaning: str) -> Histogram:
        name = f"faultd_{name}_duration_seconds"
        return Histogram(name, meaning, buckets=_BUCKETS_S, registry=self.registry)
