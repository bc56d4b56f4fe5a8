import os
import shutil
import sys
from itertools import count

import homes
import pytest
from hypothesis import HealthCheck, settings

from transcript_doctor.storage import store
from transcript_doctor.system.folders import CACHE_VARIABLE, SYSTEM_ROOT_VARIABLE

OVERRIDES = (
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_HOME",
    "CODEX_SQLITE_HOME",
    "CODEX_THREAD_ID",
    "COPILOT_HOME",
    "GEMINI_CLI_HOME",
    "QWEN_HOME",
    "QWEN_RUNTIME_DIR",
    "OPENCLAW_HOME",
    "OPENCODE_DB",
    "OPENCLAW_CONFIG_PATH",
    "OPENCLAW_PROFILE",
    "TRANSCRIPT_DOCTOR_DEBUG",
    "OPENCLAW_STATE_DIR",
    "PI_CODING_AGENT_DIR",
    "PI_CODING_AGENT_SESSION_DIR",
    "CLAUDE_CODE_PROJECT_DIR_NAME",
    "GEMINI_CLI_SYSTEM_DEFAULTS_PATH",
    "GEMINI_CLI_SYSTEM_SETTINGS_PATH",
    "FORCE_COLOR",
    "NO_COLOR",
    "COLUMNS",
)
TOOLS = ("bash", "cat", "env", "git", "head", "lsof", "sh", "sleep", "transcript-doctor")
FOLDERS_IN_HOME = {
    "HOME": "",
    "USERPROFILE": "",
    "APPDATA": "AppData/Roaming",
    "LOCALAPPDATA": "AppData/Local",
    "XDG_CACHE_HOME": ".cache",
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "XDG_RUNTIME_DIR": ".run",
}

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", "150")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def path_without_clients(tmp_path_factory):
    """A value for PATH that leads only to the few tools that tests run, so that `verify` can find no real client."""
    if sys.platform == "win32":
        return os.path.join(os.environ["SYSTEMROOT"], "System32")
    folder = tmp_path_factory.mktemp("tools")
    for name in TOOLS:
        if found := shutil.which(name):
            (folder / name).symlink_to(os.path.abspath(found))
    return str(folder)


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch, path_without_clients):
    """The default folders are where real agents keep their files, so no test may see the real ones."""
    monkeypatch.setenv("PATH", path_without_clients)
    home = tmp_path / "home"
    home.mkdir()
    # These are environment variables so that spawned processes get them too.
    for name, folder in FOLDERS_IN_HOME.items():
        monkeypatch.setenv(name, str(home / folder))
    for name in (SYSTEM_ROOT_VARIABLE, "XDG_CONFIG_DIRS", "XDG_DATA_DIRS"):
        monkeypatch.setenv(name, str(tmp_path / "system"))
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "cache"))  # Windows takes the usual one from no variable.
    for name in OVERRIDES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TZ", "UTC")
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr(store, "_GRACE", 0.001)
    return home


@pytest.fixture(autouse=True)
def same_sessions_in_any_order(monkeypatch):
    """Each generated session takes the next seed, so a test must not depend on the tests that ran before it."""
    monkeypatch.setattr(homes, "seeds", count())
