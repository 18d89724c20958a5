"""What every kind of receiver has in common: how it is sent to, and how that can fail."""

import email.utils
import re
import time
from hashlib import blake2b
from http import HTTPStatus
from typing import Literal

from faultd.service.notify.messages import Message

ANSWER_TIMEOUT_S = 30  # some webhooks do their whole job before they answer
_LONGEST_RETRY_AFTER_S = 3600.0
_ABOUT_THE_MESSAGE = (400, 413, 415, 422)
# Chat services differ in what they take for mark-up, and in how it is escaped. None takes these
# signs' full-width forms for it. An underscore within a word is no mark-up.
_MARK_UP = re.compile(r"[<@*`\[~|\\{]|(?<![^\W_])_|_(?![^\W_])")
_TO_FULL_WIDTH = 0xFEE0

# It has not arrived; this one message is not wanted; or someone may have it by now.
Failure = Literal["undelivered", "refused", "uncertain"]


class DeliveryError(Exception):
    """Its text repeats no part of the URL."""

    def __init__(
        self, cause: str, failure: Failure = "undelivered", retry_after_s: float = 0.0
    ) -> None:
        super().__init__(cause)
        self.failure, self.retry_after_s = failure, retry_after_s


class Receiver:
    wants_details = False
    drops_repeats = False  # a pager does, by the incident's key

    def __init__(self, name: str, url: str) -> None:
        self.name = name  # for people
        # Replicas know it by this. It is too short to confirm a guess at the URL.
        self.key = blake2b(url.encode(), digest_size=4).hexdigest()

    async def send(self, message: Message, page_url: str, reached: set[str]) -> None:
        """Raises DeliveryError. `reached` gains the recipients that a retry should pass over."""
        raise NotImplementedError


def check_answer(status: int, retry_after: str | None, if_refused: str = "") -> None:
    """303 says that the POST was taken. Some servers mean that by 302, and others a login page."""
    if status < HTTPStatus.MULTIPLE_CHOICES or status == HTTPStatus.SEE_OTHER:
        return
    failure: Failure = "refused" if status in _ABOUT_THE_MESSAGE else "undelivered"
    if status == HTTPStatus.FOUND:
        failure = "uncertain"
    cause = f"it answers {status}{if_refused * (failure == 'refused')}"
    raise DeliveryError(cause, failure, _retry_after_s(retry_after or "0"))


def _retry_after_s(header: str) -> float:
    """Seconds, or a date."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header.strip()):
        return min(float(header), _LONGEST_RETRY_AFTER_S)
    try:
        wait_s = email.utils.parsedate_to_datetime(header).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0.0
    return min(max(wait_s, 0.0), _LONGEST_RETRY_AFTER_S)


def link_to(message: Message, page_url: str) -> str:
    return f"{page_url}/#{message.place}".removesuffix("#")


def inert(text: str) -> str:
    return _MARK_UP.sub(lambda sign: chr(ord(sign[0]) + _TO_FULL_WIDTH), text)
