"""The write protocol: whatever happens, the file is the whole old one or the whole new one."""

import errno
import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import pytest
from support import BROKEN, PLAIN, ROOT, Case, names, posix_only, report, run, spawn, write

from transcript_doctor import repair
from transcript_doctor.storage import store
from transcript_doctor.system import files

OLD, NEW = BROKEN.original, BROKEN.repaired
LATE = b'{"type":"custom-title","customTitle":"late","sessionId":"s"}\n'
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs file leases")


@pytest.fixture
def path():
    return write("session.jsonl", OLD)


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


def sabotaged(action, step, *args):
    command = [sys.executable, ROOT / "tests/saboteur.py", action, str(step), *map(str, args)]
    return subprocess.run(command, capture_output=True, timeout=120)


@posix_only("Windows has no owner id and no mode bits")
def test_mode_owner_and_mtime_are_kept(path):
    owner = (1234, 4321) if os.geteuid() == 0 else (os.getuid(), os.getgid())
    os.chown(path, *owner)
    path.chmod(0o640)
    os.utime(path, ns=(10**18, 10**18 + 123))
    assert run("repair", path).exit_code == 0
    status = path.stat()
    assert (status.st_mode & 0o777, status.st_uid, status.st_gid, status.st_mtime_ns) == (0o640, *owner, 10**18 + 123)
    assert names() == ["session.jsonl", "session.jsonl.1.td-backup", "session.jsonl.1.td-undo"]


@posix_only("Windows needs a privilege to make symbolic links")
def test_a_symlink_stays_a_symlink():
    target, link = write("real/session.jsonl", OLD), Path("link.jsonl")
    link.symlink_to(target)
    assert run("repair", link).exit_code == 0
    assert link.is_symlink() and target.read_bytes() == NEW
    assert run("undo", link).exit_code == 0
    assert link.is_symlink() and target.read_bytes() == OLD


def test_a_backup_is_a_copy_where_links_fail_or_the_file_has_two_names(path, monkeypatch):
    os.link(path, "other-name")
    repair(path)
    append("other-name", LATE)
    assert Path("session.jsonl.1.td-backup").read_bytes() == OLD

    def no_links(*_):
        raise OSError(errno.EPERM, "no links")

    monkeypatch.setattr(os, "link", no_links)
    repair(write(path, OLD))
    assert (path.read_bytes(), Path("session.jsonl.2.td-backup").read_bytes()) == (NEW, OLD)


def test_no_backup(path):
    assert run("repair", "--no-backup", path).exit_code == 0
    assert (path.read_bytes(), names()) == (NEW, ["session.jsonl"])
    assert "no repair to undo" in run("undo", path).stderr


def test_output_writes_a_copy_and_never_overwrites(path):
    assert run("repair", path, "--output", "copy.jsonl").exit_code == 0
    assert (path.read_bytes(), Path("copy.jsonl").read_bytes(), names()) == (OLD, NEW, ["copy.jsonl", "session.jsonl"])
    for taken in (path, write("copy.jsonl", "mine")):
        assert run("repair", path, "--output", taken).exit_code == 2
    assert (path.read_bytes(), Path("copy.jsonl").read_bytes()) == (OLD, b"mine")


def test_a_transcript_written_seconds_ago_is_refused_but_can_be_copied(path):
    live = OLD.replace(b"2026-03-22T10:01:20.000Z", f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}.000Z".encode())
    result = run("repair", write(path, live))
    assert (result.exit_code, path.read_bytes(), names()) == (2, live, ["session.jsonl"])
    assert "in use" in result.stderr and "rescue" in result.stderr
    assert run("repair", path, "--output", "copy.jsonl").exit_code == 0
    os.utime(path, (0, 0))
    assert run("repair", path).exit_code == 0


def test_a_file_that_is_open_for_writing_is_refused(path):
    with open(path, "ab"):
        result = run("repair", path)
    assert (result.exit_code, path.read_bytes(), names()) == (2, OLD, ["session.jsonl"])


def test_a_change_during_the_repair_aborts_it(path, monkeypatch):
    monkeypatch.setattr(files, "copy_attributes", lambda *_: append(path, LATE))
    result = run("repair", path)
    assert (result.exit_code, path.read_bytes(), names()) == (2, OLD + LATE, ["session.jsonl"])


def test_a_line_that_reaches_the_old_file_late_is_carried_over(path, monkeypatch):
    replace = os.replace
    monkeypatch.setattr(os, "replace", lambda *names: (append(path, LATE), replace(*names)))
    assert "carried over 1 line" in run("repair", path).stdout
    assert path.read_bytes() == NEW + LATE
    monkeypatch.setattr(os, "replace", replace)
    run("undo", path)
    assert path.read_bytes() == OLD + LATE


@pytest.mark.parametrize("action", ["fail", "interrupt", "kill"])
def test_every_step_of_a_repair_can_go_wrong(action):
    outcomes = set()
    for step in count():
        path = write(f"{step}/session.jsonl", OLD)
        result = sabotaged(action, step, "repair", path)
        if b"sabotaged" not in result.stderr:
            break
        outcomes.add(path.read_bytes())
        assert b"Traceback" not in result.stderr and b"internal error" not in result.stderr
        if action == "kill":
            assert result.returncode == 137
        elif path.read_bytes() == OLD:
            assert (result.returncode, names(path.parent)) == (2, ["session.jsonl"]), result.stderr
        else:
            assert not [name for name in names(path.parent) if name.endswith(".tmp")]
        # Whatever was left behind, the user can still get both versions.
        assert (run("repair", path).exit_code, path.read_bytes()) == (0, NEW)
        assert (run("undo", path).exit_code, path.read_bytes()) == (0, OLD)
        assert not [name for name in names(path.parent) if name.endswith(".tmp")]
    assert outcomes == {OLD, NEW} and step > 15


@pytest.mark.parametrize("action", ["fail", "kill"])
def test_every_step_of_an_undo_can_go_wrong(action):
    case = Case("torn-line/last")  # its repaired bytes are a prefix of the original ones
    for step in count():
        path = write(f"{step}/session.jsonl", case.original)
        repair(path)
        result = sabotaged(action, step, "undo", path)
        assert path.read_bytes() in (case.original, case.repaired) and b"Traceback" not in result.stderr
        run("undo", path)
        assert path.read_bytes() == case.original
        if b"sabotaged" not in result.stderr:
            break
    assert step > 10


@posix_only("needs a limit on file size")
def test_a_full_disk_gives_a_plain_message(path):
    import resource

    result = spawn("repair", path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert (result.returncode, path.read_bytes(), names()) == (2, OLD, ["session.jsonl"])
    assert result.stderr == b"transcript-doctor: session.jsonl: not repaired, and left as it was: File too large\n"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux is advised")
def test_a_large_file_is_written_whole_if_the_advice_to_write_behind_is_refused(monkeypatch):
    refusals = []

    def refuse(*args):
        refusals.append(args)
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))

    monkeypatch.setattr(os, "posix_fadvise", refuse)
    blank_lines = b"\n" * (5 << 20)
    path = write("session.jsonl", OLD + blank_lines)
    assert run("repair", path).exit_code == 0
    assert refusals and path.read_bytes() == NEW + blank_lines


APPENDER = """
import os, random, sys, time
random.seed(1)
number = 0
while not os.path.exists("stop"):
    with open("session.jsonl", "ab") as file:
        file.write(b'{"type":"custom-title","customTitle":"%d","sessionId":"s"}\\n' % number)
    number += 1
    time.sleep(random.choice([0, 0.001, 0.01, 0.05]))
print(number)
"""


@linux_only
def test_no_row_is_lost_to_a_real_appending_process(path, monkeypatch):
    monkeypatch.setattr(store, "_GRACE", 0.03)
    replace = os.replace
    # Widen the gap between the last check and the rename, so that rows do fall into it.
    monkeypatch.setattr(os, "replace", lambda *names: (time.sleep(0.02), replace(*names)))
    writes = 0
    with subprocess.Popen([sys.executable, "-c", APPENDER], stdout=subprocess.PIPE) as appender:
        try:
            for _ in range(3000):
                verb = "repair" if path.read_bytes().startswith(OLD) else "undo"
                writes += run(verb, path).exit_code == 0
                assert path.read_bytes().startswith((OLD, NEW))
                if writes == 30:
                    break
        finally:
            write("stop", "")
        appended = int(appender.communicate()[0])
    titles = [int(json.loads(line)["customTitle"]) for line in path.read_bytes().splitlines()[8:]]
    assert writes and sorted(titles) == list(range(appended))


def test_undo_keeps_what_was_appended_and_goes_back_one_repair_at_a_time(path):
    run("repair", path)
    append(path, LATE + b"null\n")
    run("repair", path)
    append(path, LATE)
    run("undo", ".")
    assert path.read_bytes() == NEW + LATE + b"null\n" + LATE
    run("undo", ".")
    assert path.read_bytes() == OLD + LATE + b"null\n" + LATE
    assert run("undo", path).exit_code == 2
    run("repair", path)
    assert [Path(f"session.jsonl.{n}.td-backup").stat().st_size for n in (1, 2, 3)] == [
        len(OLD) + n for n in (0, len(LATE) + 5, 2 * len(LATE) + 5)
    ]


def test_undo_does_not_glue_new_rows_to_a_torn_line():
    case = Case("torn-line/last")
    path = case.copy()
    run("repair", path)
    append(path, LATE)
    run("undo", path)
    assert path.read_bytes() == case.original + b"\n" + LATE


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("session.jsonl", NEW.replace(b"coupon", b"COUPON"), "has changed since the repair"),
        ("session.jsonl", NEW[:-10], "has changed since the repair"),
        ("session.jsonl.1.td-backup", PLAIN, "backup"),
        ("session.jsonl.1.td-undo", b"{", "is damaged"),
        ("session.jsonl.1.td-undo", b'{"version":2}', "later transcript-doctor"),
    ],
    ids=["edited", "shortened", "backup-edited", "record-damaged", "record-from-the-future"],
)
def test_undo_refuses_any_other_change(path, name, content, complaint):
    run("repair", path)
    write(name, content)
    before, result = path.read_bytes(), run("undo", path)
    assert (result.exit_code, path.read_bytes()) == (2, before)
    assert complaint in result.stderr


def test_an_undo_record_of_version_1_opens():
    """Users have these on disk: never change this test."""
    path = write("s.jsonl", "new\n")
    write("s.jsonl.1.td-backup", "old\n")
    write(
        "s.jsonl.1.td-undo",
        '{"version":1,"original":{"size":4,"xxh128":"21e62d6e4f1f39eeea112c60392ff825"},'
        '"repaired":{"size":4,"xxh128":"07baf267a0c0ef53ec95a82711cc4758"}}\n',
    )
    assert (run("undo", path).exit_code, path.read_bytes()) == (0, b"old\n")


def test_a_fix_that_would_bring_out_a_new_error_is_withheld():
    broken = OLD.replace(
        b'[{"type":"text","text":"Which', b'[{"type":"thinking","thinking":"Hm"},{"type":"text","text":"Which'
    )
    path = write("session.jsonl", broken)
    (file,) = report("repair", path)["files"]
    assert file["repair"]["notes"] == [
        "the repair was withheld: it would cause unsigned-thinking, which needs --unsafe"
    ]
    assert path.read_bytes() == broken
    assert run("repair", "--unsafe", path).exit_code == 0
    note = b'{"type":"text","text":"[Thinking was removed here, because the API refuses it.]"},'
    assert path.read_bytes() == NEW.replace(b'{"type":"text","text":"Which', note + b'{"type":"text","text":"Which')
