"""`check`."""

from collections import Counter
from itertools import groupby
from typing import TYPE_CHECKING

import click

from pipeline.interfaces.cli.common import is_owner, json_option, print_json, private_option, say, with_vault
from pipeline.interfaces.cli.screening import mention_withheld, screening, withheld_field
from pipeline.text.markup import counted
from pipeline.text.paths import folder_of
from pipeline.vault.root import Vault

if TYPE_CHECKING:
    from pipeline.health.check.content import Finding

_ERRORS_SHOWN, _WARNINGS_SHOWN = 20, 5


@click.command("check")
@click.option("--all", "everything", is_flag=True, help="List every finding, with none summed up.")
@private_option
@json_option
@with_vault
def check_command(vault: Vault, everything: bool, as_json: bool) -> None:
    """Look for secrets, broken links and clutter. Changes nothing, and exits 1 on errors but not on warnings."""
    from pipeline.health.check.content import ALLOW, CLUTTER, RULES
    from pipeline.health.check.survey import survey

    files, findings = survey(vault)
    errors = sum(RULES[finding.rule].severity == "error" for finding in findings)
    warnings = len(findings) - errors
    if findings and not is_owner():
        with screening(vault) as boundary:
            shared = (finding for finding in findings if not boundary.hides_subject(finding.path))
            findings = [finding._replace(message=boundary.told(finding.message)) for finding in shared]
    withheld = errors + warnings - len(findings)
    if as_json:
        listed = [{"severity": RULES[finding.rule].severity, **finding._asdict()} for finding in findings]
        print_json(
            {"files": files, "errors": errors, "warnings": warnings, "findings": listed, **withheld_field(withheld)}
        )
    else:
        kinds = {name: list(group) for name, group in groupby(findings, key=lambda finding: finding.rule)}
        clutter = {name: kinds.pop(name) for name in CLUTTER if name in kinds}
        if everything or sum(map(len, clutter.values())) <= _WARNINGS_SHOWN:
            kinds, clutter = kinds | clutter, {}
        for name, found in kinds.items():
            rule = RULES[name]
            is_error = rule.severity == "error"
            say(f"{rule.severity}: {rule.title} ({len(found):,})", fg="red" if is_error else "yellow", bold=True)
            _show_findings(found, None if everything else _ERRORS_SHOWN if is_error else _WARNINGS_SHOWN)
            say(f"  {rule.advice}\n", dim=True)
        if clutter:
            say("Not urgent; `vaultpipe check --all` lists them:", bold=True)
            say("".join(f"{len(found):7,}  {RULES[name].title}\n" for name, found in clutter.items()))
        verdict = f"{counted(errors, 'error')}, {counted(warnings, 'warning')}" if errors + warnings else "all clean"
        say(f"Checked {counted(files, 'file')}: {verdict}.", fg=None if errors + warnings else "green")
        mention_withheld(withheld, "finding")
        if errors:
            say(f"If a line is harmless, put `{ALLOW}` anywhere on it.", dim=True)
    if errors:
        raise SystemExit(1)


def _show_findings(findings: "list[Finding]", most: int | None) -> None:
    """Where not all fit, a file gets one line, so that one full of examples does not crowd out the others."""
    rows = [[finding] for finding in findings]
    if most and len(rows) > most:
        rows = [list(group) for _, group in groupby(findings, key=lambda finding: finding.path)]
    for first, *others in rows[:most]:
        more = f", and {len(others):,} more in this file" * bool(others)
        say(f"  {first.path}{f':{first.line}' if first.line else ''}  {first.message}{more}".rstrip())
    if rest := findings[sum(map(len, rows[:most])) :]:
        folder, count = Counter(folder_of(finding.path) for finding in rest).most_common(1)[0]
        say(f"  … and {len(rest):,} more, {count:,} of them in {folder or 'the top folder'}; --all lists them")
