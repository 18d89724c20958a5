"""Where the broker is, and how to be let in."""

import re
import ssl
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from faultd.transport.credentials import client_context, load_certificate, read_secret

SETTINGS_VERSION = 1
_PORTS = {"mqtt": 1883, "tcp": 1883, "mqtts": 8883, "ssl": 8883, "tls": 8883}


class Endpoint(NamedTuple):
    host: str
    port: int
    tls: bool

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"


def split_list(value: Any) -> Any:
    """A list as a flag or a variable gives it."""
    return re.findall(r"[^,;\s]+", value) if isinstance(value, str) else value


def _checked_url(text: str) -> str:
    """No message here repeats the text, which may hold a password."""
    url = text.strip() if "://" in text else f"mqtt://{text.strip()}"
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna"), parts.port
    except ValueError:
        raise ValueError("has a wrong host or port; write mqtt://HOST:PORT") from None
    has_more = parts.path.strip("/") or parts.query or parts.fragment or not url.isprintable()
    if parts.scheme not in _PORTS or not host or b" " in host or port == 0 or has_more:
        raise ValueError("must be mqtt://HOST[:PORT], or mqtts://HOST[:PORT] for TLS")
    return url


def _checked_prefix(prefix: str) -> str:
    if not prefix.strip("/") or prefix[0] == "$" or {"+", "#"} & {*prefix}:
        raise ValueError("must be the start of a topic, such as faultd/eu, without +, # or $")
    if not prefix.isprintable():
        raise ValueError("must hold no control character")
    return prefix.rstrip("/")


BrokerUrl = Annotated[str, AfterValidator(_checked_url)]
Prefix = Annotated[str, Field(max_length=200), AfterValidator(_checked_prefix)]


class BrokerSettings(BaseModel):
    """The names are those of the settings file, the flags and the FAULTD_* variables."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, allow_inf_nan=False
    )

    broker: BrokerUrl | None = Field(
        None, repr=False, description="The broker: `mqtt://HOST:PORT`, or `mqtts://` for TLS."
    )
    broker_username: str | None = Field(None, description="The user name at the broker.")
    broker_password_file: Path | None = Field(None, description="A file that holds its password.")
    broker_ca_file: Path | None = Field(
        None, description="The certificates (PEM) to trust, in place of the system's."
    )
    broker_cert_file: Path | None = Field(None, description="A client certificate (PEM).")
    broker_key_file: Path | None = Field(
        None, description="Its private key, unless the certificate's file holds it."
    )
    broker_client_id: str | None = Field(
        None, min_length=1, description="The MQTT client id, where the broker demands a fixed one."
    )
    broker_keepalive_s: int = Field(
        10, ge=1, le=600, description="A silent broker is given up after twice this long."
    )
    prefix: Prefix = Field("faultd", description="The start of every topic: one domain.")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.broker_ca_file or self.broker_cert_file) and not self.endpoint.tls:
            raise ValueError("the broker's certificate files need TLS; write broker as mqtts://...")
        if self.broker_key_file and not self.broker_cert_file:
            raise ValueError("broker_key_file needs broker_cert_file")
        if self.broker_password_file and not self.username:
            raise ValueError("broker_password_file needs broker_username")
        return self

    @property
    def endpoint(self) -> Endpoint:
        """The URL without its credentials, which is safe to log."""
        parts = urlsplit(self.broker or "mqtt://127.0.0.1")
        usual_port = _PORTS[parts.scheme]
        return Endpoint(parts.hostname or "", parts.port or usual_port, usual_port == 8883)

    @property
    def username(self) -> str | None:
        return self.broker_username or unquote(urlsplit(self.broker or "").username or "") or None

    def read_password(self) -> str | None:
        if self.broker_password_file:
            return read_secret(self.broker_password_file)
        return unquote(urlsplit(self.broker or "").password or "") or None

    def read_tls_context(self) -> ssl.SSLContext | None:
        """The broker's certificate and host name are always verified."""
        if not self.endpoint.tls:
            return None
        context = client_context(self.broker_ca_file)
        if self.broker_cert_file:
            load_certificate(context, self.broker_cert_file, self.broker_key_file)
        return context


def _known_version(version: int) -> int:
    if version > SETTINGS_VERSION:
        raise ValueError(f"{version} is newer than this faultd reads; upgrade faultd")
    return version


class VersionedSettings(BrokerSettings):
    """Those of a command that also reads them from a file."""

    version: Annotated[int, AfterValidator(_known_version)] = Field(
        SETTINGS_VERSION, ge=1, description="The version of the settings file's format."
    )
