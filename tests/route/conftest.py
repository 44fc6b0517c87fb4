import pytest

from tests.sample import add_projects
from tests.servers.ollama import ScriptedOllama
from tests.trees import configure


@pytest.fixture
def vault(vault):
    configure(vault, "[proposals]\nthreshold = 10000\n")
    return add_projects(vault)


@pytest.fixture
def server(vault, monkeypatch):
    """The vault's model, answering from a script."""
    with ScriptedOllama() as scripted:
        monkeypatch.setenv("OLLAMA_HOST", scripted.host)
        vault.model_override = "auto"
        yield scripted
