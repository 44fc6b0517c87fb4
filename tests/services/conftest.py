import pytest

from pipeline.services import server
from pipeline.services.model import Model
from pipeline.vault.root import Vault


@pytest.fixture
def model_at(vault, monkeypatch):
    def make(host, name="auto"):
        monkeypatch.setenv("OLLAMA_HOST", host)
        return Model(Vault(vault.root, model=name))

    return make


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(server, "FIRST_SILENCE_SECONDS", 1)
