"""The hooks that several clients share: `SessionStart` and `SessionEnd`, each with a list of groups of commands."""

from __future__ import annotations

import os
import re
import shlex
from abc import abstractmethod
from collections.abc import Sequence
from glob import escape, glob
from typing import TYPE_CHECKING

from ..errors import DoctorError
from ..system.shell import hook_line
from ..values import UUID_PATTERN, Record, array, dig, string
from .hook import Hook, HookEvent

if TYPE_CHECKING:
    from ..storage.settings_text import SettingsText

START, END = "SessionStart", "SessionEnd"
TIMEOUT = 120  # seconds

_NOT_FROM_THE_FILE = ("startup", "clear", "compact")
# One word of a shell: it holds no operator, and nothing that the shell would run.
_WORD = r"""(?:'[^']*'|"[^"$`]*"|[^\s'"`$;&|<>()])+"""
_HOOK_CALL = re.compile(
    rf"(?:& )?(?P<program>{_WORD})(?P<module> (?:-P )?-m transcript_doctor)? hook(?: --repair| --agent[ =][\w-]+)*"
)
_OUR_SCRIPT = re.compile(r"""(?:^|[/\\'"])transcript-doctor(?:\.exe)?['"]?$""", re.IGNORECASE)


class GroupedHook(Hook):
    def event(self, given: Record) -> HookEvent | None:
        name = given.get("hook_event_name")
        if name not in (START, END) or given.get("source") in _NOT_FROM_THE_FILE:
            return None
        path, id = os.path.expanduser(string(given.get("transcript_path"))), string(given.get("session_id"))
        path = self.session_file(path, id if UUID_PATTERN.fullmatch(id) else "")
        return HookEvent(name == START, path) if path else None

    def session_file(self, given_path: str, id: str) -> str:
        """The file that the client has loaded; empty if there is none."""
        if os.path.isfile(given_path):
            return given_path
        return max(files_matching(*self.pattern_for(id)), key=os.path.getmtime, default="") if id else ""

    @abstractmethod
    def pattern_for(self, id: str) -> tuple[str, str]:
        """A folder, and the glob pattern that finds the session with this id below the folder."""

    def handler(self, command: Sequence[str]) -> Record:
        """The entry in the settings that runs the command."""
        return {"type": "command", "command": required_line(command), "timeout": TIMEOUT}

    def configure(self, settings: SettingsText, command: Sequence[str], at_end: bool) -> None:
        hooks = settings.values().get("hooks", {})
        if not isinstance(hooks, dict) or not all(isinstance(hooks.get(event, []), list) for event in (START, END)):
            raise DoctorError("its `hooks` must be an object of lists")
        for event in (START, END):
            wanted = [self.handler(command)] if command and (at_end or event == START) else []
            groups = hooks.get(event, [])
            if [each for group in groups for each in array(dig(group, "hooks")) if _is_ours(each)] != wanted:
                _replace_ours(settings, event, wanted)
        if hooks and not settings.values()["hooks"]:
            settings.remove(("hooks",))


def files_matching(folder: str, pattern: str) -> list[str]:
    return [path for path in glob(os.path.join(escape(folder), pattern)) if os.path.isfile(path)]


def required_line(command: Sequence[str]) -> str:
    if not (line := hook_line(command)):
        raise DoctorError(f"the client's shell may misread the path {command[0]}; install to a path without spaces")
    return line


def _replace_ours(settings: SettingsText, event: str, wanted: list[Record]) -> None:
    groups = array(dig(settings.values(), "hooks", event))
    if wanted:
        settings.append(("hooks", event), {"hooks": wanted})
    for number, group in reversed(list(enumerate(groups))):
        handlers = array(dig(group, "hooks"))
        ours = [index for index, handler in enumerate(handlers) if _is_ours(handler)]
        if ours and len(ours) == len(handlers):
            settings.remove(("hooks", event, number))
        else:
            for index in reversed(ours):
                settings.remove(("hooks", event, number, "hooks", index))
    if not settings.values()["hooks"][event]:
        settings.remove(("hooks", event))


def _is_ours(handler: object) -> bool:
    """Whether the handler calls our hook and does nothing else. Any longer command is the user's own, and stays."""
    command, arguments = string(dig(handler, "command")), array(dig(handler, "args"))
    call = _HOOK_CALL.fullmatch(shlex.join([command, *map(str, arguments)]) if arguments else command)
    return bool(call and (call["module"] or _OUR_SCRIPT.search(call["program"])))
