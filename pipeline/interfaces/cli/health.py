"""`status` and `check`."""

from collections import Counter
from itertools import groupby
from typing import TYPE_CHECKING

import click

from pipeline.interfaces.cli.common import counted, json_option, print_json, say, with_vault
from pipeline.text.paths import folder_of
from pipeline.vault.root import Vault

if TYPE_CHECKING:
    from pipeline.health.check.content import Finding

_ERRORS_SHOWN, _WARNINGS_SHOWN = 20, 5


@click.command("status")
@click.option("--all", "everything", is_flag=True, help="List every drop and every project.")
@json_option
@with_vault
def status_command(vault: Vault, everything: bool, as_json: bool) -> None:
    """The flow on one screen: ticks, drops, proposals and the outbox. Exits 1 when something is stuck."""
    from pipeline.health.status import read_status
    from pipeline.interfaces.cli.status_screen import show_status, status_as_json
    from pipeline.telegram.outbox import waiting
    from pipeline.vault.catalog import Catalog

    with Catalog(vault) as catalog:
        status = read_status(catalog)
    if as_json:
        print_json(status_as_json(vault, status, waiting(vault), everything=everything))
    else:
        show_status(vault, status, waiting(vault), everything=everything)
    if status.problems:
        raise SystemExit(1)


@click.command("check")
@click.option("--all", "everything", is_flag=True, help="List every finding, not only the first of each kind.")
@json_option
@with_vault
def check_command(vault: Vault, everything: bool, as_json: bool) -> None:
    """Look for secrets, broken links and clutter. Changes nothing, and exits 1 on errors but not on warnings."""
    from pipeline.health.check.content import ALLOW, RULES
    from pipeline.health.check.survey import survey

    files, findings = survey(vault)
    errors = sum(RULES[finding.rule].severity == "error" for finding in findings)
    warnings = len(findings) - errors
    if as_json:
        listed = [{"severity": RULES[finding.rule].severity, **finding._asdict()} for finding in findings]
        print_json({"files": files, "errors": errors, "warnings": warnings, "findings": listed})
    else:
        for name, group in groupby(findings, key=lambda finding: finding.rule):
            found, rule = list(group), RULES[name]
            is_error = rule.severity == "error"
            say(f"{rule.severity}: {rule.title} ({len(found):,})", fg="red" if is_error else "yellow", bold=True)
            _show_findings(found, len(found) if everything else _ERRORS_SHOWN if is_error else _WARNINGS_SHOWN)
            say(f"  {rule.advice}\n", dim=True)
        verdict = f"{counted(errors, 'error')}, {counted(warnings, 'warning')}" if findings else "all clean"
        say(f"Checked {counted(files, 'file')}: {verdict}.", fg=None if findings else "green")
        if errors:
            say(f"If a line is harmless, put `{ALLOW}` anywhere on it.", dim=True)
    if errors:
        raise SystemExit(1)


def _show_findings(findings: "list[Finding]", most: int) -> None:
    for finding in findings[:most]:
        say(f"  {finding.path}{f':{finding.line}' if finding.line else ''}  {finding.message}".rstrip())
    if rest := findings[most:]:
        folder, count = Counter(folder_of(finding.path) for finding in rest).most_common(1)[0]
        say(f"  … and {len(rest):,} more, {count:,} of them in {folder or 'the top folder'}; --all lists them")
