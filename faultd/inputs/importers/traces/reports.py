"""Traces as data: mtr's JSON and CSV, and RIPE Atlas results as an array or one a line."""

import csv
import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from faultd.errors import InputError
from faultd.formats.documents import Document
from faultd.formats.pasted import json_at
from faultd.formats.tables import column_name
from faultd.inputs.importers.traced import MAX_HOPS, Trace, agent_id, without_echoes
from faultd.inputs.importers.traces.sites import is_private, of_site
from faultd.topology.spelling import as_address

_SILENT_IN_MTR = {"???", "(no route to host)", "(waiting for reply)"}
_MTR_MOST_HOPS = 30  # by default
_MTR_ROW = re.compile(
    r"(?<![\w.-])(?:MTR\.\d[\w.-]{0,40}|(?i:mtr.version))(?: *\"? *[,;\t]|\"?$)", re.M
)
_MTR_COLUMNS = ("mtr_version", "start_time", "status", "host", "hop", "ip", "loss")
_MTR_OTHER = re.compile(r"<MTR SRC=|^[xp] \d+ \d+.*\nh \d+ [\w.:]+$", re.MULTILINE)
_SPACE = re.compile(r"\s*")


class _Part(BaseModel):
    model_config = ConfigDict(
        coerce_numbers_to_str=True, str_strip_whitespace=True, str_min_length=1
    )


class _Hub(_Part):
    count: int = Field(ge=0, le=MAX_HOPS)
    host: str


class _MtrRun(_Part):
    src: str
    dst: str


class _MtrReport(_Part):
    mtr: _MtrRun
    hubs: list[_Hub] = Field(default_factory=list)


class _Mtr(_Part):
    report: _MtrReport


class _Reply(_Part):
    address: str | None = Field(None, alias="from")
    late: int | None = None  # answers an earlier packet, perhaps of another hop


class _AtlasHop(_Part):
    hop: int | None = Field(None, ge=0, le=MAX_HOPS)
    result: list[_Reply] = Field(default_factory=list)


class _Atlas(_Part):
    prb_id: int | str  # a data frame writes 7 as 7.0
    dst_addr: str | None = None
    dst_name: str | None = None
    result: list[_AtlasHop] = Field(default_factory=list)


def read_trace_reports(text: str, source: str, agent: str | None) -> tuple[list[Trace], list[str]]:
    """`agent` replaces the name of the host that mtr ran on."""
    traces, notes = [], []
    for number, value in enumerate(_values(text, source), 1):
        document = Document(value, f"{source}, result {number}")
        keys = value if isinstance(value, dict) else {}
        if "report" in keys:
            traces.append(_mtr_trace(document.validate(_Mtr).report, agent))
        elif "prb_id" not in keys:
            raise document.error((), "JSON, but neither an mtr report nor a RIPE Atlas result")
        elif keys.get("type", "traceroute") != "traceroute":
            notes.append(f"skipped {document.source}: not a traceroute")
        elif trace := _atlas_trace(document.validate(_Atlas)):
            traces.append(trace)
        else:
            notes.append(f"skipped {document.source}: it has no target")
    return traces, notes


def is_mtr_export(text: str) -> bool:
    return bool(_MTR_ROW.search(text, 0, 2**16) or _MTR_OTHER.search(text, 0, 2**16))


def read_mtr_csv(text: str, source: str, agent: str) -> list[Trace]:
    """Old releases print no header. Prompts between the rows are passed over."""
    reports: dict[tuple[str, str], _MtrReport] = {}
    columns = list(_MTR_COLUMNS)
    for number, line in enumerate(text.split("\n"), 1):
        if not _MTR_ROW.search(line):
            continue
        try:
            cells = next(csv.reader([line], delimiter=max(",;\t", key=line.count), strict=True))
            if "mtr_version" in (names := list(map(column_name, cells))):
                columns = names
                continue
            # Without a figure after it, the host may be cut.
            row = dict(zip(columns, map(str.strip, cells), strict=False))
            start, target, _ = row["start_time"], row["host"], row["loss"]
            report = _MtrReport(mtr=_MtrRun(src=agent, dst=target))
            hub = _Hub.model_validate({"count": row["hop"], "host": row["ip"]})
        except (ValueError, KeyError, csv.Error):
            problem = "this row of mtr's CSV is cut short or broken"
            raise InputError(f"{source}, line {number}: {problem}") from None
        reports.setdefault((start, target), report).hubs.append(hub)
    if _MTR_OTHER.search(text, 0, 2**16):
        raise InputError(f"{source}: mtr's XML and raw output are not read; use `mtr -n --json`")
    return [_mtr_trace(report, agent) for report in reports.values()]


def _values(text: str, source: str) -> Iterator[Any]:
    """Every JSON value in the text, and every element of those that are arrays."""
    position = 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        value, position = json_at(text, space.end(), source)
        yield from value if isinstance(value, list) else [value]


def _in_order(replies: dict[int, list[str]]) -> list[list[str]]:
    return without_echoes(replies.get(hop, []) for hop in range(1, max(replies, default=0) + 1))


def _mtr_trace(report: _MtrReport, agent: str | None) -> Trace:
    replies: dict[int, list[str]] = {}
    last_stop = None
    for hub in report.hubs:
        hop = replies.setdefault(hub.count, [])
        if hub.host in _SILENT_IN_MTR:
            continue
        name, _, address = hub.host.removesuffix(")").partition(" (")  # with --show-ips
        hop.append(address or name)
        if address and name == report.mtr.dst:
            last_stop = address
    hops = _in_order(replies)
    target = as_address(report.mtr.dst) or report.mtr.dst
    trace = Trace(agent or agent_id(report.mtr.src), target, hops, target_address=last_stop)
    # Where it does not arrive, mtr ends with a silent hop, or with a router that refused.
    can_tell = as_address(target) and all(map(as_address, hops[-1] if hops else ()))
    return trace if can_tell or len(hops) >= _MTR_MOST_HOPS else trace.ending_at_target()


def _atlas_trace(result: _Atlas) -> Trace | None:
    agent = agent_id(f"atlas-{result.prb_id}")
    if (target := result.dst_addr or result.dst_name) is None:
        return None
    replies = {
        hop.hop: [_scoped(r.address, agent) for r in hop.result if r.address and r.late is None]
        for hop in result.result
        if hop.hop
    }
    # After five silent hops Atlas tries the target itself, as hop 255.
    last_try = [replies.pop(MAX_HOPS)] if MAX_HOPS in replies else []
    return Trace(
        agent, target, _in_order(replies) + last_try, target_address=_scoped(target, agent)
    )


def _scoped(address: str, agent: str) -> str:
    """Atlas probes sit in unrelated networks, where the same private address is another router."""
    return of_site(address, agent) if is_private(address) else address
