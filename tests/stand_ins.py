"""Stand-in clients for the tests of `verify`, and the requests that they send."""

import json
import socket
import sys
from pathlib import Path

import pytest
from support import ROOT, write


def has_loopback():
    try:
        with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname(), 5):
            return True
    except OSError:
        return False


class StandIn:
    """A program at `path` that tells its release, and otherwise follows the plan. See `stand_in_client.py`."""

    def __init__(self, *requests, name="client", release="2.1.358", **plan):
        if requests and not has_loopback():
            pytest.skip("the loopback interface is down, so no client can reach the mock API")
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
