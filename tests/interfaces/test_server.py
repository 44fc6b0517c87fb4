"""A machine without the vault, and the server that has it: two homes on loopback."""

import asyncio
import json
import os
import pty
import shutil
import stat
import subprocess
import time

import httpx2
import pytest
from mcp import Client, StdioServerParameters

from pipeline.agents.server import FOLDER_HEADER, Server, known_servers
from pipeline.memory import facts
from pipeline.memory.workplace import description
from pipeline.vault.errors import VaultError
from tests.conftest import PROGRAM
from tests.memory.test_projects import repository
from tests.servers.box import become_client, line_to, serving_vault
from tests.servers.ollama import dead_host
from tests.trees import configure, snapshot, write

FACT = "The staging database listens on port 6543"
KEY = "ghp_" + "a1B2c3" * 6


@pytest.fixture(autouse=True)
def no_real_agents(home, monkeypatch):
    (home / "bin").mkdir()
    for name in ("git", "openssl"):
        (home / "bin" / name).symlink_to(shutil.which(name) or name)
    monkeypatch.setenv("PATH", str(home / "bin"))


@pytest.fixture
def line(vault, home, cli, monkeypatch):
    """Claude Code is connected through it."""
    write(vault, {"Projects/shop/STATE.md": "# shop\n\n## Focus\n\nShip the cart.\n"})
    repository(home / "shop", "git@example.org:acme/shop.git")
    become_client(monkeypatch, home)
    with serving_vault(vault) as (url, token), line_to(url) as line:
        line.token = token
        cli("connect", "claude", "--server", f"{line.url}/mcp", stdin=f"{token}\n")
        yield line


@pytest.fixture
def hook(line, program, home):
    def run(name, session="s1", folder=home / "shop", agent="opencode", **fields):
        payload = json.dumps({"session_id": session, "cwd": str(folder), **fields})
        return program("hook", name, "--agent", agent, "--server", line.url, stdin=payload).stdout

    return run


def current(vault, project="shop"):
    vault.reload()
    return [fact.text for fact in facts.FactBook(vault).current(project)]


def mend(line):
    """The line works again, and the pause is over."""
    line.fault = None
    Server(line.url).outage.began(0)


def through_relay(line, folder, use):
    async def main():
        arguments = ["mcp", "--agent", "hermes", "--server", line.url]
        relay = StdioServerParameters(command=PROGRAM, args=arguments, env=dict(os.environ), cwd=folder)
        async with Client(relay) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return "ERROR " * result.is_error + result.content[0].text

            await use(call)

    asyncio.run(main())


def test_the_brief_recall_tags_and_the_last_turn(hook, vault, home, line):
    assert "Ship the cart" in hook("session-start", "s0")
    hook("prompt", prompt=f"Deploy the cart with {KEY}")
    reply = f"Deployed with {KEY}. <remember>{FACT}</remember>"
    assert hook("stop", replies=[reply], files=[str(home / "shop/src/cart.py")]) == ""
    assert current(vault) == [FACT] and current(vault, None) == []
    brief = json.loads(hook("session-start", "s2", agent="codex"))["hookSpecificOutput"]["additionalContext"]
    assert FACT in brief and "Deploy the cart" in brief and "Files changed: src/cart.py" in brief
    assert FACT in hook("prompt", "s0", prompt="Which port does the staging database listen on?")
    assert hook("prompt", "s2", prompt="Which port does the staging database listen on?") == ""
    assert hook("guard", tool_name="write", tool_input={"filePath": "STATE.md"}) == ""
    assert KEY.encode() not in line.carried and not (home / "vault").exists()


def test_a_session_that_was_cut_off_is_read_on_the_client(hook, home):
    transcript = home / "s1.jsonl"
    hook("prompt", agent="claude", prompt="Fix the cart total", transcript_path=str(transcript))
    said = {"id": "m", "role": "assistant", "content": [{"type": "text", "text": "Half of the tax is done."}]}
    asked = {"role": "user", "content": "Fix the cart total"}
    transcript.write_text("".join(json.dumps({"type": one["role"], "message": one}) + "\n" for one in (asked, said)))
    os.utime(transcript, (time.time(), time.time()))
    brief = hook("session-start", "s2")
    assert "interrupted" in brief and "Half of the tax is done." in brief and brief.count("Fix the cart total") == 1


def test_a_private_project_stays_private(hook, vault, home, line):
    write(vault, {"Projects/health/STATE.md": "# health\n\n## Focus\n\nThe biopsy.\n"})
    configure(vault, 'private = ["Projects/health"]\n[aliases]\n"~/code/clinic" = "health"')
    clinic = repository(home / "disk/clinic")
    (home / "code").symlink_to(home / "disk")
    hook("prompt", folder=clinic, prompt="Plan the week after the biopsy")
    hook("stop", folder=clinic, replies=['The biopsy is planned. <remember type="user">Fears the biopsy</remember>'])
    shown = [hook("session-start", "s2", folder) for folder in (clinic, home, home / "shop")]
    shown.append(hook("prompt", "s3", clinic, prompt="Who fears the biopsy?"))

    async def use(call):
        assert (await call("remember", text="The biopsy is on Monday", type="user")).startswith("Saved (health)")
        shown.extend([await call("brief"), await call("search", query="biopsy Monday")])

    through_relay(line, clinic, use)
    assert not any("biopsy" in text.replace("biopsy Monday", "") for text in shown)
    assert len([file for file in vault.root.glob("Memory/*/*.md") if "vp_private: true" in file.read_text()]) == 2
    assert not any(b"biopsy" in data for data in snapshot(vault.local.state / "endings").values())


def test_a_prompt_in_a_private_project_counts_also_while_it_is_down(hook, vault, home, line):
    write(vault, {"Projects/health/STATE.md": ""})
    configure(vault, 'private = ["Projects/health"]')
    line.fault = "hangs up"
    hook("prompt", folder=home / "health", prompt="Plan the week after the biopsy")
    hook("stop", prompt="Plan the week after the biopsy", replies=["The biopsy is planned."])
    mend(line)
    brief = hook("session-start", "s2")
    assert "Ship the cart" in brief and "biopsy" not in brief and not Server(line.url).waiting()


def test_the_server_takes_a_description_and_never_a_path(line, home):
    def post(path, body, **headers):
        headers |= {"Authorization": f"Bearer {line.token}", "Host": "box.example.ts.net", "Accept": "application/json"}
        return httpx2.post(f"{line.url}/{path}", json=body, headers=headers)

    asked = {"hook": "session-start", "agent": "opencode", "fields": {}}
    described = description(home / "shop/src")
    shutil.rmtree(home / "shop")
    assert "Ship the cart" in post("client/hook", asked | {"folder": described}).text
    repository(home / "shop")
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "brief", "arguments": {}}}
    assert "Ship the cart" in post("mcp", call, **{FOLDER_HEADER: described}).text
    for folder in (str(home / "shop"), "", "{}", '{"folder": 1}'):
        assert post("client/hook", asked | {"folder": folder}).status_code == 422
        assert post("client/turn", {"id": "a", "folder": folder, "at": 1, "tags": []}).status_code == 422
        assert "Ship the cart" not in post("mcp", call, **{FOLDER_HEADER: folder}).text
    assert post("client/turn", {"reply": "x" * 5_000_000}).status_code == 413
    assert post("client/trial", {"id": "*"}).status_code == 422
    assert httpx2.post(f"{line.url}/client/hook", json=asked | {"folder": described}).status_code == 401


@pytest.mark.parametrize("fault", ["hangs up", "silent", b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n"])
def test_while_it_is_down_facts_wait_and_then_arrive_in_order(hook, vault, home, line, fault):
    line.fault, line.calls = fault, 0
    (notice,) = hook("session-start").splitlines()
    assert "memory is unavailable" in notice and hook("prompt", prompt="Change the port") == ""
    hook("stop", replies=[f"<remember>{FACT}</remember><remember>The deploy key is {KEY}</remember>"])
    hook("stop", replies=[f'<remember supersedes="{FACT}">Staging moved to port 7000</remember>'])
    assert "memory is unavailable" in hook("prompt", "s2", prompt="Change the port")
    assert line.calls == 1 and current(vault) == []
    assert not any(KEY.encode() in data for data in snapshot(home).values())
    mend(line)
    mended = time.time()
    assert "Staging moved to port 7000" in hook("session-start", "s3")
    served = facts.FactBook(vault).current("shop")
    assert [fact.text[:10] for fact in served] == ["Staging mo", "The deploy"]
    assert all(fact.said < mended for fact in served) and not Server(line.url).waiting()


@pytest.mark.parametrize("has_receipt", [True, False])
def test_a_lost_reply_neither_saves_twice_nor_undoes_a_correction(hook, vault, line, has_receipt):
    line.fault = "loses replies"
    hook("stop", replies=[f"<remember>{FACT}</remember>"])
    assert current(vault) == [FACT] and len(Server(line.url).waiting()) == 1
    facts.remember(vault, "Staging moved to port 7000", supersedes=FACT, here="shop")
    before = snapshot(vault.root)
    if not has_receipt:
        shutil.rmtree(vault.local.state / "received")
    mend(line)
    assert FACT not in hook("session-start", "s2")
    assert snapshot(vault.root) == before and not Server(line.url).waiting()


def test_a_turn_that_cannot_be_taken_holds_up_no_other(hook, vault, line, cli):
    Server(line.url).queue({"folder": "/"})
    Server(line.url).queue({"reply": "x" * 5_000_000})
    hook("stop", replies=[f"<remember>{FACT}</remember>"])
    assert current(vault) == [FACT] and "could not take 2 turns" in cli("doctor", code=1).stdout


def test_unreadable_settings_on_the_server_serve_nothing_and_lose_nothing(hook, vault, cli):
    settings = (vault / "vaultpipe.toml").read_text()
    write(vault, {"vaultpipe.toml": "private = ["})
    hook("stop", replies=[f"<remember>{FACT}</remember>"])
    assert "Ship the cart" not in hook("session-start", "s2") and "vaultpipe.toml" in cli("doctor", code=1).stdout
    write(vault, {"vaultpipe.toml": settings})
    assert FACT in hook("session-start", "s3")


def test_a_wrong_token_is_named_and_loses_nothing(hook, vault, line, cli):
    assert "refuses" in cli("connect", "--server", line.url, stdin="mistyped", code=1).stderr
    assert Server(line.url).token == line.token
    (Server(line.url).state / "token").write_text("revoked-long-ago")
    hook("stop", replies=[f"<remember>{FACT}</remember>"])
    assert "refuses this machine's token" in hook("session-start", "s2")
    report = cli("doctor", code=1).stdout
    assert "refuses" in report and "1 turn" in report and "revoked-long-ago" not in report
    cli("connect", "--server", line.url, env={"VAULTPIPE_SERVER_TOKEN": line.token})
    assert FACT in hook("session-start", "s3")


def test_the_relay_knows_its_folder_and_recovers_by_itself(hook, vault, home, line):
    line.fault = "hangs up"
    hook("stop", replies=[f"<remember>{FACT}</remember>"])

    async def use(call):
        answer = await call("brief")
        assert answer.startswith("ERROR") and "cannot be reached" in answer and "Nothing was done" in answer
        line.fault = None
        assert FACT in await call("brief")
        assert (await call("handoff", done="The cart")).startswith("Left for shop")
        assert "The cart" in await call("list_handoffs") and "Ship the cart" in await call("read", path="[[STATE]]")
        missing = await call("read", path="../outside.md")
        assert missing.startswith("ERROR") and missing.count("Error executing") <= 1

    through_relay(line, home / "shop/src", use)
    assert "from hermes" in hook("session-start", "s2")


def test_wiring_without_a_vault(line, vault, home, cli):
    cli("disconnect")
    assert not known_servers()
    for folder in (".claude", ".codex", ".hermes", ".config/opencode"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    before, line.calls = snapshot(home), 0
    for looking in ("--print", "--dry-run"):
        assert line.url in cli("connect", "--server", line.url, looking).stdout
    assert snapshot(home) == before and not line.calls
    done = cli("connect", "--server", line.url, stdin=line.token)
    (holder,) = (home / path for path, data in snapshot(home).items() if line.token.encode() in data)
    assert holder == Server(line.url).state / "token" and stat.S_IMODE(holder.stat().st_mode) == 0o600
    assert line.token not in done.stdout + done.stderr and "guard" not in (home / ".codex/hooks.json").read_text()
    assert cli("connect").stdout.count("nothing to change") == 4
    assert cli("connect", "--check", "claude", "opencode").stdout.count("a fact went in") == 2
    assert not list(vault.root.glob("Memory/*/trial*")) and not (home / "vault").exists()
    report = cli("doctor").stdout
    assert "serves its vault" in report and "older" not in report
    line.fault = "hangs up"
    assert "cannot be reached" in cli("connect", "--check", code=1).stdout
    cli("disconnect", "claude", "codex", "hermes")
    assert holder.exists()
    cli("disconnect")
    assert not any(line.token.encode() in data for data in snapshot(home).values())


def test_switching_leaves_one_wiring(line, vault, home, cli):
    def wiring():
        return "".join((home / name).read_text() for name in (".claude/settings.json", ".claude.json"))

    remote = wiring()
    cli("--vault", vault.root, "connect", "claude")
    assert "--server" not in wiring() and wiring().count(" hook ") == 4 and not known_servers()
    cli("--vault", vault.root, "connect", "claude", "--server", line.url, stdin=line.token)
    assert wiring() == remote and "--vault" not in remote


def test_waiting_turns_outlast_a_disconnect_and_follow_their_server_to_a_new_address(hook, line, vault, cli):
    line.fault = "hangs up"
    hook("stop", replies=[f"<remember>{FACT}</remember>"])
    assert "1 turn" in cli("disconnect").stderr and not Server(line.url).token
    line.fault = None
    cli("connect", "claude", "--server", line.url, stdin=line.token)
    line.fault = "hangs up"
    cli("connect", "claude", "--server", direct := f"http://localhost:{line.far_port}", stdin=line.token)
    assert current(vault) == [FACT] and [server.url for server in known_servers()] == [direct]


def test_the_token_is_asked_for_unseen(line, cli):
    cli("disconnect")
    master, terminal = pty.openpty()
    command = [PROGRAM, "connect", "claude", "--yes", "--server", line.url]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal, start_new_session=True) as process:
        shown = b""
        while not shown.endswith(b": "):
            shown += os.read(master, 1000)
        os.write(master, f"{line.token}\n".encode())
        while b"Start a new session" not in shown and b"Error" not in shown:
            shown += os.read(master, 1 << 16)
    os.close(master), os.close(terminal)
    assert process.returncode == 0 and line.token.encode() not in shown and Server(line.url).token == line.token


def test_no_redirect_or_proxy_gets_the_token(line, hook, monkeypatch):
    with line_to(line.url) as elsewhere:
        for name in ("http_proxy", "HTTP_PROXY", "https_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, elsewhere.url)
        assert "Ship the cart" in hook("session-start")
        line.fault = f"HTTP/1.1 307 Moved\r\nLocation: {elsewhere.url}/\r\nContent-Length: 0\r\n\r\n".encode()
        assert "redirect" in hook("session-start")
        line.fault = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"
        hook("stop", replies=[f"<remember>{FACT}</remember>"])
        assert not elsewhere.calls and len(Server(line.url).waiting()) == 1


@pytest.mark.parametrize(
    "address",
    [
        "http://box.example",
        "http://127.0.0.1.example",
        "http://localhost.example",
        "http://127.999.0.1",
        "https://me:hunter2@box.example",
        "https://box.example/?token=hunter2",
        "https://box.example:99999",
        "box.example",
        "",
    ],
)
def test_an_unsafe_address_is_refused_before_anything_is_sent(address):
    with pytest.raises(VaultError) as refusal:
        Server(address)
    assert "hunter2" not in str(refusal.value)


def test_nothing_is_wired_to_a_server_that_does_not_answer(cli, home):
    with dead_host() as host:
        done = cli("connect", "claude", "--server", f"http://{host.removeprefix('http://')}", stdin="a-token", code=1)
    assert "cannot be reached" in done.stderr and not (home / ".claude").exists() and not known_servers()


def test_over_tls_with_a_certificate_of_ones_own(vault, home, cli, monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=box"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(f"{making} {files}".split(), cwd=home, check=True, capture_output=True)
    assert "PEM" in cli("mcp", "--http", "--port", "0", "--cert", home / "key.pem", code=1).stderr
    become_client(monkeypatch, home)
    with (
        serving_vault(vault, "--cert", home / "cert.pem", "--key", home / "key.pem") as (url, token),
        line_to(url) as line,
    ):

        def connect(url, *options, code=1):
            return cli("connect", "claude", "--server", url, *options, stdin=token, code=code).stderr

        assert "not trusted" in connect(line.url) and "no certificate" in connect(line.url, "--ca", "key.pem")
        assert "not trusted" in connect(line.url.replace("127.0.0.1", "localhost"), "--ca", "cert.pem")
        connect(line.url, "--ca", "cert.pem", code=0)
        (home / "cert.pem").unlink()
        assert "a fact went in" in cli("connect", "--check").stdout
        assert line.carried and token.encode() not in line.carried
