"""Only what is positively identified is edited, and damage does not hide a transcript."""

import json

import pytest
from conversations import dumps
from sketches import sketch
from support import BROKEN, FIXTURES, findings, names, report, resumed, run, write

PI = (FIXTURES / "healthy/pi.jsonl").read_bytes()
TORN = b'{"parentUuid":"A1","isSidechain":fal\n'
LOG = b"".join(b"2026-03-22 10:00:%02d DEBUG polling the queue\n" % second for second in range(40))


def formats(path):
    return [file["format"] for file in report("scan", path)["files"]]


def survives_every_repair(path):
    data, before = path.read_bytes(), names(path.parent)
    run("repair", "--strict", "--unsafe", path)
    return (path.read_bytes(), names(path.parent)) == (data, before)


def lines(*records):
    return b"".join(map(dumps, records))


NO_TRANSCRIPTS = {
    "a log that quotes a row": LOG + sketch("U1") + LOG,
    "a data set of chats": lines(*[{"messages": [{"role": "user", "content": "Hi"}]}] * 5) + TORN,
    "a data set that comes to a row": lines(*[{"score": 1}] * 3) + sketch("U1, A1"),
    "rows with links and nothing else": lines({"type": "span", "id": "a", "parentId": None}) + TORN,
    "pi's rows under another agent's header": lines({"type": "session_start", "title": "x"}) + PI.partition(b"\n")[2],
}


@pytest.mark.parametrize("data", NO_TRANSCRIPTS.values(), ids=NO_TRANSCRIPTS)
def test_what_only_holds_something_like_a_row_is_no_transcript(data):
    path = write("s.jsonl", data)
    assert formats(path) == [] and survives_every_repair(path)


DOUBTFUL = {
    "only resembles": lines({"type": "system", "uuid": "a", "parentUuid": None}) + TORN,
    "alike": sketch("U1, A1") + TORN + PI,
    "most of its bytes": sketch("U1, A1") + b"\x01\x02" * 2000 + b"\n",
}


@pytest.mark.parametrize(("reason", "data"), DOUBTFUL.items(), ids=DOUBTFUL)
def test_a_doubtful_file_is_checked_but_never_edited(reason, data):
    path = write("s.jsonl", data)
    assert findings(path) and all(finding.endswith("no-fix") for finding in findings(path))
    assert reason in " ".join(run("repair", path).stdout.split())
    assert survives_every_repair(path)


def test_one_row_of_its_own_makes_the_same_file_sure():
    path = write("s.jsonl", DOUBTFUL["only resembles"] + sketch("U1 <a"))
    assert run("repair", path).exit_code == 0 and TORN not in path.read_bytes()


def test_a_few_lines_of_other_text_go_only_with_unsafe():
    path = write("s.jsonl", sketch("U1, A1, U2") + b"remember to call Dana\n")
    assert findings(path) == ["4 error torn-line unsafe-fix"]
    assert run("repair", "--unsafe", path).exit_code == 0 and path.read_bytes() == sketch("U1, A1, U2")


@pytest.mark.parametrize("head", [bytes(500_000), b"x" * 500_000 + b'"}]}}'], ids=["zeroed", "cut inside a long row"])
def test_a_transcript_is_found_behind_a_damaged_head(head):
    path = write("s.jsonl", head + b"\n" + sketch("U2 <A1, A2"))
    assert formats(path) == ["claude-code"]
    assert run("repair", path).exit_code == 0 and resumed(path) == ["U2", "A2"]


def test_a_database_with_a_zeroed_first_page_is_reported_as_damaged():
    path = write("openclaw-agent.sqlite", bytes(4096) + PI)
    result = run("scan", path)
    assert result.exit_code == 2 and "database is damaged" in result.output
    assert survives_every_repair(path)


def test_a_backup_and_an_undo_record_are_never_repaired_even_by_name():
    path = BROKEN.copy()
    assert run("repair", path).exit_code == 0
    (backup,), (record,) = path.parent.glob("*.td-backup"), path.parent.glob("*.td-undo")
    assert formats(backup) == ["claude-code"]
    assert survives_every_repair(backup) and survives_every_repair(record)


def test_the_names_of_openclaws_side_files_hide_no_other_agents_session():
    assert formats(write("s.trajectory.jsonl", sketch("U1, A1"))) == ["claude-code"]


def test_nuls_inside_a_string_tear_the_record():
    """What is left is valid JSON but for the NULs, and would give the model's words to the user."""
    data = sketch("U1, A1 tokens=1000, U2, A2, U3, A3 tokens=1200")
    start, end = data.index(b'"content":"U2') + 12, data.index(b'"content":"U3') + 12
    path = write("s.jsonl", data[:start] + bytes(end - start) + data[end:])
    assert json.loads(path.read_bytes().splitlines()[2].replace(b"\0", b""))
    assert findings(path) == ["3 error torn-line safe-fix"]
    assert run("repair", path).exit_code == 0 and resumed(path) == ["U1", "A1", "A3"]
