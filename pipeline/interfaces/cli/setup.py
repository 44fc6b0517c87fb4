"""`init`, `project` and `add`."""

import os
import re
import shlex
import sys
from collections.abc import Iterator

import click

from pipeline.interfaces.cli.common import counted, dry_run_option, has_terminal, say, with_choices, with_vault
from pipeline.vault import files, layout
from pipeline.vault.creation import create_project, create_vault, plan_setup, release_held
from pipeline.vault.errors import VaultError
from pipeline.vault.inbox import drop
from pipeline.vault.root import Vault, chosen_root, default_vault_file


@click.command("init")
@click.argument("path", required=False, type=click.Path(file_okay=False))
@dry_run_option
@with_choices
def init_command(vault_path: str | None, model: str | None, path: str | None, dry_run: bool) -> None:
    """Make a vault at PATH (default: ~/vault), or adopt a folder of notes. Nothing is overwritten."""
    vault = Vault(chosen_root(path or vault_path), model=model)
    if dry_run:
        missing = plan_setup(vault).missing
        say("\n  ".join([f"Would add {counted(len(missing), 'file')} to {vault.root}, and change none.", *missing]))
        return
    adopted = vault.root.is_dir() and any(vault.root.iterdir())
    setup = create_vault(vault)
    if not adopted:
        say(f"Made a vault at {vault.root}")
    elif not setup.missing:
        say(f"{vault.root} is already a vault.")
    else:
        say(f"Adopted {vault.root}: added {counted(len(setup.missing), 'file')}, and changed none of yours.")
        projects = counted(len(vault.projects()), "project")
        say(f"It has {projects}: notes are filed into the folders under {vault.folders.projects}/.")
    say(_model_news(vault))
    if setup.held:
        _offer_to_file(vault, len(setup.held))
    if not os.environ.get("VAULTPIPE_VAULT") and not (chosen_root() / layout.SETTINGS).exists():
        files.put(default_vault_file(), os.fsencode(vault.root))
    command = "vaultpipe" if chosen_root() == vault.root else f"vaultpipe --vault {shlex.quote(str(vault.root))}"
    say("\nNext:")
    say(f'  {command} project NAME --focus "what it is about"')
    say(f'  {command} add "a thought, a link or a file"')
    say(f"  {command} run")
    say(f"  {command} schedule install    # every ten minutes from then on")
    say(f"  {command} connect             # share the vault with your agents")


def _model_news(vault: Vault) -> str:
    if vault.model == "none":
        return "Model: none. The learned router files notes alone."
    from pipeline.services.model import PREFERRED_MODEL, ModelDown, survey

    try:
        return f"Model: {survey(vault.ollama_host).choose(vault.model)}"
    except ModelDown as error:
        if vault.model != "auto":
            return f"Model: {vault.model} is not ready, and notes will wait for it ({error})."
        return (
            f"Model: none found ({error}).\n"
            f"The learned router files notes alone until Ollama has a gemma, such as {PREFERRED_MODEL}."
        )


def _offer_to_file(vault: Vault, count: int) -> None:
    items = f"{counted(count, 'item')} already in {vault.folders.inbox}/"
    if has_terminal() and click.confirm(f"File the {items} at the first run?"):
        release_held(vault)
    else:
        say(f"{items} will stay put until you run `vaultpipe run --file-existing`.")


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


class _TakesMarkdown(click.Command):
    """`- [ ] call Anna` and front matter begin with a dash, and are no options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        texts = [argument for argument in args if re.match(r"-+\s", argument)]
        if texts and "--" not in args:
            args = [*(argument for argument in args if argument not in texts), "--", *texts]
        return super().parse_args(ctx, args)


@click.command("add", cls=_TakesMarkdown)
@click.argument("items", metavar="TEXT|URL|FILE|-", nargs=-1, required=True)
@click.option("--project", metavar="NAME", help="File it in this project.")
@with_vault
def add_command(vault: Vault, items: tuple[str, ...], project: str | None) -> None:
    """Drop text, a link, files or standard input (-) into the Inbox. Files are copied."""
    for content, name in _drops(vault, items):
        say(f"Dropped {drop(vault, content, name, project)}")
    say("The next tick files it; `vaultpipe run` does so now.", dim=True)


def _drops(vault: Vault, items: tuple[str, ...]) -> Iterator[tuple[str | bytes, str | None]]:
    """The content of each drop, and its name if it has one."""
    enough = layout.MAX_FILE_BYTES + 1
    if items == ("-",):
        yield sys.stdin.buffer.read(enough), None
    elif all(map(os.path.isfile, items)):
        for item in items:
            with open(item, "rb") as file:
                yield file.read(enough), os.path.basename(item)
    elif (len(items) == 1 or any(map(os.path.isfile, items))) and (odd := next(filter(_is_no_file, items), None)):
        advice = (
            f"copy a folder into {vault / vault.folders.incoming}" if os.path.isdir(odd) else "to add it as text, use -"
        )
        raise VaultError(f"{odd} is not a file; {advice}")
    else:
        yield " ".join(items) + "\n", None


def _is_no_file(item: str) -> bool:
    """A mistyped path must not become a note that holds only that path."""
    if os.path.isfile(item) or "://" in item or "\n" in item:
        return False
    like_a_name = " " not in item and item.lower().endswith((".md", ".txt", ".pdf", ".srt", ".vtt"))
    return like_a_name or item.startswith(("/", "./", "../", "~/")) or ("/" in item and os.path.isdir(item))
