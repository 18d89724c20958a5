"""Chat, mail and pagers. The expected requests follow each service's own API reference."""

import io
import json
import socket
import ssl
import subprocess
from dataclasses import replace
from email.utils import formatdate
from time import time

import pytest
import requests
from aiosmtpd.controller import Controller

from faultd.service.notify.delivery import DeliveryError
from faultd.service.notify.messages import news_of, told_in_full, trial
from faultd.service.notify.receivers import make_receivers
from tests.oncall.incidents import NOW_S, record
from tests.support.processes import free_port, program
from tests.support.receiver import SECRET, Webhook

PAGE = "https://faultd.example.net"
KEY = "0123456789abcdef" * 2


def story(name, component="a--b"):
    slow = record(name, component, symptom="latency")
    down = replace(told_in_full(slow), incident=record(name, component).incident)
    over = replace(told_in_full(down), incident=record(name, component, lasted_s=60).incident)
    return [news_of(each, [], NOW_S)[0] for each in (slow, down, over)]


OPENED, WORSE, RESOLVED = story("f1")


async def send(url, *messages, reached=None):
    for message in messages:  # each by a new receiver, as after a restart or a failover
        await make_receivers([url])[0].send(message, PAGE, set() if reached is None else reached)


@pytest.fixture
def sent(monkeypatch):
    """The requests that would have left: there is no real transport, and no name is looked up."""

    def transport(_adapter, request, **_):
        request.fields = json.loads(request.body)
        requests_made.append(request)
        reply = requests.Response()
        reply.status_code = 202 if "pagerduty" in request.url or "/alerts" in request.url else 200
        reply.raw = io.BytesIO(b'{"requestId": "not-an-alerts-id", "ok": true}')
        return reply

    requests_made = []
    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", transport)
    monkeypatch.setattr(socket, "getaddrinfo", None)
    return requests_made


@pytest.mark.parametrize("options", ["", "?action=map", "?action=trigger&dedup=fixed"])
async def test_a_pagerduty_alert_opens_worsens_and_resolves_under_one_key(sent, options):
    await send(f"pagerduty://{KEY}@apikey{options}", OPENED, WORSE, story("f2")[0], RESOLVED)
    assert {request.url for request in sent} == {"https://events.pagerduty.com/v2/enqueue"}
    assert [(r.fields["event_action"], r.fields["dedup_key"]) for r in sent] == [
        ("trigger", "faultd-f1"),
        ("trigger", "faultd-f1"),
        ("trigger", "faultd-f2"),
        ("resolve", "faultd-f1"),
    ]
    assert [
        (r.fields["payload"]["severity"], r.fields["payload"]["summary"]) for r in sent[:2]
    ] == [
        ("warning", "Link a--b is slow."),
        ("critical", "Worse: link a--b is down."),
    ]
    assert sent[0].fields["links"] == [{"href": f"{PAGE}/#incident=f1"}]
    assert {request.fields["routing_key"] for request in sent} == {KEY}


@pytest.mark.parametrize(
    ("url", "api"),
    [
        ("opsgenie://key/%23noc/%23optical", "https://api.opsgenie.com/v2/alerts"),
        ("opsgenie://key/%23noc/%23optical?region=eu", "https://api.eu.opsgenie.com/v2/alerts"),
        ("jira://key/%23noc/%23optical", "https://api.atlassian.com/jsm/ops/integration/v2/alerts"),
    ],
)
async def test_an_opsgenie_alert_is_created_renamed_and_closed_by_its_alias(sent, url, api):
    await send(url, OPENED, WORSE, RESOLVED, trial(NOW_S))
    assert [(r.method, r.url.removeprefix(api), r.fields.get("alias")) for r in sent] == [
        ("POST", "", "faultd-f1"),
        ("POST", "", "faultd-f1"),
        ("PUT", "/faultd-f1/message?identifierType=alias", None),
        ("POST", "/faultd-f1/close?identifierType=alias", None),
        ("POST", "", f"faultd-test-{NOW_S:.3f}"),
    ]
    assert {request.headers["Authorization"] for request in sent} == {"GenieKey key"}
    assert [team["name"] for team in sent[0].fields["responders"]] == ["noc", "optical"]


async def test_splunk_on_call_has_an_entity_for_each_incident(sent):
    await send("splunk://noc@apikey", OPENED, WORSE, story("f2")[1], RESOLVED)
    assert [(r.fields["message_type"], r.fields["entity_id"]) for r in sent] == [
        ("WARNING", "faultd-f1"),
        ("CRITICAL", "faultd-f1"),
        ("CRITICAL", "faultd-f2"),
        ("RECOVERY", "faultd-f1"),
    ]
    assert sent[0].fields["state_message"].endswith(f"{PAGE}/#incident=f1")


async def test_teams_gets_no_backslashes_and_no_mark_up_but_its_link(sent):
    url = "https://prod-1.westeurope.logic.azure.com:443/workflows/abc/triggers/manual/paths/invoke"
    name = "ams_1--fra.2 **x** <at>all</at> {{DATE(2020-01-01T00:00:00Z)}}"
    await send(f"{url}?api-version=2016-06-01&sig=abc", story("f1", name)[1])
    title, body = (block["text"] for block in sent[0].fields["attachments"][0]["content"]["body"])
    assert title.startswith("Worse: link ams_1--fra.2 ")
    assert not {*"\\*<{"} & {*title, *body}
    assert body.endswith(f" sure.\n\n[Open in faultd]({PAGE}/#incident=f1)")


async def test_telegram_and_ntfy_get_the_words_and_the_link_as_they_are(sent):
    await send("tgram://123456789:abcdefg_hijklmnop/42", WORSE)
    await send("ntfys://ntfy.example.net/noc", WORSE)
    telegram, ntfy = (request.fields for request in sent)
    assert (telegram["chat_id"], ntfy["topic"], ntfy["title"]) == (42, "noc", WORSE.title)
    assert WORSE.title in telegram["text"]
    assert [telegram["text"][-12:], ntfy["message"][-12:]] == ["#incident=f1"] * 2


@pytest.mark.parametrize("scheme", ["http", "mmost"])
@pytest.mark.parametrize(
    ("status", "retry_after", "failure", "wait_s"),
    [
        (400, None, "refused", 0),
        (500, None, "undelivered", 0),
        (429, "7", "undelivered", 7),
        (503, lambda: formatdate(time() + 1800, usegmt=True), "undelivered", 1800),
        (503, "9" * 400, "undelivered", 3600),
        (503, "soon", "undelivered", 0),
        (None, None, "uncertain", 0),
    ],
)
async def test_a_failure_says_what_to_do_next(scheme, status, retry_after, failure, wait_s):
    with Webhook() as server, pytest.raises(DeliveryError) as raised:
        server.status = lambda _: status
        if retry_after:
            server.headers["Retry-After"] = retry_after() if callable(retry_after) else retry_after
        await send(f"{scheme}://127.0.0.1:{server.port}/{SECRET}", OPENED)
    assert raised.value.failure == failure
    assert raised.value.retry_after_s == pytest.approx(wait_s, rel=0.1)
    assert SECRET not in str(raised.value)


@pytest.mark.parametrize("scheme", ["http", "mmost"])
async def test_a_303_means_that_it_has_arrived(scheme):
    with Webhook() as server:
        server.status, server.headers["Location"] = lambda _: 303, "/which-takes-no-get"
        await send(f"{scheme}://127.0.0.1:{server.port}/token", OPENED)
    assert server.attempts == 1


async def test_a_bad_address_costs_the_other_recipients_no_second_copy():
    got, reached = [], set()

    class Box:
        async def handle_RCPT(self, _server, _session, envelope, address, _options):  # noqa: N802
            if address.startswith("gone"):
                return "550 No such user"
            envelope.rcpt_tos.append(address)
            return "250 OK"

        async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
            got.extend(envelope.rcpt_tos)
            return "250 OK"

    server = Controller(Box(), "127.0.0.1", port := free_port(), ready_timeout=60)
    server.start()
    to = "a@example.net,gone@example.net,z@example.net"
    try:
        for _ in range(3):
            with pytest.raises(DeliveryError, match="only some of its recipients"):
                url = f"mailto://127.0.0.1:{port}?from=faultd@example.net&to={to}"
                await send(url, OPENED, reached=reached)
    finally:
        server.stop()
    assert sorted(got) == ["a@example.net", "z@example.net"]


@pytest.fixture
def own_certificate(tmp_path):
    certificate, key = tmp_path / "own.pem", tmp_path / "own.key"
    making = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=own -addext"
    files = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *making.split(), *files], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)
    return certificate, tls


async def test_chat_trusts_the_systems_authorities_and_no_others(own_certificate, monkeypatch):
    certificate, tls = own_certificate
    for variable in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(variable, raising=False)
    with Webhook(tls) as chat:
        url = f"mmosts://127.0.0.1:{chat.port}/token"
        with pytest.raises(DeliveryError, match="TLS certificate"):
            await send(url, OPENED)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        await send(url, OPENED)
    assert len(chat.messages) == 1
