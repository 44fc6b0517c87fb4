"""The four real agents, as .ci/install-agents leaves them, set up to talk to a scripted model and to nothing else."""

import json
import os
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import yaml

from tests.agents.real.scripted import Step
from tests.trees import write

INSTALLED = os.environ.get("VAULTPIPE_TEST_AGENTS")
_SECONDS = 120


class Agent:
    """`settings` are the person's own, from before `connect`."""

    def __init__(self, model, home, folder):
        self.model, self.home, self.folder = model, home, folder
        write(home, self.settings())

    def turn(self, prompt, *steps, resume=False):
        """All that the model was sent in each request of the turn."""
        self.model.steps, self.model.requests = list(steps), []
        with self.started(*self.arguments(resume), prompt) as process:
            try:
                output = process.communicate(timeout=_SECONDS)[0]
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        assert process.returncode == 0 and not self.model.steps, output
        return ["\n".join(_texts({**request, "tools": None})) for request in self.model.requests]

    def started(self, *arguments, stdin=subprocess.DEVNULL):
        if [name for _, name in socket.if_nameindex()] != ["lo"]:
            raise RuntimeError("a real agent is started only where there is no network but loopback: use .ci/offline")
        environment = {
            "HOME": str(self.home),
            "PATH": "/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "TMPDIR": str(self.home.parent),
            **self.environment(),
        }
        return subprocess.Popen(
            [min(Path(INSTALLED).glob(self.program)), *arguments],
            cwd=self.folder,
            env=environment,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def environment(self):
        return {}

    def approve(self):
        """What the person does after `connect`."""

    def calling(self, tool, **arguments):
        return [Step(tool=f"mcp__vaultpipe__{tool}", arguments=arguments)]


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


class Claude(Agent):
    name, program = "claude", "npm/node_modules/@anthropic-ai/claude-code-linux-*/claude"

    def settings(self):
        # Allowed to write anywhere, so that only our hook can stop it.
        permissions = {"allow": ["Edit", "Write", "Read", "Bash"], "additionalDirectories": [str(self.home.parent)]}
        return {".claude/settings.json": json.dumps({"permissions": permissions}), ".claude/CLAUDE.md": "Be brief.\n"}

    def environment(self):
        off = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY")
        return {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": "made-up", **dict.fromkeys(off, "1")}

    def arguments(self, resume):
        return ["--permission-mode", "default", "-p", *(["-c"] if resume else [])]

    def calling(self, tool, **arguments):
        finding = Step(tool="ToolSearch", arguments={"query": f"select:mcp__vaultpipe__{tool}"})
        return [finding, *super().calling(tool, **arguments)]

    def running(self, command):
        return Step(tool="Bash", arguments={"command": command})

    def reading(self, path):
        return [Step(tool="Read", arguments={"file_path": str(path)})]

    def writing(self, path, text):
        reading = self.reading(path) if path.exists() else []
        return [*reading, Step(tool="Write", arguments={"file_path": str(path), "content": text})]


class Codex(Agent):
    name, program = "codex", "npm/node_modules/@openai/codex-linux-*/vendor/*/bin/codex"

    def settings(self):
        config = f"""\
model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
sandbox_mode = "workspace-write"

[analytics]
enabled = false

[model_providers.mock]
name = "mock"
base_url = "{self.model.url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
"""
        return {".codex/config.toml": config}

    def environment(self):
        return {"MOCK_KEY": "made-up"}

    def arguments(self, resume):
        return ["exec", *(["resume", "--last"] if resume else [])]

    def approve(self):
        """As `/hooks` does, with the keys and hashes that Codex itself gives."""
        calls = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.folder)]}},
        ]
        with self.started("app-server", stdin=subprocess.PIPE) as server:
            for call in calls:
                print(json.dumps(call), file=server.stdin, flush=True)
                answers = (json.loads(line) for line in server.stdout if line.startswith("{"))
                answer = next(answer for answer in answers if answer.get("id") == call["id"])
            server.communicate(timeout=_SECONDS)
        with (self.home / ".codex/config.toml").open("a") as config:
            for hook in answer["result"]["data"][0]["hooks"]:
                config.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def calling(self, tool, **arguments):
        return [Step(tool="tool_search", arguments={"query": f"vaultpipe {tool}"}), *super().calling(tool, **arguments)]

    def running(self, command):
        return Step(tool="exec_command", arguments={"cmd": command})

    def reading(self, path):
        """It has no tool for that."""
        return []

    def writing(self, path, text):
        return [Step(tool="apply_patch", arguments=f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch")]


class Hermes(Agent):
    name, program = "hermes", "hermes/bin/hermes"
    accepting = ()

    def settings(self):
        model = {"provider": "custom", "default": "mock", "base_url": f"{self.model.url}/v1", "api_key": "made-up"}
        security = {"tirith_enabled": False, "allow_lazy_installs": False}
        return {".hermes/config.yaml": yaml.dump({"model": {**model, "context_length": 200_000}, "security": security})}

    def arguments(self, resume):
        return ["chat", *self.accepting, *(["-c"] if resume else []), "-Q", "-q"]

    def approve(self):
        """Hermes writes down what it was allowed once."""
        self.accepting = ["--accept-hooks"]
        self.turn("Hello", Step("Hello."))
        self.accepting = ()

    def running(self, command):
        return Step(tool="terminal", arguments={"command": command})

    def reading(self, path):
        return [Step(tool="read_file", arguments={"path": str(path)})]

    def writing(self, path, text):
        return [Step(tool="write_file", arguments={"path": str(path), "content": text})]


class Opencode(Agent):
    name, program = "opencode", "npm/node_modules/opencode-linux-*64/bin/opencode"

    def settings(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "made-up"},
            "models": {"mock": {"limit": {"context": 200_000, "output": 8000}}},
        }
        config = {"model": "mock/mock", "provider": {"mock": provider}, "autoupdate": False}
        config["permission"] = {"external_directory": "allow"}
        return {".config/opencode/opencode.json": json.dumps(config)}

    def environment(self):
        off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        return {"npm_config_offline": "true", **{f"OPENCODE_DISABLE_{name}": "1" for name in off}}

    def arguments(self, resume):
        return ["run", *(["-c"] if resume else [])]

    def calling(self, tool, **arguments):
        return [Step(tool=f"vaultpipe_{tool}", arguments=arguments)]

    def running(self, command):
        return Step(tool="bash", arguments={"command": command, "description": "Runs it"})

    def reading(self, path):
        return [Step(tool="read", arguments={"filePath": str(path)})]

    def writing(self, path, text):
        return [Step(tool="write", arguments={"filePath": str(path), "content": text})]
