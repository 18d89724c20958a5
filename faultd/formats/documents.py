"""A YAML or JSON document, validated by a pydantic model, with errors that give the line."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from faultd.errors import InputError
from faultd.formats.parsing import parse, yaml_events
from faultd.formats.wording import UNKNOWN_KEY, describe, keys_at

Place = tuple[str | int, ...]  # keys and list positions, from the top of the document
ModelT = TypeVar("ModelT", bound=BaseModel)

_MOST_ERRORS_SHOWN = 5


@dataclass
class Document:
    """`text` is only for finding lines, so data that was never in a file can be a document too."""

    data: Any
    source: str
    text: str = field(default="", repr=False)
    spelt_nulls: Mapping[tuple[int, int | str], str] = field(default_factory=dict, repr=False)

    def validate(self, model: type[ModelT]) -> ModelT:
        """The data as an instance of `model`. An empty document is an empty mapping."""
        while True:
            try:
                return model.model_validate({} if self.data is None else self.data)
            except ValidationError as problem:
                errors = problem.errors(include_url=False)
            if not self.text:  # the data is the caller's
                self.data = deepcopy(self.data)
            if not sum(self._reinterpret(error, model) for error in errors):
                raise InputError(self._explain(errors, model))

    def error(self, place: Place, message: str) -> InputError:
        return InputError(f"{self.locate(place)}: {message}")

    def locate(self, place: Place) -> str:
        """As in `topology.yaml, line 12: links[3].ends`."""
        return self._locate_all([place])[0]

    def _locate_all(self, places: Sequence[Place]) -> list[str]:
        lines = _lines_of(self.text, set(places))
        return [
            self.source
            + (f", line {lines[place]}" if place in lines else "")
            + (f": {_spell(place)}" if place else "")
            for place in places
        ]

    def _follow(self, error: ErrorDetails) -> tuple[Place, Any]:
        """The part of an error's location that is in the data, and what holds its last step.

        pydantic also puts the names of a union's branches there.
        """
        place: list[str | int] = []
        holder, value = None, self.data
        for step in error["loc"]:
            in_list = isinstance(value, list) and isinstance(step, int) and step < len(value)
            if in_list or (isinstance(value, dict) and step in value):
                place.append(step)
                holder, value = value, value[step]
        return tuple(place), holder

    def _reinterpret(self, error: ErrorDetails, model: type[BaseModel]) -> bool:
        """Read `true` or `12` as text where text is due, and a key left empty as absent."""
        value = error["input"]
        if not isinstance(value, int | float | None) or error["type"] in UNKNOWN_KEY:
            return False
        place, holder = self._follow(error)
        if holder is None or holder[place[-1]] is not value:
            return False
        spelt = (
            self.spelt_nulls.get((id(holder), place[-1])) if value is None else json.dumps(value)
        )
        if error["type"] == "string_type" and spelt:
            holder[place[-1]] = spelt
        elif value is None and place[-1] in keys_at(model, place[:-1]):
            del holder[place[-1]]
        else:
            return False
        return True

    def _explain(self, errors: list[ErrorDetails], model: type[BaseModel]) -> str:
        if version := [error for error in errors if error["loc"] == ("version",)]:
            errors = version  # in another version, the other errors may be none
        # A misspelt key is also a missing one, and each branch of a union reports the same value.
        misspelt = {error["loc"][:-1] for error in errors if error["type"] in UNKNOWN_KEY}
        by_place: dict[Place, ErrorDetails] = {}
        for error in errors:
            if error["type"] != "missing" or error["loc"][:-1] not in misspelt:
                by_place.setdefault(self._follow(error)[0], error)
        places = list(by_place)[:_MOST_ERRORS_SHOWN]
        lines = [
            f"{located}: {describe(by_place[place], model)}"
            for place, located in zip(places, self._locate_all(places), strict=True)
        ]
        if len(by_place) > len(places):
            lines.append(f"and {len(by_place) - len(places):,} more")
        return "\n".join(lines)


def read_document(text: str, source: str) -> Document:
    """Parse YAML or JSON. `source` names it in messages."""
    text = text.removeprefix("\ufeff")
    parsed = parse(text, source)
    return Document(parsed.data, source, text, parsed.spelt_nulls)


def _spell(place: Place) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in place)
    return "".join(steps).removeprefix(".")


def _lines_of(text: str, places: set[Place]) -> dict[Place, int]:
    """Parse again, since keeping every value's line would slow the files that have no error."""
    lines: dict[Place, int] = {}
    if "\n" not in text.strip():
        return lines
    # Of a place behind an alias, only the start is in the text.
    starts = {place[:length] for place in places for length in range(1, len(place) + 1)}
    # JSON may be indented with tabs, which libyaml refuses.
    with suppress(InputError), yaml_events(text.replace("\t", " "), "") as events:
        top = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
        for start, line in _walk(top, events, (), starts):
            lines |= {place: line for place in places if place[: len(start)] == start}
            starts.discard(start)
            if not starts:
                break
    return lines


def _walk(
    opening: Any, events: Iterator[Any], place: Place, wanted: set[Place]
) -> Iterator[tuple[Place, int]]:
    if not isinstance(opening, yaml.CollectionStartEvent):
        return
    is_mapping = isinstance(opening, yaml.MappingStartEvent)
    for position, event in enumerate(events):
        if isinstance(event, yaml.CollectionEndEvent):
            return
        inner = (*place, event.value if is_mapping else position)
        if inner in wanted:
            yield inner, event.start_mark.line + 1
        yield from _walk(next(events) if is_mapping else event, events, inner, wanted)
