"""Passwords and keys, which come from files."""

import ssl
from pathlib import Path

from faultd.errors import InputError
from faultd.files import read_text

_MAX_SECRET_BYTES = 2**15  # MQTT allows 64 KiB, and a signed token takes a few


def read_secret(path: Path) -> str:
    secret = read_text(path, _MAX_SECRET_BYTES).strip("\r\n")
    if not secret or "\n" in secret:
        raise InputError(f"{path}: must hold the password alone, on one line")
    return secret


def read_token(path: Path) -> str:
    """A secret that an HTTP header can carry."""
    token = read_text(path, _MAX_SECRET_BYTES).strip()
    if not (token and token.isascii() and token.isprintable()):
        raise InputError(f"{path}: must hold the token alone, on one line, in ASCII")
    return token


def client_context(ca_file: Path | None) -> ssl.SSLContext:
    """It trusts the file's certificates in place of the system's."""
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as problem:
        raise InputError(
            f"{ca_file}: cannot be read as PEM certificates: {problem.strerror}"
        ) from problem


def load_certificate(context: ssl.SSLContext, cert_file: Path, key_file: Path | None) -> None:
    try:
        # Without a password, OpenSSL would wait for one at the terminal.
        context.load_cert_chain(cert_file, key_file, password="")
    except OSError as problem:
        files = f"{cert_file} and {key_file}" if key_file else cert_file
        raise InputError(
            f"{files}: cannot be read as a PEM certificate with its unencrypted key: "
            f"{problem.strerror}"
        ) from problem
