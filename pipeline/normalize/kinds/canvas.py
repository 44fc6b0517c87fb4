"""An Obsidian canvas: its cards from top to bottom, group by group, then its arrows. The words are the person's own."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec

from pipeline.normalize.kinds import Conversion, Original, Unconvertible, as_document, first_words
from pipeline.normalize.kinds.addresses import is_web_address
from pipeline.text.encoding import unix_lines
from pipeline.text.markup import address, defused, inert, link
from pipeline.text.paths import name_of
from pipeline.text.secrets import mask

MAX_CARDS = 5000


class _Card(msgspec.Struct, eq=False):
    id: str = ""
    type: str = "text"
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0
    text: str = ""
    file: str = ""
    url: str = ""
    label: str = ""

    def holds(self, other: "_Card") -> bool:
        is_across = self.x <= other.x and other.x + other.width <= self.x + self.width
        return is_across and self.y <= other.y and other.y + other.height <= self.y + self.height


class _Arrow(msgspec.Struct, rename="camel"):
    from_node: str = ""
    to_node: str = ""
    from_end: str = "none"
    to_end: str = "arrow"
    label: str = ""


class _Canvas(msgspec.Struct):
    nodes: list[_Card] = []
    edges: list[_Arrow] = []


def read(drop: Original) -> Conversion:
    try:
        canvas = msgspec.json.decode(drop.text, type=_Canvas)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        raise Unconvertible("it is damaged, or not a canvas") from None
    if len(canvas.nodes) + len(canvas.edges) > MAX_CARDS:
        raise Unconvertible(f"it has more than the limit of {MAX_CARDS:,} cards and arrows")
    body = mask("\n\n".join(filter(None, [*_cards(canvas.nodes), _arrows(canvas)])))
    return as_document("canvas", drop, body)


def _cards(nodes: list[_Card]) -> Iterator[str]:
    nodes = sorted(nodes, key=lambda card: (card.y, card.x))
    groups = [card for card in nodes if card.type == "group"]
    smallest_first = sorted(groups, key=lambda group: group.width * group.height)
    by_group = defaultdict(list)
    for card in nodes:
        if card.type != "group":
            by_group[next((group for group in smallest_first if group.holds(card)), None)].append(_said(card))
    yield from by_group[None]
    for group in groups:
        yield f"## {inert(group.label) or 'Group'}"
        yield from by_group[group]


def _said(card: _Card) -> str:
    if card.file:
        return link(name_of(card.file))  # Its path is one in the vault that it was drawn in.
    if card.url:
        return address(card.url) if is_web_address(card.url) else inert(card.url)
    return defused(unix_lines(card.text)).strip()


def _arrows(canvas: _Canvas) -> str:
    if not canvas.edges:
        return ""
    names = {card.id: inert(card.label or first_words(card.text) or card.file or card.url) for card in canvas.nodes}
    lines = []
    for arrow in canvas.edges:
        sign = "—→←↔"[(arrow.to_end == "arrow") + 2 * (arrow.from_end == "arrow")]
        start, end = (names.get(node) or "a card" for node in (arrow.from_node, arrow.to_node))
        lines.append(f"- {start} {sign} {end}" + (f" ({inert(arrow.label)})" if arrow.label else ""))
    return "## Connections\n\n" + "\n".join(lines)
