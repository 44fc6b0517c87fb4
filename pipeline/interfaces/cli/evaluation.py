"""`eval`: how well the notes of this vault would have been filed."""

import tempfile
import time
from pathlib import Path
from typing import Any

import click

from pipeline.interfaces.cli.common import counted, json_option, print_json, progress_bars, say, with_vault
from pipeline.services.model import Model, ModelDown
from pipeline.vault.catalog import Catalog
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

Report = dict[str, Any]

_ROWS = {"learned": "learned router", "learned_on_sample": "learned router", "model": "model", "both": "both"}


@click.command("eval")
@click.option(
    "--sample", type=click.IntRange(min=0), default=60, show_default=True, help="How many notes to show the model."
)
@json_option
@with_vault
def eval_command(vault: Vault, sample: int, as_json: bool) -> None:
    """Measure filing on the notes that you placed yourself. Changes nothing.

    Each note is hidden from the learned router and filed again. To compare models, run it once for each with
    --model NAME: they are shown the same notes.
    """
    with Catalog(vault) as catalog, progress_bars() as on_progress:
        report = _measure(catalog, Tick(on_progress=on_progress), sample)
    if as_json:
        print_json(report)
    else:
        _show(report)
    if report["model_error"]:
        raise click.ClickException(f"The model was not measured: {report['model_error']}")


def _measure(catalog: Catalog, tick: Tick, sample: int) -> Report:
    from pipeline.route import evaluate

    vault = catalog.vault
    trials, unconfirmed, notice = evaluate.replay(catalog, tick)
    scores, asked = {"learned": evaluate.score_router(vault.folders, trials)}, trials[:sample]
    report: Report = {"notes": len(trials), "unconfirmed": unconfirmed, "notice": notice}
    report |= dict.fromkeys(("model_name", "model_error", "model_distrusted", "seconds_a_note", *_ROWS))
    # A model notes its first use in the ledger, so it is given a scratch one to write to.
    with tempfile.TemporaryDirectory() as folder:
        stand_in = Vault(vault.root, model=vault.model)
        stand_in.ledger = Vault(Path(folder), local=vault.local).ledger
        model, started = Model(stand_in), time.monotonic()
        try:
            if asked and model.name:
                readings = evaluate.ask_model(catalog, tick, model, asked)
                scores["learned_on_sample"] = evaluate.score_router(vault.folders, asked)
                scores["model"] = evaluate.score_model(vault.folders, asked, readings)
                scores["both"] = evaluate.score_both(vault.folders, asked, readings)
                report["model_name"], report["model_distrusted"] = (
                    model.name,
                    evaluate.is_distrusted(vault.folders, asked, readings),
                )
                report["seconds_a_note"] = round((time.monotonic() - started) / len(asked), 2)
        except ModelDown as error:
            report["model_error"] = str(error)
    for key, score in scores.items():
        report[key] = score._asdict() | {"confused": [pair._asdict() for pair in score.confused]}
    return report


def _show(report: Report) -> None:
    if report["notes"]:
        say(f"{'':16}{'Notes':>6}{'Right':>7}{'Wrong':>7}{'Precision':>11}{'Coverage':>10}", bold=True)
        for label, row in ((label, report[key]) for key, label in _ROWS.items() if report[key]):
            precision, coverage = ("-" if row[key] is None else f"{row[key]:.0%}" for key in ("precision", "coverage"))
            say(f"{label:16}{row['notes']:6}{row['right']:7}{row['wrong']:7}{precision:>11}{coverage:>10}")
        say("\nPrecision: of the notes filed, the share filed right. Coverage: of the projects' notes, the same.")
        _show_model(report)
        _show_confusions("the learned router", report["learned"])
        _show_confusions("the model", report["model"])
    else:
        say("There is nothing to measure yet: no project holds a note that you placed yourself.")
    if report["unconfirmed"]:
        say(f"\nNot scored: {counted(report['unconfirmed'], 'note')} that vaultpipe filed itself.")
    if report["notice"]:
        say(f"\nNote: {report['notice']}.")


def _show_model(report: Report) -> None:
    if report["model_name"]:
        say(f"The model is {report['model_name']}, and took {report['seconds_a_note']} s a note.")
    elif not report["model_error"]:
        say("No model was asked.")
    if report["model_distrusted"]:
        say("It keeps contradicting filings that are sure, so a run would go without it.")


def _show_confusions(who: str, row: Report | None) -> None:
    if row and row["confused"]:
        say(f"\nMost often confused by {who}", bold=True)
        for pair in row["confused"]:
            say(f"{pair['notes']:6}  {pair['belongs_in']} filed in {pair['filed_in']}")
