"""What each of Telegraf's probing inputs means, as the keys of a result."""

from collections.abc import Callable, Mapping
from typing import Any

from faultd.protocol.telegraf_formats import Metric

Keys = dict[str, Any]
_NXDOMAIN = 3

# Telegraf writes the same for both: a result code, and no counts.
PING_DID_NOT_RUN: Keys = {"error": "Telegraf could not run ping or find the host; its log says why"}
PING_LOST_ITS_ROUTE: Keys = {
    "ok": False,
    "detail": "ping no longer starts, as when there is no route; Telegraf's log says why",
}


def _number(metric: Metric, *names: str) -> float | None:
    """The first of these fields that is there."""
    values = (metric.fields.get(name) for name in names)
    return next((value for value in values if isinstance(value, int | float)), None)


def _failure(metric: Metric) -> Keys | None:
    code = _number(metric, "result_code")
    if code is None:
        raise ValueError("has no result_code")
    return {"ok": False, "detail": metric.tags.get("result", f"code {code}")} if code else None


def _answered(time: float | None, unit_ms: float) -> Keys:
    """Telegraf writes 0 or -1 for a time that it did not take."""
    return {"ok": True, "rtt_ms": time * unit_ms if time and time > 0 else None}


def _ping(metric: Metric, _params: Mapping[str, Any]) -> Keys:
    # The result code of total loss differs between systems, so the counts decide. With a
    # deadline, ping sends until it has `count` replies, and the counts are still true.
    sent, rtt_ms = _number(metric, "packets_transmitted"), _number(metric, "average_response_ms")
    # Windows counts a router's "unreachable" as a packet received, so Telegraf counts the lines
    # with "TTL=" as replies. Those of IPv6 have none, but only true replies give a time.
    received = _number(metric, "reply_received", "packets_received")
    if received == 0 and rtt_ms is not None:
        received = _number(metric, "packets_received") or 0
    if not sent or received is None:
        return PING_DID_NOT_RUN
    ttl = _number(metric, "ttl")
    return {
        "sent": sent,
        "received": received,
        "rtt_ms": rtt_ms,
        "jitter_ms": _number(metric, "standard_deviation_ms"),
        "ttl": ttl if ttl and 0 < ttl <= 255 else None,
    }


def _net_response(metric: Metric, _params: Mapping[str, Any]) -> Keys:
    return _failure(metric) or _answered(_number(metric, "response_time"), 1000)


def _http_response(metric: Metric, params: Mapping[str, Any]) -> Keys:
    if failure := _failure(metric):
        return failure
    # Unless Telegraf is told which status to expect, it calls any of them a success.
    status = _number(metric, "http_response_code")
    if status is not None and not _number(metric, "response_status_code_match"):
        expected = params.get("status")
        listed = expected if isinstance(expected, list) else [expected]
        if (f"{status:g}" not in map(str, listed)) if expected else status >= 400:
            return {"ok": False, "detail": f"HTTP status {status:g}"}
    return _answered(_number(metric, "response_time"), 1000)


def _dns_query(metric: Metric, _params: Mapping[str, Any]) -> Keys:
    answered = _answered(_number(metric, "query_time_ms"), 1)
    rcode = metric.tags.get("rcode")
    if rcode == "NXDOMAIN" or _number(metric, "rcode_value") == _NXDOMAIN:
        return answered | {"detail": "NXDOMAIN"}  # the server and the path to it both worked
    if (failure := _failure(metric)) and rcode not in (None, "NOERROR"):
        return failure | {"detail": rcode}
    return failure or answered


# input: (the kind of probe, the tag that holds its target, its meaning)
INPUTS: dict[str, tuple[str, str, Callable[[Metric, Mapping[str, Any]], Keys]]] = {
    "ping": ("icmp", "url", _ping),
    "net_response": ("tcp", "server", _net_response),
    "http_response": ("http", "server", _http_response),
    "dns_query": ("dns", "server", _dns_query),
}
