"""Choosing the part of a web page that a person came for. What is inside it stays, whatever it is called."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from turbohtml import Element, Text

from pipeline.normalize.kinds.html.writer import BLOCKS, HEADINGS

_MAIN = "main, [role=main]"
_LANDMARKS = f"article, [itemprop=articleBody], {_MAIN}"
_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "toolbar", "dialog", "alertdialog"}
_TEXT = ("p", "pre", "ul", "ol", "dl", "li", "blockquote")
_PROSE = 60
"""Bytes of unlinked text in one block, which weighs a Chinese character like the three letters that it is worth."""


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])")


_INTRUDER = _words(
    r"(?:cookies?|consent|gdpr)[-_]?(?:banner|bar|notice|consent|popup|modal|dialog)|onetrust|advertisement"
    r"|ad[-_](?:slot|container|wrapper|unit|banner)|newsletter[-_](?:signup|form|box)|comment[-_](?:form|respond)"
)
_AROUND = _words(
    "nav|navbar|navigation|menu|breadcrumbs?|sidebar|footer|masthead|rail|related|recommended|popular|trending|share"
    "|sharing|social|promo|ads?|advert|sponsored|newsletter|subscribe|signup|login|cookies?|consent|modal|popup|toc"
    "|pagination|pager|skip|editsection|navbox|toolbar"
)
_BUTTONS = _words("share|sharing|sharebar|breadcrumbs?|(?:article|story|page)[-_]?tools")
_REPLIES = _words("comments?|commentlist|answers?|repl(?:y|ies)")
_POST = _words("post|message|section|entry")


@dataclass(slots=True, eq=False)
class _Part:
    element: Element
    parent: "_Part | None"
    names: str
    children: list["_Part"] = field(default_factory=list)
    in_link: bool = False
    in_article: bool = False
    in_main: bool = False
    in_code: bool = False
    in_quote: bool = False
    in_replies: bool = False
    is_furniture: bool = False
    has_title: bool = False
    plain: int = 0
    linked: int = 0
    prose: int = 0
    kept: int = 0
    """The prose that is neither furniture nor a reply."""
    worth: float = 0
    """The prose in it, less the links and furniture that would come along."""


def is_of_a_site(body: Element) -> bool:
    """Whether anything surrounds its text."""
    around = f"nav, footer, [role=navigation], #nav, #menu, #footer, #sidebar, .nav, .navbar, .menu, .footer, {_MAIN}"
    return bool(body.select_one(f":is({around}):not(article *), header ~ article"))


def article_in(body: Element) -> Element:
    """The article and the replies to it. Changes the document."""
    parts = _measured(body)
    _weigh(parts)
    chosen = _widened(max((part for part in parts if not part.is_furniture), key=lambda part: part.worth), parts)
    kept = [chosen.element, *(part.element for part in _replies_after(chosen))]
    for part in parts:
        if part.is_furniture and part.parent and not part.parent.is_furniture:
            part.element.extract()
    return Element("div", children=kept)


def _replies_after(chosen: _Part) -> Iterator[_Part]:
    def is_reply(part: _Part) -> bool:
        return part.in_replies and not part.is_furniture and bool(part.prose or part.element.find("p"))

    while parent := chosen.parent:
        stack = parent.children[: parent.children.index(chosen) : -1]
        while stack:
            part = stack.pop()
            # Beside a reply stands who wrote it, or the question that it answers.
            if is_reply(part) or (part.plain > part.linked and any(map(is_reply, part.children))):
                yield part
            elif not part.is_furniture:
                stack += reversed(part.children)
        chosen = parent


def _measured(body: Element) -> list[_Part]:
    """Every element, in order, with the sizes of its text."""
    parts = {body: _Part(body, None, "")}
    blocks = {body: parts[body]}
    for node in body.descendants:
        parent = parts[node.parent]  # type: ignore[index]
        if isinstance(node, Element):
            parts[node] = part = _part_for(node, parent)
            parent.children.append(part)
            blocks[node] = part if node.tag in BLOCKS else blocks[parent.element]
        elif isinstance(node, Text) and (size := len(" ".join(node.data.split()).encode())):
            parent.linked += size * parent.in_link
            parent.plain += size * (not parent.in_link)
            blocks[parent.element].prose += size * (not parent.in_link)
    found = list(parts.values())
    for part in found:
        part.prose *= part.prose >= _PROSE or part.in_code
        part.kept = part.prose * (not part.in_replies)
        part.worth = part.prose - part.linked * (blocks[part.element].prose < _PROSE) / 2
    for part in reversed(found):
        if parent_part := part.parent:
            parent_part.plain += part.plain
            parent_part.linked += part.linked
            parent_part.prose += part.prose
            parent_part.has_title |= part.has_title
    return found


def _part_for(element: Element, parent: _Part) -> _Part:
    tag = element.tag
    names = element.attr("class") or ""
    # The id of a section is made from its heading, which can be "Cookies" or "Related work".
    if (name := element.attr("id")) and tag not in ("section", *HEADINGS) and not _is_named_after_heading(element):
        names += f" {name}"
    names = re.sub("(?<=[a-z])(?=[A-Z])", "-", names).lower()
    names = re.sub(r"(?<![a-z])(?:has|with|without|no)[-_]\S+", "", names)
    return _Part(
        element,
        parent,
        names,
        in_link=parent.in_link or (tag == "a" and element.attr("href") is not None),
        in_article=parent.in_article or tag == "article" or element.attr("itemprop") == "articleBody",
        in_main=parent.in_main or tag == "main" or element.attr("role") == "main",
        in_code=parent.in_code or tag in ("pre", "code"),
        in_quote=parent.in_quote or tag == "blockquote",
        in_replies=parent.in_replies or bool(_REPLIES.search(f"{names} {name}".lower())),
        has_title=tag == "h1",
    )


def _is_named_after_heading(element: Element) -> bool:
    first = next((child for child in element.children if isinstance(child, Element)), None)
    letters = re.sub(r"[\W_]", "", element.attr("id") or "").lower()
    return bool(first and first.tag in HEADINGS and re.sub(r"[\W_]", "", first.text).lower().endswith(letters))


def _weigh(parts: list[_Part]) -> None:
    page = parts[0]
    replies = sum(part.prose for part in parts if part.in_replies and part.parent and not part.parent.in_replies)
    has_landmark = any((part.in_article or part.in_main) and part.prose * 3 > page.prose - replies for part in parts)
    has_article = any(part.in_article and part.prose * 2 > page.prose - replies for part in parts)
    for part in parts[1:]:
        is_inside = part.in_article or (part.in_main and not has_article)
        # A wrapper can be called `content-sidebar`.
        is_the_page = (part.prose * 2 > page.prose - replies and part.prose > 0) or (part.has_title and part.prose)
        part.is_furniture = bool(part.parent and part.parent.is_furniture) or _is_furniture(
            part, has_landmark=has_landmark, is_inside=is_inside, is_the_page=bool(is_the_page)
        )
    for part in reversed(parts):
        if part.is_furniture:
            part.kept, part.worth = 0, -(part.plain + part.linked) / 2
        if part.parent:
            part.parent.kept += part.kept
            # Replies can outweigh what they reply to.
            starts_replies = part.in_replies and not part.parent.in_replies and not part.has_title
            part.parent.worth += 0 if starts_replies else part.worth
        if part.in_replies and not part.has_title and page.prose > replies:
            part.worth = min(part.worth, 0)


def _is_furniture(part: _Part, *, has_landmark: bool, is_inside: bool, is_the_page: bool) -> bool:
    element, tag = part.element, part.element.tag
    is_the_page &= part.has_title or not (_INTRUDER.search(part.names) or "footer" in (tag, *part.names.split()))
    if part.in_code or part.in_quote or tag in ("main", "article"):
        return False
    if is_the_page and (part.has_title or not has_landmark or is_inside or element.select_one(_LANDMARKS)):
        return False
    if tag in BLOCKS and _BUTTONS.search(part.names) and not part.prose and element.find("a"):
        return True
    if tag in ("nav", "dialog", "textarea", "select") or element.attr("role") in _ROLES or _INTRUDER.search(part.names):
        return True
    if tag == "button":
        return not part.prose and not element.matches(":is(p, h2, h3, h4, dt) *, [aria-expanded], [role=tab]")
    is_named = tag in BLOCKS and tag not in HEADINGS and bool(_AROUND.search(part.names))
    if is_inside:
        return (is_named or "editsection" in part.names) and not part.prose and part.linked * 2 >= part.plain
    if tag == "header" or (tag == "aside" and not has_landmark):
        is_bare = not part.prose and not part.in_replies
        return is_named or (is_bare and (tag == "header" or part.linked > part.plain))
    return is_named or (tag in ("footer", "aside") and not part.in_replies)


def _widened(best: _Part, parts: list[_Part]) -> _Part:
    """Up to what the page marks as its article, or to the list of posts that it is one of."""
    page, chosen, part = parts[0], best, best
    while (parent := part.parent) is not None:
        is_post = part.element.tag in ("article", "section", "li") or _POST.search(part.names)
        is_one_of_many = is_post and any(_is_like(part, other) for other in parent.children)
        is_marked = parent.in_article or (parent.in_main and not best.in_article)
        adds_title = parent.has_title and not part.has_title and parent.linked - part.linked < part.prose / 10
        # However many links stand between them, paragraphs side by side are one text.
        goes_on = (
            part is chosen
            and not part.in_article
            and (part.element.tag in _TEXT or any(map(_is_text, parent.children)))
        )
        adds_much = not best.in_article and not best.in_main and parent.kept - part.kept > chosen.kept / 2
        is_reply = part.in_replies and not part.has_title
        if is_one_of_many or is_marked or adds_title or goes_on or adds_much or is_reply:
            chosen = parent
        part = parent
    if chosen.prose >= 5 * _PROSE or ((chosen.in_article or chosen.in_main) and chosen.prose):
        return chosen
    # A list of links, prices or verses has no prose to go by.
    marked = [part for part in parts if (part.in_main or part.in_article) and not part.is_furniture]
    articles = [part for part in marked if part.element.tag == "article"]
    return marked[0] if marked and (marked[0].in_main or len(articles) == 1) and marked[0].plain else page


def _is_text(part: _Part) -> bool:
    return not part.is_furniture and (part.element.tag == "h1" or (part.element.tag in _TEXT and part.prose > 0))


def _is_like(part: _Part, other: _Part) -> bool:
    same_names = part.names.split()[:1] == other.names.split()[:1]
    is_same_kind = other.element.tag == part.element.tag and (same_names or part.element.tag == "section")
    return other is not part and is_same_kind and not other.is_furniture and other.plain > other.linked
