"""Running an import in this process, as one machine or another."""

import json
import os

from click.testing import CliRunner

from pipeline.interfaces.cli import cli


def run_import(*arguments, machine="desk", code=0, home=None):
    """The JSON report. Each machine has local folders of its own."""
    environment = {"VAULTPIPE_MACHINE": machine, "VAULTPIPE_HOME": f"{os.environ['VAULTPIPE_HOME']}/{machine}"}
    environment |= {"HOME": str(home)} if home else {}
    result = CliRunner().invoke(
        cli, ["import", "--json", *map(str, arguments)], env=environment, catch_exceptions=False
    )
    assert result.exit_code == code, result.output
    return json.loads(result.stdout)


def digests(vault):
    return sorted((vault / "Sessions").rglob("*.md"))


def only_digest(vault):
    (path,) = digests(vault)
    return path
