"""The least environment in which another program runs, with all its folders inside a scratch home."""

from __future__ import annotations

import os
import shutil
import sys

_FOLDERS = {"HOME": "", "TMPDIR": "tmp", "XDG_RUNTIME_DIR": "tmp"}
_WINDOWS_FOLDERS = {"USERPROFILE": "", "APPDATA": "Roaming", "LOCALAPPDATA": "Local", "TEMP": "tmp", "TMP": "tmp"}
_WINDOWS_NEEDS = ("SYSTEMROOT", "COMSPEC", "PATHEXT")  # Without these, no socket opens and no batch file runs.


def bare_environment(home: str) -> dict[str, str]:
    """Variables that lead into `home`, whose folders are made here, and a PATH without the user's own programs."""
    if sys.platform == "win32":
        folders = _FOLDERS | _WINDOWS_FOLDERS
        variables = {name: os.environ[name] for name in _WINDOWS_NEEDS if name in os.environ}
        programs, system = ["node", "git", "powershell"], [os.path.join(variables.get("SYSTEMROOT", ""), "System32")]
    else:
        folders, variables = _FOLDERS, {"SHELL": "/bin/sh"}
        programs, system = ["node"], ["/usr/bin", "/bin"]
    for name, folder in folders.items():
        variables[name] = os.path.normpath(os.path.join(home, folder))
        os.makedirs(variables[name], mode=0o700, exist_ok=True)
    # Many clients are scripts, which need the same Node.js that runs them for the user.
    found = [os.path.dirname(os.path.abspath(path)) for path in map(shutil.which, programs) if path]
    return variables | {"PATH": os.pathsep.join(dict.fromkeys(found + system))}
