"""`repair` carries out each fix that `scan` calls safe, and `rescue` keeps all that the original resumes."""

import json
from random import Random

import conversations
import pytest
from chats import Qwen
from sketches import sketch
from support import PLAIN, findings, names, report, resumed, run, write

from transcript_doctor.planning import rehearsal
from transcript_doctor.planning.contents import Objection
from transcript_doctor.planning.proof import Proof

BROKEN = "U1, A1, U2 <gone, A2"


def test_a_fix_that_the_proof_refuses_is_not_offered(monkeypatch):
    def refuse(*_):
        raise Objection("do harm")

    path = write("s.jsonl", sketch(BROKEN))
    assert findings(path) == ["3 error dangling-parent safe-fix"]
    monkeypatch.setattr(Proof, "conclude", refuse)
    assert findings(path) == ["3 error dangling-parent no-fix"]
    output = " ".join(run("scan", path).stdout.split())
    assert "a safe repair would do harm" in output and "transcript-doctor export" in output


def test_a_fix_that_works_only_with_an_unsafe_one_is_unsafe():
    unsigned = sketch("U1, K1 reply=m, A1 reply=m, U2 <gone, A2").replace(b',"signature":"c2ln"', b"")
    path = write("s.jsonl", unsigned)
    assert "4 error dangling-parent unsafe-fix" in findings(path)
    assert run("repair", "--unsafe", path).exit_code == 0


def test_a_file_with_no_error_is_not_rehearsed(monkeypatch):
    monkeypatch.setattr(rehearsal, "plan_repair", None)
    assert findings(write("s.jsonl", PLAIN)) == []
    repeated = PLAIN + PLAIN.splitlines(keepends=True)[-1]
    assert run("scan", write("s.jsonl", repeated)).exit_code == 0


def test_a_compaction_behind_a_fragment_may_put_its_kept_rows_after_its_summary():
    rows = sketch("U1, A1, B keeps=A1 time=21, S time=22, U2, A2", version="2.1.358").splitlines(keepends=True)
    rows[2] = b'{"type":"last-prompt","lastPro' + rows[2]
    path = write("s.jsonl", b"".join(rows))
    assert findings(path) == ["3 error torn-line safe-fix"]
    assert run("repair", path).exit_code == 0 and resumed(path) == ["A1", "S", "U2", "A2"]


def test_a_forked_compaction_that_loses_only_its_summary_is_repaired():
    data = sketch("U1, A1, U2, B keeps=old-U2, S, T <U2, A2", version="2.1.358")
    rows = [json.loads(line) for line in data.splitlines()]
    forked = (row | {"forkedFrom": {"messageUuid": f"old-{row['uuid']}"}} for row in rows)
    path = write("s.jsonl", "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in forked))
    assert findings(path) == ["4 error missing-kept-rows safe-fix"]
    assert run("repair", path).exit_code == 0 and resumed(path) == ["U2", "S", "A2"]


def test_a_rescue_keeps_what_the_client_reaches_across_an_unproven_link():
    path = write("s.jsonl", sketch("U0, A0, A1 <lost, U2, A2, A3 <gone time=52", version="2.1.358"))
    assert resumed(path) == ["A1", "U2", "A2", "A3"]
    assert resumed(report("rescue", path)["path"])[-4:] == ["A1", "U2", "A2", "A3"]


def test_a_rescue_does_not_choose_against_the_branch_that_is_resumed():
    path = write("s.jsonl", sketch("U8 session=cafe time=90, A8 session=cafe time=99, U1 <null, A1, L <A8"))
    result = run("rescue", path)
    assert result.exit_code == 2 and "--tip A8" in result.stderr and names()[-1] == "s.jsonl"
    assert resumed(report("rescue", path, "--tip", "A8")["path"]) == ["U8", "A8"]


def test_a_rescue_keeps_a_first_qwen_prompt_that_changed_places_with_its_child():
    chat = Qwen()
    chat.turn()
    chat.turn()
    rows = chat.bytes().splitlines(keepends=True)
    rows[:2] = rows[1], rows[0]
    path = write("s.jsonl", b"".join(rows))
    assert findings(path) == []
    assert sorted(resumed(report("rescue", path)["path"])) == sorted(resumed(path))


@pytest.mark.parametrize("seed", range(25))
def test_both_promises_hold_for_a_conversation_with_several_faults(seed):
    path = write("s.jsonl", conversations.damaged(Random(seed), faults=3).bytes())
    is_promised = any(each.endswith(" safe-fix") and " error " in each for each in findings(path))
    repaired = run("repair", path, "--output", "repaired.jsonl")
    assert not (is_promised and "the repair was withheld" in repaired.stdout)
    if (rescued := run("rescue", path, "--format", "json")).exit_code == 0:
        turns = {text for text in resumed("repaired.jsonl", "2.1.358") if text.startswith(("U", "A", "S"))}
        assert turns <= set(resumed(json.loads(rescued.stdout)["path"]))
