import random

import anydoc
import pytest

from pipeline.normalize.kinds import office, sheets
from tests.normalize.documents import workbook


def sheet(chance):
    hiding, merging = chance.choice((0, 0, 0.2)), chance.random() < 0.4

    def row(number):
        columns = sorted(chance.sample("ABCDE"[chance.randrange(3) :], chance.randint(0, 3)))
        cells = "".join(f'<c r="{column}{number}"><v>{chance.randrange(99)}</v></c>' for column in columns)
        return f'<row r="{number}" hidden="{int(chance.random() < hiding)}">{cells}</row>'

    rows = "".join(map(row, sorted(chance.sample(range(1, 30), chance.choice((0, 1, 20, 20))))))
    hidden, top = chance.randint(1, 9), chance.randint(1, 25)
    merged = f"{chance.choice('ABC')}{top}:C{top + chance.randint(1, 6)}"
    return (
        f'<cols><col min="{hidden}" max="{hidden}" hidden="1"/></cols><sheetData>{rows}</sheetData>'
        + f'<mergeCells><mergeCell ref="{merged}"/></mergeCells>' * merging
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_workbook_reads_the_same_in_slices(seed, monkeypatch):
    chance = random.Random(seed)
    books = [workbook(*(sheet(chance) for _ in range(chance.randint(1, 3)))) for _ in range(60)]
    whole = [office._markdown(anydoc.to_document(book), {}) for book in books]
    monkeypatch.setattr(sheets, "SLICE_BYTES", 200)
    sliced = [office._in_slices(sheets.Workbook(book)) for book in books]
    assert sum(map(bool, sliced)) > 10
    assert [text or same for text, same in zip(sliced, whole, strict=True)] == whole


@pytest.mark.parametrize(("columns", "below"), [("A B C D E F", '<row r="1048575" ht="20"/>'), ("WZA WZB", "")])
def test_far_rows_and_columns_do_not_get_a_workbook_refused(columns, below, monkeypatch):
    def row(number):
        return f'<row r="{number}">' + "".join(f'<c r="{at}{number}"><v>{number}</v></c>' for at in columns.split())

    book = workbook(f"<sheetData>{'</row>'.join(map(row, range(1, 3000)))}</row>{below}</sheetData>")
    whole = office._text_of("a.xlsx", book)
    monkeypatch.setattr(sheets, "SLICE_BYTES", 100_000)
    assert office._text_of("a.xlsx", book) == whole
    assert not below or office._in_slices(sheets.Workbook(book))
