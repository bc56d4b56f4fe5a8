"""A project's session for each agent that `move` serves, laid out as its client does, in the scratch home."""

import json
import os
import re
from hashlib import sha256
from pathlib import Path

import chats
import pi_rows
from conversations import dumps
from homes import chat, remember, save
from support import FIXTURES, report, write

LONG_AGO = 1_780_000_000


def dashed(project):
    return re.sub("[^A-Za-z0-9]", "-", str(project))


def claude(project):
    path = save(made := chat(), project=project)
    write(path.with_suffix("") / "tool-results/r1.txt", "long output")
    write(path.parent / "memory/MEMORY.md", "what it has learnt")
    remember(made, "a prompt", project=str(project))
    return path


def pi(project, id="s"):
    folder = "--" + re.sub(r"[/\\:]", "-", str(project).removeprefix("/")) + "--"
    rows = [pi_rows.HEADER | {"cwd": str(project), "id": id}, *pi_rows.talk()[1:]]
    return write(Path.home() / ".pi/agent/sessions" / folder / f"2026_{id}.jsonl", b"".join(map(dumps, rows)))


def qwen(project):
    recorded = os.path.normcase(project)
    folder = Path.home() / ".qwen/projects" / dashed(recorded)
    write(folder / f"chats/{chats.SESSION}.runtime.json", json.dumps({"work_dir": str(project)}))
    write(folder / f"subagents/{chats.SESSION}/agent-1.meta", "a subagent")
    write(Path.home() / ".qwen/tmp" / sha256(recorded.encode()).hexdigest() / "logs.json", '["a prompt"]')
    return write(folder / f"chats/{chats.SESSION}.jsonl", chats.Qwen(str(project)).turn().turn().bytes())


def gemini_folder(project, name):
    top, recorded = Path.home() / ".gemini", os.path.normcase(project)
    for kind in ("tmp", "history"):
        write(top / kind / name / ".project_root", recorded)
    registry = top / "projects.json"
    known = json.loads(registry.read_bytes())["projects"] if registry.exists() else {}
    write(registry, json.dumps({"projects": known | {recorded: name}}, indent=2))
    return top / "tmp" / name


def gemini(project):
    write((folder := gemini_folder(project, "kiln")) / "memory/GEMINI.md", "what it has learnt")
    return chats.Gemini().turn().turn().save(folder.parents[2])


def copilot(project):
    path = chats.Copilot(str(project)).turn().turn().save(Path.home())
    write(path.with_name("workspace.yaml"), f"name: Café\r\ncwd: {project}\r\ngit_root: {project} # the top\r\n")
    return path


def tunacode(project):
    id = sha256(str(project).encode()).hexdigest()[:16]
    document = json.loads((FIXTURES / "healthy/tunacode.json").read_bytes())
    document |= {"project_id": id, "working_directory": str(project)}
    return write(Path(os.environ["XDG_DATA_HOME"], f"tunacode/sessions/{id}_a41.json"), json.dumps(document, indent=2))


AGENTS = [claude, pi, qwen, gemini, copilot, tunacode]


def with_repair(path):
    """Damage a log and repair it, so that it has a backup and an undo record. Returns what `undo` must keep."""
    damage = b"\0" * 24
    head, newline, last = path.read_bytes().rstrip().rpartition(b"\n")
    write(path, head + newline + damage + last + b"\n")
    os.utime(path, (LONG_AGO, LONG_AGO))
    assert report("repair", path, "--strict")["summary"]["repaired"] == 1
    return damage


def files():
    """The content of every file in the scratch home."""
    return {path: path.read_bytes() for path in Path.home().rglob("*") if path.is_file()}


def listed(project):
    return report("list", "--project", project)["sessions"]


def folders():
    """The path of a project that is gone, and a folder that it has become."""
    (new := Path("src/Shop é").resolve()).mkdir(parents=True)
    return Path("code/store").resolve(), new
