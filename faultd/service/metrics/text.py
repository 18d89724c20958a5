"""Prometheus's text format, version 0.0.4.

prometheus-client builds an object and escapes every label for each sample. Here a probe's labels
are escaped once for all of its series. That takes about an eighth of the time, during which the
scrape holds the interpreter's lock against the intake: see docs/benchmarks/formats.md.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Sample = tuple[str, float]  # the text from `label_text`, and the value


class Metric(NamedTuple):
    name: str
    labels: tuple[str, ...]
    help: str
    type: Literal["gauge", "counter"] = "gauge"

    def text(self, samples: Iterable[Sample]) -> str:
        name = self.name
        lines = [f"{name}{labels} {value:.15g}\n" for labels, value in samples]
        return f"# HELP {name} {self.help}\n# TYPE {name} {self.type}\n" + "".join(lines)


def label_text(**labels: str) -> str:
    pairs = [f'{name}="{_escaped(value)}"' for name, value in labels.items()]
    return "{" + ",".join(pairs) + "}"


def _escaped(value: str) -> str:
    return value.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")


def users_labels(labels: Mapping[str, str]) -> dict[str, str]:
    """`{"onCall": x}` as `{"label_on_call": x}`. Keys that come out alike are numbered."""
    named: dict[str, str] = {}
    # A key that is valid as it stands keeps its name, whatever other keys there are.
    for key in sorted(labels, key=lambda key: (_snake_case(key) != key, key)):
        name = stem = "label_" + _snake_case(key)
        number = 1
        while name in named:
            number += 1
            name = f"{stem}_{number}"
        named[name] = labels[key]
    return named


def _snake_case(key: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]|(?<=[a-z0-9])(?=[A-Z])", "_", key).lower()
