"""The home-manager module, evaluated by the real Nix against a stand-in for nixpkgs and home-manager."""

import json
import os
import plistlib
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from pipeline.agents.homes import AGENTS
from pipeline.services import scheduler as schedules
from pipeline.vault.creation import create_vault
from pipeline.vault.root import Vault
from tests.conftest import PROGRAM
from tests.nix.template import TEMPLATE, entries, generated, sections
from tests.servers.schedulers import fake_schedulers
from tests.trees import write

needs_nix = pytest.mark.skipif(not shutil.which("nix-instantiate"), reason="needs Nix: .ci/install-nix")


def test_the_template_is_what_the_program_gives():
    assert TEMPLATE.read_text() == generated(), "run `python -m tests.nix.template`"


@pytest.fixture(params=["plain", 'My "Notes" 100%h $HOME it\'s \\n @vault:text@'])
def vault(request, tmp_path, monkeypatch):
    """It and the executable lie in folders of that name."""
    (executable := tmp_path / "programs" / request.param / "vaultpipe").parent.mkdir(parents=True)
    executable.symlink_to(PROGRAM)
    monkeypatch.setenv("VAULTPIPE_EXECUTABLE", str(executable))
    for name in [name for name in os.environ if name.startswith(("HF_", "VAULTPIPE_HOME"))]:
        monkeypatch.delenv(name)
    fake_schedulers(tmp_path / "bin", monkeypatch)
    create_vault(made := Vault(tmp_path / request.param))
    return made


def evaluate(vault, attribute, *, is_darwin=False, **settings):
    settings = {"enable": True, "executable": os.environ["VAULTPIPE_EXECUTABLE"], "vault": str(vault.root), **settings}
    command = [
        *("nix-instantiate", "--eval", "--strict", "--json", "--store", "dummy://", "--attr", attribute),
        *("--argstr", "settings", json.dumps(settings), "--argstr", "home", Path.home()),
        *("--arg", "isDarwin", json.dumps(is_darwin), Path(__file__).with_name("evaluate.nix")),
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise ValueError(done.stderr)
    return json.loads(done.stdout)


def unit_text(unit):
    """As home-manager writes it."""
    lines = []
    for section, keys in unit.items():
        lines.append(f"[{section}]")
        lines += [
            f"{key}={one}" for key, value in keys.items() for one in (value if isinstance(value, list) else [value])
        ]
    return "\n".join([*lines, ""])


def is_left_to_nix(vault, cli):
    found = cli("--vault", vault.root, "doctor", "schedule", env={"VAULTPIPE_MODEL": None, "OLLAMA_HOST": None}).stdout
    assert "first tick is still to come" in found and "warning" not in found, found
    return all(
        "read-only" in cli("--vault", vault.root, "schedule", verb, code=1).stderr for verb in ("install", "remove")
    )


@needs_nix
def test_the_units_are_those_of_schedule_install(vault, cli, tmp_path):
    write(vault, {"vaultpipe.toml": '[inbox]\nexternal = ["~/50% memos"]'})
    vault.reload()
    (Path.home() / "50% memos").mkdir()
    watch = [vault.folders.incoming, f"{Path.home()}/50% memos"]
    declared = evaluate(vault, "systemd.user", schedule={"watch": watch}, environment={"TZ": 'a "b" 5% $c'})
    units = {f"{name}.{kind[:-1]}": unit_text(unit) for kind in declared for name, unit in declared[kind].items()}
    scheduler, job = schedules.scheduler_for(vault, "systemd"), schedules.job_for(vault)
    assert units.keys() == {file.name for file in scheduler.files}
    write(store := tmp_path / "store", units)
    scheduler.files[0].parent.mkdir(parents=True)
    for file in scheduler.files:
        (store / file.name).chmod(0o444)
        os.utime(store / file.name, (1, 1))
        file.symlink_to(store / file.name)

    def meaning(text):
        found = sections(text)
        for key in {"ExecStart", "Environment"} & found.get("Service", {}).keys():
            found["Service"][key] = [word for word in shlex.split(found["Service"][key]) if word != "/usr/bin/env"]
        return found

    read = scheduler.read()
    assert (read.command, read.watched, read.environment["TZ"]) == (job.command, job.watched, 'a "b" 5% $c')
    for file, text in scheduler.render(read, vault.local.state).items():
        assert meaning(units[file.name]) == meaning(text)
    if shutil.which("systemd-analyze"):
        verify = ["systemd-analyze", "--user", "verify", *scheduler.files]
        done = subprocess.run(verify, env=os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
    assert is_left_to_nix(vault, cli) and evaluate(vault, "launchd.agents") == {}


@needs_nix
def test_the_launch_agents_are_those_of_schedule_install(vault, cli):
    declared = {label: agent["config"] for label, agent in evaluate(vault, "launchd.agents", is_darwin=True).items()}
    job = schedules.job_for(vault)._replace(environment=next(iter(declared.values()))["EnvironmentVariables"])
    rendered = schedules.scheduler_for(vault, "launchd").render(job, vault.local.state)
    assert declared.keys() == {file.stem for file in rendered}
    for file, text in rendered.items():
        agent = declared[file.stem]
        assert agent == plistlib.loads(text.encode()) | {"StandardErrorPath": agent["StandardErrorPath"]}
        wrapped = ["/bin/sh", "-c", f"/bin/wait4path /nix/store && exec {shlex.join(agent['ProgramArguments'])}"]
        write(file.parent, {file.name: plistlib.dumps(agent | {"ProgramArguments": wrapped}).decode()})
        file.chmod(0o444)
    assert is_left_to_nix(vault, cli) and evaluate(vault, "systemd.user", is_darwin=True) == {}


@needs_nix
def test_the_wiring_is_that_of_connect(vault):
    assert evaluate(vault, "services.vaultpipe.wiring") == {agent: entries(vault, agent) for agent in AGENTS}


def activate(vault, agents):
    script = evaluate(vault, "home.activation.vaultpipe.data", agents=agents)
    helpers = 'run() { "$@"; }; warnEcho() { echo "$1" >&2; }'
    return subprocess.run(["bash", "-euc", f"{helpers}\n{script}"], capture_output=True, text=True, check=True).stderr


@needs_nix
def test_activation_connects_and_keeps_what_the_agents_and_the_person_wrote(vault, home, cli, program):
    wiring = evaluate(vault, "services.vaultpipe.wiring")
    write(home, {".claude.json": '{"numStartups": 7}', ".codex/config.toml": 'model = "mine"\n'})
    write(home, {".claude/settings.json": json.dumps({"model": "mine", **wiring["claude"]["settings.json"]})})
    (home / ".claude/settings.json").chmod(0o444)  # Declared by the person, with `wiring` in it.
    assert activate(vault, AGENTS) == ""
    assert json.loads((home / ".claude.json").read_text()) == {"numStartups": 7, **wiring["claude"][".claude.json"]}
    assert tomllib.loads((home / ".codex/config.toml").read_text()) == {
        "model": "mine",
        **wiring["codex"]["config.toml"],
    }
    assert json.loads((home / ".codex/hooks.json").read_text()) == wiring["codex"]["hooks.json"]
    assert cli("--vault", vault.root, "connect", *AGENTS).stdout.count("nothing to change") == len(AGENTS)
    program("--vault", vault.root, "connect", "--check", "claude")


@needs_nix
def test_a_vault_that_is_not_there_yet_does_not_fail_the_activation(vault):
    shutil.rmtree(vault.root)
    assert "no vault at" in activate(vault, ["claude"])


@needs_nix
def test_what_cannot_be_declared_is_refused(vault, cli):
    with pytest.raises(ValueError, match="cannot pass on VAULTPIPE_HOME"):
        evaluate(vault, "services.vaultpipe.wiring", environment={"VAULTPIPE_HOME": "/elsewhere"})
    with pytest.raises(ValueError, match="executable has the wrong type"):
        evaluate(vault, "systemd.user", executable="/bin/a\nExecStartPre=b/vaultpipe")
    assert (
        "ends in /vaultpipe"
        in cli("--vault", vault.root, "connect", "claude", env={"VAULTPIPE_EXECUTABLE": "/bin/vp"}, code=1).stderr
    )
