"""A probe's result, as agents send it.

pydantic-core parses a message, since scripts write NaN, which msgspec's parser refuses. Each
element is then given the types that were meant, and msgspec checks its limits.
"""

import math
import re
from collections.abc import Callable, Hashable
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

import msgspec
import pydantic
import pydantic_core
from msgspec import Meta

MAX_PAYLOAD_BYTES = 2**20  # a thousand results with a kilobyte each
MAX_BATCH_LENGTH = 10_000
MAX_METRICS = 64
MAX_NOTE_LENGTH = 500  # the engine keeps one for each probe; a longer one is cut

T = TypeVar("T")
RejectionReason = Literal[
    "not_utf8",
    "not_json",
    "invalid",
    "oversized",
    "retained",
    "unknown_probe",
    "wrong_agent",
    "wrong_topic",
    "duplicate",
    "late",
    "overload",
    "unrequested",
    "loop",
]


class Rejection(NamedTuple):
    reason: RejectionReason
    detail: str


def _unix_seconds(value: Any) -> Any:
    if isinstance(value, str) and ":" in value:
        moment = datetime.fromisoformat(value.upper())
        if moment.tzinfo is None:
            raise ValueError("needs a time zone, as in 2026-01-01T00:00:00Z")
        return moment.timestamp()
    return value


# For the other messages, which pydantic reads.
UnixSeconds = Annotated[
    float, pydantic.Field(ge=0, lt=10**11), pydantic.BeforeValidator(_unix_seconds)
]

_Count = Annotated[int, Meta(ge=0, le=10**9)]
_Milliseconds = Annotated[float, Meta(ge=0, le=10**9)]
_Note = Annotated[str, Meta(max_length=MAX_NOTE_LENGTH)]


class Result(msgspec.Struct, omit_defaults=True, gc=False):
    """One sample of one probe. `msgspec.structs.replace` makes a changed copy."""

    probe: str
    ok: bool | None = None
    sent: _Count | None = None
    received: _Count | None = None
    rtt_ms: _Milliseconds | None = None
    jitter_ms: _Milliseconds | None = None
    metrics: Annotated[dict[str, float], Meta(max_length=MAX_METRICS)] | None = None
    time: Annotated[float, Meta(ge=0, lt=10**11)] | None = None
    request: Annotated[str, Meta(max_length=200)] | None = None
    error: _Note | None = None
    detail: _Note | None = None
    ttl: Annotated[int, Meta(ge=0, le=255)] | None = None  # with which the replies arrived
    delivered: _Count | None = None  # of `sent`, to a UDP flow's peer

    def checked(self) -> Self:
        """Raises ValueError if the keys contradict each other, or say nothing."""
        if self.sent is not None and self.received is not None and self.received > self.sent:
            self.received = self.sent  # ping counts duplicate replies
        if self.delivered is not None and not (
            (self.received or 0) <= self.delivered <= (self.sent or 0)
        ):
            raise ValueError("delivered should be from received to sent")
        if self.rtt_ms == 0:
            self._drop_zero_time()
        if self.received == 0:
            self.rtt_ms = self.jitter_ms = None
        elif self.rtt_ms is None and not self.metrics:
            said = (self.received, self.ok, self.error, self.jitter_ms, self.sent)
            if said.count(None) == len(said):
                raise ValueError("has no ok, measurement or error")
        return self

    def _drop_zero_time(self) -> None:
        """Tools write 0 for a time that they did not take. If it is all they say, none replied."""
        self.rtt_ms = self.jitter_ms = None
        if self.received is None and self.ok is None and self.error is None:
            self.sent, self.received = 1 if self.sent is None else self.sent, 0
            self.detail = self.detail or "a round trip of 0 ms is taken as no reply"


_write = msgspec.json.Encoder(enc_hook=lambda number: number.item()).encode  # numpy's, that is

_TYPES = {"ok": bool, "metrics": dict, "probe": str, "request": str, "error": str, "detail": str}
_TYPES |= dict.fromkeys(("sent", "received", "ttl", "delivered"), int)
_TYPES |= dict.fromkeys(("rtt_ms", "jitter_ms", "time"), float)
_UNCHANGED = {
    key: kind for key, kind in _TYPES.items() if key not in ("error", "detail", "metrics")
}
_TRUTH = dict.fromkeys(("true", "t", "yes", "y", "on", "1", 1), True)
_TRUTH |= dict.fromkeys(("false", "f", "no", "n", "off", "0", 0), False)
_NO_OBJECT = "Input should be a valid dictionary"
# msgspec's words, and those of the other messages' refusals.
_WORDS = {
    r"(.*) - at `\$\.(\w+).*": r"\2: \1",
    r"Object missing required field `(\w+)`": r"\1: Field required",
    r"Expected `\w+` of length <= (\d+)": r"Input should have a length of at most \1",
    r"Expected `\w+` >= (\d+).*": r"Input should be greater than or equal to \1",
    r"Expected `\w+` <= (\d+).*": r"Input should be less than or equal to \1",
    r"Expected `\w+` < (\d+).*": r"Input should be less than \1",
    r"Expected `object.*": _NO_OBJECT,
    r"Expected `str.*": "Input should be a valid string",
    r"Expected `bool.*": "Input should be a valid boolean",
    r"Expected `int.*": "Input should be a valid integer",
    r"Expected `float.*": "Input should be a valid number",
}


def describe(problem: Exception) -> str:
    """The first thing wrong with a message, in a few words."""
    if not isinstance(problem, pydantic.ValidationError):
        return str(problem)
    first = problem.errors(include_url=False, include_input=False)[0]
    words = first["msg"].removeprefix("Value error, ")
    return f"{'.'.join(map(str, first['loc']))}: {words}" if first["loc"] else words


def read_result(element: Any) -> Result:
    """One parsed element, typed as loosely as scripts write it. Raises ValueError."""
    if not isinstance(element, dict):
        raise ValueError(_NO_OBJECT)
    # Tools write -1 or NaN for the time of no reply, and total loss is too good to refuse.
    if element.get("received") in (0, "0"):
        element = element | {"rtt_ms": None, "jitter_ms": None}
    typed = {}
    for key, value in element.items():
        if type(value) is _UNCHANGED.get(key):
            typed[key] = value
        elif key in _TYPES:
            typed[key] = _as_meant(key, value, _TYPES[key])
    try:
        return msgspec.convert(typed, Result).checked()
    except msgspec.ValidationError as problem:
        words = str(problem)
        for pattern, replacement in _WORDS.items():
            words = re.sub(pattern, replacement, words)
        raise ValueError(words) from None


def _as_meant(key: str, value: Any, kind: type) -> Any:
    """What cannot be of its kind is left for msgspec to refuse."""
    if kind is str and isinstance(value, str | int | float) and not isinstance(value, bool):
        return str(value)[: MAX_NOTE_LENGTH if key in ("error", "detail") else None]
    if kind is dict and isinstance(value, dict):
        return {name: _as_meant(f"{key}.{name}", each, float) for name, each in value.items()}
    if kind is bool and isinstance(value, Hashable):
        return _TRUTH.get(value.lower() if isinstance(value, str) else value, value)
    if value is None or kind not in (int, float):
        return value
    try:
        number = float(_unix_seconds(value) if key == "time" else value)  # also bc's `.5`
    except (TypeError, ValueError, OverflowError) as problem:
        if key == "time" and isinstance(value, str) and ":" in value:
            raise ValueError(f"time: {problem}") from None
        return value
    if not math.isfinite(number):
        raise ValueError(f"{key[:100]}: Input should be a finite number")
    return int(number) if kind is int and number.is_integer() else number


def read_results(payload: bytes) -> tuple[list[Result], list[Rejection]]:
    """One object or an array of them. A bad element costs only itself."""
    return read_each(payload, read_result, "results")


def read_each(
    payload: bytes, read: Callable[[Any], T], plural: str, max_bytes: int = MAX_PAYLOAD_BYTES
) -> tuple[list[T], list[Rejection]]:
    """One JSON object or an array. `read` raises ValueError for a bad element."""
    if len(payload) > max_bytes:
        return [], [Rejection("oversized", f"more than {max_bytes} bytes")]
    try:
        # The codec utf-8-sig is written in Python, and costs more than parsing one result.
        document = pydantic_core.from_json(payload.decode().removeprefix("\ufeff"))
    except UnicodeDecodeError:
        return [], [Rejection("not_utf8", "not UTF-8")]
    except ValueError as problem:
        return [], [Rejection("not_json", str(problem))]
    elements = document if isinstance(document, list) else [document]
    if len(elements) > MAX_BATCH_LENGTH:
        return [], [Rejection("oversized", f"more than {MAX_BATCH_LENGTH} {plural}")]
    taken, rejections = [], []
    for element in elements:
        try:
            taken.append(read(element))
        except ValueError as problem:
            rejections.append(Rejection("invalid", describe(problem)))
    return taken, rejections


def write_result(result: Result) -> bytes:
    return _write(result)


def write_results(results: list[Result]) -> bytes:
    return _write(results)
