"""Chat, mail and pagers, through Apprise. It is slow to import, and so is this."""

import asyncio
import os
import ssl
import threading
from concurrent.futures import Future
from contextvars import ContextVar
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qs, urlsplit

import apprise
import requests
from urllib3.exceptions import ProtocolError

from faultd.service.notify.delivery import (
    ANSWER_TIMEOUT_S,
    DeliveryError,
    Receiver,
    check_answer,
    inert,
    link_to,
)
from faultd.service.notify.messages import Message

# Each pager's name, in Apprise, for the key under which one alert opens, changes and resolves.
_KEY_ATTRIBUTES = {
    **dict.fromkeys(
        ("pagerduty", "ilert", "incidentio", "squadcast", "goalert", "firehydrant"), "dedup"
    ),
    "splunk": "entity_id",
    "signl4": "external_id",
    "opsgenie": "alias",
    "jira": "alias",
}
# Apprise would close their alerts by the id of the request that opened them, which names no alert.
_ALERT_APIS = {
    "opsgenie": {
        "us": "https://api.opsgenie.com/v2/alerts",
        "eu": "https://api.eu.opsgenie.com/v2/alerts",
    },
    "jira": dict.fromkeys(("us", "eu"), "https://api.atlassian.com/jsm/ops/integration/v2/alerts"),
}
_MAX_ALERT_TITLE_LENGTH = 130

_exchanges: ContextVar[list[requests.Response | OSError]] = ContextVar("exchanges")
_plain_send = requests.Session.send


def _watched_send(
    session: requests.Session, request: requests.PreparedRequest, **options: Any
) -> requests.Response:
    """Apprise tells only whether it succeeded, and trusts only the authorities of certifi."""
    if (exchanges := _exchanges.get(None)) is None:
        return _plain_send(session, request, **options)
    if options.get("verify") is True:
        paths = ssl.get_default_verify_paths()
        folder_is_named = "SSL_CERT_DIR" in os.environ and "SSL_CERT_FILE" not in os.environ
        options["verify"] = (None if folder_is_named else paths.cafile) or paths.capath or True
    try:
        reply = _plain_send(session, request, **options)
    except OSError as problem:
        exchanges.append(problem)
        raise
    exchanges.extend([*reply.history, reply])
    return reply


requests.Session.send = _watched_send  # type: ignore[method-assign, assignment]


def service_at(number: int, url: str) -> Receiver | None:
    """None if Apprise knows no such URL."""
    plugin = _plugin(url)
    return None if plugin is None else _Service(number, url, type(plugin).__name__)


def _plugin(url: str) -> Any:
    asset = apprise.AppriseAsset(
        app_id="faultd",
        app_desc="faultd",
        app_url="",
        image_url_mask="",
        # Otherwise it sends from a pool of its own, whose threads hold up the daemon's exit.
        async_mode=False,
        service_timeout=0,
    )
    try:
        return apprise.Apprise.instantiate(url, asset=asset)
    except (ValueError, TypeError):
        return None


class _Service(Receiver):
    def __init__(self, number: int, url: str, plugin_class: str) -> None:
        self._url, self._kind = url, plugin_class.removeprefix("Notify").lower()
        super().__init__(f"{self._kind}-{number}", url)
        self.drops_repeats = self._kind in _KEY_ATTRIBUTES

    async def send(self, message: Message, page_url: str, reached: set[str]) -> None:
        outcome: Future[None] = Future()
        outcome.set_running_or_notify_cancel()

        def send_now() -> None:
            exchanges: list[requests.Response | OSError] = []
            _exchanges.set(exchanges)
            try:
                if not self._notify(message, link_to(message, page_url), reached):
                    _explain(exchanges, reached)
            except DeliveryError as problem:
                outcome.set_exception(problem)
            except Exception as problem:  # its own words may quote the URL
                outcome.set_exception(DeliveryError(f"Apprise failed ({type(problem).__name__})"))
            else:
                outcome.set_result(None)

        # A thread of its own, so that a service that hangs holds up neither others nor the exit.
        threading.Thread(target=send_now, daemon=True).start()
        await asyncio.wrap_future(outcome)

    def _notify(self, message: Message, link: str, reached: set[str]) -> bool:
        plugin = _plugin(self._url)  # one for each message, as several may be on their way
        options = parse_qs(urlsplit(self._url).query)
        if "rto" not in options:
            plugin.socket_read_timeout = ANSWER_TIMEOUT_S
        if "cto" not in options and self._kind == "email":  # which has only this one timeout
            plugin.socket_connect_timeout = ANSWER_TIMEOUT_S
        _pass_over(plugin, reached)
        if self.drops_repeats:
            return self._page(plugin, message, link)
        words = (message.title, *message.lines)
        title, *lines = words if self._kind == "email" else map(inert, words)
        if self._kind == "workflows":
            # Teams shows the backslashes with which Apprise escapes text, and joins single lines.
            body = "\n\n".join([*lines, f"[Open in faultd]({link})"])
            return _hand_over(plugin, message, title, body, "markdown")
        return _hand_over(plugin, message, title, "\n".join([*lines, link]))

    def _page(self, plugin: Any, message: Message, link: str) -> bool:
        setattr(plugin, _KEY_ATTRIBUTES[self._kind], f"faultd-{message.story}")
        plugin.action = "map"  # success resolves the alert
        title, body = message.title, "\n".join([*message.lines, link])
        if self._kind in _ALERT_APIS:
            return self._alert(plugin, message, body)
        if self._kind == "pagerduty":  # it has one line of summary, which is read out in a call
            plugin.click, plugin.details = plugin.click or link, plugin.details | {"details": body}
            title, body = "", title
        return _hand_over(plugin, message, title, body)

    def _alert(self, plugin: Any, message: Message, body: str) -> bool:
        def request(method: str, action: str, fields: dict[str, str]) -> bool:
            try:
                return requests.request(
                    method,
                    f"{_ALERT_APIS[self._kind][plugin.region_name]}/{plugin.alias}/{action}",
                    params={"identifierType": "alias"},
                    headers={"Authorization": f"GenieKey {plugin.apikey}"},
                    json=fields,
                    verify=plugin.verify_certificate,
                    timeout=plugin.request_timeout,
                ).ok
            except OSError:
                return False

        if message.stage == "last":
            note = f"{message.title}\n{body}"
            return request("POST", "close", {"source": "faultd", "note": note})
        # All responders go in one request, since a second with the same alias only counts up.
        plugin.action, plugin.batch_size = "new", plugin.default_batch_size
        is_open = _hand_over(plugin, message, message.title, body)
        if is_open and message.stage == "graver":
            return request("PUT", "message", {"message": message.title[:_MAX_ALERT_TITLE_LENGTH]})
        return is_open


def _hand_over(plugin: Any, message: Message, title: str, body: str, form: str = "text") -> bool:
    sender = apprise.Apprise(plugin)
    return bool(sender.notify(body, title, notify_type=message.tone, body_format=form))


def _pass_over(plugin: Any, reached: set[str]) -> None:
    """A plugin notes each recipient that it has reached, but only for the length of one call."""
    send, piece = plugin.send, ""

    def send_piece(body: str, *arguments: Any, **options: Any) -> Any:
        nonlocal piece
        piece = body
        return send(body, *arguments, **options)

    def mark(key: object, per_message: bool = False) -> str:
        return repr((key, per_message or piece))

    plugin.send = send_piece
    plugin.is_delivered = lambda *what, **how: mark(*what, **how) in reached
    plugin.mark_delivered = lambda *what, **how: reached.add(mark(*what, **how))


def _explain(exchanges: list[requests.Response | OSError], reached: set[str]) -> None:
    """Raises the cause of what Apprise calls a failure, unless the message has been taken."""
    replies = [each for each in exchanges if isinstance(each, requests.Response)]
    if any(reply.status_code == HTTPStatus.SEE_OTHER for reply in replies):
        return
    for each in reversed(exchanges):
        if isinstance(each, requests.Response):
            try:
                check_answer(each.status_code, each.headers.get("Retry-After"))
            except DeliveryError as problem:
                if reached and problem.failure == "undelivered":
                    problem.failure = "uncertain"  # or one dead channel would hold up the others
                raise
        elif isinstance(each, requests.ReadTimeout):
            raise DeliveryError("it did not answer in time", "uncertain")
        elif isinstance(each, requests.exceptions.SSLError):
            raise DeliveryError("its TLS certificate or handshake is wrong")
        elif each.args and isinstance(each.args[0], ProtocolError):
            raise DeliveryError("it hung up without an answer", "uncertain")
        else:
            raise DeliveryError("it cannot be reached")
    if reached:
        raise DeliveryError("only some of its recipients took the message", "uncertain")
    if replies:
        raise DeliveryError("its answer is not the one that its service gives", "uncertain")
    raise DeliveryError("it cannot be reached, or refused the message")
