"""`search`, `ask` and `reindex`: apart from the other commands of shared memory, so that a search loads no more."""

import sys

import click

from pipeline.interfaces.cli.common import json_option, print_json, private_option, progress_bars, say, with_vault
from pipeline.interfaces.cli.screening import boundary_for_caller
from pipeline.search.finder import Finder, Hit
from pipeline.search.index import reindex
from pipeline.search.query import nothing_found, parse_filters
from pipeline.text.encoding import decode
from pipeline.text.markup import counted
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

_BACKLOG_WORTH_A_HINT = 20


@click.command("search")
@click.argument("query", nargs=-1, required=True)
@click.option("-n", "--limit", type=click.IntRange(min=1), default=10, show_default=True, help="How many notes.")
@click.option("--project", metavar="NAME", help="Only this project's notes, facts and sessions.")
@click.option("--kind", "kinds", metavar="KIND", multiple=True, help="Only note, task, memory, session, handoff, ...")
@click.option("--since", metavar="DATE", help="From this day, month or year; or today, yesterday, 7d.")
@click.option("--until", metavar="DATE", help="Up to and including this day, month or year.")
@click.option("--keyword", is_flag=True, help="By words alone, which loads no model.")
@click.option("--archived", is_flag=True, help="Include archived originals.")
@click.option("--private", is_flag=True, help="Include private notes.")
@json_option
@with_vault
def search_command(
    vault: Vault,
    query: tuple[str, ...],
    limit: int,
    project: str | None,
    kinds: tuple[str, ...],
    since: str | None,
    until: str | None,
    keyword: bool,
    archived: bool,
    private: bool,
    as_json: bool,
) -> None:
    """Search by words and meaning. A QUERY of `-` reads one from each line of standard input."""
    try:
        filters = parse_filters(
            vault, project=project, kinds=",".join(kinds), since=since, until=until, archived=archived, private=private
        )
    except VaultError as error:
        raise click.UsageError(str(error)) from error
    questions = map(decode, sys.stdin.buffer) if query == ("-",) else [" ".join(query)]
    with Finder(vault, meaning=not keyword) as finder:
        for question in questions:
            hits = finder.search(question, filters, limit)
            if as_json:
                print_json({"results": [{**hit._asdict(), "id": _id(vault, hit)} for hit in hits]})
            elif hits:
                _show(vault, hits)
            else:
                say(nothing_found(vault, filters))
        if not as_json and not keyword and (waiting := finder.without_vectors()) >= _BACKLOG_WORTH_A_HINT:
            hint = "scheduled runs add their meaning, or `vaultpipe reindex` does it now"
            say(f"{counted(waiting, 'note')} searched by words alone: {hint}.", err=True, dim=True)


def _id(vault: Vault, hit: Hit) -> str:
    if hit.kind != "memory":
        return ""
    from pipeline.memory.fact_file import fact_at

    return fact_at(vault, hit.path).id


def _show(vault: Vault, hits: list[Hit]) -> None:
    for hit in hits:
        id = _id(vault, hit)
        _show_passage(hit.path, hit.line, hit.passage, f"  [{id}]" * bool(id) + f"  ({hit.remark})" * bool(hit.remark))


def _show_passage(path: str, first_line: int, passage: str, remark: str) -> None:
    say(f"{path}:{first_line}{remark}", bold=True)
    for number, line in enumerate(passage.split("\n"), first_line):
        if line.strip():
            say(f"{number:>5}  {line}")
    say()


@click.command("ask")
@click.argument("question", nargs=-1, required=True)
@private_option
@json_option
@with_vault
def ask_command(vault: Vault, question: tuple[str, ...], as_json: bool) -> None:
    """Answer a question from the vault, with checked quotations. Without a model, show the best passages."""
    from pipeline.search.answer import ask
    from pipeline.services.model import Model

    with Catalog(vault) as catalog:
        answer = ask(catalog, boundary_for_caller(catalog), Model(vault, on_record=False), " ".join(question))
    if as_json:
        sources = [{"path": source.path, "line": source.line, "quote": source.quote} for source in answer.sources]
        print_json({"answer": answer.text, "sources": sources})
        if answer.notice:
            say(answer.notice, err=True)
        return
    say((answer.text or answer.notice) + "\n" * bool(answer.sources))
    for source in answer.sources:
        _show_passage(source.path, source.line, source.quote, f"  ({source.day})")


@click.command("reindex")
@click.option("--keyword", is_flag=True, help="Words only: no vectors and no model.")
@json_option
@with_vault
def reindex_command(vault: Vault, keyword: bool, as_json: bool) -> None:
    """Bring the search cache up to date, vectors included. The first time, this downloads a 23 MB model."""
    with Catalog(vault) as catalog, progress_bars() as on_progress:
        counts = reindex(catalog, tick := Tick(on_progress=on_progress), vectors=not keyword)
        if not keyword:
            from pipeline.memory.agenda import keep_facts
            from pipeline.route.learned.examples import warm_router

            warm_router(catalog)
            keep_facts(catalog, Tick(manual=False, on_progress=on_progress), None)
        boundary = boundary_for_caller(catalog)
        left_out = [f"Left out {boundary.told(path)}: {reason}" for path, reason in catalog.listing.unreadable.items()]
    for line in left_out:
        say(line, err=True)
    for problem in tick.problems.values():
        say(f"{problem}.", err=True)
    if as_json:
        print_json(counts._asdict())
        return
    say(f"{counted(counts.notes, 'note')} indexed, {counts.updated:,} of them new or changed.")
    if counts.without_vectors and not keyword:
        from pipeline.services.embeddings import why_missing

        say(f"{counts.without_vectors:,} have no vectors, as {why_missing()}. Words still find them.")
