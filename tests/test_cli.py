"""Paths, exit codes, configuration and the Python API."""

import os
import subprocess
from pathlib import Path

import pytest
from support import (
    BROKEN,
    COMMAND,
    FIXTURES,
    HOME_AS_PRINTED,
    PLAIN,
    Case,
    findings,
    names,
    posix_only,
    report,
    resumed,
    run,
    spawn,
    write,
)

import transcript_doctor
from transcript_doctor.checking import batches, workers
from transcript_doctor.checking.config import Settings
from transcript_doctor.checking.results import Outcome
from transcript_doctor.checking.scanning import scan_file
from transcript_doctor.storage.compressed import zstd

NOT_TRANSCRIPTS = {
    "train.jsonl": '{"messages":[{"role":"user","content":"hi"}],"tokens":3}\n{"messages": [\n',
    "history.jsonl": '{"display":"hi","timestamp":1,"project":"/p","sessionId":"s"}\n',
    "stream.jsonl": '{"type":"assistant","uuid":"u","session_id":"s","message":{}}\n',
    "events.jsonl": '{"type":"message","id":"1","timestamp":"t","message":"hi"}\n{"type":"session","id":"2"}\n',
    "from-csv.jsonl": '{"":0,"type":"a"}\n{"":1,"ty\n',
    "garbage.jsonl": b"\xff\x00 not json",
    "wide.jsonl": '{"text":"hi"}\n'.encode("utf-16"),
}


def paths(document):
    return [file["path"] for file in document["files"]]


def test_other_files_are_skipped_and_never_edited():
    files = [write(name, content) for name, content in NOT_TRANSCRIPTS.items()]
    files += [write("package.json", '{"name": "x",}'), write("row.json", PLAIN.splitlines()[1])]
    before = [file.read_bytes() for file in files]
    result = run("repair", "--unsafe", "--strict", "--skip-others", *files)
    assert (result.exit_code, result.stdout) == (0, f"No transcripts; skipped {len(NOT_TRANSCRIPTS)} other files.\n")
    assert [file.read_bytes() for file in files] == before
    assert (run("scan", ".").exit_code, run("show", files[0]).exit_code) == (2, 2)


@posix_only("needs FIFOs")
def test_one_unreadable_path_does_not_stop_the_run():
    os.mkfifo("pipe.jsonl")
    result = run("scan", "absent.jsonl", "pipe.jsonl", write("ok.jsonl", PLAIN))
    assert (result.exit_code, result.stdout) == (2, "1 transcript: 1 healthy.\n")
    assert "absent.jsonl: No such file" in result.stderr and "pipe.jsonl: not a regular file" in result.stderr


@posix_only("needs FIFOs and symbolic links")
def test_a_walk_survives_fifos_loops_and_unreadable_folders(monkeypatch):
    write("top/a/one.jsonl", PLAIN)
    write("top/locked/two.jsonl", PLAIN)
    os.mkfifo("top/pipe.jsonl")
    for link, target in {"a/up": "..", "self.jsonl": "self.jsonl", "z.jsonl": "a/one.jsonl"}.items():
        Path("top", link).symlink_to(target)
    scandir = os.scandir

    def locked(folder):  # root may read any folder, so permissions cannot do this
        if folder.endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", locked)
    document = report("scan", "top")
    assert (len(document["files"]), document["failures"]) == (
        1,
        [{"path": "top/locked", "message": "Permission denied"}],
    )


def test_a_line_past_the_limit_is_not_checked_and_never_deleted():
    lines = BROKEN.original.splitlines(keepends=True)
    lines[4] = lines[4].replace(b"cart.py", b"x" * (65 << 20))
    path = write("long.jsonl", b"".join(lines))
    assert findings(path) == ["5 warning unchecked-line no-fix", "7 error dangling-parent safe-fix"]
    assert run("repair", "--unsafe", path).exit_code == 0
    assert path.read_bytes() == BROKEN.repaired.replace(b"cart.py", b"x" * (65 << 20), 1)


def test_numbers_and_separators_that_javascript_accepts_are_no_fault():
    odd = PLAIN.replace(b'"cwd"', b'"n":1e999,"m":' + b"9" * 5000 + b',"s":"\xe2\x80\xa8","cwd"')
    assert findings(write("odd.jsonl", odd)) == []


@pytest.mark.parametrize(
    ("variable", "inside", "default"),
    [
        ("USERPROFILE" if os.name == "nt" else "HOME", ".sessions", ".sessions"),
        ("CLAUDE_CONFIG_DIR", "projects/p", ".claude/projects/p"),
        ("PI_CODING_AGENT_DIR", "sessions", ".pi/agent/sessions"),
        ("PI_CODING_AGENT_SESSION_DIR", ".", ".pi/agent/sessions"),
        ("OPENCLAW_STATE_DIR", "agents/main/sessions", ".openclaw/agents/main/sessions"),
        ("XDG_DATA_HOME", "tunacode/sessions", ".local/share/tunacode/sessions"),
        ("CODEX_HOME", "archived_sessions", ".codex/sessions/2026"),
    ],
)
def test_default_folders(variable, inside, default, scratch_home, monkeypatch):
    assert run("scan").exit_code == 2
    usual = write(scratch_home / default / "usual.jsonl", PLAIN)
    assert paths(report("scan")) == [str(usual)]
    assert run("scan").stderr.startswith(f"Using {HOME_AS_PRINTED or scratch_home}")
    moved = write(Path.cwd() / "moved" / inside / "moved.jsonl", PLAIN)
    monkeypatch.setenv(variable, str(Path.cwd() / "moved"))
    assert set(paths(report("scan"))) == ({str(moved)} if variable == "HOME" else {str(moved), str(usual)})


@pytest.mark.parametrize(
    ("flags", "answer", "code"),
    [([], "", 2), ([], "n\n", 2), ([], "y\n", 0), (["--yes"], "", 0), (["--dry-run"], "", 1)],
)
def test_a_repair_with_no_path_asks_first(flags, answer, code, scratch_home):
    path = write(scratch_home / ".sessions/s.jsonl", BROKEN.original)
    assert run("repair", *flags, input=answer).exit_code == code
    assert path.read_bytes() == (BROKEN.original if code else BROKEN.repaired)


def test_client_limits_the_judgement_to_one_release():
    path = Case("progress-tip/stale-parent").copy()
    assert [
        run("scan", "--client", version, path).exit_code for version in ("1.0.3", "2.1.84", "2.1.85", "latest")
    ] == [1, 1, 0, 2]
    assert (len(resumed(path, "2.1.81")), len(resumed(path, "2.1.358"))) == (2, 8)


def test_tip_chooses_either_branch_by_any_of_its_rows():
    path = Case("competing-tips/pointer-on-the-other-branch").copy()
    ids = {entry["line"]: entry["id"] for entry in report("show", path)["entries"]}
    for line, ending in ((9, "12.10."), (7, "12.40.")):
        assert run("repair", "--tip", ids[line][:6], path).exit_code == 0
        assert resumed(path)[-1].endswith(ending) and findings(path) == []
    assert "matches no rows" in run("repair", "--tip", "zzz", path).stderr
    assert "matches 10 rows" in run("repair", "--tip", "", path).stderr
    assert "exactly one file" in run("repair", "--tip", ids[7], path.parent).stderr


@pytest.mark.parametrize(
    ("table", "flags", "code"),
    [
        ("", [], 1),
        ('ignore = ["dangling-parent"]', [], 0),
        ('ignore = ["dangling-parent"]', ["--select", "dangling-parent"], 1),
        ('select = ["torn-line"]', [], 0),
        ('select = ["torn-line"]', ["--select", "torn-line,dangling-parent"], 1),
        ('per-path-ignores = { "bad/**/*.jsonl" = ["dangling-parent"] }', [], 0),
        ('per-path-ignores = { "other/*" = ["dangling-parent"] }', [], 1),
        ('exclude = ["bad"]', [], 0),
        ('exclude = ["bad"]\nstrict = true', [], 1),
        ('exclude = ["bad"]\nstrict = true', ["--no-strict"], 0),
    ],
)
def test_configuration(table, flags, code, monkeypatch):
    write("bad/s.jsonl", BROKEN.original)
    Case("null-parent/tokens-fall").copy("warned")
    write("own.toml", table)
    assert run("scan", ".", "--config", "own.toml", *flags).exit_code == code
    write("pyproject.toml", f"\ufeff[tool.transcript-doctor]\n{table}")
    monkeypatch.chdir("warned")
    assert run("scan", "../bad/s.jsonl", ".", *flags).exit_code == code


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ("stict = true", "unknown key 'stict'; the nearest is 'strict'"),
        ('ignore = ["progres-tip"]', "the nearest is 'progress-tip'"),
        ('strict = "yes"', "`strict` must be of type boolean"),
        ("strict =", "pyproject.toml"),
    ],
)
def test_bad_configuration(table, complaint):
    write("pyproject.toml", f"[tool.transcript-doctor]\n{table}")
    result = run("scan", write("s.jsonl", PLAIN))
    assert result.exit_code == 2 and complaint in result.stderr


def test_an_ignored_rule_is_not_repaired_and_an_unknown_one_is_an_error():
    path = BROKEN.copy()
    assert (run("repair", "--ignore", "dangling-parent", path).exit_code, path.read_bytes()) == (0, BROKEN.original)
    assert "the nearest is 'torn-line'" in run("scan", "--select", "torn", path).stderr
    assert run("explain", "nonsense").exit_code == 2


def test_output_is_the_same_for_any_number_of_jobs():
    for verb in (["scan"], ["repair", "--dry-run"]):
        outputs = {spawn(*verb, FIXTURES, "--format", "json", "--jobs", jobs).stdout for jobs in (1, 3)}
        assert len(outputs) == 1 and b"progress-tip" in outputs.pop()


def test_files_scanned_together_fare_as_they_do_alone(monkeypatch):
    paths = sorted(str(path) for path in FIXTURES.rglob("*.json*"))
    paths.insert(20, "missing.jsonl")
    alone = [scan_file(Settings(), path) for path in paths]
    left = []
    monkeypatch.setattr(batches, "scan_file", lambda settings, path, _: left.append(path) or scan_file(settings, path))
    assert list(batches.scan_files(Settings(), paths)) == alone
    assert "missing.jsonl" in left and len(left) < len(paths) / 5


def test_a_batch_takes_no_more_files_once_it_holds_many_rows(monkeypatch):
    left = []
    monkeypatch.setattr(batches, "_MOST_ROWS", 1)
    monkeypatch.setattr(batches, "scan_file", lambda _, path, __: left.append(path))
    list(batches.scan_files(Settings(), [str(write(name, PLAIN)) for name in ("a.jsonl", "b.jsonl")]))
    assert left == ["b.jsonl"]


def die_on_7(paths):
    return (os._exit(9) if path == "7" else Outcome(path) for path in paths)


def test_a_worker_that_dies_fails_only_its_own_file():
    outcomes = list(workers.run(die_on_7, [str(number) for number in range(100)], jobs=2))
    assert sorted(int(outcome.path) for outcome in outcomes) == list(range(100))
    assert [outcome.path for outcome in outcomes if outcome.failure] == ["7"]


def test_a_closed_pipe_is_a_quiet_exit():
    for arguments in (["scan", FIXTURES], ["scan", FIXTURES, "--format", "json"], ["explain"]):
        reader, writer = os.pipe()
        os.close(reader)
        result = subprocess.run([*COMMAND, *arguments], stdout=writer, stderr=subprocess.PIPE, timeout=120)
        os.close(writer)
        assert result.stderr == b"" and result.returncode != 0


@pytest.mark.parametrize(
    "locale", [{"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, {"PYTHONIOENCODING": "latin-1"}]
)
def test_a_locale_that_is_not_utf8(locale):
    path = BROKEN.copy("résumé 会话")
    assert "résumé 会话".encode() in spawn("scan", ".", "--format", "json", env=locale).stdout
    for verb, code in (("scan", 1), ("show", 0), ("repair", 0), ("undo", 0)):
        result = spawn(verb, path, env=locale)
        assert (result.returncode, result.stderr) == (code, b"")
    assert spawn("explain", "torn-line", env=locale).returncode == 0


def test_version_help_and_completion():
    assert run("--version").stdout.startswith("transcript-doctor 0.")
    assert "--dry-run" in run("repair", "-h").stdout
    words = {"COMP_WORDS": "transcript-doctor explain orphaned-r", "COMP_CWORD": "2"}
    assert spawn(env={"_TRANSCRIPT_DOCTOR_COMPLETE": "bash_complete", **words}).stdout == b"plain,orphaned-retry\n"


def test_python_api():
    path = BROKEN.copy()
    found = transcript_doctor.scan(path.parent)
    ((file,), (finding,)) = found.damaged, found.files[0].findings
    assert (found.ok, file.format, file.intended, file.resumed) == (False, "claude-code", 8, 2)
    assert (finding.rule, finding.severity, finding.line, finding.fix) == ("dangling-parent", "error", 7, "safe")
    assert not transcript_doctor.repair(path, dry_run=True).ok
    done = transcript_doctor.repair(path, backup=False)
    assert (done.ok, done.files[0].repair.resumed, names(path.parent)) == (True, 8, [path.name])
    assert transcript_doctor.scan(path).ok and not transcript_doctor.scan("absent").ok
    with pytest.raises(transcript_doctor.DoctorError):
        transcript_doctor.scan(path, select=["nonsense"])


def test_folders_1200_deep_are_walked():
    folders = [os.path.join(*["d"] * depth) for depth in range(1, 1201)]
    for folder in folders:
        os.mkdir(folder)
    path = write(f"{folders[-1]}/s.jsonl", PLAIN)
    try:
        assert paths(report("scan", "d")) == [str(path)]
    finally:  # pytest's own clean-up recurses
        path.unlink()
        os.removedirs(folders[-1])


@pytest.mark.parametrize("junk", [b"x\n" * 10**6, b"x" * (60 << 20)], ids=["lines", "bytes"])
def test_a_small_archive_of_much_junk_is_refused(junk):
    result = run("scan", write("s.jsonl.zst", zstd.compress(PLAIN * 200 + junk)))
    assert result.exit_code == 2 and "not checked: it unpacks to more" in result.stderr


def test_an_unselected_rule_is_not_said_to_need_unsafe():
    thinking = b'[{"type":"thinking","thinking":"Hm"},{"type":"text","text":"Which'
    path = write("s.jsonl", BROKEN.original.replace(b'[{"type":"text","text":"Which', thinking))
    (note,) = report("repair", "--unsafe", "--select", "dangling-parent", path)["files"][0]["repair"]["notes"]
    assert "unsigned-thinking" in note and "--unsafe" not in note
