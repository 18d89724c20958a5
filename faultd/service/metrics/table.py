"""The metrics that are read from a snapshot. The reference is tested against this table."""

from faultd.service.metrics.text import Metric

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
COMPONENT = Metric(
    "faultd_component_info", ("component", "label_*"), "The labels of each suspect and fault."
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
LEADER = Metric("faultd_leader", (), "1 unless this replica follows another.")
RESULTS = Metric("faultd_results_total", (), "Results accepted.", "counter")
REQUESTS = Metric("faultd_requests_total", ("purpose",), "Requests sent to agents.", "counter")
