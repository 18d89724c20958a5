"""The settings of `faultd syslog`. A name is a key of the file, a flag and a variable at once."""

from ipaddress import ip_network
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field

from faultd.protocol.targets import read_host, split_port
from faultd.transport.logs import LogFormat, LogLevel
from faultd.transport.settings import VersionedSettings, split_list

_LOOPBACK, _USUAL_PORT = "127.0.0.1", 5514


def listen_endpoint(text: str) -> tuple[str, int]:
    """`HOST:PORT`, or either alone."""
    host, port = split_port(f":{text}" if text.isdecimal() else text)
    return str(read_host(host or _LOOPBACK)), port or _USUAL_PORT


def _listen(text: str) -> str:
    listen_endpoint(text)
    return text


def _network(text: str) -> str:
    return str(ip_network(text))


def _topic_level(text: str) -> str:
    if {"+", "#", "/"} & {*text} or not text.isprintable():
        raise ValueError("must be one level of a topic, without +, # or /")
    return text


class SyslogSettings(VersionedSettings):
    listen: Annotated[str, BeforeValidator(str), AfterValidator(_listen)] = Field(
        f"{_LOOPBACK}:{_USUAL_PORT}", description="Where it receives syslog, by UDP and TCP."
    )
    allow: Annotated[
        tuple[Annotated[str, AfterValidator(_network)], ...], BeforeValidator(split_list)
    ] = Field((), description="The addresses and networks that may send. Without it, all may.")
    node: str | None = Field(
        None, min_length=1, max_length=1024, description="The router, where a line names none."
    )
    timezone: ZoneInfo | None = Field(
        None, description="The zone of a file's times that give no offset, such as Europe/Paris."
    )
    source: Annotated[str, AfterValidator(_topic_level)] = Field(
        "syslog", min_length=1, max_length=200, description="The last level of the reports' topic."
    )
    log_level: LogLevel = Field("info", description="`debug`, `info`, `warning` or `error`.")
    log_format: LogFormat = Field(
        "auto", description="`json`, `text`, or `auto` for text at a terminal and JSON elsewhere."
    )
