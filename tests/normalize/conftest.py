import pytest

from tests.servers import web
from tests.servers import youtube as youtube_server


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
