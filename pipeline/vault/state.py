"""STATE.md as people type it: any heading level or letter case, checkboxes, missing sections."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pipeline.text.frontmatter import Note
from pipeline.text.markdown import Line, lines_of, unwrapped
from pipeline.vault.layout import STATE
from pipeline.vault.root import Vault

FOCUS, IN_PROGRESS, STUCK, DECISIONS, NEXT_UP = "Focus", "In Progress", "Stuck", "Recent Decisions", "Next Up"
SECTIONS = (FOCUS, IN_PROGRESS, STUCK, DECISIONS, NEXT_UP)

_SPELLINGS = {
    FOCUS: ("focus", "current focus", "goal", "goals"),
    IN_PROGRESS: ("in progress", "inprogress", "doing", "wip", "working on"),
    STUCK: ("stuck", "blocked", "blockers", "blocker", "stuck blocked", "stuck on"),
    DECISIONS: ("recent decisions", "decisions", "recent decision", "decided"),
    NEXT_UP: ("next up", "up next", "next", "next steps", "todo", "to do"),
}
_SECTION_BY_SPELLING = {spelling: section for section, spellings in _SPELLINGS.items() for spelling in spellings}
_NOTHING = re.compile(
    r"|n ?a|tbd|(?:none|nothing|no (?:\w+ )?(?:blockers?|decisions|actions))"
    r"(?: (?:yet|now|today|currently|new|major|so far|right now|for now|at the moment|at present|to report|this \w+))*"
)


class Item(NamedTuple):
    section: str
    """One of SECTIONS, or the person's own heading; empty above the first heading."""
    text: str
    line: int
    done: bool
    has_box: bool = False


class State(NamedTuple):
    text: str
    items: list[Item]

    def open_in(self, *sections: str) -> list[Item]:
        return [item for item in self.items if item.section in sections and not item.done]

    @property
    def focus(self) -> str:
        """What the project is about: its Focus or, lacking one, whatever it says first."""
        return " ".join(item.text for item in self.open_in(FOCUS) or self.items[:3])


def read_state(vault: Vault, project: str) -> State:
    return parse_state(vault.read_text(vault.project_file(project, STATE)) or "")


def parse_state(text: str) -> State:
    note = Note(text)
    items: list[Item] = []
    section, section_level = "", 0
    for line in unwrapped(_with_labels_as_headings(lines_of(note.body, note.body_line))):
        if line.role == "heading":
            known = section_named(line.text)
            # A deeper heading of the person's own divides a section without ending it.
            if known or section not in SECTIONS or line.level <= section_level:
                section, section_level = known or line.text, line.level
        elif line.role != "head" and not is_nothing(line.text):
            items.append(Item(section, line.text, line.number, line.done, line.box is not None))
    return State(text, items)


def section_named(title: str) -> str | None:
    """The one of SECTIONS that a heading or a label means, however it is spelt."""
    return _SECTION_BY_SPELLING.get(_words(title))


def is_bare_label(text: str) -> bool:
    """Whether a line names one of SECTIONS and says nothing else, as `**Stuck:**` does."""
    label, _, rest = text.partition(":")
    return bool(section_named(label)) and not rest.strip("*_ ")


def is_nothing(text: str) -> bool:
    """As in "Nothing right now", or a template's empty line."""
    return bool(_NOTHING.fullmatch(" ".join(re.findall(r"[^\W_]+", text[:200].lower()))))


def _with_labels_as_headings(lines: Iterable[Line]) -> Iterator[Line]:
    """`**Focus:** ship it` is a heading and an item, and `##Focus` is a heading though it lacks its space."""
    for line in lines:
        label, _, rest = line.text.partition(":")
        if line.role in ("heading", "text") and section_named(label):
            level = line.level or len(label) - len(label.lstrip("#")) or 2
            yield line._replace(role="heading", text=label, level=level, wraps=False)
            yield from lines_of(rest.lstrip("*_ "), line.number)
        else:
            yield line


def _words(text: str) -> str:
    """Without emoji, emphasis, numbering or a remark in brackets."""
    return " ".join(re.findall(r"[^\W\d_]+", text[:200].partition("(")[0].lower()))
