"""Shared memory: saving and finding facts. A fact is never deleted, only superseded or retired."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from itertools import count
from typing import NamedTuple, Self

from pipeline.memory.fact_file import (
    CURRENT,
    ID,
    RETIRED,
    SUPERSEDED,
    TYPES,
    Fact,
    describe,
    fact_at,
    in_scope,
    key_of,
    with_fields,
)
from pipeline.memory.projects import project_spelling
from pipeline.memory.register import HOOK_READS, Register, Row
from pipeline.memory.tags import LONGEST_FACT, Tag
from pipeline.search.succession import last_in_line
from pipeline.text.encoding import decode, unix_lines, well_formed
from pipeline.text.frontmatter import Note, Value, compose
from pipeline.text.markup import code_in, one_line, without_scripts
from pipeline.text.paths import name_of, slug, stem_of
from pipeline.text.secrets import mask
from pipeline.text.splice import spliced
from pipeline.vault import files, layout
from pipeline.vault.errors import Changed, VaultError
from pipeline.vault.privacy import SOURCE
from pipeline.vault.root import Vault
from pipeline.vault.tick import last_tick

OUTCOMES = {"saved": "Saved", "known": "Already known", "revived": "Current again"}

_MOST_TWINS = 3
_KEY, _PROJECT = map(Fact._fields.index, ("key", "project"))


class Remembered(NamedTuple):
    fact: Fact
    outcome: str
    """`saved`, `known` or `revived`; or `superseded` or `retired`, if it was there with that status and stays so."""
    twins: tuple[Fact, ...] = ()
    kept: Fact | None = None
    """The one that it was to supersede, if that stays current."""

    def remarks(self, how_to_supersede: str) -> list[str]:
        lines = []
        if self.kept and not self.kept.project:
            lines.append(f"{self.kept.id} holds in every project, so it stays current.")
        if self.twins:
            lines += ["Similar, and still current:", *(f"  {twin.id}  {twin.line}" for twin in self.twins)]
            lines.append(f"If yours replaces one, {how_to_supersede}.")
        return lines


def remember(
    vault: Vault,
    text: str,
    *,
    type: str | None = None,
    project: str | None = None,
    here: str | None = None,
    agent: str = "cli",
    pin: bool = False,
    supersedes: str | None = None,
    revive: Collection[str] = (),
) -> Remembered:
    """Save a fact, and name the shared facts that resemble it. It takes the place of the one that it `supersedes`."""
    book = FactBook(vault)
    old = book.find(supersedes, project or here) if supersedes else None
    if old:
        type, project, here = type or old.type, project or old.project, old.learned_in or None
    result = book.remember(text, type=type, project=project, here=here, agent=agent, pin=pin, revive=revive)
    if old:
        book.supersede(old, result.fact)
    current = book.current(result.fact.project)
    result = result._replace(twins=_twins(result.fact, current))
    return result._replace(kept=next((one for one in current if old and one.id == old.id != result.fact.id), None))


def retire(vault: Vault, reference: str, here: str | None = None) -> Fact:
    book = FactBook(vault)
    return book.set_status(book.find(reference, here), RETIRED)


def scope_of(vault: Vault, type: str | None, here: str | None) -> str | None:
    """What is learned about the person holds in every project, unless it was learned in a private one."""
    return None if type in ("user", "feedback") and not vault.privacy.covers_project(here) else here


class FactBook:
    """The facts as they were when it was made, and those saved through it since."""

    def __init__(
        self, vault: Vault, most_reads: int | None = None, concerns: Callable[[Row], bool] | None = None
    ) -> None:
        self._vault = vault
        folders = [f"{layout.MEMORY}/{type}" for type in TYPES]
        self._register = Register(vault, "facts", folders, describe, most_reads, concerns)
        self._by_key: dict[str, dict[str, Fact]] = defaultdict(dict)
        self._by_path: dict[str, Fact] = {}
        self._spelt = project_spelling(vault)
        self._is_private = vault.privacy.covers_project
        for row in self._register.rows.values():
            self._add(row)

    @classmethod
    def for_brief(cls, vault: Vault, project: str | None) -> Self:
        """Quick enough for a hook, and good only for `current(project)`."""
        spelt, scopes = project_spelling(vault), ("", (project or "").casefold())
        return cls(vault, HOOK_READS, lambda row: (spelt(row[_PROJECT]) or "").casefold() in scopes)

    @classmethod
    def for_saving(cls, vault: Vault, tags: Collection[Tag]) -> Self:
        """Quick enough for a hook, and good only to save these tags."""
        keys = {key_of(_checked(tag.text)) for tag in tags}
        needs_all = any(tag.supersedes for tag in tags)
        return cls(vault, HOOK_READS, lambda row: needs_all or row[_KEY] in keys)

    def current(self, project: str | None) -> list[Fact]:
        """The shared facts that hold in a project, its own and the general ones: newest first, once each."""
        project = None if self._is_private(project) else project
        found = []
        for same_words in self._by_key.values():
            copies = [fact for fact in same_words.values() if fact.holds_in(project)]
            if copies and copies[0].text and all(map(self._is_served, copies)):
                found.append(_as_one(copies))
        return sorted(found, key=lambda fact: fact.order, reverse=True)

    def with_id(self, id: str) -> Fact | None:
        """Whatever its status."""
        return self._by_id.get(id)

    def latest(self, path: str) -> Fact | None:
        """The fact at a path or, if that was superseded, the last of its successors. None unless that is current."""
        if not (fact := self._by_path.get(path)):
            return None
        fact = last_in_line(fact, self._successor)
        return fact if fact.status == CURRENT else None

    def _successor(self, fact: Fact) -> Fact | None:
        if fact.status != SUPERSEDED or not fact.successor:
            return None
        paths = [f"{layout.MEMORY}/{type}/{fact.successor}.md" for type in TYPES]
        # A hook that saves a tag has not read the other facts.
        on_disk = (fact_at(self._vault, path) for path in paths if (self._vault / path).is_file())
        return next(filter(None, map(self._by_path.get, paths)), None) or next(on_disk, None)

    @cached_property
    def _by_id(self) -> dict[str, Fact]:
        return {fact.id: fact for fact in sorted(self._by_path.values(), key=lambda fact: fact.order)}

    def superseded(self, project: str | None) -> list[Fact]:
        found = (fact for fact in self._by_path.values() if fact.status == SUPERSEDED and fact.holds_in(project))
        return list(filter(self.is_shared, found))

    def by_scope(self) -> list[list[Fact]]:
        """The shared facts, newest first, in a list for each project and one for those that hold everywhere."""
        copies = defaultdict(list)
        for fact in sorted(self._by_path.values(), key=lambda fact: fact.order, reverse=True):
            copies[fact.project, fact.key].append(fact)
        scopes = defaultdict(list)
        for (project, _), same in copies.items():
            if same[0].text and all(map(self._is_served, same)):
                scopes[project].append(_as_one(same))
        return list(scopes.values())

    def save_tag(self, tag: Tag, *, here: str | None, agent: str, is_backfill: bool = False) -> Remembered:
        """Only a person brings back a fact that was retired. A wrong id in `supersedes` loses nothing."""
        replaced = []
        for reference in re.findall(rf"\b{ID}\b", tag.supersedes.lower()) or filter(None, [tag.supersedes]):
            with suppress(VaultError):
                old = self.find(reference, here)
                is_later = not tag.said or tag.said > old.said
                replaced += [old] * (is_later and old.holds_in(here) and old.status == CURRENT)
        # What is said in a private project stays there.
        named = "" if self._is_private(here) else self._vault.project_named(tag.project) or tag.project
        result = self.remember(
            tag.text,
            type=tag.type if tag.type in TYPES else replaced[0].type if replaced else None,
            project=named or (replaced[0].project if replaced else None),
            here=here,
            agent=agent,
            said=tag.said,
            pin=tag.pin,
            private=tag.private,
            revive=(SUPERSEDED,),
            is_backfill=is_backfill,
        )
        for old in replaced:
            self.supersede(old, result.fact)
        return result

    def supersede(self, old: Fact, new: Fact) -> None:
        """Not one that holds in all projects by one that holds in one: the others would be left with neither."""
        if old.id != new.id and new.status == CURRENT and (old.project or not new.project):
            self.set_status(old, SUPERSEDED, successor=new.path)
            if old.pinned:
                self.set_pinned(new, True)

    def remember(
        self,
        text: str,
        *,
        type: str | None = None,
        project: str | None = None,
        here: str | None = None,
        agent: str = "cli",
        said: float = 0,
        pin: bool = False,
        private: bool = False,
        revive: Collection[str] = (),
        is_backfill: bool = False,
    ) -> Remembered:
        """Without `project`, the scope follows from the type and from `here`, the project of the working folder.

        `revive` names the statuses that saying the fact again undoes. What was `said` before the fact's last change
        undoes nothing, so an import can be repeated.
        """
        text = _checked(text)
        project = project or scope_of(self._vault, type, here)
        type = (type or ("project" if project else "user")).strip().lower()
        if type not in TYPES:
            raise VaultError(f"a fact's type is one of {', '.join(TYPES)}")
        project = self._spelt(one_line(project or "", 200) or None)
        same_words = self._with_key(key_of(text))
        copies = [fact for fact in same_words if fact.holds_in(project)]
        # An old conversation's folder may be gone, and with it the clue to its project.
        withdrawn = [fact for fact in (copies or same_words * is_backfill) if fact.status != CURRENT]
        moment = datetime.fromtimestamp(said).astimezone() if said else self._vault.now()
        for fact in withdrawn:
            if fact.status not in revive or not copies or 0 < said <= self._last_word_on(fact):
                return Remembered(fact, fact.status)
        for fact in withdrawn:
            self.set_status(fact, CURRENT)
        outcome = "revived" if withdrawn else "known" if copies else ""
        when: dict[str, Value | None] = {"date": moment.date(), "said": moment.isoformat()}
        marks = {key: True for key, is_set in (("pinned", pin), ("private", private)) if is_set}
        if copies and 0 < said <= (known := _as_one(copies)).said:
            return Remembered(known._replace(status=CURRENT), outcome)
        # Another machine may be changing its own copy, so this one writes beside it.
        if ours := [fact for fact in copies if not self._is_from_elsewhere(fact)]:
            fact = min(ours)
            with suppress(Changed):  # Another agent said it at this very moment.
                fact = self._rewrite(fact, when | marks)
            return Remembered(fact._replace(status=CURRENT), outcome)
        if copies:
            type, project, here = copies[0].type, copies[0].project, copies[0].learned_in
        fields: dict[str, Value | None] = {
            "type": type,
            "project": project,
            "agent": one_line(agent, 40),
            **when,
            "status": CURRENT,
            **marks,
            "learned_in": None if project else one_line(here or "", 200),
            "vp_private": self._is_private(project) or None,
        }
        saved = self._save(compose(fields, f"{without_scripts(text)}\n"), text, type, project)
        return saved._replace(outcome=outcome or saved.outcome)

    def _last_word_on(self, fact: Fact) -> float:
        """When it was said, or else replaced."""
        successor = self._successor(fact)
        return max(fact.said, successor.said if successor else fact.modified)

    def _is_from_elsewhere(self, fact: Fact) -> bool:
        machine = re.search(rf"-{fact.key}-([0-9a-f]{{6}})", fact.path)
        return bool(machine and machine[1] != self._vault.machine[:6])

    def find(self, reference: str, here: str | None = None) -> Fact:
        """By its id, by its path or file name, or by its very words, as a brief gives them."""
        wanted = reference.strip().strip("[]").removeprefix(f"{self._vault.root}/")
        for fact in self._by_path.values():
            if wanted in (fact.id, fact.path, name_of(fact.path), stem_of(fact.path)):
                return fact
        worded = [fact for fact in self._with_key(key_of(wanted)) if self._is_served(fact)]
        worded = [fact for fact in worded if fact.holds_in(here)] or worded
        if len({fact.id for fact in worded}) == 1:
            return worded[0]
        raise VaultError(f"{one_line(reference, 200)!r} does not name one fact; see `vaultpipe remember --list`")

    def set_status(self, fact: Fact, status: str, *, successor: str | None = None) -> Fact:
        """Changes each machine's copy. No date or name is added, so two machines doing so write the same bytes."""
        for copy in self.copies_of(fact):
            self._rewrite(copy, {"status": status, "superseded_by": successor})
        return fact._replace(status=status)

    def set_pinned(self, fact: Fact, pinned: bool) -> Fact:
        for copy in self.copies_of(fact):
            self._rewrite(copy, {"pinned": pinned})
        return fact._replace(pinned=pinned)

    def copies_of(self, fact: Fact) -> list[Fact]:
        return [copy for copy in self._with_key(fact.key) if copy.id == fact.id]

    def _rewrite(self, fact: Fact, fields: Mapping[str, Value | None]) -> Fact:
        if (before := files.read(self._vault / fact.path)) is None:
            return fact
        after = with_fields(decode(before), fields)
        files.replace(self._vault / fact.path, spliced(before, after), expected=before)
        return self._add(describe(fact.path, Note(unix_lines(after)), fact.modified))

    def _add(self, row: Row) -> Fact:
        fact = in_scope(self._vault, self._spelt, row)
        self._by_key[fact.key][fact.path] = self._by_path[fact.path] = fact
        return fact

    def _is_served(self, fact: Fact) -> bool:
        return fact.status == CURRENT and self.is_shared(fact)

    def is_shared(self, fact: Fact) -> bool:
        is_withdrawn = fact.source and self._has_turned_private(fact.source)
        return not (is_withdrawn or self._vault.privacy.covers(fact.path, fact.marks))

    def _has_turned_private(self, source: str) -> bool:
        """A tick marks the facts of private notes, so only one that has changed or gone since is in doubt."""
        file = self._vault / source
        with suppress(OSError):
            if (file if file.exists() else file.parent).stat().st_ctime >= self._marked_until:
                return not self._vault.read_shared(source) and (file.exists() or self._marked_until > 0)
        return self._vault.privacy.matches(source)

    @cached_property
    def _marked_until(self) -> float:
        tick = last_tick(self._vault) or {}
        return datetime.fromisoformat(tick["at"]).timestamp() - tick["seconds"] if "private_folders" in tick else 0

    def credit(self, text: str, agent: str, source: str) -> None:
        """Name the conversation that an agent said a fact in, where this machine saved it without knowing."""
        for fact in self._with_key(key_of(_checked(text))):
            if not fact.source and fact.agent == agent and f"-{self._vault.machine[:6]}" in fact.path:
                self._vault.annotate(fact.path, lambda note: note.with_fields({SOURCE: source}))
                self._add(fact._replace(source=source))

    def _with_key(self, key: str) -> list[Fact]:
        for path in self._register.unread:
            if key in path and path not in self._register.rows and (row := self._register.read(path)):
                self._add(row)
        return list(self._by_key[key].values())

    def _save(self, content: str, text: str, type: str, project: str | None) -> Remembered:
        # Processes on one machine race for one name, and one wins. Machines never share a name, so never conflict.
        prefix = f"{slug(project, 30)}--" if project else ""
        stem = f"{layout.MEMORY}/{type}/{prefix}{slug(text, 50) or 'fact'}-{key_of(text)}-{self._vault.machine[:6]}"
        for number in count(1):
            path = f"{stem}.md" if number == 1 else f"{stem}-{number}.md"
            created = files.create_missing(self._vault / path, content)
            fact = self._add(describe(path, Note(self._vault.read_text(path) or ""), self._vault.now().timestamp()))
            if created or (fact.key, fact.project) == (key_of(text), project):
                break
        return Remembered(fact, "saved" if created else "known")


def _as_one(copies: Sequence[Fact]) -> Fact:
    """The copy that was said last, pinned if any is."""
    if len(copies) == 1:
        return copies[0]
    latest = max(copies, key=lambda copy: copy.order)
    return latest._replace(pinned=any(copy.pinned for copy in copies) or latest.pinned)


def _twins(fact: Fact, current: list[Fact]) -> tuple[Fact, ...]:
    """Facts in nearly the same words. Only the caller can tell whether they say the same."""
    from pipeline.memory.likeness import ALIKE, NEAR, Likeness, stems_of

    others = [other for other in current if other.key != fact.key]
    nearest = Likeness([other.words for other in others]).nearest(fact.words, _MOST_TWINS)
    # A fact of two words, such as "port 8081", has only one to share.
    least = ALIKE if len(stems_of(fact.words)) > 2 else NEAR
    return tuple(others[number] for number, score in nearest if score >= least)


def _checked(text: str) -> str:
    if len(text) > LONGEST_FACT:
        raise VaultError(f"a fact holds at most {LONGEST_FACT:,} characters; use `vaultpipe add` for a note")
    text = mask(code_in(unix_lines(well_formed(text))).replace("\0", "").strip("\ufeff \t\n"))
    if not text.strip():
        raise VaultError("there is nothing to remember: the text is empty")
    return text
