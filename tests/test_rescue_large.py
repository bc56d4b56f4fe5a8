"""In a long session most rows are copied as bytes and proved as bytes. The result must be the same."""

import json
from io import BytesIO
from pathlib import Path
from random import Random

import pytest
from claude_rows import SESSION, saved, system, turns, user
from homes import exported
from support import names, report, run

from transcript_doctor.agents.claude_code import rescue
from transcript_doctor.storage.source import FileSource, ReadAhead


@pytest.fixture(autouse=True)
def short_ends(monkeypatch):
    monkeypatch.setattr(rescue, "_ROWS_AT_EACH_END", 1)


def test_copied_rows_have_the_new_id_the_new_links_and_their_own_text():
    rows = [*turns(1, 4), system(5, 4), *turns(6, 9)]
    rows[2] = user(3, 2, f'It was "sessionId":"{SESSION}"', toolUseResult={"sessionId": SESSION})
    done = report("rescue", path := saved(rows))
    assert {json.loads(line)["sessionId"] for line in Path(done["path"]).read_text("utf-8").splitlines()} == {
        done["session"]
    }
    assert [each["text"] for each in exported(done["path"])] == [each["text"] for each in exported(path)]


def test_a_field_that_hides_the_session_is_removed_from_every_row():
    path = saved([row | {"teamName": "crew"} for row in turns(1, 8)])
    assert b"teamName" not in Path(report("rescue", path)["path"]).read_bytes()


def test_a_copy_that_differs_by_one_character_fails_the_proof(monkeypatch):
    path, copied = saved(turns(1, 8)), rescue._copied
    monkeypatch.setattr(rescue, "_copied", lambda *arguments: copied(*arguments).replace(b"Answer 4", b"Answer 5"))
    done = run("rescue", path)
    assert (done.exit_code, names(".")) == (2, [path.name]) and "same text" in done.stderr


def test_reading_ahead_gives_the_same_bytes_in_any_order():
    random = Random(0)
    source = ReadAhead(FileSource(BytesIO(data := random.randbytes(200_000))))
    for _ in range(2000):
        start = random.randrange(len(data) + 10)
        end = start + random.choice([0, 1, 3000, 70_000])
        assert source.read(start, end) == data[start:end]
