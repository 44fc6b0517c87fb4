"""A note's sentences and list items, each with what it records."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.synthesize import cues
from pipeline.synthesize.sources import Source
from pipeline.vault.extract import plain_text, sentences, without_code
from pipeline.vault.state import parse_state

_LONGEST_SENTENCE = 1000
_KIND_BY_HEADING: dict[str, cues.Kind] = {
    **dict.fromkeys(("decision", "decisions", "decided", "decisions made"), "decision"),
    **dict.fromkeys(("blocker", "blockers", "blocked", "stuck"), "blocker"),
    **dict.fromkeys(("todo", "todos", "to do", "action items", "actions items", "next steps", "follow ups"), "task"),
}
_OPEN_BOX = re.compile(r"[\s>]*(?:[-*+]|\d+[.)])\s*\[[ /]?\](?!\()")


class Passage(NamedTuple):
    source: Source
    text: str
    kind: cues.Kind | None
    settled: bool
    """It is ticked off, or says that something has happened."""

    @property
    def telling(self) -> bool:
        return self.settled or self.kind is not None


def passages_of(source: Source) -> Iterator[Passage]:
    # The first line keeps a rule at the top of the body from being taken for front matter.
    lines = ["", "#", *without_code(source.text).split("\n")]
    headings = list(_heading_kinds(lines))
    # A note's lists, ticks and wrapped lines are typed the same way as those of STATE.md.
    for item in parse_state("\n".join(lines)).items:
        line, text = lines[item.line - 1], plain_text(item.text).strip()
        if text.startswith(("|", "[…]")) or not _has_substance(text):
            continue
        listed = headings[item.line - 1] if re.match(r"\s*(?:[-*+]|\d+[.)])\s+(?!\[.*\]\()", line) else None
        if item.done or listed or _OPEN_BOX.match(line):
            kind = None if item.done else "task" if _OPEN_BOX.match(line) else listed
            yield Passage(source, text[:_LONGEST_SENTENCE], kind, item.done)
            continue
        # "Blocked: no key" is a heading to STATE.md's reader, which gives only what follows the label.
        label = plain_text(line[: max(line.find(item.text[:20]), 0)]).lstrip("# ")
        for sentence in sentences(label + text):
            for start in range(0, len(sentence), _LONGEST_SENTENCE):
                part = sentence[start : start + _LONGEST_SENTENCE]
                if _has_substance(part):
                    yield Passage(source, part, cues.kind_of(part), cues.is_settled(part))


def _heading_kinds(lines: list[str]) -> Iterator[cues.Kind | None]:
    """For each line, what the heading or label above it says that its list holds."""
    kind = None
    for line in lines:
        if re.match(r"#{1,6}\s|[*_]*\w[\w -]*[*_]*:[*_]*\s*$|\*\*[\w -]+\*\*\s*$", line[:100]):
            kind = _KIND_BY_HEADING.get(" ".join(re.findall(r"[^\W\d_]+", line.lower())))
        yield kind


def _has_substance(text: str) -> bool:
    """More than one word, and more than a web address."""
    text = re.sub(r"\b\w{1,10}://\S+", "", text[:200])
    return len(re.findall(r"[^\W\d_]+", text)) > 1 or (not text.isascii() and sum(map(str.isalpha, text)) >= 4)
