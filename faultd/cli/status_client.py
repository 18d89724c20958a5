"""Reads the API of a running daemon."""

import base64
import json
import ssl
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

from faultd.errors import InputError, OperationError

_TIMEOUT_S = 10
_MAX_ANSWER_BYTES = 64 * 2**20
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


class Client:
    def __init__(self, url: str, credentials: tuple[str, str] | None, ca_file: Path | None) -> None:
        self.url = _checked(url)
        self._credentials = credentials
        try:
            tls = ssl.create_default_context(cafile=ca_file)
        except OSError as problem:
            message = f"{ca_file}: cannot be read as PEM certificates: {problem.strerror}"
            raise InputError(message) from problem
        # A proxy in the environment has its own loopback.
        proxies = ProxyHandler({} if urlsplit(self.url).hostname in _LOOPBACK else None)
        self._opener = build_opener(proxies, HTTPSHandler(context=tls))

    def get(self, route: str, expected_key: str) -> dict[str, Any]:
        request = Request(f"{self.url}/api/v1/{route}")
        if self._credentials:
            token = base64.b64encode(":".join(self._credentials).encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {token}")
        try:
            with self._opener.open(request, timeout=_TIMEOUT_S) as reply:
                answer = json.loads(reply.read(_MAX_ANSWER_BYTES))
        except HTTPError as refusal:
            advice = (
                "check --username and --password-file" if refusal.code == 401 else "is it faultd?"
            )
            raise OperationError(f"{self.url} answers {refusal.code}; {advice}") from refusal
        except OSError as problem:
            reason = getattr(problem, "reason", problem)
            raise OperationError(
                f"no answer from {self.url}: {reason}. Is the daemon running? --url names another."
            ) from problem
        except (HTTPException, ValueError):
            answer = None
        if not isinstance(answer, dict) or expected_key not in answer:
            raise OperationError(f"{self.url} does not answer as faultd does")
        return answer


def _checked(text: str) -> str:
    """No message here repeats the text, which may hold a password."""
    url = text.strip() if "://" in text else f"http://{text.strip()}"
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or " " in url or not url.isprintable():
        raise InputError("--url: must be such as http://127.0.0.1:21469")
    if "@" in parts.netloc:
        raise InputError("--url: give credentials with --username and --password-file")
    # An address copied from the browser ends in the view that was open.
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"
