"""A note's sentences and list items, each with what it records."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.synthesize import cues
from pipeline.synthesize.kinds import kind_by_label, kind_by_phrase, kind_of_heading, says_nothing
from pipeline.synthesize.proposal import QUOTE_LENGTH, Kind
from pipeline.synthesize.sources import Source
from pipeline.vault.extract import plain_text, sentences, without_code
from pipeline.vault.state import parse_state

_BULLET = r"[\s>]*(?:[-*+•]|\d+[.)])"
_OPEN_BOX = re.compile(rf"{_BULLET}\s*\[[ /]?\](?!\()")
_LIST_ITEM = re.compile(rf"{_BULLET}\s+(?!\[.*\]\()")
_HEADING = re.compile(r"#{1,6}\s|(?:[-*+] )?[*_]*\w[\w &/-]*[*_]*[:：][*_]*\s*$|\*\*[\w &/-]+\*\*\s*$")
_ACTION_TABLE = re.compile(r"(?i)(?=.*\|\s*(?:action|task|to-?do)\b)(?=.*\|\s*(?:owner|who|due|assignee)\b)")
_FINISHED_ROW = re.compile(r"(?i)\|\s*(?:done|closed|complete|✅)")
_RUN_ON = re.compile(r"[^,.;:]{120}")
# Dictation has no full stops. A new thought mostly starts with "I" or "we".
_NEW_THOUGHT = re.compile(
    r"(?i)(?<!\bif)(?<!when)(?<!that)(?<!until)(?<!because)(?<!before)"
    r"(?: (?:and|so|but|also|oh|okay|um|uh|anyway|then)){0,4} (?=(?:i|we|remind me|remember to|don't forget)\b)"
)


class Passage(NamedTuple):
    source: Source
    text: str
    kind: Kind | None
    settled: bool
    """It is ticked off, or says that something has happened."""

    @property
    def telling(self) -> bool:
        return self.settled or self.kind is not None


def passages_of(source: Source) -> Iterator[Passage]:
    # The first line keeps a rule at the top of the body from being taken for front matter.
    lines = ["", "#", *without_code(source.text).split("\n")]
    listed = list(_listed_kinds(lines))
    # A note's lists, ticks and wrapped lines are typed the same way as those of STATE.md.
    for item in parse_state("\n".join(lines)).items:
        line, text = lines[item.line - 1], plain_text(item.text).strip()
        kind = "task" if _OPEN_BOX.match(line) else listed[item.line - 1]
        if text.startswith("[…]") or not _has_substance(text) or says_nothing(text):
            continue
        if item.done or kind:
            yield Passage(source, text.strip("| ")[:QUOTE_LENGTH], None if item.done else kind, item.done)
        elif not text.startswith("|"):
            # "Blocked: no key" is a heading to STATE.md's reader, which gives only what follows the label.
            label = plain_text(line[: max(line.find(item.text[:20]), 0)]).lstrip("# ")
            yield from (_judged(source, part) for part in _statements(label + text) if _has_substance(part))


def _judged(source: Source, text: str) -> Passage:
    """In a video or a web page, "we decided" and "it is done" are somebody else's news."""
    if source.clipped:
        return Passage(source, text, kind_by_label(text), False)
    kind = kind_by_label(text) or kind_by_phrase(text, beside_code=source.has_code)
    return Passage(source, text, kind, kind not in ("task", "blocker") and cues.is_settled(text))


def _statements(paragraph: str) -> Iterator[str]:
    for sentence in sentences(paragraph):
        dictated = _RUN_ON.search(sentence) and "," not in sentence
        for part in _NEW_THOUGHT.split(sentence) if dictated else [sentence]:
            # No longer than a quotation, so that the words which made it count are among those shown.
            yield from map(str.strip, re.findall(rf".{{1,{QUOTE_LENGTH - 1}}}(?: |$)|.{{{QUOTE_LENGTH}}}", part))


def _listed_kinds(lines: list[str]) -> Iterator[Kind | None]:
    """For each list item or table row, what the heading, label or table head above it says that it is."""
    under, label_depth, in_actions = None, -1, False
    for line in lines:
        opening, depth = line[:200], len(line) - len(line.lstrip())
        if line.startswith("|"):
            yield "task" if in_actions and not _FINISHED_ROW.search(line) else None
            in_actions = in_actions or bool(_ACTION_TABLE.match(opening))
            continue
        in_actions = False
        if line.strip() and depth <= label_depth:
            under = None  # A label that is itself a list item covers only what is indented under it.
        if _HEADING.match(opening) or kind_of_heading(opening):
            under, label_depth = kind_of_heading(opening), depth if _LIST_ITEM.match(opening) else -1
            yield None
        else:
            yield under if _LIST_ITEM.match(opening) else None


def _has_substance(text: str) -> bool:
    """More than one word, and more than a web address."""
    text = re.sub(r"\b\w{1,10}://\S+", "", text[:200])
    return len(re.findall(r"[^\W\d_]+", text)) > 1 or (not text.isascii() and sum(map(str.isalpha, text)) >= 4)
