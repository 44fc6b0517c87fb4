"""A real `vaultpipe mcp --http` on loopback with a home of its own, and a line to it that can fail."""

import os
import re
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress

from tests.conftest import PROGRAM


@contextmanager
def serving_vault(vault, *options):
    """Gives its address and its token."""
    command = [PROGRAM, "--vault", vault.root, "mcp", "--http", "--port", "0", *options]
    environment = os.environ | {
        "HOME": str(vault.root.parent / "box"),
        "VAULTPIPE_HOME": str(vault.local.state.parents[1]),
    }
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            url = re.search(r"https?://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            yield url, (vault.local.state / "mcp-token").read_text().strip()
        finally:
            server.terminate()
        assert "Traceback" not in (complaints := server.stderr.read()), complaints


def become_client(monkeypatch, home):
    """From here on, commands run as on a machine that has no vault."""
    monkeypatch.setenv("VAULTPIPE_HOME", str(home / "client"))
    monkeypatch.delenv("VAULTPIPE_VAULT")


class Line(socketserver.ThreadingTCPServer):
    """Passes bytes on, as an SSH tunnel does. `fault` is `hangs up`, `silent`, `loses replies`, or bytes to answer."""

    daemon_threads = True

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _Passing)
        self.far_port = int(url.rpartition(":")[2])
        self.url = f"{url.rpartition(':')[0]}:{self.server_address[1]}"
        self.fault, self.calls, self.carried = None, 0, bytearray()


@contextmanager
def line_to(url):
    with Line(url) as line:
        threading.Thread(target=line.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield line
        finally:
            line.shutdown()


class _Passing(socketserver.BaseRequestHandler):
    def handle(self):
        line, near = self.server, self.request
        line.calls += 1
        if line.fault == "hangs up":
            return
        with suppress(OSError):
            if line.fault == "silent" or isinstance(line.fault, bytes):
                near.recv(1 << 16)
                near.sendall(b"" if line.fault == "silent" else line.fault)
                while near.recv(1 << 16):
                    pass
                return
            with socket.create_connection(("127.0.0.1", line.far_port)) as far:
                threading.Thread(target=self._send, args=[far], daemon=True).start()
                while (data := far.recv(1 << 16)) and line.fault != "loses replies":
                    near.sendall(data)

    def _send(self, far):
        with suppress(OSError):
            while data := self.request.recv(1 << 16):
                self.server.carried += data
                far.sendall(data)
            far.shutdown(socket.SHUT_RDWR)
