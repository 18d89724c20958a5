import json

from hypothesis import given
from hypothesis import strategies as st

from faultd.protocol.shared import BlindSpell, IncidentEntry, Note, Receipt, Window
from faultd.service.replication.shared import Shared

NAMES, TIMES = st.sampled_from("ab"), st.integers(1, 5)
ENTRIES = st.one_of(
    st.builds(
        lambda name, end: Window(id=name, components=("x",), start=1, end=end, planned_end=5),
        NAMES,
        TIMES,
    ),
    st.builds(lambda name: Note(id=name, incident="f", time=1), NAMES),
    st.builds(
        IncidentEntry,
        id=NAMES,
        opening=TIMES,
        changed=TIMES,
        closed=st.none() | TIMES,
        record=st.dictionaries(NAMES, TIMES),
    ),
    st.builds(Receipt, id=NAMES, opening=TIMES, time=TIMES, gravity=TIMES, is_final=st.booleans()),
    st.builds(
        lambda n, end: BlindSpell(id=n, start=0, end=end, cause=""), NAMES, st.none() | TIMES
    ),
)


def beat(replicas):
    """Returns how many bytes of entries the largest heartbeat had."""
    sizes = []
    for sender in replicas:
        digest, payload = sender.digest, json.dumps(sender.offer())
        sizes.append(len(payload))
        for other in replicas:
            if other is not sender:
                other.take(json.loads(payload))
                other.compare(digest)
    return max(sizes)


@given(st.lists(st.tuples(st.integers(0, 2), ENTRIES), max_size=12))
def test_replicas_that_wrote_apart_come_to_agree_and_fall_quiet(writes):
    replicas, one = [Shared() for _ in range(3)], Shared()
    for writer, entry in writes:
        replicas[writer].write(entry)
        one.write(entry)
    replicas = [Shared(replica.document()) for replica in replicas]  # each has restarted since
    assert [beat(replicas) for _ in range(5)][-1] == len("[]")
    for replica in replicas:
        assert sorted(replica.document().split()) == sorted(one.document().split())


def test_a_newcomer_gets_many_notes_in_heartbeats_of_bounded_size():
    old, new = Shared(), Shared()
    for number in range(500):
        old.write(Note(id=str(number), incident="f", time=1, text="x" * 2000))
    assert max(beat([Shared(), old]) for _ in range(8)) < 300_000
    for _ in range(8):
        beat([new, old])
    assert new.notes == old.notes


def test_an_ended_window_stays_ended_and_is_forgotten_in_time():
    window, shared = Window(id="w", components=("x",), start=0, end=9e6, planned_end=9e6), Shared()
    shared.write(window.model_copy(update={"end": 5.0}))
    shared.expire(8e6)
    shared.take([window.model_dump(), {"type": "unknown"}])
    assert shared.windows["w"].end == 5
    shared.expire(2e7)
    assert (shared.windows, shared.digest) == ({}, Shared().digest)


def test_replicas_whose_clocks_differ_do_not_keep_an_entry_alive_between_them():
    replicas = early, late = Shared(), Shared()
    early.write(note := Note(id="n", incident="f", time=1))
    for aged_s in ((note.expires_unix_s, 0), (note.expires_unix_s, note.expires_unix_s)):
        for replica, unix_s in zip(replicas * 2, aged_s * 2, strict=True):
            replica.expire(unix_s)
            assert [beat(replicas) for _ in range(3)][-1] == len("[]")
    assert early.notes == late.notes == {}


def test_an_open_incident_keeps_its_notes_and_receipts_however_old():
    shared = Shared()
    shared.write(IncidentEntry(id="f", changed=1, record={}))
    shared.write(Note(id="n", incident="f", time=1))
    shared.write(Receipt(id="key/f", time=1, gravity=1, is_final=False))
    shared.expire(2e9)
    assert [entry["type"] for entry in shared.essentials()] == ["receipt", "note", "incident"]
    shared.write(IncidentEntry(id="f", changed=2, closed=2, record={}))
    shared.expire(2e9)
    assert shared.document() == b""
