"""Who may change things.

A browser never sends the token by itself, so another site's page cannot borrow it.
"""

import hmac
from collections.abc import Callable
from typing import Literal

from aiohttp import web

Changes = Literal["open", "token", "off"]


def bears(request: web.Request, token: str | None) -> bool:
    scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
    if token is None or scheme.lower() != "bearer":
        return False
    return hmac.compare_digest(offered.strip().encode(errors="replace"), token.encode())


class Access:
    def __init__(self, token: Callable[[], str | None], *, is_demo: bool) -> None:
        self._token, self._is_demo = token, is_demo

    @property
    def changes(self) -> Changes:
        return "open" if self._is_demo else "off" if self._token() is None else "token"

    def allows(self, request: web.Request) -> bool:
        return self._is_demo or bears(request, self._token())

    def require(self, request: web.Request) -> None:
        if self._is_demo:
            # Another site can send JSON, or DELETE, only after a preflight that nothing grants.
            is_simple = request.method == "POST" and request.content_type != "application/json"
            if is_simple or request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
                raise web.HTTPForbidden(text="send application/json, and not from another site")
        elif self.changes == "off":
            raise web.HTTPForbidden(text="this faultd is read-only; give it --operator-token-file")
        elif not self.allows(request):
            raise web.HTTPForbidden(
                text="the operator's token is missing or wrong; send Authorization: Bearer TOKEN"
            )
