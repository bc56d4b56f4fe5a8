"""Sessions where Claude Code keeps them, in the scratch home."""

import json
import os
import re
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from random import Random

from conversations import MARKER, Chat, dumps
from support import report, write

seeds = count()


def config():
    return Path.home() / ".claude"


def chat(days_ago=1.0, turns=2):
    made = Chat(Random(next(seeds)), "2.1.358")
    made.clock = datetime.now(UTC) - timedelta(days=days_ago)
    for _ in range(turns):
        exchange(made)
    return made


def exchange(made, words=""):
    made.user(f"{made.marker('U')} {words}".strip())
    return made.say(made.marker("A"))


def broken(days_ago=1.0):
    """Two turns are cut off from the third."""
    made = chat(days_ago)
    made.tip, made.clock = made.new_id(), made.clock + timedelta(seconds=60)
    exchange(made)
    return made


def save(made, name=None, project=None, title=None, **fields):
    project = str(project or Path.cwd())
    rows = [row | {"cwd": project, **fields} if isinstance(row, dict) and "uuid" in row else row for row in made.rows]
    rows += [{"type": "custom-title", "customTitle": title, "sessionId": made.session}] if title else []
    folder = config() / "projects" / re.sub(r"[^A-Za-z0-9]", "-", project)
    path = write(folder / (name or f"{made.session}.jsonl"), b"".join(map(dumps, rows)))
    os.utime(path, (made.clock.timestamp(),) * 2)
    return path


def open_in_client(made, status, **fields):
    entry = {"pid": os.getpid(), "sessionId": made.session, "status": status, "version": "2.1.358", **fields}
    write(config() / f"sessions/{os.getpid()}.json", json.dumps(entry))


def remember(made, *prompts, **fields):
    place = {"timestamp": int(made.clock.timestamp() * 1000), "project": str(Path.cwd()), "sessionId": made.session}
    write(config() / "history.jsonl", b"".join(dumps({"display": text, **place, **fields}) for text in prompts))


def notes(name):
    return {note["note"] for note in report("show", name)["notes"]}


def exported(name, *flags):
    return report("export", name, *flags)["messages"]


def markers(name, only="resumed"):
    return MARKER.findall(" ".join(message["text"] for message in exported(name, "--only", only)))
