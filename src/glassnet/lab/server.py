"""Serving the page, and answering its calls, on this computer alone."""

import errno
import json
import os
import re
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from glassnet.errors import GlassnetError
from glassnet.lab.api import answer
from glassnet.lab.page_files import CONTENT_SECURITY_POLICY, CONTENT_TYPES, page_files

MOST_REQUEST_BYTES = 2**24
_LOOPBACK = "127.0.0.1"
# Any port will do, since one that is forwarded may have another number.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_JSON = "application/json"


class LabServer(ThreadingTCPServer):
    """Listens on loopback from when it is made. Port 0 is any free one."""

    daemon_threads = True
    request_queue_size = 64
    allow_reuse_address = os.name != "nt"  # for a restart. On Windows, it would let two servers share the port

    def __init__(self, port: int) -> None:
        if not 0 <= port <= 65535:
            raise GlassnetError(f"--port must be from 0 to 65535, not {port}")
        try:
            super().__init__((_LOOPBACK, port), _Handler)
        except OSError as error:
            cause = "is in use, perhaps by another lab" if error.errno == errno.EADDRINUSE else "cannot be used"
            raise GlassnetError(f"port {port} {cause}; name another with --port, or take any with --port 0") from None

    @property
    def address(self) -> str:
        return f"http://{_LOOPBACK}:{self.server_address[1]}/"


class _Handler(BaseHTTPRequestHandler):
    # The page makes 60 calls a second, so a connection is kept and nothing waits to fill a packet.
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # the tab was closed
            super().handle()

    def log_message(self, format: str, *arguments: object) -> None:
        """Keep no log of requests."""

    def do_GET(self) -> None:
        name = self.path.partition("?")[0].removeprefix("/") or "index.html"
        path = page_files().get(name)
        if not self._has_own_host():
            self._refuse(HTTPStatus.FORBIDDEN, "the lab answers only at the address that `glassnet lab` printed")
        elif path is None:
            self._refuse(HTTPStatus.NOT_FOUND, "the lab has no such file")
        else:
            self._send(HTTPStatus.OK, CONTENT_TYPES[path.suffix], path.read_bytes())

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not self._has_own_host() or self.headers["Origin"] != f"http://{self.headers['Host']}":
            self._refuse(HTTPStatus.FORBIDDEN, "the lab answers only its own page")
        elif self.path != "/call":
            self._refuse(HTTPStatus.NOT_FOUND, "the lab takes calls only at /call")
        elif self.headers.get_content_type() != _JSON:
            self._refuse(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "a call must be JSON")
        elif not re.fullmatch(r"[0-9]{1,20}", length):
            self._refuse(HTTPStatus.LENGTH_REQUIRED, "a call must give its length")
        elif int(length) > MOST_REQUEST_BYTES:
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "that is too much data for the lab; send less")
        else:
            request = self.rfile.read(int(length)).decode(errors="replace")
            self._send(HTTPStatus.OK, _JSON, answer(request).encode())

    def _has_own_host(self) -> bool:
        """Return False for another site's name, which its owner may have pointed at loopback."""
        return bool(_OWN_HOST.fullmatch(self.headers.get("Host", "")))

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._send(status, _JSON, json.dumps({"error": reason}).encode())

    def _send(self, status: HTTPStatus, content_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", f"{CONTENT_SECURITY_POLICY}; frame-ancestors 'self'")
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.send_header("X-Content-Type-Options", "nosniff")
        if status != HTTPStatus.OK:  # its body is unread, and must not be taken for the next request
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)
