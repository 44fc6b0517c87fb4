"""What holds for every kind of model server, and what is particular to those with OpenAI's API."""

import socket

import pytest

from pipeline.interfaces.cli import run_commands
from pipeline.services import model as models
from pipeline.services import server as limits
from pipeline.services.model import BadReply, ModelDown, Stalled, TooSlow, key_file
from pipeline.services.offers import is_cloud_host
from pipeline.services.tokens import estimate_tokens
from tests.servers.compatible import ScriptedCompatible, real_llama_server
from tests.servers.ollama import REAL_MODEL, Hang, Pieces, Raw, Redirect, ScriptedOllama, Status, Unfinished, dead_host
from tests.services.test_ollama import LONG_TEXTS, YES, ask
from tests.trees import write

IN_PIECES = ['{"ans', 'wer": ', '"yes"', "}"]


@pytest.fixture(params=[ScriptedOllama, ScriptedCompatible])
def server(request):
    with request.param([YES]) as running:
        yield running


def test_a_reply_is_put_together_from_its_pieces_and_no_proxy_is_used(server, model_at, monkeypatch):
    server.replies = [Pieces(IN_PIECES)]
    with dead_host() as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy)
        assert ask(model_at(server.host)) == YES


def test_a_redirect_is_not_followed(server, model_at):
    with ScriptedOllama([YES]) as elsewhere, pytest.raises(ModelDown, match="307"):
        server.replies = [Redirect(f"{elsewhere.host}/api/chat")]
        ask(model_at(server.host))
    assert elsewhere.paths == []


def test_the_silence_before_the_first_word_may_be_longer_than_any_after_it(server, model_at, monkeypatch):
    monkeypatch.setattr(limits, "SILENCE_SECONDS", 0.5)
    server.replies = [Pieces(["", 1.0, '{"answer": "yes"}']), Pieces(["{", Hang()]), YES]
    model = model_at(server.host)
    assert ask(model) == YES
    with pytest.raises(TooSlow):
        ask(model)
    assert ask(model) == YES


def test_a_reply_that_keeps_coming_outlasts_the_limits_on_silence(server, model_at, monkeypatch):
    monkeypatch.setattr(limits, "FIRST_SILENCE_SECONDS", 1)
    monkeypatch.setattr(limits, "SILENCE_SECONDS", 1)
    server.replies = [Pieces([*[" ", 0.05] * 25, *IN_PIECES])]
    assert ask(model_at(server.host)) == YES


def test_a_reply_is_bounded_in_length_and_in_time(server, model_at, monkeypatch):
    server.replies = [Pieces([" " * 10_000] * 30 + [Hang()]), Pieces([" ", 0.1] * 1000), YES]
    with pytest.raises(BadReply, match="did not finish"):
        ask(model_at(server.host))
    monkeypatch.setattr(limits, "REPLY_SECONDS", 0.3)
    with pytest.raises(TooSlow):
        ask(model_at(server.host))


def test_a_scheduled_tick_lives_to_count_a_time_out():
    assert limits.REPLY_SECONDS + limits.PROBE_SECONDS < run_commands._GRACE_SECONDS


@pytest.mark.parametrize(
    ("replies", "error"),
    [
        ([Hang()], Stalled),
        ([Status(503)], ModelDown),
        ([Raw(b"<html>")], ModelDown),
        ([Status(400), YES], BadReply),
        ([Pieces(["{", Status(500)]), YES], BadReply),
        ([Unfinished("{}")], BadReply),
        ([Unfinished("{}", None)], BadReply),
    ],
)
def test_an_outage_is_told_from_a_bad_reply(server, model_at, impatient, replies, error):
    server.replies = list(replies)
    with pytest.raises(error):
        ask(model_at(server.host))


@pytest.mark.parametrize(
    "reply",
    [
        '<think>Perhaps {"answer": "no"}.</think>\n{"answer": "yes"}',
        Pieces([{"thought": '{"answer": "no"}'}, *IN_PIECES]),
        Pieces([{"thought": '{"answer": "yes"}'}]),
    ],
)
def test_thinking_is_not_taken_for_the_answer_unless_it_is_all_there_is(server, model_at, reply):
    server.replies = [reply]
    assert ask(model_at(server.host)) == YES


def test_a_line_separator_in_a_reply_does_not_end_its_event(model_at):
    with ScriptedCompatible(['{"answer": "a\u2028b"}']) as server:
        assert ask(model_at(server.host)) == {"answer": "a\u2028b"}


def test_the_key_comes_from_this_machines_file(server, model_at, vault, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sesame")
    server.key = "sesame"
    with pytest.raises(ModelDown, match="wants a key"):
        ask(model_at(server.host, "any"))
    write(vault.local.state, {key_file(vault).name: "sésame\nsesame"})
    with pytest.raises(ModelDown, match="key and nothing else"):
        ask(model_at(server.host, "any"))
    key_file(vault).write_text("sesame\n")
    assert ask(model_at(server.host)) == YES


def test_ollamas_own_key_goes_to_ollama_alone(server, model_at, monkeypatch):
    monkeypatch.setenv("OLLAMA_API_KEY", "sesame")
    server.key = "sesame"
    assert (model_at(server.host).name is None) == isinstance(server, ScriptedCompatible)


@pytest.mark.parametrize(
    "host",
    ["ollama.com", "API.OpenAI.com.", "openrouter.ai", "x.openai.azure.com", "bedrock-runtime.eu-west-1.amazonaws.com"],
)
def test_public_services_are_known_by_name(host):
    assert is_cloud_host(host)


@pytest.mark.parametrize(
    "host", ["localhost", "192.168.1.20", "100.64.0.7", "box.tail12.ts.net", "ollama.example.org", "box.ai", "nas"]
)
def test_any_other_name_may_be_the_owners(host):
    assert not is_cloud_host(host)


@pytest.mark.parametrize(
    "address", ["cloud.invalid", "https://API.cloud.invalid./v1", "https://me@cloud.invalid:8/v1/"]
)
def test_a_cloud_host_is_refused_before_it_is_looked_up(model_at, monkeypatch, address):
    monkeypatch.setattr("pipeline.services.offers._CLOUD_DOMAINS", "cloud.invalid")
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("the name was looked up"))
    with pytest.raises(ModelDown, match="cloud service"):
        ask(model_at(address, "gemma4:26b"))


@pytest.mark.parametrize("name", ["gpt-4o", "anthropic/claude-sonnet-4", "openrouter/google/gemma-3", "gemma4:cloud"])
def test_a_gateways_cloud_model_gets_no_note(model_at, name):
    with ScriptedCompatible(models=[name]) as server:
        assert model_at(server.host).name is None
        with pytest.raises(ModelDown, match="cloud model"):
            ask(model_at(server.host, name))
    assert server.chats == []


def test_ollama_is_spoken_to_as_ollama_even_under_v1(model_at):
    with ScriptedOllama(
        [YES], ["gemma4:e4b", {"name": "mine:latest", "remote_host": "https://cloud.example"}]
    ) as server:
        assert ask(model_at(f"{server.host}/v1")) == YES
        with pytest.raises(ModelDown, match="cloud model"):
            ask(model_at(f"{server.host}/v1", "mine"))


def test_a_forgotten_v1_is_named(model_at):
    with ScriptedCompatible() as server, pytest.raises(ModelDown, match="ends in /v1"):
        ask(model_at(server.host.removesuffix("/v1"), "gemma-4-12b-it"))


@pytest.mark.parametrize(
    ("offered", "chosen"),
    [
        (["openai/gpt-oss-20b", "text-embedding-nomic-embed-text-v1.5"], "openai/gpt-oss-20b"),
        (["qwen3-8b", "google/gemma-4-e4b", "google/gemma-4-26b-a4b", "gemma-3-27b-it"], "google/gemma-4-26b-a4b"),
        (["qwen3-8b", "llama-3-8b"], None),
        ([], None),
    ],
)
def test_auto_takes_the_best_gemma_or_else_the_only_model(model_at, offered, chosen):
    with ScriptedCompatible(models=offered) as server:
        assert model_at(server.host).name == chosen


def test_a_wrong_name_is_told_the_right_ones(model_at):
    with ScriptedCompatible(models=["Qwen3-8B", "phi-4"]) as server:
        assert model_at(server.host, "qwen3-8b").name == "Qwen3-8B"
        with pytest.raises(ModelDown, match="one of Qwen3-8B, phi-4"):
            ask(model_at(server.host, "qwen"))


@pytest.mark.parametrize("told", [{"meta": {"n_ctx": 2048}}, {"max_model_len": 2048}])
def test_a_prompt_is_fitted_to_a_smaller_context(model_at, told):
    with ScriptedCompatible([YES], [{"id": "small"} | told]) as server:
        ask(model_at(server.host), LONG_TEXTS["english"])
        with pytest.raises(ModelDown, match=r"context of 2048 tokens.*8192"):
            ask(model_at(server.host), system="Answer yes or no. " * 300)
    assert 1000 < estimate_tokens(server.chats[0].user) < 2048 - 50


def test_a_model_that_is_loaded_on_demand_gets_no_note_before_its_context_is_known(model_at):
    def load(chat):
        server.details = [{"id": "small", "state": "loaded", "loaded_context_length": 4096}]
        return YES

    with ScriptedCompatible(load, ["small"], [{"id": "small", "state": "not-loaded"}]) as server:
        ask(model_at(server.host), LONG_TEXTS["english"])
    loading, note = server.chats
    assert "garden" not in loading.user and 3000 < estimate_tokens(note.user) < 4096


def test_the_real_llama_server_with_a_key_and_a_small_context(model_at, vault, monkeypatch, cli):
    with real_llama_server("--ctx-size", "1024", "--api-key", "sesame") as host:
        shell = {"OLLAMA_HOST": host, "VAULTPIPE_MODEL": "auto"}
        assert str(key_file(vault)) in cli("doctor", "model", env=shell, code=1).stdout
        write(vault.local.state, {key_file(vault).name: "sesame"})
        found = cli("doctor", "model", env=shell).stdout
        assert "honours a schema" in found and "context of 1024" in found
        real = model_at(host)
        assert real.name == REAL_MODEL
        assert ask(real, LONG_TEXTS["english"])["answer"] in ("yes", "no")
        monkeypatch.setattr(models, "fit", lambda text, _tokens: text)
        with pytest.raises(BadReply, match="context"):
            ask(real, LONG_TEXTS["chinese"][:8000])
