"""The structure of Markdown: which lines are headings, list items, tables or code, and what a reader never sees.

markdown-it finds the blocks. It is loaded on first need, which takes 20 ms, so a hook keeps clear of it where it can.
Code spans and comments are found here, because it gives no positions within a line and knows none of Obsidian's marks.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial
from itertools import accumulate
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from pipeline.text.encoding import split_lines, unix_lines, with_edits

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

Role = Literal["heading", "item", "text", "head", "row", "code"]
"""`head` and `row` are a table's."""
_Taken = TypeVar("_Taken")

_MOST_TOKENS = 1000

WIKILINK = r"\[\[[^\[\]\n]{1,1000}+\]\]"

# A span may wrap, but a stray backtick must not pair with one in the next paragraph, list item or tag.
_CODE_SPAN = (
    r"`(?<![\\`]`)(?P<more>`*+)"
    r"(?:[^`\n]++|\n(?![ \t>]*+(?:[\r\n#<]|[-*+] |\d+[.)] ))|(?!`(?P=more)(?!`))`++){1,200}+`(?P=more)(?!`)"
    r"|<(?P<element>code|pre)>(?:(?!</?(?P=element)>).)*+</(?P=element)>"
)
# Comments, Templater's commands and display formulas. A comment that is never closed hides the rest, as in Obsidian.
_UNSEEN = r"<!--.*?(?:-->|\Z)|%%(?:.*?%%|(?<![^\r\n]%%).*)|<%(?:(?!<%).)*?%>|\$\$(?:[^$\n]|\n(?!\s*\n))*+\$\$"
_UNSEEN_MARKS = ("<!--", "%%", "<%", "$$")
_BLOCK_CODE_MARKS = ("```", "~~~", "    ", "\t", "<pre", "<style", "<script")
_QUOTATION_MARK = r"(?<![^\r\n])[ \d.)*+-]*+>"
_RAW_HTML = re.compile(r"(?i)<(?:!--|(?:pre|style|script)\b)")
# People also start a list with `•` or `-[ ]`, or at 2, none of which CommonMark takes for one.
_TYPED_BULLET = re.compile(r"(?:[-*+•]|\d+[.)])(?:\s+|$|(?=\[))")
_BOX = re.compile(r"\[([ xX/-]?)\](?!\()\s*")
_OBSIDIAN_MARKS = r"\[\^[^\[\]\n]*\]|^\[![\w-]+\][+-]?|(?<!\\)==|\s\^[A-Za-z0-9-]+$"


class Line(NamedTuple):
    number: int
    role: Role
    text: str
    """Without the marks of its heading, list, box or quotation. Links and emphasis stay."""
    written: str
    """As it was typed, but for comments."""
    level: int = 0
    """Of a heading."""
    depth: int = 0
    """How many list items it lies in, its own included."""
    box: str | None = None
    """What stands in an item's checkbox."""
    wraps: bool = False
    """It goes on with the sentence of the line above."""

    @property
    def done(self) -> bool:
        return self.box in ("x", "X", "-") or self.text[:2] == self.text[-2:] == "~~"


def lines_of(markdown: str, first: int = 1) -> list[Line]:
    """The lines that show something, in order and numbered from `first`."""
    written = without_comments(unix_lines(markdown)).split("\n")
    return [
        line._replace(number=line.number + first, written=written[line.number].rstrip())
        for line in _from_blocks("\n".join(written), partial(_lines, written))
        if line.text or line.role in ("code", "item")
    ]


def unwrapped(lines: Iterable[Line]) -> Iterator[Line]:
    """Without code, and with each wrapped line joined to the one that it goes on with."""
    run: list[Line] = []
    for line in (*(line for line in lines if line.role != "code"), None):
        if run and not (line and line.wraps and run[0].role != "heading"):
            yield run[0]._replace(text=" ".join(part.text for part in run).strip())
            run = []
        run += [line] if line else []


def ticked(line: str) -> str | None:
    """The line with its box ticked, or None if it is no item with a box."""
    found = re.match(rf"[ \t>]*{_TYPED_BULLET.pattern}{_BOX.pattern}", line)
    return found and f"{line[: found.start(1)]}x{line[found.end(1) :]}"


def inline_text(markdown: str) -> str:
    """One line as it reads: without emphasis, HTML, escapes, pictures, footnote marks or a block's id."""
    markdown = re.sub(_OBSIDIAN_MARKS, "", markdown)
    if not re.search(r"[*`\[<\\]|~~|(?<![^\W_])_|&#?\w+;", markdown):
        return markdown.strip()
    tokens = _parser().parseInline(markdown)[0].children or []
    return "".join(token.content for token in tokens if token.type in ("text", "code_inline")).strip()


def prose(markdown: str, until: int | None = None) -> str:
    """With spaces in place of code, comments, templates and formulas, so that every position stays.

    A caller that needs nothing past `until` is spared the parsing of the rest.
    """
    text = _without_block_code(markdown, until)
    if "`" not in text and "<code>" not in text and "<pre>" not in text and not _has_any(text, _UNSEEN_MARKS):
        return text
    pattern = rf"(?s){WIKILINK}|{_CODE_SPAN}|{_UNSEEN}"  # Within a link, none of those marks means anything.
    return re.sub(pattern, lambda found: found[0] if found[0][0] == "[" else _blank(found[0]), text)


def without_code(markdown: str, until: int | None = None, *, nor_quotations: bool = False) -> str:
    """As `prose`, but what is merely hidden stays."""
    text = _without_block_code(markdown, until, nor_quotations)
    return re.sub(rf"(?s){_CODE_SPAN}", lambda found: _blank(found[0]), text) if _has_any(text, ("`", "</")) else text


def without_comments(markdown: str) -> str:
    """Without comments, templates and formulas. Code stays, and each line keeps its number."""
    if not _has_any(markdown, _UNSEEN_MARKS):
        return markdown
    last = max(map(markdown.rfind, _UNSEEN_MARKS))
    marked = re.finditer(rf"(?s){WIKILINK}|{_CODE_SPAN}|({_UNSEEN})", _without_block_code(markdown, last))
    unseen = (found for found in marked if found[0].startswith(_UNSEEN_MARKS))
    return with_edits(markdown, ((*found.span(), "\n" * found[0].count("\n")) for found in unseen))


def without_payloads(markdown: str) -> str:
    """Without the bytes of the pictures and files that are written into it."""
    return re.sub(r"(?<=;base64,)[\w+/=]+", "…", markdown) if ";base64," in markdown else markdown


def _without_block_code(markdown: str, until: int | None, nor_quotations: bool = False) -> str:
    end = len(markdown) if until is None else markdown.find("\n", until) + 1 or len(markdown)
    opening = markdown[:end]
    if not (_has_any(opening, _BLOCK_CODE_MARKS) or (nor_quotations and re.search(_QUOTATION_MARK, opening))):
        return markdown
    starts = [0, *accumulate(map(len, split_lines(opening)))]
    pieces, position = [], 0
    for span in _code_lines(opening, nor_quotations):
        start, stop = (max(position, starts[min(number, len(starts) - 1)]) for number in span)
        pieces += [markdown[position:start], _blank(markdown[start:stop])]
        position = stop
    return "".join(pieces) + markdown[position:]


@lru_cache(maxsize=2)
def _code_lines(markdown: str, with_quotations: bool) -> list[list[int]]:
    """The first line of each block and the one after it. One note is often asked about several times in a row."""

    def spans(tokens: list["Token"]) -> Iterator[list[int]]:
        for token in tokens:
            if token.map and (_is_code(token) or (with_quotations and token.type == "blockquote_open")):
                yield token.map

    return _from_blocks(markdown, spans)


def _lines(written: list[str], tokens: list["Token"]) -> Iterator[Line]:
    """Numbered from 0."""
    depth, item_at, in_table = 0, -1, False
    for before, token in zip([None, *tokens], tokens, strict=False):
        start, end = token.map or (0, 0)
        if token.type in ("list_item_open", "list_item_close"):
            depth, item_at = depth + token.nesting, start if token.map else -1
        elif token.type in ("table_open", "table_close"):
            in_table = token.nesting > 0
        elif token.type == "tr_open":
            is_head = before is not None and before.type == "thead_open"
            yield Line(start, "head" if is_head else "row", written[start].strip(" \t>"), "", depth=depth)
        elif _is_code(token):
            fences = (start, end - 1 if token.content.count("\n") < end - start - 1 else -1) if token.markup else ()
            for number in range(start, min(end, len(written))):
                yield Line(number, "code", "" if number in fences else written[number].strip(), "", depth=depth)
        elif token.type == "code_block" or (token.type == "inline" and not in_table):
            texts = token.content.removesuffix("\n").split("\n")
            level = _heading_level(before, written)
            for number, text in enumerate(texts, start):
                # Only the last line above a row of dashes was meant as a heading.
                if level and number == start + len(texts) - 1:
                    yield Line(number, "heading", text.strip(), "", level, depth)
                else:
                    yield _text_line(number, text, depth, opens_item=number == item_at, follows=number > start)


def _heading_level(opening: "Token | None", written: list[str]) -> int:
    if opening is None or opening.type != "heading_open" or not opening.map:
        return 0
    # A lone dash under a line is an empty list item, whatever CommonMark makes of it.
    is_meant = opening.markup[0] == "#" or opening.markup * 3 in written[opening.map[1] - 1]
    return int(opening.tag[1]) if is_meant else 0


def _text_line(number: int, content: str, depth: int, *, opens_item: bool, follows: bool) -> Line:
    text = content.strip()
    bullet = _TYPED_BULLET.match(text)
    if not (bullet or opens_item):
        wraps = follows and (depth > 0 or content[:1].isspace() or text[:1].islower())
        return Line(number, "text", text, "", depth=depth, wraps=wraps)
    text = text[bullet.end() :] if bullet else text
    box = _BOX.match(text)
    return Line(number, "item", text[box.end() :] if box else text, "", depth=max(depth, 1), box=box and box[1])


def _is_code(token: "Token") -> bool:
    """A list that someone indented as a whole is still a list."""
    if token.type == "code_block":
        return not _TYPED_BULLET.match(token.content.lstrip())
    return token.type == "fence" or (token.type == "html_block" and not token.content.lstrip().startswith("<!--"))


def _from_blocks(markdown: str, take: Callable[[list["Token"]], Iterable[_Taken]]) -> list[_Taken]:
    """What `take` makes of the tokens, given a few whole blocks at a time: all would take 20 times the text's memory.

    Their inline content is left unparsed, which saves most of the time.
    """
    tokens: list[Token] = []
    taken: list[_Taken] = []

    def hand_over() -> None:
        taken.extend(take(tokens))
        tokens.clear()

    _parser().block.parse(unix_lines(markdown), _parser(), {"hand_over": hand_over}, tokens)
    hand_over()
    return taken


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import html_block

    def raw_html(state: "StateBlock", line: int, end: int, silent: bool) -> bool:
        """Within other elements, such as `<details>`, people go on writing Markdown."""
        is_raw = _RAW_HTML.match(state.src, state.bMarks[line] + state.tShift[line])
        return bool(is_raw) and html_block(state, line, end, silent)

    def between_blocks(state: "StateBlock", *_: int) -> bool:
        if not state.level and len(state.tokens) > _MOST_TOKENS:
            state.env["hand_over"]()
        return False

    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    parser.block.ruler.at("html_block", raw_html, {"alt": ["paragraph", "reference", "blockquote"]})
    parser.block.ruler.before("table", "between_blocks", between_blocks)
    parser.validateLink = lambda url: True  # type: ignore[method-assign]  # Nothing is rendered, so none is unsafe.
    return parser


def _has_any(text: str, marks: Iterable[str]) -> bool:
    return any(mark in text for mark in marks)


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))
