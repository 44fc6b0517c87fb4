import os
import subprocess
import sys

import numpy as np
import pytest

from pipeline.services.embeddings import DIMENSIONS, load_embedder
from tests.servers.ollama import dead_host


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


def test_a_failed_download_is_not_retried(tmp_path):
    code = "import pipeline.services.embeddings as e; print(e.load_embedder(download=True))"
    with dead_host() as host:
        done = python(code, HF_HOME=str(tmp_path), HF_HUB_CACHE=str(tmp_path), HF_ENDPOINT=host)
    assert done.stdout == "None\n"
    assert "Retrying" not in done.stderr
