import json
from dataclasses import dataclass
from typing import Literal

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, ConfigDict, Field

from faultd.errors import InputError
from faultd.formats import parsing
from faultd.formats.documents import read_document


@dataclass
class Retry:
    attempts: int = 1


class Server(BaseModel):
    model_config = ConfigDict(extra="forbid")
    name: str
    port: int = 80
    secure: bool = False
    weight: float = 1
    mode: Literal["active", "standby"] = "active"
    retry: Retry | None = None
    aliases: list[str] = Field(default_factory=list)
    shares: dict[str, float] = Field(default_factory=dict)


class Farm(BaseModel):
    model_config = ConfigDict(extra="forbid")
    servers: list[Server]


def read(text):
    return read_document(text, "farm.yaml").validate(Farm)


def message(text):
    with pytest.raises(InputError) as caught:
        read(text)
    return str(caught.value)


AWKWARD_IDS = "NO off 010 1.10 1e3 0x1F 12 1.5 true True null 2026-01-01 1:30 1_000 Gi0/1"


@pytest.mark.parametrize("name", [*AWKWARD_IDS.split(), "~", "-0", "+1", ".5", "São Paulo"])
def test_text_stays_as_typed(name):
    text = f"servers:\n  - name: {name}\n    aliases: [a, b, {name}]\n    shares:\n      {name}: 1"
    server = read(text).servers[0]
    assert (server.name, server.aliases[2], *server.shares) == (name, name, name)


def test_numbers_in_json_stay_as_typed_where_text_is_due():
    server = read('{"servers": [{"name": 1.10, "aliases": [7, true], "weight": 1.10}]}').servers[0]
    assert (server.name, server.aliases, server.weight) == ("1.10", ["7", "true"], 1.1)


def test_the_same_spellings_are_values_where_values_are_due():
    server = read("servers: [{name: a, port: 010, secure: yes, weight: 1e3}]").servers[0]
    assert (server.port, server.secure, server.weight) == (10, True, 1000)


def test_a_key_left_empty_takes_its_default():
    assert read("servers:\n  - name: a\n    aliases:\n    port:\n") == read("servers: [{name: a}]")


def test_an_empty_value_in_a_free_mapping_is_not_dropped():
    assert "shares.b: should be a number, not empty" in message(
        "servers: [{name: a, shares: {a: 1, b: }}]"
    )


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("prot: 1", "line 4: servers[1].prot: unknown key 'prot'; did you mean 'port'?"),
        ("retry: {atempts: 2}", "unknown key 'atempts'; did you mean 'attempts'?"),
        ("zzz: 1", "unknown key 'zzz'; the keys here are name, port, secure"),
        ("port: many", "line 4: servers[1].port: should be a whole number, not text"),
        ("weight: 1,5", "should be a number, not text with a comma"),
        ("mode: stanby", "did you mean 'standby'?"),
        ("aliases: x", "should be a list, as in [a, b], not text"),
        ("name: c", "line 4: the key 'name' is given twice"),
        ("aliases: [x,\n", "not valid YAML or JSON"),
        ("port: *nowhere", "line 4: no &nowhere"),
        ("[a]: 1", "line 4: a key must be plain text"),
        ("<<: 3", "line 4: `<<` merges only mappings"),
        ("port: 1\n\tweight: 2", "indent with spaces, not tabs"),
        ("port:\u00a01\n    weight: 2", "no-break space"),
        ("port:\u00a01\n\n    # its share\n    weight: 2", "no-break space"),
        ("// the usual one\n    port: 1", "a comment starts with #"),
        ("port: 1\n---\nservers: []", "line 6: a second document"),
    ],
)
def test_errors_give_the_line_and_the_fix(line, expected):
    assert expected in message(f"servers:\n  - name: a\n  - name: b\n    {line}\n")


def test_a_misspelt_key_is_one_error_and_not_two():
    assert message("servers:\n  - nmae: a\n") == (
        "farm.yaml, line 2: servers[0].nmae: unknown key 'nmae'; did you mean 'name'?"
    )


def test_many_errors_are_cut_short():
    assert message("servers:\n" + "  - {}\n" * 50).splitlines()[5:] == ["and 45 more"]


def test_a_wrong_value_is_not_quoted_back_since_it_may_be_a_secret():
    assert "hunter2" not in message("servers: [{name: a, port: hunter2}]")


@pytest.mark.parametrize("indent", [2, "\t"])
def test_errors_in_json_give_the_line(indent):
    text = json.dumps({"servers": [{"name": "a", "prot": 1}]}, indent=indent)
    assert message(text).startswith("farm.yaml, line 5: servers[0].prot")


def test_a_key_repeated_in_json_is_refused():
    assert "line 2: the key 'servers' is given twice" in message('{"servers": [],\n"servers": []}')


def test_aliases_and_merges():
    text = "servers:\n  - &base {name: a, port: 1}\n  - {name: b, <<: *base}\n  - *base\n"
    assert [(s.name, s.port) for s in read(text).servers] == [("a", 1), ("b", 1), ("a", 1)]


def test_aliases_cannot_expand_without_limit():
    levels = [f"l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 10)}]" for n in range(20)]
    assert "aliases expand to more than the limit" in message("\n".join(["l0: &l0 x", *levels]))


def test_an_alias_cannot_hold_itself():
    assert "no &loop is complete" in message("servers: &loop [*loop]")


@pytest.mark.parametrize("depth", [parsing.MAX_NESTING + 1, 100_000])
@pytest.mark.parametrize("start", ["", "--- "], ids=["json", "yaml"])
def test_nesting_is_limited(start, depth):
    assert "nested deeper than the limit" in message(start + "[" * depth + "1" + "]" * depth)


@pytest.mark.parametrize("start", ["", "--- "], ids=["json", "yaml"])
def test_nesting_up_to_the_limit_is_read(start):
    text = "[" * parsing.MAX_NESTING + "1" + "]" * parsing.MAX_NESTING
    assert read_document(start + text, "deep").data == json.loads(text)


def test_nesting_through_aliases_is_limited():
    levels = [f"l{n + 1}: &l{n + 1} [*l{n}]" for n in range(40)]
    assert "nested deeper" in message("\n".join(["l0: &l0 x", *levels]))


@pytest.mark.parametrize(
    "text",
    [
        "a: [x, y:z, w#1]",
        "a: [x,\n  y, z]\nb: {c: [p, q, r], d: e}",
        'a: "b: [x, y, z]"',
        "a: 'b: [x, y, z]'",
        "a: |\n  b: [x, y, z]\nc: [x, y, z]",
        "a: b # c: [x, y, z]",
    ],
)
def test_lists_of_words_are_read_as_pyyaml_reads_them(text):
    assert read_document(text, "lists").data == yaml.safe_load(text)


PIECES = [*"[]{}:,-#&*!|>'\"?\n\t ", ": ", "- ", "\n  ", "a", "1", "null", "<<", "&a ", "*a"]


@settings(max_examples=600)
@given(st.lists(st.sampled_from([*PIECES, "servers", "name", ": [a, null, c]"]), max_size=14))
def test_any_text_is_read_or_refused_with_a_message(pieces):
    try:
        assert isinstance(read("".join(pieces) + "\n#"), Farm)
    except InputError as problem:
        assert str(problem).startswith("farm.yaml")


@given(
    st.recursive(
        st.text(max_size=6) | st.integers(-(10**9), 10**9) | st.booleans() | st.none(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=4), inner),
        max_leaves=15,
    ),
    st.sampled_from([True, False, None]),
)
def test_what_pyyaml_writes_is_read_back(value, flow):
    text = yaml.safe_dump({"top": value}, default_flow_style=flow)
    assert read_document(text, "dumped").data == {"top": value}
