"""The daemon's settings. A name is a key of the file, a flag and a FAULTD_* variable at once."""

import json
import re
import socket
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from faultd.core.diagnosis.method import Method
from faultd.core.engine.policy import Policy
from faultd.core.loss.inference.model import LEAST_LOSS_LIMITS
from faultd.inputs.interfaces.client import checked_url
from faultd.inputs.interfaces.queries import Queries
from faultd.protocol.topics import Topics
from faultd.transport.logs import LogFormat, LogLevel
from faultd.transport.settings import BrokerSettings, VersionedSettings

# What these open stays open for the life of the process.
NEED_RESTART = (
    *BrokerSettings.model_fields,
    "embedded_broker_port",
    "listen",
    "state_dir",
    "telegraf_topics",
    "replica_name",
)
_USUAL = Policy()


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def _address(text: str) -> Address:
    """Without a host it is loopback: every interface has to be asked for by name."""
    try:
        parts = urlsplit(f"//:{text}" if text.isdecimal() else f"//{text}")
        (parts.hostname or "").encode("idna")
        if parts.port is not None and not parts.path and text.isprintable() and "@" not in text:
            return Address(parts.hostname or "127.0.0.1", parts.port)
    except ValueError:
        pass
    raise ValueError("must be HOST:PORT, such as 127.0.0.1:21469 or [::1]:21469")


def _from_json(value: Any) -> Any:
    """A variable can hold only text, so a list or a mapping is written in it as JSON."""
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{")):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError) as problem:
        raise ValueError(f"is not valid JSON: {problem}") from None


def _as_list(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _as_urls(value: Any) -> Any:
    """A URL can hold commas, so one ends only where the next scheme begins."""
    if isinstance(value, str):
        return re.split(r"(?:\s+|\s*,\s+)(?=\w+://)", value.strip())
    return value or ()


def _page_url(text: str) -> str:
    url = text.strip() if "://" in text else f"http://{text.strip()}"
    try:
        parts = urlsplit(url)
        is_plain = url.isprintable() and " " not in url and "@" not in parts.netloc
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and is_plain:
            return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"
    except ValueError:
        pass
    raise ValueError("must be such as https://faultd.example.net, with no password in it")


def _topic_filter(text: str) -> str:
    *upper_levels, last_level = text.split("/")
    mixed = any(len(level) > 1 and {"+", "#"} & {*level} for level in [*upper_levels, last_level])
    if not text or mixed or "#" in upper_levels or not text.isprintable():
        raise ValueError("must be an MQTT topic filter, such as telegraf/+/ping or telegraf/#")
    return text


def _covers(topic_filter: str, topic: str) -> bool:
    for wanted, level in zip_longest(topic_filter.split("/"), topic.split("/")):
        if wanted == "#" or level is None or wanted not in ("+", level):
            return wanted == "#"
    return True


def _topic_level(text: str) -> str:
    if not text or {"/", "+", "#"} & {*text} or not text.isprintable():
        raise ValueError("must be a name without /, + or #")
    return text


_Json = BeforeValidator(_from_json)
_TopicFilter = Annotated[str, AfterValidator(_topic_filter)]
_Listen = Annotated[str, AfterValidator(lambda text: str(_address(text.strip())))]


class Settings(VersionedSettings):
    topology: Path | None = Field(None, description="The topology file. Required.")
    listen: _Listen = Field("127.0.0.1:21469", description="Where HTTP is served.")
    state_dir: Path | None = Field(
        None, description="Where the state is kept. By default, under `~/.local/state/faultd`."
    )
    embedded_broker_port: int = Field(
        1883, ge=0, le=65535, description="Where the embedded broker listens, if none is named."
    )
    replica_name: Annotated[str, AfterValidator(_topic_level)] = Field(
        default_factory=socket.gethostname,
        description="This daemon's name among its replicas. Usually the host's name.",
    )

    interval: float = Field(
        _USUAL.interval_s,
        gt=0,
        description="The seconds in which every component is crossed at least once.",
    )
    max_rate: float | None = Field(
        _USUAL.max_rate_per_s,
        gt=0,
        description="The most requests a second. Usually a quarter of the links: 200 to 1,000.",
    )
    request_timeout_s: float = Field(
        _USUAL.request_timeout_s, gt=0, description="How long an agent has to answer a request."
    )
    packets_per_request: int = Field(
        _USUAL.packets_per_request, ge=1, le=100, description="The `count` of a request."
    )
    least_loss: float = Field(
        _USUAL.least_loss,
        ge=LEAST_LOSS_LIMITS[0],
        le=LEAST_LOSS_LIMITS[1],
        description="The least share of packets whose loss is worth a fault. 0.001 is 0.1%.",
    )
    loss_budget: float = Field(
        _USUAL.loss_budget_per_s,
        ge=0,
        le=100_000,
        description="The packets a second, from all agents together, that look for slight loss.",
    )
    follow_routes: bool | None = Field(
        None,
        description="Ask for traces. By default, if some link has `addresses` or routing is BGP.",
    )
    declare_probability: float = Field(
        _USUAL.declare_probability, gt=0, lt=1, description="How probable a fault must be."
    )
    adopt_level_after_s: float | None = Field(
        None, gt=0, description="When a lasting new delay becomes normal; by default, never."
    )
    diagnosis: Annotated[Method, _Json] = Field(
        _USUAL.method, description="The likelihood that diagnosis uses, and its options."
    )
    models: Annotated[dict[str, Path], _Json] = Field(
        {}, description="Model files, by the name that probes give. `default` serves the rest."
    )
    telegraf_topics: Annotated[tuple[_TopicFilter, ...], BeforeValidator(_as_list), _Json] = Field(
        (), description="The topics on which Telegraf publishes."
    )
    prometheus_url: Annotated[str, AfterValidator(checked_url)] | None = Field(
        None, repr=False, description="The Prometheus that has ports' state and error counters."
    )
    prometheus_password_file: Path | None = Field(
        None, description="A file with the password of that URL's user, or else a bearer token."
    )
    prometheus_interval_s: float = Field(15, ge=1, le=60, description="How often it is polled.")
    prometheus_queries: Annotated[Queries, _Json] = Field(
        Queries(), description="PromQL in place of the queries that suit the usual exporters."
    )

    suspects_shown: int = Field(
        _USUAL.suspects_shown, ge=1, le=1000, description="How many suspects are published."
    )
    history_days: int = Field(400, ge=1, le=36_500, description="How long past incidents are kept.")
    incidents_kept: int | None = Field(
        None, ge=0, le=1_000_000, description="Keeps at most this many of them."
    )
    max_probe_series: int = Field(
        5000, ge=0, description="The most per-probe series in /metrics. Failing probes come first."
    )
    max_queue_mb: float = Field(
        128, ge=2, description="The memory for messages that wait. Beyond it they are shed."
    )
    max_result_rate: float = Field(
        200_000, ge=1, description="The most results taken in a second. The rest wait."
    )
    record_file: Path | None = Field(
        None, description="Records accepted results as JSON Lines, for `faultd train`."
    )
    record_max_mb: float = Field(
        200, ge=0.01, description="The most that the record and its one older part take together."
    )

    http_username: str = Field(
        "faultd", pattern="^[^:]+$", description="The user name for basic authentication."
    )
    http_password_file: Path | None = Field(
        None, description="A file that holds the password. It turns basic authentication on."
    )
    http_cert_file: Path | None = Field(None, description="A certificate (PEM). It turns TLS on.")
    http_key_file: Path | None = Field(
        None, description="Its private key, unless the certificate's file holds it."
    )
    operator_token_file: Path | None = Field(
        None, description="A file that holds the token with which work is planned and notes added."
    )
    notify: Annotated[tuple[str, ...], BeforeValidator(_as_urls), _Json] = Field(
        (),
        repr=False,
        description="A webhook, chat or mail URL that is told of faults. Repeatable.",
    )
    notify_file: Path | None = Field(
        None, description="A file with more such URLs, one a line, since they are secrets."
    )
    public_url: Annotated[str, AfterValidator(_page_url)] | None = Field(
        None, description="The page's address as people reach it, for links in messages."
    )
    blind_after_s: float = Field(
        30, gt=0, description="How long faultd is blind before it sends word of that."
    )
    log_level: LogLevel = Field("info", description="`debug`, `info`, `warning` or `error`.")
    log_format: LogFormat = Field(
        "auto", description="`json`, `text`, or `auto` for text at a terminal and JSON elsewhere."
    )

    @model_validator(mode="after")
    def _nothing_is_left_unused(self) -> Self:
        if self.http_key_file and not self.http_cert_file:
            raise ValueError("http_key_file needs http_cert_file")
        if "http_username" in self.model_fields_set and not self.http_password_file:
            raise ValueError("http_username needs http_password_file")
        if self.prometheus_password_file and not self.prometheus_url:
            raise ValueError("prometheus_password_file needs prometheus_url")
        if self.broker_username and not self.broker:
            raise ValueError("broker_username needs broker: the embedded broker has no users")
        return self

    @model_validator(mode="after")
    def _telegraf_keeps_to_its_topics(self) -> Self:
        """A broker may deliver a message once for each subscription that matches it."""
        topics = Topics(self.prefix)
        subscribed = topics.results, topics.presence, topics.traces, topics.devices, topics.replica
        for wanted in self.telegraf_topics:
            if f"{wanted}/".startswith(topics.results("")) or any(
                _covers(wanted, own("+")) for own in subscribed
            ):
                raise ValueError(f"telegraf_topics: {wanted} also matches faultd's own topics")
        return self

    @property
    def http_address(self) -> Address:
        return _address(self.listen)

    @property
    def policy(self) -> Policy:
        return Policy(
            interval_s=self.interval,
            max_rate_per_s=self.max_rate,
            request_timeout_s=self.request_timeout_s,
            packets_per_request=self.packets_per_request,
            least_loss=self.least_loss,
            loss_budget_per_s=self.loss_budget,
            declare_probability=self.declare_probability,
            adopt_level_after_s=self.adopt_level_after_s or _USUAL.adopt_level_after_s,
            suspects_shown=self.suspects_shown,
            follow_routes=self.follow_routes,
            method=self.diagnosis,
        )
