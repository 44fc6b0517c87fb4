import os
from datetime import datetime, timedelta

import pytest

from pipeline.owner import gestures
from pipeline.services import embeddings
from pipeline.services.model import Model
from pipeline.synthesize.stage import synthesize
from pipeline.vault.catalog import Catalog
from pipeline.vault.reconcile import reconcile
from pipeline.vault.records import Block
from pipeline.vault.tick import Tick
from tests.servers.ollama import ScriptedOllama

STATE = """\
# shop
## Focus
Launch the web shop before spring.
## In Progress
- Migrate product images to the CDN
## Stuck
- Waiting for the bank to approve the merchant account
## Recent Decisions
- Use SQLite instead of Postgres
## Next Up
- [ ] Write the returns policy
"""


class Shop:
    """A vault with one project, a clock that tests move, and the steps of a tick that proposals need."""

    def __init__(self, vault):
        self.vault = vault
        self.now = datetime.now().astimezone()
        vault.clock = lambda: self.now
        self.folder = vault / "Projects/shop"
        self.count = 0
        self.write("STATE.md", STATE)

    def write(self, name, text, days_old=0):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        os.utime(file, (self.now.timestamp() - days_old * 86400,) * 2)
        return file

    def add(self, *texts, fill=3):
        """Write notes, and dull ones after them until there are `fill`."""
        for text in [*texts, *["The weather was mild all day."] * (fill - len(texts))]:
            self.count += 1
            self.write(f"note{self.count:03}.md", f"{text}\n")

    def configure(self, text):
        (self.vault / "vaultpipe.toml").write_text(text)

    def wait(self, **span):
        self.now += timedelta(**span)

    def run(self, tick=None):
        tick = tick or Tick()
        self.vault.reload()
        with Catalog(self.vault) as catalog:
            reconcile(catalog)
            synthesize(catalog, tick, Model(self.vault))
        return tick

    def propose(self, *texts):
        self.add(*texts)
        assert self.run().problems == {}
        return self.blocks[-1].proposals

    def reject(self, id):
        with Catalog(self.vault) as catalog:
            gestures.reject(catalog, id)

    @property
    def blocks(self):
        return self.vault.ledger.of(Block)

    @property
    def log(self):
        return self.vault.read_text(f"Projects/{self.folder.name}/SUGGESTIONS.md") or ""

    def snapshot(self):
        return {path: path.read_bytes() for path in self.vault.root.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def words_only(monkeypatch):
    """As on a machine without the embedding model. `meanings` brings it in."""
    monkeypatch.setattr(embeddings, "load_embedder", lambda download: None)


@pytest.fixture
def meanings(words_only, real_embedder, monkeypatch):
    monkeypatch.setattr(embeddings, "load_embedder", lambda download: real_embedder)


@pytest.fixture
def unstarted(vault):
    return Shop(vault)


@pytest.fixture
def shop(unstarted):
    unstarted.run()
    return unstarted


@pytest.fixture
def server(vault, monkeypatch):
    with ScriptedOllama([{"proposals": []}]) as running:
        monkeypatch.setenv("OLLAMA_HOST", running.host)
        vault.model_override = "gemma4:26b"
        yield running
