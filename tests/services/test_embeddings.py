import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from pipeline.services import embeddings
from pipeline.services.embeddings import (
    DIMENSIONS,
    REPOSITORY,
    REVISION,
    TOKENIZER,
    WEIGHTS,
    VectorCache,
    load_embedder,
)
from pipeline.vault.cache import Cache
from tests.servers.ollama import ScriptedOllama, dead_host
from tests.trees import write


def python(code, **variables):
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.usefixtures("real_embedder")
def test_vectors_are_unit_rows_that_follow_meaning_and_ignore_the_batch():
    embedder = load_embedder(download=True)
    vectors = embedder.embed(["a kitten", "a small cat", "tax law", "", "\ud800 " + "long " * 100_000])
    assert (vectors.shape, vectors.dtype) == ((5, DIMENSIONS), np.float32)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3
    assert np.array_equal(embedder.embed(["a small cat"])[0], vectors[1])
    assert embedder.embed([]).shape == (0, DIMENSIONS)
    assert os.environ.get("ORT_DISABLE_TELEMETRY") == "1"


@pytest.mark.usefixtures("real_embedder")
def test_finding_a_downloaded_model_loads_nothing_heavy():
    assert load_embedder(download=True)
    code = "import sys, pipeline.services.embeddings as e; assert e.load_embedder(download=True); print(*sys.modules)"
    assert not {"numpy", "onnxruntime", "huggingface_hub.file_download"} & set(python(code).stdout.split())


DOWNLOAD = "import pipeline.services.embeddings as e; print(e.load_embedder(download=True) is not None)"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub that serves `pages`, and an empty cache."""
    with ScriptedOllama() as server:
        server.pages = dict
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_ENDPOINT", server.host)
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield server


def served(contents):
    return {f"/{REPOSITORY}/resolve/{REVISION}/{file}": contents(file) for file in (TOKENIZER, WEIGHTS)}


@pytest.mark.parametrize("trouble", ["down", "socks", "missing", "another file"])
def test_a_download_that_fails_in_any_way_is_not_retried(hub, trouble):
    if trouble == "another file":
        hub.pages = lambda: served(lambda file: b"<html>Log in to use this network")
    with dead_host() as host:
        variables = {"down": {"HF_ENDPOINT": host}, "socks": {"ALL_PROXY": host.replace("http", "socks5")}}
        done = python(DOWNLOAD, **variables.get(trouble, {}))
    assert (done.stdout, done.stderr) == ("False\n", "")
    requests = len(hub.paths)
    assert python(DOWNLOAD).stdout == "False\n" and len(hub.paths) == requests <= 1


def test_the_pinned_revision_is_fetched_after_the_pause_and_then_needs_no_hub(real_embedder, hub):
    assert python(DOWNLOAD).stdout == "False\n"
    hub.pages = lambda: served(lambda file: (real_embedder._folder / file).read_bytes())
    embeddings._outage().began(1e9)
    assert python(DOWNLOAD).stdout == "True\n"
    hub.paths.clear()
    assert python(DOWNLOAD).stdout == "True\n" and hub.paths == []


def test_a_copy_of_another_revision_keeps_working(hub, tmp_path):
    copy = {"refs/main": "abc", f"snapshots/abc/{WEIGHTS}": "", f"snapshots/abc/{TOKENIZER}": ""}
    write(tmp_path / "hub/models--Xenova--all-MiniLM-L6-v2", copy)
    assert python(DOWNLOAD).stdout == "True\n" and hub.paths == []


@pytest.fixture
def embedded(real_embedder, monkeypatch):
    """The texts that reach the model."""
    texts, embed = [], real_embedder.embed
    monkeypatch.setattr(real_embedder, "embed", lambda new: texts.extend(new) or embed(new))
    return texts


def test_a_text_is_embedded_once_for_each_model(real_embedder, embedded, tmp_path):
    with closing(Cache(tmp_path)) as cache:
        first = VectorCache(real_embedder, cache).rows(["cat", "law", "cat"])
    with closing(Cache(tmp_path)) as cache:
        assert np.array_equal(VectorCache(real_embedder, cache).rows(["law", "cat"]), first[1:])
        assert embedded == ["cat", "law"]
        real_embedder.name = "another"
        VectorCache(real_embedder, cache).rows(["cat"])
    assert embedded == ["cat", "law", "cat"]
    assert np.allclose(first[:2], real_embedder.embed(["cat", "law"]), atol=0.002)


def test_the_oldest_vectors_make_room(real_embedder, embedded, catalog, monkeypatch):
    monkeypatch.setattr(embeddings, "MOST_CACHED", 2)
    vectors = VectorCache(real_embedder, catalog.cache)
    assert vectors.rows(["one", "two", "three"]).shape == (3, DIMENSIONS)
    vectors.rows(["one", "two", "three"])
    assert embedded == ["one", "two", "three", "one"]


@pytest.mark.parametrize("used_before", [False, True])
def test_a_locked_cache_still_gives_vectors(real_embedder, tmp_path, used_before):
    with closing(Cache(tmp_path, "held.sqlite")) as cache, closing(sqlite3.connect(tmp_path / "held.sqlite")) as other:
        if used_before:
            VectorCache(real_embedder, cache)
        cache.db.execute("PRAGMA busy_timeout = 0")
        other.execute("BEGIN IMMEDIATE")
        assert VectorCache(real_embedder, cache).rows(["cat"]).any()
