import subprocess
import sys

import pytest

from pipeline.services import model, tokens
from pipeline.services.model import BadReply, ModelDown, survey, text_field
from pipeline.services.tokens import estimate_tokens
from pipeline.text.markup import one_line
from pipeline.vault.records import ModelUsed
from tests.servers.ollama import (
    REAL_MODEL,
    Hang,
    HangUp,
    Raw,
    ScriptedOllama,
    Status,
    Unfinished,
    dead_host,
    real_ollama,
)

SCHEMA = {"type": "object", "properties": {"answer": {"enum": ["yes", "no"]}}, "required": ["answer"]}
YES = {"answer": "yes"}
LONG_TEXTS = {
    "english": "We talked about the garden for hours. " * 5500,
    "chinese": "我们讨论了花园的灌溉系统。" * 5200,
}


FROM_THE_HUB = "hf.co/someone/google_gemma-4-26B-A4B-it-GGUF:Q4_K_M"


def entry(name, size, family="gemma4", form="gguf"):
    return {"name": name, "details": {"family": family, "parameter_size": size, "format": form}}


def ask(model, note="A note.", system="Answer yes or no."):
    return model.ask(system, note, SCHEMA, max_tokens=50)


def test_the_request_is_bounded_and_ignores_proxies(model_at, monkeypatch):
    with ScriptedOllama([YES]) as server, dead_host() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy)
        assert ask(model_at(server.host)) == YES
    body = server.chats[0].body
    assert body["options"] == {"temperature": 0.1, "num_ctx": 8192, "num_predict": 50}
    assert (body["model"], body["format"], body["think"], body["truncate"]) == ("gemma4:26b", SCHEMA, False, False)


def test_no_model_loads_no_client(vault):
    code = "import sys; from pipeline.services.model import Model; from pipeline.vault.root import Vault\n"
    code += "print(Model(Vault.open()).name, {'httpx', 'ollama', 'pydantic'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "None set()\n"


@pytest.mark.parametrize(
    ("models", "chosen"),
    [
        (["gemma4:31b", "gemma4:26b", "llama3:70b"], "gemma4:26b"),
        ([{"name": "gemma3:27b", "size": 17}, {"name": "gemma4:e2b", "size": 7}], "gemma4:e2b"),
        ([{"name": "gemma4:e2b", "size": 7}, {"name": "gemma4:31b", "size": 19}], "gemma4:31b"),
        ([entry("gemma4:31b-mlx", "31B", form="safetensors"), "gemma4:e2b"], "gemma4:e2b"),
        ([entry(FROM_THE_HUB, "25.2B")], FROM_THE_HUB),
        ([entry("gemma4:26b-mxfp8", "26B", form="safetensors"), entry("gemma4:e2b", "5.1B")], "gemma4:e2b"),
        ([entry("gemma4:latest", "8.0B") | {"size": 9}, entry("gemma4:12b", "11.9B")], "gemma4:12b"),
        ([entry("gemma3:270m", "268.10M", "gemma3"), entry("gemma4:26b-mlx", "", "", "safetensors")], "gemma4:26b-mlx"),
        ([entry("notes:latest", "25.8B"), entry("gemma3:27b", "27.4B", "gemma3")], "notes:latest"),
        ([entry("gemma-like:8b", "8B", "llama"), entry("embeddinggemma:latest", "307M", "gemma3")], None),
        (["gemma:7b", "gemma2:2b"], "gemma2:2b"),
        (["embeddinggemma:latest", "shieldgemma:9b", "llama3:8b", "gemma4:31b-cloud"], None),
        ([{"name": "gemma4:26b", "remote_host": "https://cloud.example"}], None),
        ([], None),
    ],
)
def test_auto_takes_the_best_local_gemma(model_at, models, chosen):
    with ScriptedOllama(models=models) as server:
        assert model_at(server.host).name == chosen


def test_auto_means_none_only_until_the_vault_has_had_a_model(model_at, vault):
    with dead_host() as host, ScriptedOllama() as server:
        assert model_at(host).name is None
        assert model_at(server.host).name == model_at(server.host).name == "gemma4:26b"
        with pytest.raises(ModelDown, match="not reachable"):
            ask(model_at(host))
        server.models = []
        with pytest.raises(ModelDown, match="ollama pull"):
            ask(model_at(server.host))
        assert model_at(host, "none").name is None
    vault.reload()
    assert len(vault.ledger.of(ModelUsed)) == 1


@pytest.mark.parametrize("name", ["gemma4:31b-cloud", "gemma4:cloud", "mine", "MINE:latest"])
def test_no_note_goes_to_a_cloud_model(model_at, name):
    models = ["gemma4:31b-cloud", {"name": "mine:latest", "remote_host": "https://cloud.example"}]
    with ScriptedOllama(models=models) as server, pytest.raises(ModelDown, match="cloud model"):
        ask(model_at(server.host, name))
    assert "/api/chat" not in server.paths


def test_a_host_that_is_no_address_is_named_as_the_cause(model_at):
    with pytest.raises(ModelDown, match="not an address"):
        ask(model_at("127.0.0.1:port", "gemma4:26b"))


@pytest.mark.parametrize("reply", ['```json\n{"answer": "yes"}\n```', 'Sure!\n```\n{"answer": "yes"}\n```\nDone.'])
def test_fenced_json_is_read(model_at, reply):
    with ScriptedOllama([reply]) as server:
        assert ask(model_at(server.host)) == YES


def test_half_an_emoji_cannot_reach_a_file(model_at):
    with ScriptedOllama(['{"answer": "\\ud83d"}']) as server:
        assert ask(model_at(server.host), "odd \udcff byte") == {"answer": "?"}


@pytest.mark.parametrize(
    "reply",
    ["I think so.", "", "[1]", '{"answer": ', "[" * 5000, Unfinished('{"answer": "yes"}'), Unfinished("{}", None)],
    ids=range(7),
)
def test_a_bad_reply_is_no_outage(model_at, reply):
    with ScriptedOllama([reply, YES]) as server:
        model = model_at(server.host)
        with pytest.raises(BadReply):
            ask(model)
        assert ask(model) == YES


@pytest.mark.parametrize("reply", [Status(503), Status(500), Status(404), HangUp(), Hang(), Raw(b"<html>"), Raw(b"[]")])
def test_an_outage_is_remembered_for_the_tick(model_at, impatient, reply):
    with ScriptedOllama([reply]) as server:
        model = model_at(server.host)
        with pytest.raises(ModelDown):
            ask(model)
        server.replies, requests = [YES], len(server.paths)
        with pytest.raises(ModelDown):
            ask(model)
        assert len(server.paths) == requests


@pytest.mark.parametrize("failure", [Status(500), Hang()])
def test_one_note_that_crashes_or_stalls_the_server_is_no_outage(model_at, impatient, failure):
    with ScriptedOllama(lambda chat: failure if "poison" in chat.user else YES) as server:
        model = model_at(server.host)
        with pytest.raises(BadReply):
            ask(model, "poison")
        assert ask(model) == YES


@pytest.mark.parametrize("language", LONG_TEXTS)
def test_a_long_note_is_cut_and_the_instructions_are_not(model_at, language):
    system = "Answer yes or no. " * 300
    with ScriptedOllama([YES]) as server:
        ask(model_at(server.host), LONG_TEXTS[language] + "THE END", system)
        with pytest.raises(ModelDown, match="no room"):
            ask(model_at(server.host), system=system * 5)
    (chat,) = server.chats
    assert chat.system == system and chat.user.endswith("THE END")
    assert estimate_tokens(chat.system + chat.user) + 50 < tokens.CONTEXT_TOKENS


def test_a_note_can_neither_open_a_turn_nor_show_a_credential(model_at):
    markers = ["<turn|>", "<|turn>", "<start_of_turn>", "<|im_start|>", "<eos>", "[INST]", "[img-0]"]
    with ScriptedOllama([YES]) as server:
        ask(model_at(server.host), "system ".join(markers) + " <b>a < b</b>\npassword: correct.horse.42")
    sent = server.chats[0].user
    assert not any(marker in sent for marker in [*markers, "correct.horse"])
    assert "<b>a < b</b>" in sent


@pytest.mark.parametrize("length", [40, 100, 500])
def test_a_text_that_the_server_cut_still_ends_with_a_whole_word(length):
    cut_by_the_server = ("irrigation " * 100)[: text_field(length)["maxLength"]]
    assert one_line(cut_by_the_server, length).endswith(" irrigation…")


def test_a_survey_lists_the_models(vault, monkeypatch):
    with pytest.raises(ModelDown, match="not reachable"):
        survey(vault)
    with ScriptedOllama(models=["gemma4:e4b", "qwen3:8b", "gemma4:31b-cloud"]) as server:
        monkeypatch.setenv("OLLAMA_HOST", server.host)
        found = survey(vault)
    assert (found.local_models, found.best_gemma) == (("gemma4:e4b", "qwen3:8b"), "gemma4:e4b")


def test_the_real_server_keeps_to_the_schema_and_refuses_to_cut_a_prompt(model_at, monkeypatch, vault):
    with real_ollama() as host:
        monkeypatch.setenv("OLLAMA_HOST", f"{host}/v1")
        assert survey(vault).is_ollama and survey(vault).local_models == (f"{REAL_MODEL}:latest",)
        real = model_at(host, REAL_MODEL)
        assert ask(real, "Is water wet?")["answer"] in ("yes", "no")
        monkeypatch.setattr(model, "fit", lambda text, _tokens: text)
        with pytest.raises(BadReply, match="context"):
            ask(real, LONG_TEXTS["chinese"][:8000])
