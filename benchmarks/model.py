"""What the model costs: seconds, calls and tokens of a whole `run` on a short note, a long one and a tick of ten.

    python -m benchmarks.model http://127.0.0.1:11434 MODEL CORPUS.jsonl... [--projects 4]

The figures are Ollama's own, noted by a relay in front of it. The model is unloaded before each run, as it is between
two scheduled ticks. The corpus is as for `benchmarks.speed`.
"""

import argparse
import json
import os
import tempfile
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import NamedTuple

import httpx

from benchmarks.speed import read_corpus
from benchmarks.timing import VAULTPIPE, Shell

FILED = 8
"""Notes in each project."""
SHORT, LONG = 300, 12_000
"""Characters."""


class Call(NamedTuple):
    is_filing: bool
    prompt: str
    prompt_tokens: int
    prompt_seconds: float
    reply_tokens: int
    reply_seconds: float


def relay(host: str, calls: list[Call]) -> HTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def forward(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = httpx.request(self.command, host + self.path, content=body, timeout=None, trust_env=False)
            if self.path == "/api/chat" and reply.is_success:
                calls.append(call_of(body, reply.content))
            self.send_response_only(reply.status_code)
            self.end_headers()
            self.wfile.write(reply.content)

        do_GET = do_POST = forward  # noqa: N815

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def call_of(request: bytes, reply: bytes) -> Call:
    asked, last = json.loads(request), defaultdict(int, json.loads(reply.splitlines()[-1]))
    return Call(
        "destination" in asked["format"].get("properties", {}),
        "\n".join(message["content"] for message in asked["messages"]),
        last["prompt_eval_count"],
        last["prompt_eval_duration"] / 1e9,
        last["eval_count"],
        last["eval_duration"] / 1e9,
    )


def prepare(shell: Shell, corpus: list[dict[str, str]], count: int) -> list[str]:
    """Makes a vault of the first projects that have notes to spare, and gives those notes, one of each in turn."""
    texts = defaultdict(list)
    for note in corpus:
        if note["folder"] and len(note["text"]) > SHORT:
            texts[note["folder"].replace("/", " ")].append(note["text"])
    projects = [(name, own) for name, own in texts.items() if len(own) >= 2 * FILED][:count]
    for name, own in projects:
        (folder := shell.home / "vault/Projects" / name).mkdir(parents=True)
        (folder / "STATE.md").write_text(f"## Focus\n\n{name}.\n\n## Next Up\n\n- [ ] Sum up what is known of {name}\n")
        for number, text in enumerate(own[:FILED]):
            (folder / f"{name} {number}.md").write_text(text)
    shell("init")
    shell("run")
    return [text for turn in zip(*(own[FILED:] for _, own in projects), strict=False) for text in turn]


def show(case: str, seconds: float, calls: list[Call]) -> None:
    print(f"\n{case}: {seconds:.0f} s, {len(calls)} calls, at a load of {os.getloadavg()[0]:.1f}\n")
    print("| Call | Prompt tokens | Opening shared with the last | Seconds | Reply tokens | Seconds |")
    print("|---|--:|--:|--:|--:|--:|")
    for before, call in zip(["", *(call.prompt for call in calls)], calls, strict=False):
        shared = len(os.path.commonprefix([before, call.prompt])) / len(call.prompt)  # noqa: RUF071
        prompt = f"{call.prompt_tokens} | {shared:.0%} | {call.prompt_seconds:.1f}"
        kind = "filing and tasks" if call.is_filing else "other"
        print(f"| {kind} | {prompt} | {call.reply_tokens} | {call.reply_seconds:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("host")
    parser.add_argument("model")
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--projects", type=int, default=4)
    options = parser.parse_args()
    calls: list[Call] = []
    with tempfile.TemporaryDirectory() as folder, relay(options.host, calls) as server:
        shell = Shell(VAULTPIPE, Path(folder), VAULTPIPE_MODEL="none")
        spare = prepare(shell, read_corpus(options.corpora), options.projects)
        shell.environment |= {"VAULTPIPE_MODEL": options.model, "OLLAMA_HOST": f"127.0.0.1:{server.server_port}"}
        cases = {
            "A tick of ten": [text[:SHORT] for text in spare[:10]],
            "A short note": [spare[10][:SHORT]],
            "A long note": ["\n\n".join(spare[11:])[:LONG]],
        }
        for case, texts in cases.items():
            for number, text in enumerate(texts):
                Path(folder, f"vault/Inbox/_incoming/{case} {number}.md").write_text(text)
            httpx.post(f"{options.host}/api/generate", json={"model": options.model, "keep_alive": 0}, trust_env=False)
            calls.clear()
            show(case, shell("run", "--settle", "0").seconds, calls)
        server.shutdown()


if __name__ == "__main__":
    main()
