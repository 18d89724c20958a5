"""Where messages go. A receiver's URL is a secret: nothing here repeats any part but its scheme."""

import logging
import os
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

import aiohttp
from yarl import URL

from faultd.errors import InputError
from faultd.service.notify.delivery import (
    ANSWER_TIMEOUT_S,
    DeliveryError,
    Receiver,
    check_answer,
    inert,
    link_to,
)
from faultd.service.notify.messages import Message

_CONNECT_TIMEOUT_S = 10
_MOST_RECEIVERS = 50
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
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
    if kind != "http":
        from faultd.service.notify.services import service_at  # slow to import

        if service := service_at(number, url):
            return service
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


class _Webhook(Receiver):
    wants_details = True

    def __init__(self, number: int, url: str) -> None:
        super().__init__(f"webhook-{number}", url)
        self._url = URL(url, encoded=url.isascii())  # a signed URL must not be respelt

    async def send(self, message: Message, page_url: str, reached: set[str]) -> None:
        link = link_to(message, page_url)
        text = "\n".join([*map(inert, (message.title, *message.lines)), link])
        body = message.fields | {"id": message.id, "summary": message.title, "url": link}
        try:
            async with (
                aiohttp.ClientSession(
                    timeout=aiohttp.ClientTimeout(ANSWER_TIMEOUT_S, _CONNECT_TIMEOUT_S),
                    trust_env=self._url.host not in _LOOPBACK,  # a proxy has its own loopback
                ) as session,
                session.post(self._url, json=body | {"text": text}, allow_redirects=False) as reply,
            ):
                advice = "; if it is a chat service, write its URL as Apprise does"
                check_answer(reply.status, reply.headers.get("Retry-After"), advice)
        except (aiohttp.ClientError, OSError, ValueError) as problem:
            raise _explained(problem) from None


def _explained(problem: Exception) -> DeliveryError:
    """The library's own words would name the host."""
    if isinstance(problem, aiohttp.ConnectionTimeoutError):
        return DeliveryError(f"no connection in {_CONNECT_TIMEOUT_S} s")
    if isinstance(problem, TimeoutError):
        return DeliveryError(f"no answer in {ANSWER_TIMEOUT_S} s", "uncertain")
    if isinstance(problem, aiohttp.ClientSSLError):
        return DeliveryError("its TLS certificate or handshake is wrong")
    if isinstance(problem, aiohttp.ClientConnectorDNSError):
        return DeliveryError("its host name is not known")
    if isinstance(problem, aiohttp.ServerDisconnectedError):
        return DeliveryError("it hung up without an answer", "uncertain")
    if isinstance(problem, OSError) and problem.errno:
        return DeliveryError(os.strerror(problem.errno).lower())
    return DeliveryError(f"the connection failed ({type(problem).__name__})")
