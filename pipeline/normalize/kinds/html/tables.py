"""Telling a table of data from one that lays out a page, and which column each cell is in."""

import re

from turbohtml import Element

_WIDEST_SPAN = 100
_LONGEST_CELL = 2000


def grid_of(table: Element) -> list[list[Element | None]]:
    """Its rows, with None where a cell reaches over from the left or from above. Empty if it is layout."""
    if table.find("table"):
        return []
    rows = [row.select("td, th") for row in table.select("tr")]
    if all(len(row) < 2 for row in rows):
        return []
    holds_blocks = table.select_one("pre, h1, h2, blockquote")
    is_long = any(len(cell.text) > _LONGEST_CELL for row in rows for cell in row)
    if (holds_blocks or is_long) and not table.select_one("th + th"):
        return []
    room = 1000 + 10 * sum(map(len, rows))
    grid: list[list[Element | None]] = []
    taken_until: dict[int, int] = {}
    for number, cells in enumerate(rows):
        row: list[Element | None] = []
        for cell in cells:
            while taken_until.get(len(row), 0) > number:
                row.append(None)
            for step in range(min(_WIDEST_SPAN, number_in(cell, "colspan", 1)) or 1):
                taken_until[len(row)] = number + number_in(cell, "rowspan", 1)
                row.append(None if step else cell)
        if (room := room - len(row)) < 0:
            return []
        grid.append(row)
    return grid


def number_in(element: Element, attribute: str, default: int) -> int:
    digits = re.match(r"\s*([0-9]{1,8})", element.attr(attribute) or "")
    return int(digits[1]) if digits else default
