"""Which part of a page becomes the note."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.normalize.kinds import Original, Unconvertible, page
from tests.normalize.samples import PRUNING, WATERING

MENU = "".join(f"<li><a href=/{number}>Menu entry {number}</a>" for number in range(30))
FRAMES = {
    "article": f"<nav>{MENU}</nav><article>{{}}</article><aside>Menu {WATERING}</aside><footer>Menu</footer>",
    "both": f"<main><article>{{}}</article><div class=related>Menu {WATERING}</div></main>",
    "main": f"<header>Menu</header><main>{{}}</main><div class=cookie-banner>Menu {WATERING}</div>",
    "divs": f"<div id=menu>{MENU}</div><div class=has-sidebar>{{}}</div><div id=footer>Menu {WATERING}</div>",
    "flat": f"<nav>{MENU * 9}</nav>{{}}<footer>Menu</footer>",
    "table": f"<script src=a.js></script><table><tr><td><ul>{MENU}</ul><td>{{}}</table>",
}
OPENING = f"<h1>Pruning</h1><p>{PRUNING}</p><p>{PRUNING}</p>"


def read(html):
    return page.read(Original("a.html", html.encode()))


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize(
    "inner",
    [
        "<section id=cookies><h2>Cookies</h2><p>First</p></section><section id=comments><p>Second</p></section>",
        "<div id=related-work><h2>Related work</h2>First</div><div id=navigation><h2>2. Navigation</h2>Second</div>",
        "<aside class=warning>First</aside><figure><img src=a.png><figcaption>Second</figcaption></figure>",
        "<h2>Sources</h2><ul><li><a href=/a>First</a><li><a href=/b>Second</a></ul>",
        "<blockquote>First<footer>Second</footer></blockquote>",
        "<h3><button>First</button></h3><p>The <button>Second</button> term</p>",
        f"<p>First</p><ul>{MENU.replace('Menu', 'A rather long title of a source') * 3}</ul><p>Second</p>",
    ],
    ids=["sections", "named divs", "aside", "links", "quotation", "buttons", "many links"],
)
def test_all_of_the_article_is_kept_and_nothing_around_it(frame, inner):
    made = read(f"<title>Pruning - Club</title>{FRAMES[frame].format(OPENING + inner)}")
    assert (made.title, made.body.count(PRUNING), "Menu" in made.body) == ("Pruning", 2, False)
    assert made.body.index("First") < made.body.index("Second")


@pytest.mark.parametrize(
    "thread",
    [
        f"<div>{OPENING}</div><div class=comments><div class=comment><b>Ann</b><p>Yes.</div><p>{WATERING}</div>",
        f"<article>{OPENING}</article><div id=answers><b>Ann</b><p>Yes.<p>{WATERING * 30}</div>",
        f"<div><article>{OPENING}</article><article><b>Ann</b><p>Yes.</article><article>{WATERING}</article></div>",
        f"<div class='post a'>{OPENING}</div><div class='post b'><a href=/u>Ann</a><p>Yes.<p>{WATERING}</div>",
        f"<div>{OPENING}</div><dl><dt>Ann?<dd class=answer><p>Yes.<dt>Why?<dd class=answer>{WATERING}</dl>",
    ],
    ids=["comments", "long answers", "articles", "posts", "questions"],
)
def test_a_thread_keeps_its_answers(thread):
    body = read(f"<nav>{MENU}</nav>{thread}<footer>Menu</footer>").body
    assert body.index(PRUNING) < body.index("Ann") < body.index("Yes.") < body.index(WATERING)
    assert "Menu" not in body


@pytest.mark.parametrize("frame", ["article", "main", "divs"])
def test_a_short_page_has_its_lines_and_no_menu(frame):
    made = read(FRAMES[frame].format("<h1>Prices</h1><div>Compost 5</div><ul><li><input type=checkbox>Buy</ul>"))
    assert (made.title, made.body) == ("Prices", "Compost 5\n\n- ☐ Buy")


def test_bookmarks_keep_their_folders_and_addresses():
    made = read(
        "<!DOCTYPE NETSCAPE-Bookmark-file-1><TITLE>Bookmarks</TITLE><H1>Bookmarks</H1><DL><p><DT><H3>Garden</H3>"
        '<DL><p><DT><A HREF="https://example.test/a">Olla</A><DT><A HREF="https://example.test/b">Mulch</A></DL></DL>'
    )
    assert made.body == "### Garden\n\n[Olla](https://example.test/a)\n\n[Mulch](https://example.test/b)"


PIECES = [
    *(f"<{tag}>" for tag in ("nav", "article", "main", "h1", "p", "aside", "footer", "li", "title", "frameset")),
    *(f"<{tag}>" for tag in ("math", "svg", "table", "td", "button")),
    *("</div>", "</article>", "</nav>", "</h1>", "<div class=comments>", "<div class=post>", "<div id=menu hidden>"),
    *("<a href=//[>", "<base href=//[>", "<link rel=canonical href=//[>", "<meta charset=utf-16>", "<sup>", "\0"),
    *("<meta http-equiv=refresh content='0;//['>", "<meta charset=iso-2022-kr>", "<time datetime=9>", " - ", PRUNING),
]


@given(
    st.lists(st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=3), max_size=30).map(b"".join),
    st.sampled_from([None, "latin1", "utf-16", "utf-8", "x-user-defined", "", "\0"]),
)
def test_any_page_is_a_note_or_is_refused_with_a_reason(data, charset):
    drop = Original("a", data, charset, guesses=True)
    with suppress(Unconvertible):
        page.refresh_in(drop, "https://example.test/a")
        assert page.converted(drop, "https://example.test/a").body
