"""Settings that device management imposes on a program, outside its ordinary files."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from pathlib import Path

from .folders import system_settings_folder

if sys.platform == "win32":
    import winreg

_PREFERENCES = "/Library/Managed Preferences"


def policy_for(*, macos_domain: str, windows_key: str = "") -> str:
    """The file on macOS, or the registry key on Windows, that holds a policy for the program. Empty if none does."""
    if sys.platform == "win32" and windows_key:
        for name in ("HKEY_LOCAL_MACHINE", "HKEY_CURRENT_USER"):
            with suppress(FileNotFoundError), winreg.OpenKey(getattr(winreg, name), windows_key):
                return f"{name}\\{windows_key}"
    folder = Path(system_settings_folder(linux=_PREFERENCES, macos=_PREFERENCES, windows=_PREFERENCES))
    files = [folder / f"{macos_domain}.plist", *folder.glob(f"*/{macos_domain}.plist")]  # for the device, or a user
    return next((str(file) for file in files if os.path.exists(file)), "")
