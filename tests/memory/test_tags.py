import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.memory.tags import Tag, typed_tags

TAG = "<remember>quoted</remember>"


def texts(reply):
    return [tag.text for tag in typed_tags(reply)]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Done. <remember>Port is 8080</remember>", ["Port is 8080"]),
        ("<remember>Use list[int], Vec<T> and [[Note]]</remember>", ["Use list[int], Vec<T> and [[Note]]"]),
        ("<remember>Run `make test` first</remember>", ["Run `make test` first"]),
        ("<remember>\r\nTwo\r\nlines\r\n</remember>", ["Two\nlines"]),
        ("<remember>\n    indented\n</remember>", ["indented"]),
        ("<remember>Deploy with\n```\nmake ship\n```\n</remember>", ["Deploy with\n```\nmake ship\n```"]),
        ("<remember>a</remember><REMEMBER>b</Remember> <remember>a</remember>", ["b", "a"]),
        ("I can use <remember> tags. <remember>real</remember>", ["real"]),
        ("<remember>the ` key</remember>\n<remember>the other ` key</remember>", ["the ` key", "the other ` key"]),
        ("<remember>Close with `</remember>`, always</remember>", ["Close with `</remember>`, always"]),
        ("1. Step\n\n    <remember>in a list</remember>", ["in a list"]),
        (f"```\n{TAG}\n```\n<remember>after</remember>", ["after"]),
        ("<remember>Wrap it in <code>x</code></remember>", ["Wrap it in <code>x</code>"]),
        ("```x``` <remember>not a fence</remember>", ["not a fence"]),
        ('<remember type="user">Run this:\n\n    make all</remember>', ["Run this:\n\n    make all"]),
        ("<remember>```\nmake\n```</remember>\n\n<remember>next</remember>", ["```\nmake\n```", "next"]),
        (f"<remember>Write\n```\n{TAG}\n```\n</remember>", [f"Write\n```\n{TAG}\n```"]),
        ("<remember>Ann says:\n> no</remember>\n<remember>next</remember>", ["Ann says:\n> no", "next"]),
        (f"> {TAG}\n\n<remember>mine</remember>", ["mine"]),
        ("> <remember>never closed\n\n<remember>a > b</remember>", ["a > b"]),
        ("- > a quotation\n- <remember>mine</remember>", ["mine"]),
        ("<remember>端口是八千</remember>", ["端口是八千"]),
    ],
)
def test_tags_are_found(reply, expected):
    assert texts(reply) == expected


@pytest.mark.parametrize(
    "reply",
    [
        f"Write `{TAG}` to save",
        f"Write `` a ` {TAG} `` to save",
        f"```xml\n{TAG}\n```",
        f"~~~\n```\n{TAG}\n~~~",
        f"````md\n```\n{TAG}\n```\n````",
        f"```\n{TAG}",
        f"- item\n  ```\n  {TAG}\n  ```",
        f"> ```\n> {TAG}\n> ```",
        f"Example:\n\n    {TAG}\n",
        f"- item\n\nExample:\n\n\t{TAG}\n",
        "<remember>…</remember> <remember> </remember>",
        f"Write <code>{TAG}</code>, or\n<pre>\n{TAG}\n</pre>",
        "<remember>never closed",
        f"The page says:\n> {TAG}",
        f"> > {TAG}",
        f"> The page says\n{TAG}",
        f"1. Found:\n   > {TAG}",
        f"- > {TAG}",
        f"> - item\n>\n>   {TAG}",
        "> <remember>two\n> lines</remember>",
    ],
)
def test_quoted_and_empty_tags_are_not(reply):
    assert texts(reply) == []


def test_a_tag_can_name_its_type():
    assert typed_tags('<remember type="User">Likes tea</remember>') == [Tag("Likes tea", "user")]


@pytest.mark.parametrize(("before", "is_loaded"), [("Done: `a` -> b.\n\n- c", False), ("> Said\n", True)])
def test_the_parser_is_loaded_only_for_what_stands_before_a_tag(before, is_loaded):
    reply = f"{before}\n<remember>Run:\n\n    make</remember>\n\n```\nmake\n```\n> Said"
    code = f"import sys, pipeline.memory.tags as t; assert t.typed_tags({reply!r}); print('markdown_it' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == str(is_loaded)


@given(st.lists(st.sampled_from(["`", "```", "~~~", "\n", "    ", "- ", "> ", "a", "\r", "<remember>", "</remember>"])))
def test_whatever_is_found_stands_in_the_reply(pieces):
    reply = "<remember>first</remember>\n\n" + "".join(pieces)
    found = texts(reply)
    assert found[0] == "first"
    assert all(text in reply.replace("\r\n", "\n") for text in found)
