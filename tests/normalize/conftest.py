from datetime import datetime, timedelta

import pytest

from pipeline.normalize.stage import normalize
from pipeline.text.frontmatter import Note
from pipeline.vault.catalog import Catalog
from pipeline.vault.reconcile import reconcile
from pipeline.vault.records import Dropped
from pipeline.vault.tick import Tick
from tests.servers import web
from tests.servers import youtube as youtube_server
from tests.trees import snapshot, write


@pytest.fixture(autouse=True)
def no_real_youtube(request, monkeypatch):
    """A test that did not ask for the loopback YouTube cannot reach the real one by mistake."""
    if "youtube" not in request.fixturenames:
        monkeypatch.setattr("pipeline.services.youtube._fill", lambda *_: pytest.fail("YouTube was asked"))


@pytest.fixture
def youtube(monkeypatch):
    with youtube_server.youtube(monkeypatch) as served:
        yield served


@pytest.fixture
def site():
    with web.site() as served:
        yield served


class Desk:
    """Drops things into a vault, and runs the stage as a tick does."""

    def __init__(self, vault):
        self.vault = vault
        self.ahead = timedelta()
        vault.clock = lambda: datetime.now().astimezone() + self.ahead

    def run(self, drops=None, *, later=0, **options):
        """`later` moves the clock on by so many minutes."""
        write(self.vault / "Inbox/_incoming", drops or {})
        self.ahead += timedelta(minutes=later)
        self.vault.reload()
        tick = Tick(**{"settle": 0, **options})
        with Catalog(self.vault) as catalog:
            reconcile(catalog)
            normalize(catalog, tick)
        return tick

    def files(self, folder):
        return snapshot(self.vault / folder)

    @property
    def waiting(self):
        return self.files("Inbox/_incoming")

    @property
    def originals(self):
        return sorted(data for path, data in self.files("Inbox/_archive").items() if not path.startswith("ledger/"))

    @property
    def inbox(self):
        return {path: data for path, data in self.files("Inbox").items() if not path.startswith("_")}

    @property
    def notes(self):
        return {path: Note.from_bytes(data) for path, data in self.inbox.items() if path.endswith(".md")}

    @property
    def note(self):
        [note] = self.notes.values()
        return note

    @property
    def records(self):
        return self.vault.ledger.of(Dropped)

    @property
    def outcomes(self):
        return [record.outcome for record in self.records]


@pytest.fixture
def desk(vault):
    return Desk(vault)
