"""`backups` lists ours, and `--prune` removes only those that hold nothing of their own."""

import json
import os
import time
from pathlib import Path

import pytest
from conversations import dumps
from homes import broken, chat, config, exchange, save
from support import findings, names, posix_only, report, run, write

DAY = 86400


def repaired(made=None, damage=lambda data: data, *flags):
    path = save(made or broken(days_ago=20))
    write(path, damage(path.read_bytes()))
    os.utime(path, (time.time() - 20 * DAY,) * 2)
    assert run("repair", path, *flags).exit_code == 0 and Path(f"{path}.1.td-backup").exists()
    return path


def pruned(*paths, age="0d"):
    """The reason for which each remaining backup was kept."""
    return [entry["kept_because"] for entry in report("backups", *paths, "--prune", age)["backups"]]


def test_each_backup_is_listed_with_its_file_and_the_time_it_was_made():
    path, other = repaired(), repaired()
    (entry,) = report("backups", path)["backups"]
    assert (entry["path"], entry["of"]) == (f"{path}.1.td-backup", str(path))
    assert entry["size"] == os.path.getsize(entry["path"]) and entry["time"] > time.strftime(
        "%Y-%m-%d", time.gmtime(time.time() - DAY)
    )
    for name in (path.stem[:8], entry["path"]):
        assert report("backups", name)["backups"] == [entry]
    other.unlink()
    assert len(report("backups", other)["backups"]) == len(report("backups", other.stem)["backups"]) == 1
    assert "2 backups" in (text := run("backups").stdout) and text.count("(gone)") == 1
    assert run("backups", "absent.jsonl").exit_code == 2


def test_age_counts_from_the_repair_and_not_from_the_session():
    path = repaired()
    assert pruned(age="10d") == [None]
    os.utime(f"{path}.1.td-undo", (time.time() - 11 * DAY,) * 2)
    assert len(report("backups", "--prune", "10d", "--dry-run")["removed"]) == 1 and len(names(path.parent)) == 3
    assert pruned(age="10d") == [] and names(path.parent) == [path.name]


@pytest.mark.parametrize("age", ["30", "6m", "-1d", "1.5d", "d", ""])
def test_a_bad_age_is_refused(age):
    assert run("backups", "--prune", age).exit_code == 2


def last_line(data):
    return data.splitlines(keepends=True)[-1]


@pytest.mark.parametrize(
    ("damage", "stays"),
    [
        (lambda data: data.replace(b"}\n{", b"}{", 1), False),
        (lambda data: data.replace(b"\n", b"\n" + b"\0" * 99, 1), False),
        (lambda data: data[:200] + b"\n" + data, False),
        (lambda data: data + b'{"type":"user","message":{"role":"user","content":"only he', True),
    ],
    ids=["glued", "nuls", "torn-and-written-again", "torn-text"],
)
def test_only_a_backup_with_text_of_its_own_stays(damage, stays):
    repaired(broken(days_ago=20), damage)
    assert pruned() == ["it holds text that the session lacks"] * stays


@pytest.mark.parametrize(
    "change",
    [lambda data: data[: -len(last_line(data))], lambda data: b"", lambda data: b"\0" * len(data)],
    ids=["turn-removed", "emptied", "wiped"],
)
def test_a_backup_stays_once_the_session_has_lost_text(change):
    path = repaired()
    write(path, change(path.read_bytes()))
    assert pruned() == ["it holds text that the session lacks"]


def test_turns_added_since_the_repair_do_not_keep_a_backup():
    path = repaired(made := broken(days_ago=20))
    exchange(made)
    write(path, path.read_bytes() + b"".join(map(dumps, made.rows[-2:])))
    assert pruned() == []


def test_a_stranded_line_stays_even_if_its_words_are_elsewhere():
    path = repaired(made := broken(days_ago=20))
    row = json.loads(path.read_bytes().splitlines()[0]) | {"uuid": made.new_id(), "parentUuid": made.tip}
    with open(f"{path}.1.td-backup", "ab") as backup:
        backup.write(dumps(row))
    assert "stranded" in pruned()[0] and "stranded-line" in findings(path)[0]


def test_of_a_deleted_session_the_newest_backup_stays():
    path = repaired()
    assert run("undo", path).exit_code == run("repair", path).exit_code == 0
    path.unlink()
    assert pruned() == ["it is the last copy"] and names(path.parent)[0].endswith(".2.td-backup")


def test_a_backup_that_someone_has_renumbered_is_still_a_last_copy():
    write("old/session.jsonl.007.td-backup", b"{}\n")
    assert pruned("old") == ["it is the last copy"]


def test_a_backup_whose_record_is_from_a_later_release_stays():
    write(f"{repaired()}.1.td-undo", '{"version": 2}')
    assert pruned() == ["its undo record cannot be read"]


@posix_only("Windows does not tell a writer from a reader")
def test_a_backup_that_a_client_still_writes_to_stays():
    with open(f"{repaired()}.1.td-backup", "ab"):
        assert pruned() == ["a client still has it open"]


def test_a_later_repair_can_be_undone_after_pruning():
    path = repaired()
    assert pruned() == [] and run("undo", path).exit_code == 2
    before = write(path, path.read_bytes().replace(b"}\n{", b"}{", 1)).read_bytes()
    os.utime(path, (time.time() - DAY,) * 2)
    assert run("repair", path).exit_code == run("undo", path).exit_code == 0 and path.read_bytes() == before


def test_backups_of_settings_are_listed_and_pruned():
    save(chat())
    path = write(config() / "settings.json", '{"cleanupPeriodDays": 5}')
    assert run("keep").exit_code == 0
    assert [entry["of"] for entry in report("backups")["backups"]] == [str(path)]
    assert pruned() == [] and names(config()) == ["projects", "settings.json"]
