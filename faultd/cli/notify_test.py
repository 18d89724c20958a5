"""`faultd notify-test`."""

import argparse
import asyncio
import time

from faultd.cli.setting_flags import add_flags, settings_from
from faultd.errors import InputError
from faultd.service.configuration import load_receivers
from faultd.service.notify.delivery import DeliveryError, Receiver
from faultd.service.notify.messages import trial
from faultd.service.settings import Settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It takes the settings of `faultd run`, and needs no running daemon."
    parser.add_argument("--config", metavar="FILE", help="The daemon's settings file.")
    add_flags(parser, Settings, ("notify", "notify_file", "public_url"))


def run(arguments: argparse.Namespace) -> int:
    settings = settings_from(Settings, arguments)
    if not (receivers := load_receivers(settings)):
        raise InputError("nobody is to be told; pass --notify URL, or --config FILE with `notify`")
    page_url = (
        settings.public_url or f"http{'s' * bool(settings.http_cert_file)}://{settings.listen}"
    )
    outcomes = [asyncio.run(_try(receiver, page_url)) for receiver in receivers]
    return 0 if all(outcomes) else 1


async def _try(receiver: Receiver, page_url: str) -> bool:
    try:
        await receiver.send(trial(time.time()), page_url, set())
    except DeliveryError as problem:
        print(f"{receiver.name}: failed: {problem}.")
        return False
    print(f"{receiver.name}: sent.")
    return True
