"""A Qdrant server, or a folder in its client's local mode. The client takes 0.7 s to load, so it loads on first use."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.services.embeddings import DIMENSIONS, unpacked
from pipeline.services.reaching import Outage, is_loopback, key_in
from pipeline.text.encoding import fingerprint
from pipeline.vault.cache import CacheError
from pipeline.vault.errors import VaultError
from pipeline.vault.machine import app_folders
from pipeline.vault.root import Vault

if TYPE_CHECKING:
    from qdrant_client import QdrantClient
    from qdrant_client.models import Record

PATIENCE_SECONDS = 15
_PAGE = 1000
_VECTOR = "vaultpipe"
"""The name of our collections' only vector, by which they are told from any other."""


class QdrantDown(VaultError):
    """Qdrant cannot be used now."""


class QdrantBusy(QdrantDown):
    """Local mode lets in one program at a time."""


def key_file(vault: Vault) -> Path:
    return vault.local.state / "qdrant-key"


@contextmanager
def connected(vault: Vault, location: str, seconds: int) -> Iterator[QdrantClient]:
    """Whatever goes wrong is raised as QdrantDown, without the server's own words, which may repeat the key."""
    if not find_spec("qdrant_client"):
        raise QdrantDown("Qdrant needs vaultpipe's `qdrant` extra, as in pipx install --force '.[qdrant]'")
    if "@" in location and is_url(location):
        raise QdrantDown(f"Qdrant's address must hold no login; a key goes in {key_file(vault)}")
    from qdrant_client import QdrantClient

    try:
        with ExitStack() as stack:
            if is_url(location):
                key = _key(vault, location)
                # Given as a header, since `api_key` warns of plain http on loopback too. No proxy sees it.
                options: dict[str, Any] = {"headers": {"api-key": key} if key else {}, "trust_env": False}
                client = QdrantClient(url=location, timeout=seconds, check_compatibility=False, **options)
            else:
                client = stack.enter_context(_local(vault, location, seconds))
            yield stack.enter_context(closing(client))
    except (VaultError, CacheError):
        raise
    except Exception as error:  # The client's errors have no common class.
        raise QdrantDown(f"Qdrant at {location} {_fault(vault, error)}") from error


def is_url(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def _key(vault: Vault, location: str) -> str:
    """The key belongs to the server in the settings, if they name one."""
    from urllib3.util import parse_url  # As the client reads it.

    if vault.settings.qdrant.location.rstrip("/") not in ("", location.rstrip("/")):
        return ""
    key, url = key_in(key_file(vault)), parse_url(location)
    if key is None:
        raise QdrantDown(f"{key_file(vault)} must hold Qdrant's key and nothing else")
    if key and url.scheme != "https" and not is_loopback(url.host or ""):
        raise QdrantDown(f"Qdrant's key is not sent to {url.host} over plain http; use https, or `ssh -L`")
    return key


@contextmanager
def _local(vault: Vault, location: str, seconds: int) -> Iterator[QdrantClient]:
    """The client's own lock does not wait, so our processes queue at another."""
    from filelock import FileLock, Timeout
    from qdrant_client import QdrantClient

    folder = Path(os.path.expanduser(location))
    if not folder.is_absolute() or vault.holds(folder):
        raise QdrantDown(f"{location} is neither an http(s) address nor the full path of a folder outside the vault")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(app_folders().state / f"qdrant-{fingerprint(str(folder))}.lock", seconds))
            stack.enter_context(warnings.catch_warnings(action="ignore", category=UserWarning))  # Of its size.
            client = QdrantClient(path=str(folder))
        except (Timeout, RuntimeError) as error:
            raise QdrantBusy(f"Qdrant's folder {location} is in use by another program") from error
        yield client


def _fault(vault: Vault, error: Exception) -> str:
    import httpx

    if (status := getattr(error, "status_code", None)) in (401, 403):
        return f"wants a key, or another one, in {key_file(vault)}"
    if isinstance(source := getattr(error, "source", None), httpx.TransportError):
        return "did not answer in time" if isinstance(source, httpx.TimeoutException) else "is not reachable"
    return f"answered {status}" if status else f"cannot be used ({type(error).__name__})"


def _records(client: QdrantClient, collection: str, *, with_payload: bool) -> Iterator[Record]:
    offset = None
    while True:
        page, following = client.scroll(collection, limit=_PAGE, offset=offset, with_payload=with_payload)
        yield from page
        if following in (None, offset):
            return
        offset = following


def payloads(vault: Vault, location: str, collection: str) -> Iterator[dict[str, Any]]:
    """Of every point of anyone's collection, which is only read."""
    if not is_url(location) and not os.path.isfile(f"{os.path.expanduser(location)}/meta.json"):
        raise QdrantDown(f"{location} is neither an http(s) address nor a folder of Qdrant's")
    with connected(vault, location, PATIENCE_SECONDS) as client:
        if not client.collection_exists(collection):
            names = ", ".join(sorted(one.name for one in client.get_collections().collections))
            raise QdrantDown(f"Qdrant at {location} has no collection {collection!r}; it has {names or 'none'}")
        yield from (record.payload or {} for record in _records(client, collection, with_payload=True))


class OwnCollection:
    """That of one vault on one machine. A point is a note: the vectors of its passages, and no payload."""

    def __init__(self, vault: Vault, client: QdrantClient) -> None:
        self._client, prefix = client, vault.settings.qdrant.collection
        if not re.fullmatch(r"\w[\w.-]{0,99}", prefix, re.ASCII):
            raise QdrantDown("`qdrant.collection` must be a name of letters, digits, hyphens and underscores")
        self.name = f"{prefix}-{vault.machine}-{fingerprint(os.fsencode(vault.root.resolve()), 8)}"

    def exists(self) -> bool:
        """Raises if the name is taken by one that we did not make."""
        if not self._client.collection_exists(self.name):
            return False
        vectors = self._client.get_collection(self.name).config.params.vectors
        if not isinstance(vectors, dict) or [*vectors] != [_VECTOR]:
            raise QdrantDown(f"vaultpipe did not make Qdrant's collection {self.name}; change `qdrant.collection`")
        return True

    def ids(self) -> set[str]:
        records = _records(self._client, self.name, with_payload=False) if self.exists() else ()
        return {str(record.id) for record in records}

    def remove(self, ids: Collection[str]) -> None:
        if ids and self.exists():
            self._client.delete(self.name, [*ids])

    def add(self, packed: Mapping[str, bytes]) -> None:
        from qdrant_client import models

        if not self.exists():
            nearest = models.MultiVectorConfig(comparator=models.MultiVectorComparator.MAX_SIM)
            shape = models.VectorParams(size=DIMENSIONS, distance=models.Distance.DOT, multivector_config=nearest)
            # Every note is scored, so a graph of neighbours would never be used.
            self._client.create_collection(self.name, {_VECTOR: shape}, hnsw_config=models.HnswConfigDiff(m=0))
        points = [models.PointStruct(id=id, vector={_VECTOR: unpacked(rows).tolist()}) for id, rows in packed.items()]
        self._client.upsert(self.name, points)

    def scores(self, question: list[float]) -> dict[str, float]:
        """For each point, the greatest product of the question with one of its vectors."""
        count = self._client.count(self.name).count or 1
        found = self._client.query_points(self.name, [question], using=_VECTOR, limit=count, with_payload=False)
        return {str(point.id): point.score for point in found.points}

    def others(self) -> list[str]:
        """The collections that are named as those of other vaults and machines are."""
        names = (one.name for one in self._client.get_collections().collections if one.name != self.name)
        return sorted(name for name in names if re.search(r"-[0-9a-f]{10}-[0-9a-f]{8}$", name))


@contextmanager
def own_collection(vault: Vault, seconds: int = 0) -> Iterator[OwnCollection]:
    try:
        with connected(vault, vault.settings.qdrant.location, seconds or PATIENCE_SECONDS) as client:
            yield OwnCollection(vault, client)
    except QdrantDown as error:
        if not isinstance(error, QdrantBusy):
            outage(vault).began(vault.now().timestamp())
        raise
    outage(vault).ended()


def outage(vault: Vault) -> Outage:
    return Outage(vault.local.cache / "qdrant-down")
