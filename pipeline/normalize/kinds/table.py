"""CSV, and any other grid, as a Markdown table."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from pipeline.normalize.kinds import (
    MAX_CHARACTERS,
    Conversion,
    Original,
    as_document,
    finished,
    require_short,
    title_for,
)
from pipeline.normalize.kinds.capped import capped
from pipeline.text.markup import inert, markdown_table
from pipeline.text.secrets import mask
from pipeline.text.secrets.tables import names_a_secret

# Of those that fit equally well the first is taken, since a comma is also a decimal mark.
_DELIMITERS = "\t;|,"
_ROWS_TO_JUDGE = 200


def read(drop: Original) -> Conversion:
    require_short(len(drop.text))
    body = capped(_text_of, drop.name, drop.text)
    return as_document("table", drop, body, title_amid_tables(drop, body))


def _text_of(name: str, text: str) -> str:
    return finished(table_of([[*map(inert, row)] for row in rows_in(mask(text, name))]), name)


def rows_in(text: str) -> Iterator[list[str]]:
    """anydoc reads CSV too, but splits `1,5;2,5` at the commas."""
    csv.field_size_limit(MAX_CHARACTERS)
    if stated := re.match(r"sep=([^\r\n\"])(?:\r\n?|\n)", text):
        return _split(text[stated.end() :], stated[1])
    return _split(text, max(_DELIMITERS, key=lambda delimiter: _fit(text[:200_000], delimiter)))


def _split(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _fit(text: str, delimiter: str) -> int:
    """The rows that it splits alike, less those in which it leaves a field's quotation marks standing."""
    rows = [row for row in islice(_split(text, delimiter), _ROWS_TO_JUDGE) if len(row) > 1]
    is_cut = (any(re.search(r'[,;|\t]"', field) for field in row) for row in rows)
    return 2 * max(Counter(map(len, rows)).values(), default=0) - sum(is_cut)


def table_of(rows: list[list[str]]) -> str:
    """From inert cells. Titles above the header become lines, and rows and columns that are empty go."""
    rows = [row for row in rows if any(row)]
    used = sorted({place for row in rows for place, cell in enumerate(row) if cell})
    titles: list[str] = []
    tables: list[list[list[str]]] = []
    for row in rows:
        cells = [row[place] for place in used[: len(row)] if place < len(row)]
        if not tables and len(used) > 1 and cells[:1] == [*filter(None, cells)]:
            titles.append(re.sub(r"^(\d+)(?=[.)])", r"\1\\", cells[0]))
        # The redactor knows a column by its heading, so a heading further down starts a table too.
        elif not tables or any(map(names_a_secret, cells[len(used) == 2 :])):
            tables.append([cells])
        else:
            tables[-1].append(cells)
    return "\n\n".join([*titles, *(markdown_table(table, len(used)) for table in tables)])


def title_amid_tables(drop: Original, body: str) -> str:
    return title_for(drop.stem, re.sub(r"(?m)^\| | \|$|(?<= )\| ", "", body[:4000]))
