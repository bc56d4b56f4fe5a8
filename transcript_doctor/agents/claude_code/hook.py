"""Claude Code's `SessionStart` and `SessionEnd` hooks."""

from __future__ import annotations

import json
import os
import re
import shlex
from codecs import BOM_UTF8
from collections.abc import Sequence
from typing import Any

from ...adapter.hook import Hook, HookEvent
from ...errors import DoctorError
from ...storage import splice
from ...system.shell import hook_line
from ...values import Record, array, dig, string
from .behaviours import NEWEST_RUN
from .home import config_folder, name_of, processes_with

_START, _END = "SessionStart", "SessionEnd"
_NOT_FROM_THE_FILE = ("startup", "clear", "compact")
_SECONDS = 120  # without a timeout, the client cancels a hook at exit after about a second
# One word of a shell: it holds no operator, and nothing that the shell would run.
_WORD = r"""(?:'[^']*'|"[^"$`]*"|[^\s'"`$;&|<>()])+"""
_HOOK_CALL = re.compile(rf"(?:& )?(?P<program>{_WORD})(?P<module> (?:-P )?-m transcript_doctor)? hook(?: --repair)?")
_OUR_SCRIPT = re.compile(r"""(?:^|[/\\'"])transcript-doctor(?:\.exe)?['"]?$""", re.IGNORECASE)


class ClaudeHook(Hook):
    def event(self, given: Record) -> HookEvent | None:
        name, path = given.get("hook_event_name"), os.path.expanduser(string(given.get("transcript_path")))
        if name not in (_START, _END) or given.get("source") in _NOT_FROM_THE_FILE or not os.path.isfile(path):
            return None
        versions = (string(entry.get("version")) for entry in processes_with(path))
        version = next((each for each in versions if re.fullmatch(r"\d+(?:\.\d+)+", each)), NEWEST_RUN)
        return HookEvent(name == _START, path, version, f"/resume {name_of(path)}")

    def tell(self, message: str) -> Record:
        return {"systemMessage": message}

    def settings_path(self) -> str:
        return os.path.join(config_folder(), "settings.json")

    def configured(self, settings: bytes, command: Sequence[str], at_end: bool) -> bytes:
        settings = settings if settings.removeprefix(BOM_UTF8).strip() else b"{}\n"
        old = _hooks_in(settings)
        hooks = dict(old)
        for event in (_START, _END):
            groups = [kept for group in old.get(event, []) if (kept := _without_ours(group)) is not None]
            if command and (at_end or event == _START):
                groups.append({"hooks": [{"type": "command", **_call(command), "timeout": _SECONDS}]})
            if groups:
                hooks[event] = groups
            elif old.get(event):
                del hooks[event]
        return settings if hooks == old else _with_hooks(settings, hooks)


def _call(command: Sequence[str]) -> Record:
    """With `args` the client uses no shell. Releases before 2.1.139 lack that field, so a plain line is preferred."""
    line = hook_line(command)
    return {"command": line} if line else {"command": command[0], "args": list(command[1:])}


def _hooks_in(settings: bytes) -> Record:
    try:
        document = json.loads(settings.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise DoctorError(f"it is not valid JSON ({error})") from None
    hooks = document.get("hooks", {}) if isinstance(document, dict) else None
    if not isinstance(hooks, dict) or not all(isinstance(hooks.get(event, []), list) for event in (_START, _END)):
        raise DoctorError("it must be an object, and its `hooks` an object of lists")
    return hooks


def _without_ours(group: Any) -> Any:
    """None if the group held only ours."""
    hooks = array(dig(group, "hooks"))
    others = [hook for hook in hooks if not _is_ours(hook)]
    return group if others == hooks else {**group, "hooks": others} if others else None


def _is_ours(hook: object) -> bool:
    """Whether the hook calls ours and does nothing else. Any longer command is the user's own, and stays."""
    command, arguments = string(dig(hook, "command")), array(dig(hook, "args"))
    call = _HOOK_CALL.fullmatch(shlex.join([command, *map(str, arguments)]) if arguments else command)
    return bool(call and (call["module"] or _OUR_SCRIPT.search(call["program"])))


def _with_hooks(settings: bytes, hooks: Record) -> bytes:
    """Only the bytes of `hooks` change."""
    if not hooks:
        return splice.remove(settings, (), {"hooks"})
    text = json.dumps(hooks, indent=2, ensure_ascii=False).encode(errors="backslashreplace")
    if not (present := list(splice.members(settings, settings.find(b"{")))):
        return b'{\n  "hooks": ' + text.replace(b"\n", b"\n  ") + b"\n}\n"
    if not (place := splice.locate(settings, ("hooks",))):
        return splice.append(settings, (), b'"hooks": ' + text)
    before = settings[: present[0].start]
    return settings[: place.value_start] + text.replace(b"\n", before[len(before.rstrip()) :]) + settings[place.end :]


HOOK = ClaudeHook()
