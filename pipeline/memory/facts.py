"""Shared memory: one fact a file under Memory/. A fact is never deleted, only superseded or retired."""

import json
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple, Self

from pipeline.memory.projects import project_for, project_spelling
from pipeline.memory.register import HOOK_READS, Register, Row
from pipeline.memory.tags import Tag
from pipeline.text.encoding import decode, encode, fingerprint, newline_of, unix_lines
from pipeline.text.frontmatter import Note, Value, compose
from pipeline.text.markup import code_in, one_line, without_scripts
from pipeline.text.paths import name_of, slug, stem_of
from pipeline.text.secrets import mask
from pipeline.text.splice import spliced
from pipeline.vault import files, layout
from pipeline.vault.errors import VaultError
from pipeline.vault.privacy import SOURCE, Marks, source_of
from pipeline.vault.root import Vault
from pipeline.vault.tick import last_tick

TYPES = ("user", "feedback", "project", "reference")
CURRENT, SUPERSEDED, RETIRED = "current", "superseded", "retired"
LONGEST_FACT = 20_000
OUTCOMES = {"saved": "Saved", "known": "Already known", "revived": "Current again"}

_OPENING = 600
_MOST_TWINS = 3


class Fact(NamedTuple):
    path: str
    key: str
    """Equal for the same words."""
    text: str
    """The first 600 characters. A fact typed by hand may hold a credential, so show `line`."""
    type: str
    project: str | None
    agent: str
    day: str
    status: str
    private: bool
    modified: float
    learned_in: str
    """Where a fact for every project was said. If that project becomes private, the fact goes with it."""
    named: str
    """The projects of its `Marks`, a line each."""
    source: str
    """The note that it was saved from. If that becomes private, the fact goes with it."""

    @property
    def id(self) -> str:
        return fingerprint(f"{self.key} {self.project or ''}", 10)

    @property
    def line(self) -> str:
        return one_line(self.text, _OPENING - 100)

    @property
    def marks(self) -> Marks:
        return Marks(self.private, self.named.splitlines())

    def holds_in(self, project: str | None) -> bool:
        return not self.project or self.project.casefold() == (project or "").casefold()


_KEY, _PROJECT = map(Fact._fields.index, ("key", "project"))


class Remembered(NamedTuple):
    fact: Fact
    outcome: str
    """`saved`, `known` or `revived`; or `superseded` or `retired`, if it was there with that status and stays so."""
    twins: tuple[Fact, ...] = ()


def remember(
    vault: Vault,
    text: str,
    *,
    type: str | None = None,
    project: str | None = None,
    here: str | None = None,
    agent: str = "cli",
    day: date | None = None,
    supersedes: str | None = None,
    revive: Collection[str] = (),
) -> Remembered:
    """Save a fact, and name the shared facts that resemble it. It takes the place of the one that it `supersedes`."""
    book = FactBook(vault)
    old = book.find(supersedes, project or here) if supersedes else None
    if old:
        type, project, here = type or old.type, project or old.project, old.learned_in or None
    result = book.remember(text, type=type, project=project, here=here, agent=agent, day=day, revive=revive)
    if old and old.id != result.fact.id and result.fact.status == CURRENT:
        book.set_status(old, SUPERSEDED, successor=result.fact.path)
    return result._replace(twins=_twins(result.fact, book.current(result.fact.project)))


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
        self._register = Register(vault, "facts", folders, _describe, most_reads, concerns)
        self._by_key: dict[str, dict[str, Fact]] = defaultdict(dict)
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
    def for_saving(cls, vault: Vault, texts: Collection[str]) -> Self:
        """Quick enough for a hook, and good only to `remember` these texts."""
        keys = {key_of(_checked(text)) for text in texts}
        return cls(vault, HOOK_READS, lambda row: row[_KEY] in keys)

    def current(self, project: str | None) -> list[Fact]:
        """The shared facts that hold in a project, its own and the general ones: newest first, once each."""
        project = None if self._is_private(project) else project
        found = []
        for same_words in self._by_key.values():
            copies = [fact for fact in same_words.values() if fact.holds_in(project)]
            if copies and copies[0].text and all(map(self._is_served, copies)):
                found.append(min(copies))
        return sorted(found, key=lambda fact: (fact.day, fact.modified, fact.path), reverse=True)

    def remember(
        self,
        text: str,
        *,
        type: str | None = None,
        project: str | None = None,
        here: str | None = None,
        agent: str = "cli",
        day: date | None = None,
        revive: Collection[str] = (),
    ) -> Remembered:
        """Without `project`, the scope follows from the type and from `here`, the project of the working folder.

        `revive` names the statuses that saying the fact again undoes. A backfill names none.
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
        withdrawn = [fact for fact in (copies if revive else copies or same_words) if fact.status != CURRENT]
        if standing := next((fact for fact in withdrawn if fact.status not in revive), None):
            return Remembered(standing, standing.status)
        if withdrawn:
            return Remembered([self.set_status(fact, CURRENT) for fact in withdrawn][-1], "revived")
        if copies:
            return Remembered(min(copies), "known")
        fields: dict[str, Value | None] = {
            "type": type,
            "project": project,
            "agent": one_line(agent, 40),
            "date": day or self._vault.now().date(),
            "status": CURRENT,
            "learned_in": None if project else one_line(here or "", 200),
            "vp_private": self._is_private(project) or None,
        }
        return self._save(compose(fields, f"{without_scripts(text)}\n"), text, type, project)

    def find(self, reference: str, here: str | None = None) -> Fact:
        """By its id, by its path or file name, or by its very words, as a brief gives them."""
        wanted = reference.strip().removeprefix(f"{self._vault.root}/")
        for same_words in self._by_key.values():
            for fact in same_words.values():
                if wanted in (fact.id, fact.path, name_of(fact.path), stem_of(fact.path)):
                    return fact
        worded = [fact for fact in self._with_key(key_of(wanted)) if self._is_served(fact)]
        worded = [fact for fact in worded if fact.holds_in(here)] or worded
        if len({fact.id for fact in worded}) == 1:
            return worded[0]
        raise VaultError(f"{one_line(reference, 200)!r} does not name one fact; see `vaultpipe remember --list`")

    def set_status(self, fact: Fact, status: str, *, successor: str | None = None) -> Fact:
        """Changes each machine's copy. No date or name is added, so two machines doing so write the same bytes."""
        for copy in self._with_key(fact.key):
            if copy.id == fact.id and (before := files.read(self._vault / copy.path)) is not None:
                after = _with_status(decode(before), status, successor)
                files.replace(self._vault / copy.path, spliced(before, after), expected=before)
                self._by_key[fact.key][copy.path] = copy._replace(status=status)
        return fact._replace(status=status)

    def _add(self, row: Row) -> Fact:
        fact = Fact._make(row)
        project = self._spelt(fact.project or (fact.learned_in if self._is_private(fact.learned_in) else None))
        fact = fact if project == fact.project else fact._replace(project=project)
        self._by_key[fact.key][fact.path] = fact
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
                self._by_key[fact.key][fact.path] = fact._replace(source=source)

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
            fact = self._add(_describe(path, Note(self._vault.read_text(path) or ""), self._vault.now().timestamp()))
            if created or (fact.key, fact.project) == (key_of(text), project):
                break
        return Remembered(fact, "saved" if created else "known")


def _twins(fact: Fact, others: list[Fact]) -> tuple[Fact, ...]:
    """Facts that share half their words with this one. Only the caller can tell whether they say the same."""
    others = [other for other in others if other.key != fact.key]
    ranked = by_likeness(fact.text, [other.text for other in others])
    return tuple(others[number] for number, likeness in ranked[:_MOST_TWINS] if likeness >= 0.5)


def _checked(text: str) -> str:
    if len(text) > LONGEST_FACT:
        raise VaultError(f"a fact holds at most {LONGEST_FACT:,} characters; use `vaultpipe add` for a note")
    text = mask(code_in(unix_lines(encode(text).decode())).replace("\0", "").strip("\ufeff \t\n"))
    if not text.strip():
        raise VaultError("there is nothing to remember: the text is empty")
    return text


def _describe(path: str, note: Note, modified: float) -> Fact:
    text, marks = code_in(note.body).strip(), Marks.of(note)
    status = note.get("status").lower()
    day = note.get("date")
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", day):  # Only one typed by hand needs the parser.
        from pipeline.text.dates import parse_date

        day = (parse_date(day) or date.fromtimestamp(modified)).isoformat()
    return Fact(
        path,
        key_of(text),
        text if len(text) <= _OPENING else mask(text[:LONGEST_FACT])[:_OPENING],
        path.split("/")[1],
        note.get("project") or None,
        note.get("agent"),
        day,
        status if status in (SUPERSEDED, RETIRED) else CURRENT,
        marks.says_private,
        modified,
        note.get("learned_in"),
        "\n".join(marks.projects),
        source_of(note),
    )


def _with_status(text: str, status: str, successor: str | None) -> str:
    note = Note(Note(text).without_fields(["status", "superseded_by"]))
    block = compose({"status": status, "superseded_by": successor}, "").replace("\n", newline_of(text))
    if not note.body_start:
        return block + note.text
    closing = note.text.rfind(newline_of(text), 0, len(note.text[: note.body_start].rstrip())) + len(newline_of(text))
    return note.text[:closing] + "".join(block.splitlines(keepends=True)[1:-1]) + note.text[closing:]


def key_of(text: str) -> str:
    """Spacing, a closing full stop and the case of plain words make no new fact; `-r` and `-R` differ."""
    words = unicodedata.normalize("NFC", text).rstrip().rstrip(".。!").split()
    return fingerprint(" ".join(word if _is_literal(word) else word.casefold() for word in words), 12)


def _is_literal(word: str) -> bool:
    """A flag, a variable, a path or a piece of code."""
    return word[0] in "-`$" or "/" in word or "_" in word


def by_likeness(text: str, others: Sequence[str]) -> list[tuple[int, float]]:
    """The index of each other text and the share of words that it has in common with this one, the most alike first."""
    from pipeline.text.words import STOPWORDS, words_of

    words = set(words_of(text)) - STOPWORDS
    theirs = (set(words_of(other)) - STOPWORDS for other in others)
    shares = (2 * len(words & each) / (len(words) + len(each) or 1) for each in theirs)
    return sorted(enumerate(shares), key=lambda pair: -pair[1])


def catch(vault: Vault, tags: list[Tag], folder: str, agent: str) -> None:
    tags = [tag._replace(text=mask(tag.text)[:LONGEST_FACT]) for tag in tags]
    try:
        _save_tags(vault, tags, folder, agent)
    except (VaultError, OSError):
        # The disk is not mounted, or a typo in the settings hides which projects are private.
        kept = {"tags": tags, "folder": folder, "agent": agent}
        files.create(_unsaved_folder(vault) / f"{os.urandom(8).hex()}.json", json.dumps(kept), mode=0o600)
        raise


def catch_up(vault: Vault) -> None:
    for file in sorted(_unsaved_folder(vault).glob("*.json")):
        with suppress(VaultError, OSError, ValueError, KeyError, TypeError):
            data = file.read_bytes()
            kept = json.loads(data)
            _save_tags(vault, [Tag(*tag) for tag in kept["tags"]], kept["folder"], kept["agent"])
            files.remove(file, expected=data)


def _save_tags(vault: Vault, tags: list[Tag], folder: str, agent: str) -> None:
    vault.require()
    here = project_for(vault, folder)
    book = FactBook.for_saving(vault, [tag.text for tag in tags])
    for text, typed in tags:
        type = typed if typed in TYPES else None
        # Only a person brings back a fact that was retired.
        book.remember(text, type=type, here=here, agent=agent, revive=(SUPERSEDED,))


def _unsaved_folder(vault: Vault) -> Path:
    return vault.local.state / "unsaved-facts"
