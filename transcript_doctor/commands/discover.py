"""Which files to look at."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator

from .results import Failure

_SUFFIXES = (".jsonl", ".json", ".jsonl.zst", ".sqlite")
_NEVER_ENTERED = (".git", "node_modules")


def may_be_transcript(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES)


def default_paths() -> list[str]:
    """`~/.sessions` and the agents' own session folders, where they exist."""
    from glob import escape, glob

    def root(variable: str, default: str) -> str:
        return os.path.expanduser(os.environ.get(variable) or default)

    pi, codex = root("PI_CODING_AGENT_DIR", "~/.pi/agent"), root("CODEX_HOME", "~/.codex")
    # Not the whole of OpenClaw's folder, which holds credentials.
    openclaw = os.path.join(escape(root("OPENCLAW_STATE_DIR", "~/.openclaw")), "agents", "*")
    paths = [
        os.path.expanduser("~/.sessions"),
        os.path.join(root("CLAUDE_CONFIG_DIR", "~/.claude"), "projects"),
        root("PI_CODING_AGENT_SESSION_DIR", os.path.join(pi, "sessions")),
        *sorted(glob(os.path.join(openclaw, "sessions"))),
        *sorted(glob(os.path.join(openclaw, "agent", "openclaw-agent.sqlite"))),
        os.path.join(root("XDG_DATA_HOME", "~/.local/share"), "tunacode", "sessions"),
        os.path.join(codex, "sessions"),
        os.path.join(codex, "archived_sessions"),
    ]
    return [path for path in paths if os.path.exists(path)]


def find(
    paths: Iterable[str], excluded: Callable[[str], bool], wanted: Callable[[str], object] = may_be_transcript
) -> tuple[list[str], list[Failure]]:
    """The named files, and the wanted ones in the named folders: each once, however many links lead to it."""
    files: dict[str, str] = {}
    failures: list[Failure] = []
    entered: set[str] = set()
    for path in paths:
        found = (
            _walk(path, excluded, wanted, entered, failures)
            if os.path.isdir(path)
            else [(os.path.realpath(path), path)]
        )
        for real, file in found:
            if not excluded(file):
                files.setdefault(real, file)
    return list(files.values()), failures


def _walk(
    top: str,
    excluded: Callable[[str], bool],
    wanted: Callable[[str], object],
    entered: set[str],
    failures: list[Failure],
) -> Iterator[tuple[str, str]]:
    pending = [top]
    while pending:
        folder = pending.pop()
        if (real := os.path.realpath(folder)) in entered or excluded(folder):
            continue
        entered.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            failures.append(Failure(folder, error.strerror or "cannot be read"))
            continue
        folders = []
        for entry in entries:
            path = entry.name if folder == "." else entry.path
            # Unlike the entry's own methods, those of os.path do not raise on a symlink loop.
            if os.path.isdir(path) if entry.is_symlink() else entry.is_dir():
                folders += [path] * (entry.name not in _NEVER_ENTERED)
            elif wanted(entry.name):
                if not entry.is_symlink() and entry.is_file():
                    yield real + os.sep + entry.name, path
                elif os.path.isfile(path):
                    yield os.path.realpath(path), path
        pending += reversed(folders)
