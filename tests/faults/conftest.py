import pytest

from pipeline.vault.creation import create_vault
from pipeline.vault.root import Vault
from tests import para
from tests.sample import add_projects


@pytest.fixture
def world(tmp_path, monkeypatch, request):
    """A folder that holds the vault, the home and the local files, so that all can be reset together."""
    folder = tmp_path / "world"
    for variable, name in (("HOME", "home"), ("VAULTPIPE_HOME", "local"), ("VAULTPIPE_VAULT", "vault")):
        (folder / name).mkdir(parents=True)
        monkeypatch.setenv(variable, str(folder / name))
    if para.is_meant(request):
        para.arrange(folder / "vault")
    vault = Vault(folder / "vault")
    create_vault(vault)
    add_projects(vault)
    return folder
