"""One fact as its file under Memory/ has it."""

import unicodedata
from collections.abc import Callable, Mapping
from typing import NamedTuple

from pipeline.memory.projects import project_spelling
from pipeline.memory.register import Row
from pipeline.memory.tags import LONGEST_FACT
from pipeline.memory.wording import force_of
from pipeline.search.succession import said_at, successor_of
from pipeline.text.encoding import fingerprint, newline_of
from pipeline.text.frontmatter import Note, Value, compose, yes_or_no
from pipeline.text.markup import code_in, one_line
from pipeline.text.secrets import mask
from pipeline.vault.privacy import Marks, project_in_name, source_of
from pipeline.vault.root import Vault

TYPES = ("user", "feedback", "project", "reference")
CURRENT, SUPERSEDED, RETIRED = "current", "superseded", "retired"
ID = "[0-9a-f]{10}"

_OPENING = 600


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
    said: float
    """When it was last said, in seconds since 1970."""
    pinned: bool | None
    """None unless someone has said which."""
    successor: str
    """The file name, without `.md`, of the fact that superseded it."""
    force: int
    """How much it is worded as a rule."""

    @property
    def id(self) -> str:
        return fingerprint(f"{self.key} {self.project or ''}", 10)

    @property
    def line(self) -> str:
        return one_line(self.text, _OPENING - 100)

    @property
    def words(self) -> str:
        """To compare, and never to show. Masking thousands of facts would be most of a hook's time."""
        return " ".join(self.text.split())

    @property
    def marks(self) -> Marks:
        return Marks(self.private, self.named.splitlines())

    @property
    def order(self) -> tuple[float, float, str]:
        return self.said, self.modified, self.path

    def holds_in(self, project: str | None) -> bool:
        return not self.project or self.project.casefold() == (project or "").casefold()


def fact_at(vault: Vault, path: str) -> Fact:
    return in_scope(vault, project_spelling(vault), describe(path, Note(vault.read_text(path) or ""), 0))


def in_scope(vault: Vault, spelt: Callable[[str | None], str | None], row: Row) -> Fact:
    fact = Fact._make(row)
    named = None if fact.project or "--" not in fact.path else vault.project_named(project_in_name(fact.path))
    project = spelt(
        fact.project or named or (fact.learned_in if vault.privacy.covers_project(fact.learned_in) else None)
    )
    return fact if project == fact.project else fact._replace(project=project)


def describe(path: str, note: Note, modified: float) -> Fact:
    text, marks = code_in(note.body).strip(), Marks.of(note)
    status, said = note.get("status").lower(), said_at(note, modified)
    return Fact(
        path,
        key_of(text),
        text if len(text) <= _OPENING else mask(text[:LONGEST_FACT])[:_OPENING],
        path.split("/")[1],
        note.get("project") or None,
        note.get("agent"),
        said.date().isoformat(),
        status if status in (SUPERSEDED, RETIRED) else CURRENT,
        marks.says_private,
        modified,
        note.get("learned_in"),
        "\n".join(marks.projects),
        source_of(note),
        said.timestamp(),
        yes_or_no(note.get("pinned")),
        successor_of(note),
        force_of(text[:_OPENING]),
    )


def with_fields(text: str, fields: Mapping[str, Value | None]) -> str:
    """Unlike `Note.with_fields`, it replaces what the author wrote: a fact's fields are meant to change."""
    note = Note(Note(text).without_fields(list(fields)))
    block = compose(fields, "").replace("\n", newline_of(text))
    if not note.body_start:
        return block + note.text
    closing = note.text.rfind(newline_of(text), 0, len(note.front.rstrip())) + len(newline_of(text))
    return note.text[:closing] + "".join(block.splitlines(keepends=True)[1:-1]) + note.text[closing:]


def key_of(text: str) -> str:
    """Spacing, a closing full stop and the case of plain words make no new fact; `-r` and `-R` differ."""
    words = unicodedata.normalize("NFC", text).rstrip().rstrip(".。!").split()
    return fingerprint(" ".join(word if _is_literal(word) else word.casefold() for word in words), 12)


def _is_literal(word: str) -> bool:
    """A flag, a variable, a path or a piece of code."""
    return word[0] in "-`$" or "/" in word or "_" in word
