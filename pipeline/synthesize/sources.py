"""A note as proposals see it: what its author wrote, masked, and without anything of ours that was pasted into it."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pipeline.memory.brief import BRIEF_END, BRIEF_MARKER
from pipeline.services.tokens import fit
from pipeline.synthesize.arrivals import Arrival
from pipeline.synthesize.suggestions import BLOCK_HEADING, ID_PATTERN, PREAMBLE, QUOTE_LENGTH, render_block
from pipeline.text.encoding import unix_lines
from pipeline.text.foreign import is_foreign, is_from_web
from pipeline.text.frontmatter import Note
from pipeline.text.gist import plain_line, plain_lines
from pipeline.text.markdown import without_payloads
from pipeline.text.markup import one_line
from pipeline.text.quotes import find_quote, quoted_words, sentence_span
from pipeline.text.secrets import mask
from pipeline.vault.catalog import Catalog
from pipeline.vault.concerns import Concerns
from pipeline.vault.records import Block, Quote

LONGEST_NOTE_TOKENS = 120_000
"""About 300 kB of English. Of a longer note, passages from its whole length are read."""

_MARKED = re.compile(
    rf"<!-- vaultpipe:begin .*?(?:<!-- vaultpipe:end [^>]*>|\Z)|{BRIEF_MARKER}\s*\n.*?(?:{BRIEF_END}|\Z)", re.DOTALL
)
_SHORTEST_QUOTE = 12


@dataclass(frozen=True)
class Source:
    arrival: Arrival
    title: str
    text: str
    whole: bool = True
    foreign: bool = False
    """A video, a web page or a document, as opposed to the owner's own words."""
    from_web: bool = False

    def quote(self, text: str) -> Quote:
        return Quote(one_line(text, QUOTE_LENGTH), self.arrival.id, self.arrival.path, self.title)

    def find(self, claimed: str) -> Quote | None:
        """The note's own sentence around a claimed quotation; None if the note does not say that.

        Giving the whole sentence keeps a model from clipping off a "not".
        """
        words = quoted_words(claimed)
        if len("".join(words).encode()) < _SHORTEST_QUOTE or (len(words) < 3 and claimed.isascii()):
            return None
        for text in (self._plain, self.text):
            if found := find_quote(claimed, text):
                return self.quote(_sentence_around(text, *found.span()).lstrip("# "))
        return None

    @cached_property
    def _plain(self) -> str:
        return "\n".join(plain_lines(self.text))


def _sentence_around(text: str, start: int, end: int) -> str:
    reach = max((QUOTE_LENGTH - (end - start)) // 2, 20)
    first, last = sentence_span(text, start, end, reach=reach)
    opening, closing = text[first:start], text[end:last]
    if first and len(opening) == reach:
        opening = "…" + opening.partition(" ")[2]
    if last < len(text) and len(closing) == reach:
        closing = closing.rpartition(" ")[0] + "…"
    return opening + text[start:end] + closing


def read_sources(catalog: Catalog, arrivals: Sequence[Arrival], project: str = "") -> list[Source]:
    """Those of the notes that can be read now and that say something of their own.

    Of a note about several projects, `project` gets its own part.
    """
    sources, concerns = [], Concerns(catalog)
    for arrival in arrivals:
        try:
            note = catalog.read(arrival.path)
        except OSError:
            continue  # It stays new. The catalog reports what cannot be read.
        if note.private or note.has("vp_theme") or re.fullmatch(ID_PATTERN, note.get("proposal")):
            continue
        masked = Note(mask(unicodedata.normalize("NFC", without_payloads(unix_lines(note.text))), arrival.path))
        text = without_our_output(masked.body, catalog.vault.ledger.of(Block))
        text = concerns.part_for(project, catalog.entries[arrival.path], text) if project else text
        if re.search(r"\w", text):
            text = text.replace("\0", "").strip()
            excerpt = fit(text, LONGEST_NOTE_TOKENS)
            known = catalog.vault.trail.at.get(arrival.path)
            foreign = is_foreign(note) or bool(known and known.was_converted)
            title = catalog.entries[arrival.path].title
            sources.append(Source(arrival, title, excerpt, excerpt == text, foreign, is_from_web(note)))
    return sources


def without_our_output(text: str, blocks: Sequence[Block]) -> str:
    """Marked blocks and briefs go whole. A copy from a preview or a chat has no markers, and goes line by line."""
    rest = _MARKED.sub("", text)
    ids = set(re.findall(ID_PATTERN, rest))
    headed = re.search(BLOCK_HEADING, rest)
    copied = [block for block in blocks if headed or any(proposal.id in ids for proposal in block.proposals)]
    if rest == text and not copied:
        return text
    ours = {_key(line) for part in (PREAMBLE, *map(render_block, copied)) for line in part.split("\n")} - {""}
    claims = [
        _key(claim)
        for block in copied
        for proposal in block.proposals
        for claim in (proposal.title, proposal.why, proposal.bearing, *(quote.text for quote in proposal.quotes))
        if len(claim) >= _SHORTEST_QUOTE
    ]
    keyed = ((line, _key(line)) for line in rest.split("\n"))
    rest = "\n".join(line for line, key in keyed if key not in ours and not any(c and c in key for c in claims))
    return rest if re.search(r"(?m)^[^#\n]*\w", rest) else ""


def _key(line: str) -> str:
    return "".join(re.findall(r"[^\W_]+", plain_line(line).casefold()))


class Member(NamedTuple):
    path: str
    title: str
    day: str
    summary: str
    themes: Sequence[str]
    subfolder: str = ""
    """The one in its project that holds it."""

    @property
    def gist(self) -> str:
        return f"{self.title}. {', '.join(self.themes)}. {self.summary}"
