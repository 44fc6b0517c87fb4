"""A vault on another machine, as a client sees it: its address, its token, and the turns that wait for it.

Hooks use this, so it keeps to the standard library, which also follows no redirect and reads no proxy variable.
"""

import json
import os
import re
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.services.reaching import Outage, is_loopback
from pipeline.text.encoding import fingerprint
from pipeline.vault import files
from pipeline.vault.errors import VaultError, reason_of
from pipeline.vault.machine import app_folders

if TYPE_CHECKING:
    from http.client import HTTPConnection

FOLDER_HEADER = "Vaultpipe-Folder"

_CONNECT_SECONDS = 1.5
_ANSWER_SECONDS = 3
_DELIVERY_SECONDS = 2
_LONGEST_ANSWER = 1 << 22
_ADDRESS = r"(https?)://([\w.-]+|\[[\da-f:]+\])(?::(\d{1,5}))?((?:/[\w.~%-]+)*?)(?:/mcp)?/?"
_TOKEN = r"[!-~]+"


class Unavailable(VaultError):
    """The server cannot be used for now. `status` is that of its answer, if it gave one."""

    def __init__(self, reason: str, fix: str, status: int = 0) -> None:
        super().__init__(f"{reason}. {fix}")
        self.reason, self.fix, self.status = reason, fix, status


class Down(Unavailable):
    """Nothing answers, so the next try may have to wait as long."""


class Server:
    """`token` and `authority`, the certificates to trust, are the stored ones until they are set."""

    def __init__(self, address: str) -> None:
        # The address is not quoted: it may hold the token.
        if not (parts := re.fullmatch(_ADDRESS, address.strip(), re.ASCII | re.I)) or int(parts[3] or 0) > 65535:
            raise VaultError("a server's address is https://HOST[:PORT][/PATH], with no user, token or query in it")
        scheme, host, port, self._path = parts[1].lower(), parts[2].lower(), parts[3], parts[4]
        self.url = f"{scheme}://{host}{f':{port}' if port else ''}{self._path}"
        self._is_tls, self._host = scheme == "https", host.strip("[]")
        self._port = int(port or (443 if self._is_tls else 80))
        if not self._is_tls and not is_loopback(self._host):
            raise VaultError(
                f"{self.url} would carry the token and your notes in the clear. "
                "Use https, or an SSH tunnel and http://127.0.0.1:PORT"
            )
        self.state = _servers() / fingerprint(self.url, 12)
        self.outage = Outage(self.state / "down")
        self.token, self.authority = self._stored("token").strip(), self._stored("ca.pem")
        self._connection: HTTPConnection | None = None

    def _stored(self, name: str) -> str:
        return (files.read(self.state / name) or b"").decode(errors="replace")

    def store(self) -> None:
        for name, content in (("address", self.url), ("token", self.token), ("ca.pem", self.authority)):
            files.put(self.state / name, content, mode=0o600)
        os.chmod(self.state / "token", 0o600)

    def forget(self) -> None:
        """All but the turns that wait."""
        kept = ("waiting", "refused", *(["address"] if self.waiting() or self.refused() else []))
        for file in self.state.glob("*"):
            if file.name not in kept:
                file.unlink()
        for folder in (self.state / "waiting", self.state):
            files.remove_if_empty(folder)

    def waiting(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.state.glob("waiting/*.json"))

    def refused(self) -> list[Path]:
        return sorted(self.state.glob("refused/*.json"))

    def queue(self, turn: Mapping[str, object]) -> None:
        id = f"{time.time_ns():020}-{os.urandom(6).hex()}"
        files.put(self.state / "address", self.url, mode=0o600)
        files.create(self.state / f"waiting/{id}.json", json.dumps({"id": id, **turn}), mode=0o600)

    def deliver(self, seconds: float = _DELIVERY_SECONDS) -> None:
        """Send the oldest turns. The server knows each by its id, so a repeat is harmless and no lock is needed."""
        until = time.monotonic() + seconds
        for file in self.waiting():
            if time.monotonic() > until:
                return
            with suppress(FileNotFoundError):  # Another hook has just sent it.
                try:
                    if self.post("client/turn", file.read_bytes()).get("id") != file.stem:
                        raise self._stranger(200)
                    file.unlink()
                except Unavailable as error:
                    if error.status not in (413, 422):
                        raise
                    files.move(file, self.state / "refused" / file.name)  # It must not hold up the others.

    def deliver_if_it_can(self) -> Unavailable | None:
        """Raises only if it is down: a server that cannot save, as on a full disk, may still have something to tell."""
        try:
            self.deliver()
        except Down:
            raise
        except Unavailable as error:
            return error
        return None

    def hello(self) -> dict[str, Any]:
        """Prove that it serves a vault to this machine. Gives its `time`."""
        if not isinstance((answer := self.post("client/hello", {})).get("time"), float):
            raise self._stranger(200)
        return answer

    def require_unpaused(self) -> None:
        if self.outage.is_recent(time.time()):
            raise self._down("it did not answer a moment ago")

    def post(
        self, path: str, body: object, seconds: float = _ANSWER_SECONDS, headers: Mapping[str, str] = {}
    ) -> dict[str, Any]:
        if not re.fullmatch(_TOKEN, self.token):
            raise Unavailable(f"this machine has no token for {self.url}", self._token_fix(), 401)
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        try:
            status, reply = self._within(seconds, f"{self._path}/{path}", data, headers)
            if status in (502, 503, 504):
                raise self._down(f"its proxy answers {status}")
        except Down:
            if self.state.is_dir():
                self.outage.began(time.time())
            raise
        self.outage.ended()
        return self._answer(status, reply)

    def _answer(self, status: int, reply: bytes) -> dict[str, Any]:
        if status == 401:
            raise Unavailable(f"{self.url} refuses this machine's token", self._token_fix(), status)
        with suppress(ValueError):
            if isinstance(answer := json.loads(reply), dict) and status == 200:
                return answer
            if isinstance(answer, dict) and (fault := answer.get("fault")):
                raise Unavailable(f"{self.url} says: {fault}", "Run `vaultpipe doctor` on the server.", status)
        raise self._stranger(status)

    def _within(self, seconds: float, path: str, data: bytes, headers: Mapping[str, str]) -> tuple[int, bytes]:
        """In a thread, since a socket's time limit covers neither looking up a name nor an answer that trickles."""
        import ssl

        connection, outcome = self._connection or self._new_connection(), list[tuple[int, bytes] | Exception]()
        self._connection = None
        kinds = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}

        def exchange() -> None:
            try:
                if not connection.sock:
                    connection.connect()
                if not self._is_tls and not is_loopback(connection.sock.getpeername()[0]):
                    raise OSError(f"{self._host} is not this machine")
                connection.sock.settimeout(seconds + 1)
                connection.request("POST", path, data, {**kinds, **headers, "Authorization": f"Bearer {self.token}"})
                response = connection.getresponse()
                outcome.append((response.status, response.read(_LONGEST_ANSWER)))
            except Exception as error:  # noqa: BLE001 - handed to the caller's thread
                connection.close()
                outcome.append(error)

        thread = threading.Thread(target=exchange, daemon=True)
        thread.start()
        thread.join(seconds)
        result = outcome[0] if outcome else TimeoutError(f"no answer in {seconds:g} s")
        if isinstance(result, ssl.SSLCertVerificationError):
            fix = f"If it is your own, run `vaultpipe connect --server {self.url} --ca FILE`."
            raise Unavailable(f"the certificate of {self.url} is not trusted: {result.verify_message}", fix)
        if isinstance(result, Exception):
            raise self._down(reason_of(result) if isinstance(result, OSError) else "its answer is not HTTP")
        self._connection = connection
        return result

    def _new_connection(self) -> "HTTPConnection":
        import ssl
        from http.client import HTTPConnection, HTTPSConnection

        if not self._is_tls:
            return HTTPConnection(self._host, self._port, _CONNECT_SECONDS)
        try:
            context = ssl.create_default_context(cadata=self.authority or None)
        except (ssl.SSLError, TypeError):
            raise Unavailable("the file given with --ca holds no certificate", "Give one in PEM form.") from None
        return HTTPSConnection(self._host, self._port, timeout=_CONNECT_SECONDS, context=context)

    def close(self) -> None:
        """A server hangs up on a connection that is idle, so a process that lives on does not keep one."""
        if self._connection:
            self._connection.close()

    def _down(self, why: str) -> Down:
        fix = "Check that `vaultpipe mcp --http` runs there, and the tunnel or proxy."
        return Down(f"{self.url} cannot be reached ({why})", fix)

    def _stranger(self, status: int) -> Unavailable:
        what = "a redirect, which is not followed" if 300 <= status < 400 else f"{status}, and not as vaultpipe does"
        return Unavailable(f"{self.url} answers with {what}", "Check the address, and upgrade vaultpipe there.", status)

    def _token_fix(self) -> str:
        return f"Run `vaultpipe connect --server {self.url}` with what `vaultpipe mcp --show-token` prints there."


def known_servers() -> list[Server]:
    """Those for which this machine holds a token or a turn."""
    return [Server(file.read_text()) for file in sorted(_servers().glob("*/address"))]


def _servers() -> Path:
    return app_folders().state / "servers"
