"""Two Ollama servers on loopback: one that answers from a script, and the real one with a very small model.

with ScriptedOllama([{"destination": "garden"}, "prose", Status(503)]) as server:
    ...  # OLLAMA_HOST=server.host; server.chats holds every request

with real_ollama() as host:  # skips the test unless .ci/install-ollama has run
    ...  # the model is REAL_MODEL
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest

REAL_MODEL = "smollm2-test"
CHATML = "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"


@dataclass
class Status:
    """Answer with an HTTP error."""

    code: int
    error: str = "scripted failure"


@dataclass
class Unfinished:
    """Answer 200 with a reply that was cut off ("length") or aborted (None)."""

    content: str
    reason: str | None = "length"


@dataclass
class Raw:
    """Answer 200 with these bytes, as something that is not Ollama would."""

    body: bytes


@dataclass
class Redirect:
    """Send the client to another address."""

    to: str


@dataclass
class Pieces:
    """Stream these in turn: a text, {"thought": text}, seconds of silence, `Hang()`, or a `Status` as an error."""

    steps: list


class Hang:
    """Say nothing until the server stops."""


class HangUp:
    """Close the connection without an answer."""


@dataclass
class Chat:
    """One request to /api/chat."""

    body: dict

    @property
    def system(self):
        return self.body["messages"][0]["content"]

    @property
    def user(self):
        return self.body["messages"][-1]["content"]

    @property
    def schema(self):
        return self.body["format"]


class ScriptedOllama(ThreadingHTTPServer):
    """Answers chats from `replies`: a list whose last entry repeats, or a function of the `Chat`.

    A dict is sent as JSON, a str as it is; see also the other classes above. An entry
    of `models` is a name, or a dict as /api/tags gives it. Both attributes may be changed while the server runs.
    """

    chat_path = "/api/chat"
    stream_type = "application/x-ndjson"
    key = None

    def __init__(self, replies=({},), models=("gemma4:26b",), version="0.24.0"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies = replies if callable(replies) else list(replies)
        self.models = list(models)
        self.version = version
        self.chats = []
        self.paths = []
        self.stopping = threading.Event()
        self.host = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.shutdown()
        self.server_close()

    def tags(self):
        entries = [{"name": model} if isinstance(model, str) else model for model in self.models]
        return [{"model": entry["name"], "size": 1, "details": {"format": "gguf"}} | entry for entry in entries]

    def pages(self):
        return {
            "/": b"Ollama is running",
            "/api/tags": {"models": self.tags()},
            "/api/version": {"version": self.version},
        }

    def piece(self, content="", thought="", reason=None):
        message = {"role": "assistant", "content": content, "thinking": thought}
        return json.dumps({"message": message, "done": reason is not None, "done_reason": reason}) + "\n"

    def reply_to(self, body):
        # The real server would accept most of these, and then think aloud, cut the prompt or never stop.
        options = body.get("options", {})
        if not body["stream"] or body.get("think") is not False or not isinstance(body["format"], dict):
            return Status(400, "expected a schema, streaming and no thinking")
        if not {"num_ctx", "num_predict", "temperature"} <= options.keys():
            return Status(400, "expected num_ctx, num_predict and temperature")
        if not {body["model"], body["model"] + ":latest"} & {entry["name"] for entry in self.tags()}:
            return Status(404, f"model '{body['model']}' not found")
        return self.next_reply(Chat(body))

    def next_reply(self, chat):
        self.chats.append(chat)
        if callable(self.replies):
            return self.replies(chat)
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        return reply(chat) if callable(reply) else reply


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        pages = self.server.pages()
        if self._admitted():
            self._send(200 if self.path in pages else 404, pages.get(self.path, {"error": "not found"}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self._admitted():
            return
        match self.server.reply_to(body) if self.path == self.server.chat_path else Status(404, "not found"):
            case Status(code, error):
                self._send(code, {"error": error})
            case Raw(payload):
                self._send(200, payload)
            case Redirect(to):
                self._start(307, {"Location": to})
            case Hang():
                self.server.stopping.wait()
            case HangUp():
                pass
            case Unfinished(content, reason):
                self._stream([content], reason)
            case Pieces(steps):
                self._stream(steps, "stop")
            case reply:
                self._stream([reply if isinstance(reply, str) else json.dumps(reply)], "stop")

    def _admitted(self):
        self.server.paths.append(self.path)
        if self.server.key and self.headers["Authorization"] != f"Bearer {self.server.key}":
            self._send(401, {"error": "invalid key"})
            return False
        return True

    def _stream(self, steps, reason):
        with suppress(ConnectionError):  # The client gave up.
            self._start(200, {"Content-Type": self.server.stream_type})
            for step in [*steps, {"reason": reason}]:
                if isinstance(step, float | Hang):
                    self.server.stopping.wait(None if isinstance(step, Hang) else step)
                elif isinstance(step, Status):
                    prefix = "data: " * (self.server.stream_type == "text/event-stream")
                    self.wfile.write(f"{prefix}{json.dumps({'error': step.error})}\n".encode())
                else:
                    self.wfile.write(self.server.piece(**{"content": step} if isinstance(step, str) else step).encode())

    def _start(self, code, headers):
        self.send_response(code)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, code, payload):
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        self._start(code, {"Content-Type": "application/json", "Content-Length": str(len(data))})
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def dead_host():
    """The address of a server that is down: a port that we hold, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@contextmanager
def real_ollama():
    """Run the real server and give its address."""
    folder = os.environ.get("VAULTPIPE_TEST_OLLAMA")
    if not folder:
        pytest.skip("needs a real Ollama: export VAULTPIPE_TEST_OLLAMA=$(.ci/install-ollama)")
    with _serving(Path(folder)) as environment:
        yield environment["OLLAMA_HOST"]


@contextmanager
def _serving(folder):
    with dead_host() as host:
        pass  # Only to find a free port.
    with tempfile.TemporaryDirectory() as home, open(Path(home, "log"), "w") as log:
        environment = {
            "HOME": home,
            "OLLAMA_HOST": host,
            "OLLAMA_MODELS": str(folder / "models"),
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_NOPRUNE": "1",
        }
        server = subprocess.Popen([folder / "env/bin/ollama", "serve"], env=environment, stdout=log, stderr=log)
        try:
            _wait_for(host, Path(log.name))
            yield environment
        finally:
            server.terminate()
            server.wait()


def _wait_for(host, log):
    for _ in range(300):
        try:
            httpx.get(f"{host}/api/version", trust_env=False, timeout=30)
        except httpx.ConnectError:
            time.sleep(0.1)
        else:
            return
    raise RuntimeError(f"Ollama did not start:\n{log.read_text()}")


def _create_model(folder):
    from huggingface_hub import snapshot_download

    weights = folder / "weights"
    files = ["config.json", "generation_config.json", "model.safetensors", "special_tokens_map.json", "tokenizer*.json"]
    snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", local_dir=weights, allow_patterns=files)
    modelfile = folder / "Modelfile"
    # On a busy machine, threads that wait for each other make a reply ten times slower than one thread does.
    parameters = "PARAMETER stop <|im_end|>\nPARAMETER num_thread 1\n"
    modelfile.write_text(f'FROM ./weights\nTEMPLATE """{CHATML}"""\n{parameters}')
    with _serving(folder) as environment:
        subprocess.run([folder / "env/bin/ollama", "create", REAL_MODEL, "-f", modelfile], env=environment, check=True)


if __name__ == "__main__":
    _create_model(Path(sys.argv[1]).resolve())
