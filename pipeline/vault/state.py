"""STATE.md as people type it: any heading level or letter case, checkboxes, missing sections."""

import re
from typing import NamedTuple

from pipeline.text.frontmatter import Note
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
_BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])(?:\s+|$|(?=\[))(?:\[([ xX/-]?)\](?!\()\s*)?")
_NOTHING = re.compile(r"|n a|tbd|(?:none|nothing|no blockers?)(?: yet| right now| for now| at the moment| currently)?")


class Item(NamedTuple):
    section: str
    """One of SECTIONS, or the person's own heading; empty above the first heading."""
    text: str
    line: int
    done: bool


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
    items: list[Item] = []
    section, section_level, continues = "", 0, False
    lines = _visible_lines(text)
    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        if heading := _heading(line, following):
            title, level, line = heading
            known = _SECTION_BY_SPELLING.get(_words(title))
            # A deeper heading of the person's own divides a section without ending it.
            if known or section not in SECTIONS or level <= section_level:
                section, section_level = known or title, level
            continues = False
        bullet = _BULLET.match(line)
        content = line[bullet.end() if bullet else 0 :].strip()
        if _NOTHING.fullmatch(" ".join(re.findall(r"[^\W_]+", content[:200].lower()))):
            continues = False
        elif continues and not bullet and (line[0] in " \t" or content[0].islower()):
            items[-1] = items[-1]._replace(text=f"{items[-1].text} {content}")
        else:
            done = bool(bullet and bullet[1] in ("x", "X", "-")) or content[:2] == content[-2:] == "~~"
            items.append(Item(section, content, number, done))
            continues = True
    return State(text, items)


def _visible_lines(text: str) -> list[str]:
    """Front matter, comments and code are blanked rather than cut, so that line numbers hold."""
    start = Note(text).body_start
    hidden = r"(?ms)<!--.*?(?:-->|\Z)|%%[^%]*%%|^```.*?(?:^```|\Z)"
    body = re.sub(hidden, lambda found: "\n" * found[0].count("\n"), text[start:])
    return ("\n" * text.count("\n", 0, start) + body).split("\n")


def _heading(line: str, following: str) -> tuple[str, int, str] | None:
    """The title, the level and what follows on the same line, as in `**Focus:** ship it`."""
    marks = re.match(r" {0,3}(#{1,6})(?!#)", line)
    rest = line[marks.end() :] if marks else line
    label, colon, after = rest.partition(":")
    if _words(label) in _SECTION_BY_SPELLING and not _BULLET.match(line):
        return label, len(marks[1]) if marks else 2, after.lstrip("*_ ") if colon else ""
    if marks and rest[:1] in " \t":
        return rest.strip(" \t#"), len(marks[1]), ""
    if line.strip() and not _BULLET.match(line) and re.fullmatch(r"={3,}|-{3,}", following.strip()):
        return line.strip(), 2, ""
    return None


def _words(text: str) -> str:
    """Without emoji, emphasis, numbering or a remark in brackets."""
    return " ".join(re.findall(r"[^\W\d_]+", text[:200].partition("(")[0].lower()))
