"""The model of Claude Code's loader, on both sides of each release that changed it."""

from typing import NamedTuple

import pytest
from claude_rows import (
    call,
    compaction,
    id_of,
    line,
    loaded,
    pointer,
    progress,
    reply,
    result,
    row,
    saved,
    system,
    tool_use,
    turns,
    user,
)
from support import ROOT, findings, report, run

from transcript_doctor.agents.claude_code import behaviours
from transcript_doctor.agents.claude_code.behaviours import Behaviour

TWO_TURNS = turns(1, 4)
PARALLEL = [user(1, None), call(2, 1), call(3, 2, of=2), result(4, 2)]
BULK = [progress(100 + n, 2, at=21, output="x" * (1 << 20)) for n in range(6)]
LARGE = [*turns(1, 2), *BULK, *turns(3, 6)]
GLUED = line(reply(4, 3), "2.1.81").rstrip() + b'{"type":"mode"}\n'
COPIED = [
    *PARALLEL,
    result(5, 3),
    system(6, None, "compact_boundary"),
    user(7, 6, "Question 1", at=10),
    reply(8, 7, tool_use(2), of=2, at=20),
]


class Change(NamedTuple):
    rows: list
    before: list
    after: list


CHANGES = {
    "DROPS_PROGRESS": Change([*TWO_TURNS, progress(5, 2)], [1, 2], [1, 2, 3, 4]),
    "STEPS_OVER_PROGRESS": Change([*turns(1, 2), progress(3, 2), *turns(4, 5)], [4, 5], [1, 2, 4, 5]),
    "PARSES_LARGE_FILES_WHOLE": Change([*LARGE, progress(7, 4)], [1, 2, 3, 4], [1, 2, 3, 4, 5, 6]),
    "BRIDGES_MISSING_PARENT": Change([*turns(1, 2), user(3, 99, at=25), reply(4, 3)], [3, 4], [1, 2, 3, 4]),
    "STARTS_AT_LAST_LINE": Change([*TWO_TURNS, user(5, 2, at=21), reply(6, 5, at=22)], [1, 2, 3, 4], [1, 2, 5, 6]),
    "READS_FIRST_GLUED_RECORD": Change([*turns(1, 3), GLUED, *turns(5, 6)], [5, 6], [1, 2, 3, 4, 5, 6]),
    "IGNORES_ONLY_LEAF": Change([*TWO_TURNS, reply(2, 1)], [1, 2, 3, 4], [1, 2]),
    "FAILS_AT_NULL_LINE": Change([*turns(1, 2), b"null\n", *turns(3, 4)], [1, 2], []),
    "SKIMS_LARGE_FILES_AGAIN": Change([*LARGE, progress(7, 4)], [1, 2, 3, 4, 5, 6], [1, 2, 3, 4]),
    "FOLLOWS_POINTER": Change([*TWO_TURNS, user(5, 2), reply(6, 5), pointer(4)], [1, 2, 5, 6], [1, 2, 3, 4]),
    "SKIPS_NULS_WHEN_SKIMMING": Change([*LARGE, b"\0\0", *turns(7, 8)], [8], [1, 2, 3, 4, 5, 6, 7, 8]),
    "SKIMS_ONLY_WHOLE_CHAINS": Change([*LARGE, user(7, 99, at=61), reply(8, 7)], [7, 8], [1, 2, 3, 4, 5, 6, 7, 8]),
    "READS_KEPT_LIST": Change(
        [*TWO_TURNS, *compaction(5, (4, 4), (3, 4)), *turns(7, 8)], [4, 6, 7, 8], [3, 4, 6, 7, 8]
    ),
    "MENDS_LINK_BEHIND_KEPT_ROWS": Change(
        [*TWO_TURNS, *compaction(5, (4, 4)), user(7, 2), reply(8, 7)], [7, 8], [4, 6, 7, 8]
    ),
    "SKIPS_NULL_LINE": Change([*turns(1, 2), b"null\n", *turns(3, 4)], [], [1, 2, 3, 4]),
    "SURVIVES_REPEATED_ROWS": Change([*TWO_TURNS, reply(2, 1)], [1, 2], [1, 2, 3, 4]),
    "COMPLETES_SKIMMED_REPLIES": Change(
        [*PARALLEL, *BULK, result(5, 3), reply(6, 5)], [1, 3, 5, 6], [1, 2, 3, 4, 5, 6]
    ),
    "SKIPS_ROW_WITHOUT_MESSAGE": Change([*turns(1, 2), row(3, 2, "user"), *turns(4, 5)], [], [1, 2, 4, 5]),
    "FINDS_RESULT_BY_CALL_ID": Change(
        [*PARALLEL[:3], result(4, 99, id="toolu_2"), result(5, 3), reply(6, 5)], [1, 3, 5, 6], [1, 2, 3, 4, 5, 6]
    ),
    "KEEPS_INTERRUPTED_REPLY": Change(
        [user(1, None), reply(2, 1, {"type": "text", "text": "Hm"}, tool_use(2))], [1], [1, 2]
    ),
    "READS_GLUED_RECORD_WHEN_SKIMMING": Change(
        [*turns(1, 2), *BULK, user(3, 2), GLUED, *turns(5, 6)], [5, 6], [1, 2, 3, 4, 5, 6]
    ),
    "PASSES_STALE_POINTER": Change(
        [*PARALLEL, pointer(4), result(5, 3), reply(6, 5)], [1, 2, 3, 4, 5], [1, 2, 3, 4, 5, 6]
    ),
    "KEEPS_COPIES_APART": Change(
        [*COPIED, result(9, 2, at=40, sourceToolAssistantUUID=id_of(2)), reply(10, 9)],
        [1, 2, 3, 4, 5, 8, 9, 10],
        [7, 8, 9, 10],
    ),
}


def test_every_change_to_the_loader_has_a_case():
    assert sorted(getattr(behaviours, name) for name in CHANGES) == sorted(behaviours.LOADING)


@pytest.mark.parametrize("name", CHANGES)
def test_a_behaviour_begins_at_its_release(name):
    (last_without, first), change = getattr(behaviours, name), CHANGES[name]
    path = saved(change.rows)
    assert (loaded(path, last_without), loaded(path, first)) == (change.before, change.after)


@pytest.mark.parametrize("name", [name for name, change in CHANGES.items() if BULK[0] not in change.rows])
def test_sharing_work_between_releases_changes_no_verdict(name):
    path = saved(CHANGES[name].rows)

    def messages_resumed(*flags):
        return report("scan", path, *flags)["files"][0]["messages"]["resumed"]

    releases = {"2.1.81", *(behaviour.first for behaviour in behaviours.LOADING)} - {"2.1.85"}
    assert messages_resumed() == min(messages_resumed("--client", release) for release in releases)


THOUGHT = {"type": "thinking", "thinking": "Hm", "signature": "c2ln"}
KEPT = [*TWO_TURNS, *compaction(5, (4, 4))]
LIMITS = {
    "the bridge spans five seconds and no more": ([*turns(1, 2), user(3, 99, at=25.001), reply(4, 3)], [3, 4]),
    "the bridge never leads forward": ([*turns(1, 2), user(3, 99, at=9), reply(4, 3)], [3, 4]),
    "the bridge passes over subagents": (
        [*turns(1, 2), user(3, None, at=21, isSidechain=True), user(4, 99, at=22), reply(5, 4)],
        [1, 2, 4, 5],
    ),
    "progress written after its child is not stepped over": (
        [*turns(1, 2), user(4, 3), progress(3, 2), reply(5, 4)],
        [4, 5],
    ),
    "a repeat leads to the newest row below it": (
        [*TWO_TURNS, user(5, 2, at=21), reply(6, 5, at=22), reply(2, 1)],
        [1, 2, 3, 4],
    ),
    "a repeat on a dead branch stays there": ([*TWO_TURNS, user(5, 2), reply(6, 5), user(3, 2)], [1, 2, 3, 4]),
    "a pointer that gives way stops at a repeat": ([*turns(1, 2), pointer(2), *turns(3, 6), reply(4, 3)], [1, 2, 3, 4]),
    "a pointer gives way to its descendant": ([*TWO_TURNS, pointer(2)], [1, 2, 3, 4]),
    "an explicit pointer does not": ([*TWO_TURNS, pointer(2, explicit=True)], [1, 2]),
    "it is explicit only until a row is written": (
        [*turns(1, 2), pointer(2, explicit=True), *turns(3, 4)],
        [1, 2, 3, 4],
    ),
    "a pointer past the parallel calls holds": (
        [*PARALLEL, reply(5, 4), pointer(5), result(6, 3), reply(7, 6)],
        [1, 2, 3, 4, 5, 6],
    ),
    "a compaction forgets the pointer": ([*TWO_TURNS, pointer(4), *compaction(5), *turns(7, 8)], [6, 7, 8]),
    "after kept rows a pointer to bookkeeping has no say": (
        [*KEPT, *turns(7, 8), system(9, 8), user(10, 6), reply(11, 10), pointer(9)],
        [4, 6, 10, 11],
    ),
    "a compaction that cannot find all its rows keeps none": (
        [*TWO_TURNS, *compaction(5, listed=(4, 99)), *turns(7, 8)],
        [6, 7, 8],
    ),
    "a system row behind the kept rows is not mended": ([*KEPT, system(7, 2), *turns(8, 9)], [8, 9]),
    "a tip that leads to no message gives way": ([*TWO_TURNS, system(5, 99, at=100)], [1, 2, 3, 4]),
    "a subagent's row is no tip": ([*TWO_TURNS, user(5, None, isSidechain=True)], [1, 2, 3, 4]),
    "a result dated after the compaction is no copy": (
        [*PARALLEL, *COPIED[5:7], reply(8, 7, tool_use(8)), result(9, 3, sourceToolAssistantUUID=id_of(3))],
        [1, 2, 3, 4, 9],
    ),
    "lone thinking is not sent": (
        [user(1, None), reply(2, 1, THOUGHT), *turns(3, 4)],
        [1, 3, 4],
    ),
    "nor is thinking beside only more thinking": (
        [user(1, None), reply(2, 1, THOUGHT), reply(3, 2, THOUGHT, of=2), *turns(4, 5)],
        [1, 4, 5],
    ),
    "a pointer to bookkeeping holds": ([*TWO_TURNS, system(5, 4), user(6, 2), reply(7, 6), pointer(5)], [1, 2, 3, 4]),
    "after kept rows a pointer to a reply holds": (
        [*KEPT, *turns(7, 8), user(9, 6), reply(10, 9), pointer(8)],
        [4, 6, 7, 8],
    ),
    "a pointer holds against a prompt under its call": (
        [user(1, None), call(2, 1), result(3, 2), pointer(3), user(4, 2), reply(5, 4)],
        [1, 2, 3],
    ),
    "the bridge does not end on progress": (
        [*turns(1, 2), progress(3, 2, at=40), user(4, 99, at=41), reply(5, 4)],
        [4, 5],
    ),
    "the bridge does not lead on from a root": (
        [*turns(1, 2), user(3, None, at=21), reply(4, 3), user(5, 99, at=41), reply(6, 5)],
        [3, 4, 5, 6],
    ),
    "a row of an unknown type cuts the chain": ([*turns(1, 2), row(3, 2, "novel"), *turns(4, 5)], [4, 5]),
    "a record behind a stub is not read": ([*turns(1, 3), b'{"parentUuid":"0000', reply(4, 3), *turns(5, 6)], [5, 6]),
    "a result that does not name its call's row is no copy": (
        [*PARALLEL, *COPIED[5:7], reply(8, 7, tool_use(8)), result(9, 3, at=40)],
        [1, 2, 3, 4, 9],
    ),
    "a large file loses all before its compaction": ([*LARGE, *compaction(7), user(9, 6), reply(10, 9)], [9, 10]),
    "a large file with kept rows is not skimmed": (
        [*LARGE, *compaction(7, (6, 6)), *turns(9, 10), progress(11, 8)],
        [6, 8, 9, 10],
    ),
    "a pointer has the last word in a large file": ([*LARGE, pointer(6), progress(7, 4)], [1, 2, 3, 4, 5, 6]),
}


@pytest.mark.parametrize("name", LIMITS)
def test_the_newest_release(name):
    rows, expected = LIMITS[name]
    assert loaded(saved(rows), "2.1.358") == expected


def test_the_only_leaf_counts_only_if_there_is_no_other():
    assert loaded(saved([*TWO_TURNS, system(5, 1), reply(2, 1)]), "2.1.114") == [1, 2]


def test_old_releases_skim_only_if_that_spares_half_of_the_file():
    on_the_chain = [*turns(1, 2), user(3, 2, "x" * (6 << 20)), reply(4, 3), *turns(5, 6), progress(7, 4)]
    assert loaded(saved(on_the_chain), "2.1.87") == [1, 2, 3, 4, 5, 6]


def test_a_skim_takes_in_the_pointers_chain_only_once_pointers_count():
    path = saved([*LARGE, pointer(6), progress(7, 4)])
    assert (loaded(path, "2.1.119"), loaded(path, "2.1.120")) == ([1, 2, 3, 4], [1, 2, 3, 4, 5, 6])


def test_a_link_behind_kept_rows_is_damage_if_turns_lie_between():
    assert any(
        " error " in each for each in findings(saved([*KEPT, *turns(7, 8), user(9, 2), reply(10, 9)], "2.1.358"))
    )


def test_half_a_character_is_an_error_only_in_content_and_only_up_to_its_release():
    in_content, elsewhere = [user(1, None, "\ud83d"), reply(2, 1)], [user(1, None, slug="\ud83d"), reply(2, 1)]
    assert findings(saved(in_content, "2.1.131")) == ["1 error lone-surrogate safe-fix"]
    assert findings(saved(in_content, "2.1.132")) == ["1 warning lone-surrogate safe-fix"]
    assert findings(saved(elsewhere, "2.1.131")) == ["1 warning lone-surrogate safe-fix"]


def test_a_file_typed_by_hand_with_equal_times_is_read_in_order():
    rows = [user(1, None, at=0), reply(2, 1, at=0)]
    assert loaded(saved(rows, version=None), "2.1.81") == [1, 2]
    assert loaded(saved(rows), "2.1.81") == [1]
    assert loaded(saved([user(1, None), reply(2, 1, at=0)], version=None), "2.1.81") == [1]


def test_the_release_that_cuts_at_all_progress_judges_only_its_own_files():
    rows = CHANGES["STEPS_OVER_PROGRESS"].rows
    assert findings(saved(rows, "2.1.84")) == []
    assert findings(saved(rows, "2.1.85")) == ["4 error skipped-parent safe-fix"]


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("PASSES_STALE_POINTER", "wrong-tip"),
        ("MENDS_LINK_BEHIND_KEPT_ROWS", None),
        ("SURVIVES_REPEATED_ROWS", "repeated-id"),
        ("KEEPS_COPIES_APART", "revived-rows"),
    ],
)
def test_a_file_is_damaged_only_if_a_release_from_its_writer_on_suffers(name, rule):
    (last_without, first), rows = getattr(behaviours, name), CHANGES[name].rows
    assert not any(" error " in finding for finding in findings(saved(rows, first)))
    errors = [finding.split()[2] for finding in findings(saved(rows, last_without)) if " error " in finding]
    assert rule in errors if rule else errors


@pytest.mark.parametrize(
    "copies",
    [
        [reply(8, 7, tool_use(2)), result(9, 2, at=40)],
        [reply(8, 7, tool_use(8), of=2), result(9, 8)],
    ],
    ids=["old parent", "old reply id"],
)
def test_either_trace_of_a_plugins_compaction_is_repaired(copies):
    path = saved([*COPIED[:-1], *copies, reply(10, 9)], "2.1.146")
    assert 3 in loaded(path, "2.1.146")
    assert run("repair", path).exit_code == 0
    assert loaded(path, "2.1.146") == [7, 8, 9, 10]


def test_a_result_that_is_only_repeated_after_a_compaction_keeps_its_link():
    answer = result(3, 2, sourceToolAssistantUUID=id_of(2))
    rows = [user(1, None), reply(2, 1, tool_use(2)), answer, reply(4, 3), *compaction(5), *turns(7, 8)]
    assert loaded(saved([*rows, answer, reply(4, 3), pointer(4)]), "2.1.358") == [1, 2, 3, 4]


def test_history_is_not_dropped_for_a_compaction_that_never_finished():
    path = saved([*TWO_TURNS, system(5, None, "compact_boundary"), user(6, 4), reply(7, 6)], "2.1.146")
    run("repair", path)
    assert loaded(path, "2.1.146") == [1, 2, 3, 4, 6, 7]


def test_a_reply_that_a_compaction_cut_in_two_is_no_copy():
    rows = [user(1, None), reply(2, 1), *compaction(3), reply(5, 4, of=2), *turns(6, 7)]
    assert findings(saved(rows, "2.1.146")) == []


@pytest.mark.parametrize(("version", "is_newer"), [("2.1.358", False), ("2.1.359", True), ("3.0.0-beta", True)])
def test_a_release_newer_than_any_tested_is_named(version, is_newer):
    result = run("scan", saved(TWO_TURNS, version))
    assert result.exit_code == 0
    assert ("the newest release that was tested" in " ".join(result.stdout.split())) == is_newer


def test_a_call_and_a_result_without_ids_are_loaded():
    block = {"type": "tool_result", "content": "cart.py"}
    rows = [user(1, None), reply(2, 1, {"type": "tool_use", "name": "Bash", "input": {}}), user(3, 2, [block])]
    assert loaded(saved([*rows, reply(4, 3)]), "2.1.81") == [1, 2, 3, 4]


def test_a_slash_command_is_a_prompt_only_if_the_model_answered_it():
    def kinds(*rows):
        path = saved([*turns(1, 2), user(3, 2, "<command-name>/review</command-name>"), *rows])
        return [entry["kind"] for entry in report("show", path)["entries"][2:4]]

    expansion = user(4, 3, "Review the open changes", isMeta=True)
    assert kinds(expansion, reply(5, 4)) == ["prompt", "prompt"]
    assert kinds(expansion, *turns(5, 6)) == ["command", "notice"]
    assert kinds(user(4, 3, "<local-command-stdout>Done</local-command-stdout>"), reply(5, 4)) == ["command", "notice"]


def test_an_expansion_is_the_task_even_without_its_command():
    def kinds(*rows):
        return [entry["kind"] for entry in report("show", saved(rows))["entries"] if entry["line"] in (3, 4)]

    text = [{"type": "text", "text": "Review the open changes"}]
    expansion, command = user(4, 3, text, isMeta=True), user(3, 2, "<command-name>/review</command-name>")
    assert kinds(*turns(1, 2), expansion, reply(5, 4)) == ["prompt", "reply"]
    assert kinds(*turns(1, 2), expansion, command, reply(5, 4)) == ["prompt", "prompt"]
    assert kinds(*turns(1, 2), user(3, 2), expansion, reply(5, 4)) == ["prompt", "notice"]
    assert kinds(*turns(1, 2), expansion | {"sourceToolUseID": "toolu_1"}, reply(5, 4)) == ["notice", "reply"]
    assert kinds(*turns(1, 2), user(4, 2, "Stop hook feedback", isMeta=True), reply(5, 4)) == ["notice", "reply"]


def test_the_manual_has_each_boundary():
    manual = "".join(page.read_text("utf-8") for page in [ROOT / "docs/agents.md", *ROOT.glob("rules/*.md")])
    for name, behaviour in vars(behaviours).items():
        if isinstance(behaviour, Behaviour):
            assert behaviour.first in manual or behaviour.last_without in manual, name
