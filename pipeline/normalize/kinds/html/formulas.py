"""Formulas, exponents and indices on one line, so that 10⁶ never reads as 106."""

import re

from turbohtml import Element, Node, Text

_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_ORDINAL = re.compile(r"st|nd|rd|th|er|re|e")
_MARK = re.compile(r"[ºª®™©*†‡°]+|\[.*\]")
_DEEPEST = 40


def raised(text: str, *, is_followed: bool = False) -> str:
    """`is_followed` says that a letter or digit comes next, which would seem to be raised too."""
    return f"^({text})" if is_followed else f"^{_grouped(text)}"


def superscript(text: str, before: str, after: str) -> str:
    """Raised text in a sentence, where it may be no exponent."""
    if _MARK.fullmatch(text) or (before.isdigit() and _ORDINAL.fullmatch(text)):
        return text
    return raised(text, is_followed=after.isalnum())


def lowered(text: str) -> str:
    return text.translate(_LOWERED) if re.fullmatch("[0-9]+", text) else f"_{_grouped(text)}"


def formula_in(element: Element) -> Node:
    """The author's TeX as code, where the page has it. Otherwise the MathML as one would type it."""
    annotation = element if element.tag == "script" else element.select_one("annotation[encoding*=tex i]")
    tex = annotation.text if annotation else element.attr("alttext")
    shown = Element("code", children=[Text(tex)]) if tex else Text(_typed(element, 0))
    return Element("div", children=[shown]) if element.attr("display") == "block" else shown


def _grouped(text: str) -> str:
    return text if re.fullmatch(r"[-−+]?(?:\d+(?:\.\d+)?|\w)|\([^()]*\)", text) else f"({text})"


def _typed(node: Node, depth: int) -> str:
    if not isinstance(node, Element) or depth > _DEEPEST:
        return node.text.strip() if isinstance(node, Text | Element) else ""
    parts = [part for child in node.children if (part := _typed(child, depth + 1))]
    match node.tag, parts:
        case "annotation" | "annotation-xml" | "mphantom", _:
            return ""
        case "mfrac", [above, below]:
            return f"({_grouped(above)}/{_grouped(below)})"
        case "msup" | "mover", [base, above]:
            return _grouped(base) + raised(above) + " "
        case "msub" | "munder", [base, below]:
            return base + lowered(below)
        case "msubsup" | "munderover", [base, below, above]:
            return base + lowered(below) + raised(above) + " "
        case "msqrt", _:
            return f"√({''.join(parts)})"
        case "mroot", [base, degree]:
            return f"{_grouped(base)}^(1/{_grouped(degree)})"
        case "mfenced" | "mtr" | "mtable", _:
            return f"({', '.join(parts)})"
    return "".join(parts)
