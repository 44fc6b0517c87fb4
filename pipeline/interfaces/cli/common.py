"""What commands share: finding the vault, reporting failures, and printing."""

import functools
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import click

from pipeline.text.encoding import well_formed
from pipeline.vault.cache import CacheError, surviving_damage
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault, chosen_root

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

Handler = Callable[..., None]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would happen, and change nothing.")
private_option = click.option(
    "--private", is_flag=True, expose_value=False, help="Show private matter, as a terminal does.",
    callback=lambda context, _, given: context.meta.update(private=given),
)  # fmt: skip

HOW_TO_SEE = "use a terminal, or add --private"
LOCK_WAIT_SECONDS = 20

_CONTROLS = dict.fromkeys({*range(32), *range(0x7F, 0xA0)} - {9, 10})


def with_vault(handler: Handler, *, must_exist: bool = True) -> Handler:
    """Put this last, under a command's options. The handler gets the vault as its first argument."""

    @with_choices
    @functools.wraps(handler)
    def command(vault_path: str | None, model: str | None, /, **options: Any) -> None:
        vault = Vault(chosen_root(vault_path), model=model)
        if must_exist:
            _require(vault, may_write=not options.get("dry_run"))
        try:
            surviving_damage(vault.local.cache, lambda: handler(vault, **options))
        except (VaultError, OSError) as error:
            if _names_private_matter(vault, str(error)):
                raise VaultError("that failed, and the reason names something private; try it in a terminal") from None
            raise

    return command


def _require(vault: Vault, *, may_write: bool) -> None:
    try:
        vault.require()
    except VaultError:
        from pipeline.vault.creation import follow_inbox

        if not (may_write and follow_inbox(vault)):
            raise
        vault.require()


def _names_private_matter(vault: Vault, message: str) -> bool:
    from pipeline.interfaces.cli.screening import screening

    # A vault that cannot be opened has failed as a whole, and not over a note.
    with suppress(VaultError, OSError, CacheError), screening(vault) as boundary:
        return boundary.hides_text(message.replace(str(vault.root), ""))
    return False


def with_any_vault(handler: Handler) -> Handler:
    """As `with_vault`, for a command that has something to do even if the vault is not there."""
    return with_vault(handler, must_exist=False)


def with_choices(handler: Handler) -> Handler:
    """For commands that work without a vault. The handler gets the values of --vault and --model first.

    Both flags are accepted before and after the command's name.
    """

    @click.option("--vault", "_vault", hidden=True)
    @click.option("--model", "_model", hidden=True)
    @functools.wraps(handler)
    def command(_vault: str | None, _model: str | None, **options: Any) -> None:
        given = click.get_current_context().find_root().params
        try:
            handler(_vault or given.get("vault"), _model or given.get("model"), **options)
        except BrokenPipeError:
            raise
        except (VaultError, OSError) as error:
            from pipeline.text.secrets import mask

            raise click.ClickException(mask(str(error))) from error

    return command


def say(text: str = "", *, err: bool = False, **style: Any) -> None:
    """Print text that may come from a note or a file name, which must not drive the terminal."""
    click.secho(well_formed(text.translate(_CONTROLS)), err=err, **style)


def print_json(value: object) -> None:
    """One line, for any reader that splits on line ends."""
    click.echo(json.dumps(value, default=str))


def show(as_json: bool, data: object, *lines: str) -> None:
    """A command's result: the data with --json, else the lines."""
    if as_json:
        print_json(data)
    else:
        say("\n".join(lines))


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def is_owner() -> bool:
    return bool(click.get_current_context().meta.get("private")) or has_terminal()


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None] | None]:
    """A value for `Tick.on_progress`. Draws only in a terminal, and only once there is work to show."""
    bars: Progress | None = None
    tasks: dict[str, TaskID] = {}

    def show(label: str, done: int, total: int) -> None:
        nonlocal bars
        if bars is None:
            from rich import console, progress

            bars = progress.Progress(console=console.Console(stderr=True), transient=True)
            bars.start()
        if label not in tasks:
            tasks[label] = bars.add_task(label)
        bars.update(tasks[label], completed=done, total=total)

    try:
        yield show if sys.stderr.isatty() else None
    finally:
        if bars is not None:
            bars.stop()
