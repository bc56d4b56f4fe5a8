"""`system/` through its interface. Another system's branch is reached by setting `sys.platform` where that suffices."""

import errno
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
import pytest
from support import BROKEN, names, posix_only, run, write

from transcript_doctor.report import escape
from transcript_doctor.storage.database import read_database, sqlite_uri
from transcript_doctor.system import files, folders, locks, paths, processes, shell, signals, writers

windows_only = pytest.mark.skipif(sys.platform != "win32", reason="only Windows refuses to replace such a file")


@contextmanager
def running_on(platform):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        yield


# Paths


@pytest.mark.parametrize(
    ("path", "folder", "below"),
    [
        (r"C:\Users\Ada\Shop\src", "c:/users/ada/shop/", ("src",)),
        (r"\\?\C:\shop", r"C:\shop", ()),
        (r"\\?\UNC\nas\code\shop", r"\\NAS\code", ("shop",)),
        (r"C:\shop2", r"C:\shop", None),
        (r"D:\shop", r"C:\shop", None),
        ("/home/ada/a\\b", "/home/ada", ("a\\b",)),
        ("/home/Ada/shop", "/home/ada", None),
        (r"C:\shop", "/", None),
        ("", "", None),
    ],
)
def test_paths_compare_by_the_rules_of_the_system_that_wrote_them(path, folder, below):
    assert paths.parts_below(path, folder) == below


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (r"\\nas\home\a b.sqlite", "file:////nas/home/a%20b.sqlite"),
        (r"\\?\C:\a#b", "file:///C:/a%23b"),
        ("/a?b%", "file:///a%3Fb%25"),
    ],
)
def test_the_uri_of_a_database_has_no_host(path, uri):
    assert sqlite_uri(path) == uri


def test_a_database_opens_under_a_name_that_means_something_in_a_uri():
    with closing(sqlite3.connect("50% #é.sqlite")) as database:
        database.execute("CREATE TABLE t AS SELECT 7")
    with read_database("50% #é.sqlite") as database:
        assert database.execute("SELECT * FROM t").fetchall() == [(7,)]


# Folders


def test_each_system_has_its_own_folder_for_app_data(scratch_home):
    from_store = scratch_home / "AppData/Local/Packages/Claude_x1/LocalCache/Roaming/Claude"
    from_store.mkdir(parents=True)
    for platform, expected in {
        "linux": [scratch_home / ".config/Claude"],
        "darwin": [scratch_home / "Library/Application Support/Claude"],
        "win32": [scratch_home / "AppData/Roaming/Claude", from_store],
    }.items():
        with running_on(platform):
            assert list(map(Path, folders.app_data_folders("Claude"))) == expected


@pytest.mark.parametrize(("platform", "folder"), [("linux", "/etc/a"), ("darwin", "/Library/A"), ("win32", r"C:\A")])
def test_each_system_has_its_own_folder_for_system_settings(platform, folder, monkeypatch):
    monkeypatch.delenv(folders.SYSTEM_ROOT_VARIABLE)
    with running_on(platform):
        assert folders.system_settings_folder(linux="/etc/a", macos="/Library/A", windows=r"C:\A") == folder


# Shells


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        ("--resume=7c1e", "--resume=7c1e"),
        (r"C:\Ada's files\a&b.jsonl", r'''"C:\Ada's files\a&b.jsonl"'''),
        (r"\\wsl$\Ubuntu\100%", r'"\\wsl$\Ubuntu\100%"'),
        ("C:\\", r'"C:\."'),
        ("", '""'),
        ("$(x)", '"$([char]0x0024)(x)"'),
        ("%PATH%", '"$([char]0x0025)PATH%"'),
        ('"`\u201d\n', '"$([char]0x0022)$([char]0x0060)$([char]0x201d)$([char]0x000a)"'),
        ("##[error]", '"#$([char]0x0023)[error]"'),
    ],
)
def test_words_are_quoted_for_the_shells_of_windows(word, quoted):
    with running_on("win32"):
        assert escape.command(["show", word]) == f"show {quoted}"


@pytest.mark.parametrize("platform", ["linux", "darwin", "win32"])
def test_a_resume_command_suits_the_system_that_has_the_project(platform):
    with running_on(platform):
        assert escape.in_project("/my shop", ["pi", "-c"]) == ["cd '/my shop' && pi -c"]
        assert escape.in_project(r"D:\my shop", ["pi", "-c"]) == [r'pushd "D:\my shop"', "pi -c"]


def test_a_command_that_names_a_file_of_this_system_does_not_enter_the_folder_of_another():
    words = ["pi", "--session", os.path.abspath("s")]
    assert escape.in_project("/shop" if sys.platform == "win32" else r"Q:\shop", words) == [escape.command(words)]


def test_windows_has_no_env_program():
    with running_on("win32"):
        assert escape.in_project("", ["env", "DIR=x", "openclaw"]) == ['$env:DIR = "x"', "openclaw"]


# Files


@pytest.fixture
def syncs(monkeypatch):
    """The calls that macOS would get. F_FULLFSYNC fails with the error numbers that the test puts in `refusals`."""
    fcntl = pytest.importorskip("fcntl", reason="Windows has no fcntl to stand in for macOS's")
    calls, refusals = [], []

    def control(_, operation):
        calls.append(operation)
        if refusals:
            raise OSError(refusals.pop(), "refused")

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", "full", raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("fsync"))
    return calls, refusals


def test_macos_flushes_the_drive_and_falls_back_only_where_it_cannot(syncs):
    calls, refusals = syncs
    with running_on("darwin"):
        files.sync_folder(".")
        refusals.append(errno.ENOTSUP)
        files.sync_file(1)
        refusals.append(errno.EIO)
        with pytest.raises(OSError, match="refused"):
            files.sync_file(1)
    assert calls == ["full", "full", "fsync", "full"]


def test_only_a_handle_for_writing_counts_as_a_writer():
    path = os.path.abspath(write("s", "x"))
    with open(path, "rb") as file:
        assert not writers.has_writer(file, path)
        with open(path, "ab"):
            assert writers.has_writer(file, path)


@pytest.mark.skipif(not shutil.which("lsof"), reason="needs lsof")
def test_macos_asks_lsof_for_writers(monkeypatch):
    monkeypatch.setattr(writers, "_LSOF", shutil.which("lsof"))
    with running_on("darwin"):
        test_only_a_handle_for_writing_counts_as_a_writer()


def test_a_replaced_file_can_still_be_read():
    path, new = write("s", "old"), write("new", "new")
    with open(path, "rb", buffering=0) as old:
        files.replace_open_file(str(path), old, str(new), lambda: None)
        old.seek(0)
        assert (old.read(), path.read_bytes()) == (b"old", b"new")
    assert names() == ["s"]


@windows_only
def test_windows_waits_for_a_reader_that_comes_just_before_the_rename():
    path, new = write("s", "old"), write("new", "new")
    with open(path, "rb", buffering=0) as old, open(path, "rb") as scanner:
        checks = iter([lambda: None, scanner.close])
        files.replace_open_file(str(path), old, str(new), lambda: next(checks)())
    assert (path.read_bytes(), names()) == (b"new", ["s"])


@windows_only
def test_windows_refuses_a_file_that_is_held_open_or_read_only_and_leaves_nothing_behind(monkeypatch):
    monkeypatch.setattr(files, "_RETRY_PAUSES", ())
    path = write("s.jsonl", BROKEN.original)
    with open(path, "rb"):
        assert "another program has the file open" in run("repair", path).stderr
    path.chmod(0o444)
    if not os.access(path, os.W_OK):  # Wine lets root write to any file.
        assert "read-only" in run("repair", path).stderr
    path.chmod(0o644)
    assert (path.read_bytes(), names()) == (BROKEN.original, ["s.jsonl"])


def test_shared_locks_exclude_only_an_exclusive_one():
    with open(write("lock", ""), "rb") as one, open("lock", "rb") as other, open("lock", "ab") as writer:
        assert locks.try_lock(one.fileno(), shared=True) and locks.try_lock(other.fileno(), shared=True)
        assert not locks.try_lock(writer.fileno(), shared=False)
        locks.unlock(one.fileno())
        locks.unlock(other.fileno())
        assert locks.try_lock(writer.fileno(), shared=False) and not locks.try_lock(one.fileno(), shared=True)


@pytest.mark.parametrize("platform", sorted({sys.platform, "win32"}))
def test_an_interrupt_waits_for_the_end_of_the_block(platform):
    steps = []
    with running_on(platform), pytest.raises(KeyboardInterrupt), signals.uninterrupted():
        signal.raise_signal(signal.SIGINT)
        steps.append("finished")
    assert steps == ["finished"]


# Processes


@pytest.mark.parametrize("pid", [None, "1", True, 0, -1, 1 << 40])
def test_what_is_no_process_id_is_not_running(pid):
    assert not processes.is_running(pid)


@posix_only("Windows has no zombies")
def test_a_process_that_has_ended_is_not_running_even_before_its_parent_notices():
    with subprocess.Popen(["sleep", "0"]) as child:
        while psutil.Process(child.pid).status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.001)
        assert not processes.is_running(child.pid)


@pytest.mark.skipif(sys.platform != "linux", reason="the start time is read from /proc")
def test_linux_knows_a_process_by_its_start_in_clock_ticks():
    ticks = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[19])
    assert [processes.is_running(os.getpid(), start_stamp=str(each)) for each in (ticks, ticks - 1)] == [True, False]


def test_macos_knows_a_process_by_its_start_as_ps_prints_it():
    started = psutil.Process().create_time()
    stamps = [time.asctime(time.gmtime(started)), time.asctime(time.gmtime(started - 60)), "an unknown form"]
    with running_on("darwin"):
        assert [processes.is_running(os.getpid(), start_stamp=stamp) for stamp in stamps] == [True, False, True]


def test_a_hook_on_windows_is_one_line_only_if_it_needs_no_quotes():
    with running_on("win32"):
        assert shell.hook_line([r"C:\bin\doctor.exe", "hook"]) == "C:/bin/doctor.exe hook"
        assert shell.hook_line([r"C:\my bin\doctor.exe", "hook"]) is None
