"""A page's formulas on one line."""

from turbohtml import Element, Node, Text

from pipeline.normalize.kinds.html.inline import grouped, lowered, raised

_DEEPEST = 40


def formula_in(element: Element) -> Node:
    """The author's TeX as code, where the page has it. Otherwise the MathML as one would type it."""
    annotation = element if element.tag == "script" else element.select_one("annotation[encoding*=tex i]")
    tex = annotation.text if annotation else element.attr("alttext")
    shown = Element("code", children=[Text(tex)]) if tex else Text(_typed(element, 0))
    return Element("div", children=[shown]) if element.attr("display") == "block" else shown


def _typed(node: Node, depth: int) -> str:
    if not isinstance(node, Element) or depth > _DEEPEST:
        return node.text.strip() if isinstance(node, Text | Element) else ""
    parts = [part for child in node.children if (part := _typed(child, depth + 1))]
    match node.tag, parts:
        case "annotation" | "annotation-xml" | "mphantom", _:
            return ""
        case "mfrac", [above, below]:
            return f"({grouped(above)}/{grouped(below)})"
        case "msup" | "mover", [base, above]:
            return grouped(base) + raised(above) + " "
        case "msub" | "munder", [base, below]:
            return base + lowered(below)
        case "msubsup" | "munderover", [base, below, above]:
            return base + lowered(below) + raised(above) + " "
        case "msqrt", _:
            return f"√({''.join(parts)})"
        case "mroot", [base, degree]:
            return f"{grouped(base)}^(1/{grouped(degree)})"
        case "mfenced" | "mtr" | "mtable", _:
            return f"({', '.join(parts)})"
    return "".join(parts)
