import http.server
import threading

import pytest

from data_prep.plumbing import downloads


class Server(http.server.ThreadingHTTPServer):
    """Answers a path with its next `replies` (bytes or a status), then from `folder`, and else with 404."""

    class CutOff(bytes):
        """A reply whose connection drops half-way."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies, self.folder, self.asked = {}, None, []

    def reply(self, path):
        self.asked.append(path)
        if self.replies.get(path):
            return self.replies[path].pop(0)
        if self.folder and (self.folder / path[1:]).is_file():
            return (self.folder / path[1:]).read_bytes()
        return 404


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        reply = self.server.reply(self.path)
        if isinstance(reply, int):
            return self.send_error(reply)
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply[: len(reply) // 2] if isinstance(reply, Server.CutOff) else reply)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(downloads, "PAUSES", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
