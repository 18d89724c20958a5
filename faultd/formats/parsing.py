"""YAML and JSON text to plain values, without losing how a scalar was typed.

A scalar becomes a number or a truth value only if printing it gives the same text back. So `NO`,
`010` and `1.10` stay text, which pydantic still reads as a number or truth value where one is due.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import yaml

from faultd.errors import InputError

MAX_NESTING = 32  # a topology needs five levels
MAX_ALIASED_VALUES = 2_000_000  # what aliases may add: a list of 2,000 targets for 1,000 agents
_CHARACTERS_A_VALUE = 64  # an aliased long text counts as several values

_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,30}(\.[0-9]*)?|(\.[0-9]+))([eE][-+]?[0-9]{1,2})?")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_OTHER_SPELLINGS = {"True": True, "TRUE": True, "False": False, "FALSE": False}
_MAY_NOT_BE_TEXT = frozenset("0123456789+-.tfnTF~") | {""}

_HINTS = {
    r"\t": "indent with spaces, not tabs",
    r"\xa0": "retype the no-break space on this line or above it",
    r"```": "remove the lines of backticks",
    r"(^|\s)//": "a comment starts with #, not //",
}


class Unquoted(str):
    """Text such as `1.10` that means `value` where the schema does not say what is due."""

    value: Any


@dataclass
class Parsed:
    data: Any
    # (id of a list or mapping, index or key): how the None there was spelt, in case it is an id.
    spelt_nulls: dict[tuple[int, int | str], str]


def parse(text: str, source: str) -> Parsed:
    """Read JSON, or else YAML."""
    return _parse_json(text, source) or _YamlBuilder(source).build(text)


def _refuse_deep(data: Any, source: str) -> None:
    level = [data]
    for _ in range(MAX_NESTING):
        level = [
            value
            for holder in level
            if isinstance(holder, dict | list)
            for value in (holder.values() if isinstance(holder, dict) else holder)
            if type(value) is not str
        ]
    if any(isinstance(value, dict | list) for value in level):
        raise _too_deep(source)


def with_meant_values(value: Any) -> Any:
    """A copy of free-form data in which every unquoted number is a number."""
    if isinstance(value, dict):
        return {key: with_meant_values(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [with_meant_values(inner) for inner in value]
    return value.value if isinstance(value, Unquoted) else value


@contextmanager
def yaml_events(text: str, source: str) -> Iterator[Iterator[Any]]:
    parser = yaml.CSafeLoader(text)
    try:
        yield iter(parser.get_event, None)
    except yaml.MarkedYAMLError as problem:
        raise InputError(_syntax_message(problem, text, source)) from problem
    except yaml.YAMLError as problem:
        raise InputError(f"{source}: not YAML or JSON: {str(problem).splitlines()[0]}") from problem
    finally:
        parser.dispose()


def _syntax_message(problem: yaml.MarkedYAMLError, text: str, source: str) -> str:
    number = problem.problem_mark.line if problem.problem_mark else 0
    if "nesting depth" in str(problem.problem):  # libyaml looks ahead, and has a limit of its own
        return str(_too_deep(f"{source}, line {number + 1}"))
    message = f"{source}, line {number + 1}: not valid YAML or JSON: {problem.problem}"
    if problem.context and problem.context_mark and problem.context_mark.line != number:
        message += f" {problem.context} that starts on line {problem.context_mark.line + 1}"
    # A slip often shows only on the next line that is neither empty nor a comment.
    lines = text.split("\n", number + 1)[: number + 1]
    nearby = "\n".join([line for line in lines if line.strip()[:1] not in ("", "#")][-2:])
    hints = [hint for culprit, hint in _HINTS.items() if re.search(culprit, nearby)]
    return "; ".join([message, *hints])


def _too_deep(place: str) -> InputError:
    return InputError(f"{place}: nested deeper than the limit of {MAX_NESTING} levels")


def _scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    value: Any
    if number := _NUMBER.fullmatch(text):
        value = float(text) if any(number.groups()) else int(text)
        if repr(value) == text:
            return value
    elif (value := _OTHER_SPELLINGS.get(text)) is None:
        return text
    unquoted = Unquoted(text)
    unquoted.value = value
    return unquoted


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("a key is repeated")
    return mapping


def _parse_json(text: str, source: str) -> Parsed | None:
    """The quick way. What it refuses goes to the YAML reader, which can name the line."""
    if not re.match(r"\s*[\[{]", text):
        return None
    try:
        data = json.loads(
            text, object_pairs_hook=_without_repeats, parse_float=_scalar, parse_constant=str
        )
    except RecursionError:
        raise _too_deep(source) from None
    except ValueError:
        return None
    _refuse_deep(data, source)
    return Parsed(data, {})


class _YamlBuilder:
    """Builds values straight from libyaml's events. PyYAML's own loader is several times slower on
    a large file, reads `NO` and `010` as other values,
    lets a repeated key win in silence, and sets no limit on aliases."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._anchors: dict[str, Any] = {}
        self._sizes: dict[int, int] = {}
        self._aliased = 0
        self._spelt_nulls: dict[tuple[int, int | str], str] = {}

    def build(self, text: str) -> Parsed:
        documents: list[Any] = []
        with yaml_events(text, self._source) as events:
            for event in events:
                if isinstance(event, yaml.NodeEvent):
                    value = self._value(event, events, 0)
                    if value is not None and documents:
                        raise self._error(event, "a second document; remove the `---` above it")
                    documents += [] if value is None else [value]
        if self._aliased and documents:
            _refuse_deep(documents[0], self._source)
        return Parsed(documents[0] if documents else None, self._spelt_nulls)

    def _error(self, event: Any, message: str) -> InputError:
        return InputError(f"{self._source}, line {event.start_mark.line + 1}: {message}")

    def _value(self, event: Any, events: Iterator[Any], depth: int) -> Any:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            value = event.value
            if event.implicit[0] and value[:1] in _MAY_NOT_BE_TEXT:
                value = _scalar(value)
        elif kind is yaml.AliasEvent:
            return self._alias(event)
        elif depth >= MAX_NESTING:
            raise _too_deep(f"{self._source}, line {event.start_mark.line + 1}")
        elif kind is yaml.SequenceStartEvent:
            value = self._list(events, depth + 1)
        else:
            value = self._mapping(events, depth + 1)
        if event.anchor is not None:
            self._anchors[event.anchor] = value
        return value

    def _list(self, events: Iterator[Any], depth: int) -> list[Any]:
        items: list[Any] = []
        for event in events:
            if type(event) is yaml.SequenceEndEvent:
                break
            if (value := self._value(event, events, depth)) is None:
                self._spelt_nulls[id(items), len(items)] = getattr(event, "value", "")
            items.append(value)
        return items

    def _mapping(self, events: Iterator[Any], depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key_event in events:
            if type(key_event) is yaml.MappingEndEvent:
                break
            if type(key_event) is not yaml.ScalarEvent:
                raise self._error(key_event, "a key must be plain text")
            key, event = key_event.value, next(events)
            value = self._value(event, events, depth)
            if key == "<<" and key_event.implicit[0]:
                for other in value if isinstance(value, list) else [value]:
                    if not isinstance(other, dict):
                        raise self._error(key_event, "`<<` merges only mappings")
                    merged = other | merged
            elif key in mapping:
                raise self._error(key_event, f"the key {key!r} is given twice; keep one")
            else:
                mapping[key] = value
                if value is None:
                    self._spelt_nulls[id(mapping), key] = getattr(event, "value", "")
        if merged:
            mapping.update(merged | mapping)
        return mapping

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(
                event, f"no &{event.anchor} is complete above this alias; if it is text, quote it"
            )
        value = self._anchors[event.anchor]
        self._aliased += self._size(value, 0)
        if self._aliased > MAX_ALIASED_VALUES:
            raise self._error(
                event, f"aliases expand to more than the limit of {MAX_ALIASED_VALUES:,} values"
            )
        return value

    def _size(self, value: Any, depth: int) -> int:
        """How many values this would be if written out, found without writing it out."""
        if not isinstance(value, dict | list):
            return 1 + (len(value) // _CHARACTERS_A_VALUE if isinstance(value, str) else 0)
        if depth > MAX_NESTING:
            raise _too_deep(self._source)
        if id(value) not in self._sizes:
            inner = [*value, *value.values()] if isinstance(value, dict) else value
            self._sizes[id(value)] = 1 + sum(self._size(each, depth + 1) for each in inner)
        return self._sizes[id(value)]
