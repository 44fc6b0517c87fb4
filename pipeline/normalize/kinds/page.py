"""A web page, fetched or saved as HTML: reduced to its article."""

import re
import warnings
from collections.abc import Iterator
from html import unescape
from typing import Any

from pipeline.normalize.kinds import Conversion, Original, Unconvertible, described, title_for
from pipeline.normalize.kinds.addresses import is_web_address
from pipeline.services.web import within
from pipeline.text.dates import parse_date
from pipeline.text.encoding import fingerprint
from pipeline.text.markup import address, code_block, code_span, inert

MAX_HTML_BYTES = 10_000_000
SECONDS = 30.0

# What a site shows in place of its article.
_WALL = re.compile(
    r"(?i)(?:enable|requires?|turn on) javascript|javascript is (?:required|disabled)"
    r"|checking your browser|(?:are|are not|you're not) (?:a )?(?:human|robot)"
)
_LONGEST_WALL = 400
_BLOCKS = ("p", "head", "list", "quote", "table", "div")
_EMPHASIS = {"#b": "**", "#i": "*"}


def refuse_if_large(data: bytes) -> None:
    if len(data) > MAX_HTML_BYTES:
        raise Unconvertible(f"it is larger than the limit of {MAX_HTML_BYTES // 1_000_000} MB for a web page")


def read(drop: Original, url: str | None = None) -> Conversion:
    refuse_if_large(drop.data)
    html = drop.text
    try:
        found = within(SECONDS, lambda: _extract(html, url))
        blocks = [block for block in _blocks(found.body) if block] if found else []
    except (TimeoutError, RecursionError):
        raise Unconvertible("the page is too intricate to reduce to an article") from None
    title = (found.title or "").strip() if found else ""
    heading = blocks.pop(0) if blocks[:1] == [f"## {inert(title)}"] else ""
    own = _own_title(title, html)
    if not heading or "".join(blocks[:1]).startswith(f"## {inert(own)}"):
        title = own
    body = "\n\n".join(blocks)
    if not body or (len(body) < _LONGEST_WALL and _WALL.search(body)):
        raise Unconvertible("no article was found in the page (it may need JavaScript or a login)")
    title = title or title_for(drop.stem, body)
    fields = described(title, author=found.author, published=parse_date(found.date or ""))
    source = url or found.url or ""
    return Conversion(
        "page", body, title, {**fields, "source": is_web_address(source) and address(source)}, fingerprint(body)
    )


def _own_title(found: str, html: str) -> str:
    """Some sites put their name in every page's main heading. A tab that says `Page | Site` gives that away."""
    tab = re.search(r"(?i)<title>([^<]{1,500})</title>", html)
    page, *site = re.split(r" [|·–—-] ", " ".join(unescape(tab[1]).split())) if tab else [""]
    return page if site and found.casefold() == site[-1].casefold() else found


def _extract(html: str, url: str | None) -> Any:
    with warnings.catch_warnings(action="ignore"):  # About SOCKS proxies, on import; it downloads nothing for us.
        import trafilatura

    return trafilatura.bare_extraction(
        html if re.search(r"(?i)<html\b", html) else f"<html><body>{html}</body></html>",  # It refuses a fragment.
        url=url,
        with_metadata=True,
        include_comments=False,
        include_formatting=True,
        include_links=True,
        date_extraction_params={"extensive_search": False, "original_date": True},
    )


def _blocks(parent: Any) -> Iterator[str]:
    """Markdown for trafilatura's tree. Its own Markdown would leave tags, comments and script links live."""
    run = [_words(parent.text)]
    for element in parent:
        if element.tag in _BLOCKS or (
            element.tag == "code" and ((parent.tag != "p" and parent.tag != "item") or _has_lines(element))
        ):
            yield _line(run)
            yield from _block(element)
            run = []
        else:
            run.append(_inline(element))
        run.append(_words(element.tail))
    yield _line(run)


def _block(element: Any) -> Iterator[str]:
    match element.tag:
        case "head":
            level = max(2, int(re.sub(r"\D", "", element.get("rend") or "") or 2))
            if heading := inert(_text(element).rstrip().removesuffix("¶")):
                yield f"{'#' * level} {heading}"
        case "code":
            yield code_block(_text(element))
        case "quote":
            yield from (block if block.startswith("```") else f"> {block}" for block in _blocks(element) if block)
        case "list":
            mark = "1." if element.get("rend") == "ol" else "-"
            items = ("\n".join(filter(None, _blocks(item))).replace("\n", "\n    ") for item in element)
            yield "\n".join(f"{mark} {item}" for item in items if item)
        case "table":
            rows = [[inert(" ".join(cell.itertext())) for cell in row] for row in element if len(row)]
            rule = [["---"] * len(rows[0])] if rows else []
            yield "\n".join(f"| {' | '.join(row)} |" for row in (*rows[:1], *rule, *rows[1:]))
        case _:
            yield from _blocks(element)


def _inline(element: Any) -> str:
    text = _text(element)
    if not text.strip():
        return " "
    target = element.get("target") or ""
    if element.tag == "code" or element.get("rend") == "#t":
        inner = code_span(text)
    elif element.tag == "ref" and is_web_address(target):
        inner = f"[{inert(text)}]({address(target)})"
    else:
        mark = _EMPHASIS.get(element.get("rend"), "")
        inner = f"{mark}{inert(text)}{mark}"
    return _spaced(text, inner)


def _line(run: list[str]) -> str:
    """Pieces that are harmless apart can meet as an embed, a comment, a field or a fence."""
    line = ""
    for piece in filter(None, run):
        meeting = line[-1:] + piece[0]
        line += f" {piece}" if meeting in ("![", "%%", "::", "``", "~~", "<%", "<!", "](") else piece
    return re.sub("  +", " ", line).strip()


def _words(text: str | None) -> str:
    return _spaced(text, inert(text)) if text else ""


def _spaced(text: str, inner: str) -> str:
    return " " * text[0].isspace() + inner + " " * text[-1].isspace()


def _has_lines(element: Any) -> bool:
    return "\n" in _text(element).strip()


def _text(element: Any) -> str:
    inner = "".join(_text(child) + (child.tail or "") for child in element)
    return "\n" if element.tag == "lb" else (element.text or "") + inner
