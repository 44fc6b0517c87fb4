"""Search with its vectors in Qdrant: the real client in local mode, and the real model."""

import json
import shutil
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from datetime import timedelta

import numpy as np
import pytest
from qdrant_client import QdrantClient, models

from pipeline.search import points
from pipeline.search.finder import Finder
from pipeline.search.index import index_step
from pipeline.search.query import Filters
from pipeline.search.vectors import PassageVectors
from pipeline.services import embeddings, qdrant
from pipeline.services.reaching import PAUSE_SECONDS
from pipeline.vault.catalog import Catalog
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick
from tests.servers.ollama import dead_host
from tests.servers.web import Reply, serving

CAR = "The mechanic replaced the brake pads and changed the oil of the automobile."
BREAD = "Knead the dough, let it rise overnight and bake it in a hot oven."
DOCTOR = "The physician prescribed antibiotics."


@pytest.fixture
def folder(tmp_path, vault, write, real_embedder, monkeypatch):
    monkeypatch.setattr(embeddings, "load_embedder", lambda download: real_embedder)
    for file in vault.root.rglob("*.md"):
        file.unlink()
    write("Ideas/a.md", CAR)
    write("Ideas/b.md", BREAD)
    write("Ideas/c.md", f"---\nprivate: true\n---\n{DOCTOR}")
    use(vault, tmp_path / "qdrant")
    return tmp_path / "qdrant"


def use(vault, location, above="", below=""):
    (vault / "vaultpipe.toml").write_text(f'{above}\n[qdrant]\nlocation = "{location}"\n{below}')
    vault.reload()


def step(vault, manual=False):
    with Catalog(vault) as catalog:
        index_step(catalog, tick := Tick(manual=manual))
    return " ".join(tick.problems.values())


def found(vault, question, **filters):
    with Finder(vault) as finder:
        return [hit.passage for hit in finder.search(question, Filters(**filters))]


def opened(folder):
    return closing(QdrantClient(path=str(folder)))


def stored(folder):
    with opened(folder) as client:
        names = [one.name for one in client.get_collections().collections]
        return {name: client.scroll(name, limit=100, with_vectors=True)[0] for name in names}


def readable(folder):
    """The texts that someone who holds the server could tell from its vectors."""
    texts = [CAR, BREAD, DOCTOR]
    known = embeddings.load_embedder(download=False).embed(texts)
    rows = [row for records in stored(folder).values() for record in records for row in record.vector["vaultpipe"]]
    return sorted(texts[(known @ np.array(row)).argmax()] for row in rows)


def test_only_the_vectors_of_shared_notes_go_there_and_nothing_else(vault, folder, write):
    write("Ideas/INDEX.md", DOCTOR)
    assert step(vault) == ""
    assert readable(folder) == [BREAD, CAR]
    assert not any(record.payload for records in stored(folder).values() for record in records)
    (vault / "Ideas/INDEX.md").unlink()
    assert found(vault, "car repair") == [CAR]
    assert found(vault, "doctor medicine") == []
    assert found(vault, "doctor medicine", private=True) == [DOCTOR]
    write("Ideas/new.md", "The kitten is napping.")
    assert found(vault, "cat sleeps") == ["The kitten is napping."]


def test_results_and_passages_are_those_of_the_local_vectors(vault, folder, write):
    write("Ideas/twin/a.md", CAR)
    write("Ideas/long.md", "\n\n".join(f"## Part\n\n{text * 5}" for text in (BREAD, DOCTOR, CAR)))
    questions = ["car repair", "doctor medicine", "making a loaf", "oil in the oven"]
    use(vault, "")
    step(vault)
    local = [found(vault, question) for question in questions]
    assert all(local)
    for location in (folder, ""):
        use(vault, location)
        step(vault)
        assert [found(vault, question) for question in questions] == local


@pytest.mark.parametrize("mishap", ["none", "down", "cache deleted"])
@pytest.mark.parametrize("change", ["tag", "pattern", "edit", "delete"])
def test_the_next_tick_takes_a_point_out(vault, folder, write, change, mishap):
    step(vault)
    if change == "delete":
        (vault / "Ideas/a.md").unlink()
    elif change != "pattern":
        write("Ideas/a.md", f"{CAR} #private" if change == "tag" else "Sold it.")
    use(vault, folder, 'private = ["Ideas/a.md"]' * (change == "pattern"))
    if mishap == "down":
        with opened(folder):
            assert "in use by another program" in step(vault)
    if mishap == "cache deleted":
        shutil.rmtree(vault.local.cache)
    assert step(vault, manual=True) == ""
    assert readable(folder) == ([] if mishap == "cache deleted" else [BREAD])
    step(vault)
    assert found(vault, "making a loaf") == [BREAD]
    assert len(readable(folder)) == 1 + (change == "edit")
    assert bool(found(vault, "car repair", private=True)) == (change in ("tag", "pattern"))


def test_a_note_made_private_while_vectors_are_computed_is_not_sent(vault, folder, monkeypatch):
    fill, settings = PassageVectors.fill, vault / "vaultpipe.toml"

    def fill_slowly(self, notes):
        fill(self, notes)
        settings.write_text('private = ["Ideas/a.md"]\n' + settings.read_text())

    monkeypatch.setattr(PassageVectors, "fill", fill_slowly)
    step(vault)
    assert readable(folder) == [BREAD]


def test_a_wiped_collection_is_refilled(vault, folder):
    step(vault)
    shutil.rmtree(folder)
    assert (found(vault, "car repair"), found(vault, "dough")) == ([], [BREAD])
    assert step(vault) == ""
    assert found(vault, "car repair") == [CAR]


def test_other_vaults_and_machines_keep_their_points(vault, folder, tmp_path, monkeypatch, cli):
    step(vault)
    copy = Vault(shutil.copytree(vault.root, tmp_path / "copy"))
    (copy / "Ideas/a.md").unlink()
    step(copy)
    with monkeypatch.context() as patch:
        patch.setenv("VAULTPIPE_MACHINE", "laptop")
        patch.setenv("VAULTPIPE_HOME", str(tmp_path / "laptop"))
        step(Vault(vault.root))
    assert sorted(map(len, stored(folder).values())) == [1, 2, 2]
    assert (found(vault, "car repair"), found(copy, "car repair")) == ([CAR], [])
    said = cli("doctor", "qdrant").stdout
    assert all(name in said for name in stored(folder))


def test_a_collection_that_we_did_not_make_is_left_alone(vault, folder):
    use(vault, folder, below='collection = "memories"')
    with qdrant.own_collection(vault) as collection:
        names = ["memories", collection.name]
    with opened(folder) as client:
        for name in names:
            client.create_collection(name, {"fast": models.VectorParams(size=2, distance="Dot")})
            client.upsert(name, [models.PointStruct(id=1, vector={"fast": [1, 0]}, payload={"document": "Mine"})])
    before = stored(folder)
    assert "did not make" in step(vault)
    assert stored(folder) == before
    assert found(vault, "car repair") == [CAR]


@contextmanager
def silent_host():
    with socket.create_server(("127.0.0.1", 0)) as held:
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@contextmanager
def web_site():
    with serving(lambda *_: Reply(b"<html>")) as port:
        yield f"http://127.0.0.1:{port}"


@pytest.mark.parametrize(
    ("server", "reason"), [(dead_host, "not reachable"), (silent_host, "in time"), (web_site, "cannot be used")]
)
def test_while_it_is_down_search_goes_by_words_and_that_is_said(vault, folder, cli, monkeypatch, server, reason):
    monkeypatch.setattr(qdrant, "PATIENCE_SECONDS", 1)
    monkeypatch.setattr(points, "SEARCH_SECONDS", 1)
    step(vault)
    with server() as host:
        use(vault, host)
        assert (found(vault, "car repair"), found(vault, "dough")) == ([], [BREAD])
        cli("run", code=None)
        assert reason in json.loads(cli("status", "--json", code=None).stdout)["problems"]["qdrant"]
        assert reason in json.loads(cli("doctor", "qdrant", "--json", code=1).stdout)["findings"][0]["detail"]
    use(vault, folder)
    assert found(vault, "car repair") == []
    later = vault.now() + timedelta(seconds=PAUSE_SECONDS)
    vault.clock = lambda: later
    assert found(vault, "car repair") == [CAR]


def test_without_the_extra_search_works_and_that_is_said(vault, folder, cli, monkeypatch):
    step(vault)
    monkeypatch.setitem(sys.modules, "qdrant_client", None)
    assert found(vault, "dough") == [BREAD]
    assert cli("reindex").stderr.count("`qdrant` extra") == 1


@pytest.mark.parametrize("location", ["localhost:6333", "{vault}/points", "http://me:hunter2@127.0.0.1:{port}"])
def test_a_bad_location_is_refused(vault, folder, location, no_ollama):
    use(vault, location.format(vault=vault.root, port=no_ollama.rpartition(":")[2]))
    problem = step(vault)
    assert "outside the vault" in problem or "no login" in problem
    assert "hunter2" not in problem
    assert not (vault / "points").exists()


def test_the_key_goes_only_to_the_server_in_the_settings(vault, folder, cli):
    keys = []

    def refuse(method, path, headers, body):
        keys.append(headers["api-key"])
        return Reply(f"bad key {keys[-1]}".encode(), 403)

    vault.local.state.mkdir(parents=True, exist_ok=True)
    qdrant.key_file(vault).write_text("sesame\n")
    with serving(refuse) as port, serving(refuse) as other:
        use(vault, f"http://127.0.0.1:{port}")
        problem = step(vault)
        cli("import", "--qdrant", "memories", "--qdrant-at", f"http://127.0.0.1:{other}", code=1)
    assert keys == ["sesame", None]
    assert "wants a key" in problem
    assert "sesame" not in problem


@pytest.mark.parametrize("host", ["box.invalid", "127.0.0.1.invalid", "localhost.invalid"])
def test_the_key_never_crosses_a_network_in_the_clear(vault, host):
    vault.local.state.mkdir(parents=True, exist_ok=True)
    qdrant.key_file(vault).write_text("sesame")
    assert qdrant._key(vault, f"https://{host}") == "sesame"
    with pytest.raises(qdrant.QdrantDown, match="plain http"):
        qdrant._key(vault, f"http://{host}")


def test_without_the_setting_nothing_of_it_is_loaded(vault, write):
    write("Ideas/a.md", CAR)
    for command in (["reindex"], ["run"], ["search", "car"]):
        done = subprocess.run([sys.executable, "-X", "importtime", "-m", "pipeline", *command], capture_output=True)
        assert b"pipeline.search.index" in done.stderr
        assert b"qdrant" not in done.stderr
