"""Two servers with OpenAI's API on loopback: one that answers from a script, and llama.cpp's own."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.servers.ollama import REAL_MODEL, Chat, ScriptedOllama, Status, dead_host


class ScriptedCompatible(ScriptedOllama):
    """Takes the same replies. An entry of `models` is a name, or a dict as /v1/models gives it.

    `details` is LM Studio's own list of models.
    """

    chat_path = "/v1/chat/completions"
    stream_type = "text/event-stream"

    def __init__(self, replies=({},), models=("gemma-4-12b-it",), details=None):
        super().__init__(replies, models)
        self.details = details
        self.host += "/v1"

    def pages(self):
        listed = [{"id": model} if isinstance(model, str) else model for model in self.models]
        return {"/v1/models": {"data": listed}} | ({"/api/v0/models": {"data": self.details}} if self.details else {})

    def reply_to(self, body):
        if not body["stream"] or body["chat_template_kwargs"]["enable_thinking"] or not body["max_tokens"]:
            return Status(400, "expected streaming, no thinking and max_tokens")
        return self.next_reply(Chat(body | {"format": body["response_format"]["json_schema"]["schema"]}))

    def piece(self, content="", thought="", reason=None):
        choice = {"delta": {"content": content or None, "reasoning_content": thought}, "finish_reason": reason}
        return f": ping\n\ndata: {json.dumps({'choices': [choice]}, ensure_ascii=False)}\n\n"


@contextmanager
def real_llama_server(*options):
    """Run `llama-server` on the GGUF that Ollama made of the very small model, and give its address."""
    folder, ollama = os.environ.get("VAULTPIPE_TEST_LLAMA"), os.environ.get("VAULTPIPE_TEST_OLLAMA")
    if not (folder and ollama):
        pytest.skip("needs a real Ollama's model, and export VAULTPIPE_TEST_LLAMA=$(.ci/install-llama)")
    models = Path(ollama, "models")
    layers = json.loads((models / "manifests/registry.ollama.ai/library" / REAL_MODEL / "latest").read_text())["layers"]
    digest = next(layer["digest"] for layer in layers if layer["mediaType"].endswith(".model"))
    with dead_host() as host:
        pass  # Only to find a free port.
    command = [Path(folder, "bin/llama-server"), "--model", models / "blobs" / digest.replace(":", "-")]
    command += ["--alias", REAL_MODEL, "--threads", "1", "--host", "127.0.0.1", "--port", host.rpartition(":")[2]]
    with tempfile.TemporaryDirectory() as home, open(Path(home, "log"), "w") as log:
        server = subprocess.Popen([*command, *options], env={"HOME": home}, stdout=log, stderr=log)
        try:
            _wait_for(host, Path(log.name))
            yield f"{host}/v1"
        finally:
            server.terminate()
            server.wait()


def _wait_for(host, log):
    for _ in range(600):
        with suppress(httpx.ConnectError):
            if httpx.get(f"{host}/health", trust_env=False, timeout=30).is_success:
                return
        time.sleep(0.1)
    raise RuntimeError(f"llama-server did not start:\n{log.read_text()}")
