"""A person's files as parts of the brief, fitted into an agent's limit so that none crowds out another."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from pipeline.text.secrets import mask
from pipeline.vault.state import SECTIONS, parse_state

Measure = Callable[[str], int]

_SHORTEST_USEFUL_CUT = 40

_CODE_OR_COMMENT = r"(?s)(?P<code>`[^`\n]*`)|<!--.*?(?:-->|\Z)|%%[^%]*%%"
_MARGIN = 2000
_LONGEST_SECTION = 10_000
_MOST_SECTIONS = 10
_MOST_LINES = 20_000


class Part(NamedTuple):
    heading: str = ""
    text: str = ""
    parts: Sequence["Part"] = ()
    weight: int = 1
    """Its claim on the room, against its siblings', when not all fit."""


class Limit(NamedTuple):
    size: int
    measure: Measure


def _characters(text: str) -> int:
    """As JavaScript counts them."""
    return len(text.encode("utf-16-le", "replace")) // 2


def _quarter_tokens(text: str) -> int:
    """An estimate on the high side: digits and punctuation weigh more than letters, Chinese 1.5 tokens a character."""
    data = text.encode(errors="replace")
    costly = len(data.translate(None, b"abcdefghijklmnopqrstuvwxyz "))
    return len(data) + costly


def limit_for(agent: str) -> Limit:
    """Codex cuts at about 2,500 tokens; Claude Code and Hermes at 10,000 characters."""
    return Limit(9600, _quarter_tokens) if agent == "codex" else Limit(9600, _characters)


def fit(part: Part, room: int, measure: Measure) -> str:
    """The part's lines, each with its line end, within `room`. A part with nothing to say is left out."""
    heading = f"\n{part.heading}\n" if part.heading else ""
    room -= measure(heading)
    content = _share(part.parts, room, measure) if part.parts else _cut(part.text, room, measure)
    return heading + content if content else ""


def _share(parts: Sequence[Part], room: int, measure: Measure) -> str:
    """The smallest go first, so that what they leave of their share passes to the larger ones."""
    needs = [measure(fit(part, 10**9, measure)) / part.weight for part in parts]
    weight = sum(part.weight for part in parts)
    fitted = [""] * len(parts)
    for number in sorted(range(len(parts)), key=needs.__getitem__):
        fitted[number] = fit(parts[number], room * parts[number].weight // weight, measure)
        room -= measure(fitted[number])
        weight -= parts[number].weight
    return "".join(fitted)


def _cut(text: str, room: int, measure: Measure) -> str:
    if not text or measure(text) < room - 1:
        return text and f"{text}\n"
    room -= measure(" […]\n")
    kept = text[: max(room, 0)]
    while kept and measure(kept) > room:
        kept = kept[: min(len(kept) - 1, len(kept) * room // measure(kept))]
    # Half a line can mislead ("port 80" of "port 8080"), so a line or at least a word stays whole.
    for separator in ("\n", " "):
        whole = kept.rpartition(separator)[0]
        if len(whole) > len(kept) // 2:
            kept = whole
            break
    return f"{kept.rstrip()} […]\n" if measure(kept) >= _SHORTEST_USEFUL_CUT else ""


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
