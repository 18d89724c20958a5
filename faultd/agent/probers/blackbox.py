"""Asks a blackbox_exporter to run one of its modules, once."""

import asyncio
import re

import aiohttp
from prometheus_client.parser import text_string_to_metric_families
from yarl import URL

from faultd.agent.job import Job, Params, Timeout
from faultd.agent.outcomes import AgentError
from faultd.agent.probers.http import PACKETS_PER_FETCH
from faultd.errors import did_you_mean
from faultd.protocol.results import Result

_EXPORTER_MARGIN_S = 0.5  # it ends a probe this long before the time that it is given
_REPLY_MARGIN_S = 2.0
# The exporter parses the target again, so it gets none in which another host could be seen.
_PLAIN_TARGET = re.compile(r"[\w.:\[\]-]+|https?://[\w.:\[\]-]+(/[!-~]*)?", re.ASCII)


class BlackboxParams(Params):
    timeout_s: Timeout = 2.0
    module: str


def _values(exposition: str) -> dict[tuple[str, str | None], float]:
    """By name and phase."""
    families = text_string_to_metric_families(exposition)
    samples = (sample for family in families for sample in family.samples)
    return {(sample.name, sample.labels.get("phase")): sample.value for sample in samples}


def result_from(probe: str, exposition: str) -> Result:
    try:
        values = _values(exposition)
        succeeded = values["probe_success", None]
    except (ValueError, KeyError):
        raise AgentError("blackbox_url does not answer as a blackbox_exporter does") from None
    # The exporter times the set-up just before it sends a ping, so without that none was sent.
    if not succeeded and values.get(("probe_icmp_duration_seconds", "setup")) == 0:
        if not values.get(("probe_ip_protocol", None)):
            return Result(probe, ok=False, detail="the look-up failed")
        raise AgentError(
            "blackbox_exporter could not send a ping; "
            "give it CAP_NET_RAW, or widen net.ipv4.ping_group_range"
        )
    # For ICMP the whole duration is mostly set-up, and a failure is one lost packet, which is
    # for the loss test to weigh.
    if (rtt_s := values.get(("probe_icmp_duration_seconds", "rtt"))) is not None:
        rtt_ms = rtt_s * 1000 if succeeded else None
        return Result(probe, sent=1, received=int(succeeded), rtt_ms=rtt_ms)
    if not succeeded:
        status = values.get(("probe_http_status_code", None))
        detail = f"HTTP status {status:g}" if status else "the module's check failed"
        return Result(probe, ok=False, detail=detail)
    whole_s = values.get(("probe_duration_seconds", None), 0.0)
    look_up_s = values.get(("probe_dns_lookup_time_seconds", None), 0.0)
    return Result(probe, ok=True, rtt_ms=max(0.0, whole_s - look_up_s) * 1000)


async def probe(job: Job) -> Result:
    params, settings = job.params(BlackboxParams), job.resources.configuration.settings
    if params.module not in settings.blackbox_modules:
        hint = did_you_mean(params.module, settings.blackbox_modules)
        raise AgentError(f"refused: {params.module!r} is not in blackbox_modules{hint}")
    target, text = job.target(), (job.request.target or "").strip()
    if not _PLAIN_TARGET.fullmatch(text):
        raise AgentError("refused: a blackbox target is a host or an http(s) URL, in plain ASCII")
    await job.clear(target, params, PACKETS_PER_FETCH)
    url = URL(settings.blackbox_url) / "probe" % {"module": params.module, "target": text}
    headers = {"X-Prometheus-Scrape-Timeout-Seconds": f"{params.timeout_s + _EXPORTER_MARGIN_S}"}
    try:
        async with (
            asyncio.timeout(params.timeout_s + _REPLY_MARGIN_S),
            aiohttp.ClientSession() as session,
            session.get(url, headers=headers, allow_redirects=False) as response,
        ):
            body = await response.text(errors="replace")
    except (aiohttp.ClientError, TimeoutError):
        raise AgentError(f"no blackbox_exporter answers at {url.origin()}") from None
    if response.status != 200:
        raise AgentError(f"blackbox_exporter said {response.status}: {body.strip()[:200]}")
    return result_from(job.request.probe, body)
