"""The metrics that are read from a snapshot. The reference is tested against this table."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from prometheus_client import Metric as Family

Sample = tuple[dict[str, str], float]  # its labels and its value


class Metric(NamedTuple):
    name: str
    labels: tuple[str, ...]
    help: str
    type: Literal["gauge", "counter"] = "gauge"

    def of(self, samples: Iterable[Sample]) -> Family:
        name = self.name.removesuffix("_total") if self.type == "counter" else self.name
        family = Family(name, self.help, self.type)
        for labels, value in samples:
            family.add_sample(self.name, labels, value)
        return family


FAULT = Metric("faultd_fault", ("component", "kind"), "1 for each declared fault.")
FAULT_ALTERNATIVE = Metric(
    "faultd_fault_alternative_info",
    ("component", "alternative"),
    "A component that the evidence cannot tell from the one named.",
)
FAULT_SYMPTOM = Metric(
    "faultd_fault_symptom", ("component", "symptom"), "1 for how the fault shows itself."
)
FAULT_PROBABILITY = Metric(
    "faultd_fault_probability",
    ("component",),
    "The probability that the component or one of its alternatives is broken.",
)
FAULT_START = Metric(
    "faultd_fault_start_time_seconds", ("component",), "Unix time of the fault's first bad sample."
)
FAULT_PROBES = Metric(
    "faultd_fault_failing_probes", ("component",), "Failing probes that the fault accounts for."
)
FAULT_LOSS = Metric(
    "faultd_fault_loss_ratio",
    ("component",),
    "The share of packets that the fault loses, in its worse direction.",
)
FAULT_DIRECTION = Metric(
    "faultd_fault_direction_info",
    ("component", "source", "target"),
    "For a one-way fault, the nodes from and to which packets are lost.",
)
FAULT_CLASS = Metric(
    "faultd_fault_class_info",
    ("component", "probes"),
    "For a fault that only some probes see, the name of their mesh entry.",
)
FAULT_LARGEST_PACKET = Metric(
    "faultd_fault_largest_packet_bytes",
    ("component",),
    "For a fault that drops large packets, the largest IP packet that gets through.",
)
FAULT_FLAPPING = Metric("faultd_fault_flapping", ("component",), "1 if the fault comes and goes.")
FAULT_HELD = Metric(
    "faultd_fault_held", ("component",), "1 while it may be a short burst, which pages nobody."
)
FAULT_SHUT = Metric("faultd_fault_shut", ("component",), "1 if its port was shut on purpose.")
COMPONENT = Metric(
    "faultd_component_info",
    ("component", "label_*"),
    "The labels of each suspect, fault and bypassed link.",
)
PLANNED_WORK = Metric(
    "faultd_components_in_planned_work", (), "Components that are in maintenance or drained."
)
SUSPECT_PROBABILITY = Metric(
    "faultd_suspect_probability",
    ("component", "kind"),
    "The probability that the suspect is broken.",
)
SUSPECT_RANK = Metric(
    "faultd_suspect_rank", ("component", "kind"), "1 is the likeliest. Ties take the worst rank."
)

BYPASSED = Metric(
    "faultd_bypassed", ("component",), "1 while routing avoids a link that it used to use."
)
BYPASSED_UNKNOWN = Metric(
    "faultd_bypassed_unknown",
    ("component",),
    "1 for a bypassed link that may be down, and that no fault or planned work accounts for.",
)
DIFFERENCES = Metric(
    "faultd_topology_differences", ("kind",), "Places where traces disagree with the topology."
)
UNLISTED = Metric(
    "faultd_unlisted_info", ("component",), "A link or hop that traces show and the topology lacks."
)
UNWATCHED = Metric(
    "faultd_links_unwatched", (), "Links whose death would look like a change of cost."
)
PING_BUDGET = Metric(
    "faultd_ping_budget_per_second",
    ("component",),
    "For a router that rate-limits ICMP (CoPP), the pings that faultd keeps to.",
)
CANNOT_TRACE = Metric("faultd_agent_cannot_trace", ("agent",), "1 if the agent refuses traces.")
DEVICE_REPORTS = Metric(
    "faultd_device_reports_total", ("outcome",), "Devices' reports of their ports.", "counter"
)

SEEN = Metric(
    "faultd_seen_ratio", (), "Of the components that probes cross, the share with a verdict now."
)
UNSEEN = Metric("faultd_components_unseen", (), "Components whose probes all lack a verdict.")
PROBES_ERRORED = Metric("faultd_probes_errored", (), "Probes that their agents cannot run.")
AGENT_ERRORING = Metric(
    "faultd_agent_erroring", ("agent",), "1 if most of the agent's answers are errors."
)
AGENT_PLANNED_WORK = Metric(
    "faultd_agent_in_planned_work", ("agent",), "1 if the agent or its node is in planned work."
)

PROBE_FAILING = Metric(
    "faultd_probe_failing", ("probe", "agent"), "1 if failing, 0 if healthy, absent while unknown."
)
PROBE_RTT = Metric("faultd_probe_rtt_seconds", ("probe", "agent"), "The latest round-trip time.")
PROBE_BASELINE = Metric(
    "faultd_probe_baseline_seconds", ("probe", "agent"), "The round-trip time learned as normal."
)
PROBE_LOSS = Metric("faultd_probe_loss_ratio", ("probe", "agent"), "The share of packets lost.")
PROBE_STATISTIC = Metric(
    "faultd_probe_statistic_ratio",
    ("probe", "agent"),
    "The test statistic as a share of its threshold. The probe fails at 1.",
)
PROBES = Metric("faultd_probes", ("verdict",), "Probes that are healthy, failing and unknown.")
PROBES_UNEXPLAINED = Metric(
    "faultd_probes_unexplained", (), "Failing probes that no fault or planned work accounts for."
)
PROBES_LYING = Metric(
    "faultd_probes_lying", (), "Probes that fail while others show that their whole path is well."
)
PROBES_OMITTED = Metric(
    "faultd_probes_omitted", (), "Probes with a verdict whose series the cap leaves out."
)

AGENT_UP = Metric(
    "faultd_agent_up", ("agent",), "1 if the agent answers, 0 if not, absent while unknown."
)
CONNECTED = Metric("faultd_mqtt_connected", (), "1 while subscribed at the broker.")
LOSS_TIME_TO_NAME = Metric(
    "faultd_loss_time_to_name_seconds",
    ("loss", "links"),
    "An estimate of how soon this share of loss is named, on `typical` and on `slow` links.",
)
LEADER = Metric("faultd_leader", (), "1 unless this replica follows another.")
RESULTS = Metric("faultd_results_total", (), "Results accepted.", "counter")
REQUESTS = Metric("faultd_requests_total", ("purpose",), "Requests sent to agents.", "counter")
