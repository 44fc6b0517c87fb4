"""Putting other people's text into Markdown so that it stays text: never a tag, link, task, field or template.

`inert` is for words in a line of ours. Where a backslash would not escape, as in code, properties and links' labels,
`defused` parts what would run with an invisible character.
"""

import posixpath
import re
from urllib.parse import quote

from pipeline.text.paths import folder_of, is_markdown, stem_of

TERMINAL_CODE = r"\x1b(?:\[[\d;?]{0,40}[A-Za-z]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))"
"""Colours, cursor movements, and a window's title or a link's address."""

_CONTROLS = re.compile(rf"{TERMINAL_CODE}|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
# Dataview's fields, Templater's commands, comments and our own markers are found by plain search, whatever precedes
# them, so their second character is escaped.
_ACTIVE = re.compile(
    r"[\\`*\[\]<|$]|(?<![^\W_])[_#]|_(?![^\W_])|=(?==)|~(?=~)|^[>+-]|&(?=#?\w+;)"
    r"|(?<=:):|(?<=[<%])%|(?<=<)!|(?:(?<=\])|(?<=\] ))\("
)
# Each ends where the invisible character goes. Dataview runs any code that starts with `=` or `$=`.
_FENCE_WITH_LANGUAGE = r"(?:```|~~~)[ \t]*+(?=\w)"
_RUNS_IN_CODE = rf"<(?=%|!-- vaultpipe)|\A\s*+(?=\$?=)|{_FENCE_WITH_LANGUAGE}"
_RUNS = rf"(?im)<(?=[%!]|code|img|iframe)|:(?=:)|!(?=\[)|(?:^|`)[ \t>*+\d.)-]*+(?=\$?=)|{_FENCE_WITH_LANGUAGE}"
_ZERO_WIDTH = "\u200b"

_BREAKS_WIKILINK = re.compile(r"[#|^\[\]\\<`\x00-\x1f]|%%|::")
# Without its `.md`, a link to `paper.pdf.md` would open `paper.pdf`.
_OTHER_FILES = (".md", ".pdf", ".png", ".jpg", ".jpeg", ".svg", ".txt", ".canvas", ".base")


def one_line(text: str, limit: int | None = None) -> str:
    """Credentials masked, then on one line, then shortened: in that order, or half a secret could survive."""
    from pipeline.text.secrets import mask

    line = " ".join(without_controls(mask(text)).split())
    if limit is None or len(line) <= limit:
        return line
    cut = line[: limit - 1]
    at_word = cut.rpartition(" ")[0]
    return (at_word if len(at_word) > limit // 2 else cut).rstrip(" ,;:") + "…"


def link(path: str, label: str | None = None, *, source: str = "", in_table: bool = False) -> str:
    """A link by full path, since every project has a STATE.md. `source` is the file that will hold it."""
    from pipeline.text.secrets import mask

    label = stem_of(path) if label is None else label
    if mask(path) != path:
        return inert(one_line(label))  # Any link would spell out the credential in the file's name.
    if _BREAKS_WIKILINK.search(path):
        relative = posixpath.relpath(f"/{path}", f"/{folder_of(source)}")
        return f"[{inert(one_line(label))}]({quote(relative, errors='surrogateescape')})"
    target = path[:-3] if is_markdown(path) and not path[:-3].lower().endswith(_OTHER_FILES) else path
    label = " ".join(_BREAKS_WIKILINK.sub(" ", defused(label)).split()) or stem_of(path)
    bar = "\\|" if in_table else "|"
    return f"[[{target}{bar}{label}]]"


def without_controls(text: str) -> str:
    return _CONTROLS.sub("", text)


def inert(text: str) -> str:
    """One line that renders as written: no link, embed, tag, HTML, comment, field, template, heading or table cell."""
    return _ACTIVE.sub(r"\\\g<0>", " ".join(without_controls(text).split()))


def inert_lines(text: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(inert, text.splitlines()))).strip()


def defused(markdown: str) -> str:
    """It looks the same and its links work, but no template, query, field, embed or marker in it does."""
    return re.sub(_RUNS, rf"\g<0>{_ZERO_WIDTH}", without_controls(markdown))


def without_scripts(markdown: str) -> str:
    """For words that are read back with `code_in`: as `defused`, but only for what runs as a script."""
    return re.sub(r"<(?=%)|`(?=\s*\$?=)|(?:```|~~~)[ \t]*(?=dataview)", rf"\g<0>{_ZERO_WIDTH}", markdown)


def code_block(code: str, language: str = "") -> str:
    code = "\n".join(without_controls(code).strip("\n").splitlines())
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("``+", code))])
    return f"{fence}{language}\n" + re.sub(_RUNS_IN_CODE, rf"\g<0>{_ZERO_WIDTH}", code) + f"\n{fence}"


def code_in(block: str) -> str:
    """What `code_block` was given, from the lines between its fences."""
    return block.replace(_ZERO_WIDTH, "")


def code_span(code: str) -> str:
    """Code that would run, or be read as a field, becomes plain text."""
    code = " ".join(without_controls(code).split())
    return inert(code) if not code or re.search(r"^\$?=|`|<[%!]|%%|::(?: |$)|[\[(][\w -]*+::", code) else f"`{code}`"


def markdown_table(rows: list[list[str]], width: int = 0) -> str:
    """From cells that are Markdown on one line. The first row is the header, past whose end no cell would show."""
    width = max([width, *map(len, rows)])
    header = [rows[0] + [""] * (width - len(rows[0])), ["---"] * width] if rows else []
    return "\n".join(f"| {' | '.join(map(_cell, row))} |" for row in header + rows[1:])


def _cell(text: str) -> str:
    return re.sub(r"\\.|\|", lambda found: "\\|" if found[0] == "|" else found[0], text) if "|" in text else text


def address(url: str) -> str:
    """A URL that cannot end the link that holds it."""
    return re.sub(r"[\s\x00-\x1f<>\[\]()`\\|\"$]|%(?=%)", lambda found: quote(found[0]), url)


def property_text(text: str) -> str:
    """A value for the front matter, where `[[…]]` is a link, and which Dataview's tables render."""
    return defused(re.sub(r"([\[\]])\1+", r"\1", one_line(text, 500)))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
