"""What a link means: the file that it led to before the moves that this machine has yet to trace.

The vault as it was then is the present one with those moves undone. A move whose target is not there never happened.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property
from operator import attrgetter
from posixpath import normpath
from typing import NamedTuple

from pipeline.text.links import Resolver, name_key
from pipeline.text.paths import is_markdown
from pipeline.vault import files, layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.listing import files_under
from pipeline.vault.records import Dropped, Misled, Moved, Placed, Traced
from pipeline.vault.relink.index import LinkIndex
from pipeline.vault.root import Vault

Due = dict[str, dict[str, str]]
"""By the file that holds them, targets as they are written, each with the present path of the file that it means."""

ARRIVING_TOGETHER = timedelta(days=1)
"""A sync delivers what was dropped together in any order, and at its own pace."""


def untraced(vault: Vault) -> tuple[Due, list[Dropped | Placed | Moved]]:
    """What this machine's last trace left to do, and its records of moves since then, oldest first."""
    ledger, order = vault.ledger, attrgetter("n")
    last = next((record for record in reversed(ledger.of(Traced)) if record.machine == vault.machine), Traced())
    kinds = (ledger.of(Dropped), ledger.of(Placed), ledger.of(Moved))
    since = (record for kind in kinds for record in kind[bisect(kind, last.n, key=order) :] if record.moves)
    return last.due, sorted((record for record in since if record.machine == vault.machine), key=order)


def misled(vault: Vault) -> Due:
    """The links that could not be repaired, whether or not a person has changed them since."""
    records = vault.ledger.of(Misled)
    later = _by_former_path(vault) if records else {}
    found: Due = defaultdict(dict)
    for record in records:
        for target, path in record.meant.items():
            found[record.path][target] = path if (vault / path).exists() else later.get(path, path)
    return dict(found)


def _by_former_path(vault: Vault) -> dict[str, str]:
    notes = sorted(vault.trail.at.values(), key=lambda note: note.placement.n)
    return {former: note.path for note in notes for former in note.former_paths}


class _Past(NamedTuple):
    now: dict[str, str]
    """The present path of each file, by its path then."""
    origins: dict[str, str]
    """The path then of each file that has moved or come since."""
    taken: dict[str, Dropped]
    """By present path, the notes whose text a drop has brought since."""


class _Drops:
    def __init__(self, now: dict[str, str]) -> None:
        self.now = now
        """The present path of each, by where it was dropped."""
        self._resolver = Resolver(now)

    def sibling(self, target: str, source: str, bundle: str) -> str | None:
        return self.now.get(self._resolver.resolve_within(target, source, bundle) or "")

    def any(self, target: str, source: str) -> str | None:
        return self.now.get(self._resolver.resolve(target, source) or "")


class Meanings:
    def __init__(self, catalog: Catalog) -> None:
        self._vault, self._catalog = catalog.vault, catalog
        self._due, self._records = untraced(self._vault)
        listing = catalog.listing
        self._present = [*catalog.entries, *listing.attachments, *listing.unreadable, *listing.ignored]

    @cached_property
    def waiting(self) -> set[str]:
        """The files in the drop folder."""
        return set(files_under(self._vault.folders, self._vault.root, self._vault.folders.incoming)[0])

    @cached_property
    def index(self) -> LinkIndex:
        return LinkIndex(self._catalog, [*self._present, *self.waiting])

    @cached_property
    def resolver(self) -> Resolver:
        """Of the vault as it is."""
        return Resolver(self._present)

    def astray(self) -> Due:
        """The links that no longer lead to what they mean, or cannot be judged until a drop has been taken."""
        found: Due = defaultdict(dict)
        for holder, target in sorted(set(self._suspects())):
            meant = self.meant(target, holder)
            if meant and (holder in self.waiting or not self._leads_to(meant, target, holder)):
                found[holder][target] = meant
        return dict(found)

    def has_moved(self, path: str) -> bool:
        return path in self._past.origins

    def _leads_to(self, meant: str, target: str, holder: str) -> bool:
        """An attachment that two notes share is copied when they part, and either copy will do."""
        found = self.resolver.resolve(target, holder)
        if found and found != meant and not is_markdown(meant):
            return files.read(self._vault / found) == files.read(self._vault / meant)
        return found == meant

    def meant(self, target: str, holder: str) -> str | None:
        """The present path of the file that a link means. None if it led nowhere."""
        drop = self._past.taken.get(holder)
        if drop and normpath(target) in drop.attachments:
            return None  # The first stage has put that file where the link expects it.
        if known := self._known.get(holder, {}).get(target):
            return known
        source = self._past.origins.get(holder, holder)
        if bundle := self._bundle_of(source):
            if sibling := self._together.sibling(target, source, bundle):
                return sibling
            # The drop folder is near to no project, so of several namesakes a bare name means the one near the note.
            found = self._then.resolve(target, source if "/" in target else holder)
        else:
            found = self._then.resolve(target, source)
        if found and self._vault.folders.kind_of(found) != "index":
            return self._past.now[found]
        # A listing of ours answers to `index.md` only for want of the note that was dropped under that name.
        by_path = self._together.any(target, source) if "/" in target else None
        return self._sibling_from_another_tick(target, holder) or self._past.now.get(found or "") or by_path

    def _suspects(self) -> Iterator[tuple[str, str]]:
        for holder, targets in self._known.items():
            yield from ((holder, target) for target in targets)
        for holder in self._past.origins:
            yield from ((holder, target) for target in self.index.targets_in(holder))
        moves = (move for record in self._records for move in record.moves)
        for key in {name_key(end) for move in moves for end in (move.source, move.target)}:
            yield from self.index.naming(key)

    @cached_property
    def _past(self) -> _Past:
        past = _Past({path: path for path in (*self._present, *self.waiting)}, {}, {})
        for record in reversed(self._records):
            for move in reversed(record.moves):
                if move.target not in past.now:
                    continue
                path = past.now.pop(move.target) if move.is_new else past.now[move.target]
                past.now[move.source] = path
                if isinstance(record, Dropped) and record.outcome in ("note", "updated") and record.path == move.target:
                    past.origins[path], past.taken[path] = record.name, record
                elif move.is_new and not (path in past.taken and past.taken[path].outcome == "updated"):
                    past.origins[path] = move.source
        past.now.pop("", None)
        return past

    @cached_property
    def _known(self) -> Due:
        """What the last trace left to do, by present paths."""
        known, past = {}, self._past
        for earlier, targets in self._due.items():
            holder = self._followed(earlier)
            # Not if the file was a duplicate of that note, or if an update from outside has replaced its text.
            if holder and (earlier not in past.now or past.origins.get(holder, holder) == earlier):
                known[holder] = {target: meant for target, path in targets.items() if (meant := self._followed(path))}
        return known

    def _followed(self, path: str) -> str | None:
        return self._past.now.get(path) or self._moved_by_hand.get(path)

    @cached_property
    def _moved_by_hand(self) -> dict[str, str]:
        return _by_former_path(self._vault)

    @cached_property
    def _then(self) -> Resolver:
        """Links to the hub are written before the first tick has made it."""
        return Resolver(path for path in {**self._past.now, layout.INDEX: ""} if path not in self._together.now)

    @cached_property
    def _together(self) -> _Drops:
        """The files that were drops then. Those in an external folder stay there, and so always are."""
        now, incoming = self._past.now, f"{self._vault.folders.incoming}/"
        ever = self._dropped_within(timedelta.max) if self._vault.settings.inbox.external else {}
        external = {name: path for name, path in ever.items() if not name.startswith(incoming)}
        sources = (move.source for record in self._records for move in record.moves)
        taken = {name: now[name] for name in sources if name in now and self._bundle_of(name)}
        return _Drops({path: path for path in self.waiting} | external | taken)

    @cached_property
    def _lately(self) -> _Drops:
        return _Drops(self._dropped_within(ARRIVING_TOGETHER) | self._together.now)

    def _sibling_from_another_tick(self, target: str, holder: str) -> str | None:
        where = self._vault.trail.at.get(holder)
        if not (where and where.drop and (bundle := self._bundle_of(name := where.drop.name))):
            return None
        is_recent = self._vault.now() - where.drop.time < ARRIVING_TOGETHER or name in self._together.now
        return self._lately.sibling(target, name, bundle) if is_recent else None

    def _dropped_within(self, age: timedelta) -> dict[str, str]:
        """The present path of each Markdown drop's note, by where it was last dropped."""
        notes, now = self._vault.trail.notes, self._vault.now()
        return {
            record.name: note.path
            for record in self._vault.ledger.of(Dropped)
            if (note := notes.get(record.id)) and not note.gone and now - record.time < age
            if note.path in self._catalog.entries and is_markdown(record.name) and self._bundle_of(record.name)
        }

    def _bundle_of(self, path: str) -> str | None:
        """The folder that holds whatever was dropped with a file. None for a path in the vault proper."""
        incoming = self._vault.folders.incoming
        if path.startswith(f"{incoming}/"):
            top, slash, _ = path.removeprefix(f"{incoming}/").partition("/")
            return f"{incoming}/{top}" if slash else incoming
        roots = (setting.rstrip("/") for setting in self._vault.settings.inbox.external)
        return next((root for root in roots if root and path.startswith(f"{root}/")), None)
