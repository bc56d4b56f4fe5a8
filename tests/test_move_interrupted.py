"""`move` is killed, or meets a full disk, at each call that changes the disk. Nothing is lost, and it can go on."""

import errno
import os
import shutil
from itertools import count
from pathlib import Path

import pytest
from projects import AGENTS, claude, files, folders, gemini, gemini_folder, pi, with_repair
from support import posix_only, run

from transcript_doctor.storage.listing import TEMPORARY_PREFIX

KILLED = 137
CHANGES = ("rename", "replace", "link", "unlink", "mkdir", "rmdir", "utime")


def before_each_change(patch, action):
    """Call `action` with the number of the change, counted from 0."""
    numbers = count()

    def wrapped(function):
        def call(*args, **kwargs):
            action(next(numbers))
            return function(*args, **kwargs)

        return call

    for name in CHANGES:
        patch.setattr(os, name, wrapped(getattr(os, name)))


def kill_at(step, *arguments):
    """Returns whether the command got as far as that step. As with SIGKILL, it can clean nothing up."""
    if not (pid := os.fork()):
        try:
            before_each_change(pytest.MonkeyPatch(), lambda number: number == step and os._exit(KILLED))
            run(*arguments)
        finally:
            os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == KILLED


def fail_at(step, *arguments):
    failed = []

    def fail(number):
        if number == step:
            failed.append(number)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.MonkeyPatch.context() as patch:
        before_each_change(patch, fail)
        assert "internal error" not in run(*arguments).stderr
    return bool(failed)


def lasting_files():
    """All files, less the temporary ones and the extra name that a log has while it is replaced."""
    interim = (TEMPORARY_PREFIX, "history.jsonl.")
    return {path: data for path, data in files().items() if not path.name.startswith(interim)}


def kind_of(path):
    """The part of a file's name that a move keeps."""
    return path.name.rpartition("_")[2]


def check_every_step(interrupt, old, new):
    home = Path.home()
    shutil.copytree(home, "start")
    before = lasting_files()
    assert run("move", old, new).exit_code == 0
    finished = lasting_files()
    edited = {kind_of(path): data for path, data in finished.items() if data not in before.values()}
    for step in count():
        shutil.rmtree(home)
        shutil.copytree("start", home)
        if not interrupt(step, "move", old, new):
            break
        present = set(lasting_files().values())
        assert [path for path, data in before.items() if not {data, edited.get(kind_of(path))} & present] == [], step
        assert run("move", old, new).exit_code == 0 and lasting_files() == finished, step
    assert step >= 2


def gemini_in_both(old):
    gemini_folder(old.parents[1] / "src/Shop é", "shop")
    return gemini(old)


@pytest.fixture(autouse=True)
def no_syncing(monkeypatch):
    """Syncing guards against a power cut, which these tests do not stage, and it is slow."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@posix_only("Windows cannot fork, and a new process for each step would be too slow")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("agent", [*AGENTS, gemini_in_both])
def test_a_kill_at_any_step_loses_nothing_and_a_second_run_finishes(agent):
    old, new = folders()
    path = agent(old)
    if agent in (claude, pi):
        with_repair(path)
    check_every_step(kill_at, old, new)


@pytest.mark.parametrize("agent", [claude, pi])
def test_a_full_disk_at_any_step_of_a_move_to_another_file_system_loses_nothing(agent, monkeypatch):
    def rename(source, target, rename=os.rename):
        if os.path.dirname(source) != os.path.dirname(target):
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
        rename(source, target)

    old, new = folders()
    agent(old)
    monkeypatch.setattr(os, "rename", rename)
    check_every_step(fail_at, old, new)
