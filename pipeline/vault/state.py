"""STATE.md as people type it: any heading level or letter case, checkboxes, missing sections."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pipeline.text import labels
from pipeline.text.frontmatter import Note
from pipeline.text.markdown import Line, lines_of, unwrapped
from pipeline.vault.layout import STATE
from pipeline.vault.root import Vault

FOCUS, IN_PROGRESS, STUCK, DECISIONS, NEXT_UP = "Focus", "In Progress", "Stuck", "Recent Decisions", "Next Up"
SECTIONS = (FOCUS, IN_PROGRESS, STUCK, DECISIONS, NEXT_UP)

_SPELLINGS = {
    FOCUS: "focus|goals?|fokus|ziele?",
    IN_PROGRESS: "in ?progress|doing|wip|working on|current work|ongoing|underway|active"
    "|in arbeit|en cours|en curso|进行中|進行中",
    STUCK: f"{labels.BLOCKERS}|waiting|on hold",
    DECISIONS: labels.DECISIONS,
    NEXT_UP: f"{labels.ACTIONS}|next|coming up|upcoming",
}
_HEADINGS = {
    section: re.compile(
        rf"(?:(?:current|currently|recent|open|key|main|my|our|what s|what is) )?"
        rf"(?:{words})(?: (?:items|tasks|work|now|list))?"
    )
    for section, words in _SPELLINGS.items()
}
_CLOSED_HEADING = re.compile(
    r"(?:recently )?(?:done|completed?|finished|archived?|cancell?ed|erledigt|已完成|完了)(?: items| tasks| this \w+)?"
)
_CLOSED = re.compile(
    r"[✅✔☑✓]|\[>\] |(?:DONE|CANCELL?ED)\b|(?i:done:)|~~.*~~(?:\W*$|\W*\(|\W*(?i:done))"
    r"|.*(?:[✅✔☑✓]\ufe0f?(?: ?[\d-]{10})?|\bDONE|(?i:[(\[]done[)\]]|[-–—] done))\W*$"
)
_CLOSED_ROW = re.compile(r"(?i)\|\s*(?:done|closed|completed?|cancell?ed|✅[^|]*)\s*(?:\||$)")
_FRAME = re.compile(r"(?i)[*_]*(?:last )?(?:updated|edited)[*_]*:|\[!\w+\]")
"""A footer, or the title of a callout."""
_NOTHING = re.compile(
    r"|n ?a|tbd|(?:none|nothing(?: (?:is )?(?:blocked|stuck))?|no (?:\w+ )?(?:blockers?|decisions|actions))"
    r"(?: (?:yet|now|today|currently|new|major|so far|right now|for now|at the moment|at present|to report|this \w+))*"
)


class Item(NamedTuple):
    section: str
    """One of SECTIONS, or the person's own heading; empty above the first heading."""
    text: str
    line: int
    done: bool
    has_box: bool = False
    is_row: bool = False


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
    lines = list(unwrapped(_with_labels_as_headings(lines_of(note.body, note.body_line))))
    for line, marked in zip(lines, with_closed_marked(lines), strict=True):
        if line.role == "heading":
            known = section_named(line.text)
            # A deeper heading of the person's own divides a section without ending it.
            if known or section not in SECTIONS or line.level <= section_level:
                section, section_level = known or line.text, line.level
        elif (
            line.role != "head"
            and not is_nothing(line.text)
            and not (_FRAME.match(line.text) or _is_empty_label(line.text))
        ):
            items.append(Item(section, line.text, line.number, marked.done, line.box is not None, line.role == "row"))
    return State(text, items)


def section_named(title: str) -> str | None:
    """The one of SECTIONS that a heading or a label means, however it is spelt."""
    parts = (labels.label_words(part) for part in re.split(r"[/&,|]| and ", title[:200].partition("(")[0]))
    return next((section for words in parts for section, name in _HEADINGS.items() if name.fullmatch(words)), None)


def with_closed_marked(lines: Iterable[Line]) -> Iterator[Line]:
    """With a ticked box on whatever is closed in another way: by a mark, by the item above it, or under "Done"."""
    closed_level = closed_depth = 0
    for line in lines:
        if line.role == "heading":
            if not closed_level or line.level <= closed_level or section_named(line.text):
                closed_level = (
                    line.level if line.level > 1 and _CLOSED_HEADING.fullmatch(labels.label_words(line.text)) else 0
                )
            closed_depth = 0
            yield line
            continue
        is_under = bool(closed_depth) and line.depth >= closed_depth + (line.role == "item")
        is_marked = line.done or (_CLOSED_ROW.search if line.role == "row" else _CLOSED.match)(line.text[:1000])
        if not is_under:
            closed_depth = line.depth if is_marked else 0
        # An open box under a ticked one is still open.
        yield line._replace(box="x") if closed_level or is_marked or (is_under and line.box is None) else line


def is_bare_label(text: str) -> bool:
    """Whether a line names one of SECTIONS and says nothing else, as `**Stuck:**` does."""
    label, _, rest = text.partition(":")
    return _is_label(label) and not rest.strip("*_ ")


def is_nothing(text: str) -> bool:
    """As in "Nothing right now", or a template's empty line."""
    return bool(_NOTHING.fullmatch(" ".join(re.findall(r"[^\W_]+", text[:200].lower()))))


def _with_labels_as_headings(lines: Iterable[Line]) -> Iterator[Line]:
    """`**Focus:** ship it` is a heading and an item, and `##Focus` is a heading though it lacks its space."""
    for line in lines:
        label, _, rest = line.text.partition(":")
        if line.role in ("heading", "text") and _is_label(label):
            level = line.level or len(label) - len(label.lstrip("#")) or 2
            yield line._replace(role="heading", text=label, level=level, wraps=False)
            yield from lines_of(rest.lstrip("*_ "), line.number)
        else:
            yield line


def _is_empty_label(text: str) -> bool:
    """As a template leaves it: `- Blocked:`, or `- Blocked: none`."""
    label, colon, rest = text.partition(":")
    return bool(colon) and is_nothing(rest) and _is_label(label)


def _is_label(text: str) -> bool:
    """A sentence may start as a heading does: "Waiting, as ever, for the bank"."""
    return len(labels.label_words(text).split()) <= 4 and "," not in text and bool(section_named(text))
