"""Writing to a Codex rollout: the lock, the stored offsets, faults during the write, and random damage."""

import json
import os
import random
import runpy
import sys
import traceback
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest
from rollouts import (
    FORK,
    THREAD,
    call,
    compacted,
    event,
    fork,
    item,
    legacy,
    lines,
    paginated,
    reasoning,
    save,
    set_cursor,
    turn,
    user,
)
from support import ROOT, findings, names, posix_only, report, run

from transcript_doctor.agents.codex import lock
from transcript_doctor.system import files, locks

WHOLE = paginated(*turn(1), *turn(2))
ZEROED = [*WHOLE[:7], b"\0" * len(WHOLE[7]), *WHOLE[8:]]
OLD = b"".join(ZEROED)
NEW = OLD.replace(b"\0" * len(WHOLE[7]), b" " * (len(WHOLE[7]) - 1) + b"\n")
LOCK = Path(f"codex/thread-writer-locks/{THREAD}.lock")


@contextmanager
def held(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "ab") as file:
        if not locks.try_lock(file.fileno(), shared=False):
            raise BlockingIOError
        yield
        locks.unlock(file.fileno())


def texts(path):
    return [message["text"] for message in report("export", "--only", "resumed", path)["messages"]]


# The lock


def test_repair_and_undo_are_refused_while_codex_has_the_thread_loaded():
    path = save(ZEROED)
    with held(LOCK):
        result = run("repair", path)
        assert (result.exit_code, path.read_bytes()) == (2, OLD) and "in use by Codex" in result.stderr
        assert [note["note"] for note in report("show", path)["notes"]].count("open-in-client") == 1
        assert run("rescue", path).exit_code == 0
    assert (run("repair", path).exit_code, path.read_bytes()) == (0, NEW)  # the file alone is no lock
    with held(LOCK):
        assert (run("undo", path).exit_code, path.read_bytes()) == (2, NEW)
    assert (run("undo", path).exit_code, path.read_bytes()) == (0, OLD)


@pytest.mark.parametrize("name", [LOCK.name, ".coordination.lock"])
def test_codex_may_get_in_after_the_first_look(monkeypatch, name):
    monkeypatch.setattr(lock, "is_held", lambda *_: False)
    monkeypatch.setattr(lock, "_PATIENCE", 0)
    path = save(ZEROED)
    with held(LOCK.with_name(name)):
        assert (run("repair", path).exit_code, path.read_bytes()) == (2, OLD)


def test_codex_is_kept_out_of_this_thread_only_and_only_during_the_write(monkeypatch):
    def try_to_get_in(*_):
        with held(LOCK.with_name(".coordination.lock")), pytest.raises(BlockingIOError), held(LOCK):
            pass
        attempts.append("refused")

    attempts, path = [], save(ZEROED)
    monkeypatch.setattr(files, "copy_attributes", try_to_get_in)
    assert (run("repair", path).exit_code, attempts) == (0, ["refused"])
    with held(LOCK):
        pass


def test_a_loaded_thread_may_have_outgrown_what_we_read():
    path = save(WHOLE[:3])
    set_cursor(WHOLE)
    with held(LOCK):
        assert findings(path) == []
    assert findings(path) == ["3 error stale-index no-fix"]


def test_only_a_write_creates_the_lock():
    path = save(ZEROED)
    for command in (["scan"], ["show"], ["repair", "--dry-run"]):
        run(*command, path)
    assert names("codex") == ["sessions"]


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="only root can give files away")
def test_a_lock_made_by_root_belongs_to_the_folders_owner():
    path = save(ZEROED)
    os.chown("codex", 1234, 4321)
    run("repair", path)
    assert {each.stat().st_uid for each in (LOCK.parent, *LOCK.parent.iterdir())} == {1234}


def sabotaged(*args):
    """What the saboteur prints. A fork spares each of the many runs the start of a new interpreter."""
    if not (child := os.fork()):
        try:
            sys.argv = ["saboteur.py", *map(str, args)]
            sys.stdout = sys.stderr = open("printed", "w", buffering=1, encoding="utf-8")  # noqa: SIM115
            os.dup2(sys.stderr.fileno(), 2)
            runpy.run_path(str(ROOT / "tests/saboteur.py"))
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    return Path("printed").read_text("utf-8")


@pytest.mark.parametrize("action", ["fail", "interrupt", "kill"])
@posix_only("needs fork and SIGKILL")
def test_every_step_of_a_repair_can_go_wrong(action):
    outcomes = set()
    for step in count():
        path = save(ZEROED, home=f"{step}")
        set_cursor(WHOLE, home=f"{step}")
        database = Path(f"{step}/thread_history_1.sqlite")
        stored = database.read_bytes()
        if "sabotaged" not in (printed := sabotaged(action, step, "repair", path)):
            break
        outcomes.add(path.read_bytes())
        assert "Traceback" not in printed and "internal error" not in printed
        assert action == "kill" or path.read_bytes() == NEW or names(path.parent) == [path.name]
        assert (run("repair", path).exit_code, path.read_bytes(), database.read_bytes()) == (0, NEW, stored)
        assert (run("undo", path).exit_code, path.read_bytes()) == (0, OLD)
    assert outcomes == {OLD, NEW}


# Stored offsets


def test_a_fork_alone_keeps_the_rows_before_its_cut_in_place():
    data = [*WHOLE[:2], WHOLE[2][:-1], *WHOLE[3:]]
    base, path = save(data), save(fork(data[:7], *turn(3)), FORK)
    assert run("repair", base).exit_code == 0
    assert base.read_bytes().endswith(b"".join(WHOLE[4:])) and base.stat().st_size == len(b"".join(data))
    assert (findings(path), texts(path)[0]) == ([], "ask 1")


def test_junk_that_moved_the_rows_is_taken_out_and_not_blanked():
    path = save([WHOLE[0][:60] + b"\n", *WHOLE])
    set_cursor(WHOLE)
    assert (run("repair", path).exit_code, path.read_bytes()) == (0, b"".join(WHOLE))


def test_a_cut_inside_a_zeroed_block_stays_at_the_end_of_a_line():
    base = save([*WHOLE[:6], b"\0" * len(WHOLE[6] + WHOLE[7]), *WHOLE[8:]])
    path = save(fork(WHOLE[:7], *turn(3)), FORK)
    assert run("repair", base).exit_code == 0
    assert findings(path) == []


def test_a_torn_header_keeps_the_base_that_it_still_names():
    save(WHOLE)
    head, *rest = fork(WHOLE[:7], *turn(3))
    path = save([head[:-3] + b"\0\0\n", *rest], FORK)
    assert (run("repair", path).exit_code, texts(path)) == (0, ["ask 1", "answer 1", "ask 3", "answer 3"])


def test_a_header_with_little_room_gets_only_what_codex_needs():
    settings = event("thread_settings_applied", thread_settings={"model_provider_id": "relay" * 9})
    head, *rest = whole = paginated(settings, *turn(1))
    path = save([b"\0" * len(head), *rest])
    set_cursor(whole)
    assert (run("repair", path).exit_code, path.read_bytes()[len(head) :]) == (0, b"".join(rest))


def test_a_cut_is_never_set_to_the_middle_of_a_line():
    save([*WHOLE[:6], WHOLE[6][:-1]])
    assert findings(save(fork(WHOLE[:7], *turn(3)), FORK)) == ["1 error broken-base no-fix"]


def test_text_above_a_missing_header_is_not_overwritten():
    path = save([b"my notes on this thread\n", *WHOLE[1:]])
    assert [finding.split()[2] for finding in findings(path)] == ["missing-header", "torn-line"]
    run("repair", path)
    assert b"my notes on this thread\n" in path.read_bytes()


@pytest.mark.parametrize(("id", "fix"), [({}, "no"), ({"id": "msg_" + "0" * 32}, "safe")])
def test_a_row_grows_under_the_cursor_only_at_the_cost_of_its_id(id, fix):
    path = save(data := paginated(item("message", role="user", content="ask 0", **id), *turn(1)))
    set_cursor(data)
    assert findings(path) == [f"2 error invalid-record {fix}-fix"]
    run("repair", path)
    assert path.stat().st_size == len(b"".join(data))
    assert texts(path if id else report("rescue", path)["path"])[0] == "ask 0"


def test_renumbering_spares_what_a_fork_inherits():
    data = [*WHOLE[:7], *lines(*turn(2)), WHOLE[-1]]
    assert findings(base := save(data)) == ["8 error missing-ordinal safe-fix"]
    save(fork(data, *turn(3)), FORK)
    assert findings(base) == ["8 error missing-ordinal no-fix"]


# Random damage

SEEDS = range(int(os.environ.get("EXAMPLES", "150")) // 10)
ROWS = [
    *turn(1, reasoning("think", encrypted_content="c2VhbGVk"), *call()),
    compacted(user("ask 1"), user("summary"), replacement_history_metadata=[{}, {}]),
    *turn(2),
    event("thread_rolled_back", num_turns=1),
    event("thread_settings_applied", thread_settings={"cwd": "/home/dev", "model_provider_id": "openai"}),
    *turn(3, *call(output=[{"type": "input_image", "image_url": "data:,"}])),
]
DAMAGE = [  # each keeps the line's length
    lambda line: b"\0" * len(line),
    lambda line: line[:40] + b"\0" * (len(line) - 41) + b"\n",
    lambda line: line[:-1] + b" ",
    lambda line: line.replace(b"ask", b"as\xff"),
    lambda line: line.replace(b"answer", b"\\ud83d"),
]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_repair_moves_nothing_and_loses_nothing(seed):
    chance, whole = random.Random(seed), paginated(*ROWS)
    data = list(whole)
    for at in chance.sample(range(len(data) - 2), 3):
        data[at] = chance.choice(DAMAGE)(data[at])
    path, heir = save(data), save(fork(whole, *turn(4)), FORK)
    set_cursor(whole)
    printed = run("repair", "--unsafe", "--strict", path).output
    assert run("scan", path).exit_code == 0, printed
    repaired = path.read_bytes()
    assert len(repaired) == len(b"".join(whole))
    assert [line for line in set(data) & set(whole) if line.strip() not in repaired] == []
    assert texts(heir) == [*texts(path), "ask 4", "answer 4"]
    assert texts(report("rescue", path)["path"]) == texts(path)


def places(value):
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, inner in members:
        yield value, key
        yield from places(inner)


@pytest.mark.parametrize("seed", SEEDS)
def test_any_field_may_have_any_type(seed):
    chance, rows = random.Random(seed), [*ROWS, *turn(4, refusal="input[1].id invalid_encrypted_content")]
    save(WHOLE)
    records = [json.loads(line) for line in (fork(WHOLE, *rows) if seed % 2 else legacy(*rows, id=FORK))]
    spots = [*chance.sample(list(places(records[0])), 1), *chance.sample([*places(records)], 25)]
    for holder, key in spots:
        holder[key] = chance.choice([None, True, -1, 2**70, 1.5, "", "x_y", [], [None], [{}], {}, {"type": []}])
    path = save(lines(*records), FORK)
    for command in (["show"], ["export"], ["rescue", "--unsafe"], ["repair", "--unsafe", "--strict"]):
        assert "internal error" not in run(*command, path).output
