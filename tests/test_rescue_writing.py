"""A rescue writes all of its files or none, and takes nothing away from the client."""

import errno
import json
import os
import shutil
from itertools import count
from pathlib import Path

import pytest
from chats import Copilot, Gemini
from pi_rows import lines, talk
from support import BROKEN, names, report, run, write

from transcript_doctor.checking import rescuing
from transcript_doctor.system import files

KEY = "agent:main:main"
root_only = pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="only root can give files away")


def openclaw_session():
    path = write("agents/main/sessions/s.jsonl", lines(talk()))
    write(path.with_name("sessions.json"), json.dumps({KEY: {"sessionId": "s"}}))
    return path


def gateway_sets(key, id):
    index = Path("agents/main/sessions/sessions.json")
    index.write_text(json.dumps(json.loads(index.read_text("utf-8")) | {key: {"sessionId": id}}), "utf-8")


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def gemini_session():
    return Gemini().turn().save()


def copilot_session():
    return Copilot().turn().save()


@pytest.mark.parametrize("make", [openclaw_session, gemini_session, copilot_session])
def test_a_rescue_that_fails_at_any_step_leaves_nothing_behind(monkeypatch, make):
    def sync_until_the_disk_is_full(_):
        if next(countdown) == 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = make()
    os.mkdir("moved")
    before = everything()
    monkeypatch.setattr(files, "sync_file", sync_until_the_disk_is_full)
    for failing in count():
        countdown = count(failing, -1)
        if (result := run("rescue", path, "--project", "moved")).exit_code == 0:
            break
        assert (result.exit_code, everything()) == (2, before)
        assert "no session was written" in result.stderr and "`rescue`" not in result.stderr
    assert failing >= 2


@pytest.mark.parametrize(("module", "step"), [(rescuing, "require_proof"), (shutil, "copystat")])
def test_an_entry_that_the_gateway_adds_meanwhile_stays(monkeypatch, module, step):
    path, original, pending = openclaw_session(), getattr(module, step), ["agent:main:new"]

    def with_the_gateway_at_work(*arguments):
        original(*arguments)
        while pending:
            gateway_sets(pending.pop(), "new")

    monkeypatch.setattr(module, step, with_the_gateway_at_work)
    id = report("rescue", path)["session"]
    entries = json.loads(path.with_name("sessions.json").read_text("utf-8"))
    assert [entry["sessionId"] for entry in entries.values()] == ["s", "new", id]


def test_a_key_that_has_just_gone_to_another_session_is_not_taken(monkeypatch):
    path = openclaw_session()
    monkeypatch.setattr(rescuing, "require_proof", lambda *_: gateway_sets(KEY, "new"))
    assert (run("rescue", "--unsafe", path).exit_code, names(path.parent)) == (2, ["s.jsonl", "sessions.json"])
    assert json.loads(path.with_name("sessions.json").read_text("utf-8")) == {KEY: {"sessionId": "new"}}


@root_only
@pytest.mark.parametrize("make", [openclaw_session, gemini_session, copilot_session])
def test_all_that_root_creates_belongs_to_the_folders_owner(make):
    path = make()
    os.mkdir("moved")
    before = everything()
    for each in before:
        os.chown(each, 1234, 4321)
    assert run("rescue", path, "--project", "moved").exit_code == 0
    assert {(each.stat().st_uid, each.stat().st_gid) for each in everything().keys() - before} == {(1234, 4321)}


@root_only
def test_the_owner_can_read_the_undo_record_of_a_repair_by_root():
    path = write("session.jsonl", BROKEN.original)
    os.chown(path, 1234, 4321)
    run("repair", path)
    assert os.stat(f"{path}.1.td-undo").st_uid == 1234
