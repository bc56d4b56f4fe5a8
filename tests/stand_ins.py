"""Stand-in clients for the tests of `verify`, and the requests that they send."""

import json
import sys
from pathlib import Path

from support import ROOT, write


class StandIn:
    """A program at `path` that tells its release, and otherwise follows the plan. See `stand_in_client.py`."""

    def __init__(self, *requests, name="client", release="2.1.358", **plan):
        self._plan = write(Path("stand-in", f"{name}.json").absolute(), json.dumps({"requests": requests, **plan}))
        start = f'"{sys.executable}" -S "{ROOT / "tests/stand_in_client.py"}" "{self._plan}"'
        if sys.platform == "win32":
            script = f'@if "%1"=="--version" (echo {release} & exit /b 0)\r\n@{start} %*\r\n'
            self.path = write(self._plan.with_suffix(".cmd"), script)
        else:
            script = f'#!/bin/sh\n[ "$1" = --version ] && echo "client {release}" && exit\nexec {start} "$@"\n'
            self.path = write(self._plan.with_suffix(""), script)
            self.path.chmod(0o755)

    @property
    def has_run(self):
        return Path(f"{self._plan}.seen").exists()

    @property
    def seen(self):
        return json.loads(Path(f"{self._plan}.seen").read_text("utf-8"))


def turn(*messages):
    """A request to the Messages API that sends these messages, and then the prompt that `verify` gave."""
    return {"tools": [{"name": "Read"}], "messages": [*messages, {"role": "user", "content": "PROMPT"}]}


def messages_of(rows):
    return [row["message"] for row in rows if "message" in row]
