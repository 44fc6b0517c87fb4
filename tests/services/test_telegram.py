import logging
import traceback

import pytest

from pipeline.services.telegram import Bot, TelegramDown, TelegramRefused
from tests.servers.telegram import OWNER, TOKEN, Refusal, TelegramServer

SECRET = TOKEN.partition(":")[2]


@pytest.fixture
def server():
    with TelegramServer() as running:
        yield running


@pytest.mark.parametrize(
    ("failure", "raised", "advice"),
    [
        (Refusal(401, f"Unauthorized {TOKEN}"), TelegramDown, "telegram setup"),
        (Refusal(403, "Forbidden: bot was blocked by the user"), TelegramDown, "press Start"),
        (Refusal(400, "Bad Request: chat not found"), TelegramDown, "chat id"),
        (Refusal(400, "Bad Request: upgraded", migrate_to_chat_id=-1009), TelegramDown, "-1009"),
        (Refusal(409, "Conflict: terminated by other getUpdates request"), TelegramDown, "bot of its own"),
        (Refusal(429, "Too Many Requests", retry_after=7), TelegramDown, "pause"),
        (Refusal(500, f"no route to /bot{TOKEN}/sendMessage"), TelegramDown, "cannot be reached"),
        ("hang up", TelegramDown, "cannot be reached"),
        (Refusal(400, "Bad Request: odd"), TelegramRefused, "Odd"),
    ],
)
def test_failures_say_what_to_do_and_never_hold_the_token(server, caplog, failure, raised, advice):
    caplog.set_level(logging.DEBUG)
    server.failures["sendMessage"] = [failure]
    with Bot(TOKEN, server.url) as bot, pytest.raises(raised, match=advice) as caught:
        bot.send(OWNER, "hello")
    assert caught.value.__context__ is None
    assert SECRET not in "".join(traceback.format_exception(caught.value)) + caplog.text


@pytest.mark.parametrize("reply", [b"<html>Log in to the hotel's network</html>", b"{}", b"[]", b'{"result": 1}'])
def test_a_server_that_is_not_telegram_is_an_outage(server, reply):
    server.answer = lambda *_: reply
    with Bot(TOKEN, server.url) as bot, pytest.raises(TelegramDown):
        bot.send(OWNER, "hello")


def test_note_names_are_code_so_that_they_are_not_linked_as_domains(server):
    with Bot(TOKEN, server.url) as bot:
        bot.send(OWNER, "🙂 see STATE.md, not https://example.org/a.md")
        bot.send(OWNER, "a.md " * 150)
    assert server.sent[0]["entities"] == [{"type": "code", "offset": 7, "length": 8}]
    assert len(server.sent[1]["entities"]) == 100


def test_the_token_goes_through_no_proxy_in_the_clear(server, monkeypatch):
    with TelegramServer() as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.url)
        with Bot(TOKEN, server.url) as bot:
            bot.send(OWNER, "hello")
    assert (server.texts, proxy.calls) == (["hello"], [])


def test_a_proxy_that_cannot_be_used_is_named_as_the_cause(server, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", server.url.replace("http", "gopher"))
    with pytest.raises(TelegramDown, match="proxy"):
        Bot(TOKEN, server.url.replace("http", "https"))


def test_updates_stay_until_they_are_confirmed(server):
    server.say("one")
    with Bot(TOKEN, server.url) as bot:
        [update] = bot.updates()
        assert bot.updates() == (update,)
        assert bot.updates(confirm_before=update.update_id + 1) == ()
    assert not any("allowed_updates" in form for _, form in server.calls)
