"""`rescue` writes a new session, and never changes the old."""

import json
from pathlib import Path
from random import Random
from tempfile import mkdtemp

import conversations
import pytest
from homes import broken, chat, exchange, markers, notes, save
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Case, findings, names, report, run, write

from transcript_doctor.agents.claude_code import rescue


def rescued(path, *flags):
    before = Path(path).read_bytes()
    new = Path(report("rescue", path, *flags)["path"])
    assert Path(path).read_bytes() == before and findings(new) == []
    return new


def test_the_new_session_has_its_own_id_and_title_and_the_whole_history():
    made = broken()
    new = rescued(path := save(made, title="Coupons"))
    assert new.parent == path.parent and new.stem != made.session
    assert {json.loads(line)["sessionId"] for line in new.read_text("utf-8").splitlines()} == {new.stem}
    assert [session["title"] for session in report("list", new.stem)["sessions"]] == ["Coupons (rescued)"]
    assert markers(new) == made.live


def test_it_says_what_stays_behind_and_how_to_go_on():
    output = run("rescue", save(chat())).stdout
    assert "not carried over" in output and " claude --resume " in output


def test_a_dry_run_writes_nothing():
    path = save(broken())
    assert report("rescue", path, "--dry-run")["written"] is False
    assert names(path.parent) == [path.name]


def test_progress_repeats_and_dead_branches_are_left_behind():
    made = chat()
    for _ in range(100):
        made.progress()
    made.turn()
    made.rewind()
    made.rows += made.rows[-3:] * 20
    new = rescued(save(made))
    assert b'"progress"' not in new.read_bytes() and markers(new, "discarded") == []
    assert sorted(markers(new)) == sorted(made.live)


def test_tip_takes_the_other_branch():
    path = Case("two-writers/two-terminals").copy()
    (finding,) = report("scan", path)["files"][0]["findings"]
    text = rescued(path, "--tip", finding["related"][0]["id"][:8]).read_text("utf-8")
    assert "Now add a test" in text and "changelog" not in text


@pytest.mark.parametrize(("line", "turns"), [(3, 1), (4, 1), (5, 2), (6, 2)])
def test_before_cuts_at_the_start_of_the_turn(line, turns):
    made = broken()
    assert markers(rescued(save(made), "--before", line)) == made.live[: 2 * turns]


@pytest.mark.parametrize("line", [1, 2, 500])
def test_before_with_nothing_to_keep_is_refused(line):
    path = save(chat())
    assert (run("rescue", path, "--before", line).exit_code, names(path.parent)) == (2, [path.name])


@pytest.mark.parametrize("compact", ["compact", "compact_and_keep"])
def test_before_reaches_behind_a_compaction(compact):
    made = chat()
    first_turn = made.live[:2]
    getattr(made, compact)()
    path = save(made)
    boundary = next(at for at, row in enumerate(made.rows, 1) if row.get("subtype") == "compact_boundary")
    everything = conversations.MARKER.findall(json.dumps(made.rows[:boundary]))
    assert markers(rescued(path, "--before", 3)) == first_turn
    assert (
        markers(rescued(path, "--before", boundary)) == markers(rescued(path, "--before", boundary + 1)) == everything
    )


def test_a_link_that_the_file_does_not_prove_needs_unsafe():
    path = Case("dangling-parent/tokens-fall").copy()
    (file,) = report("scan", path)["files"]
    cautious, bold = (report("scan", rescued(path, *flags))["files"][0] for flags in ([], ["--unsafe"]))
    assert (cautious["messages"]["resumed"], bold["messages"]["resumed"]) == tuple(reversed(file["messages"].values()))
    assert "--unsafe" in run("rescue", path, "--dry-run").stdout


def test_content_that_only_an_unsafe_fix_cures_is_not_passed_on():
    path = Case("empty-text/prompt").copy()
    result = run("rescue", path)
    assert (result.exit_code, names(path.parent)) == (2, [path.name]) and "--unsafe" in result.stderr
    rescued(path, "--unsafe")


@pytest.mark.parametrize(
    "spoil",
    [lambda lines: lines[:-3], lambda lines: [line.replace(b"A02", b"A99") for line in lines]],
    ids=["drops", "alters"],
)
def test_a_new_session_that_says_something_else_is_not_written(spoil, monkeypatch):
    path, lines = save(chat()), rescue._lines
    monkeypatch.setattr(rescue, "_lines", lambda draft: spoil(list(lines(draft))))
    result = run("rescue", path)
    assert (result.exit_code, names(path.parent)) == (2, [path.name]) and "same text" in result.stderr


def test_a_session_that_is_being_written_can_be_rescued():
    made = chat(days_ago=0)
    exchange(made)
    with open(path := save(made), "ab") as client:
        client.write(b'{"parentUuid":"half a ro')
        client.flush()
        assert markers(rescued(path)) == made.live


@settings(max_examples=60)
@given(st.integers(0, 2**32).map(Random), st.integers(0, 1))
def test_a_rescued_conversation_is_the_true_one(random, faults):
    made = conversations.damaged(random, faults)
    path = write(Path(mkdtemp(dir="."), "s.jsonl"), made.bytes())
    is_provable = all(" safe-fix" in finding for finding in findings(path))
    said = markers(rescued(path))
    assert made.dead.isdisjoint(said)
    assert sorted(said) == sorted(made.live) or not is_provable


def test_a_session_that_begins_with_loop_comes_into_the_picker():
    made = chat(turns=0)
    made.user("<command-message>loop</command-message><command-name>/loop</command-name>")
    made.say(made.marker("A"))
    assert notes(path := save(made)) == {"hidden-from-picker"}
    assert (notes(new := rescued(path)), markers(new)) == (set(), made.live)
