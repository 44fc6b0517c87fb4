"""The first hour with a folder of notes."""

import json
import random
import re

import pytest

from pipeline.route.learned import lessons
from pipeline.services.embeddings import Embedder
from pipeline.telegram import setup
from pipeline.telegram.account import Account
from pipeline.vault.catalog import Catalog
from pipeline.vault.root import Vault
from tests.sample import FOCUS, ON_TOPIC
from tests.servers.ollama import dead_host
from tests.servers.telegram import OWNER, TOKEN, TelegramServer
from tests.trees import snapshot, write


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "vault"


def notes(each):
    chance = random.Random(0)
    return {
        f"Projects/{name}/{name[0]}{number}.md": " ".join(chance.sample(f"{text} {ON_TOPIC[name]}".split(), 9))
        for name, text in FOCUS.items()
        for number in range(each)
    }


def test_the_report_fits_a_screen_and_agrees_with_eval(folder, cli, real_embedder):
    write(folder, notes(40) | {"Projects/garden/README.md": FOCUS["garden"], "Elsewhere/a.md": "Rain."})
    before = snapshot(folder)
    shown = cli("init").stdout
    assert before.items() <= snapshot(folder).items() and len(shown.splitlines()) <= 24
    assert "122 notes, 121 in 3 projects" in shown and "to go by: 2 projects" in shown
    score = json.loads(cli("eval", "--json").stdout)["learned"]
    assert f"tried on {score['notes']} of your notes" in shown and score["right"] > 100
    assert f"{score['right'] + score['wrong']} would be filed, {score['right']} of them" in shown


def test_the_first_drop_finds_the_notes_read(folder, cli, real_embedder, monkeypatch):
    write(folder, notes(40))
    cli("init")
    cli("add", ON_TOPIC["garden"])
    read = []
    for owner, name in ((Embedder, "embed"), (lessons, "features_of"), (Catalog, "_description")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, real=real: read.append(given) or real(*given))
    assert "Projects/garden/" in cli("run", "--settle", "0").stdout
    assert len(str(read)) < 2000


def test_a_few_notes_give_no_figure_and_load_no_model(folder, program):
    write(folder, notes(10))
    done = program("init", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "30 notes" in done.stdout and "tried" not in done.stdout
    assert not re.search("numpy|huggingface", done.stderr)


def test_without_a_network_it_goes_by_words_and_says_so(folder, program, tmp_path):
    write(folder, notes(40))
    with dead_host() as host:
        offline = {"HF_HOME": str(tmp_path / "empty"), "HF_ENDPOINT": host, "HF_HUB_OFFLINE": "0"}
        shown = program("init", env=offline).stdout
    assert "would be filed" in shown and "words alone" in shown


def test_the_first_run_prints_and_sends_nothing_about_old_notes(folder, cli, monkeypatch):
    old = "\n\n- [ ] Call Anna by 2021-03-04\n\nWe decided to use plan B. [[nowhere]]\n"
    write(folder, {path: text + old for path, text in notes(30).items()})
    cli("init")
    with TelegramServer() as server:
        monkeypatch.setenv("VAULTPIPE_TELEGRAM_API", server.url)
        setup.switch_on(Vault(folder), Account(TOKEN, OWNER, server.url, False))
        assert cli("run").stdout == "Nothing to do.\n"
        cli("run", "--scheduled")
        assert server.texts == []
    assert len(cli("today").stdout.splitlines()) <= 24
