"""Changes to the text of a YAML or JSON file that leave every other character as it is.

ruamel.yaml's round trip was tried. It drops the comments in an entry's wake when the entry goes,
puts new entries under the next section's comment, respaces the whole file, and takes seven times as
long (docs/benchmarks/topology.md). So libyaml parses and writes, and this only splices.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from faultd.formats.parsing import yaml_events

REMOVED: Any = object()  # stands in a list for an item that is to go

_Splice = tuple[int, int, str]  # the text from here to there becomes this


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True  # an entry has to make sense when its neighbours are deleted


def yaml_text(value: Any, flow: bool | None, width: int = 2**30) -> str:
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": width}
    return str(yaml.dump(value, Dumper=_Dumper, default_flow_style=flow, **options)).rstrip("\n")


def flow_text(value: Any) -> str:
    """As it would stand within brackets."""
    return yaml_text([value], flow=True)[1:-1]


@dataclass
class _Span:
    start: int
    end: int
    event: Any
    inner: list["_Span"] = field(default_factory=list)  # items, or keys and values in turn


def edited(text: str, source: str, old: Any, new: Any) -> str:
    """`old` is what the text means. `new` may have other values, more keys and more items."""
    line_end = "\r\n" if "\r\n" in text else "\n"
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    editor = _Editor(text if text.endswith("\n") else text + "\n", source)
    parts, position = [], 0
    for start, end, put in sorted(editor.splices(editor.top, old, new), key=lambda s: s[:2]):
        parts += [editor.text[position:start], put]
        position = max(position, end)
    return "".join([*parts, editor.text[position:]]).replace("\n", line_end)


class _Editor:
    def __init__(self, text: str, source: str) -> None:
        self.text = text
        self._is_json = bool(re.match(r'\s*\{\s*"', text))
        self._lines = [0, *(found.end() for found in re.finditer("[\n\x85\u2028\u2029]", text))]
        with yaml_events(text.replace("\t", " "), source) as events:
            self.top = self._span(next(e for e in events if isinstance(e, yaml.NodeEvent)), events)

    def _span(self, event: Any, events: Iterator[Any]) -> _Span:
        span = _Span(self._offset(event.start_mark), self._offset(event.end_mark), event)
        if isinstance(event, yaml.CollectionStartEvent):
            while not isinstance(inner := next(events), yaml.CollectionEndEvent):
                span.inner.append(self._span(inner, events))
            span.end = self._offset(inner.end_mark) if event.flow_style else span.inner[-1].end
        while span.end > span.start and self.text[span.end - 1].isspace():  # after a block of text
            span.end -= 1
        return span

    def _offset(self, mark: Any) -> int:
        return int(self._lines[mark.line] + mark.column)

    def _line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def _next_line(self, offset: int) -> int:
        return self.text.index("\n", offset) + 1

    def _written(self, value: Any) -> str:
        if isinstance(value, list):
            value = [item for item in value if item is not REMOVED]
        return json.dumps(value, ensure_ascii=False) if self._is_json else flow_text(value)

    def splices(self, span: _Span, old: Any, new: Any) -> Iterator[_Splice]:
        if old == new:
            return
        if self._can_enter(span, old, new):
            yield from (self._mapping if isinstance(new, dict) else self._list)(span, old, new)
        else:
            yield span.start, span.end, self._written(new)

    def _can_enter(self, span: _Span, old: Any, new: Any) -> bool:
        if not span.inner or type(old) is not type(new):
            return False
        return isinstance(new, dict) or any(item is not REMOVED for item in new[: len(old)])

    def _mapping(self, span: _Span, old: Any, new: Any) -> Iterator[_Splice]:
        pairs = zip(span.inner[::2], span.inner[1::2], strict=True)
        written = {key.event.value: (key, value) for key, value in pairs}
        first, previous = span.inner[0], None
        indent = None if span.event.flow_style else " " * first.event.start_mark.column
        for name, value in new.items():
            key, place = written.get(name, (None, previous))
            previous = place
            if name in old and old[name] == value:
                continue
            if key and place and self._can_enter(place, old.get(name), value):
                yield from self.splices(place, old[name], value)
            elif key and place:
                yield key.start, place.end, self._pair(name, value, indent)
            elif place is None:
                after = ", " if indent is None else f"\n{indent}"
                yield first.start, first.start, self._pair(name, value, indent) + after
            elif indent is None:
                yield place.end, place.end, f", {self._pair(name, value, indent)}"
            else:
                at = self._next_line(place.end)
                yield at, at, f"{indent}{self._pair(name, value, indent)}\n"

    def _pair(self, name: str, value: Any, indent: str | None) -> str:
        if indent is None or not (isinstance(value, list) and value and type(value[-1]) is dict):
            return f"{self._written(name)}: {self._written(value)}"
        lines = (f"\n{indent}  - {self._written(item)}" for item in value if item is not REMOVED)
        return f"{self._written(name)}:{''.join(lines)}"

    def _list(self, span: _Span, old: Any, new: Any) -> Iterator[_Splice]:
        items, in_brackets = span.inner, span.event.flow_style
        last_kept = max(position for position in range(len(old)) if new[position] is not REMOVED)
        for position, item in enumerate(items):
            if new[position] is not REMOVED:
                yield from self.splices(item, old[position], new[position])
            elif not in_brackets:
                yield self._line_start(self._dash(item)), self._next_line(item.end), ""
            elif position < last_kept:
                yield item.start, items[position + 1].start, ""
            else:
                yield items[position - 1].end, item.end, ""
        last = items[-1]
        start = last.start if in_brackets else self._dash(last)
        indent = self.text[self._line_start(start) : start]
        for value in map(self._written, new[len(old) :]):
            if in_brackets:
                yield last.end, last.end, (", " if indent.strip() else f",\n{indent}") + value
            else:
                yield self._next_line(last.end), self._next_line(last.end), f"{indent}- {value}\n"

    def _dash(self, item: _Span) -> int:
        return self.text.rindex("-", 0, item.start)
