"""A topology document as YAML that a person would be glad to edit."""

from collections.abc import Iterable, Mapping
from textwrap import indent, wrap
from typing import Any, NamedTuple

from faultd.formats.editing import yaml_text

_WIDTH = 100
_FOLDED_WIDTH = 80  # libyaml folds a line only once it is past this


class Imported(NamedTuple):
    document: dict[str, Any]
    notes: list[str]  # what was skipped, renamed or assumed


def to_yaml(document: Mapping[str, Any], comments: Iterable[str] = ()) -> str:
    """One line for each entry, but for probes too long for that. `comments` go on top."""
    printable = ("".join(c if c.isprintable() else " " for c in text) for text in comments)
    lines = [f"# {line}" for text in printable for line in wrap(text, _WIDTH - 2)]
    for key, value in document.items():
        if not isinstance(value, list):
            flow = None if isinstance(value, dict) else False
            lines.append(yaml_text({key: value}, flow, _FOLDED_WIDTH))
        elif value:
            lines += ["", f"{key}:", *map(_entry, value)]
    return "\n".join(lines) + "\n"


def _entry(entry: Mapping[str, Any]) -> str:
    text = yaml_text(entry, flow=True)
    if len(text) > _WIDTH - 4 and "path" in entry:
        text = yaml_text(entry, None if isinstance(entry["path"], list) else False, _FOLDED_WIDTH)
    return "  - " + indent(text, "    ").lstrip()
