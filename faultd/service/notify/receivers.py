"""Where messages go. A receiver's URL is a secret: nothing here repeats any part but its scheme."""

import asyncio
import logging
import os
import re
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from hashlib import blake2b
from http import HTTPStatus
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import aiohttp
from yarl import URL

from faultd.errors import InputError
from faultd.service.notify.messages import Message

if TYPE_CHECKING:
    from apprise import NotifyBase

_TIMEOUT_S = 10
_MOST_RECEIVERS = 50
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
# Chat services differ in what they take for mark-up, and in how it is escaped. None takes these
# signs' full-width forms for it. An underscore within a word is no mark-up.
_MARK_UP = re.compile(r"[<@*`\[~|\\]|(?<![^\W_])_|_(?![^\W_])")
_TO_FULL_WIDTH = 0xFEE0
# Chat services' own webhooks that Apprise does not know by sight, and what to write instead.
_ADVICE = {
    r"^https.*/hooks/[a-z0-9]{26}$": "for Mattermost, write mmosts://HOST/TOKEN",
    r"^https.*/hooks/\w{17,24}/\w{48}$": "for Rocket.Chat, write rockets://TOKEN_A/TOKEN_B@HOST",
    r"//api\.telegram\.org/": "for Telegram, write tgram://BOT_TOKEN/CHAT_ID",
    r"\.office(365)?\.com/webhook": "Teams has retired these; paste a Workflows webhook's URL",
    r"//hooks\.slack\.com/": "for Slack, write https://hooks.slack.com/services/T/B/TOKEN",
    r"//(\w+\.)?discord(app)?\.com/": "for Discord, write discord://WEBHOOK_ID/WEBHOOK_TOKEN",
    r"//chat\.googleapis\.com/": "for Google Chat, write gchat://SPACE/KEY/TOKEN",
    r"^https.*/api/v1/external/": "for Zulip, write zulip://BOT@ORGANISATION/TOKEN/STREAM",
}


class DeliveryError(Exception):
    def __init__(self, cause: str, *, is_about_message: bool = False) -> None:
        super().__init__(cause)
        self.is_about_message = is_about_message  # others may still get through


class Receiver:
    wants_details = False

    def __init__(self, name: str, url: str) -> None:
        self.name = name  # for people
        # Replicas know it by this. It is too short to confirm a guess at the URL.
        self.key = blake2b(url.encode(), digest_size=4).hexdigest()

    async def send(self, message: Message, page_url: str) -> None:
        """Raises DeliveryError."""
        raise NotImplementedError


def make_receivers(urls: Iterable[str]) -> tuple[Receiver, ...]:
    # Their logs quote URLs and answers.
    for library in ("apprise", "urllib3", "requests_oauthlib", "oauthlib"):
        logging.getLogger(library).propagate = False
        logging.getLogger(library).handlers = [logging.NullHandler()]
    distinct = list(dict.fromkeys(url.strip() for url in urls))
    if len(distinct) > _MOST_RECEIVERS:
        raise InputError(f"notify: more than {_MOST_RECEIVERS} URLs")
    return tuple(_receiver(number, url) for number, url in enumerate(distinct, 1))


def _receiver(number: int, url: str) -> Receiver:
    place, scheme = f"notify: URL {number}", re.match(r"([a-zA-Z][a-zA-Z0-9]{1,20})://", url)
    if scheme is None or not url.isprintable():
        raise InputError(
            f"{place} must start with a scheme, such as https://, slack:// or mailto://"
        )
    if re.search(r",\s*\w+://", url):
        raise InputError(f"{place} is several URLs with commas between; give each by itself")
    kind = scheme[1].lower()
    if kind != "http" and (service := _apprise_service(url)) is not None:
        return _Service(number, url, service)
    if kind not in ("http", "https"):
        raise InputError(
            f"{place} is not a {kind}:// URL that Apprise can use; see appriseit.com/services"
        )
    for pattern, advice in _ADVICE.items():
        if re.search(pattern, url):
            raise InputError(f"{place} is a chat service's, which would refuse JSON: {advice}")
    try:
        if (urlsplit(url).hostname or "").encode("idna") and URL(url).port and " " not in url:
            return _Webhook(number, url)
    except ValueError:
        pass
    raise InputError(f"{place} has a wrong host or port")


def _apprise_service(url: str) -> "NotifyBase | None":
    import apprise  # slow to import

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


def _link(message: Message, page_url: str) -> str:
    return f"{page_url}/#{message.place}".removesuffix("#")


class _Webhook(Receiver):
    wants_details = True

    def __init__(self, number: int, url: str) -> None:
        super().__init__(f"webhook-{number}", url)
        self._url = URL(url, encoded=url.isascii())  # a signed URL must not be respelt

    async def send(self, message: Message, page_url: str) -> None:
        link = _link(message, page_url)
        text = "\n".join([*map(_inert, (message.title, *message.lines)), link])
        body = message.fields | {"id": message.id, "summary": message.title, "url": link}
        try:
            async with (
                aiohttp.ClientSession(
                    timeout=aiohttp.ClientTimeout(_TIMEOUT_S),
                    trust_env=self._url.host not in _LOOPBACK,  # a proxy has its own loopback
                ) as session,
                session.post(self._url, json=body | {"text": text}, allow_redirects=False) as reply,
            ):
                status = reply.status
        except (aiohttp.ClientError, OSError, ValueError) as problem:
            raise DeliveryError(_cause(problem)) from None
        if status >= HTTPStatus.MULTIPLE_CHOICES:
            is_refusal = status in (400, 413, 415, 422)
            advice = "; if it is a chat service, write its URL as Apprise does" * is_refusal
            raise DeliveryError(f"it answers {status}{advice}", is_about_message=is_refusal)


def _cause(problem: Exception) -> str:
    """The library's own words would name the host."""
    if isinstance(problem, TimeoutError):
        return f"no answer in {_TIMEOUT_S} s"
    if isinstance(problem, aiohttp.ClientSSLError):
        return "its TLS certificate or handshake is wrong"
    if isinstance(problem, aiohttp.ClientConnectorDNSError):
        return "its host name is not known"
    if isinstance(problem, OSError) and problem.errno:
        return os.strerror(problem.errno).lower()
    return f"the connection failed ({type(problem).__name__})"


class _Service(Receiver):
    """Chat, mail or a pager, through Apprise."""

    def __init__(self, number: int, url: str, service: "NotifyBase") -> None:
        import apprise

        kind = type(service).__name__.removeprefix("Notify").lower()
        super().__init__(f"{kind}-{number}", url)
        self._is_mail = kind == "email"
        self._apprise = apprise.Apprise(service)

    async def send(self, message: Message, page_url: str) -> None:
        title, *lines = map(str if self._is_mail else _inert, (message.title, *message.lines))
        body = "\n".join([*lines, _link(message, page_url)])
        outcome: Future[bool] = Future()
        outcome.set_running_or_notify_cancel()
        # A thread of its own, so that a service that hangs holds up neither others nor the exit.
        arguments = {"title": title, "body": body, "notify_type": message.tone}
        threading.Thread(target=self._notify, args=(arguments, outcome), daemon=True).start()
        if not await asyncio.wrap_future(outcome):
            raise DeliveryError("the service could not be reached, or refused the message")

    def _notify(self, arguments: dict[str, Any], outcome: Future[bool]) -> None:
        is_sent = False
        try:
            is_sent = bool(self._apprise.notify(**arguments, body_format="text"))
        finally:
            outcome.set_result(is_sent)


def _inert(text: str) -> str:
    return _MARK_UP.sub(lambda sign: chr(ord(sign[0]) + _TO_FULL_WIDTH), text)
