"""HTML as a reader sees it. Not every system has the parser, so this package and `inline` load without it."""


def html_to_markdown(html: str) -> str:
    """A whole document or a fragment as inert Markdown, with nothing left out as furniture. Raises Unconvertible."""
    from pipeline.normalize.kinds.html.tree import base_of, parsed, visible_body
    from pipeline.normalize.kinds.html.writer import markdown_of

    document = parsed(html)
    return markdown_of(visible_body(document), base_of(document))
