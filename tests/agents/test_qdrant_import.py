"""`import --qdrant`, from a collection in the client's local mode that is laid out as mcp-server-qdrant's."""

import json
import shutil
import uuid
from contextlib import closing

import pytest
from qdrant_client import QdrantClient, models

from pipeline.agents.unreviewed import dismiss, promote, waiting
from pipeline.services import qdrant
from pipeline.vault.catalog import Catalog

VECTOR = "fast-all-minilm-l6-v2"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "qdrant"


@pytest.fixture
def store(folder):
    def add(*payloads):
        with closing(QdrantClient(path=str(folder))) as client:
            if not client.collection_exists("memories"):
                client.create_collection("memories", {VECTOR: models.VectorParams(size=2, distance="Cosine")})
            points = [models.PointStruct(id=uuid.uuid4().hex, vector={VECTOR: [1, 0]}, payload=one) for one in payloads]
            client.upsert("memories", points)

    return add


@pytest.fixture
def bring(vault, cli, folder):
    def run(*options, code=0):
        done = cli("import", "--qdrant", "memories", "--qdrant-at", folder, "--json", *options, code=code)
        vault.reload()
        return json.loads(done.stdout)

    return run


def memory(text, **metadata):
    return {"document": text, "metadata": metadata or None}


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_every_page_is_read_once_and_nothing_is_written_there(vault, folder, store, bring, monkeypatch):
    monkeypatch.setattr(qdrant, "_PAGE", 2)
    texts = [f"Server {number} is in rack {number}." for number in range(5)]
    store(*map(memory, [*texts, texts[0]]))
    before = contents(folder), contents(vault.root)
    assert bring("--dry-run")["imported"] == 5
    assert contents(vault.root) == before[1]
    assert [bring()["imported"], bring()["imported"]] == [5, 0]
    assert sorted(one.text for one in waiting(vault)) == texts
    assert contents(folder) == before[0]


def test_what_was_reviewed_does_not_come_back(vault, store, bring):
    store(memory("Deploy on Fridays.", project="/src/shop"), memory("Use tabs."))
    bring()
    first, second = waiting(vault)
    promote(vault, first.path)
    dismiss(vault, second.path)
    shutil.rmtree(vault.local.cache)
    (vault / "vaultpipe.toml").write_text('[aliases]\n"/src/shop" = "store"')
    store(memory("Something new."))
    bring()
    assert [one.text for one in waiting(vault)] == ["Something new."]


def test_metadata_gives_the_project_the_code_and_privacy(vault, store, bring):
    (vault / "Projects/My Shop").mkdir(parents=True)
    (vault / "vaultpipe.toml").write_text('private = ["Projects/health"]')
    store(
        memory("Rounds a price.", project="my-shop", code="round(price, 2)"),
        {"document": "Flat.", "repo": "api"},
        memory("Secret one.", project="health"),
        memory("Secret two.", private=True),
        memory("Secret three.", tags=["x", "Private"]),
    )
    bring()
    with Catalog(vault) as catalog:
        shared = {one.project: one.text for one in waiting(vault) if not catalog.is_private(one.path)}
    assert shared == {"My Shop": "Rounds a price.\n\n```text\nround(price, 2)\n```", "api": "Flat."}
    assert len(waiting(vault)) == 5


def test_credentials_are_masked(vault, store, bring):
    secret = "ghp_" + "a1B2c3" * 6
    store(memory(f"{secret} is the token", project=secret, code=f"TOKEN = '{secret}'"))
    assert bring()["imported"] == 1
    assert not any(b"a1b2c3" in (bytes(file) + data).lower() for file, data in contents(vault.root).items())


def test_odd_payloads_are_counted_and_stop_nothing(vault, store, bring):
    store(None, {"text": "Another program's"}, memory(7), memory(" \n"), memory("long " * 5000))
    assert bring(code=1)["skips"] == {"no text in `document`": 4, "over 20,000 characters": 1}
    store(
        {"document": "One.", "metadata": "text"},
        memory("Two.", project=["a"], type=3, tags=7),
        memory("---\nstatus: current\n---\nThree.\0", project="../../..\n/x: y"),
    )
    assert bring()["imported"] == len(waiting(vault)) == 3


def test_a_wrong_name_or_place_is_explained(vault, folder, store, cli, no_ollama):
    assert "--qdrant-at" in cli("import", "--qdrant", "memories", code=1).stderr
    assert "folder of Qdrant's" in cli("import", "--qdrant", "memories", "--qdrant-at", folder, code=1).stderr
    assert not folder.exists()
    assert "not reachable" in cli("import", "--qdrant", "memories", "--qdrant-at", no_ollama, code=1).stderr
    store(memory("One."))
    (vault / "vaultpipe.toml").write_text(f'[qdrant]\nlocation = "{folder}"')
    assert "it has memories" in cli("import", "--qdrant", "notes", code=1).stderr
    cli("import", "--qdrant", "memories", "--enable", code=2)
    assert "1 found, 1 imported" in cli("import", "--qdrant", "memories").stdout
