"""`project`."""

import click

from pipeline.interfaces.cli.common import say, with_vault
from pipeline.vault.creation import create_project
from pipeline.vault.root import Vault


@click.command("project")
@click.argument("name")
@click.option("--focus", default="", help="A sentence on what the project is about. Filing goes by it at first.")
@with_vault
def project_command(vault: Vault, name: str, focus: str) -> None:
    """Start a project: a folder under Projects/ with a STATE.md for you to fill in."""
    path, is_new = create_project(vault, name, focus)
    if not is_new:
        say(f"{path} already exists, and was left as it is.")
    else:
        say(f"Made {path}." + ("" if focus else " Write a sentence under Focus: filing goes by it at first."))
