"""`move`, `share`, `why` and `eval`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from pipeline.interfaces.cli.common import (
    HOW_TO_SEE,
    LOCK_WAIT_SECONDS,
    is_owner,
    json_option,
    print_json,
    private_option,
    progress_bars,
    say,
    with_vault,
)
from pipeline.interfaces.cli.screening import boundary_for_caller
from pipeline.owner import gestures
from pipeline.route.explain import find_folder, find_note, find_notes, in_words, story_of
from pipeline.route.index_pages import write_indexes
from pipeline.route.learned.examples import learned_router
from pipeline.route.trials import placed_by_hand
from pipeline.services.model import Model, ModelDown
from pipeline.text.markup import counted
from pipeline.text.secrets import mask
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.layout import FILED_KINDS
from pipeline.vault.reconcile import reconcile
from pipeline.vault.records import GUESSES, Dropped, Placed
from pipeline.vault.root import Vault
from pipeline.vault.sharing import kept_private, share, why_private
from pipeline.vault.tick import Tick, tick_lock

_ROWS = {
    "learned": "without a model",
    "learned_on_sample": "  on the sample",
    "model": "model alone",
    "both": "together",
}

_Scores = dict[str, Any]


@click.command("move")
@click.argument("notes", metavar="NOTE...", nargs=-1, required=True)
@click.argument("destination", metavar="DEST")
@private_option
@with_vault
def move_command(vault: Vault, notes: tuple[str, ...], destination: str) -> None:
    """Move notes to a project, Ideas, Resources, tasks or any other folder. Filing learns from it.

    NOTE is a path, a name, a title, or words that only one note has in its name or text. A dropped picture or document
    stands for its note, and both move. Moving the note in Obsidian or Finder teaches it just the same.
    """
    with settling(vault) as catalog:
        for path in find_notes(catalog, boundary_for_caller(catalog), notes):
            was_private = catalog.is_private(path)
            (target,) = gestures.move(catalog, path, destination, may_share=is_owner()).paths
            is_only_ignored = vault.folders.ignores(target) and not (was_private or catalog.is_private(target))
            if boundary_for_caller(catalog).hides(target) and not is_only_ignored:
                how = f"and still private. To share it as well, {HOW_TO_SEE}" if was_private else "which is private"
                say(f"It is in its place, {how}.")
            else:
                news = f"Moved to {target}" if target != path else f"It stays at {target}"
                say(mask(news + ". It is no longer private." * (was_private and not catalog.is_private(target))))


@contextmanager
def settling(vault: Vault) -> Iterator[Catalog]:
    """Holds the tick's lock. The indexes follow whatever has moved, even if a later move fails."""
    with tick_lock(vault, wait_seconds=LOCK_WAIT_SECONDS), Catalog(vault) as catalog:
        acts = list(vault.ledger.acts.standing)
        try:
            yield catalog
        finally:
            if vault.is_filer and vault.ledger.acts.standing != acts:
                write_indexes(catalog, Tick())


def shared_places(boundary: Boundary, places: list[str]) -> list[str]:
    return [place for place in places if not boundary.hides(f"{place}/.md")]


@click.command("share")
@click.argument("name", metavar="[NOTE|FOLDER]", required=False)
@private_option
@with_vault
def share_command(vault: Vault, name: str | None) -> None:
    """Share a note or a folder that is private for where it came from. Without a name, list those."""
    if not is_owner():
        raise VaultError(f"only the owner lists or shares what is private; {HOW_TO_SEE}")
    with tick_lock(vault, wait_seconds=LOCK_WAIT_SECONDS), Catalog(vault) as catalog:
        if name is None:
            say("\n".join(map(mask, kept_private(catalog))) or "Nothing is private for where it came from.")
            return
        path = find_folder(catalog, name) or find_note(catalog, boundary_for_caller(catalog), name)
        if path is None:
            raise VaultError(f"there is no note or folder {name!r} in {vault.root}")
        if vault.is_filer:
            reconcile(catalog)
        were_private = set(catalog.private.paths)
        share(catalog, path)
        if vault.is_filer:
            write_indexes(catalog, Tick())
        left = sum(other.startswith(f"{path}/") for other in catalog.private.paths)
        say(
            mask(f"{path} is shared")
            + (f", but for {counted(left, 'note')} private in their own right." if left else ".")
        )
        for released in sorted(were_private - {path, *catalog.private.paths}):
            if catalog.entries[released].kind in FILED_KINDS:
                say(f"  {mask(released)}")


@click.command("why")
@click.argument("note")
@private_option
@json_option
@with_vault
def why_command(vault: Vault, note: str, as_json: bool) -> None:
    """Explain how a note came to be where it is, or what became of a drop."""
    with Catalog(vault) as catalog:
        boundary = boundary_for_caller(catalog)
        path, story = story_of(catalog, boundary, note)
        drops = [record for record in story if isinstance(record, Dropped)]
        if boundary.hides(path) if path else any(map(boundary.hides_drop, drops)):
            raise VaultError(f"that is private; {HOW_TO_SEE}")
        last = story[-1] if story else None
        placed = last if isinstance(last, Placed) else None
        steps = [{"at": record.at, "what": boundary.told(mask(in_words(record)))} for record in story]
        originals = [record.original for record in drops if record.original]
        similar = [other for other in placed.similar if not boundary.hides(other)] if placed else []
        facts = {
            "by": placed and placed.by,
            "reason": (last and boundary.told(last.reason)) or None,
            "candidates": (placed and shared_places(boundary, placed.candidates)) or None,
        }
        private = why_private(catalog, path) if path else []
    if as_json:
        print_json(
            {"path": path, **facts, "similar": similar, "originals": originals, "history": steps, "private": private}
        )
        return
    say(mask(path or note), bold=True)
    for step in steps:
        say(f"  {step['at'][:16].replace('T', ' ')}  {step['what']}")
    if not steps:
        say("  No tick has handled it: it is waiting for one, or you put it here.")
    for label, paths in (("Most like", similar), ("Original", originals[:1]), ("Private", private)):
        for number, other in enumerate(paths):
            say(f"  {'' if number else label:16}  {mask(other)}")


@click.command("eval")
@click.option(
    "--sample", type=click.IntRange(min=0), default=60, show_default=True, help="How many notes to show the model."
)
@private_option
@json_option
@with_vault
def eval_command(vault: Vault, sample: int, as_json: bool) -> None:
    """Measure filing on the notes that you placed yourself. Changes nothing.

    Each note is hidden in turn and filed again. To compare models, run it once for each with
    --model NAME: they are shown the same notes.
    """
    with Catalog(vault) as catalog, progress_bars() as on_progress:
        report = _measure(catalog, Tick(on_progress=on_progress), sample)
    if as_json:
        print_json(report)
    else:
        _show_scores(report)
    if report["model_error"]:
        raise click.ClickException(f"The model was not measured: {report['model_error']}")


def _measure(catalog: Catalog, tick: Tick, sample: int) -> _Scores:
    from pipeline.route import evaluate

    vault = catalog.vault
    router = learned_router(catalog)
    hidden = evaluate.hide(vault.folders, router, placed_by_hand(catalog)[: evaluate.MOST_NOTES])
    scores, asked = {"learned": evaluate.score_router(vault.folders, hidden)}, hidden[:sample]
    unconfirmed = sum(note.by in GUESSES for note in vault.trail.at.values())
    report: _Scores = {"notes": len(hidden), "unconfirmed": unconfirmed, "notice": router.notice}
    report |= dict.fromkeys(("model_name", "model_error", "model_distrusted", "seconds_a_note", *_ROWS))
    report["precision_wanted"] = vault.settings.precision
    model, started = Model(vault, on_record=False), time.monotonic()
    try:
        if asked and model.name:
            examined = []
            for pair in evaluate.examine(catalog, model, router, asked):
                examined.append(pair)
                tick.progress("Asking the model", len(examined), len(asked))
            trust = evaluate.trust_after(vault, examined)
            scores["learned_on_sample"] = evaluate.score_router(vault.folders, asked)
            scores["model"] = evaluate.score_model(vault.folders, examined)
            scores["both"] = evaluate.score_both(vault.folders, examined, trust)
            report["model_name"], report["model_distrusted"] = model.name, trust.is_useless
            report["seconds_a_note"] = round((time.monotonic() - started) / len(asked), 2)
    except ModelDown as error:
        report["model_error"] = str(error)
    boundary = boundary_for_caller(catalog)
    for key, score in scores.items():
        confused = (pair for pair in score.confused if not boundary.hides_text(f"{pair.belongs_in}, {pair.filed_in}"))
        report[key] = score._asdict() | {"confused": [pair._asdict() for pair in confused]}
    return report


def _show_scores(report: _Scores) -> None:
    if report["notes"]:
        repeated = "learned_on_sample" if report["learned_on_sample"] == report["learned"] else None
        _show_verdict(report["both"] or report["learned"], report["precision_wanted"])
        say(f"{'':16}{'Notes':>6}{'Right':>7}{'Wrong':>7}{'Precision':>11}{'Coverage':>10}", bold=True)
        for label, row in ((label, report[key]) for key, label in _ROWS.items() if report[key] and key != repeated):
            precision, coverage = ("-" if row[key] is None else f"{row[key]:.0%}" for key in ("precision", "coverage"))
            say(f"{label:16}{row['notes']:6}{row['right']:7}{row['wrong']:7}{precision:>11}{coverage:>10}")
        say("\nPrecision: of the notes filed, the share filed right. Coverage: of the projects' notes, the same.")
        _show_model(report)
        _show_confusions("without a model", report["learned"])
        _show_confusions("by the model", report["model"])
    else:
        say("There is nothing to measure yet: no project holds a note that you placed yourself.")
    if report["unconfirmed"]:
        say(f"\nNot scored: {counted(report['unconfirmed'], 'note')} that vaultpipe filed itself.")
    if report["notice"]:
        say(f"\nNote: {report['notice']}.")


def _show_verdict(row: _Scores, wanted: float) -> None:
    filed = row["right"] + row["wrong"]
    verdict = f"Tried on {counted(row['notes'], 'note')} that you placed, a run would file {filed}."
    if filed:
        verdict += (
            f"\nIt would agree with you on {row['right']} of them: {row['precision']:.0%}. It aims at {wanted:.0%}."
        )
    say(f"{verdict}\n")


def _show_model(report: _Scores) -> None:
    if report["model_name"]:
        say(f"The model is {report['model_name']}, and took {report['seconds_a_note']} s a note.")
    elif not report["model_error"]:
        say("No model was asked.")
    if report["model_distrusted"]:
        say("It errs, finds no fit or fails too often to be heeded, so a run would use only its summaries.")


def _show_confusions(who: str, row: _Scores | None) -> None:
    if row and row["confused"]:
        say(f"\nMost often confused {who}", bold=True)
        for pair in row["confused"]:
            say(f"{pair['notes']:6}  {pair['belongs_in']} filed in {pair['filed_in']}")
