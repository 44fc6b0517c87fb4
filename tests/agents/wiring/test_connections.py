import json
import os
import shlex
import shutil
import subprocess
import sys
import textwrap
import tomllib

import pytest
import yaml
from click.testing import CliRunner

from pipeline.agents.wiring.connections import wiring_states
from pipeline.interfaces.cli import cli as command
from pipeline.memory.facts import FactBook
from pipeline.vault.creation import create_vault
from pipeline.vault.machine import command_line
from pipeline.vault.root import Vault
from tests.trees import snapshot, write

THEIRS = {"matcher": "", "hooks": [{"type": "command", "command": "other-tool hook stop"}]}
HOMES = {
    ".claude/CLAUDE.md": "# Mine\r\nNo line end",
    ".claude/settings.json": "\ufeff" + json.dumps({"hooks": {"Stop": [THEIRS], "SessionStart": []}}, indent=4),
    ".claude.json": '{"mcpServers":{},"apiKey":"sk-ant-api03-' + "a1B2c3" * 8 + '"}',
    ".codex/AGENTS.md": "Usual\n",
    ".codex/AGENTS.override.md": "Überall, café, naïve, déjà vu\n".encode("cp1252"),
    ".codex/config.toml": '# mine\r\nmodel = "x"\r\n\r\n[mcp_servers.other]\r\ncommand = "y"\r\n',
    ".hermes/SOUL.md": "You are Hermes.\n",
    ".hermes/config.yaml": "hooks: {}\ntoolsets:\n    -   web  # mine\n",
    ".config/opencode/opencode.jsonc": '{\n  // mine\n  "theme": "x",\n}\n',
}


@pytest.fixture(autouse=True)
def no_real_agents(home, monkeypatch):
    node = shutil.which("node")
    monkeypatch.setenv("PATH", str(home / "no-programs"))
    return node


def run(*arguments, code=0):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def statuses(vault):
    return {state.agent: state.status for state in wiring_states(vault)}


def test_connect_twice_then_disconnect_restores_every_byte(vault, home):
    write(home, HOMES)
    before = snapshot(home)
    for looking in ("--dry-run", "--print"):
        assert "session-start" in run("connect", looking)
    assert snapshot(home) == before and set(statuses(vault).values()) == {"not connected"}
    output = run("connect")
    assert "/hooks" in output and "a1B2c3" not in output
    connected = snapshot(home)
    assert set(before.values()) - set(connected.values()) <= set(snapshot(vault.local.state.parent).values())
    assert json.loads(connected[".claude/settings.json"])["hooks"]["Stop"][0] == THEIRS
    assert connected[".codex/AGENTS.md"] == b"Usual\n" and b"MyContext" in connected[".codex/AGENTS.override.md"]
    assert connected[".codex/config.toml"].count(b"\n") == connected[".codex/config.toml"].count(b"\r\n")
    assert ".config/opencode/AGENTS.md" not in connected
    assert list(statuses(vault).values()) == ["connected"] * 4
    run("connect")
    assert snapshot(home) == connected
    run("disconnect")
    assert snapshot(home) == before


def test_empty_homes_end_up_empty_again(vault, home):
    for folder in (".claude", ".codex", ".hermes", ".config/opencode"):
        (home / folder).mkdir(parents=True)
    before = sorted(home.rglob("*"))
    printed = json.loads(run("connect", "--print"))
    run("connect")
    config = yaml.safe_load((home / ".hermes/config.yaml").read_text())
    assert "MyContext" in config["agent"]["environment_hint"] and not (home / ".hermes/SOUL.md").exists()
    assert [file["merge"] for file in printed["hermes"]["files"]] == [config]
    shutil.rmtree(vault.root)
    run("disconnect")
    assert sorted(home.rglob("*")) == before


def test_what_changed_since_survives_disconnect(vault, home):
    write(home, HOMES)
    run("connect", "Claude Code")
    settings = json.loads((home / ".claude/settings.json").read_bytes())
    settings["hooks"]["Stop"][1]["hooks"].append({"type": "command", "command": "later"})
    write(
        home,
        {
            ".claude/settings.json": json.dumps(settings),
            ".claude/CLAUDE.md": (home / ".claude/CLAUDE.md").read_bytes() + b"Later",
        },
    )
    run("disconnect")
    hooks = json.loads((home / ".claude/settings.json").read_text())["hooks"]
    assert hooks == {"Stop": [THEIRS, {"hooks": [{"type": "command", "command": "later"}]}], "SessionStart": []}
    assert (home / ".claude/CLAUDE.md").read_text().split() == ["#", "Mine", "No", "line", "end", "Later"]


def test_connecting_to_another_vault_replaces_our_entries(vault, home, tmp_path):
    write(home, HOMES)
    before = snapshot(home)
    create_vault(other := Vault(tmp_path / "second"))
    run("connect")
    assert set(statuses(other).values()) == {"broken"}
    run("--vault", other.root, "connect")
    assert not any(os.fsencode(vault.root) in data for data in snapshot(home).values())
    run("disconnect")
    assert snapshot(home) == before


def test_links_and_permissions_are_kept(vault, home):
    write(home, {"dotfiles/rules.md": "Mine\n", ".codex/config.toml": "", ".claude/settings.json": "{}"})
    for name in (".claude/CLAUDE.md", ".codex/AGENTS.md"):
        (home / name).symlink_to(home / "dotfiles/rules.md")
    (home / ".codex/config.toml").chmod(0o640)
    run("connect")
    assert (home / ".claude/CLAUDE.md").is_symlink() and (home / ".codex/config.toml").stat().st_mode & 0o777 == 0o640
    run("disconnect", "codex")
    assert (home / "dotfiles/rules.md").read_text().count("## Shared vault") == 1
    run("disconnect")
    assert (home / "dotfiles/rules.md").read_text() == "Mine\n"


def test_broken_and_read_only_files_are_left_alone(vault, home):
    broken = {".claude/settings.json": b'{\n"a": }', ".hermes/config.yaml": b"a: [", ".codex/config.toml": b"a = 1\n"}
    write(home, broken)
    (home / ".codex/config.toml").chmod(0o444)
    output = run("connect", code=1)
    assert output.count("was left alone") == 3 and "line 2" in output and "--print" in output
    assert broken.items() <= snapshot(home).items() and (home / ".codex/hooks.json").exists()


def test_codex_hooks_join_those_in_its_config(vault, home):
    write(
        home,
        before := {".codex/config.toml": b'[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = "command"\ncommand = "x"\n'},
    )
    run("connect")
    assert len(tomllib.loads((home / ".codex/config.toml").read_text())["hooks"]["Stop"]) == 2
    assert not (home / ".codex/hooks.json").exists()
    run("disconnect")
    assert snapshot(home) == before


def test_the_commands_work_from_a_path_with_spaces_and_quotes(program, home, tmp_path):
    create_vault(vault := Vault(tmp_path / 'Ada\'s "$HOME" notes; 笔记'))
    write(home, {".claude/CLAUDE.md": "", ".hermes/SOUL.md": "Hermes"})
    run("--vault", vault.root, "connect", "--check", code=1)
    run("--vault", vault.root, "connect")
    line = json.loads((home / ".claude/settings.json").read_text())["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    assert "笔记" in subprocess.run(line, shell=True, input="{}", env={}, capture_output=True, text=True).stdout
    before = snapshot(vault)
    assert "came out of the other" in program("--vault", vault.root, "connect", "--check", "hermes").stdout
    assert snapshot(vault) == before
    write(vault, {"vaultpipe.toml": "private = ["})
    assert "not valid TOML" in program("--vault", vault.root, "connect", "--check", "claude", code=1).stderr


def test_permissions_that_the_person_had_already_stay_theirs(vault, home):
    file, theirs = home / ".claude/settings.json", ["Bash(ls)", "mcp__vaultpipe__search"]
    write(home, {".claude/settings.json": json.dumps({"permissions": {"allow": theirs}})})
    assert "mcp__vaultpipe__gate" in run("connect", "--dry-run")
    run("connect")
    run("connect")
    settings = json.loads(file.read_text())
    tools = ("search", "brief", "read", "gate", "list_handoffs", "list_conflicts", "handoff", "remember")
    assert settings["permissions"]["allow"] == ["Bash(ls)", *(f"mcp__vaultpipe__{tool}" for tool in tools)]
    settings["permissions"]["allow"].append("mcp__vaultpipe__edit")
    file.write_text(json.dumps(settings))
    run("disconnect")
    assert json.loads(file.read_text()) == {"permissions": {"allow": [*theirs, "mcp__vaultpipe__edit"]}}
    file.write_text(later := json.dumps({"permissions": {"allow": ["mcp__vaultpipe__read"]}}))
    run("connect")
    run("disconnect")
    assert file.read_text() == later


def test_an_older_wiring_is_noticed_and_upgraded_in_place(vault, home):
    def handlers(hook):
        words = [*command_line(), "--vault", str(vault.root), "hook", hook, "--agent", "codex"]
        return [{"hooks": [{"type": "command", "command": shlex.join(words), "timeout": 10}]}]

    block = "<!-- vaultpipe:begin instructions -->\nOld words\n<!-- vaultpipe:end instructions -->\n"
    write(home, {".claude/CLAUDE.md": "Mine", ".codex/config.toml": ""})
    run("connect", "codex")
    current = json.loads((home / ".codex/hooks.json").read_text())["hooks"]
    older = {
        ".codex/hooks.json": json.dumps(
            {"hooks": {"SessionStart": handlers("session-start"), "Stop": [*handlers("stop"), THEIRS]}}
        ),
        ".codex/AGENTS.md": block,
        ".hermes/config.yaml": f"agent:\n  environment_hint: |-\n{textwrap.indent(block, '    ')}\n# mine\nmodel: x\n",
        ".config/opencode/vaultpipe.md": block,
        ".config/opencode/opencode.json": json.dumps({"instructions": [f"{home}/.config/opencode/vaultpipe.md"]}),
    }
    write(home, older)
    assert "older than this vaultpipe, or was changed (no hook for: prompt, guard)" in run("doctor", "agents", code=1)
    run("connect")
    assert "older" not in run("doctor", "agents")
    assert "-->\n\n# mine\nmodel: x\n" in (home / ".hermes/config.yaml").read_text()
    upgraded = json.loads((home / ".codex/hooks.json").read_text())["hooks"]
    assert upgraded == {**current, "Stop": [*current["Stop"], THEIRS]}
    assert not any(b"Old words" in data or b"vaultpipe.md" in data for data in snapshot(home).values())


def test_the_check_of_an_older_installation_leads_with_what_to_do(vault, home, program, tmp_path):
    older = tmp_path / "older.py"
    older.write_text(
        "from mcp.server.mcpserver import MCPServer\n"
        "server = MCPServer('vaultpipe')\n"
        "server.add_tool(lambda: 'The brief', 'brief')\n"
        "server.run()\n"
    )
    write(home, {".claude/CLAUDE.md": ""})
    run("connect", "claude")
    settings = json.loads((home / ".claude.json").read_text())
    settings["mcpServers"]["vaultpipe"] |= {"command": sys.executable, "args": [str(older)]}
    hooks = json.loads((home / ".claude/settings.json").read_text())
    del hooks["hooks"]["PreToolUse"]
    write(home, {".claude.json": json.dumps(settings), ".claude/settings.json": json.dumps(hooks)})
    first, second = program("connect", "--check", "claude").stdout.splitlines()
    assert first.startswith("Claude Code: its wiring is older") and first.endswith("Run `vaultpipe connect claude`.")
    assert "the MCP server answers" in second


def test_a_guard_that_sees_too_few_of_hermess_tools_is_upgraded(vault, home):
    write(home, {".hermes/SOUL.md": "Hermes"})
    run("connect", "hermes")
    current = (config := home / ".hermes/config.yaml").read_text()
    config.write_text(current.replace("|terminal", ""))
    assert "older" in run("doctor", "agents")
    run("connect", "hermes")
    assert yaml.safe_load(config.read_text()) == yaml.safe_load(current)


def test_hooks_that_were_never_approved_are_named(vault, home, program):
    run("connect", "hermes", "codex")
    write(home, {".hermes/SOUL.md": "What Hermes writes at its first start", ".hermes/shell-hooks-allowlist.json": "["})
    assert run("doctor", "agents").count("not approved: session-start, prompt, guard, stop") == 2
    hooks = yaml.safe_load((home / ".hermes/config.yaml").read_text())["hooks"]
    approvals = [{"event": "pre_llm_call", "command": hook["command"]} for hook in hooks["pre_llm_call"]]
    write(home, {".hermes/shell-hooks-allowlist.json": json.dumps({"approvals": approvals})})
    (warning,) = json.loads(program("connect", "--check", "hermes", "--json").stdout)["hermes"]["warnings"]
    assert "not approved: guard, stop" in warning


MOCK = """
import plugin from "./plugin.mjs";
const directory = process.cwd(), say = (text) => `<remember>${text}</remember>`;
const one = await plugin.server({ directory }), said = one["experimental.text.complete"];
const event = (type, properties) => one.event({ event: { type, properties } });
async function system(...system) {
  await one["experimental.chat.system.transform"]({ sessionID: "a" }, { system });
  return system;
}
const first = await system();
await event("session.created", { info: { id: "child", parentID: "a" } });
await said({ sessionID: "child", messageID: "1" }, { text: say("From a subagent") });
await event("message.updated", { info: { id: "3", sessionID: "a", summary: true } });
await said({ sessionID: "a", messageID: "2" }, { text: say("From one") });
await said({ sessionID: "a", messageID: "3" }, { text: say("From a summary") });
await one.dispose();
const kept = await system(first[0]);
await event("session.compacted", { sessionID: "a" });
const compacted = await system();

const hooks = {}, hook = (name, call) => (hooks[name] = call), second = { sessionID: "b", system: [] };
let drained;
const finished = new Promise((resolve) => (drained = resolve));
async function* subscribe() {
  yield { type: "session.text.ended", data: { sessionID: "b", text: say("From two") } };
  drained();
}
await plugin.setup({ location: { directory }, session: { hook }, tool: { hook }, event: { subscribe } });
await finished;
await hooks["experimental.idle"]({ sessionID: "b" });
await hooks.context(second);
console.log(JSON.stringify([first, kept, compacted, second.system.map((part) => part.text)]));
"""


def test_the_opencode_plugin_serves_both_versions(vault, home, no_real_agents):
    if not no_real_agents:
        pytest.skip("needs node")
    run("connect", "opencode")
    write(home, {"mock.mjs": MOCK, "plugin.mjs": (home / ".config/opencode/plugins/vaultpipe.js").read_bytes()})
    first, kept, compacted, second = json.loads(subprocess.check_output([no_real_agents, "mock.mjs"], cwd=home))
    assert first[0].startswith("## Shared vault") and first[1].startswith("<vaultpipe-brief>") and kept == first
    assert "From one" in compacted[1] and "From two" in second[1]
    assert {(fact.text, fact.agent) for fact in FactBook(vault).current(None)} == {
        ("From one", "opencode"),
        ("From two", "opencode"),
    }
