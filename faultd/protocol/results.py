"""A probe's result, as agents send it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

import pydantic
import pydantic_core
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator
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


_Count = Annotated[int, Field(ge=0, le=10**9)]
_Milliseconds = Annotated[float, Field(ge=0, le=10**9)]
UnixSeconds = Annotated[float, Field(ge=0, lt=10**11), BeforeValidator(_unix_seconds)]
_Note = Annotated[str, AfterValidator(lambda text: text[:MAX_NOTE_LENGTH])]


@dataclass(slots=True)
class Result:
    """One sample of one probe."""

    __pydantic_config__ = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    probe: str
    ok: bool | None = None
    sent: _Count | None = None
    received: _Count | None = None
    rtt_ms: _Milliseconds | None = None
    jitter_ms: _Milliseconds | None = None
    metrics: Annotated[dict[str, float], Field(max_length=MAX_METRICS)] | None = None
    time: UnixSeconds | None = None
    request: Annotated[str, Field(max_length=200)] | None = None
    error: _Note | None = None
    detail: _Note | None = None
    ttl: Annotated[int, Field(ge=0, le=255)] | None = None  # with which the replies arrived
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

    _check = model_validator(mode="after")(checked)


RESULT = pydantic.TypeAdapter(Result)
# pydantic fills dictionaries twice as fast as dataclasses. These have Result's own keys and rules.
_Keys = TypedDict("_Keys", Result.__annotations__, total=False)  # type: ignore[misc]
_SOUND_ARRAY = pydantic.TypeAdapter(
    Annotated[list[_Keys], Field(max_length=MAX_BATCH_LENGTH, fail_fast=True)],
    config=Result.__pydantic_config__,
)


def describe(problem: pydantic.ValidationError) -> str:
    """The first thing wrong with a message, in a few words."""
    first = problem.errors(include_url=False, include_input=False)[0]
    words = first["msg"].removeprefix("Value error, ")
    return f"{'.'.join(map(str, first['loc']))}: {words}" if first["loc"] else words


def read_result(element: Any) -> Result:
    """One parsed element. Raises pydantic.ValidationError."""
    try:
        result: Result = RESULT.validator.validate_python(element)
    except pydantic.ValidationError:
        if not isinstance(element, dict) or element.get("received") not in (0, "0"):
            raise
        # Tools write -1 or NaN for the time of no reply, and total loss is too good to refuse.
        result = RESULT.validator.validate_python(element | {"rtt_ms": None, "jitter_ms": None})
    return result


def read_results(payload: bytes) -> tuple[list[Result], list[Rejection]]:
    """One object or an array of them. A bad element costs only itself."""
    if len(payload) > MAX_PAYLOAD_BYTES:
        return [], [Rejection("oversized", f"more than {MAX_PAYLOAD_BYTES} bytes")]
    try:
        array = payload if payload.startswith(b"[") else b"[%s]" % payload
        sound = [Result(**keys).checked() for keys in _SOUND_ARRAY.validator.validate_json(array)]
        if array is payload or len(sound) == 1:
            return sound, []
    except (ValueError, TypeError):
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


def write_results(results: list[Result]) -> bytes:
    return b"[" + b",".join(RESULT.dump_json(r, exclude_none=True) for r in results) + b"]"
