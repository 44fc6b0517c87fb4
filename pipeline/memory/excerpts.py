"""A person's file as a part of the brief: masked, without comments or empty sections, and split at its headings."""

import re
from functools import lru_cache

from pipeline.memory.fitting import Part
from pipeline.vault.masking import mask
from pipeline.vault.state import SECTIONS, parse_state

_CODE_OR_COMMENT = r"(?s)(?P<code>`[^`\n]*`)|<!--.*?(?:-->|\Z)|%%[^%]*%%"
_MARGIN = 2000
_LONGEST_SECTION = 10_000
_MOST_SECTIONS = 10
_MOST_LINES = 20_000


def excerpt(heading: str, body: str, *, weight: int = 1, first: tuple[str, ...] = SECTIONS) -> Part:
    """Sections named in `first` are the last to be shortened. A template that nobody filled in gives nothing."""
    visible = re.sub(_CODE_OR_COMMENT, lambda found: found["code"] or "", body)
    visible = re.sub(r"(?i)\A\s*# (?:profile|voice|now)[ \t]*\n", "", visible)  # The brief has said that already.
    sections = [(title, lines) for title, lines in _sections(visible) if any(map(_says_something, lines))]
    weights = [3 if _name(title) in first else 1 for title, _ in sections[:200]]
    kept = sorted(sorted(range(len(weights)), key=lambda number: -weights[number])[:_MOST_SECTIONS])
    parts = [Part(text=_shown(*sections[number]), weight=weights[number]) for number in kept]
    # With a share each, a hundred sections would get a word apiece. The others share one.
    others = (section for number, section in enumerate(sections) if number not in kept)
    parts.append(Part(text=_shown("", [line for title, lines in others for line in (title, *lines)])))
    return Part(heading, parts=parts, weight=weight)


def _sections(text: str) -> list[tuple[str, list[str]]]:
    sections: list[tuple[str, list[str]]] = [("", [])]
    in_code = False
    for line in text.split("\n")[:_MOST_LINES]:
        in_code ^= line.startswith(("```", "~~~"))
        may_be_title = not in_code and len(line) < 80 and (line.startswith(("#", "**")) or line.endswith(":"))
        if may_be_title and (line.startswith(("# ", "## ")) or (_name(line) in SECTIONS and not _has_value(line))):
            sections.append((re.sub(r"^#+ ", "### ", line), []))  # The brief's own headings have two marks.
        elif line.strip():
            sections[-1][1].append(line.rstrip())
    return sections


@lru_cache(1000)
def _name(title: str) -> str:
    """The section of a STATE.md that the line opens, however it is spelt; else the heading's own words."""
    items = parse_state(f"{title}\n- x").items
    return items[-1].section if items else ""


def _has_value(line: str) -> bool:
    return bool(line.partition(":")[2].strip("*_ "))


def _says_something(line: str) -> bool:
    return not re.fullmatch(r"#{1,6} .*|[-*+=_\s]*(?:\[ \])?", line)


def _shown(title: str, lines: list[str]) -> str:
    text = "\n".join([title, *lines]).strip()
    # Masked with a margin, so that the cut cannot leave the first half of a secret.
    masked = mask(text[: _LONGEST_SECTION + _MARGIN])
    return masked if len(text) <= _LONGEST_SECTION + _MARGIN else f"{masked[:-_MARGIN]} […]"
