"""Results in a file: JSON Lines, or CSV with the result keys as columns."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from faultd.errors import InputError, did_you_mean
from faultd.formats.tables import Row, Table, column_name, read_table
from faultd.protocol.results import Result, read_result
from faultd.protocol.table_times import TimeColumn

_NUMBERS = ("sent", "received", "rtt_ms", "jitter_ms")
_TEXTS = ("probe", "ok", "request", "error", "detail")
_KEYS = (*_TEXTS, *_NUMBERS, "time", "metrics")
_NO_VALUE = frozenset({"", "-", "nan", "na", "n/a", "#n/a", "null", "none"})
_LABELS = dict.fromkeys(["1", "1.0", "true", "yes", "y", "fault", "faulty", "failing", "bad"], True)
_LABELS |= dict.fromkeys(["0", "0.0", "false", "no", "n", "healthy", "normal", "ok", "good"], False)
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]+)?")
_SPACE = re.compile(r"(?:[\s\ufeff]++|(?:#|//|```)[^\n]*+)*+")  # and comments
_JSON_START = re.compile(_SPACE.pattern + r"(\{|\[\s*[{\]])")


@dataclass
class ResultFile:
    results: list[Result] = field(default_factory=list)
    faulty: list[bool | None] = field(default_factory=list)  # each result's label, if it has one
    warnings: list[str] = field(default_factory=list)


def read_result_file(
    text: str, source: str, metric_names: Collection[str] = (), label: str | None = None
) -> ResultFile:
    """In a CSV, a metric is a column `metrics.NAME`, or `NAME` if it is among `metric_names`.

    `label` is the key or column that marks the results taken during a fault.
    """
    if not text.strip():
        raise InputError(f"{source}: the file is empty")
    if _JSON_START.match(text):
        return _read_json(text, source, label)
    wanted = "a `probe` column; results are JSON Lines, or CSV with the result keys as columns"
    table = read_table(text, source, lambda columns: "probe" in columns, wanted)
    return _read_csv(table, metric_names, label)


def _add(file: ResultFile, element: Any, label: str | None) -> None:
    """Raises ValueError with what is wrong."""
    if not isinstance(element, dict):
        raise ValueError('a result is an object, such as {"probe": "a", "ok": true}')
    try:
        file.results.append(read_result(element))
    except ValueError as problem:
        words = "has no probe" if element.get("probe") is None else str(problem)
        if words.startswith("rtt_ms: Input should be greater"):
            words += "; for a lost packet, give sent 1 and received 0"
        raise ValueError(words) from problem
    word = str(element.get(label)).casefold()
    if word not in _LABELS and word not in _NO_VALUE:
        raise ValueError(f"{label} should be 1 or 0 (faulty or healthy), not {word[:40]!r}")
    file.faulty.append(_LABELS.get(word))


def _read_json(text: str, source: str, label: str | None) -> ResultFile:
    file = ResultFile()
    for start, document in _documents(text, source, file.warnings):
        for element in document if isinstance(document, list) else [document]:
            try:
                _add(file, element, label)
            except ValueError as problem:
                place = f"line {_line_at(text, start)}"
                if isinstance(document, list):
                    place += f", result {document.index(element) + 1}"
                raise InputError(f"{source}, {place}: {problem}") from problem
    return file


def _documents(text: str, source: str, warnings: list[str]) -> Iterator[tuple[int, Any]]:
    """Each JSON value and where it starts. A value may span lines, as `jq` prints them."""
    decoder, position, first = json.JSONDecoder(), 0, True
    while (space := _SPACE.match(text, position)) and (start := space.end()) < len(text):
        try:
            document, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as problem:
            line = _line_at(text, start)
            if first or "\n" in text[start:]:
                why = "nested too deeply" if isinstance(problem, RecursionError) else problem
                raise InputError(f"{source}, line {line}: not valid JSON ({why})") from problem
            # A recording that is still being written, or whose writer was killed.
            warnings.append(f"{source}, line {line}: skipped, as the file ends in the middle of it")
            return
        first = False
        yield start, document


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _read_csv(table: Table, metric_names: Collection[str], label: str | None) -> ResultFile:
    file, times = ResultFile(), TimeColumn(table, "time")
    label = label and column_name(label)
    metrics = _metric_columns(table, metric_names)
    columns: dict[str, list[Any]] = {"time": list(map(times.unix_s, table.rows))}
    for column in table.columns:
        if column in _NUMBERS:
            columns[column] = _numbers(table, column)
        elif column in (*_TEXTS, label):
            blank = _NO_VALUE if column in ("ok", "error", "request") else {""}
            cells = (row.cells[column] for row in table.rows)
            columns[column] = [None if cell.casefold() in blank else cell for cell in cells]
    if metrics or "metrics" in table.columns:
        columns["metrics"] = _metrics(table, metrics)

    for row, values in zip(table.rows, zip(*columns.values(), strict=True), strict=True):
        try:
            _add(file, dict(zip(columns, values, strict=True)), label)
        except ValueError as problem:
            raise table.error(row, f"{problem}{_misnamed(table)}") from problem

    for column, title in zip(table.columns, table.titles, strict=True):
        if column not in (*_KEYS, *metrics, label):
            hint = did_you_mean(column, set(_KEYS) - set(table.columns))
            file.warnings.append(f"{table.source}: the column {title!r} is not used{hint}")
    if times.assumed_utc:
        file.warnings.append(f"{table.source}: times without a zone are taken as UTC")
    return file


def _numbers(table: Table, column: str) -> list[float | None]:
    one_row_of = {row.cells[column]: row for row in reversed(table.rows)}
    plain = all(map(_PLAIN_NUMBER.fullmatch, filter(None, one_row_of)))  # and so much quicker
    numbers = {
        cell: float(cell) if plain else table.number(row, column)
        for cell, row in sorted(one_row_of.items(), key=lambda item: item[1].line)
        if cell.casefold() not in _NO_VALUE
    }
    return [numbers.get(row.cells[column]) for row in table.rows]


def _metric_columns(table: Table, metric_names: Collection[str]) -> dict[str, str]:
    """Each column that holds a metric, and the metric's name."""
    named = {column_name(name): name for name in metric_names}
    columns = {}
    for column, title in zip(table.columns, table.titles, strict=True):
        if column in named and column not in _KEYS:
            columns[column] = named[column]
        elif column.startswith("metrics_"):
            columns[column] = named.get(column.removeprefix("metrics_"), title[len("metrics.") :])
    return columns


def _metrics(table: Table, names: dict[str, str]) -> list[dict[str, Any]]:
    metrics = [
        _metrics_in_cell(table, row) if row.cells.get("metrics") else {} for row in table.rows
    ]
    for column, name in names.items():
        for given, value in zip(metrics, _numbers(table, column), strict=True):
            if value is not None:
                given[name] = value
    return metrics


def _metrics_in_cell(table: Table, row: Row) -> dict[str, Any]:
    try:
        return dict(json.loads(row.cells["metrics"]))
    except (ValueError, TypeError, RecursionError) as problem:
        advice = "metrics should be a JSON object; or give each one a column, metrics.NAME"
        raise table.error(row, advice) from problem


def _misnamed(table: Table) -> str:
    """The likely cause, if no column holds a measurement."""
    if {"ok", *_NUMBERS} & set(table.columns):
        return ""
    return f"; the columns are {', '.join(table.titles[:12])}, and faultd reads {', '.join(_KEYS)}"
