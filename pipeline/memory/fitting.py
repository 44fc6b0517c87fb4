"""Fitting a brief into an agent's limit, so that each part keeps its beginning and none crowds out another."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

Measure = Callable[[str], int]

_SHORTEST_USEFUL_CUT = 40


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
