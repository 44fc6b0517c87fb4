"""What can be said about a note without a model: its title, date, tags, summary and themes."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from pipeline.text.dates import parse_date
from pipeline.text.frontmatter import Note, Value
from pipeline.text.links import as_labels
from pipeline.text.markdown import Line, inline_text, lines_of, prose, without_comments, without_payloads
from pipeline.text.markup import one_line, property_text
from pipeline.text.paths import stem_of

SUMMARY_LENGTH = 160
MOST_THEMES = 5
THEME_LENGTH = 40

_OPENING_CHARACTERS = 6000
_HEADING = re.compile(r"\s*#[ \t]+(\S[^\r\n]*)")
_DATED_NAME = re.compile(r"\d{4}-\d\d-\d\d-\d{4}-(.+)")
_NOT_PROSE = re.compile(
    r"#|\||\S+::|\S+://\S+$|(?:Created|Updated|Last edited|Date|Tags|Status|Source|URL)(?: time)?: "
    r"|:(?:LOGBOOK|END):|(?:CLOCK|SCHEDULED|DEADLINE): [\[<]"
)
_TIMESTAMP = re.compile(r"^\d+(?::\d\d)+ ")
# An HTML element is matched too, so that nothing in its attributes can be taken for a tag.
_TAG = re.compile(r"#(?<!\S#)([\w/-]*[^\W\d][\w/-]*)|<\w[^<>\n]{0,1000}#[^<>\n]{0,1000}>")
# #facade and #e2e are words, and so tags.
_COLOUR = re.compile(r"(?i)(?=.*\d|(.)\1)(?:[\da-f]{6}|[\da-f]{8})|([a-f])\2\2")
# Not after "e.g.", "Dr." or the German "am 12."
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[a-z]\.[a-z]\.)(?<!\b(?:Dr|Mr|Ms|St)\.)(?<!\bMrs\.)(?<![mn] \d\.)(?<![mn] \d\d\.)\s+(?![a-z])"
    r"|(?<=[。！？])"
)


class Gist(NamedTuple):
    summary: str
    """One masked line."""
    themes: list[str]
    """A few masked words."""

    @property
    def properties(self) -> dict[str, Value]:
        """Those that are not empty, for a note's front matter."""
        fields: dict[str, Value] = {
            "summary": property_text(self.summary),
            "themes": [*map(property_text, self.themes)],
        }
        return {key: value for key, value in fields.items() if value}


def title_of(note: Note, path: str) -> str:
    """Not yet masked: pass it through `one_line` before it is shown."""
    heading = _HEADING.match(note.text, note.body_start)
    title = note.get("title") or (plain_line(without_comments(heading[1][:1000])).strip(" #") if heading else "")
    if title and "{{" not in title and "<%" not in title:
        return title
    named_by_us = _DATED_NAME.fullmatch(stem_of(path))
    return named_by_us[1].replace("-", " ").capitalize() if named_by_us else stem_of(path)


def date_of(note: Note, path: str) -> str:
    """The ISO date that the note states for itself; empty if it states none that is unambiguous."""
    for text in (note.get("date"), note.get("created"), stem_of(path)):
        if found := parse_date(text):
            return found.isoformat()
    return ""


def plain_line(markdown: str) -> str:
    """The words of one line as a reader sees them."""
    return inline_text(as_labels(markdown))


def plain_lines(markdown: str) -> Iterator[str]:
    """The words as a reader sees them, line by line and without code."""
    return (plain_line(line.text) for line in lines_of(markdown) if line.role != "code")


def sentences(paragraph: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(" ".join(paragraph.split())) if (sentence := part.strip())]


def leading_sentences(paragraph: str, is_enough: Callable[[str], bool]) -> str:
    text = ""
    for sentence in sentences(paragraph):
        if is_enough(text := f"{text} {sentence}".strip()):
            break
    return text


def tags_of(note: Note) -> list[str]:
    """Those of the front matter, then those in the text outside code."""
    listed = [tag for key in ("tags", "tag") for item in note.get_list(key) for tag in item.split(" #")]
    # A note in which nothing even looks like a tag is not parsed.
    last = max((found.start() for found in _TAG.finditer(note.body) if found[1]), default=None)
    candidates = [] if last is None else _TAG.findall(prose(note.body, last))
    inline = [tag for tag in candidates if tag and not _COLOUR.fullmatch(tag)]
    return list(dict.fromkeys(tag.strip("# ") for tag in [*listed, *inline]))


def gist_of(note: Note, path: str = "") -> Gist:
    """What the note says of itself. Else its first sentences, and its tags or the words that it dwells on."""
    opening = _masked_opening(note, path)
    lines = [line for line in lines_of(opening.body) if line.role != "code"]
    summary = opening.get("summary") or opening.get("description")
    themes = opening.get_list("themes") or tags_of(opening)
    return Gist(
        one_line(summary if summary and "{{" not in summary else _first_sentences(lines), SUMMARY_LENGTH),
        tidy_themes(themes or _keywords(lines)),
    )


def only_line(note: Note) -> str:
    """All that a note says, masked, if that is no longer than a summary would be. Else empty."""
    written = Note(note.as_written)
    body = written.body.strip()
    if len(body) > SUMMARY_LENGTH or len(body.splitlines()) != 1 or written.has("summary"):
        return ""
    return one_line(" ".join(plain_lines(body)))


def is_cut_from(title: str, summary: str) -> bool:
    """Whether a title is several words from the start of the summary, as it is for a note that came without a name."""
    opening = title.rstrip(".…").casefold()
    return summary.casefold().startswith(opening) and (len(opening.encode()) >= 20 or len(summary) <= len(title) + 1)


def tidy_themes(themes: list[str]) -> list[str]:
    tidy = (one_line(theme, THEME_LENGTH).strip("#[] ") for theme in themes[:50])
    return list(dict.fromkeys(filter(None, tidy)))[:MOST_THEMES]


def _masked_opening(note: Note, path: str) -> Note:
    from pipeline.text.secrets import mask

    body = note.body
    if note.has("excalidraw-plugin"):  # The rest of a drawing is the plugin's banner and its data.
        body = body.partition("# Text Elements")[2].partition("\n#")[0]
    # Masked with a margin, so that the cut cannot leave the first half of a secret.
    masked = mask(note.front + without_payloads(body)[: 2 * _OPENING_CHARACTERS], path)
    return Note(masked[: note.body_start + _OPENING_CHARACTERS].replace("\0", ""))


def _first_sentences(lines: list[Line]) -> str:
    def worded(*roles: str) -> Iterator[str]:
        texts = (_TIMESTAMP.sub("", plain_line(line.text)) for line in lines if line.role in roles)
        return (text for text in texts if re.search(r"\w", text))

    statements = (text for text in worded("text", "item") if not _NOT_PROSE.match(text))
    summary = leading_sentences(" ".join(islice(statements, 8)), lambda text: len(text) >= 50)
    return summary or next(worded("heading", "text", "item", "head"), "").lstrip("# ")


def _keywords(lines: list[Line]) -> list[str]:
    from pipeline.text.words import STOPWORDS

    titles = [line for line in lines if line.level == 1]
    text = as_labels("\n".join(line.text for line in (*titles, *titles, *lines)))
    text = re.sub(r"(?<!\S)\S*://\S+|</?\w[^<>\n]*>|\[![\w-]+\]|\s\^\w+", "", text).lower()
    words = re.findall(r"(?<![\w'’])_?([^\W\d_]{4,20})_?(?![\w'’])", text)
    counts = Counter(word for word in words if word not in STOPWORDS and word < "\u2e80")
    return [word for word, _ in counts.most_common(3)]
