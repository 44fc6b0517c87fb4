"""`doctor`."""

import os
import re
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from pipeline.interfaces.cli.common import json_option, print_json, private_option, say, with_any_vault
from pipeline.interfaces.cli.screening import screening
from pipeline.interfaces.cli.wrapping import wrapped
from pipeline.text.markup import counted
from pipeline.vault.boundary import Boundary
from pipeline.vault.errors import VaultError
from pipeline.vault.layout import SETTINGS
from pipeline.vault.root import Vault

if TYPE_CHECKING:
    from pipeline.health.doctor import Diagnosis

_PARTS = ("settings", "folders", "schedule", "model", "embeddings", "qdrant", "media", "telegram", "agents")
_STATUS_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}
_FAULTS = {"failed": "failure", "warning": "warning"}
_INDENT = 19


@click.command("doctor")
@click.argument("parts", nargs=-1, type=click.Choice(_PARTS, case_sensitive=False), metavar="[PART]...")
@private_option
@json_option
@with_any_vault
def doctor_command(vault: Vault, parts: tuple[str, ...], as_json: bool) -> None:
    """Try each part of the set-up, and print the fix for what does not work. Exits 1 if a part failed.

    PART is one of settings, folders, schedule, model, embeddings, qdrant, media, telegram and agents. Default: all.
    """
    from pipeline.agents.wiring.connections import servers_in_use
    from pipeline.health import doctor
    from pipeline.health.media import examine_media
    from pipeline.health.qdrant import examine_qdrant
    from pipeline.telegram.setup import examine_telegram

    examinations: dict[str, doctor.Examination] = {
        "settings": doctor.examine_settings,
        "folders": doctor.examine_folders,
        "schedule": doctor.examine_schedule,
        "model": doctor.examine_model,
        "embeddings": doctor.examine_embeddings,
        "qdrant": examine_qdrant,
        "media": lambda _: examine_media(download="media" in parts),
        "telegram": examine_telegram,
        "agents": doctor.examine_agents,
    }
    found: list[tuple[str, Diagnosis]] = []
    has_vault = os.path.isfile(vault / SETTINGS)
    for part in (parts or _PARTS) if has_vault else ["agents" if servers_in_use(vault) else "settings"]:
        for finding in _screened(vault, list(doctor.examine(vault, examinations[part]))):
            # Settings that cannot be read stop several parts in the same way.
            if all(finding.detail != earlier.detail for _, earlier in found):
                found.append((part, finding))
                if not as_json:
                    _show_diagnosis(part, finding)
    failed = any(finding.status == "failed" for _, finding in found)
    if as_json:
        print_json({"ok": not failed, "findings": [{"part": part, **finding._asdict()} for part, finding in found]})
    else:
        _sum_up([finding.status for _, finding in found])
    if failed:
        raise SystemExit(1)


def _screened(vault: Vault, findings: "list[Diagnosis]") -> "list[Diagnosis]":
    """Only a fault names a note or a pattern, so a sound set-up is spared the catalog."""
    if any(finding.status in _FAULTS for finding in findings):
        with suppress(VaultError, OSError), screening(vault) as boundary:
            return [
                one._replace(detail=_told(boundary, one.detail)) if one.status in _FAULTS else one for one in findings
            ]
    return findings


def _told(boundary: Boundary, detail: str) -> str:
    """A setting's value stands in quotes, and the rest may say enough without it."""
    return boundary.told(re.sub(r"'[^']*'", lambda value: boundary.told(value[0]), detail))


def _show_diagnosis(part: str, finding: "Diagnosis") -> None:
    say(f"{finding.status:8}", nl=False, fg=_STATUS_COLOURS.get(finding.status), dim=finding.status == "off")
    say(f"{part:11}", nl=False, bold=True)
    say(wrapped(finding.detail, _INDENT))
    if finding.fix:
        say(f"{'':{_INDENT}}→ {wrapped(finding.fix, _INDENT + 2)}", fg="cyan")


def _sum_up(statuses: list[str]) -> None:
    faults = [counted(statuses.count(status), noun) for status, noun in _FAULTS.items() if status in statuses]
    colour = "red" if "failed" in statuses else "yellow" if faults else "green"
    say(f"\n{' and '.join(faults)}." if faults else "\nAll that is set up works.", fg=colour, bold=True)
