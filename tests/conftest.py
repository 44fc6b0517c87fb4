"""Every test runs with a scratch home, a cleared environment and no model."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from pipeline.interfaces.cli import cli as command_line
from pipeline.services.embeddings import load_embedder, why_missing
from pipeline.vault.catalog import Catalog
from pipeline.vault.creation import create_vault
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick
from tests import para
from tests.servers.ollama import dead_host

PATIENT = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", derandomize=True, max_examples=60, **PATIENT)
settings.register_profile("fuzz", derandomize=False, max_examples=500, **PATIENT)
settings.load_profile("quick")

# Only what finding programs and downloading the embedding model need.
INHERITED = ("PATH", "LANG", "LC_", "HF_", "SSL_", "REQUESTS_", "CURL_", "OPENBLAS_", "VAULTPIPE_TEST_", "PYTEST_")
MODEL_DOWNLOADS = os.environ.get("HF_HOME") or str(Path.home() / ".cache/huggingface")
PROGRAM = str(Path(sys.executable).with_name("vaultpipe"))
SHARED = Path(__file__).parents[2] / "shared/data"


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(file_path, parent):
    found = yield
    return [*found, para.Again.from_parent(parent, path=file_path)] if para.runs_again(file_path) else found


@pytest.fixture(scope="session")
def no_ollama():
    """Keeps every test away from an Ollama that the developer may be running."""
    with dead_host() as host:
        yield host


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, no_ollama):
    for name in list(os.environ):
        if not name.startswith(INHERITED):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("HF_HOME", MODEL_DOWNLOADS)
    monkeypatch.setenv("VAULTPIPE_HOME", str(tmp_path / "local"))
    monkeypatch.setenv("VAULTPIPE_VAULT", str(tmp_path / "vault"))
    monkeypatch.setenv("VAULTPIPE_MODEL", "none")
    monkeypatch.setenv("VAULTPIPE_SPEECH_MODEL", str(tmp_path / "no-speech-model"))
    monkeypatch.setenv("OLLAMA_HOST", no_ollama)
    # Only a power cut could tell, and waiting for the disk would be much of the suite's time.
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    return folder


@pytest.fixture(scope="session")
def new_vault(tmp_path_factory):
    """Made once: each file that the program writes waits for the disk, and a copy does not."""
    return _made(tmp_path_factory.mktemp("new"))


@pytest.fixture(scope="session")
def new_para_vault(tmp_path_factory):
    para.arrange((folder := tmp_path_factory.mktemp("para")) / "vault")
    return _made(folder)


def _made(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VAULTPIPE_HOME", str(folder / "local"))
        create_vault(Vault(folder / "vault"))
    return folder / "vault"


@pytest.fixture
def vault(tmp_path, home, request):
    """A new vault, as `init` makes it. After changing its settings or running the command, call `reload`."""
    new = request.getfixturevalue("new_para_vault" if para.is_meant(request) else "new_vault")
    return Vault(shutil.copytree(new, tmp_path / "vault", copy_function=shutil.copy))


@pytest.fixture
def catalog(vault):
    """After writing files, call `refresh`."""
    with Catalog(vault) as opened:
        yield opened


@pytest.fixture
def tick():
    return Tick(settle=0)


@pytest.fixture
def cli(home):
    """Runs a command in this process, and checks its exit code (None: any)."""

    def run(*arguments, stdin="", code=0, env=None, cwd=home):
        words = list(map(str, arguments))
        try:
            with chdir(cwd):
                done = CliRunner().invoke(
                    command_line, words, stdin, env, catch_exceptions=False, prog_name="vaultpipe"
                )
        finally:
            signal.alarm(0)  # A scheduled run sets a time limit on its process.
        return _checked(subprocess.CompletedProcess(words, done.exit_code, done.stdout, done.stderr), code)

    return run


@pytest.fixture
def program(home):
    """As `cli`, but starts the installed command: for hooks, real streams, and what a process reads only once."""

    def run(*arguments, stdin="", code=0, env=None, cwd=home):
        command, environment = [PROGRAM, *map(str, arguments)], os.environ | (env or {})
        done = subprocess.run(command, input=stdin, env=environment, cwd=cwd, capture_output=True, text=True)
        return _checked(done, code)

    return run


def _checked(done, code):
    assert code is None or done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


@pytest.fixture
def shared():
    """Public data that is not part of the project."""
    if not SHARED.is_dir():
        pytest.skip("the shared data is not here")
    return SHARED


@pytest.fixture
def real_embedder():
    return load_embedder(download=True) or pytest.skip(why_missing())
