"""A server on loopback that records what a client sends to its model.

It refuses every request. That suits every API, and a client that gets no reply can run no tool, and cannot replace the
history by a summary before it sends it.
"""

from __future__ import annotations

import gzip
import json
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from ..system.signals import uninterrupted
from ..values import Record

LOOPBACK = "127.0.0.1"
REFUSAL = "transcript-doctor's mock API answers no request"

_ERROR = {"type": "invalid_request_error", "status": "INVALID_ARGUMENT", "message": REFUSAL}
_ANSWER = json.dumps({"type": "error", "error": _ERROR}).encode()


class MockApi(ThreadingTCPServer):
    """It is no `HTTPServer`, because that would ask the name service for this computer's name."""

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.url = f"http://{LOOPBACK}:{self.server_address[1]}"
        self.requests: list[Record] = []

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A body that is cut short or is not JSON is not recorded, so the run ends with no answer."""


@contextmanager
def serving() -> Iterator[MockApi]:
    with MockApi() as api:
        with uninterrupted():  # The thread inherits this, so that it never takes a signal that is being held back.
            threading.Thread(target=api.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield api
        finally:
            api.shutdown()


@contextmanager
def dead_proxy() -> Iterator[dict[str, str]]:
    """Proxy variables for a port on which nothing listens. The port is held, so that no other program can take it."""
    with socket.socket() as held:
        held.bind((LOOPBACK, 0))
        variables = dict.fromkeys(
            ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), f"http://{LOOPBACK}:{held.getsockname()[1]}"
        )
        variables["NO_PROXY"] = LOOPBACK
        yield variables | {name.lower(): value for name, value in variables.items()}


class _Handler(BaseHTTPRequestHandler):
    server: MockApi
    protocol_version = "HTTP/1.1"  # A WebSocket client takes an older answer for a fault, and tries again.

    def log_message(self, format: str, *args: Any) -> None:
        """Nothing is logged."""

    def do_GET(self) -> None:
        # A client that is told 426 gives up WebSockets at once, and sends a plain request.
        self._refuse(HTTPStatus.UPGRADE_REQUIRED if self.headers["upgrade"] else HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        is_chunked = self.headers["transfer-encoding"] == "chunked"
        raw = b"".join(self._chunks()) if is_chunked else self.rfile.read(int(self.headers["content-length"] or 0))
        body = json.loads(gzip.decompress(raw) if self.headers["content-encoding"] == "gzip" else raw)
        if isinstance(body, dict):
            self.server.requests.append(body)
        self._refuse(HTTPStatus.BAD_REQUEST)

    def _chunks(self) -> Iterator[bytes]:
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            yield self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()

    def _refuse(self, status: HTTPStatus) -> None:
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(_ANSWER)))
        self.send_header("connection", "close")
        self.end_headers()
        self.wfile.write(_ANSWER)
