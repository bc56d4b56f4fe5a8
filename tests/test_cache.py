"""The cache of scan results: it is used, it is never stale, it holds no text, and no fault of it is an error."""

import builtins
import io
import os
import shutil
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from random import Random

import psutil
import pytest
import rollouts
from homes import broken, chat, exchange, save
from support import CASES, FIXTURES, ROOT, posix_only, report, run, write
from test_openclaw_database import add_events, database

from transcript_doctor import observations, read
from transcript_doctor.checking import batches
from transcript_doctor.checking.config import Settings
from transcript_doctor.sessions import cache, discover, find
from transcript_doctor.sessions.in_file import sessions_listed_in
from transcript_doctor.sessions.outlines import outlines_of
from transcript_doctor.storage import status
from transcript_doctor.system.files import Stamp
from transcript_doctor.system.folders import cache_folder

CLOCK_STEP = 0.02  # seconds; longer than a step of the file system's clock on any system that runs the tests


@pytest.fixture(autouse=True)
def scanned(monkeypatch):
    """The names of the files that were really read. A file counts as settled after one step of the clock."""
    monkeypatch.setattr(status, "SETTLING_SECONDS", CLOCK_STEP)
    names, scan_files = [], batches.scan_files

    def spy(settings, paths, **options):
        names.extend(map(os.path.basename, paths))
        return scan_files(settings, paths, **options)

    monkeypatch.setattr(batches, "scan_files", spy)
    return names


def cache_file():
    return Path(cache_folder(), cache.FILE_NAME)


def warm(scanned, *command):
    time.sleep(CLOCK_STEP)
    result = report(*command or ["scan"])
    scanned.clear()
    return result


def edit_in_disguise(path, old, new):
    """An edit that keeps the inode, the size and the mtime."""
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def codex_session():
    rows = rollouts.paginated(*rollouts.turn(1), *rollouts.turn(2))
    return rows, rollouts.save(rows, home=Path.home() / ".codex")


def test_a_second_scan_and_a_list_read_only_what_changed(scanned):
    growing = chat()
    save(chat()), save(broken()), save(growing), codex_session()
    first = warm(scanned)
    assert report("scan") == first and report("list")["sessions"] and scanned == []
    exchange(growing)
    changed = [save(growing).name, save(chat()).name]
    report("scan")
    assert sorted(scanned) == sorted(changed)


def test_the_text_report_reads_a_damaged_session_again_for_its_quotations(scanned):
    save(chat()), (path := save(broken(), title="Coupon totals"))
    warm(scanned)
    text = run("scan").stdout
    assert scanned == [path.name] and "Coupon totals" in text and text == run("scan", "--no-cache").stdout


def test_an_edit_that_keeps_size_and_mtime_is_seen(scanned):
    path = save(made := chat(turns=3))
    assert warm(scanned)["summary"]["damaged"] == 0
    parent = made.rows[3]["uuid"].encode()
    edit_in_disguise(path, b'"parentUuid":"' + parent, b'"parentUuid":"' + parent[::-1])
    assert warm(scanned)["summary"]["damaged"] == 1


def test_a_side_file_that_appears_is_seen_but_another_threads_row_costs_nothing(scanned):
    rows, _ = codex_session()
    assert warm(scanned)["summary"]["damaged"] == 0
    rollouts.set_cursor(rows, id=rollouts.FORK, home=Path.home() / ".codex")
    assert report("scan")["summary"]["damaged"] == 0 and scanned == []
    rollouts.set_cursor(rows + rows, home=Path.home() / ".codex")
    assert report("scan")["summary"]["damaged"] == 1


def test_a_commit_that_is_only_in_a_databases_log_is_seen(scanned):
    path = database((FIXTURES / "healthy/pi.jsonl").read_text("utf-8").splitlines())
    first = warm(scanned)
    assert report("scan") == first and scanned == []
    with closing(sqlite3.connect(path)) as client:
        client.execute("SELECT * FROM transcript_events").fetchall()  # While it is open, the log is not folded in.
        add_events(path, "t", ["{"])
        assert report("scan") == report("scan", "--no-cache") != first


def test_a_list_of_some_sessions_of_a_database_does_not_stand_for_all(scanned):
    rows = (FIXTURES / "healthy/pi.jsonl").read_text("utf-8").splitlines()
    add_events(database(rows), "t", rows)
    warm(scanned, "list", "--limit", "1")
    assert len(report("list", "--limit", "1")["sessions"]) == 1 and scanned == []
    assert len(report("scan")["files"]) == 2


def test_a_table_opens_only_the_files_that_it_shows_and_the_copies(scanned, monkeypatch):
    newest, twice = save(chat(1), title="Coupon totals"), chat(4)
    copies = [save(twice), save(twice, project="/elsewhere")]
    save(chat(2)), save(chat(28))
    time.sleep(CLOCK_STEP)
    table = run("list", "--limit", "1").stdout
    assert "Coupon totals" in table and "and 4 older" in table and "1 session will be deleted" in table
    opened = []
    monkeypatch.setattr(find, "sessions_listed_in", lambda path: opened.append(Path(path)) or sessions_listed_in(path))
    assert run("list", "--limit", "1").stdout == table and sorted(opened) == sorted([newest, *copies])
    assert run("list", "--limit", "1", "--no-cache").stdout == table and b"Coupon" not in cache_file().read_bytes()


def test_other_code_does_not_use_the_results(scanned, monkeypatch):
    save(chat())
    rules = Path(shutil.copytree(ROOT / "rules/schemas", "rules"))
    with monkeypatch.context() as patch:
        patch.setattr(cache.catalog, "data_folder", lambda: str(rules))
        before = cache._code_digest()
        write(rules / "pi.json", "{}")
        assert cache._code_digest() != before
    warm(scanned)
    monkeypatch.setattr(cache, "_code_digest", lambda: "a later release")
    assert report("scan")["files"] and len(scanned) == 1


@pytest.mark.parametrize("why", ["just changed", "coarse times", "reads the clock"])
def test_a_result_that_cannot_be_trusted_is_not_stored(why, scanned, monkeypatch):
    save(chat())
    if why == "just changed":
        monkeypatch.setattr(status, "SETTLING_SECONDS", 60)
    elif why == "coarse times":
        monkeypatch.setattr(status, "stamp_of", lambda _: Stamp(1, 1, 2 * 10**9, 2 * 10**9))
    else:
        monkeypatch.setattr(batches, "diagnose", lambda _: observations.now() and [])
    assert warm(scanned)["files"] and not cache_file().exists()


def test_only_a_scan_of_the_default_folders_and_a_list_use_it(scanned):
    path = save(broken())
    for command in (["scan", path], ["scan", path.parent], ["scan", "--no-cache"], ["list", "--no-cache"]):
        warm(scanned, *command)
    run("repair", "--dry-run"), run("scan", "--write-baseline", "baseline.json")
    assert not cache_file().exists()
    warm(scanned, "list")
    assert cache_file().exists()


@posix_only("Windows has no file modes")
def test_it_is_private(scanned):
    save(chat())
    warm(scanned)
    assert [each.stat().st_mode & 0o777 for each in (cache_file(), cache_file().parent)] == [0o600, 0o700]


def test_the_results_for_deleted_files_are_dropped(scanned):
    path = save(chat())
    warm(scanned)
    path.unlink(), save(chat())
    warm(scanned)
    with closing(sqlite3.connect(cache_file())) as stored:
        assert stored.execute("SELECT count(*) FROM results").fetchone() == (1,)


def change_cache(statement):
    with closing(sqlite3.connect(cache_file())) as stored:
        stored.executescript(statement)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda: write(cache_file(), b"\0 no cache"),
        lambda: write(cache_file(), cache_file().read_bytes()[:5000]),
        lambda: change_cache("UPDATE results SET result = replace(result, '\"error\"', '\"warning\"')"),
        lambda: change_cache('UPDATE results SET calls = \'[["os", "remove", "x"]]\''),
        lambda: change_cache("DROP TABLE results; CREATE TABLE results (other); PRAGMA user_version = 2"),
    ],
    ids=["overwritten", "cut", "garbled result", "foreign call", "other version"],
)
def test_a_spoiled_cache_costs_one_scan(spoil, scanned):
    save(broken())
    first = warm(scanned)
    spoil()
    assert report("scan") == report("scan") == first and len(scanned) == 1


def test_a_locked_cache_and_one_that_cannot_be_made_cost_only_time(scanned, monkeypatch):
    save(broken())
    first = warm(scanned)
    monkeypatch.setattr(cache, "_LOCK_WAIT_SECONDS", 0)
    with closing(sqlite3.connect(cache_file())) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert report("scan") == first and len(scanned) == 1
    assert report("scan") == first and len(scanned) == 1
    shutil.rmtree(cache_folder())
    write(cache_folder(), "a file where the folder should be")
    assert report("scan") == first


@pytest.mark.parametrize("seed", range(4))
def test_after_any_changes_a_scan_with_the_cache_equals_one_without(seed, scanned):
    random, home = Random(seed), Path.home()
    rows, rollout = codex_session()
    files = [save(chat()), save(broken()), rollout, rollouts.save(rollouts.fork(rows), rollouts.FORK, home / ".codex")]
    flags = []

    def append(path):
        write(path, path.read_bytes() + random.choice([b'{"type":', b"\n", path.read_bytes().splitlines(True)[-1]]))

    def edit(path):
        edit_in_disguise(path, *random.sample([b'"parentUuid"', b'"parentuuid"'], 2))
        edit_in_disguise(path, *random.sample([b'"ordinal":3', b'"ordinal":2'], 2))

    def move(path):
        (folder := random.choice([home / ".sessions", home / ".codex/sessions"])).mkdir(exist_ok=True)
        files[files.index(path)] = path.replace(folder / path.name)

    def swap(path):
        other = random.choice([each for each in files if each != path])
        aside = path.rename("aside")
        other.rename(path), aside.rename(other)

    def change_side_file(path):
        rollouts.set_index(random.choice([path, "gone"]), home=home / ".codex")
        rollouts.set_cursor(random.choice([rows, rows[:3], rows * 2]), home=home / ".codex")

    def change_options(_):
        flags[:] = random.choice([[], ["--strict"], ["--ignore", "dangling-parent"], ["--client", "2.1.81"]])
        write("pyproject.toml", random.choice(["", '[tool.transcript-doctor]\nignore = ["torn-line"]']))

    spared = 0
    for _ in range(10):
        random.choice([append, edit, move, swap, change_side_file, change_options])(random.choice(files))
        time.sleep(random.choice([0, CLOCK_STEP, CLOCK_STEP]))
        command = ["scan", "--format", random.choice(["json", "json", "text"]), *flags]
        scanned.clear()
        cached = run(*command)
        spared += len(files) - len(scanned)
        fresh = run(*command, "--no-cache")
        assert (cached.output, cached.exit_code) == (fresh.output, fresh.exit_code)
        assert report("list", "--limit", "2") == report("list", "--limit", "2", "--no-cache")
    assert spared


def test_every_fixture_comes_back_equal_and_leaves_no_text(scanned):
    shutil.copytree(
        FIXTURES, folder := Path.home() / ".sessions", ignore=shutil.ignore_patterns("*.bytes", "expected*")
    )
    first = warm(scanned)
    assert report("scan") == first and len(scanned) < len(first["files"]) / 10
    stored = cache_file().read_text("latin-1")
    paths = [folder / case.name / case.expected["input"] for case in CASES if "refused" in case.name]
    texts = [message.text[:30] for path in [*paths, folder / "healthy/plain.jsonl"] for message in read(path)]
    assert len(texts) > 10 and [text for text in texts if len(text) > 15 and text in stored] == []


LOOKS_AT_A_PATH = {os: "stat lstat listdir scandir readlink access open", builtins: "open", io: "open"}
LOOKS_AT_THE_REST = {type(os.environ): "__getitem__", time: "time time_ns", psutil: "Process process_iter pid_exists"}
EXEMPT_CALLERS = (
    "catalog.",  # The digest of the code covers our own data and modules.
    "<frozen importlib.",
    "status.note_content",  # It reads the clock only to tell whether a file has just changed.
    "tempfile.",  # Unpacked bytes may be spooled to a file.
    "summary._why_hidden",  # It gives a note, and an outline has no notes.
)


def watch_for_unobserved_calls(monkeypatch):
    """Returns a list that gets each recording during which the machine was looked at unobserved, with the place."""
    found = []

    def spy(module, name):
        original = getattr(module, name)

        def call(*arguments, **options):
            if recording := observations._ACTIVE.get():
                frame, callers = sys._getframe(1), []
                while frame:
                    callers.append(f"{Path(frame.f_code.co_filename).stem}.{frame.f_code.co_name}")
                    frame = frame.f_back
                is_exempt = any(each.startswith(EXEMPT_CALLERS) for each in callers)
                is_stamped = module in LOOKS_AT_A_PATH and (status.__name__, "stamp", arguments[0]) in recording.digests
                if not (is_exempt or is_stamped):
                    found.append((recording, f"{name} in {' < '.join(callers[:4])}"))
            return original(*arguments, **options)

        monkeypatch.setattr(module, name, call)

    for module, names in (LOOKS_AT_A_PATH | LOOKS_AT_THE_REST).items():
        for name in names.split():
            spy(module, name)
    return found


def test_a_scan_looks_at_the_machine_only_through_observed_functions(monkeypatch):
    """If this fails, decorate the function that it names with `observed`, or use `observations.now`."""
    repaired = save(broken())
    run("repair", repaired), codex_session(), database((FIXTURES / "healthy/pi.jsonl").read_text("utf-8").splitlines())
    files, _ = discover.find([str(FIXTURES), str(Path.home())], lambda path: path.endswith("expected.json"))
    time.sleep(CLOCK_STEP)
    with monkeypatch.context() as patch:
        found = watch_for_unobserved_calls(patch)
        with observations.Recording():
            os.path.exists("a side file")
        outcomes = list(batches.scan_files(Settings(), files, is_recorded=True))
        outlines_of(files)
    assert sum(outcome.recording.is_repeatable for outcome in outcomes) > 0.9 * len(files)
    assert "test_cache" in found.pop(0)[1]
    assert {place for recording, place in found if recording.is_repeatable} == set()
