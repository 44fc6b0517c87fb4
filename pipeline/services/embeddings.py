"""Sentence vectors from all-MiniLM-L6-v2 (8-bit ONNX, a 23 MB download), computed on this machine and cached."""

from __future__ import annotations

import hashlib
import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.services.reaching import Outage
from pipeline.text.encoding import fingerprint, well_formed
from pipeline.vault import files
from pipeline.vault.cache import Cache
from pipeline.vault.machine import app_folders

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from tokenizers import CompiledTokenizer

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
WEIGHTS, TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
DIMENSIONS = 384
MAX_TOKENS = 256  # The length the model was trained on.
MAX_CHARACTERS = 16 * MAX_TOKENS
THREADS = 2  # A tick leaves a laptop usable.
SILENCE_SECONDS = 5
PAUSE_SECONDS = 3600
"""After a download that failed."""

SCALE = 254
"""A unit vector's components stay well under a half, so a byte each holds them with no loss that ranking can see."""
MOST_CACHED = 200_000
"""About 95 MB, and the passages of some 50,000 notes. The oldest make room."""
SAVED_TOGETHER = 200

_CHECKSUMS = {
    TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    WEIGHTS: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
}
_TABLE = "CREATE TABLE IF NOT EXISTS vectors (key TEXT UNIQUE, vector BLOB)"


class Embedder:
    """The downloaded model. Nothing heavy loads before the first text is embedded."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.name = f"{REPOSITORY}@{folder.name[:12]}"

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit row a text, from its first MAX_TOKENS tokens. A row never depends on the other texts."""
        from concurrent.futures import ThreadPoolExecutor

        import numpy as np

        if not texts:
            return np.zeros((0, DIMENSIONS), np.float32)
        tokenizer, session = self._tokenizer, self._session

        def vector(text: str) -> NDArray[np.float32]:
            # No batches: the 8-bit model scales each batch as a whole, so neighbours would change a vector.
            ids = np.array([tokenizer.encode(well_formed(text[:MAX_CHARACTERS])).ids], np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            mean: NDArray[np.float32] = session.run(None, inputs)[0][0].mean(axis=0)
            return mean / np.linalg.norm(mean)

        if len(texts) == 1:
            return vector(texts[0])[None]  # A question: starting a thread would slow a warm search.
        with ThreadPoolExecutor(THREADS) as pool:
            return np.stack(list(pool.map(vector, texts)))

    @cached_property
    def _tokenizer(self) -> CompiledTokenizer:
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(self._folder / TOKENIZER)
        tokenizer.padding = None
        tokenizer.truncation = Truncation(MAX_TOKENS)
        return tokenizer.compile()

    @cached_property
    def _session(self) -> Any:
        # Official builds report usage to Microsoft unless this is set before the import.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        return onnxruntime.InferenceSession(self._folder / WEIGHTS, options, providers=["CPUExecutionProvider"])


class VectorCache:
    """The vectors of texts, by the model and the text's hash. A new one is rounded as a stored one is."""

    def __init__(self, embedder: Embedder, cache: Cache) -> None:
        self.embedder = embedder
        with cache.writing():
            cache.db.execute(_TABLE)
            self._cache = cache
            return
        self._cache = Cache(None, schema=_TABLE)  # The file is locked, or its disk is full.

    def rows(self, texts: Sequence[str], most_new: int | None = None) -> NDArray[np.float32]:
        rows = unpacked(self.packed(texts, most_new))
        rows /= SCALE
        return rows

    def packed(self, texts: Sequence[str], most_new: int | None = None) -> bytes:
        """A byte for each component, SCALE times its value. Unknown texts past the first `most_new` get zeros."""
        keys = [fingerprint(f"{self.embedder.name} {text}") for text in texts]
        query = "SELECT key, vector FROM vectors WHERE key IN (SELECT value FROM json_each(?))"
        known = dict(self._cache.db.execute(query, (json.dumps(keys),)))
        missing = list({key: text for key, text in zip(keys, texts, strict=True) if key not in known}.items())
        missing, none = missing[:most_new], bytes(DIMENSIONS)
        for start in range(0, len(missing), SAVED_TOGETHER):
            known |= self._add(dict(missing[start : start + SAVED_TOGETHER]))
        return b"".join(known.get(key, none) for key in keys)

    def _add(self, texts: dict[str, str]) -> dict[str, bytes]:
        rows = (self.embedder.embed(list(texts.values())) * SCALE).round().clip(-127, 127).astype("int8")
        made, db = dict(zip(texts, map(bytes, rows), strict=True)), self._cache.db
        with self._cache.writing():
            db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", made.items())
            db.execute("DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?", (MOST_CACHED,))
        return made


def unpacked(packed: bytes | bytearray) -> NDArray[np.float32]:
    """A row for each vector, still SCALE times as long."""
    import numpy as np

    return np.frombuffer(packed, np.int8).reshape(-1, DIMENSIONS).astype(np.float32)


def open_vectors(cache: Cache, *, download: bool) -> VectorCache | None:
    embedder = load_embedder(download=download)
    return VectorCache(embedder, cache) if embedder else None


def load_embedder(*, download: bool) -> Embedder | None:
    """The model, or None when it is not on this machine and may not or cannot be fetched."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    if not can_run():
        return None
    folder = _downloaded() or (_download() if download else None)
    return Embedder(folder) if folder else None


def can_run() -> bool:
    return find_spec("onnxruntime") is not None


def why_missing() -> str:
    """For when `load_embedder` was allowed to download, and still gave None."""
    if can_run():
        return "the embedding model could not be downloaded"
    return "the embedding model needs onnxruntime, which is not installed for this Python"


def end_pause() -> None:
    """The next download is tried even if one has just failed."""
    _outage().ended()


def _outage() -> Outage:
    return Outage(app_folders().cache / "embedding-download")


def _home() -> Path:
    """In the hub's cache, by its documented layout: its own look-up takes 0.2 s to import."""
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE) / f"models--{REPOSITORY.replace('/', '--')}"


def _downloaded() -> Path | None:
    """The pinned revision, or else the one that was the newest when this machine fetched it."""
    revisions = [REVISION]
    with suppress(OSError):
        revisions.append((_home() / "refs/main").read_text().strip())
    folders = (_home() / "snapshots" / revision for revision in revisions)
    return next((folder for folder in folders if all(os.path.isfile(folder / file) for file in _CHECKSUMS)), None)


def _download() -> Path | None:
    """One plain request a file. The hub's own download retries for minutes, while notes wait."""
    if _outage().is_recent(time.time(), PAUSE_SECONDS):
        return None
    _outage().began(time.time())  # Noted first, so that a tick that is killed meanwhile counts too.
    try:
        from huggingface_hub import get_session, hf_hub_url

        for file, checksum in _CHECKSUMS.items():
            url = hf_hub_url(REPOSITORY, file, revision=REVISION)
            content = get_session().get(url, follow_redirects=True, timeout=SILENCE_SECONDS).content
            if hashlib.sha256(content).hexdigest() != checksum:
                return None
            files.put(_home() / "snapshots" / REVISION / file, content)
    except Exception:  # noqa: BLE001 - a SOCKS proxy, for one, gives an ImportError.
        return None
    end_pause()
    return _downloaded()
