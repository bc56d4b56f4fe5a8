"""Whether a client is using a session that a command is about to replace or move."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from .. import registry
from ..adapter.agent import Agent
from ..adapter.home import Summary
from ..core.session import Session
from ..errors import DoctorError
from ..storage.source import OpenFile, open_source
from ..system.processes import arguments_of, is_running, working_in
from ..system.writers import has_writer
from ..values import moment

QUIET_SECONDS = 15


def refuse_if_in_use(session: Session, file: OpenFile, is_ending: bool = False) -> None:
    """`is_ending` means that the client has said that it is done with the session, so fresh rows are no sign of use."""
    if (holder := session.agent.home.holder(session.path, session.id)) and holder.blocks:
        raise DoctorError(f"it is in use by {holder.who}; {holder.advice}")
    # Every fresh copy or checkout has a recent mtime, so a row must be recent too.
    now, row_times = time.time(), (moment(row.time) or 0.0 for row in session.entries[-100:])
    is_recent = abs(now - file.status.st_mtime) < QUIET_SECONDS
    if is_recent and not is_ending and any(abs(now - seconds) < QUIET_SECONDS for seconds in row_times):
        raise DoctorError(f"it is in use: written seconds ago. Quit the client and wait {QUIET_SECONDS} s")


def idle_client_notes(session: Session) -> list[str]:
    """Name a client that does not block the write, but would go on from the old history in its memory.

    Not every client records which session it has open. One that runs in the session's project, and already did when the
    file was last written, may have it open.
    """
    if holder := session.agent.home.holder(session.path, session.id):
        return [f"{holder.who} has it open: {holder.advice}"]
    if not os.path.isdir(session.project):
        return []
    return [
        f"{session.agent.name} (process {pid}) is running in this project; restart it if it has this session open"
        for pid in _clients_in(session.project, session.agent, session.path, session.id)
    ]


def user_of(session: Summary, folders: Iterable[str]) -> str:
    """The process that has the session open or may have, busy or idle; empty if there is none.

    `folders` are those in which a client that has the session open may be working.
    """
    agent = registry.agent_for(session.format)
    if holder := agent.home.holder(session.path, session.id):
        return holder.who
    with suppress(OSError, DoctorError), open_source(session.path) as source:
        if has_writer(source.file, session.path):
            return "a process that writes to its file"
    pids = (pid for folder in folders for pid in _clients_in(folder, agent, session.path, session.id))
    return next((f"{agent.name} (process {pid})" for pid in pids), "")


def _clients_in(folder: str, agent: Agent[Any], path: str, id: str) -> list[int]:
    """The agent's processes that work in the folder, and already ran when the session's file was last written."""
    program = next(iter(agent.home.resume_command(path, id)), agent.format)
    return [
        pid
        for pid in working_in(folder)
        # The first argument may be an interpreter, such as node.
        if any(os.path.splitext(os.path.basename(word))[0] == program for word in arguments_of(pid)[:2])
        and is_running(pid, wrote=path)
    ]
