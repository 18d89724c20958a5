"""The settings with every file that they name. All that a start or a reload can get wrong."""

import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from faultd.core.detection.model import Model, parse_model
from faultd.errors import InputError, did_you_mean
from faultd.files import read_text
from faultd.inputs.interfaces.client import Prometheus
from faultd.loading import load_topology
from faultd.protocol.telegraf import TelegrafReader
from faultd.service.notify.delivery import Receiver
from faultd.service.notify.receivers import make_receivers
from faultd.service.settings import NEED_RESTART, Settings
from faultd.topology.model import Topology
from faultd.transport.credentials import load_certificate, read_secret, read_token

_MAX_NOTIFY_BYTES = 2**16


@dataclass(frozen=True)
class Configuration:
    settings: Settings
    topology: Topology
    models: Mapping[str, Model]
    telegraf: TelegrafReader | None
    http_password: str | None = field(default=None, repr=False)
    http_tls: ssl.SSLContext | None = None
    operator_token: str | None = field(default=None, repr=False)
    receivers: tuple[Receiver, ...] = ()
    prometheus: Prometheus | None = None


def load_configuration(settings: Settings) -> Configuration:
    # The link reads these itself, at each connection.
    settings.read_password()
    settings.read_tls_context()
    if record := settings.record_file:
        has_folder = record.parent == settings.state_dir or record.parent.is_dir()
        if record.is_dir() or not has_folder:
            raise InputError(f"record_file: {record} must name a file in a folder that exists")
    password = read_secret(settings.http_password_file) if settings.http_password_file else None
    token = read_token(settings.operator_token_file) if settings.operator_token_file else None
    tls = _load_http_tls(settings)
    return replace(
        load_without_secrets(settings),
        http_password=password,
        http_tls=tls,
        operator_token=token,
        receivers=load_receivers(settings),
        prometheus=_load_prometheus(settings),
    )


def load_receivers(settings: Settings) -> tuple[Receiver, ...]:
    if re.match(r"\w+:/", str(settings.notify_file)):  # any other message would repeat the secret
        raise InputError("notify_file: names a file of URLs; give a URL itself as `notify`")
    text = read_text(settings.notify_file, _MAX_NOTIFY_BYTES) if settings.notify_file else ""
    lines = (line.strip() for line in text.splitlines())
    return make_receivers([*settings.notify, *(u for u in lines if u and not u.startswith("#"))])


def load_without_secrets(settings: Settings) -> Configuration:
    """Enough for a check. systemd shows a unit's credentials to its main process alone."""
    if settings.topology is None:
        raise InputError(
            "no topology is named; pass --topology FILE, or --config FILE with `topology` in it"
        )
    topology = load_topology(settings.topology)
    if not topology.probe_count:
        raise InputError(
            f"{settings.topology}: has no probes, so nothing can be found; add `agents` or `probes`"
        )
    in_use = topology.in_use()
    others = topology.catalogue.mesh_probes_of if topology.catalogue else None
    telegraf = TelegrafReader(in_use.probes, others) if settings.telegraf_topics else None
    models, receivers = _load_models(settings, in_use), make_receivers(settings.notify)
    return Configuration(settings, topology, models, telegraf, receivers=receivers)


def _load_models(settings: Settings, topology: Topology) -> dict[str, Model]:
    for probe in topology.probes:
        if probe.model not in (None, "default", *settings.models):
            raise InputError(
                f"{settings.topology}: probe {probe.id!r} names the model {probe.model!r}; "
                f"give its file under `models` in the settings"
                + did_you_mean(str(probe.model), settings.models)
            )
    return {name: parse_model(read_text(path), str(path)) for name, path in settings.models.items()}


def _load_prometheus(settings: Settings) -> Prometheus | None:
    if settings.prometheus_url is None:
        return None
    file = settings.prometheus_password_file
    secret = read_secret(file) if file else None
    return Prometheus(settings.prometheus_url, secret, settings.prometheus_queries)


def _load_http_tls(settings: Settings) -> ssl.SSLContext | None:
    if settings.http_cert_file is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    load_certificate(context, settings.http_cert_file, settings.http_key_file)
    return context


def refuse_changes_that_need_restart(running: Settings, wanted: Settings) -> None:
    changed = [name for name in NEED_RESTART if getattr(running, name) != getattr(wanted, name)]
    if bool(running.http_cert_file) != bool(wanted.http_cert_file):
        changed.append("the use of TLS for HTTP")
    if changed:
        raise InputError(f"a change to {', '.join(changed)} needs a restart")
