"""The references of metrics and of the API say what the code does."""

import re

from prometheus_client.parser import text_string_to_metric_families

from faultd.protocol.results import Rejection
from faultd.service.intake.intake import Refusals
from faultd.service.metrics import table as metrics_table
from faultd.service.metrics.table import Metric
from faultd.service.web.answers.incidents import incident_answer
from faultd.service.web.answers.status import example_answer
from faultd.service.web.api import Api
from faultd.transport.settings import BrokerSettings
from tests.support.routed import report
from tests.support.served import Served
from tests.view.networks import ROOT, ring

NOTIFICATIONS = ("sent_total", "failed_total", "dropped_total", "queued")


def metric_rows(text):
    declared = [value for value in vars(metrics_table).values() if isinstance(value, Metric)]
    labels_of = {metric.name: metric.labels for metric in declared}
    labels_of |= {f"faultd_notifications_{name}": ["receiver"] for name in NOTIFICATIONS}
    for family in text_string_to_metric_families(text):
        name = family.name + "_total" * (family.type == "counter")
        if name.startswith("faultd_"):
            seen = (
                [key for key in family.samples[0].labels if key != "le"] if family.samples else []
            )
            labels = labels_of.get(name, seen)
            assert {re.sub("^label_.*", "label_*", key) for key in seen} <= set(labels)
            listed = ", ".join(f"`{label}`" for label in labels)
            yield f"| `{name}` | {family.type} | {listed} | {family.documentation} |"


def test_the_metrics_reference_lists_what_is_served(incident):
    page = (ROOT / "docs/reference/metrics.md").read_text().splitlines()
    written = [line for line in page if line.startswith("| `faultd_")]
    assert set(written) == set(metric_rows(incident.request("/metrics")[2]))


def keys_of(answer):
    if isinstance(answer, dict):
        inner = [value for key, value in answer.items() if key != "labels"]
        return set(answer).union(keys_of(inner))
    return set().union(*map(keys_of, answer)) if isinstance(answer, list) else set()


def test_the_api_reference_has_every_route_and_key():
    text = (ROOT / "docs/reference/api.md").read_text()
    routes = [route.path.rpartition("/")[2] for route in Api(*[None] * 5).routes()]
    assert set(re.findall(r"^\| `/api/v1/(\w+)", text, re.MULTILINE)) == set(routes)
    with Served(ring(ab="maintenance"), demo=True) as served:
        served.refusals = Refusals(1, Rejection("not_utf8", "not UTF-8"), "faultd/results/a", 0)
        report(served.timeline, node="e", neighbor="f", up=False)
        report(served.timeline, node="e", port="unknown", up=False)
        served.break_component("e--f")
        ids = {"component": "e--f", "probe": "a>f"}
        answers = [served.api(r, **({"id": ids[r]} if r in ids else {})) for r in routes]
        answers.append(incident_answer(served.timeline.engine.faults[0]))
        answers.append(served.api("probes", search="a to f"))
        answers.append(example_answer(ring(), BrokerSettings()))
    assert keys_of(answers) - set(re.findall(r"`(\w+)`", text)) == set()
    first_cells = " ".join(re.findall(r"^\| (`\w+`[^|]*)\|", text, re.MULTILINE))
    assert set(re.findall(r"`(\w+)`", first_cells)) - keys_of(answers) == set()
