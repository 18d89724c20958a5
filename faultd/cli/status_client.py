"""How the commands reach the API of a running daemon."""

import argparse
import base64
import json
import os
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

from faultd.cli.terminal import printable
from faultd.errors import InputError, OperationError
from faultd.transport.credentials import client_context, read_secret, read_token

_URL = "http://127.0.0.1:21469"
_TIMEOUT_S = 10
_MAX_ANSWER_BYTES = 64 * 2**20
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


class Client:
    def __init__(self, url: str, authorization: str | None, ca_file: Path | None) -> None:
        self.url = _checked(url)
        self._authorization = authorization
        # A proxy in the environment has its own loopback.
        proxies = ProxyHandler({} if urlsplit(self.url).hostname in _LOOPBACK else None)
        self._opener = build_opener(proxies, HTTPSHandler(context=client_context(ca_file)))

    def get(self, route: str, expected_key: str, **query: object) -> dict[str, Any]:
        return self.send("GET", route, expected_key, None, **query)

    def send(
        self, method: str, route: str, expected_key: str, body: object = None, **query: object
    ) -> dict[str, Any]:
        answer = _json(self._exchange(method, route, body, query))
        if expected_key not in answer:
            raise OperationError(f"{self.url} does not answer as faultd does")
        return answer

    def text(self, route: str, **query: object) -> str:
        return self._exchange("GET", route, None, query).decode(errors="replace")

    def _exchange(self, method: str, route: str, body: object, query: dict[str, object]) -> bytes:
        url = f"{self.url}/api/v1/{route}?{urlencode(query, errors='replace')}".removesuffix("?")
        data = None if body is None else json.dumps(body).encode()
        request = Request(url, data, {"Content-Type": "application/json"}, method=method)
        if self._authorization:
            request.add_unredirected_header("Authorization", self._authorization)
        try:
            with self._opener.open(request, timeout=_TIMEOUT_S) as reply:
                return bytes(reply.read(_MAX_ANSWER_BYTES))
        except HTTPError as refusal:
            raise self._refused(refusal, is_about_input=bool(body or query)) from refusal
        except OSError as problem:
            reason = getattr(problem, "reason", problem)
            raise OperationError(
                f"no answer from {self.url}: {reason}. Is the daemon running? --url names another."
            ) from problem
        except (HTTPException, ValueError) as problem:
            raise OperationError(f"{self.url} does not answer as faultd does") from problem

    def _refused(self, refusal: HTTPError, *, is_about_input: bool) -> Exception:
        cause = _json(refusal.read(_MAX_ANSWER_BYTES)).get("error")
        if cause and is_about_input and refusal.code in (400, 404):
            return InputError(cause)
        if cause and refusal.code == 507:
            return OperationError(cause)
        advice = "check --username and --password-file" if refusal.code == 401 else "is it faultd?"
        if cause and refusal.code == 403:
            advice = "check --operator-token-file" if "wrong" in str(cause) else cause
        return OperationError(f"{self.url} answers {refusal.code}; {advice}")


def add_client_flags(parser: argparse.ArgumentParser, *, with_token: bool = False) -> None:
    parser.add_argument(
        "--url",
        default=os.environ.get("FAULTD_URL") or _URL,
        help=f"The daemon's address. Default: FAULTD_URL, or {_URL}.",
    )
    if with_token:
        parser.add_argument(
            "--operator-token-file",
            type=Path,
            default=os.environ.get("FAULTD_OPERATOR_TOKEN_FILE") or None,
            metavar="FILE",
            help="Holds the token that allows changes. Default: FAULTD_OPERATOR_TOKEN_FILE.",
        )
    parser.add_argument("--username", default="faultd", help="Default: faultd.")
    parser.add_argument("--password-file", type=Path, metavar="FILE", help="Holds the password.")
    parser.add_argument(
        "--ca-file", type=Path, metavar="FILE", help="The certificates (PEM) to trust."
    )


def client_from(arguments: argparse.Namespace) -> Client:
    authorization = None
    if token_file := getattr(arguments, "operator_token_file", None):
        authorization = f"Bearer {read_token(token_file)}"
    elif arguments.password_file:
        pair = f"{arguments.username}:{read_secret(arguments.password_file)}"
        authorization = f"Basic {base64.b64encode(pair.encode()).decode()}"
    return Client(arguments.url, authorization, arguments.ca_file)


def author(arguments: argparse.Namespace) -> str:
    return arguments.by or os.environ.get("SUDO_USER") or os.environ.get("USER") or ""


def find_incident(client: Client, wanted: str | None) -> str:
    """The id of an incident given by id, link or component, or else of the only open one."""
    if wanted is None:
        faults = client.get("status", "faults")["faults"]
        if len(faults) != 1:
            listed = "".join(
                f"\n  {each['id']}  {printable(each['description'])}" for each in faults
            )
            raise InputError(f"{len(faults)} faults are open; name an incident{listed}")
        return str(faults[0]["id"])
    latest = client.get("incidents", "incidents", component=wanted, limit=1)["incidents"]
    return str(latest[0]["id"]) if latest else wanted.strip().rpartition("#incident=")[2]


def _json(data: bytes) -> dict[str, Any]:
    """Empty unless it is an object."""
    with suppress(ValueError):
        if isinstance(answer := json.loads(data), dict):
            return answer
    return {}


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
