"""`project`."""

import os
import shlex

import click

from pipeline.interfaces.cli.common import has_terminal, say, with_vault
from pipeline.text.paths import fold
from pipeline.vault import layout
from pipeline.vault.creation import create_project
from pipeline.vault.description import describing_file
from pipeline.vault.root import Vault


@click.command("project")
@click.argument("name")
@click.option("--focus", default="", help="A sentence on what the project is about. Filing goes by it at first.")
@with_vault
def project_command(vault: Vault, name: str, focus: str) -> None:
    """Start a project: a folder under Projects/ with a STATE.md for you to fill in.

    For a project that is there but has no STATE.md, it asks first, unless --focus is given.
    """
    meant = fold(vault.folders.project_of(f"{name.strip()}/") or name.strip())
    existing = next((project for project in vault.projects() if fold(project) == meant), None)
    if existing and not focus and not os.path.lexists(vault / vault.project_file(existing, layout.STATE)):
        described = describing_file(vault, existing)
        goes_by = f"{described} and its notes" if (vault / described).exists() else "its name and its notes"
        say(f"{existing} has no {layout.STATE}, so filing goes by {goes_by}.")
        if not has_terminal():
            say(f'To start one: vaultpipe project {shlex.quote(existing)} --focus "what it is about"')
            return
        if not click.confirm("Start one? It also holds what is in progress, stuck and next.", default=True):
            return
    path, is_new = create_project(vault, name, focus)
    if not is_new:
        say(f"{path} already exists, and was left as it is.")
    else:
        say(f"Made {path}." + ("" if focus else " Write a sentence under Focus: filing goes by it at first."))
