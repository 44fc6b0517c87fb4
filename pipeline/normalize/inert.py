"""Other people's words in a note: never a tag, link, embed, task, field, marker or template there."""

import re
from urllib.parse import quote

from pipeline.vault.markup import escape, one_line

_CONTROLS = re.compile(
    r"\x1b\[[\d;]{0,20}m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]"
)
# Dataview's fields, Templater's commands and our own markers are found by plain search, whatever precedes them.
_FOUND_BY_SEARCH = re.compile(r"(?<=:):|(?<=<)[%!]|(?<=\]) ?\(")
_LIVE_IN_CODE = re.compile(r"<(?=%|!-- vaultpipe)|^[ \t]*(?=```)", re.MULTILINE)
_ZERO_WIDTH = "\u200b"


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
