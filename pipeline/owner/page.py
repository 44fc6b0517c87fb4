"""Context/Today.md: Today for Obsidian, with a box for each gesture. It holds shared matter only."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from pipeline.memory.handoffs import RECEIPTS
from pipeline.owner.boxes import BLOCK, HEADING, TODAY, act_on_ticks, anchor_of, is_typed_in, sealed, waiting_ticks
from pipeline.text.markup import counted, inert, link, one_line
from pipeline.vault import files, layout
from pipeline.vault.blocks import rewrite_block
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog, version_of
from pipeline.vault.errors import Changed, VaultError
from pipeline.vault.inbox import archive
from pipeline.vault.listing import stamp_of
from pipeline.vault.tick import Tick

if TYPE_CHECKING:
    from pipeline.owner.today import Item

_LONGEST = 200
_MOST_TO_UNDO = 3


def keep_today(catalog: Catalog, tick: Tick) -> None:
    """The tick's step. A run can take minutes, so it looks at the boxes once more."""
    act_on_ticks(catalog, tick)
    write_today(catalog, tick)


def write_today(catalog: Catalog, tick: Tick) -> None:
    """Only the filing machine may, under the lock. A box that has not been acted on stays ticked."""
    vault = catalog.vault
    if catalog.cache.is_done(BLOCK, _inputs(catalog)):
        return
    content = sealed("\n".join(_lines(catalog)))
    before = files.read(vault / TODAY)
    for box in waiting_ticks(catalog, before or b""):
        content, found = re.subn(rf"(?m)^( *- )\[ \](?= .* \^{box.anchor}$)", r"\1[x]", content)
        if not found:
            return
    if before and is_typed_in(before):
        kept = archive(vault, TODAY, before)
        tick.report("today", TODAY, "notice", f"What you typed between the markers of {TODAY} is now in {kept}")
    with suppress(Changed):  # A box was ticked at this moment. The next run reads it.
        rewrite_block(vault / TODAY, before, BLOCK, content, heading=HEADING)
        if not catalog.listing.unreadable and not waiting_ticks(catalog, before or b""):
            catalog.cache.mark_done(BLOCK, _inputs(catalog))


def _inputs(catalog: Catalog) -> object:
    vault = catalog.vault
    sources = [entry for entry in catalog.entries.values() if entry.kind not in ("generated", "index", "daily")]
    stamps = [stamp_of(file.stat()) for file in (vault / TODAY, vault / RECEIPTS) if file.exists()]
    return version_of(vault.now().date(), sources), catalog.private.version, len(vault.ledger.records), stamps


def _lines(catalog: Catalog) -> Iterator[str]:
    from pipeline.owner.today import in_full, today

    boundary = Boundary(catalog)
    day, sections, withheld = today(catalog, boundary, as_page=True)
    advice = "Tick a box, and the next run acts on it." if sections else "" if withheld else "Nothing needs you."
    advice += f" Not shown here: {counted(withheld, 'private item')}." * bool(withheld)
    yield f"{in_full(day)} {day.year}. {advice.strip()}"
    for title, items, more in sections:
        yield f"\n## {title}" + f" ({len(items)} of {len(items) + more})" * bool(more) + "\n"
        for item in items:
            yield from _item(catalog, boundary, item)
    if undoable := list(_undoable(catalog, boundary)):
        yield "\n## Settled today\n"
        yield from undoable


def _item(catalog: Catalog, boundary: Boundary, item: Item) -> Iterator[str]:
    """Each line links to the files that it tells of. That is how it is withheld if one turns private."""
    text = _as_text(item.text)
    if item.kind == "task":
        when = f"**{item.when}** " if item.when else ""
        source = _link(item.source, item.project or "note")
        yield _box(catalog, f"{when}{text} · {source}", item.choices[0].gesture)
        return
    if item.kind == "proposal":
        quote = f" · “{_as_text(item.quote)}”" if item.quote else ""
        yield f"- {text} · {_project(catalog, item.project)}{quote} ({_link(item.source, 'note')})"
    elif item.kind == "fact":
        newer = f"“{_as_text(item.quote)}” ({_link(item.quoted, 'newer fact')})"
        yield f"- {text} ({_link(item.source, item.project or 'fact')}) · {newer}"
    elif item.kind == "note":
        from pipeline.owner.today import choices_for_note

        item = item._replace(choices=choices_for_note(catalog, boundary, item.source, widely=True))
        yield f"- {_link(item.source, item.text)}"
    else:
        yield f"- {text} · {_link(item.source, ' '.join(filter(None, [item.project, item.title])))}"
    yield from (f"    {_box(catalog, inert(label), gesture)}" for label, gesture in item.choices)


def _undoable(catalog: Catalog, boundary: Boundary) -> Iterator[str]:
    """A finger slips, and a phone has no `undo`. Whoever accepts there also learns here which line to change."""
    from pipeline.owner.gestures import retold

    vault = catalog.vault
    latest = {act.id: act for act in vault.ledger.acts.standing[-_MOST_TO_UNDO:]}
    for act in reversed(latest.values()):
        with suppress(VaultError):  # A proposal's block may not have been synced yet.
            outcome = retold(catalog, act) if act.time.date() == vault.now().date() else None
            if outcome and not outcome.is_hidden(boundary):
                links = [_link(path, "note") for path in outcome.paths if path in catalog.entries]
                if outcome.proposal:
                    links += [_project(catalog, outcome.proposal[1]), _link(outcome.proposal[0].quotes[0].path, "note")]
                yield f"- {' · '.join([_as_text(outcome.sentence), *links])}"
                yield f"    {_box(catalog, 'Undo', outcome.undo)}"


def _box(catalog: Catalog, text: str, gesture: str) -> str:
    return f"- [ ] {text} ^{anchor_of(catalog.vault, gesture)}"


def _project(catalog: Catalog, project: str) -> str:
    state = catalog.vault.project_file(project, layout.STATE)
    return _link(state, project) if state in catalog.entries else inert(one_line(project))


def _as_text(words: str) -> str:
    return inert(one_line(words, _LONGEST))


def _link(path: str, label: str) -> str:
    return link(path, one_line(label, 80), source=TODAY)
