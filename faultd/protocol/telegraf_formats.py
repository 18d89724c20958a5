"""The formats in which Telegraf publishes: JSON, batches of it, and Influx line protocol."""

import re
from collections.abc import Iterator
from typing import Any

import pydantic
import pydantic_core

from faultd.protocol.results import MAX_BATCH_LENGTH, MAX_PAYLOAD_BYTES, Rejection, describe


class Metric(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(coerce_numbers_to_str=True)

    name: str
    tags: dict[str, str] = {}
    fields: dict[str, Any]
    timestamp: float | str | None = None


# Possessive, so that a line is read in one pass whatever it holds.
_WORD = r"(?:[^\\ ,=\n]|\\.)++"
_VALUE = r'"(?:[^\\"]|\\.)*+"|[^ ,"\r\n]++'
_TAG = re.compile(rf",({_WORD})=((?:[^\\ ,\n]|\\.)*+)")
_FIELD = re.compile(rf"({_WORD})=({_VALUE})", re.DOTALL)
_LINE = re.compile(
    rf"(?P<name>(?:[^\\ ,\n]|\\.)++)(?P<tags>(?:{_TAG.pattern})*+) ++"
    rf"(?P<fields>{_FIELD.pattern}(?:,{_FIELD.pattern})*+)"
    r"(?: ++(?P<timestamp>-?[0-9]{1,20}))?[ \r]*+(?:\n|\Z)",
    re.DOTALL,
)
_SKIPPED = re.compile(r"(?:\s++|#[^\n]*+)*+")
_ESCAPE = re.compile(r"\\([ ,=])")
# A string may span lines, so each bad line can cost a pass over all the rest.
_MOST_LONG_TRIES = 10
_ADVICE = (
    '; in Telegraf, set data_format = "influx" and layout = "batch": '
    'the layouts "field" and "homie-v4" send each value alone'
)


def _number(text: str) -> float | None:
    """None for a string or a truth value, of which no probe's result is made."""
    try:
        return float(text[:-1] if text.endswith(("i", "u")) else text)
    except ValueError:
        return None


def _lines(text: str) -> Iterator[Metric | Rejection]:
    position, bad_lines, advice = 0, 0, "" if "=" in text else _ADVICE
    while (skipped := _SKIPPED.match(text, position)) and (position := skipped.end()) < len(text):
        line_end = text.find("\n", position) + 1 or len(text)
        limit = len(text) if bad_lines < _MOST_LONG_TRIES else line_end
        if line := _LINE.match(text, position, limit):
            tags = _TAG.findall(line["tags"])
            yield Metric(
                name=_ESCAPE.sub(r"\1", line["name"]),
                tags={_ESCAPE.sub(r"\1", key): _ESCAPE.sub(r"\1", value) for key, value in tags},
                fields={key: _number(value) for key, value in _FIELD.findall(line["fields"])},
                timestamp=line["timestamp"] and float(line["timestamp"]),
            )
            position = line.end()
        else:
            excerpt = text[position:line_end].strip()[:80]
            position, bad_lines = line_end, bad_lines + 1
            yield Rejection("invalid", f"neither JSON nor line protocol: {excerpt!r}{advice}")


def _objects(text: str) -> Iterator[Metric | Rejection]:
    try:
        document = pydantic_core.from_json(text)
    except ValueError as problem:
        yield Rejection("not_json", str(problem))
        return
    batch = document.get("metrics") if isinstance(document, dict) else document
    for element in batch if isinstance(batch, list) else [document]:
        try:
            yield Metric.model_validate(element)
        except pydantic.ValidationError as problem:
            yield Rejection("invalid", describe(problem))


def read_metrics(payload: bytes) -> list[Metric | Rejection]:
    """A bad line or element costs only itself."""
    if len(payload) > MAX_PAYLOAD_BYTES:
        return [Rejection("oversized", f"more than {MAX_PAYLOAD_BYTES} bytes")]
    try:
        text = payload.decode("utf-8-sig")
    except UnicodeDecodeError:
        return [Rejection("not_utf8", "not UTF-8")]
    metrics: list[Metric | Rejection] = []
    for metric in _objects(text) if text.lstrip().startswith(("{", "[")) else _lines(text):
        if len(metrics) == MAX_BATCH_LENGTH:
            return [Rejection("oversized", f"more than {MAX_BATCH_LENGTH} metrics")]
        metrics.append(metric)
    return metrics
