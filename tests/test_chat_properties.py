"""Seeded properties over generated sessions of Qwen Code, Gemini CLI and Copilot CLI. Set EXAMPLES to run more."""

import os
from random import Random
from tempfile import mkdtemp

import chats
import pytest
from chats import Copilot, Gemini, Qwen, exported
from fuzz import check
from hypothesis import given, note, settings
from hypothesis import strategies as st
from support import report, run, write

from transcript_doctor import repair, scan

each_format = pytest.mark.parametrize("kind", [Qwen, Gemini, Copilot])
seeds = st.integers(0, 2**32).map(Random)
few = settings(max_examples=int(os.environ.get("EXAMPLES", "25")))


def damaged(kind, random, faults):
    chat = chats.healthy(kind, random)
    note(f"faults: {[chats.damage(chat, random) for _ in range(faults)]}")
    return chat, chat.save(mkdtemp(dir="."))


@each_format
@few
@given(seeds)
def test_a_healthy_session_has_no_finding_and_is_rescued_as_it_is(kind, random):
    chat, path = damaged(kind, random, 0)
    assert repair(path, strict=True, unsafe=True).files[0].findings == ()
    assert exported(path) == chat.live
    assert exported(report("rescue", path)["path"]) == chat.live
    assert path.read_bytes() == chat.bytes()


@each_format
@few
@given(seeds)
def test_one_fault_is_an_error_if_it_loses_text_and_a_safe_repair_restores_the_truth(kind, random):
    chat, path = damaged(kind, random, 1)
    assert set(exported(path)) >= set(chat.live) or not scan(path).ok
    assert repair(path, strict=True).ok
    assert exported(path) == chat.live


@each_format
@few
@given(seeds, st.integers(2, 4))
def test_a_safe_repair_of_many_faults_does_no_harm_and_can_be_undone(kind, random, faults):
    chat, path = damaged(kind, random, faults)
    had = set(exported(path))
    assert not repair(path).failures
    repaired, has = path.read_bytes(), set(exported(path))
    assert had & set(chat.live) <= has <= had | set(chat.live)
    repair(path)
    assert path.read_bytes() == repaired
    run("undo", path)
    assert path.read_bytes() == chat.bytes()


def containers(value):
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from containers(inner)
    if isinstance(value, (dict, list)) and value:
        yield value


@each_format
@few
@given(seeds)
def test_a_field_of_any_type_raises_nothing(kind, random):
    chat = chats.healthy(kind, random)
    for holder in random.sample([each for row in chat.rows for each in containers(row)], 6):
        key = random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = random.choice([None, True, -1, 1.5, 1e300, "", "x", [], [None], [[1]], {}, {"id": {}}])
    check(chat.bytes())
    path = chat.save(mkdtemp(dir="."))
    for verb in ("show", "export", "rescue", "repair"):
        assert "internal error" not in run(verb, path).output


@each_format
def test_an_empty_file_belongs_to_the_agent_whose_name_and_folder_it_has(kind):
    (file,) = report("scan", write(kind.path, b""))["files"]
    assert file["format"] == kind.__name__.lower()
