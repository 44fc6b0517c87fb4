"""A person's files as parts of the brief, fitted into an agent's limit so that none crowds out another."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from pipeline.memory.digests import shortened
from pipeline.memory.register import derived
from pipeline.text.markdown import Line, lines_of
from pipeline.vault.root import Vault
from pipeline.vault.state import SECTIONS, is_bare_label, section_named

Measure = Callable[[str], int]

LONGEST_BRIEF = 9600
"""By the agent's own measure."""

_SHORTEST_USEFUL_CUT = 40
_LONGEST_SECTION = 10_000
"""Over the limit of a brief, so that `fit` makes the cut that shows."""
_MOST_SECTIONS = 10
_MOST_LINES = 20_000


class Part(NamedTuple):
    heading: str = ""
    text: str = ""
    parts: Sequence["Part"] = ()
    weight: int = 1
    """Its claim on the room, against its siblings', when not all fit."""


def _characters(text: str) -> int:
    """As JavaScript counts them."""
    return len(text.encode("utf-16-le", "replace")) // 2


def _quarter_tokens(text: str) -> int:
    """An estimate on the high side: digits and punctuation weigh more than letters, Chinese 1.5 tokens a character."""
    data = text.encode(errors="replace")
    costly = len(data.translate(None, b"abcdefghijklmnopqrstuvwxyz "))
    return len(data) + costly


def measure_for(agent: str) -> Measure:
    """Codex cuts at about 2,500 tokens; Claude Code and Hermes at 10,000 characters."""
    return _quarter_tokens if agent == "codex" else _characters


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


class _Section(NamedTuple):
    name: str
    """One of a STATE.md's sections, however it was spelt; else the heading's own words."""
    title: str
    lines: list[Line]


def excerpt(vault: Vault, key: str, body: str, first: tuple[str, ...] = SECTIONS) -> list[Part]:
    """Sections named in `first` are the last to be shortened. A template that nobody filled in gives nothing."""
    weighed = derived(vault, key, body, partial(_weighed_sections, first)) if body else []
    return [Part(text=text, weight=weight) for text, weight in weighed]


def _weighed_sections(first: tuple[str, ...], body: str) -> list[tuple[str, int]]:
    sections = [section for section in _sections(body) if any(map(_says_something, section.lines))]
    weights = [3 if section.name in first else 1 for section in sections[:200]]
    kept = sorted(sorted(range(len(weights)), key=lambda number: -weights[number])[:_MOST_SECTIONS])
    # With a share each, a hundred sections would get a word apiece. The others share one.
    others = [section for number, section in enumerate(sections) if number not in kept]
    return [*((_shown([sections[number]]), weights[number]) for number in kept), (_shown(others), 1)]


def _sections(body: str) -> list[_Section]:
    sections = [_Section("", "", [])]
    lines = lines_of("\n".join(body.split("\n", _MOST_LINES)[:_MOST_LINES]))
    if lines and lines[0].level == 1 and lines[0].text.lower() in ("profile", "voice", "now"):
        del lines[0]  # The brief has said that already.
    for line in lines:
        is_marked = line.role != "item" and (line.written.startswith(("#", "**")) or line.text.endswith(":"))
        if line.level in (1, 2) or (is_marked and line.role != "code" and is_bare_label(line.text)):
            title = f"### {line.text}" if line.level else line.text  # The brief's own headings have two marks.
            sections.append(_Section(section_named(line.text.partition(":")[0]) or line.text, title, []))
        elif line.written:
            sections[-1].lines.append(line)
    return sections


def _says_something(line: Line) -> bool:
    return bool(line.text) and line.role != "heading"


def _shown(sections: list[_Section]) -> str:
    lines = (text for section in sections for text in (section.title, *(line.written for line in section.lines)))
    return shortened("\n".join(lines), _LONGEST_SECTION)
