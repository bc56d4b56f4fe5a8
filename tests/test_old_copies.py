"""A copy of old rows, torn or whole, must not make a repair take the wrong end for the end of the conversation."""

import json

import pytest
from pi_rows import TEXTS, exported, lines, row, talk
from sketches import sketch
from support import run, write

from transcript_doctor import scan


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("U2 <A1 time=3, A2 time=4, B, S, U1 <null time=1, A1 time=2", 1),
        ("U1 time=1, A1 time=2, A2 <U2 time=4, U3 <A1, U2 <A1 time=3", 3),
        ("U2 <A1 time=3, A2 time=4, U1 <null time=1, A1 time=2", 4),
    ],
    ids=["a compaction", "a rewind", "nothing"],
)
def test_the_branch_of_a_copy_at_the_end_may_have_been_left_by(rows, expected):
    (file,) = scan(write("s.jsonl", sketch(rows))).files
    assert file.intended == expected


def test_a_torn_copy_is_not_taken_for_the_missing_parent_of_the_next_row():
    *start, prompt, reply = talk(r6={"parentId": "gone", "timestamp": talk()[5]["timestamp"]})
    path = write("s.jsonl", lines([*start, json.dumps(prompt)[:-20], reply, prompt, reply]))
    run("repair", path)
    assert exported(path) == TEXTS


def test_a_torn_row_with_no_whole_copy_is_the_missing_parent_of_the_next_row():
    *start, prompt, reply = talk()
    path = write("s.jsonl", lines([*start, json.dumps(prompt)[:-20], reply]))
    run("repair", path)
    assert exported(path) == [*TEXTS[:4], TEXTS[5]]


@pytest.mark.parametrize(("target", "expected"), [("r4", TEXTS[:3]), ("gone", TEXTS[:4])])
def test_an_edit_to_the_context_stays_with_its_branch_when_the_tip_is_mended(target, expected):
    header, *first_turn, prompt, reply = talk()[:5]
    edit = row("context_edit", 5, 4, targetId=target, replacement=None, timestamp=reply["timestamp"])
    path = write("s.jsonl", lines([header, prompt, reply, edit, *first_turn]))
    run("repair", path)
    assert exported(path) == expected


def test_bookkeeping_above_a_copy_of_older_replies_is_not_linked_to_the_newest_reply():
    conversation = "U1, A1, C2 <L2 time=50, R2 time=60, A2 time=70, R9 <gone time=890, A3 time=900"
    old_copy = "R1 <lost time=35, L1 time=38, L2 time=40, C2 time=50, R2 time=60"
    path = write("s.jsonl", damaged := sketch(f"{conversation}, {old_copy}"))
    assert run("repair", path).exit_code == 1 and path.read_bytes() == damaged
