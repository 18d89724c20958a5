import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultd.protocol.results import MAX_PAYLOAD_BYTES, Result, read_results, write_results
from faultd.protocol.telegraf import TelegrafReader
from faultd.protocol.telegraf_formats import Metric, read_metrics
from faultd.topology.model import Probe

TIME_S = 1767225600
PROBES = [
    Probe("ping", "ams-1", "icmp", "192.0.2.2"),
    Probe("ping6", "ams-1", None, "2001:db8::2"),
    Probe("theirs", "fra-1", "icmp", "192.0.2.2"),
    Probe("anyones", None, "icmp", "Gateway.example"),
    Probe("ssh", "ams-1", "tcp", "192.0.2.2:22"),
    Probe("smtp", "ams-1", "tcp", "192.0.2.2", {"port": 25}),
    Probe("shop", "ams-1", "http", "https://shop.example"),
    Probe("login", "ams-1", "http", "https://shop.example/a b,c?d=1", {"status": 401}),
    Probe("bare", "ams-1", "https", "bare.example"),
    Probe("any", "ams-1", "dns", "192.0.2.54"),
    Probe("a", "ams-1", "dns", "192.0.2.53", {"name": "shop.example.", "type": "a"}),
    Probe("mx", "ams-1", "dns", "192.0.2.53", {"name": "shop.example", "type": "MX"}),
]
PING = "ping,host=ams-1,url=192.0.2.2"
COUNTS = "packets_transmitted=5i,packets_received"
NET = "net_response,host=ams-1,server=192.0.2.2,protocol=tcp"
SHOP = "http_response,host=ams-1,server=https://SHOP.example:443/"
DNS = "dns_query,host=ams-1,server=192.0.2.53,domain=shop.example"
MEANINGS = [
    (
        f"{PING} {COUNTS}=4i,average_response_ms=7.9,standard_deviation_ms=0.3,result_code=0i",
        Result("ping", sent=5, received=4, rtt_ms=7.9, jitter_ms=0.3),
    ),
    *(
        (f"{PING} {COUNTS}=0i,result_code={code}i", Result("ping", sent=5, received=0))
        for code in (0, 1, 2)
    ),
    (f"{PING} {COUNTS}=5i,reply_received=0i", Result("ping", sent=5, received=0)),
    (f"{PING} {COUNTS}=7i", Result("ping", sent=5, received=5)),
    (f"{PING} {COUNTS}=5i,ttl=61i", Result("ping", sent=5, received=5, ttl=61)),
    (f"{PING} {COUNTS}=5i,ttl=0i", Result("ping", sent=5, received=5)),
    (  # Windows, by IPv6
        f"{PING} {COUNTS}=5i,reply_received=0i,average_response_ms=7",
        Result("ping", sent=5, received=5, rtt_ms=7),
    ),
    (  # and in under a millisecond
        f"{PING} {COUNTS}=5i,reply_received=0i,average_response_ms=0",
        Result("ping", sent=5, received=5),
    ),
    (  # ping -c 5 -w 10, when two are lost
        f"{PING} packets_transmitted=7i,packets_received=5i,result_code=0i",
        Result("ping", sent=7, received=5),
    ),
    (
        "http_response,host=ams-1,server=https://bare.example result_code=0i",
        Result("bare", ok=True),
    ),
    (f"ping,host=AMS-1.corp,url=2001:DB8:0::2 {COUNTS}=5u", Result("ping6", sent=5, received=5)),
    (f"ping,host=ams-1,url=gateway.example {COUNTS}=5i", Result("anyones", sent=5, received=5)),
    (f"{NET},port=22 result_code=0i,response_time=0.25", Result("ssh", ok=True, rtt_ms=250)),
    (f"{NET},port=25,result=timeout result_code=1i", Result("smtp", ok=False, detail="timeout")),
    (
        f"{SHOP} result_code=0i,http_response_code=200i,response_time=0.5",
        Result("shop", ok=True, rtt_ms=500),
    ),
    (
        f"{SHOP},result=success result_code=0i,http_response_code=500i,response_time=0.5",
        Result("shop", ok=False, detail="HTTP status 500"),
    ),
    (
        f"{SHOP} result_code=0i,http_response_code=404i,response_status_code_match=1i",
        Result("shop", ok=True),
    ),
    (f"{SHOP},result=dns_error result_code=5i", Result("shop", ok=False, detail="dns_error")),
    (
        r"http_response,host=ams-1,server=https://shop.example/a\ b\,c?d\=1 "
        r'body="say \"no\", x=1' + '\n\\\\",result_code=0i,http_response_code=401i',
        Result("login", ok=True),
    ),
    (f"{DNS},record_type=A result_code=0i,query_time_ms=3", Result("a", ok=True, rtt_ms=3)),
    (
        f"{DNS},record_type=MX,result=timeout result_code=1i,query_time_ms=0",
        Result("mx", ok=False, detail="timeout"),
    ),
    (
        f"{DNS},record_type=A,rcode=NXDOMAIN result_code=2i,query_time_ms=0",
        Result("a", ok=True, detail="NXDOMAIN"),
    ),
    (
        f"{DNS},record_type=A,rcode=SERVFAIL result_code=2i,query_time_ms=9",
        Result("a", ok=False, detail="SERVFAIL"),
    ),
]


def read(payload, topic="telegraf"):
    return TelegrafReader(PROBES).read(topic, payload.encode())


def as_json(line):
    (metric,) = read_metrics(line.encode())
    return metric.model_dump(exclude_none=True)


@pytest.mark.parametrize(("line", "result"), MEANINGS)
def test_each_input_means_the_same_in_both_formats(line, result):
    assert read(line) == read(json.dumps(as_json(line))) == ({"ams-1": [result]}, [])


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\n\n# a comment\n"])
def test_batches(ending):
    lines, results = zip(*MEANINGS, strict=True)
    expected = ({"ams-1": list(results)}, [])
    assert read(ending.join(lines) + ending) == expected
    assert read(json.dumps({"metrics": list(map(as_json, lines))})) == expected


@pytest.mark.parametrize(
    "timestamp", [*(TIME_S * 1000**n for n in range(4)), "2026-01-01T00:00:00Z"]
)
def test_a_timestamp_may_be_in_any_unit(timestamp):
    payload = json.dumps(as_json(f"{PING} {COUNTS}=5i") | {"timestamp": timestamp})
    assert read(payload)[0]["ams-1"][0].time == TIME_S
    assert read(f"{PING} {COUNTS}=5i {TIME_S}000000000")[0]["ams-1"][0].time == TIME_S


@pytest.mark.parametrize("fields", ["result_code=2i", "packets_transmitted=0i,packets_received=0i"])
def test_a_ping_without_counts_is_failing_only_if_it_has_worked_at_that_target(fields):
    def outcome(reader, line):
        (result,) = reader.read("telegraf", line.encode())[0]["ams-1"]
        return "error" if result.error else result.ok

    reader, reloaded = TelegrafReader(PROBES), TelegrafReader(PROBES)
    moved = TelegrafReader([Probe("ping", "ams-1", "icmp", "192.0.2.9")])
    assert outcome(reader, f"{PING} {fields}") == "error"
    assert outcome(reader, f"{PING} {COUNTS}=5i") is None
    reloaded.take_over(reader)
    moved.take_over(reader)
    assert outcome(reader, f"{PING} {fields}") is outcome(reloaded, f"{PING} {fields}") is False
    assert outcome(reader, f"ping,host=ams-1,url=2001:db8::2 {fields}") == "error"
    assert outcome(moved, f"ping,host=ams-1,url=192.0.2.9 {fields}") == "error"


def test_domains_of_one_time_stay_apart_and_in_order_but_one_delivered_again_does_not():
    reader = TelegrafReader(PROBES)

    def time_of(domain):
        line = f"dns_query,host=ams-1,server=192.0.2.54,domain={domain} result_code=0i {TIME_S}"
        return reader.read("telegraf", line.encode())[0]["ams-1"][0].time

    first, second, third, second_again = map(time_of, "caba")
    assert TIME_S == first < second == second_again < third < TIME_S + 0.001


@pytest.mark.parametrize("value", ["5", "7.9", "-1", "true", "success"])
def test_a_value_alone_names_the_layout(value):
    _, (rejection,) = read(value, "telegraf/ams-1/ping/result_code")
    assert 'layout = "batch"' in rejection.detail


def test_a_bad_line_costs_only_itself_and_other_inputs_are_passed_over():
    lines = ["cpu,host=ams-1 idle=99", "ping,host=ams-1", f"{PING} {COUNTS}=5i"]
    lines += [f"ping,host=ams-1,url=192.0.2.3 {COUNTS}=5i", f"{PING} {COUNTS}=-1i", f"{SHOP} a=1"]
    results, rejections = read("\n".join(lines))
    assert results == {"ams-1": [Result("ping", sent=5, received=5)]}
    assert [r.reason for r in rejections] == ["invalid", "unknown_probe", "invalid", "invalid"]


def test_the_topic_names_the_host_when_no_tag_does_and_no_tag_overrules_it():
    assert list(read(f"ping,url=192.0.2.2 {COUNTS}=5i", "telegraf/fra-1/ping")[0]) == ["fra-1"]
    results, (rejection,) = read(f"{PING} {COUNTS}=0i", "telegraf/fra-1/ping")
    assert (results, rejection.reason) == ({}, "wrong_agent")


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (b"\xff", "not_utf8"),
        (b'{"name": "ping", ', "not_json"),
        (b"[" * 9999, "not_json"),
        (b"a" * MAX_PAYLOAD_BYTES, "invalid"),
        (b"a b=1" + b",c=2" * 200_000 + b" x", "invalid"),
        (b"a" * (MAX_PAYLOAD_BYTES + 1), "oversized"),
        (b'a b="\n' * 100_000, "oversized"),
    ],
    ids=range(7),
)
def test_an_unreadable_payload_counts_as_one(payload, reason):
    results, (rejection,) = TelegrafReader(PROBES).read("telegraf", payload)
    assert (results, rejection.reason) == ({}, reason)


def test_lines_that_run_into_each_other_are_refused_without_a_pass_for_each():
    payload = (b"a" * 98 + b"\\\n") * 9000 + f"\n{PING} {COUNTS}=5i".encode()
    results, rejections = TelegrafReader(PROBES).read("telegraf", payload)
    assert (results, len(rejections)) == ({"ams-1": [Result("ping", sent=5, received=5)]}, 9000)


PIECES = st.sampled_from([*' ,="\\\n#{[-1iu\0é', "ping", ",host=ams-1", " a=1", "e999", "nan"])


@given(st.lists(PIECES | st.sampled_from([line for line, _ in MEANINGS])), st.binary(max_size=2))
def test_any_payload_gives_results_that_can_be_recorded_or_rejections(pieces, tail):
    payload = "".join(pieces).encode() + tail
    results, rejections = TelegrafReader(PROBES).read("telegraf", payload)
    found = [result for each in results.values() for result in each]
    assert read_results(write_results(found)) == (found, [])
    assert all(rejection.detail for rejection in rejections)


WORDS = st.text('ab ,="é', min_size=1)


@given(st.dictionaries(WORDS, WORDS), st.floats(allow_nan=False), st.text('a ,=\n"\\'))
def test_what_line_protocol_escapes_comes_back(tags, number, string):
    def escaped(text, special):
        return "".join(f"\\{c}" if c in special else c for c in text)

    line = "m" + "".join(f",{escaped(k, ' ,=')}={escaped(v, ' ,=')}" for k, v in tags.items())
    quoted = escaped(string, '"\\')
    (metric,) = read_metrics(f'{line} s="{quoted}",n={number!r}'.encode())
    assert metric == Metric(name="m", tags=tags, fields={"s": None, "n": number})


NUMBERS = st.one_of(st.floats(), st.integers(), st.just(10**400), st.booleans(), st.text("1e"))


@given(st.sampled_from(MEANINGS), st.data())
def test_any_values_give_a_result_or_a_rejection(meaning, data):
    metric = as_json(meaning[0])
    metric["fields"] = {key: data.draw(NUMBERS) for key in metric["fields"]}
    metric["timestamp"] = data.draw(NUMBERS)
    results, rejections = read(json.dumps(metric))
    assert len(results) + len(rejections) == 1


@given(st.sampled_from(MEANINGS), st.integers(0, 150), st.text(' ,="\\\n[]:/%0i', max_size=4))
def test_a_damaged_line_yields_only_known_probes(meaning, position, damage):
    line = meaning[0]
    results, _ = read(line[:position] + damage + line[position + 1 :])
    assert {r.probe for each in results.values() for r in each} <= {r.probe for _, r in MEANINGS}
