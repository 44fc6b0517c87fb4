"""What can be said about a note without a model: its title, date, tags, summary and themes."""

import re
from collections import Counter
from datetime import date

from pipeline.text.encoding import unix_lines
from pipeline.text.frontmatter import Note
from pipeline.text.markup import one_line
from pipeline.text.paths import stem_of

SUMMARY_LENGTH = 160
MOST_THEMES = 5
THEME_LENGTH = 40

_OPENING_CHARACTERS = 6000
_HEADING = re.compile(r"\s*#[ \t]+(\S[^\r\n]*)")
_DATED_NAME = re.compile(r"\d{4}-\d\d-\d\d-\d{4}-(.+)")
_CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_UNSEEN = re.compile(r"<!--.*?(?:-->|\Z)|<%.*?(?:%>|\Z)|%%[^%]*%%|\$\$[^$]*\$\$", re.DOTALL)
_EMBED = re.compile(r"!\[\[[^\[\]\n]*\]\]|!\[[^\[\]\n]*\]\([^()\n]*\)|\[\^[^\[\]\n]*\]|\[![\w-]+\][+-]?|</?\w[^<>\n]*>")
_WIKILINK = re.compile(r"\[\[(?:[^\[\]|\n]*\|)?([^\[\]\n]*)\]\]")
_LINK = re.compile(r"\[([^\[\]\n]*)\]\((?:[^()\n]|\([^()\n]*\))*\)")
_LINE_MARK = re.compile(r"^[ \t]*(?:(?:>|[-*+][ \t]|\d+[.)][ \t]|\[.\][ \t])[ \t]*)*", re.MULTILINE)
_EMPHASIS = re.compile(r"\\([^\w\s])|\*\*|==|~~|`|(?<!\w)[*_](?=\w)|(?<=\w)[*_](?!\w)")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[a-z]\.[a-z]\.)\s+(?![a-z])|(?<=[。！？])")
_NOT_PROSE = re.compile(
    r"#|\||\S+::|\S+://\S+$|(?:Created|Updated|Last edited|Date|Tags|Status|Source|URL)(?: time)?: "
)
_TIMESTAMP = re.compile(r"^\d+(?::\d\d)+ ", re.MULTILINE)
_TAG = re.compile(r"(?<!\S)#([\w/-]*[^\W\d][\w/-]*)")
_ISO_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)[-/._年](\d\d?)[-/._月](\d\d?)(?!\d)")
_COMPACT_DATE = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:\d{4}|\d{6})?(?![^\W_T])")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WORDED_DATE = (
    r"(?i)(?:(\d\d?)(?:st|nd|rd|th)?[ .-]+(?:of )?({0})[a-z]*|({0})[a-z]*\.? (\d\d?)(?:st|nd|rd|th)?)[ ,.-]+(\d{{4}})"
)


def title_of(note: Note, path: str) -> str:
    """Not yet masked: pass it through `one_line` before it is shown."""
    heading = _HEADING.match(note.text, note.body_start)
    title = note.get("title") or (plain_text(heading[1][:1000]).strip(" #") if heading else "")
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


def parse_date(text: str) -> date | None:
    """The first date in the text that has only one reading: 2027-03-04 and 4 March 2027, but not 03/04/2027."""
    if not re.search(r"\d{4}", text):
        return None
    if found := _ISO_DATE.search(text) or _COMPACT_DATE.match(text):
        year, month, day = map(int, found.groups())
    elif found := re.search(_WORDED_DATE.format("|".join(_MONTHS)), text):
        year, month, day = int(found[5]), _MONTHS.index((found[2] or found[3]).lower()) + 1, int(found[1] or found[4])
    elif found := re.search(r"(?<!\d)(\d\d?)[./-](\d\d?)[./-](\d{4})(?!\d)", text):
        (month, day), year = sorted((int(found[1]), int(found[2]))), int(found[3])
        if day <= 12 and day != month:
            return None
    else:
        return None
    try:
        return date(year, month, day)
    except ValueError:
        return None


def without_code(markdown: str) -> str:
    """Without fenced code, comments, templates and display formulas."""
    return _UNSEEN.sub("", _CODE.sub("", unix_lines(markdown)))


def plain_text(markdown: str) -> str:
    """The words as a reader sees them, line by line. Headings keep their `#`."""
    text = _EMBED.sub("", without_code(markdown))
    text = _LINK.sub(r"\1", _WIKILINK.sub(r"\1", text))
    return _EMPHASIS.sub(r"\1", _LINE_MARK.sub("", text))


def sentences(paragraph: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(" ".join(paragraph.split())) if (sentence := part.strip())]


def tags_of(note: Note) -> list[str]:
    """Those of the front matter, then those in the text outside code."""
    listed = [tag for key in ("tags", "tag") for item in note.get_list(key) for tag in item.split(" #")]
    inline = _TAG.findall(re.sub(r"`[^`\n]*`", "", without_code(note.body))) if "#" in note.body else []
    return list(dict.fromkeys(tag.strip("# ") for tag in [*listed, *inline]))


def summary_of(note: Note) -> str:
    """One masked line: the note's own summary, else its first sentences."""
    stated = note.get("summary") or note.get("description")
    return one_line(stated if stated and "{{" not in stated else _first_sentences(_opening(note)), SUMMARY_LENGTH)


def themes_of(note: Note) -> list[str]:
    """A few masked words: the note's own themes, else its tags, else the words it dwells on."""
    opening = _opening(note)
    stated = note.get_list("themes") or tags_of(Note(note.text[: note.body_start] + opening))
    return tidy_themes(stated or _keywords(opening))


def tidy_themes(themes: list[str]) -> list[str]:
    tidy = (one_line(theme, THEME_LENGTH).strip("#[] ") for theme in themes[:50])
    return list(dict.fromkeys(filter(None, tidy)))[:MOST_THEMES]


def _opening(note: Note) -> str:
    from pipeline.text.secrets import mask

    # Masked with a margin, so that the cut cannot leave the first half of a secret.
    return mask(note.text[note.body_start : note.body_start + 2 * _OPENING_CHARACTERS])[:_OPENING_CHARACTERS]


def _first_sentences(markdown: str) -> str:
    text = _TIMESTAMP.sub("", plain_text(markdown).replace("\0", ""))
    lines = [line.strip() for line in text.split("\n")]
    prose = [line for line in lines if re.search(r"\w", line) and not _NOT_PROSE.match(line)]
    summary = ""
    for sentence in sentences(" ".join(prose[:8])):
        summary = f"{summary} {sentence}".strip()
        if len(summary) >= 50:
            break
    return summary or next((line.lstrip("# ") for line in lines if re.search(r"\w", line)), "")


def _keywords(markdown: str) -> list[str]:
    from pipeline.text.words import STOPWORDS

    text = re.sub(r"(?<!\S)\S*://\S+", "", plain_text(markdown)).lower()
    headings = " ".join(re.findall(r"(?m)^# (.*)", text))
    words = re.findall(r"(?<![\w'’])[^\W\d_]{4,20}(?![\w'’])", f"{headings} {headings} {text}")
    counts = Counter(word for word in words if word not in STOPWORDS and word < "\u2e80")
    return [word for word, _ in counts.most_common(3)]
