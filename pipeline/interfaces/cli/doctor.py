"""`doctor`: the set-up, part by part."""

import os

import click

from pipeline.health import doctor
from pipeline.health.doctor import examine_model, examine_schedule
from pipeline.interfaces.cli.common import counted, json_option, print_json, say, with_choices
from pipeline.interfaces.cli.wrapping import wrapped
from pipeline.telegram.setup import examine_telegram
from pipeline.vault.layout import SETTINGS
from pipeline.vault.root import Vault, chosen_root

_PARTS: dict[str, doctor.Examination] = {
    "settings": doctor.examine_settings,
    "folders": doctor.examine_folders,
    "schedule": examine_schedule,
    "model": examine_model,
    "embeddings": doctor.examine_embeddings,
    "telegram": examine_telegram,
    "agents": doctor.examine_agents,
}
_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}
_FAULTS = {"failed": "failure", "warning": "warning"}
_INDENT = 19


@click.command("doctor")
@click.argument("parts", nargs=-1, type=click.Choice(list(_PARTS), case_sensitive=False), metavar="[PART]...")
@json_option
@with_choices
def doctor_command(vault_path: str | None, model: str | None, parts: tuple[str, ...], as_json: bool) -> None:
    """Try each part of the set-up, and print the fix for what does not work. Exits 1 if a part failed.

    PART is one of settings, folders, schedule, model, embeddings, telegram and agents. Default: all.
    """
    vault = Vault(chosen_root(vault_path), model=model)
    found: list[tuple[str, doctor.Diagnosis]] = []
    has_vault = os.path.isfile(vault / SETTINGS)
    for part in (parts or _PARTS) if has_vault else ["settings"]:
        for finding in doctor.examine(vault, _PARTS[part]):
            # Settings that cannot be read stop several parts in the same way.
            if all(finding.detail != earlier.detail for _, earlier in found):
                found.append((part, finding))
                if not as_json:
                    _show(part, finding)
    failed = any(finding.status == "failed" for _, finding in found)
    if as_json:
        print_json({"ok": not failed, "findings": [{"part": part, **finding._asdict()} for part, finding in found]})
    else:
        _sum_up([finding.status for _, finding in found])
    if failed:
        raise SystemExit(1)


def _show(part: str, finding: doctor.Diagnosis) -> None:
    say(f"{finding.status:8}", nl=False, fg=_COLOURS.get(finding.status), dim=finding.status == "off")
    say(f"{part:11}", nl=False, bold=True)
    say(wrapped(finding.detail, _INDENT))
    if finding.fix:
        say(f"{'':{_INDENT}}→ {wrapped(finding.fix, _INDENT + 2)}", fg="cyan")


def _sum_up(statuses: list[str]) -> None:
    faults = [counted(statuses.count(status), noun) for status, noun in _FAULTS.items() if status in statuses]
    colour = "red" if "failed" in statuses else "yellow" if faults else "green"
    say(f"\n{' and '.join(faults)}." if faults else "\nAll that is set up works.", fg=colour, bold=True)
