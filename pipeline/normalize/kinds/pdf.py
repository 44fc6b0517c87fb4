"""A PDF: its text becomes the note, and the file stays attached."""

import re
from itertools import pairwise
from typing import Any

from pipeline.normalize.kinds import Conversion, Original, Unconvertible, described, title_for
from pipeline.normalize.kinds.capped import capped
from pipeline.normalize.kinds.speech import join, split_wall
from pipeline.text.encoding import fingerprint
from pipeline.text.markup import inert

SECONDS = 60.0

_LEAST_LETTERS_A_PAGE = 8
_FULL_LINE = 0.8
# What word processors put where the title belongs.
_NO_TITLE = re.compile(
    r"^(?:untitled|microsoft word|powerpoint presentation)|\.(?:docx?|dvi|tex|pdf|indd|qxd|odt)$", re.I
)


def read(drop: Original) -> Conversion:
    found = capped(_extract, drop.data, seconds=SECONDS)
    if "refused" in found:
        raise Unconvertible(found["refused"])
    pages: list[str] = found["pages"]
    if all(len(re.sub(r"[\W\d]+", "", page)) < _LEAST_LETTERS_A_PAGE for page in pages):
        raise Unconvertible("it has no text: it is probably a scan, which needs OCR first")
    body = "\n\n".join(inert(paragraph) for page in pages for paragraph in _paragraphs(page))
    stated = found["title"].strip()
    title = stated if stated and not _NO_TITLE.search(stated) else title_for(drop.stem, body)
    return Conversion(
        "pdf", body, title, described(title, author=found["author"]), fingerprint(drop.data), document=drop.data
    )


def _extract(data: bytes) -> Any:
    from pipeline.normalize.kinds.pdf_text import extract

    return extract(data)


def _paragraphs(page: str) -> list[str]:
    """A PDF has only lines. One that stops well short of the others ends a paragraph, unless the sentence goes on."""
    # PDFium marks a hyphen that it took out at the end of a line.
    lines = [line.strip() for line in re.sub(r"[\x02\ufffe]\s*", "", page).splitlines()]
    lengths = sorted(len(line.encode()) for line in lines)
    full = max(40, lengths[len(lengths) * 3 // 4] * _FULL_LINE) if lines else 0
    groups = [lines[:1]]
    for last, line in pairwise(lines):
        if line.startswith(("•", "◦", "▪")) or (len(last.encode()) < full and not line[:1].islower()):
            groups.append([])
        groups[-1].append(line)
    return [part for group in groups if (text := join(group)) for part in split_wall(text)]
