"""One line of styled text as inert Markdown. Exponents and indices are spelt out, so that 10⁶ never reads as 106."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from pipeline.text.markup import code_span, inert, without_controls

# Pieces that are harmless apart can meet as an embed, a comment, a field, a highlight or a fence.
_MEETINGS = {"![", "%%", "::", "``", "~~", "==", "<%", "<!", "](", "^[", "\\`"}
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_ORDINAL = re.compile(r"st|nd|rd|th|er|re|e")
_NO_EXPONENT = re.compile(r"[ºª®™©*†‡°]+|\[.*\]")


class Style(NamedTuple):
    target: str = ""
    is_struck: bool = False
    emphasis: str = ""
    is_code: bool = False
    position: str = ""
    """`sup`, `sub`, or `note` for a footnote's mark."""


Run = tuple[str, Style]


def line_of(runs: Sequence[Run]) -> str:
    """Text is joined before it is escaped, since a page can split a word among any number of elements."""
    links = groupby(_levelled(runs), lambda run: run[1].target)
    line = _joined([_linked(_struck(list(group)), target) for target, group in links]).strip()
    # What would open a list, underline a heading or, at the end, name a block.
    line = re.sub(r"^(\d+)(?=[.)](?: |$))|^(?==)", r"\1\\", re.sub("  +", " ", line))
    return re.sub(r" (?=\^[\w-]+$)", r" \\", line)


def _merged(runs: Sequence[Run]) -> list[Run]:
    return [("".join(text for text, _ in group), style) for style, group in groupby(runs, lambda run: run[1])]


def _levelled(runs: Sequence[Run]) -> list[Run]:
    """With exponents and indices spelled out."""
    shown = [(clean, style) for text, style in runs if (clean := without_controls(text).replace("\xad", ""))]
    groups = [list(group) for _, group in groupby(shown, lambda run: run[1].position)]
    level: list[Run] = []
    for number, group in enumerate(groups, 1):
        style, text = group[0][1], "".join(text for text, _ in group)
        if not style.position or not (words := text.strip()):
            level += group
            continue
        if style.position == "note":
            words = words if words.startswith("[") else f"[{words}]"
        elif style.position == "sub":
            words = lowered(words)
        else:
            after = groups[number][0][0][0] if number < len(groups) and not text[-1].isspace() else ""
            words = _superscript(words, level[-1][0][-1] if level else "", after)
        level.append((_spaced(text, words), style._replace(position="")))
    return _merged(level)


def raised(text: str, *, is_followed: bool = False) -> str:
    """`is_followed` says that a letter or digit comes next, which would seem to be raised too."""
    return f"^({text})" if is_followed else f"^{grouped(text)}"


def _superscript(text: str, before: str, after: str) -> str:
    """Raised text in a sentence, where it may be no exponent."""
    if _NO_EXPONENT.fullmatch(text) or (before.isdigit() and _ORDINAL.fullmatch(text)):
        return text
    return raised(text, is_followed=after.isalnum())


def lowered(text: str) -> str:
    return text.translate(_LOWERED) if re.fullmatch("[0-9]+", text) else f"_{grouped(text)}"


def grouped(text: str) -> str:
    return text if re.fullmatch(r"[-−+]?(?:\d+(?:\.\d+)?|\w)|\([^()]*\)", text) else f"({text})"


def _linked(label: str, target: str) -> str:
    return _spaced(label, f"[{label.strip()}]({target})") if target and label.strip() else label


def _struck(runs: list[Run]) -> str:
    pieces = []
    for is_struck, group in groupby(runs, lambda run: run[1].is_struck):
        text = _joined(list(_styled(list(group))))
        if is_struck and text.strip():
            # A third tilde would make a fence.
            text = _spaced(text, "~~" + re.sub("^~|~$", "∼", text.strip()) + "~~")
        pieces.append(text)
    return _joined(pieces)


def _styled(runs: list[Run]) -> Iterator[str]:
    plain: list[str] = []
    for number, (text, style) in enumerate(runs):
        words = text.strip()
        before = runs[number - 1][0][-1] if number and not text[0].isspace() else " "
        after = runs[number + 1][0][0] if number + 1 < len(runs) and not text[-1].isspace() else " "
        if words and style.is_code and (span := code_span(words)).startswith("`"):
            marked = span
        elif words and style.emphasis and not before.isalnum() and not after.isalnum() and (plain or before == " "):
            marked = style.emphasis + inert(words) + style.emphasis
        else:  # Within a word, Markdown's asterisks would often show.
            plain.append(text)
            continue
        yield _escaped("".join(plain))
        yield _spaced(text, marked)
        plain = []
    yield _escaped("".join(plain))


def _escaped(text: str) -> str:
    return _spaced(text, inert(text)) if text else ""


def _joined(pieces: list[str]) -> str:
    joined: list[str] = []
    for piece in filter(None, pieces):
        last = joined[-1] if joined else " "
        # Struck words stand apart, or the old price and the new would read as one number.
        touches = (last.endswith("~~") and piece[0] not in " .,;:!?)") or (piece.startswith("~~") and last[-1] != " ")
        joined.append(f" {piece}" if touches or last[-1] + piece[0] in _MEETINGS else piece)
    return "".join(joined)


def _spaced(text: str, inner: str) -> str:
    return " " * text[0].isspace() + inner + " " * text[-1].isspace()
