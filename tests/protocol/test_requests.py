"""Requests, their targets, and the traces that answer some."""

import json
from ipaddress import ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultd.protocol.requests import (
    MAX_REQUESTS_BYTES,
    Malformed,
    Request,
    read_requests,
    write_requests,
)
from faultd.protocol.targets import Target, read_target
from faultd.protocol.traces import Trace, read_trace, write_trace

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["request", "probe", "count", "kind", "params"]), inner)
    ),
    max_leaves=12,
)


def test_requests_come_back_as_they_were_written():
    requests = [Request("1", "a>b", 5), Request("2", "é", 1, "tcp", "::1", {"port": 22})]
    assert read_requests(write_requests(requests)) == requests


def test_a_malformed_request_keeps_its_ids():
    (read,) = read_requests(b'{"request": 7, "probe": "a>b", "count": 0}')
    assert (read.request, read.probe, read.problem[:6]) == ("7", "a>b", "count:")


@pytest.mark.parametrize(
    ("payload", "problem"),
    [
        (b"[{", "not JSON: "),
        (b"\xff", "not JSON: "),
        (b" " * MAX_REQUESTS_BYTES + b"[]", f"more than {MAX_REQUESTS_BYTES} bytes"),
        (json.dumps([{}] * 10_001).encode(), "more than 10000 requests"),
    ],
    ids=["cut", "bytes", "large", "long"],
)
def test_a_message_that_cannot_be_read_is_malformed_once(payload, problem):
    (read,) = read_requests(payload)
    assert read.problem.startswith(problem)


@given(st.lists(JSON, max_size=4))
def test_every_element_is_a_request_or_malformed(elements):
    read = read_requests(json.dumps(elements).encode())
    assert [isinstance(each, Request | Malformed) for each in read] == [True] * len(elements)


@pytest.mark.parametrize(
    ("text", "target"),
    [
        (" 192.0.2.1 ", Target(ip_address("192.0.2.1"))),
        ("2001:db8::1:53", Target(ip_address("2001:db8::1:53"))),
        ("[2001:db8::1]:53", Target(ip_address("2001:db8::1"), 53)),
        ("HTTPS://me:pw@Shop.Example./a:b", Target("shop.example", 443)),
        ("http://[::1]:8080", Target(ip_address("::1"), 8080)),
    ],
)
def test_targets(text, target):
    assert read_target(text) == target


@given(st.text("a1.:[]/@%- éx0", max_size=12), st.sampled_from(["", "http://"]))
def test_a_target_has_one_spelling_or_is_refused(text, scheme):
    try:
        target = read_target(scheme + text)
    except ValueError:
        return
    assert read_target(str(target)) == target


def test_a_trace_keeps_its_silent_hops_and_a_newer_one_is_refused():
    trace = Trace(request="r", hops=["192.0.2.1", None, "192.0.2.3"], reached=True)
    assert read_trace(write_trace(trace)) == trace
    with pytest.raises(ValueError, match="upgrade"):
        read_trace(b'{"version": 2, "id": "r"}')
