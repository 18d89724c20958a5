"""The text of traceroute (Linux, BSD, macOS, BusyBox, Cisco), tracert and `mtr --report`.

Any number of traces may follow each other, with prompts and warnings between them.
"""

import re
from dataclasses import dataclass, field
from itertools import chain

from faultd.errors import InputError
from faultd.topology.importers.traced import MAX_HOPS, Trace

_HEADER = re.compile(
    r"(?:traceroute6? to|Tracing (?:the )?route to) (?P<name>\S+)"
    r"(?:\s+[(\[](?P<address>[^\s)\]]+)[)\]])?"
)
_HOP = re.compile(r"\s*(\d{1,3})\s+(\S.*)")
_MTR_HOP = re.compile(r"\s*(\d{1,3})\.(?:\|--| AS\S+)?\s+(\S+(?: \(\S+\))?)(?:\s+[\d.,]+%?){3,}\s*")
_MTR_FURTHER_HOST = re.compile(r"\s+(?:\| +`\|--|AS\S+)?\s*([\w.:-]+[.:][\w-]+(?: \(\S+\))?)\s*")
_CISCO_REMARK = re.compile(r"\[(?:AS |MPLS: )[^\]]*\]")
# A time, a lost probe, a mark such as !H, an AS number, an MPLS label, or a path's MTU.
_NOT_A_HOST = re.compile(r"\*+|!\S*|\[(AS\S*|\*\S*)\]|<MPLS:\S*|F=\d+|'-\d+'|\(ttl=.*")
_TIME = re.compile(r"(?<!\S)<?\d+(?:[.,]\d+)? ?(?:ms|msec|\u043c\u0441)(?!\S)")
_ADDRESS_IN_BRACKETS = re.compile(r"[(\[](\S+)[)\]]")
_ADDRESS = re.compile(r"[\d.]+|.*:.*")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_MAX_LINE_CHARACTERS = 4096


@dataclass
class _Run:
    name: str | None = None
    address: str | None = None
    mtr: bool = False
    hops: list[list[str]] = field(default_factory=list)


def looks_like_traceroute(text: str) -> bool:
    lines = _lines(text[: 2**16])
    return any(
        _HEADER.match(line.strip())
        or _MTR_HOP.fullmatch(line)
        or (_HOP.fullmatch(line) and _is_timed(line))
        for line in lines
    )


def read_traceroute(text: str, source: str, agent: str) -> tuple[list[Trace], list[str]]:
    runs: list[_Run] = []
    for number, line in enumerate(_lines(text), 1):
        try:
            _read_line(line, runs)
        except ValueError as problem:
            raise InputError(f"{source}, line {number}: {problem}") from None
    traces, notes = [], []
    for run in runs:
        if target := run.address or run.name:
            traces.append(Trace(agent, target, run.hops, id=f"{agent}>{run.name}"))
        elif answered := [hop for hop in run.hops if hop]:
            target = answered[-1][-1]
            traces.append(Trace(agent, target, run.hops))
            why = "the line that names the target is missing (capture it with 2>&1)"
            notes.append(
                f"{source}: {'a report of mtr names no target' if run.mtr else why}, "
                f"so the last hop that answered, {target}, is the target"
            )
    if any(run.mtr and not all(map(_ADDRESS.fullmatch, chain(*run.hops))) for run in runs):
        notes.append(f"{source}: mtr may have cut these hosts' names short; trace with `mtr -n`")
    return traces, notes


def _lines(text: str) -> list[str]:
    """Without what copying from a terminal or a web page adds."""
    plain = _COLOUR_CODE.sub("", text).replace("\u00a0", " ")
    return [_CISCO_REMARK.sub("", line[:_MAX_LINE_CHARACTERS]) for line in plain.splitlines()]


def _is_timed(line: str) -> bool:
    return bool(_TIME.search(line)) or "*" in line.split()


def _read_line(line: str, runs: list[_Run]) -> None:
    if header := _HEADER.match(line.strip()):
        runs.append(_Run(header["name"].rstrip(","), header["address"]))
    elif hop := _MTR_HOP.fullmatch(line):
        _add_hop(runs, int(hop[1]), [] if hop[2] == "???" else _hosts(hop[2])[-1:])
        runs[-1].mtr = True
    elif hop := _HOP.fullmatch(line):
        number = int(hop[1])
        if not _is_timed(line) and "reports:" not in line:
            raise ValueError(f"hop {number} has no time or `*`; the file is cut short or broken")
        _add_hop(runs, number, _hop_replies(hop[2]))
    elif runs and runs[-1].mtr:
        if further := _MTR_FURTHER_HOST.fullmatch(line):
            runs[-1].hops[-1] += _hosts(further[1])[-1:]
        elif re.match(r"\s*\d+\.(\|| AS)", line):
            raise ValueError("a hop has no figures; the file is cut short or broken")
    elif runs and runs[-1].hops and line[:1].isspace() and _TIME.search(line):
        runs[-1].hops[-1] += _replies(line)  # BSD gives a hop's further addresses a line each


def _add_hop(runs: list[_Run], number: int, replies: list[str]) -> None:
    if not 0 < number <= MAX_HOPS:
        raise ValueError(f"there is no hop {number}; they go from 1 to {MAX_HOPS}")
    if not runs or number <= len(runs[-1].hops):
        runs.append(_Run())
    hops = runs[-1].hops
    hops += [[] for _ in range(number - 1 - len(hops))]
    hops.append(replies)


def _hop_replies(text: str) -> list[str]:
    """tracert, in any language, prints three times or stars, and then an address or a sentence."""
    *timed, rest = _TIME.split(text)
    if timed and not _hosts(timed[0]):
        return _hosts(rest)[-1:]
    if not timed and (text.split()[:3] == ["*"] * 3 or "reports:" in text):
        return []
    return _replies(text)


def _replies(text: str) -> list[str]:
    """The address before each time. It is printed only when it differs from the last."""
    *timed, rest = _TIME.split(text)
    replies: list[str] = []
    for before in timed:
        if hosts := _hosts(before):
            replies.append(hosts[-1])
        else:
            replies += replies[-1:]
    if _hosts(rest):
        raise ValueError("a reply has no time; the file is cut short or broken")
    return replies


def _hosts(text: str) -> list[str]:
    words = (word for word in text.split() if not _NOT_A_HOST.fullmatch(word))
    return [found[1] if (found := _ADDRESS_IN_BRACKETS.fullmatch(word)) else word for word in words]
