"""An element as inert Markdown, with all that it says."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote, urljoin

from turbohtml import Element, Node, Text

from pipeline.normalize.kinds import Unconvertible
from pipeline.normalize.kinds.addresses import is_web_address
from pipeline.normalize.kinds.html.inline import Run, Style, line_of
from pipeline.normalize.kinds.html.tables import grid_of, number_in
from pipeline.text.markup import address, code_block, markdown_table

MAX_CHARACTERS = 30_000_000
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
BLOCKS = frozenset(
    """
    address article aside blockquote body caption center dd details dialog div dl dt fieldset figcaption figure footer
    form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main menu nav ol p pre section summary table td th tr ul
    xmp
    """.split()  # noqa: SIM905
)

_DEEPEST = 8
_LONGEST_ADDRESS = 4000
_EMPHASIS = {"b": "**", "strong": "**", "i": "*", "em": "*"}
_AROUND = {"q": ("“", "”"), "rt": ("(", ")"), "button": (" ", " "), "label": (" ", " ")}
_STACKED = {"sup": ("^(", ")"), "sub": ("_(", ")")}
_KEEPS_LINES = re.compile(r"(?i)white-space\s*:\s*(?:pre|break-spaces)|(?:^| )(?:whitespace-)?pre-(?:wrap|line)")
_PICTURE_OF_TEXT = re.compile(r"(?i)math|latex|equation|emoji|smiley")
# Plugins run a fence by its language, so only those that are known to be just coloured are passed on.
_LANGUAGE = re.compile(
    r"(?:language|lang|highlight(?:-source)?)-(bash|c|cpp|csharp|css|diff|go|html|ini|java|javascript|js|json|kotlin"
    r"|php|python|r|ruby|rust|sh|shell|sql|swift|toml|ts|typescript|xml|yaml)3?(?![\w-])"
)


def markdown_of(root: Element, base: str = "", *, own_files: str = "") -> str:
    """`base` is the page's address.

    `own_files` is the folder beside a person's own export. Only there are boxes tasks, and links to files kept.
    """
    return _Writer(base, own_files).written(root, Style())


@dataclass
class _Indent:
    first: str
    rest: str
    is_open: bool = False


class _Writer:
    """Each element is a generator that yields its children, since a page can nest deeper than Python's stack."""

    def __init__(self, base: str, own_files: str, *, in_cell: bool = False) -> None:
        self._base, self._own_files, self._in_cell = base[:_LONGEST_ADDRESS], own_files, in_cell
        self._lines: list[str] = []
        self._runs: list[Run] = []
        self._indents: list[_Indent] = []
        self._numbers: list[tuple[int, int] | None] = []
        self._heading = self._label = ""
        self._has_words = self._wants_gap = False
        self._line_keepers = self._size = 0

    def written(self, root: Element, style: Style) -> str:
        stack = [self._element(root, style)]
        while stack:
            node, style = next(stack[-1], (None, style))
            if node is None:
                stack.pop()
            elif isinstance(node, Text):
                self._text(node.data, style)
            elif isinstance(node, Element):
                stack.append(self._element(node, style))
        self._end_line()
        return ("; " if self._in_cell else "\n").join(self._lines)

    def _element(self, element: Element, style: Style) -> Iterator[tuple[Node, Style]]:
        tag, is_stacked = element.tag, style.position in ("sup", "sub") and element.tag in ("sup", "sub")
        style = style if is_stacked else self._style_in(element, style)
        if self._wrote_whole(element, style):
            return
        keeps_lines = tag == "pre" or bool(_KEEPS_LINES.search(f"{element.attr('style')} {element.attr('class')}"))
        self._line_keepers += keeps_lines
        children = ((child, style) for child in element.children)
        if tag in BLOCKS:
            yield from self._block(element, children)
        else:
            before, after = _STACKED[tag] if is_stacked else _AROUND.get(tag, ("", ""))
            self._text(before, style)
            yield from children
            self._text(after, style)
        self._line_keepers -= keeps_lines

    def _block(self, element: Element, children: Iterator[tuple[Node, Style]]) -> Iterator[tuple[Node, Style]]:
        tag, heading, depth = element.tag, self._heading, len(self._indents)
        is_list = tag in ("ul", "ol", "menu")
        is_tight = bool(self._numbers) and (is_list or tag in ("li", "div"))
        self._end_line(gap=not is_tight)
        if is_list:
            step = -1 if element.attr("reversed") is not None else 1
            start = number_in(element, "start", 1 if step > 0 else len(element.select(":scope > li")))
            self._numbers.append((start, step) if tag == "ol" else None)
            self._wants_gap |= start != 1  # Only a list that starts at 1 can follow a line of text directly.
        elif tag in HEADINGS and not self._in_cell:
            self._heading = "#" * max(2, int(tag[1])) + " "
        elif tag in ("li", "blockquote") and not self._in_cell:
            mark = self._bullet(element) if tag == "li" else "> "
            if depth < _DEEPEST:
                self._indents.append(_Indent(mark, " " * len(mark) if tag == "li" else mark))
        yield from children
        self._end_line(gap=not is_tight)
        self._heading = heading
        del self._indents[depth:]
        if is_list:
            self._numbers.pop()

    def _bullet(self, item: Element) -> str:
        if not self._numbers or not (counter := self._numbers[-1]):
            return "- "
        number = number_in(item, "value", counter[0])
        self._numbers[-1] = number + counter[1], counter[1]
        first = item.parent.attr("type") if isinstance(item.parent, Element) else None
        if first in ("a", "A") and 0 < number <= 26:
            self._label = f"{chr(ord(first) + number - 1)}. "
            return "- "
        if counter[1] > 0 and number == counter[0]:
            return f"{number}. "
        # Markdown counts up from a list's first number, whatever the others are.
        self._label = f"{number}\\. "
        return "- "

    def _style_in(self, element: Element, style: Style) -> Style:
        match element.tag:
            case "a":
                href = (element.attr("href") or "").strip()
                is_note = style.position == "sup" and href
                return style._replace(target=self._target(href), position="note" if is_note else style.position)
            case "del" | "s" | "strike":
                return style._replace(is_struck=True)
            case "code" | "kbd" | "samp" | "tt" | "pre":
                return style._replace(is_code=True)
            case "sup" | "sub":
                return style._replace(position=element.tag)
            # Google Docs wraps a whole document in a `b` that is not bold.
            case tag if tag in _EMPHASIS and not self._heading and "normal" not in (element.attr("style") or ""):
                return style._replace(emphasis=style.emphasis or _EMPHASIS[tag])
        return style

    def _target(self, href: str) -> str:
        if not href or href.startswith("#") or len(href) > _LONGEST_ADDRESS:
            return ""
        if self._own_files and (path := unquote(href)).startswith(f"{self._own_files}/") and ".." not in path:
            return address(path.replace("%", "%25").replace("#", "%23"))
        try:
            url = urljoin(self._base, href)
        except ValueError:
            return ""
        self._count(len(url))
        return address(url) if is_web_address(url) or re.fullmatch(r"(?:mailto|tel):[\w.+@-]+", url) else ""

    def _wrote_whole(self, element: Element, style: Style) -> bool:
        """Writes an element that is more than its children."""
        tag = element.tag
        if (is_ticked := _tick_of(element)) is not None:
            self._tick(is_ticked, style)
            return False
        if tag == "br":
            self._end_line(gap=not self._has_words)
        elif not self._in_cell and _is_code(element):
            self._code(element)
        elif tag == "table" and not self._in_cell and (grid := grid_of(element)):
            self._table(element, grid, style)
        elif tag == "img":
            self._picture(element, style)
        elif tag in ("input", "select"):
            self._text(f" {_answer_in(element)} ", style)
        else:
            return tag == "a" and _is_permalink(element)
        return True

    def _tick(self, is_ticked: bool, style: Style) -> None:
        starts_item = self._indents and not self._indents[-1].is_open and self._indents[-1].first != "> "
        if self._own_files and starts_item and not self._has_words:
            self._label = "[x] " if is_ticked else "[ ] "
        else:
            self._text(" ☑ " if is_ticked else " ☐ ", Style(is_struck=style.is_struck))

    def _picture(self, picture: Element, style: Style) -> None:
        words = picture.attr("alt") or ""
        is_sign = len(words) < 3 and not words.isascii()
        if self._in_cell or is_sign or _PICTURE_OF_TEXT.search(picture.attr("class") or ""):
            self._text(words, style)
        elif self._own_files and (file := self._target(picture.attr("src") or "")) and not is_web_address(file):
            self._text(f" {words or unquote(file.rpartition('/')[2])} ", style._replace(target=file))

    def _code(self, element: Element) -> None:
        self._end_line(gap=True)
        named = (element.find("code"), element, element.parent, element.parent and element.parent.parent)
        language = _LANGUAGE.search(" ".join(at.attr("class") or "" for at in named if isinstance(at, Element)))
        if (code := _code_in(element)).strip():
            self._put(code_block(code.rstrip(), language[1] if language else "").split("\n"))
        self._wants_gap = True

    def _table(self, table: Element, grid: list[list[Element | None]], style: Style) -> None:
        def text_of(cell: Element | None) -> str:
            text = _Writer(self._base, self._own_files, in_cell=True).written(cell, style) if cell else ""
            self._count(len(text))
            return text

        self._end_line(gap=True)
        if caption := text_of(table.find("caption")):
            self._put([caption])
            self._wants_gap = True
        rows = [row for row in ([text_of(cell) for cell in cells] for cells in grid) if any(row)]
        if len(rows) == 1:
            self._put([" · ".join(filter(None, rows[0]))])
        elif rows:
            self._put(markdown_table(rows).split("\n"))
        self._wants_gap = True

    def _text(self, text: str, style: Style) -> None:
        for number, line in enumerate(text.split("\n") if self._line_keepers else [text]):
            if number:
                self._end_line(gap=not self._has_words)
            if line:
                self._count(len(style.target))
                self._runs.append((line, style))
                self._has_words |= not line.isspace()

    def _end_line(self, *, gap: bool = False) -> None:
        if self._has_words and (line := line_of(self._runs)).strip("\u200b\u200c\u200d\ufeff\u034f "):
            self._put([self._heading + self._label + line])
            self._label = ""
        self._runs, self._has_words = [], False
        self._wants_gap |= gap

    def _put(self, lines: list[str]) -> None:
        opened = "".join(indent.rest for indent in self._indents if indent.is_open)
        if self._lines and self._wants_gap and not self._in_cell:
            self._lines.append(opened.rstrip())
        self._wants_gap = False
        for line in lines:
            prefix = "".join(indent.rest if indent.is_open else indent.first for indent in self._indents)
            self._lines.append(prefix + line if line else prefix.rstrip())
            self._count(len(prefix) + len(line))
            for indent in self._indents:
                indent.is_open = True

    def _count(self, characters: int) -> None:
        self._size += characters
        if self._size > MAX_CHARACTERS:
            raise Unconvertible(f"its text and links are longer than the limit of {MAX_CHARACTERS:,} characters")


def _tick_of(element: Element) -> bool | None:
    """Whether a box is ticked; None for what is no box. Note apps draw theirs with a class or a role."""
    if element.tag == "input":
        return element.checked if (element.attr("type") or "").lower() in ("checkbox", "radio") else None
    if element.has_class("checkbox-on") or element.has_class("checkbox-off"):
        return element.has_class("checkbox-on")
    state = element.attr("aria-checked") or element.attr("data-checked")
    return state == "true" if state and not element.find("input") else None


def _answer_in(field: Element) -> str:
    if field.tag == "select":
        return ", ".join(option.text for option in field.select("option[selected]"))
    is_shown = (field.attr("type") or "").lower() not in ("hidden", "password", "submit", "button", "reset", "image")
    return field.attr("value") or "" if is_shown else ""


def _is_permalink(link: Element) -> bool:
    return "#" in (link.attr("href") or "") and link.text.strip() in ("¶", "#", "§", "🔗", "↩", "↩︎", "\uf0c1")


def _is_code(element: Element) -> bool:
    if element.tag == "code":
        return bool(element.find(["br", "div"]))
    is_listing = element.tag == "table" and element.has_class("highlight") and not element.find("pre")
    return is_listing or element.tag in ("pre", "xmp", "listing") or element.has_class("cm-content")


def _code_in(block: Element) -> str:
    """Highlighters end a line with a line feed, a `br` or a block, and some with two of these."""
    pieces = ["\n"]
    stack: list[Node | None] = [block]
    while stack:
        node = stack.pop()
        if isinstance(node, Text):
            pieces += [node.data] if node.data else []
        elif isinstance(node, Element) and node.tag == "br":
            pieces.append("\n")
        elif node is None or isinstance(node, Element):
            is_line = node is None or node.tag in ("div", "p", "li", "tr") or node.has_class("line")
            if is_line and not pieces[-1].endswith("\n"):
                pieces.append("\n")
            if node is not None:
                closes = [None] if node.tag in ("div", "p", "li") and not _ends_line(node.next_sibling) else []
                is_grid = node.tag in ("table", "tbody", "tr")  # The space between its cells is not shown.
                stack += [*closes, *(at for at in reversed(node.children) if not is_grid or isinstance(at, Element))]
    return "".join(pieces).replace("\xa0", " ")


def _ends_line(node: Node | None) -> bool:
    return isinstance(node, Text) and node.data.startswith("\n")
