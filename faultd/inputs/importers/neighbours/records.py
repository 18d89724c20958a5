"""One device's output, and the records in it, whatever each vendor calls their fields."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from pathlib import PurePath
from typing import Any, NamedTuple

from faultd.topology.spelling import as_address

FACTORY_NAMES = {"switch", "router", "ios", "localhost", "sonic", "cumulus", "frr", "mikrotik"}
FACTORY_NAMES |= {"huawei", "h3c", "hp", "os10", "vyos", "amnesiac"}

Record = dict[str, list[str]]  # the values of each field, by its `squeezed` name

_WORD = r"(?:show|get|ip|lldp(?:cli|ctl)?|cdp|bgp|neighbou?rs?|detail|napalm|json0?)"
_ROUND_A_NAME = re.compile(rf"^(?:{_WORD}[._ -])++|(?:[._ -]{_WORD})++$", re.IGNORECASE)
# A router's prompt and its command. A shell's prompt may be that of any host with ssh.
_PROMPT = re.compile(
    r"^[ \t]*+(?:RP/\S{1,20}?:|\*?[AB]:|<)?(?:[\w.-]{1,64}@)?(\w[\w.-]{0,252})(?:\(\S{1,40}\))?"
    r" ?[#>] ?(?:do |run )?(?:sh(?:ow?)?|dis(?:p|play)?|lldp) ",
    re.MULTILINE,
)
_MOST_LEVELS = 16


class Output(NamedTuple):
    source: str
    text: str
    stated_device: str  # by `--from` or a prompt

    @property
    def device(self) -> str:
        """Few commands name the device that they ran on, so by default the file's name does."""
        if self.stated_device:
            return self.stated_device
        path = PurePath(self.source)
        name = _ROUND_A_NAME.sub("", path.name if as_address(path.name) else path.stem)
        return (path.parent.name or name) if re.fullmatch(_WORD, name, re.IGNORECASE) else name


def outputs_in(text: str, source: str, origin: str | None) -> Iterator[Output]:
    """That of each command, since one session's log may visit many devices."""
    prompts = list(_PROMPT.finditer(text))
    names = ["" if found[1].casefold() in FACTORY_NAMES else found[1] for found in prompts]
    if len(set(names)) <= 1:
        names = [origin or "".join(names[:1])] * (len(names) + 1)
    else:
        names.insert(0, "")
    starts = [0, *(found.start() for found in prompts), len(text)]
    for name, (start, end) in zip(names, pairwise(starts), strict=True):
        yield Output(source, text[start:end], name)


@lru_cache(2**12)
def squeezed(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def first(record: Mapping[str, list[str]], names: Collection[str]) -> str:
    return next((value for name in names for value in record.get(name, ()) if value), "")


def json_records(
    value: Any, marks: Collection[str], path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Record]]:
    """Each object that has one of the fields `marks`, with the keys that lead to it."""
    if len(path) > _MOST_LEVELS:
        return
    for each in value if isinstance(value, list) else [value]:
        if not isinstance(each, dict):
            continue
        if any(squeezed(key) in marks and _plain(inner) is not None for key, inner in each.items()):
            yield path, _flattened(each)
        else:
            for key, inner in each.items():
                yield from json_records(inner, marks, (*path, key))


def _flattened(value: dict[str, Any]) -> Record:
    """With the fields of the objects within it, after its own."""
    record: Record = {}
    objects = [value]
    for each in objects:
        for key, inner in each.items():
            if (text := _plain(inner)) is not None:
                record.setdefault(squeezed(key), []).append(text)
            else:
                parts = inner if isinstance(inner, list) else [inner]
                objects.extend(part for part in parts if isinstance(part, dict))
    return record


def _plain(value: Any) -> str | None:
    """Junos wraps each value as `[{"data": VALUE}]`."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
        value = value[0].get("data", value)
    return None if isinstance(value, list | dict) else "" if value is None else str(value).strip()
