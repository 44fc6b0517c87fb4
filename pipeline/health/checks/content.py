"""The rules that can be judged from one file alone."""

import re
from collections.abc import Iterator

from pipeline.health.checks.dates import relative_date
from pipeline.health.checks.figures import has_account_figure
from pipeline.health.checks.findings import Finding
from pipeline.health.checks.headings import foreign_heading
from pipeline.health.checks.labels import Line
from pipeline.health.checks.numbers import personal_numbers
from pipeline.vault import layout
from pipeline.vault.blocks import find_block
from pipeline.vault.masking import Credential, find_credentials
from pipeline.vault.notes import Note

ALLOW = "vaultpipe:allow"
"""Anywhere on a line, says that the person has looked at it and means it."""

_STANDING = ("state", "context", "memory")
"""Files that agents take as true today, however long ago they were written."""
_STRUCTURED = (*_STANDING, "roadmap", "draft")
_WRITTEN_BY_AGENTS = ("handoff", "unreviewed", "card")
_STOCK_PASSWORDS = ("postgres", "mysql", "redis", "root", "admin", "guest", "test", "changeme")
_HUB_LINES, _STATE_LINES, _STATE_CHARACTERS = 40, 80, 8000


def find_secrets(path: str, text: str) -> tuple[list[Finding], str]:
    """Also the text with them blotted out, which is all that other rules get to quote from."""
    wary = layout.kind_of(path) in _STANDING
    spans = [(_credential_rule(text, span), span) for span in find_credentials(text)]
    spans += [("personal-number", span) for span in personal_numbers(text, wary=wary)]
    if not spans:
        return [], text
    allowed = {number for number, line in enumerate(text.split("\n"), 1) if ALLOW in line}
    findings, pieces, position, line = [], [], 0, 1
    for rule, (kind, start, end) in sorted(spans, key=lambda span: span[1].start):
        if start >= position:
            line += text.count("\n", position, start)
            if line not in allowed:
                findings.append(Finding(rule, path, line, kind))
            breaks = text.count("\n", start, end)
            pieces += [text[position:start], "…" + "\n" * breaks]
            line += breaks
        position = max(position, end)
    return list(dict.fromkeys(findings)), "".join(pieces) + text[position:]


def _credential_rule(text: str, span: Credential) -> str:
    """Tutorials and shared links are full of these. They are masked like any other, but fail no check."""
    value, lead = text[span.start : span.end], text[max(0, span.start - 30) : span.start]
    is_link_number = re.fullmatch(r"\d{1,12}", value) and re.search(r"[?&]token=$", lead)
    return "possible-credential" if value in _STOCK_PASSWORDS or is_link_number else "credential"


def find_style(path: str, note: Note, prose: str) -> Iterator[Finding]:
    kind = layout.kind_of(path)
    if kind == "state" or path == layout.INDEX:
        yield from _overgrown(path, note.body)
    if kind not in (*_STRUCTURED, *_WRITTEN_BY_AGENTS) or note.get("status").lower() in ("retired", "superseded"):
        return
    first, position = note.text.count("\n", 0, note.body_start), 0
    for number, (line, written) in enumerate(zip(prose.split("\n"), note.text.split("\n"), strict=True), 1):
        start, position = position, position + len(line) + 1
        if number <= first or ALLOW in written:
            continue
        if kind in _STRUCTURED and (heading := foreign_heading(line)):
            yield Finding("heading-language", path, number, heading)
        if kind in _STANDING and (words := relative_date(line)):
            yield Finding("relative-date", path, number, f'"{words}"')
        has_sum = kind in (*_STANDING, *_WRITTEN_BY_AGENTS) and re.search(r"\d\d", line)
        if has_sum and has_account_figure(Line.around(prose, start)):
            yield Finding("account-figure", path, number, "an exact sum")


def _overgrown(path: str, text: str) -> Iterator[Finding]:
    if path == layout.INDEX:
        generated = find_block(text, "index")
        lines = _count_lines(text) - (_count_lines(generated[0]) if generated else 0)
        if lines > _HUB_LINES:
            yield Finding("overgrown", path, None, f"{lines} lines of your own; the limit is {_HUB_LINES}")
    elif (lines := _count_lines(text)) > _STATE_LINES or len(text) > _STATE_CHARACTERS:
        size = f"{lines} lines, {len(text):,} characters"
        yield Finding("overgrown", path, None, f"{size}; the limits are {_STATE_LINES} and {_STATE_CHARACTERS:,}")


def _count_lines(text: str) -> int:
    return sum(1 for line in text.split("\n") if line.strip())
