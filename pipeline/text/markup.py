"""Putting other people's text into Markdown so that it stays text: never a tag, link, task, field or template."""

import posixpath
import re
from urllib.parse import quote

from pipeline.text.paths import folder_of, is_markdown, stem_of

TERMINAL_CODE = r"\x1b(?:\[[\d;?]{0,40}[A-Za-z]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))"
"""Colours, cursor movements, and a window's title or a link's address."""

_ACTIVE = re.compile(r"[\\`*\[\]<|$]|(?<![^\W_])[_#]|_(?![^\W_])|%(?=%)|=(?==)|~(?=~)|^[>+-]|&(?=#?\w+;)")
_CONTROLS_AS_SPACES = dict.fromkeys(
    [*range(32), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)], " "
)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_BREAKS_WIKILINK = re.compile(r"[#|^\[\]\\<\x00-\x1f]|%%")
# Without its `.md`, a link to `paper.pdf.md` would open `paper.pdf`.
_OTHER_FILES = (".md", ".pdf", ".png", ".jpg", ".jpeg", ".svg", ".txt", ".canvas", ".base")


_CONTROLS = re.compile(
    r"\x1b\[[\d;]{0,20}m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]"
)
# Dataview's fields, Templater's commands and our own markers are found by plain search, whatever precedes them.
_FOUND_BY_SEARCH = re.compile(r"(?<=:):|(?<=<)[%!]|(?<=\]) ?\(")
_LIVE_IN_CODE = re.compile(r"<(?=%|!-- vaultpipe)|^[ \t]*(?=```)", re.MULTILINE)
_ZERO_WIDTH = "\u200b"


def one_line(text: str, limit: int | None = None) -> str:
    """Credentials masked, then on one line, then shortened: in that order, or half a secret could survive."""
    from pipeline.text.secrets import mask

    line = " ".join(_COLOUR_CODE.sub(" ", mask(text)).translate(_CONTROLS_AS_SPACES).split())
    if limit is None or len(line) <= limit:
        return line
    cut = line[: limit - 1]
    at_word = cut.rpartition(" ")[0]
    return (at_word if len(at_word) > limit // 2 else cut).rstrip(" ,;:") + "…"


def escape(line: str) -> str:
    """One line that renders as written: no link, embed, tag, HTML, comment, heading or table cell."""
    return _ACTIVE.sub(r"\\\g<0>", line)


def link(path: str, label: str | None = None, *, source: str = "", in_table: bool = False) -> str:
    """A link by full path, since every project has a STATE.md. `source` is the file that will hold it."""
    from pipeline.text.secrets import mask

    label = stem_of(path) if label is None else label
    if mask(path) != path:
        return escape(one_line(label))  # Any link would spell out the credential in the file's name.
    if _BREAKS_WIKILINK.search(path):
        relative = posixpath.relpath(f"/{path}", f"/{folder_of(source)}")
        return f"[{escape(one_line(label))}]({quote(relative, errors='surrogateescape')})"
    target = path[:-3] if is_markdown(path) and not path[:-3].lower().endswith(_OTHER_FILES) else path
    label = " ".join(_BREAKS_WIKILINK.sub(" ", label).split()) or stem_of(path)
    bar = "\\|" if in_table else "|"
    return f"[[{target}{bar}{label}]]"


def without_controls(text: str) -> str:
    return _CONTROLS.sub("", text)


def inert(text: str) -> str:
    """One line of Markdown that reads as `text` does."""
    line = escape(" ".join(without_controls(text).split()))
    return _FOUND_BY_SEARCH.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", line)


def inert_lines(text: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(inert, text.splitlines()))).strip()


def code_block(code: str) -> str:
    """Backslashes do not escape in code, so an invisible character keeps it from closing its fence."""
    code = "\n".join(without_controls(code).strip("\n").splitlines())
    return "```\n" + _LIVE_IN_CODE.sub(rf"\g<0>{_ZERO_WIDTH}", code) + "\n```"


def code_span(code: str) -> str:
    """Dataview runs a span that starts with `=` or `$=`."""
    code = " ".join(without_controls(code).split())
    return inert(code) if not code or re.search(r"^\$?=|`|<[%!]|%%", code) else f"`{code}`"


def address(url: str) -> str:
    """A URL that cannot end the link that holds it."""
    return re.sub(r"[\s\x00-\x1f<>\[\]()`\\|\"$]|%(?=%)", lambda found: quote(found[0]), url)


def property_text(text: str) -> str:
    line = re.sub(r"([\[\]])\1+", r"\1", one_line(text, 500))
    return re.sub(r"<(?=[%!])", "< ", line)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
