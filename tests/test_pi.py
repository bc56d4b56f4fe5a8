"""What is particular to pi: its file versions, where its releases differ, and its folders."""

import json
from pathlib import Path

import pytest
from pi_rows import HEADER, TEXTS, exported, lines, message, row, talk
from support import FIXTURES, Case, findings, report, resumed, run, write

from transcript_doctor.agents.pi.projects import folder_name


def records(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


def version_1(*extra, version=None):
    """No row has an id, and a compaction at the end keeps from "Ask 3"."""
    header = {key: value for key, value in (HEADER | {"version": version}).items() if value}
    rows = [{key: each[key] for key in ("type", "timestamp", "message")} for each in talk()[1:]]
    compaction = {"type": "compaction", "summary": "So far", "tokensBefore": 9, "firstKeptEntryIndex": 5 + len(extra)}
    return lines([header, *rows[:2], *extra, *rows[2:], compaction])


def test_a_missing_header_is_urgent_and_listed_first():
    Case("progress-tip/missing-parent").copy("a")
    Case("missing-header/pi-missing").copy("b")
    output = run("scan", ".").stdout
    assert output.startswith(str(Path("b/input.jsonl"))) and "URGENT" in output


def test_a_removal_from_a_version_1_file_keeps_from_the_same_row():
    path = write("s.jsonl", version_1({"type": "message", "message": None}))
    assert run("repair", path).exit_code == 0
    assert path.read_text("utf-8") == version_1()
    assert exported(path) == ["So far", "Ask 3", "Reply 3"]


@pytest.mark.parametrize(("version", "has_links"), [("1", False), ("3", True), ("next", True)])
def test_a_version_written_as_text_compares_as_in_javascript(version, has_links):
    path = write("s.jsonl", lines([HEADER | {"version": version}, *talk(r5={"parentId": "r2"})[1:]]))
    assert (findings(path), "Ask 2" in resumed(path)) == ([], not has_links)


def test_a_context_edit_drops_or_replaces_its_target():
    path = FIXTURES / "healthy/pi-context-edit.jsonl"
    assert exported(path)[:3] == ["Fix the checkout flow", "The total is wrong", "It is the coupon."]
    assert exported(path, "discarded") == ["Which step fails?", "The coupon is applied twice."]


def test_a_context_edit_on_another_branch_changes_nothing():
    rows = [*talk(), row("context_edit", 7, 6, targetId="r2", replacement=None), message(8, 6, "user", "Go on")]
    assert exported(write("s.jsonl", lines(rows))) == [*TEXTS, "Go on"]


@pytest.mark.parametrize("case", ["byte-order-mark/pi", "non-object-line/pi-null", "missing-final-newline/pi"])
def test_a_finding_names_the_releases_where_they_differ(case):
    (file,) = report("scan", Case(case).copy())["files"]
    assert all(release in file["findings"][0]["message"] for release in ("0.73.1", "1.10.0"))


def test_the_release_that_skips_a_byte_order_mark_loads_its_own_file():
    path = write("s.jsonl", "\ufeff" + lines(talk()))
    assert (findings(path), resumed(path)) == (["1 error byte-order-mark safe-fix"], TEXTS)


def restored_project(path, top=""):
    assert run("repair", write(path, top + lines(talk()[1:]))).exit_code == 0
    return records(path)[0].get("cwd")


def test_a_restored_header_gets_the_project_that_its_folder_proves():
    (project := Path.cwd() / "my-shop").mkdir()
    folder = Path(folder_name(str(project)))
    assert restored_project(folder / "a.jsonl") == str(project)
    (folder / "a.jsonl").unlink()
    Path("my/shop").mkdir(parents=True)
    assert restored_project(folder / "b.jsonl") is None
    write(folder / "c.jsonl", lines([HEADER | {"cwd": str(project)}]))
    assert restored_project(folder / "d.jsonl") == str(project)


def test_a_torn_header_keeps_a_project_with_backslashes():
    assert restored_project("s.jsonl", '{"type":"session","version":3,"cwd":"C:\\\\shop","id":"\n') == "C:\\shop"


@pytest.mark.parametrize("cut_at", [b'{"type":"text"', b'{"role":"user"'], ids=["a block", "a message"])
def test_a_part_of_a_torn_first_row_is_not_taken_for_another_agents_header(cut_at):
    data = (FIXTURES / "healthy/pi.jsonl").read_bytes()
    path = write("s.jsonl", data[data.index(cut_at) :])
    assert findings(path) == ["1 error malformed-line unsafe-fix", "1 error missing-header safe-fix"]


def test_a_compaction_keeps_its_rows_if_the_first_is_torn_and_its_own_link_is_broken():
    data = Case("torn-line/pi-first-kept-row").original
    path = write("s.jsonl", data.replace(b'"parentId":"00000006"', b'"parentId":"0000dead"'))
    assert run("repair", path).exit_code == 1
    assert findings(path) == ["7 error dangling-parent unsafe-fix"]
    assert run("repair", "--unsafe", path).exit_code == 0
    assert exported(path) == ["The coupon is fixed.", "Done."]


def test_a_torn_first_row_is_not_taken_for_the_header():
    path = write("s.jsonl", '{"type":"message","id":"r1","par\n' + lines(talk()[2:]))
    assert (run("repair", path).exit_code, records(path)[0]["id"] == "r1") == (0, False)


def test_in_a_shared_folder_a_neighbour_proves_no_project():
    write("all/a.jsonl", lines(talk()))
    assert restored_project("all/b.jsonl") is None
    assert [note["note"] for note in report("show", "all/b.jsonl")["notes"]] == ["hidden-from-picker"]
    assert records(report("rescue", "all/b.jsonl", "--project", ".")["path"])[0]["cwd"] == str(Path.cwd())


@pytest.mark.parametrize("settings", ["~/.pi/agent/settings.json", ".pi/settings.json"])
def test_the_session_folder_of_the_settings_is_searched(settings, scratch_home):
    write(scratch_home / "kept/s.jsonl", lines(talk()))
    write(Path(settings).expanduser(), '{"sessionDir": "~/kept"}')
    assert [(each["id"], each["title"]) for each in report("list")["sessions"]] == [("s", "Ask 1")]


def test_rescue_mends_and_moves_a_session():
    old = write("--home-dev-shop--/s.jsonl", lines(talk(r3={"parentId": "gone"})))
    done = report("rescue", old, "--project", ".")
    assert Path(done["path"]).parent.name == folder_name(str(Path.cwd()))
    assert (exported(done["path"]), done["resume"]) == (TEXTS, ["pi", "--session", done["path"]])
    assert records(done["path"])[-1]["name"] == "Ask 1 (rescued)"


def test_rescue_gives_the_rows_of_a_version_1_file_their_links():
    path = report("rescue", write("s.jsonl", version_1()))["path"]
    assert exported(path) == ["So far", "Ask 3", "Reply 3"]
    assert "firstKeptEntryIndex" not in Path(path).read_text("utf-8")


def test_rescue_can_go_back_to_before_a_compaction():
    assert exported(report("rescue", write("s.jsonl", version_1()), "--before", 8)["path"]) == TEXTS
