"""The agent's settings. A name is a key of the file, a flag and a FAULTD_* variable at once."""

import socket
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from faultd.agent.allow_list import read_rule
from faultd.protocol.targets import ECHO_PORT, Address, read_target
from faultd.topology.schema import AgentId
from faultd.transport.logs import LogFormat, LogLevel
from faultd.transport.settings import VersionedSettings, split_list

MAX_COUNT = 1000


def _rule(text: str) -> str:
    read_rule(text)
    return text


def echo_endpoint(text: str) -> tuple[Address, int]:
    host, port = read_target(text)
    if isinstance(host, str):
        raise ValueError(f"must be an address of this host, such as 0.0.0.0 or [::]:{ECHO_PORT}")
    return host, port or ECHO_PORT


def _echo_listen(text: str) -> str:
    echo_endpoint(text)
    return text


def _http_url(text: str) -> str:
    url = text.strip() if "://" in text else f"http://{text.strip()}"
    if not url.startswith(("http://", "https://")):
        raise ValueError("must be an http:// or https:// URL")
    read_target(url)
    return url


_List = BeforeValidator(split_list)


class AgentSettings(VersionedSettings):
    id: AgentId = Field(
        default_factory=lambda: socket.gethostname().partition(".")[0],
        description="The agent's id in the topology. Usually the host's name, without its domain.",
    )
    allow: Annotated[tuple[Annotated[str, AfterValidator(_rule)], ...], _List] = Field(
        (), description="The networks and names that it may probe, each with an optional `:PORT`."
    )
    topology: Path | None = Field(
        None, description="A topology file. The agent may probe what that gives it to probe."
    )
    echo_listen: Annotated[str, AfterValidator(_echo_listen)] | None = Field(
        None, description="The `ADDRESS[:PORT]` at which it answers its peers' UDP probes."
    )
    probe_ca_file: Path | None = Field(
        None, description="The certificates (PEM) that HTTPS probes trust beside the system's."
    )
    blackbox_url: Annotated[str, AfterValidator(_http_url)] = Field(
        "http://127.0.0.1:9115", description="Where blackbox_exporter listens."
    )
    blackbox_modules: Annotated[tuple[str, ...], _List] = Field(
        (), description="Those of its modules that may be requested."
    )
    max_count: int = Field(100, ge=1, le=MAX_COUNT, description="The most packets in one request.")
    max_packets_per_s: float = Field(2000, ge=10, description="The most packets sent in a second.")
    max_concurrent: int = Field(256, ge=1, le=10_000, description="The most probes at once.")
    log_level: LogLevel = Field("info", description="`debug`, `info`, `warning` or `error`.")
    log_format: LogFormat = Field(
        "auto", description="`json`, `text`, or `auto` for text at a terminal and JSON elsewhere."
    )
