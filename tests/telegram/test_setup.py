import pytest
from click.testing import CliRunner

from pipeline.interfaces.cli import cli as main
from pipeline.interfaces.cli import telegram as commands
from pipeline.telegram import setup
from pipeline.telegram.account import account_file, load_account, receive
from pipeline.telegram.outbox import waiting
from tests.servers.telegram import OWNER, STRANGER, TOKEN
from tests.telegram.events import block, doubt
from tests.trees import snapshot

SECRET = TOKEN.partition(":")[2]


@pytest.fixture
def telegram(vault, server, monkeypatch):
    """`typed` is what a person types at a terminal; without it the token is piped in."""
    monkeypatch.setattr(setup, "new_code", lambda: "c0ffee12")
    monkeypatch.setattr(setup, "WAIT_SECONDS", 0)

    def run(*arguments, typed=None, piped=TOKEN, code=0):
        monkeypatch.setattr(commands, "has_terminal", lambda: typed is not None)
        result = CliRunner().invoke(main, ["telegram", *arguments], input=typed or piped, catch_exceptions=False)
        assert result.exit_code == code, result.output
        assert SECRET not in result.output
        return result.output

    return run


def methods(server):
    return {method for method, _ in server.calls}


def test_the_owner_is_whoever_knows_the_code_and_no_message_is_consumed(vault, server, telegram):
    server.say("/start", sender=STRANGER)
    server.say("c0ffee12", chat_id=-5)
    server.say("/start c0ffee12")
    server.say("hello", sender=STRANGER)
    doubt(vault, "old.md")
    assert "https://t.me/vault_test_bot?start=c0ffee12" in telegram("setup", typed=f"{TOKEN}\ny\n")
    assert load_account(vault).chat_id == OWNER and len(server.pending) == 4
    [greeting] = server.texts
    assert "Already in review: 1 note" in greeting


def test_a_stranger_alone_sets_nothing_up(vault, server, telegram):
    server.say("/start", sender=STRANGER)
    assert "did not arrive" in telegram("setup", "--own-bot", code=1)
    assert (load_account(vault), server.sent) == (None, [])


def test_a_shared_bot_is_never_read(vault, server, telegram):
    assert "--chat-id" in telegram("setup", code=1)
    assert "Send this vault's messages to Owner?" in telegram("setup", typed=f"{TOKEN}\nn\n{OWNER}\ny\n")
    telegram("setup", "--chat-id", str(OWNER))
    assert "getUpdates" not in methods(server) and load_account(vault).chat_id == OWNER


def test_a_mistyped_chat_id_can_be_turned_down(vault, server, telegram):
    server.started.add(STRANGER)
    assert "Stranger" in telegram("setup", "--chat-id", str(STRANGER), typed=f"{TOKEN}\nn\n", code=1)
    assert "chat id" in telegram("setup", "--chat-id", "1", code=1)
    assert (load_account(vault), server.sent) == (None, [])


def test_the_inbox_needs_a_bot_of_its_own(vault, server, telegram):
    assert "Hermes" in telegram("setup", "--inbox", typed=f"{TOKEN}\nn\n", code=1)
    telegram("setup", "--inbox", "--chat-id", str(OWNER), code=1)
    telegram("setup", "--inbox", "--own-bot", "--chat-id", "-5", code=2)
    server.webhook = "https://example.org/hook"
    assert "webhook" in telegram("setup", "--inbox", "--own-bot", code=1)
    assert "getUpdates" not in methods(server) and load_account(vault) is None


def test_the_inbox_can_be_added_later_and_the_code_is_not_a_note(vault, server, telegram, catalog, tick):
    telegram("setup", "--chat-id", str(OWNER))
    server.say("C0ffee12")
    telegram("setup", "--inbox", typed="\ny\n")
    receive(catalog, tick)
    assert load_account(vault).inbox and (server.pending, snapshot(vault / "Inbox/_incoming")) == ([], {})


@pytest.mark.parametrize(("piped", "message"), [("hunter2", "not a bot token"), (TOKEN + "x", "rejects")])
def test_a_wrong_token_is_neither_stored_nor_repeated(vault, telegram, piped, message):
    output = telegram("setup", "--chat-id", str(OWNER), piped=piped, code=1)
    assert message in output and piped not in output and load_account(vault) is None


def test_the_token_is_never_stored_in_the_vault(vault, telegram, monkeypatch):
    monkeypatch.setenv("VAULTPIPE_HOME", str(vault / ".local"))
    assert "inside the vault" in telegram("setup", "--chat-id", str(OWNER), code=1)


def test_setting_up_again_repairs_a_damaged_file_and_keeps_what_waits(vault, server, telegram, tell):
    telegram("setup", "--chat-id", str(OWNER))
    vault.reload()
    block(vault, "Mulch")
    server.down = True
    tell()
    server.down = False
    account_file(vault).write_text(f'{{"token": "{TOKEN}"')
    assert "damaged" in telegram("test", code=1)
    telegram("setup", "--chat-id", str(OWNER))
    assert "holds 1 item" in telegram("test")
    assert "Mulch" in tell()[0]


def test_the_token_is_in_one_private_file_until_it_is_removed(vault, server, cli, tmp_path, monkeypatch):
    cli("telegram", "setup", "--inbox", "--own-bot", "--chat-id", OWNER, stdin=TOKEN)
    monkeypatch.delenv("VAULTPIPE_TELEGRAM_API")  # The address is remembered, as a scheduler needs it to be.
    assert load_account(vault).api == server.url
    server.down = True
    done = cli("run", code=None)
    assert "Bad Gateway" in done.stderr and SECRET not in done.stdout + done.stderr

    def holders():
        return [tmp_path / name for name, content in snapshot(tmp_path).items() if SECRET.encode() in content]

    assert holders() == [account_file(vault)] and account_file(vault).stat().st_mode & 0o777 == 0o600
    cli("telegram", "remove")
    assert (holders(), waiting(vault)) == ([], None)
