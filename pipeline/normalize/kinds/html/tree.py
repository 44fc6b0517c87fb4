"""HTML as a browser parses it, less what the browser does not show."""

import re
from collections import defaultdict

import turbohtml
from turbohtml import Document, Element

from pipeline.normalize.kinds import Unconvertible
from pipeline.normalize.kinds.html.formulas import formula_in
from pipeline.text.encoding import well_formed

MAX_BYTES = 10_000_000
MAX_TAGS = 500_000

_NOT_TEXT = (
    "script, style, template, title, svg, canvas, iframe, noframes, noembed, audio, video, datalist, rp, "
    "dialog:not([open]), .sr-only, .visually-hidden, .screen-reader-text, "
    ".katex-html, span.MathJax, .MathJax_Preview, .MathJax_CHTML, .MathJax_SVG, mjx-math"
)
_CODE_FURNITURE = (
    ".linenos, .lineno, .linenodiv, .rouge-gutter, td.gutter, .hljs-ln-numbers, .blob-num, .lnt, pre .ln, "
    "pre .line-number, .line-numbers-rows, .line-numbers-wrapper, .react-syntax-highlighter-line-number, pre button"
)
_HIDING = re.compile(r"(?i)(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)")
# Word processors say in a style what others say with an element.
_STYLED = {
    "del": re.compile(r"(?i)line-through"),
    "sup": re.compile(r"(?i)vertical-align\s*:\s*super"),
    "sub": re.compile(r"(?i)vertical-align\s*:\s*sub"),
}
_LONGEST_NOTICE = 300


def refuse_if_large(size: int) -> None:
    if size > MAX_BYTES:
        raise Unconvertible(f"it is larger than the limit of {MAX_BYTES // 1_000_000} MB for a web page")


def parsed(html: str) -> Document:
    refuse_if_large(len(html))
    if html.count("<") <= MAX_TAGS:
        document = turbohtml.parse(well_formed(html), positions=False, allow_declarative_shadow_roots=False)
        # The parser opens again, in each paragraph, the tags that an earlier one left open.
        if len(document.find_all(limit=MAX_TAGS + 1)) <= MAX_TAGS:
            return document
    raise Unconvertible(f"it has more than the limit of {MAX_TAGS:,} tags for a web page")


def base_of(document: Document, url: str = "") -> str:
    """What its links are relative to."""
    try:
        return document.base_url(url)
    except ValueError:
        return url


def visible_body(document: Document) -> Element:
    """Changes the document. Hidden text goes, since it is where a page would put words meant for a model alone."""
    body = document.find("body") or Element("body")
    _styles_to_elements(document, body)
    for formula in body.select("math:not(math *), script[type^='math/tex']"):
        formula.replace_with(formula_in(formula))
    body.remove(_NOT_TEXT).remove(_CODE_FURNITURE)
    # Some forums put the whole thread there. Anything short only asks for JavaScript.
    for fallback in body.select("noscript:not(noscript *)"):
        if len(fallback.text.strip()) < _LONGEST_NOTICE:
            fallback.extract()
    hidden = [element for element in body.select("[hidden], [style]") if _is_hidden(element)]
    size = len(body.text)
    for element in hidden:
        # A page that a script reveals once it has loaded is still the page.
        if not (element.select_one("h1, main, article") and len(element.text) * 2 > size):
            element.extract()
    return body


def _is_hidden(element: Element) -> bool:
    """A tab, or a section that is folded up, is a click away."""
    if element.attr("role") == "tabpanel" or element.attr("hidden") == "until-found":
        return False
    return element.attr("hidden") is not None or bool(_HIDING.search(element.attr("style") or ""))


def _styles_to_elements(document: Document, body: Element) -> None:
    by_class = defaultdict(set, {"line-through": {"del"}})
    for sheet in document.select("style"):
        for rule in sheet.text.split("}"):
            selectors, _, declarations = rule.rpartition("{")
            if tags := _tags_for(declarations):
                for selector in selectors.split(","):
                    if name := re.fullmatch(r"\w*+\.([\w-]++)", selector.strip()):
                        by_class[name[1]] |= tags
    for element in body.select("[style], [class]"):
        of_classes = (by_class.get(name, ()) for name in (element.attr("class") or "").split())
        for tag in sorted(_tags_for(element.attr("style") or "").union(*of_classes) - {element.tag}):
            if tag == "del" or not element.closest(tag):
                _wrap_text(element, tag)


def _wrap_text(element: Element, tag: str) -> None:
    if element.tag == "tr":
        for cell in element.select(":scope > *"):
            cell.wrap_children(Element(tag))
    elif element.tag not in ("table", "thead", "tbody", "ul", "ol"):
        element.wrap_children(Element(tag))


def _tags_for(style: str) -> set[str]:
    return {tag for tag, pattern in _STYLED.items() if pattern.search(style)} if style else set()
