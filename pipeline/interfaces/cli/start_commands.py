"""`init`, `demo`, `add` and `schedule`. Each loads for itself what `add` does not need."""

import os
import re
import shlex
import shutil
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path

import click

from pipeline.interfaces.cli.common import (
    dry_run_option,
    has_terminal,
    json_option,
    print_json,
    progress_bars,
    say,
    with_any_vault,
    with_choices,
    with_vault,
)
from pipeline.text.encoding import decode
from pipeline.text.markup import counted
from pipeline.text.paths import unmarked
from pipeline.vault import files, layout
from pipeline.vault.creation import Setup, create_vault, plan_setup, release_held
from pipeline.vault.errors import VaultError
from pipeline.vault.inbox import drop, drop_again
from pipeline.vault.machine import Local, asset
from pipeline.vault.root import Vault, chosen_root, default_vault_file

_SHOWN_MEMO = "memo.txt"
_MOST_REMARKS = 15
_USUAL_FILES = (".md", ".txt", ".pdf", ".srt", ".vtt", ".jpg", ".jpeg", ".png", ".heic", ".m4a", ".mp3")


@click.command("init")
@click.argument("path", required=False, type=click.Path(file_okay=False))
@click.option("--start-over", is_flag=True, help="Go on in a vault whose settings or ledger are lost for good.")
@dry_run_option
@with_choices
def init_command(vault_path: str | None, model: str | None, path: str | None, start_over: bool, dry_run: bool) -> None:
    """Make a vault at PATH (default: ~/vault), or adopt a folder of notes. Nothing is overwritten."""
    vault = Vault(chosen_root(path or vault_path), model=model)
    if dry_run:
        missing = (setup := plan_setup(vault, start_over=start_over)).missing
        say("\n  ".join([f"Would add {counted(len(missing), 'file')} to {vault.root}, and change none.", *missing]))
        _show_folders(vault, setup)
        return
    adopted = vault.root.is_dir() and any(vault.root.iterdir())
    setup = create_vault(vault, start_over=start_over)
    if not adopted:
        say(f"Made a vault at {vault.root}")
    elif start_over:
        say(f"{vault.root} goes on from its notes. Check `private` in {layout.SETTINGS} before an agent uses it.")
    elif not setup.missing:
        say(f"{vault.root} is already a vault.")
    else:
        say(f"Adopted {vault.root}: added {counted(len(setup.missing), 'file')}, and changed none of yours.")
        _show_folders(vault, setup)
    say(_model_news(vault))
    if setup.held:
        _offer_to_file(vault, len(setup.held))
    if not os.environ.get("VAULTPIPE_VAULT") and not (chosen_root() / layout.SETTINGS).exists():
        files.put(default_vault_file(), os.fsencode(vault.root))
    if adopted and setup.missing:
        _report_adoption(vault)
    command = "vaultpipe" if chosen_root() == vault.root else f"vaultpipe --vault {shlex.quote(str(vault.root))}"
    say("\nNext:")
    say(f'  {command} project NAME --focus "what it is about"')
    say(f'  {command} add "a thought, a link or a file"')
    say(f"  {command} run")
    say(f"  {command} schedule install    # every ten minutes from then on")
    say(f"  {command} connect             # share the vault with your agents")


def _show_folders(vault: Vault, setup: Setup) -> None:
    folders = vault.folders
    under = " and ".join(f"{folder}/" for folder in folders.project_folders)
    say(f"It has {counted(len(vault.projects()), 'project')}: notes are filed into the folders under {under}.")
    if folders.table:
        say(f"  Inbox      {folders.inbox}/: what you put there from now on is filed")
        say(f"  Ideas      {folders.ideas}/")
        say(f"  Resources  {folders.resources}/")
    for remark in setup.remarks[:_MOST_REMARKS]:
        say(f"  {remark}")
    if not vault.projects():
        say(f"If yours lie elsewhere, name their folders under [folders] in {layout.SETTINGS}, and your inbox too.")
    elif folders.table or setup.remarks:
        say(f"{layout.SETTINGS} is the place to change any of that.")


def _report_adoption(vault: Vault) -> None:
    from pipeline.health.adoption import take_stock
    from pipeline.vault.tick import Tick

    with progress_bars() as on_progress:
        lines = take_stock(vault, Tick(on_progress=on_progress)).lines
    if lines:
        say("\n".join(["", *lines]))


def _model_news(vault: Vault) -> str:
    if vault.model == "none":
        return "Model: none. Notes are filed by how like your other notes they are."
    from pipeline.services.model import ModelDown, survey
    from pipeline.services.offers import PREFERRED_MODEL

    try:
        return f"Model: {survey(vault).choose(vault.model)}"
    except ModelDown as error:
        if vault.model != "auto":
            return f"Model: {vault.model} is not ready, and notes will wait for it ({error})."
        return (
            f"Model: none found ({error}).\n"
            f"Notes are filed without one until the server has a gemma, such as {PREFERRED_MODEL}."
        )


def _offer_to_file(vault: Vault, count: int) -> None:
    items = f"{counted(count, 'item')} already in {vault.folders.inbox}/"
    if has_terminal() and click.confirm(f"File the {items} at the first run?"):
        release_held(vault)
    else:
        say(f"{items} will stay put until you run `vaultpipe run --file-existing`.")


@click.command("demo")
@with_choices
def demo_command(_vault_path: str | None, _model: str | None) -> None:
    """Run the pipeline on a sample vault in a temporary folder. Your own vault is not touched."""
    from pipeline.interfaces.cli.owner_commands import show_today
    from pipeline.interfaces.cli.run_commands import show_tick
    from pipeline.run import run_tick
    from pipeline.services import extra
    from pipeline.vault.tick import Tick

    folder = Path(tempfile.mkdtemp(prefix="vaultpipe-demo-"))
    vault = Vault(folder / "vault", model="none", local=Local(folder / "cache", folder / "state"))
    shutil.copytree(asset("demo"), vault.root, copy_function=shutil.copyfile)
    create_vault(vault)
    incoming = vault / vault.folders.incoming

    _title(f"A sample vault has three projects ({', '.join(vault.projects())}), and these drops")
    say("  " + ", ".join(sorted(file.name for file in incoming.iterdir())))
    _title(f"{_SHOWN_MEMO} is the transcript of a voice memo")
    say(textwrap.indent(decode((incoming / _SHOWN_MEMO).read_bytes()).strip(), "  "))
    _title("vaultpipe run: where each drop went, and why")
    with progress_bars() as on_progress:
        tick = Tick(settle=0, on_progress=on_progress)
        failed = run_tick(vault, tick)
    show_tick(tick)
    _title("vaultpipe today")
    show_today(vault)
    _title("What this run did without")
    say("  A model. One would write the summaries, and is asked for tasks and news that are put less plainly.")
    if not extra.has(extra.OCR):
        say("  The `media` extra. It reads the words in a photo, so that it can be filed, and transcribes recordings.")
    _title("Next")
    say(f"  Look around:    vaultpipe --vault {shlex.quote(str(vault.root))} --model none review")
    say("  Make your own:  vaultpipe init")
    if failed:
        raise SystemExit(1)


def _title(text: str) -> None:
    say(f"\n{text}", bold=True, fg="blue")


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
    """Drop text, a link, files or standard input (-) into the Inbox. Files are copied.

    Text and files together are one drop. A file from the vault's archive gets its name and destination back.
    """
    for path in _add(vault, items, project):
        say(f"Dropped {path}")
    say("The next tick files it; `vaultpipe run` does so now.", dim=True)


def _add(vault: Vault, items: tuple[str, ...], project: str | None) -> Iterator[str]:
    """The path of each file that was dropped."""
    if items == ("-",):
        yield drop(vault, sys.stdin.buffer.read(layout.MAX_FILE_BYTES + 1), None, project)
        return
    named = {item: file for item in items if (file := _file_named(vault, item))}
    words = [item for item in items if item not in named]
    is_sentence = not named and len(words) > 2 and not any(" " in word for word in words)
    if not is_sentence and (odd := next(filter(_is_like_a_file, words), None)):
        incoming = vault / vault.folders.incoming
        advice = (
            f"copy a folder into {incoming}"
            if os.path.isdir(odd)
            else "to add it as text, put the whole sentence in quotes, or use -"
        )
        raise VaultError(f"{odd} is not a file; {advice}")
    if not named:
        yield drop(vault, " ".join(words) + "\n", None, project)
    elif comment := " ".join(_from_stdin() if word == "-" else word for word in words).strip():
        from pipeline.normalize.comments import Given, drop_with_comment

        given = [Given(file.name, _content(file), files.traits_of(file)) for file in named.values()]
        yield from drop_with_comment(vault, comment, given, project)
    else:
        yield from (_add_file(vault, file, project) for file in named.values())


def _from_stdin() -> str:
    return decode(sys.stdin.buffer.read(layout.MAX_FILE_BYTES))


def _add_file(vault: Vault, file: Path, project: str | None) -> str:
    data, like = _content(file), files.traits_of(file)
    original = f"{vault.folders.archive}/{file.absolute().parent.name}/{file.name}"
    if unmarked(file.name, data) != file.name and (records := vault.ledger.drops.by_original.get(original)):
        from pipeline.vault.catalog import Catalog

        with Catalog(vault) as catalog:
            return drop_again(catalog, records[-1], file.name, data, like, project)
    return drop(vault, data, file.name, project, like)


def _content(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(layout.MAX_FILE_BYTES + 1)


def _file_named(vault: Vault, item: str) -> Path | None:
    """An archived original can be named from anywhere, as `check` and `why` print it."""
    file = vault.root / item if item.startswith(f"{vault.folders.archive}/") else item
    return Path(file) if os.path.isfile(file) else None


def _is_like_a_file(item: str) -> bool:
    """A mistyped path must not become a note that holds only that path."""
    if "://" in item or "\n" in item:
        return False
    like_a_name = " " not in item and item.lower().endswith(_USUAL_FILES)
    return like_a_name or item.startswith(("/", "./", "../", "~/")) or ("/" in item and os.path.isdir(item))


@click.group("schedule")
def schedule_command() -> None:
    """Run at each drop and every ten minutes, with launchd on macOS and systemd on Linux."""


@schedule_command.command()
@click.option("--scheduler", "kind", type=click.Choice(["launchd", "systemd"]), help="Default: this system's own.")
@dry_run_option
@with_vault
def install(vault: Vault, kind: str | None, dry_run: bool) -> None:
    """Start the schedule.

    It gets this shell's model, Ollama host and folders. Repeat the command after changing those.
    """
    from pipeline.services import scheduler as schedules

    scheduler = schedules.scheduler_for(vault, kind or schedules.NATIVE)
    for name in schedules.withheld_variables(os.environ):
        say(f"{name} holds a user name or password, so scheduled ticks will not get it.", err=True, fg="yellow")
    if dry_run:
        for path, text in scheduler.render(schedules.job_for(vault), vault.local.state).items():
            say(f"==> {path}", bold=True)
            say(text)
        return
    schedules.install(vault, scheduler)
    say(f"{scheduler.kind} now runs a tick on {vault.root} every ten minutes, and files each drop as it comes.")
    for path in scheduler.files:
        say(f"  {path}")
    if advice := scheduler.advice(vault.root):
        say(advice, fg="yellow")


@schedule_command.command()
@dry_run_option
@with_any_vault
def remove(vault: Vault, dry_run: bool) -> None:
    """Stop the schedule and delete its files. The vault need not exist any more."""
    from pipeline.services import scheduler as schedules

    scheduler = schedules.installed(vault)
    if scheduler is None:
        say(f"There is no schedule for {vault.root}.")
        return
    present = [path for path in scheduler.files if path.exists()]
    if not dry_run:
        schedules.remove(vault, scheduler)
    for path in present:
        say(f"{'Would remove' if dry_run else 'Removed'} {path}")


@schedule_command.command("show")
@json_option
@with_vault
def show_schedule(vault: Vault, as_json: bool) -> None:
    """What is scheduled, and when it runs next."""
    from pipeline.services import scheduler as schedules

    scheduler, active, last, due, _ = schedules.standing(vault)
    job = scheduler.read() if scheduler else schedules.job_for(vault)
    watch_fault = schedules.watch_fault(vault, scheduler, job) if scheduler else None
    # Without the projects' own folders, which may have become private.
    watched = [folder for folder in job.watched if os.path.dirname(folder) != job.watched[0]]
    if as_json:
        print_json(
            {
                "installed": scheduler is not None,
                "active": active,
                "scheduler": scheduler.kind if scheduler else schedules.NATIVE,
                "files": scheduler.files if scheduler else [],
                "command": job.command,
                "environment": job.environment,
                "watched": watched,
                "watch_fault": watch_fault,
                "last_tick": last and last.isoformat(),
                "next_tick": due and due.isoformat(timespec="seconds"),
            }
        )
        return
    if scheduler is None:
        say("Not installed. `vaultpipe schedule install` would run this every ten minutes:")
    else:
        say(f"Installed, and {scheduler.kind} is {'running it' if active else 'not running it'}.")
        say(f"  Last tick    {last:%Y-%m-%d %H:%M}" if last else "  Last tick    none yet")
        say(f"  Next tick    about {due:%H:%M}" if due else "  Next tick    none; run `vaultpipe schedule install`")
        watch = f"{watch_fault}; run `vaultpipe schedule install`" if watch_fault else ", ".join(watched)
        say(f"  Watch        {watch}")
        say(f"  Files        {', '.join(map(str, scheduler.files))}")
    say(f"  Command      {shlex.join(job.command)}")
    say(f"  Environment  {' '.join(f'{name}={shlex.quote(value)}' for name, value in job.environment.items())}")
