"""A probe's result, as agents send it.

It has two readers. msgspec takes what is exactly right, and is many times quicker. All else goes
to pydantic, which is lenient with types and says what is wrong. So each limit is given to both.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple, Required, Self, TypeVar

import msgspec
import pydantic
import pydantic_core
from msgspec import Meta
from pydantic import AfterValidator, BeforeValidator, Field
from typing_extensions import TypedDict

MAX_PAYLOAD_BYTES = 2**20  # a thousand results with a kilobyte each
MAX_BATCH_LENGTH = 10_000
MAX_METRICS = 64
MAX_NOTE_LENGTH = 500  # the monitor keeps one for each probe; a longer one is cut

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


_Count = Annotated[int, Field(ge=0, le=10**9), Meta(ge=0, le=10**9)]
_Milliseconds = Annotated[float, Field(ge=0, le=10**9), Meta(ge=0, le=10**9)]
UnixSeconds = Annotated[
    float, Field(ge=0, lt=10**11), BeforeValidator(_unix_seconds), Meta(ge=0, lt=10**11)
]
_Note = Annotated[
    str, AfterValidator(lambda text: text[:MAX_NOTE_LENGTH]), Meta(max_length=MAX_NOTE_LENGTH)
]
_Metrics = Annotated[dict[str, float], Field(max_length=MAX_METRICS), Meta(max_length=MAX_METRICS)]
_RequestId = Annotated[str, Field(max_length=200), Meta(max_length=200)]
_Ttl = Annotated[int, Field(ge=0, le=255), Meta(ge=0, le=255)]


class Result(msgspec.Struct, omit_defaults=True, gc=False):
    """One sample of one probe. `msgspec.structs.replace` makes a changed copy."""

    probe: str
    ok: bool | None = None
    sent: _Count | None = None
    received: _Count | None = None
    rtt_ms: _Milliseconds | None = None
    jitter_ms: _Milliseconds | None = None
    metrics: _Metrics | None = None
    time: UnixSeconds | None = None
    request: _RequestId | None = None
    error: _Note | None = None
    detail: _Note | None = None
    ttl: _Ttl | None = None  # with which the replies arrived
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


_Keys = TypedDict(  # type: ignore[misc]
    "_Keys", Result.__annotations__ | {"probe": Required[str]}, total=False
)
pydantic.with_config(allow_inf_nan=False, coerce_numbers_to_str=True)(_Keys)
_read_leniently: Callable[[Any], Result] = pydantic.TypeAdapter(
    Annotated[_Keys, AfterValidator(lambda keys: Result(**keys).checked())]
).validator.validate_python
_read_strictly = msgspec.json.Decoder(list[Result] | Result).decode
_write = msgspec.json.Encoder(enc_hook=lambda number: number.item()).encode  # numpy's, that is


def describe(problem: pydantic.ValidationError) -> str:
    """The first thing wrong with a message, in a few words."""
    first = problem.errors(include_url=False, include_input=False)[0]
    words = first["msg"].removeprefix("Value error, ")
    return f"{'.'.join(map(str, first['loc']))}: {words}" if first["loc"] else words


def read_result(element: Any) -> Result:
    """One parsed element. Raises pydantic.ValidationError."""
    try:
        return _read_leniently(element)
    except pydantic.ValidationError:
        if not isinstance(element, dict) or element.get("received") not in (0, "0"):
            raise
        # Tools write -1 or NaN for the time of no reply, and total loss is too good to refuse.
        return _read_leniently(element | {"rtt_ms": None, "jitter_ms": None})


def read_results(payload: bytes) -> tuple[list[Result], list[Rejection]]:
    """One object or an array of them. A bad element costs only itself."""
    if len(payload) <= MAX_PAYLOAD_BYTES:
        try:
            read = _read_strictly(payload.decode())
            results = read if isinstance(read, list) else [read]
            for each in results:
                # The usual result has nothing to check, and a call costs half as much as reading.
                if not (each.rtt_ms and each.received == each.sent != 0 and each.delivered is None):
                    each.checked()
            if len(results) <= MAX_BATCH_LENGTH:
                return results, []
        except (msgspec.DecodeError, ValueError, RecursionError):
            pass
    return read_each(payload, read_result, "results")


def read_each(
    payload: bytes, read: Callable[[Any], T], plural: str
) -> tuple[list[T], list[Rejection]]:
    """One JSON object or an array. `read` raises pydantic.ValidationError for a bad element."""
    if len(payload) > MAX_PAYLOAD_BYTES:
        return [], [Rejection("oversized", f"more than {MAX_PAYLOAD_BYTES} bytes")]
    try:
        document = pydantic_core.from_json(payload.decode("utf-8-sig"))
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
        except pydantic.ValidationError as problem:
            rejections.append(Rejection("invalid", describe(problem)))
    return taken, rejections


def write_result(result: Result) -> bytes:
    return _write(result)


def write_results(results: list[Result]) -> bytes:
    return _write(results)
