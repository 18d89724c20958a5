"""A topology document as YAML that a person would be glad to edit."""

from collections.abc import Iterable, Mapping
from textwrap import indent, wrap
from typing import Any, NamedTuple

import yaml

_WIDTH = 100


class Imported(NamedTuple):
    document: dict[str, Any]
    notes: list[str]  # what was skipped, renamed or assumed


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True  # an entry has to make sense when its neighbours are deleted


def to_yaml(document: Mapping[str, Any], comments: Iterable[str] = ()) -> str:
    """One line for each entry, but for probes too long for that. `comments` go on top."""
    printable = ("".join(c if c.isprintable() else " " for c in text) for text in comments)
    lines = [f"# {line}" for text in printable for line in wrap(text, _WIDTH - 2)]
    for key, value in document.items():
        if not isinstance(value, list):
            lines.append(_dump({key: value}, None if isinstance(value, dict) else False))
        elif value:
            lines += ["", f"{key}:", *map(_entry, value)]
    return "\n".join(lines) + "\n"


def _entry(entry: Mapping[str, Any]) -> str:
    text = _dump(entry, flow=True, width=2**30)
    if len(text) > _WIDTH - 4 and "path" in entry:
        text = _dump(entry, flow=None if isinstance(entry["path"], list) else False)
    return "  - " + indent(text, "    ").lstrip()


def _dump(value: Any, flow: bool | None, width: int = _WIDTH - 20) -> str:
    text: str = yaml.dump(
        value,
        Dumper=_Dumper,
        default_flow_style=flow,
        sort_keys=False,
        allow_unicode=True,
        width=width,
    )
    return text.rstrip("\n")
