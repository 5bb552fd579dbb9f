"""Servers on loopback, for as long as a block lasts."""

import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import quote


class PlainHost(SimpleHTTPRequestHandler):
    """Knows only the commonest types, as an old host does."""

    def guess_type(self, path):
        types = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
        return types.get(path.rpartition(".")[2], "application/octet-stream")

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *arguments):
        pass


@contextmanager
def running(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def hosting(folder, host=PlainHost):
    """Yield the address of a folder, which is below the host's root."""
    server = ThreadingTCPServer(("127.0.0.1", 0), partial(host, directory=folder.parent))
    server.daemon_threads = True
    with running(server):
        yield f"http://127.0.0.1:{server.server_address[1]}/{quote(folder.name)}/"
