"""The official client drives the server."""

import asyncio
import json
import os
import re
import shutil
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Implementation

from pipeline.interfaces.mcp import build_server
from pipeline.interfaces.mcp.tools import Tools
from pipeline.services import embeddings
from tests.trees import configure, snapshot, write

COMMAND = str(Path(sys.executable).with_name("vaultpipe"))
READ_ONLY = {"brief", "search", "read", "gate", "list_handoffs", "list_conflicts"}
TOOLS = {*READ_ONLY, "edit", "remember", "drop", "handoff", "conflicts"}
MODES = ["auto", "legacy"]


@pytest.fixture
def folder(vault, home, monkeypatch):
    """A working folder of the project `boat`, on a machine without the embedding model."""
    monkeypatch.setenv("HF_HOME", str(home))
    monkeypatch.setattr(embeddings, "load_embedder", lambda download: None)
    (vault / "Projects/boat").mkdir(parents=True)
    (vault / "Projects/boat/STATE.md").write_text("# boat\n\n## Focus\n\nReach Lisbon.\n")
    (home / "boat").mkdir()
    return home / "boat"


@pytest.fixture
def call(vault, folder):
    with closing(Tools(vault, folder)) as tools:
        server = build_server(tools)

        async def ask(tool, arguments):
            async with Client(server) as client:
                return await client.call_tool(tool, arguments)

        def run(tool, fails=False, **arguments):
            result = asyncio.run(ask(tool, arguments))
            assert result.is_error == fails, result.content[0].text
            return result.content[0].text

        yield run


async def round_trip(client, vault):
    tools = (await client.list_tools()).tools
    assert {tool.name for tool in tools} == TOOLS
    assert {tool.name for tool in tools if tool.annotations.read_only_hint} == READ_ONLY
    words = os.urandom(4).hex()
    saved = await client.call_tool("remember", {"text": f"The hull is {words}"})
    found = await asyncio.gather(*(client.call_tool("search", {"query": words}) for _ in range(5)))
    assert all(f"The hull is {words}" in result.content[0].text for result in found)
    return vault.read_text(re.search(r"Memory/\S+", saved.content[0].text)[0])


@pytest.mark.parametrize("mode", MODES)
def test_over_stdio_a_fact_gets_its_agent_and_project(vault, folder, mode):
    async def main():
        server = StdioServerParameters(command=COMMAND, args=["mcp"], env=dict(os.environ), cwd=folder)
        async with Client(
            server, mode=mode, client_info=Implementation(name="codex-mcp-client", version="1")
        ) as client:
            return await round_trip(client, vault)

    assert "project: boat\nagent: codex\n" in asyncio.run(main())


def test_a_client_that_gives_no_name_signs_as_it_was_named(vault, folder):
    async def main():
        server = StdioServerParameters(command=COMMAND, args=["mcp", "--agent", "hermes"], env=dict(os.environ))
        async with Client(server, mode="legacy") as client:
            return await round_trip(client, vault)

    assert "agent: hermes\n" in asyncio.run(main())


def test_a_client_that_goes_away_leaves_nothing_running(folder):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    with subprocess.Popen([COMMAND, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        print(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
            file=server.stdin,
            flush=True,
        )
        assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "vaultpipe"
        server.stdin.close()
        assert server.wait(30) == 0


def test_over_http_every_request_needs_the_token(vault, folder):
    with subprocess.Popen([COMMAND, "mcp", "--http", "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/mcp", server.stderr.readline())[0]
            file = vault.local.state / "mcp-token"
            assert stat.S_IMODE(file.stat().st_mode) == 0o600
            for headers in ({}, {"Authorization": "Bearer"}, {"Authorization": "Bearer wrong"}):
                assert httpx2.post(url, headers=headers, json={}).status_code == 401

            token = {"Authorization": f"Bearer {file.read_text().strip()}"}
            for origin in ("https://pages.example", "null", "http://localhost.example", "http://[", url[:-4]):
                status = httpx2.post(url, headers=token | {"Origin": origin}, json={}).status_code
                assert (status == 403) == (origin != url[:-4])

            async def main(mode, query=""):
                named = Implementation(name="claude-code", version="1")
                async with (
                    httpx2.AsyncClient(headers=token) as http,
                    Client(
                        streamable_http_client(url + query, http_client=http), mode=mode, client_info=named
                    ) as client,
                ):
                    return await round_trip(client, vault)

            for mode in MODES:
                assert "agent: claude\n" in asyncio.run(main(mode))
                assert "agent: hermes\n" in asyncio.run(main(mode, "?agent=hermes"))
        finally:
            server.terminate()


def test_search_read_and_edit(vault, call):
    file = vault / "Projects/boat/jobs.md"
    file.write_text("# Jobs\n\n- [ ] Paint the hull\n")
    assert "3\t- [ ] Paint the hull" in call("search", query="painting", project="Boat")
    assert "no project folder" in call("search", query="painting", project="ship")
    call("edit", path="Projects/boat/jobs.md", action="tick", expected="- [ ] Paint the hull", line=3)
    assert call("read", path="jobs", start_line=3) == "Projects/boat/jobs.md (lines 3-3 of 3)\n3\t- [x] Paint the hull"
    assert "has changed" in call("edit", True, path="jobs", action="replace", expected="- [ ] Paint the hull", text="x")
    assert "the person's" in call("edit", True, path="Projects/boat/STATE.md", action="append", text="x")
    (vault / "vaultpipe.toml").write_text('private = ["jobs"]')
    assert call("search", query="painting") == "Nothing found."


def test_facts_and_handoffs_reach_the_brief(vault, call):
    old = re.search(r"id (\w+)", call("remember", text="The radio uses channel 16"))[1]
    assert old in call("remember", text="The radio uses channel 72")
    new = re.search(r"id (\w+)", call("remember", text="The radio uses channel 72", supersedes=old))[1]
    handoff = call("handoff", attention="Check the bilge").split()[-1]
    brief = call("brief")
    assert (
        all(words in brief for words in ("Reach Lisbon", "channel 72", "Check the bilge")) and "channel 16" not in brief
    )
    assert call("list_handoffs") == f"{handoff} (for boat): Check the bilge"
    assert "`list_handoffs`" in call("handoff", True, take="nothing")
    call("handoff", take=handoff)
    assert call("list_handoffs") == "No handoff is waiting."
    call("remember", retire=new)
    assert not re.search("channel|bilge", call("brief"))
    (vault / "vaultpipe.toml").write_text('private = ["Memory"]')
    assert call("remember", True, retire=old).replace(old, "0000") == call("remember", True, retire="0000")


def test_a_drop_stays_in_the_inbox(vault, call):
    path = call("drop", text="Buy rope", title="../../STATE", project="BOAT").removeprefix("Dropped as ")
    assert (vault / path).parent == vault / "Inbox/_incoming/boat" and vault.read_text(path) == "Buy rope"
    assert "boat" not in call("drop", True, text="x", project="nowhere")


def test_a_conflict_is_listed_and_settled_as_the_person_chose(vault, call):
    (vault / "Projects/boat/a.md").write_text("red\n")
    (vault / "Projects/boat/a.sync-conflict-20260101-101010-ABCDEFG.md").write_text("green\n")
    assert "green" in call("list_conflicts") == call("conflicts")
    call("conflicts", path="Projects/boat/a.md", keep="copy")
    assert (vault.read_text("Projects/boat/a.md"), call("conflicts")) == ("green\n", "No conflicts.")


def test_the_server_outlives_its_cache_and_says_when_the_vault_is_gone(vault, call):
    assert "STATE.md" in call("search", query="Lisbon")
    shutil.rmtree(vault.local.cache)
    (vault / "Projects/boat/a.md").write_text("Porto")
    assert "a.md" in call("search", query="Porto")
    shutil.rmtree(vault.root)
    assert "no vault at" in call("remember", True, text="x")
    assert not vault.root.exists()


PLAN = "Files: sail.py\nRisks: none\nRollback: git revert\nQuestions: none\n"


def test_the_gate_is_a_tool_and_knows_no_private_draft(vault, call):
    write(vault, {"Projects/boat/drafts/impl_sail.md": PLAN, "Projects/boat/drafts/impl_mast.md": "Files: mast.py"})
    assert re.match(r"(?s)Passed.*sail\.py", call("gate", id="impl_sail"))
    assert re.match(r"(?s)Not passed.*How to roll back", call("gate", id="impl_mast"))
    configure(vault, 'private = ["Projects/boat"]')
    assert call("gate", True, id="impl_sail").replace("sail", "keel") == call("gate", True, id="impl_keel")


def test_the_read_only_tools_change_nothing(vault, call, folder):
    (folder / ".git").mkdir()
    write(vault, {"Projects/boat/drafts/impl_sail.md": PLAN})
    call("handoff", attention="Check the bilge", project="boat")
    before = snapshot(vault)
    arguments = {"search": {"query": "Lisbon"}, "read": {"path": "impl_sail"}, "gate": {"id": "impl_sail"}}
    for tool in READ_ONLY:
        call(tool, **arguments.get(tool, {}))
    assert snapshot(vault) == before


@pytest.mark.parametrize("line", ["Привет, мир. " * 9, "海" * 25_000, "a🙂" * 9000])
def test_no_answer_passes_40_kb_and_reading_on_gives_all(vault, call, line):
    lines = [line] * (100_000 // len(line))
    write(vault, {"Ideas/long.md": "\n".join(lines)})
    got, place = [""] * len(lines), {}
    while True:
        answer = call("read", path="long", **place)
        assert len(answer.encode()) < 32_000
        for number, text in re.findall(r"(?m)^(\d+)\t([^…\n]*)", answer):
            got[int(number) - 1] += text
        if not (more := re.findall(r"(start_\w+)=(\d+)", answer)):
            break
        place = {name: int(value) for name, value in more}
    assert got == lines
    assert len(call("search", query=line[:6], limit=30).encode()) < 33_000
