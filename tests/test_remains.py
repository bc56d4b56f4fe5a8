"""A safe fix deletes what a crash left of a record, and no other text."""

import json
from random import Random

import pytest
from support import PLAIN, run, write

from transcript_doctor.storage.remains import foreign_lines

RECORD = {
    "parentUuid": None,
    "isSidechain": False,
    "message": {"content": [{"type": "text", "text": 'Say "héllo",\n{"a": 1} \\ or {'}, {"input": {}}], "ok": True},
    "usage": [-1.5e-07, 20000],
    "$set": "last",
}
OTHER_TEXT = [
    b"{TODO: ask about the coupon}",
    b'{"draft" is what I would call it',
    b"} else if (ready) {",
    b"] done in 3 s",
    b'"To be or not to be',
    b'"Note": remember the milk',
    b"the end of my function }",
    b"\0\0\0the password is on the fridge",
    b"a note\0",
    b'{"type":"user","mess\0\0\0and a note',
    b'{"type":"user",Killed by signal 9',
    "a note from PowerShell".encode("utf-16-le"),
]


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_every_beginning_and_every_end_of_a_record_is_a_fragment(separators, ensure_ascii):
    raw = json.dumps(RECORD, separators=separators, ensure_ascii=ensure_ascii).encode()
    assert [part for at in range(len(raw)) for part in (raw[:at], raw[at:]) if foreign_lines(part)] == []


def test_fragments_may_be_glued_together_or_lie_around_nuls():
    raw, random = json.dumps(RECORD, separators=(",", ":")).encode(), Random(1)
    for _ in range(500):
        one, other = sorted(random.sample(range(3, len(raw)), 2))
        assert not foreign_lines(raw[:one] + b"\0" * (other - one) + raw[other:])
        assert not any(foreign_lines(raw[:one] + raw[:length]) for length in (1, 2, other))


def test_an_indented_record_that_breaks_off_is_fragments():
    raw = json.dumps(RECORD, indent=2).encode()
    assert [raw[:at][-20:] for at in range(len(raw)) if foreign_lines(raw[:at])] == []


@pytest.mark.parametrize("line", OTHER_TEXT)
def test_other_text_is_deleted_only_by_an_unsafe_fix(line):
    assert foreign_lines(line) == [line]
    path = write("session.jsonl", PLAIN + line + b"\n")
    run("repair", "--strict", path)
    assert path.read_bytes() == PLAIN + line + b"\n"
    run("repair", "--strict", "--unsafe", path)
    assert path.read_bytes() == PLAIN
