"""Pointing links back at the files that they mean: archive, record, write. Any step can be repeated after a crash."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from itertools import islice
from typing import NamedTuple

from pipeline.text.encoding import decode, encoding_of
from pipeline.text.frontmatter import Note
from pipeline.text.links import Link, retarget, spellings
from pipeline.text.markup import counted
from pipeline.text.paths import folder_of, is_markdown
from pipeline.text.splice import spliced
from pipeline.vault import files
from pipeline.vault.catalog import Catalog
from pipeline.vault.inbox import archive
from pipeline.vault.records import BY_HAND, Misled, Record, Relinked, Seen, Traced
from pipeline.vault.relink.index import NEVER_EDITED, links_of
from pipeline.vault.relink.meanings import Due, Meanings
from pipeline.vault.tick import Tick

STAGE = "links"

_AROUND_TARGETS = '[]()<>|#"'
_BATCH = 50
_LEAST_SECONDS = 5


class _Repair(NamedTuple):
    record: Relinked
    data: bytes
    repaired: bytes
    links: int


class Repairs:
    def __init__(self, catalog: Catalog, tick: Tick, meanings: Meanings, *, is_heard: bool) -> None:
        self._vault, self._catalog, self._tick = catalog.vault, catalog, tick
        self._meanings, self._is_heard = meanings, is_heard
        self._settled: set[str] = set()
        self._misled: dict[str, dict[str, str]] = {}
        self._seen: list[Record] = []

    def make(self, due: Due) -> None:
        """Do what can be done now, and record what is left."""
        vault, waiting = self._vault, self._meanings.waiting
        ready = [path for path, meant in due.items() if self._is_taken(path) and not waiting.issuperset(meant.values())]
        recorded = {(record.path, record.original, record.after) for record in vault.ledger.of(Relinked)}
        turns = self._tick.each("Repairing links", ready, at_least_seconds=_LEAST_SECONDS)
        while batch := list(islice(turns, _BATCH)):
            repairs: list[_Repair] = []
            for path in batch:
                with self._handling(path):
                    repairs += filter(None, [self._prepare(path, due[path])])
            records = (repair.record for repair in repairs)
            vault.ledger.extend([new for new in records if (new.path, new.original, new.after) not in recorded])
            for repair in repairs:
                with self._handling(repair.record.path):
                    self._write(repair)
        self._close(due)

    def _is_taken(self, path: str) -> bool:
        """A drop stays as it is until it has become a note, and so does what a crash left of one in the Inbox."""
        trail = self._vault.trail
        if where := trail.at.get(path):
            return where.by != "unreadable"
        is_typed = folder_of(path) == self._vault.folders.inbox and is_markdown(path) and path not in trail.held
        return not is_typed and path not in self._meanings.waiting

    def _handling(self, path: str) -> AbstractContextManager[None]:
        return self._tick.carrying_on(STAGE, "links to a moved note cannot be repaired yet", (STAGE, path))

    def _prepare(self, path: str, meant: Mapping[str, str]) -> _Repair | None:
        vault = self._vault
        data = (vault / path).read_bytes()
        text = decode(data, encoding := encoding_of(data))
        links = links_of(vault, path, text)
        due = {link: target for link in links for target in reversed(link.readings) if target in meant}
        astray = {link: target for link, target in due.items() if meant[target] not in self._meanings.waiting}
        is_editable = vault.folders.kind_of(path) not in NEVER_EDITED and not vault.folders.ignores(path)
        if astray and is_editable and self._is_being_typed(path):
            self._tick.report(STAGE, path, "waiting", "it was edited a moment ago")
            return None
        spelt = {link: self._spelling(link, meant[astray[link]], path, text, meant) for link in astray if is_editable}
        targets = {link: new for link, new in spelt.items() if new}
        changed = retarget(text, {link: new for link, new in targets.items() if new != link.target})
        repaired = spliced(data, changed, also_between=_AROUND_TARGETS) if changed != text else data
        expected = [targets.get(link, link.target) for link in links]
        is_held = decode(repaired, encoding) == changed
        if not is_held or [link.target for link in links_of(vault, path, changed)] != expected:
            targets = {}  # The file's encoding, or the place of the link, cannot hold that name.
        if misled := {target: meant[target] for link, target in astray.items() if link not in targets}:
            self._misled[path] = misled
        if not targets or changed == text:
            self._settled.add(path)
            return None
        record = Relinked(path, Note(text).digest, Note(changed).digest, archive(vault, path, data))
        return _Repair(record, data, repaired, len(targets))

    def _is_being_typed(self, path: str) -> bool:
        """Filing writes a note too, and a person who has just moved one is not typing in it."""
        trail, entry = self._vault.trail, self._catalog.entries.get(path)
        where = trail.at.get(path)
        is_as_placed = where and entry and trail.is_as_left(where, entry.digest)
        if where and is_as_placed and (where.by not in BY_HAND or self._meanings.has_moved(path)):
            return False
        return self._tick.is_being_typed(self._vault, (self._vault / path).stat().st_mtime_ns)

    def _spelling(self, link: Link, file: str, path: str, text: str, meant: Mapping[str, str]) -> str | None:
        ways = spellings(link, file, path, self._vault.folders.tops)
        if self._catalog.is_private(file) and not self._catalog.is_private(path):
            ways.sort(key=lambda way: "/" in way)
        # In a property, a quotation mark would end the value.
        quote = text[max(link.start - 3, 0) : link.start].removesuffix("[[") if link.form == "wiki" else ""
        for way in ways:
            # Were it a target that is itself due, a second try after a crash would repair it again.
            is_due = any(meant.get(target, file) != file for target in link._replace(target=way).readings)
            is_cut = quote in ("'", '"') and quote in way
            if not (is_due or is_cut) and self._meanings.resolver.resolve(way, path) == file:
                return way
        return None

    def _write(self, repair: _Repair) -> None:
        path = repair.record.path
        files.annotate(self._vault / path, repair.repaired, expected=repair.data)
        self._settled.add(path)
        self._tick.report(STAGE, path, "relinked", counted(repair.links, "link"))
        where = self._vault.trail.at.get(path)
        if where and self._vault.is_filer and self._catalog.entries[path].id != where.id:
            self._seen.append(Seen(where.id, path, repair.record.after))  # It is known by its digest alone.

    def _close(self, due: Due) -> None:
        settled = self._settled if self._is_heard else self._settled - self._misled.keys()
        waiting = self._meanings.waiting
        left = {
            path: rest
            for path, meant in due.items()
            if (rest := {target: file for target, file in meant.items() if path not in settled or file in waiting})
        }
        misled = [Misled(path, meant) for path, meant in self._misled.items() if path in settled]
        self._vault.ledger.extend([*self._seen, *misled, *([Traced(left)] if left != due else [])])
        # A log tells of the past, and `suggestions` shows where each of its notes is now.
        for record in (record for record in misled if self._vault.folders.kind_of(record.path) != "suggestions"):
            lost = f"{record.path} cannot be edited, and its links to {', '.join(record.meant)} have lost their files"
            advice = "`vaultpipe why NAME`" if self._vault.folders.ignores(record.path) else "`vaultpipe check`"
            self._tick.report(STAGE, record.path, "notice", f"{lost}; {advice} says where those are")
        if self._settled:
            self._catalog.refresh()
