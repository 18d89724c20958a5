"""The text of traceroute (Linux, BSD, macOS, BusyBox and routers'), tracert, tracepath and mtr.

Any number of traces may follow each other, with prompts and warnings between them.
"""

import re
from dataclasses import dataclass, field
from itertools import chain

from faultd.errors import InputError
from faultd.inputs.importers.traced import MAX_HOPS, Trace, agent_id, without_echoes
from faultd.inputs.importers.traces.reports import is_mtr_export, read_mtr_csv
from faultd.topology.spelling import as_address

PING = re.compile(
    r"icmp_[rs]eq|bytes from|packets transmitted|ping statistics|bytes=\d+ time|Success rate is"
    r"|^Pinging |^PING6? ",
    re.MULTILINE,
)
_HEADER = re.compile(
    r"(?:traceroute6? to|Tracing (?:the )?route to(?: IP(?:v6)? node)?) +"
    r"(?:\S+ (?=[\d.]+\())?(?P<name>[^\s(,]+)"
    r"(?:\s*[(\[](?P<address>[^\s)\]]+)[)\]])?"
)
_LSP_HEADER = re.compile(r"Tracing MPLS (?:TE )?Label Switched Path")
_COMMAND = re.compile(
    r"\s*(?:RP/\S+:|\[?[\w.-]+@|[<\[]~?)?(?P<host>\w[\w.-]{0,62})[^#>$]{0,200}?[#>$\]] ?"
    r"(?:do |run |sudo )?(?:trace|mtr)"
)
# In the header, the command, or the dialogue of Cisco's extended trace.
_MOST_HOPS = re.compile(
    r"(\d+) hops max|max hops:? (\d+)|\b(?:ttl \d+|maxttl) (\d+)|Maximum Time to Live .*: *(\d+)"
    r"|from \d+ to (\d+) hops"
)
_USUAL_MOST_HOPS = 30
_HOP = re.compile(r"\s*(\d{1,3})\s+(\S.*)")
_MTR_HOP = re.compile(r"\s*(\d{1,3})\.(?:\|--| AS\S+)?\s+(\S+(?: \(\S*)?)(?:\s+[\d.,]+%?){3,}\s*")
_MTR_SILENT_HOP = re.compile(
    r"\s*(\d{1,3})\.(?:\|--| AS\S+)?\s+(?:\?\?\?|\(no route to host\)|\(waiting for reply\)).*"
)
_MTR_SCREEN = re.compile(r"\S+ \(\S+\) -> (?P<name>[^\s(]+)(?: \((?P<address>[^\s)]+)\))?")
# Without -w, mtr gives a host the columns up to 33, and cuts what is longer.
_MTR_NARROW = re.compile(r"HOST: .{28}Loss%")
_MTR_LAST_COLUMN = 33
_TRACEPATH_HOP = re.compile(
    r"\s*(\d{1,3})\??:\s+(?:no reply|\[LOCALHOST\]|(\S+)(?: \((\S+)\))?\s+[\d.,]+ms)(.*)"
)
_MTR_FURTHER_HOST = re.compile(r"\s+(?:\| +`\|--|AS\S+)?\s*([\w.:-]+[.:][\w-]+(?: \(\S+\))?)\s*")
# An AS number, MPLS labels or VRFs. No host in brackets has these characters.
_REMARK = re.compile(
    r"\[[^\][ /=]*[ /=][^\][]*\](?![$#])|\((?!no route|waiting)[^() /=]*[ /=][^()]*\)"
)
# A time, a lost probe, a mark such as !H, an AS number, an MPLS label, or a path's MTU.
_NOT_A_HOST = re.compile(r"\*+|\?|!\S*|\[(AS\S*|\*\S*)\]|<MPLS:\S*|F=\d+|'-\d+'|\(ttl=.*")
_TIME = re.compile(r"(?<!\S)<?\d+(?:[.,]\d+)? ?(?:ms|msec|\u043c\u0441)(?!\S)")
_ADDRESS_IN_BRACKETS = re.compile(r"[(\[<](\S+)[)\]>]")
_ADDRESS = re.compile(r"[\d.]+|.*:.*")
_REFUSAL = re.compile(r"(?<!\S)![A-Z<\d]")
_MAX_LINE_CHARACTERS = 4096


@dataclass
class _Run:
    name: str | None = None
    address: str | None = None
    tool: str = "traceroute"
    hops: list[list[str]] = field(default_factory=list)
    is_narrow: bool = False  # a report of mtr without -w
    cut_hosts: set[str] = field(default_factory=set)
    host: str | None = None  # in the prompt before it
    most_hops: int = _USUAL_MOST_HOPS
    marks: dict[int, str] = field(default_factory=dict)  # by hop: `t`, `*` or `!` for each probe

    @property
    def stopped_by_itself(self) -> bool:
        """As it does once the target answers: before its limit, with every probe accounted for."""
        marks = list(self.marks.values())
        if not marks or "!" in marks[-1] or len(self.hops) >= self.most_hops:
            return False
        return len(marks[-1]) >= len(marks[0].replace("!", ""))


def is_surely_a_trace(text: str) -> bool:
    """Though it may be a table, or start like XML, as Huawei's prompt does."""
    lines = _lines(text[: 2**16])
    has_header = any(_HEADER.match(line.strip()) or _LSP_HEADER.search(line) for line in lines)
    return has_header or is_mtr_export(text)


def looks_like_traceroute(text: str) -> bool:
    return is_surely_a_trace(text) or any(
        any(hop.fullmatch(line) for hop in (_MTR_HOP, _MTR_SILENT_HOP, _TRACEPATH_HOP))
        or ((hop := _HOP.fullmatch(line)) and _is_timed(line) and not _is_prose(hop[2]))
        for line in _lines(text[: 2**16])
    )


def read_traceroute(text: str, source: str, agent: str) -> tuple[list[Trace], list[str]]:
    if is_mtr_export(text):
        return read_mtr_csv(text, source, agent), []
    runs = _runs(text, source)
    traces, notes = [], []
    hosts = sorted({run.host for run in runs if run.host})
    if len(hosts) > 1:
        notes.append(f"{source}: the agents are called after its prompts: {', '.join(hosts)}")
    for run in runs:
        agent = agent_id(run.host) if run.host and len(hosts) > 1 else agent
        run.hops = without_echoes(run.hops)
        if target := as_address(run.address) or as_address(run.name) or run.name:
            trace = Trace(agent, target, run.hops, id=f"{agent}>{run.name}")
            traces.append(trace.ending_at_target() if run.stopped_by_itself else trace)
        elif any(run.hops):
            trace, note = _to_last_answer(run, agent)
            if trace.target in run.cut_hosts:
                raise InputError(f"{source}: {_cut_short(trace.target)}")
            traces.append(trace)
            notes.append(f"{source}: {note}")
    if any(r.tool == "mtr" and not all(map(_ADDRESS.fullmatch, chain(*r.hops))) for r in runs):
        notes.append(f"{source}: mtr may have cut these hosts' names short; trace with `mtr -n -w`")
    return traces, notes


def _runs(text: str, source: str) -> list[_Run]:
    runs: list[_Run] = []
    host = most_hops = None
    for number, line in enumerate(_lines(text), 1):
        count = len(runs)
        if command := _COMMAND.match(line):
            host, most_hops = command["host"], None
        if limit := _MOST_HOPS.search(line):
            most_hops = int(limit[limit.lastindex or 0])
        try:
            if not (_read_mtr_line(line, runs) or _read_tracepath_line(line, runs)):
                _read_line(line, runs)
        except ValueError as problem:
            raise InputError(f"{source}, line {number}: {problem}") from None
        if len(runs) > count:
            runs[-1].host, runs[-1].most_hops = host, most_hops or runs[-1].most_hops
            most_hops = None
    return runs


def _to_last_answer(run: _Run, agent: str) -> tuple[Trace, str]:
    hops = run.hops[: max(position for position, hop in enumerate(run.hops, 1) if hop)]
    # mtr stops at the hop whose first host is the target. Others there are on longer paths.
    target = hops[-1][0 if run.tool == "mtr" else -1]
    if len(hops) < len(run.hops) or run.tool == "tracepath":
        why = "a trace did not arrive and does not name its target"
    elif run.tool == "mtr":
        why = "a report of mtr names no target, nor says if it arrived (`mtr --json` does)"
    else:
        why = "the line that names the target is missing (capture it with 2>&1)"
    note = f"{why}, so the last hop that answered, {target}, is the target"
    return Trace(agent, target, hops), note


def _cut_short(host: str) -> str:
    return f"mtr cuts hosts at 25 characters, as it may have {host}; trace with `mtr -n -w`"


def _lines(text: str) -> list[str]:
    """With blanks for those of ping, which start with a number and have a time too."""
    lines = (line[:_MAX_LINE_CHARACTERS] for line in text.split("\n"))
    return ["" if PING.search(line) else _REMARK.sub("", line) for line in lines]


def _is_timed(line: str) -> bool:
    return bool(_TIME.search(line) or _REFUSAL.search(line)) or "*" in line.split()


def _is_prose(hop: str) -> bool:
    """A reply has at most a name and an address before its time."""
    return len(_words(_TIME.split(hop)[0])) > 2 and not hop.startswith("*")


def _read_mtr_line(line: str, runs: list[_Run]) -> bool:
    if line.startswith("HOST: "):
        runs.append(_Run(tool="mtr", is_narrow=bool(_MTR_NARROW.match(line))))
    elif screen := _MTR_SCREEN.match(line.strip()):
        runs.append(_Run(screen["name"], screen["address"], "mtr"))
    elif hop := _MTR_SILENT_HOP.fullmatch(line):
        _add_hop(runs, int(hop[1]), [], "mtr")
    elif hop := _MTR_HOP.fullmatch(line):
        _add_hop(runs, int(hop[1]), _hosts(hop[2])[-1:], "mtr")
        if runs:
            _check_for_cut(line, hop[2], runs[-1])
    elif re.match(r"\s*+\d+\.(\|| AS)", line):
        raise ValueError("a hop has no figures; the file is cut short or broken")
    elif runs and runs[-1].tool == "mtr" and (further := _MTR_FURTHER_HOST.fullmatch(line)):
        for last in runs[-1].hops[-1:]:
            last += _hosts(further[1])[-1:]
    else:
        return False
    return True


def _check_for_cut(line: str, host: str, run: _Run) -> None:
    """A stump may be a valid address, and is the same for every router of its prefix."""
    fills_column = run.is_narrow and line.index(host) + len(host) == _MTR_LAST_COLUMN
    is_stump = host.count("(") != host.count(")") or (
        ":" in host and " " not in host and not as_address(host)
    )
    if is_stump or (fills_column and ":" in host and not host.endswith(")")):
        raise ValueError(_cut_short(host))
    if fills_column and not host.endswith(")"):
        run.cut_hosts.add(host)


def _read_tracepath_line(line: str, runs: list[_Run]) -> bool:
    """It repeats a hop each time that it finds a smaller MTU there."""
    if not (hop := _TRACEPATH_HOP.fullmatch(line)):
        return False
    number, host = int(hop[1]), hop[3] or hop[2]
    if "[LOCALHOST]" in line:
        if not runs or runs[-1].hops or runs[-1].name:
            runs.append(_Run(tool="tracepath"))
        return True
    if runs and runs[-1].tool == "tracepath" and 0 < number == len(runs[-1].hops):
        runs[-1].hops.pop()  # a packet that was too large was refused by the hop before
    _add_hop(runs, number, [host] if host else [], "tracepath")
    if runs and "reached" in hop[4]:
        runs[-1].name, runs[-1].address = hop[2], hop[3]
    return True


def _read_line(line: str, runs: list[_Run]) -> None:
    if header := _HEADER.match(line.strip()):
        runs.append(_Run(header["name"], header["address"]))
        if header[0].startswith("Tracing route"):
            runs[-1].most_hops = 0  # tracert pings, so its target answers from its own address
    elif _LSP_HEADER.search(line):
        raise ValueError("this traces an MPLS LSP, which pings may not take; use plain traceroute")
    elif runs and runs[-1].marks and line.lstrip().startswith("^C"):
        runs[-1].most_hops = 0
    elif (hop := _HOP.fullmatch(line)) and "hops max" not in line:
        number = int(hop[1])
        if (
            _is_prose(hop[2])
            and "reports:" not in line
            and not (runs and runs[-1].name and number == len(runs[-1].hops) + 1)
        ):
            return
        if not _is_timed(line) and "reports:" not in line:
            raise ValueError(f"hop {number} has no time or `*`; the file is cut short or broken")
        _add_hop(runs, number, _hop_replies(hop[2]), "traceroute")
        if number:
            runs[-1].marks[number] = _marks(line)
    elif runs and runs[-1].marks and _is_continued(line):
        runs[-1].hops[-1] += _replies(line)
        runs[-1].marks[max(runs[-1].marks)] += _marks(line)


def _is_continued(line: str) -> bool:
    """BSD and routers give a hop's further addresses a line each. A paste may lose the indent."""
    if not _is_timed(line):
        return False
    return line[0].isspace() or any(map(as_address, _hosts(line)[:1]))


def _marks(line: str) -> str:
    probes = "t" * len(_TIME.findall(line)) + "*" * line.count("*")
    return probes + "!" * bool(_REFUSAL.search(line) or "?" in line.split() or "^C" in line)


def _add_hop(runs: list[_Run], number: int, replies: list[str], tool: str) -> None:
    if number > MAX_HOPS:
        raise ValueError(f"there is no hop {number}; they go up to {MAX_HOPS}")
    if number == 0:  # a packet with a TTL of 0 gets no further than one with 1
        return
    if not runs or number <= len(runs[-1].hops):
        runs.append(_Run(tool=tool))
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
    if _REFUSAL.search(rest):  # Cisco gives no time for one
        replies += _hosts(rest)[-1:]
    elif _hosts(rest):
        raise ValueError("a reply has no time; the file is cut short or broken")
    return replies


def _words(text: str) -> list[str]:
    words = re.sub(r"(?<=\w)\(", " (", text).replace("^C", "").split()  # Huawei has no space
    words = [word for word in words if not _NOT_A_HOST.fullmatch(word)]
    return [found[1] if (found := _ADDRESS_IN_BRACKETS.fullmatch(word)) else word for word in words]


def _hosts(text: str) -> list[str]:
    """The addresses, if there are any: a name may stand before its address or after it."""
    words = _words(text)
    return list(filter(None, map(as_address, words))) or words
