"""Makes nix/template.json of what `schedule install` and `connect --print` give: `python -m tests.nix.template`."""

import configparser
import json
import os
import plistlib
import shlex
import tempfile
from pathlib import Path
from unittest.mock import patch

from pipeline.agents.homes import AGENTS
from pipeline.agents.wiring.connections import as_data
from pipeline.agents.wiring.parts import _CARRIED_FOLDERS, _MODEL_FOLDERS
from pipeline.services.scheduler import Launchd, Systemd, job_for
from pipeline.vault.machine import Local
from pipeline.vault.root import Vault

TEMPLATE = Path(__file__).parents[2] / "nix/template.json"

# Each way of escaping makes something else of these, which tells how the module must escape the real path.
_PATHS = {"vault": '/the "vault" $', "executable": '/the "executable" $/vaultpipe'}


def sections(unit):
    """Of a key that is repeated, the last value."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.optionxform = str
    parser.read_string(unit)
    return {name: dict(parser[name]) for name in parser.sections()}


def entries(vault, agent):
    """By file name."""
    files = as_data(vault, agent)["files"]
    return {Path(file["path"]).name: file.get("merge") or file.get("append") or file["text"] for file in files}


def generated():
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, {"HOME": home}, clear=True):
        os.environ["VAULTPIPE_EXECUTABLE"] = _PATHS["executable"]
        vault = Vault(Path(_PATHS["vault"]), local=Local(Path(home), Path(home)))
        job = job_for(vault)
        template = {
            "dropFolder": os.path.relpath(job.watched[0], vault.root),
            "systemd": _systemd(job),
            "launchd": _launchd(job),
            "wiring": {agent: entries(vault, agent) for agent in AGENTS},
            "carriedToAgents": sorted([*_CARRIED_FOLDERS, *_MODEL_FOLDERS, "VAULTPIPE_MACHINE"]),
        }
    text = json.dumps(template, indent=2) + "\n"
    for name, path in _PATHS.items():
        escaped = json.dumps(path)[1:-1]
        forms = {"unit": escaped.replace("$", "$$"), "json": escaped, "shell": shlex.quote(path), "text": path}
        for how, form in forms.items():
            text = text.replace(json.dumps(form)[1:-1], f"@{name}:{how}@")
    return text


def _systemd(job):
    units = {}
    for file, text in Systemd("@name:text@").render(job, Path()).items():
        unit = units.setdefault(f"{file.suffix[1:]}s", {})[file.stem] = sections(text)
        if "Service" in unit:
            unit["Service"]["Environment"] = "@environment:unit@"
        if "Path" in unit:
            unit["Path"]["PathChanged"] = "@watched:unit@"
        if "Install" in unit:
            unit["Install"]["WantedBy"] = unit["Install"]["WantedBy"].split()
    return units


def _launchd(job):
    given = {"EnvironmentVariables": "@environment@", "StandardErrorPath": "@log@", "WatchPaths": "@watched@"}
    return {
        file.stem: {key: given.get(key, value) for key, value in plistlib.loads(text.encode()).items()}
        for file, text in Launchd("@name:text@").render(job, Path()).items()
    }


if __name__ == "__main__":
    TEMPLATE.write_text(generated())
