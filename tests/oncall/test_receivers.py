import email
import email.policy
import io
import json
import socket

import pytest
import requests
from aiosmtpd.controller import Controller

from faultd.errors import InputError
from faultd.service.configuration import load_receivers
from faultd.service.notify.messages import news_of
from faultd.service.notify.receivers import make_receivers
from faultd.service.settings import Settings
from tests.oncall.incidents import NOW_S, record
from tests.support.processes import faultd, free_port
from tests.support.receiver import SECRET, Webhook

PAGE = "https://faultd.example.net/eu"
LINK = f"{PAGE}/#incident=f1"
MARK_UP = "<!channel> @everyone *b* [x](http://y) <b>\r\nBcc: z@example.net core_1"
(MESSAGE,) = news_of(record(component=MARK_UP), [], NOW_S)


async def send(url):
    (receiver,) = make_receivers([url])
    await receiver.send(MESSAGE, PAGE, set())


async def test_a_webhook_gets_the_keys_of_an_event_and_more():
    with Webhook() as webhook:
        await send(webhook.url)
    (got,) = webhook.messages
    event = {"version": 1, "type": "opened", "time": NOW_S - 98, "fault": "f1"}
    event |= {"component": MARK_UP, "alternatives": [], "symptom": "down", "probability": 0.99}
    assert event.items() <= got.items()
    assert (got["url"], got["severity"], got["id"]) == (LINK, "critical", "f1-first")


async def test_mail_keeps_an_id_within_its_subject():
    mails = []

    class Box:
        async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
            mails.append(envelope)
            return "250 OK"

    server = Controller(Box(), "127.0.0.1", port := free_port(), ready_timeout=60)
    server.start()
    try:
        await send(f"mailto://127.0.0.1:{port}?from=faultd@example.net&to=noc@example.net")
    finally:
        server.stop()
    (envelope,) = mails
    mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
    assert (envelope.rcpt_tos, mail["Bcc"]) == (["noc@example.net"], None)
    assert mail["Subject"] == f"Link {' '.join(MARK_UP.split())} is down."
    assert LINK in mail.get_body(("plain",)).get_content()


async def test_mark_up_reaches_a_chat_as_text():
    with Webhook() as mattermost:
        await send(f"mmost://127.0.0.1:{mattermost.port}/token")
    text = mattermost.messages[0]["text"]
    assert not {*"<@*["} & {*text}
    assert "core_1 is down." in text
    assert text.endswith(LINK)


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://hooks.slack.com/services/T000/B000/XXXX", "attachments"),
        ("https://discord.com/api/webhooks/1234/abcd-ef", "content"),
        ("https://chat.googleapis.com/v1/spaces/AAA/messages?key=k&token=t", "text"),
    ],
)
async def test_a_chat_services_own_webhook_gets_its_own_format(url, key, monkeypatch):
    def transport(_adapter, request, **_):
        posts.append((request.url, json.loads(request.body)))
        reply = requests.Response()
        reply.status_code, reply.raw = 200, io.BytesIO(b"ok")
        return reply

    # Nothing may leave this host: there is no real transport, and no name can be looked up.
    posts = []
    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", transport)
    monkeypatch.setattr(socket, "getaddrinfo", None)
    assert not make_receivers([url])[0].name.startswith("webhook")
    await send(url)
    ((to, payload),) = posts
    assert to.partition("?")[0] == url.partition("?")[0]
    assert LINK in str(payload[key])
    assert "is down." in str(payload[key])
    assert "<!channel>" not in str(payload)
    assert "@everyone" not in str(payload)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        (f"https://chat.example.net/hooks/{'a1' * 13}", "write mmosts://HOST/TOKEN"),
        (f"https://api.telegram.org/bot1:{SECRET}/sendMessage", "write tgram://"),
        (f"hooks.example.net/{SECRET}", "must start with a scheme"),
        (f"http://127.0.0.1/{SECRET},http://127.0.0.1/", "is several URLs"),
        (f"slak://{SECRET}", "is not a slak:// URL"),
        (f"slack://{SECRET}", "is not a slack:// URL"),
        (f"http://user:{SECRET}@host:port/", "wrong host or port"),
        (f"https://[{SECRET}/", "wrong host or port"),
    ],
)
def test_a_url_that_cannot_work_is_refused_without_being_repeated(url, message):
    with pytest.raises(InputError) as refusal:
        make_receivers([url])
    said = str(refusal.value)
    assert message in said
    assert url not in said
    assert SECRET not in said


def test_a_url_given_as_the_file_of_urls_is_not_repeated():
    with pytest.raises(InputError, match=r"^notify_file: names a file of URLs; give [^/]*$"):
        load_receivers(Settings(notify_file=f"http://127.0.0.1/{SECRET}"))


def test_the_test_message_goes_to_each_url_and_says_which_failed(tmp_path):
    dead = Webhook()
    with Webhook() as live:
        lines = f"\ufeff# NOC\r\n\r\n {dead.url} \r\nmmost://127.0.0.1:{dead.port}/{SECRET}\r\n"
        (tmp_path / "urls").write_text(lines)
        done = faultd("notify-test", "--notify", live.url, "--notify-file", tmp_path / "urls")
    assert (done.returncode, live.story, done.stderr) == (1, [("test", None)], "")
    assert done.stdout.splitlines() == [
        "webhook-1: sent.",
        "webhook-2: failed: connection refused.",
        "mattermost-3: failed: it cannot be reached.",
    ]
