"""Logs on standard error: readable at a terminal, and JSON Lines anywhere else."""

import logging
import math
import re
import sys
import time
from typing import Annotated, Any, Literal

import structlog
from pydantic import BeforeValidator
from structlog.typing import EventDict, Processor

_AnyCase = BeforeValidator(lambda word: str(word).strip().lower())
LogLevel = Annotated[Literal["debug", "info", "warning", "error"], _AnyCase]
LogFormat = Annotated[Literal["auto", "json", "text"], _AnyCase]

_MAX_VALUE_LENGTH = 500  # a peer's text can be as long as its message
# These tell of every packet and of every peer's mistake, without limit.
_TALKATIVE_LIBRARIES = ("amqtt", "transitions", "mqtt", "aiohttp.access")
# A URL's user, password, path and query can each be a secret.
_URL = re.compile(r"://(?:[^\s/]*@)?([^\s/?#'\"]*)(\S*?)(?=['\"]?(?:\s|$))")


def without_secrets(text: str) -> str:
    """Of each URL in it, only the scheme and the host are left."""
    return _URL.sub(lambda url: f"://{url[1]}{'/...' * bool(url[2])}", text)


def _tame_values(_logger: object, _method: str, entry: EventDict) -> EventDict:
    for key, value in entry.items():
        if isinstance(value, str):
            most = 20 * _MAX_VALUE_LENGTH if key == "exception" else _MAX_VALUE_LENGTH
            entry[key] = without_secrets(value[:most]) + "..." * (len(value) > most)
    return entry


def _is_no_clients_mistake(record: logging.LogRecord) -> bool:
    """aiohttp quotes a request that it cannot parse, with the token or password in it."""
    return not (record.exc_info and "http_exceptions" in type(record.exc_info[1]).__module__)


def set_up_logging(level: LogLevel = "info", log_format: LogFormat = "auto") -> None:
    """Libraries' logs take the same form. A later call replaces an earlier one."""
    at_terminal = sys.stderr.isatty()
    rendering: list[Processor]
    if log_format == "text" or (log_format == "auto" and at_terminal):
        stamp = structlog.processors.TimeStamper("%H:%M:%S", utc=False)
        # Values are quoted, so that a peer's escape sequences stay text. Tracebacks are plain,
        # since the rich ones show local variables, and passwords with them.
        console = structlog.dev.ConsoleRenderer(
            colors=at_terminal,
            sort_keys=False,
            repr_native_str=True,
            exception_formatter=structlog.dev.plain_traceback,
        )
        rendering = [console]
    else:
        stamp = structlog.processors.TimeStamper("iso")
        rendering = [structlog.processors.JSONRenderer()]
    shared: list[Processor] = [
        structlog.stdlib.add_log_level,
        stamp,
        structlog.processors.format_exc_info,
        _tame_values,
    ]
    formatting = structlog.stdlib.ProcessorFormatter
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        formatting(
            foreign_pre_chain=shared, processors=[formatting.remove_processors_meta, *rendering]
        )
    )
    handler.addFilter(_is_no_clients_mistake)
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
    logging.captureWarnings(True)
    for name in _TALKATIVE_LIBRARIES:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, *shared, formatting.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )


class LogLimiter:
    """Logs each kind of warning at most once a period, with the count of those left out."""

    def __init__(self, period_s: float = 30.0) -> None:
        self._period_s = period_s
        self._kinds: dict[tuple[str, object], tuple[float, int]] = {}

    def warning(self, event: str, **fields: Any) -> None:
        """The kind is the event and its `reason` field, so both must come from a fixed set."""
        kind, now_s = (event, fields.get("reason")), time.monotonic()
        logged_s, left_out = self._kinds.get(kind, (-math.inf, 0))
        if now_s - logged_s < self._period_s:
            self._kinds[kind] = (logged_s, left_out + 1)
            return
        self._kinds[kind] = (now_s, 0)
        if left_out:
            fields["left_out"] = left_out
        structlog.get_logger().warning(event, **fields)
