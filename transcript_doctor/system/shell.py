"""Commands as text that a shell takes for exactly the given words."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Callable, Iterable, Sequence

from ..patterns import lazy_pattern
from .paths import is_foreign, local_path

IsShown = Callable[[str], bool]  # Whether a piece of text may be printed as it is.

_LITERAL_IN_POSIX = lazy_pattern(r"[A-Za-z0-9 ./_-]")
_BARE_ON_WINDOWS = lazy_pattern(r"[\w./:=+-]+")
# What PowerShell or cmd.exe obeys between double quotes. PowerShell also takes typographic quotes for quotes.
_OBEYED_ON_WINDOWS = lazy_pattern(r'["`\u201c-\u201e]|\$(?!\\|\Z)|%(?=[^\W\d])|(?<=#)#(?=\[)')


def command_line(words: Iterable[str], is_shown: IsShown) -> str:
    """One command for this system's shells. Characters that may not be shown are spelled as escapes."""
    return _line(words, is_shown, for_windows=sys.platform == "win32")


def lines_in_folder(folder: str, words: Sequence[str], is_shown: IsShown) -> list[str]:
    """The lines that run a client's command in a recorded folder, or anywhere if `folder` is empty.

    They suit the shells of the system that has the folder. The command may begin with `env NAME=VALUE`.
    """
    if is_foreign(folder) and any(map(local_path, words)):  # The command names a file here, so it runs here.
        folder = local_path(folder)
    if (sys.platform == "win32") == is_foreign(folder):
        commands = [["cd", folder], words] if folder else [words]
        return [" && ".join(_line(each, is_shown, for_windows=False) for each in commands)]
    # cmd.exe and PowerShell 5.1 share no way to join two commands, and the `cd` of cmd.exe does not change the drive.
    lines = [_line(["pushd", folder], is_shown, for_windows=True)] if folder else []
    if words[0] == "env":  # Windows has no such program, and its shells share no way to set a variable.
        name, _, value = words[1].partition("=")
        lines.append(f"$env:{name} = {_in_double_quotes(value, is_shown)}")
        words = words[2:]
    return [*lines, _line(words, is_shown, for_windows=True)]


def hook_line(words: Sequence[str]) -> str | None:
    """A command for whichever shell a client runs its hooks in. None if no one line suits them all.

    On Windows that shell may be Git Bash or PowerShell. PowerShell cannot begin a command with a quoted path, and
    Git Bash drops bare backslashes.
    """
    if sys.platform != "win32":
        return shlex.join(words)
    slashed = [word.replace("\\", "/") for word in words]
    return " ".join(slashed) if all(map(_BARE_ON_WINDOWS.fullmatch, slashed)) else None


def installed_script(name: str) -> str | None:
    """The full path of a command that was installed with this Python."""
    import sysconfig

    script = os.path.join(sysconfig.get_path("scripts"), f"{name}.exe" if sys.platform == "win32" else name)
    return script if os.path.isfile(script) else None


def split_home(path: str) -> tuple[str, str]:
    """`~/` and the rest of the path, or else nothing and the whole path. Windows' shells do not expand `~`."""
    home = os.path.join(os.path.expanduser("~"), "")
    is_at_home = sys.platform != "win32" and len(home) > 1 and os.path.isabs(home) and path.startswith(home)
    return ("~/", path.removeprefix(home)) if is_at_home else ("", path)


def _line(words: Iterable[str], is_shown: IsShown, for_windows: bool) -> str:
    if for_windows:
        return " ".join(_quoted_for_windows(word, is_shown) for word in words)
    return " ".join(home + _quoted_for_posix(rest, is_shown) for home, rest in map(split_home, words))


def _quoted_for_posix(word: str, is_shown: IsShown) -> str:
    if is_shown(word):
        # Double quotes are easier to read where they suffice, since shlex makes five characters of each apostrophe.
        return f'"{word}"' if "'" in word and set(word).isdisjoint('"$`\\!') else shlex.quote(word)
    raw = word.encode(errors="surrogateescape")
    return "$'" + "".join(chr(byte) if _LITERAL_IN_POSIX.match(chr(byte)) else f"\\x{byte:02x}" for byte in raw) + "'"


def _quoted_for_windows(word: str, is_shown: IsShown) -> str:
    return word if _BARE_ON_WINDOWS.fullmatch(word) and is_shown(word) else _in_double_quotes(word, is_shown)


def _in_double_quotes(word: str, is_shown: IsShown) -> str:
    """Double quotes suit cmd.exe, PowerShell and Git Bash alike.

    The few characters that they do not protect are spelled for PowerShell, in a way that is harmless in the other two.
    """
    obeyed = {found.start() for found in _OBEYED_ON_WINDOWS.finditer(word)}
    text = "".join(char if is_shown(char) and at not in obeyed else _spelled(char) for at, char in enumerate(word))
    # A backslash at the end of a folder's path would escape the closing quote.
    return f'"{text}."' if text.endswith("\\") else f'"{text}"'


def _spelled(char: str) -> str:
    units = char.encode("utf-16-be", "surrogatepass")
    return "".join(f"$([char]0x{units[at : at + 2].hex()})" for at in range(0, len(units), 2))
