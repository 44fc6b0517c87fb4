"""The rules that can be judged from one file alone."""

from collections.abc import Iterator

from pipeline.health.checks.findings import Finding
from pipeline.health.checks.numbers import has_account_figure, personal_numbers
from pipeline.health.checks.wording import foreign_heading, relative_date
from pipeline.vault import layout
from pipeline.vault.blocks import find_block
from pipeline.vault.masking import find_credentials
from pipeline.vault.notes import Note

ALLOW = "vaultpipe:allow"
"""Anywhere on a line, says that the person has looked at it and means it."""

_STANDING = ("state", "context", "memory")
"""Files that agents take as true today, however long ago they were written."""
_STRUCTURED = (*_STANDING, "roadmap", "draft")
_HUB_LINES, _STATE_LINES, _STATE_CHARACTERS = 40, 80, 8000


def find_secrets(path: str, text: str) -> tuple[list[Finding], str]:
    """Also the text with them blotted out, which is all that other rules get to quote from."""
    wary = layout.kind_of(path) in _STANDING
    spans = [("credential", span) for span in find_credentials(text)]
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


def find_style(path: str, note: Note, prose: str) -> Iterator[Finding]:
    kind = layout.kind_of(path)
    if kind == "state" or path == layout.INDEX:
        yield from _overgrown(path, note.body)
    if kind not in _STRUCTURED or note.get("status").lower() in ("retired", "superseded"):
        return
    first = note.text.count("\n", 0, note.body_start)
    written = note.text.split("\n")
    for number, line in enumerate(prose.split("\n")[first:], first + 1):
        if ALLOW in written[number - 1]:
            continue
        if heading := foreign_heading(line):
            yield Finding("heading-language", path, number, heading)
        if kind in _STANDING and (words := relative_date(line)):
            yield Finding("relative-date", path, number, f'"{words}"')
        if kind in _STANDING and has_account_figure(line):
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
