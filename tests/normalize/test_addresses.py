import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.normalize.kinds.addresses import MAX_LINKS, WebLink, find_links, video_id

A, B = "-Abc_123xyZ", "Zyx987-cba_"


@pytest.mark.parametrize(
    "form",
    [
        "https://www.youtube.com/watch?v={}",
        "https://www.youtube.com/watch?v={}&list=WL&index=3&t=42s&pp=ygU%3D",
        "https://m.youtube.com/watch?feature=share&v={}",
        "https://music.youtube.com/watch?list=x&amp;v={}",
        "HTTP://WWW.YOUTUBE.COM/watch_popup?v={}",
        "https://youtube.com/?v={}",
        "https://youtube.com/shorts/{}?feature=share",
        "https://www.youtube.com/live/{}?si=x",
        "https://www.youtube-nocookie.com/embed/{}",
        "https://www.youtubekids.com/watch?v={}",
        "https://youtube.com/v/{}&hl=en",
        "https://youtube.com/e/{}",
        "https://youtu.be/{}?si=x#t=3",
        "https://www.youtube.com/attribution_link?a=b&u=%2Fwatch%3Fv%3D{}%26feature%3Dshare",
        "youtu.be/{}",
        "www.youtube.com/watch?v={}",
        "<https://youtu.be/{}>",
        "(https://youtu.be/{}).",
        "https://youtu.be/{}!",
        '"https://youtu.be/{}"',
        "**https://youtu.be/{}**",
        "\u200ehttps://youtu.be/{}\u200b",
        '[A talk [4K]](youtu.be/{} "Title")',
        "- [A talk](https://youtu.be/{})",
        "\n  https://youtu.be/{}  \r\n\r\n",
    ],
)
def test_every_form_of_a_video_link(form):
    assert [(link.key, link.comment) for link in find_links(form.format(A))] == [(f"youtube:{A}", "")]


@pytest.mark.parametrize(
    "url",
    [
        "https://www.youtube.com/playlist?list=PL123456789",
        "https://www.youtube.com/@abcdefghij",
        "https://www.youtube.com/channel/abcdefghijk",
        "https://www.youtube.com/clip/abcdefghijk",
        "https://www.youtube.com/embed/videoseries?list=x",
        "https://www.youtube.com/embed/live_stream?channel=x",
        "https://youtu.be/tooshort",
        f"https://youtu.be/{A}x",
        f"https://notyoutube.com/watch?v={A}",
        f"https://youtube.com.example.test/watch?v={A}",
        f"https://youtube.com@example.test/watch?v={A}",
        f"https://example.test/youtu.be/{A}",
    ],
)
def test_links_that_are_not_one_video(url):
    assert video_id(url) is None
    assert not any(link.video for link in find_links(url))


@pytest.mark.parametrize(
    ("text", "comments"),
    [
        (f"good on caching: https://youtu.be/{A}", ["good on caching"]),
        (f"https://youtu.be/{A}\n\nFor the #garden plan.", ["For the #garden plan."]),
        (f"这个很好https://youtu.be/{A}值得看", ["这个很好 值得看"]),
        (f"- https://youtu.be/{A} first\n- https://youtu.be/{B} - second", ["first", "second"]),
        (f"https://youtu.be/{A}:good", ["good"]),
        (f"https://youtu.be/{A} on C# and F#", ["on C# and F#"]),
        (f"- https://youtu.be/{A} good %%for Bo%%", ["good %%for Bo%%"]),
        ("https://youtu.be/" + A.replace("_", "\\_"), [""]),
        (f"https://youtu.be/{A}\n\n{'Try this on the pears. ' * 20}", [("Try this on the pears. " * 20).strip()]),
        (f"https://youtu.be/{A} good\nhttps://example.test/a", ["good", ""]),
        (f"Both are good\nhttps://youtu.be/{A}\nhttps://example.test/a", ["Both are good"] * 2),
        ("https://example.test/a #garden", ["#garden"]),
        ("#garden https://example.test/a for the pears", ["#garden for the pears"]),
        ("good on mulch: https://example.test/a", ["good on mulch"]),
        ("https://example.test/a\n\nTry this in March.", ["Try this in March."]),
        (f"one\nhttps://youtu.be/{A}\n\ntwo\nhttps://youtu.be/{B}", ["one", "two"]),
        (f"# To watch\n\nhttps://youtu.be/{A}, https://youtu.be/{B}", ["To watch", "To watch"]),
        (f"https://youtu.be/{A} yes\nhttps://youtube.com/shorts/{A} again", ["yes\nagain"]),
    ],
)
def test_comments_go_with_their_link(text, comments):
    assert [link.comment for link in find_links(text)] == comments


@pytest.mark.parametrize(
    "text",
    [
        f"We talked about the launch today. Sam showed https://youtu.be/{A} and we agreed to ship on Friday.",
        f"# Plan\n\nPrune in March.\n\nhttps://youtu.be/{A}",
        f"{'A long thought about pruning. ' * 12}\nhttps://youtu.be/{A}",
        f"- [ ] watch https://youtu.be/{A}",
        f"- [/] watch https://youtu.be/{A}",
        f"```\nhttps://youtu.be/{A}\n```",
        f"~~~\nhttps://youtu.be/{A}\n~~~",
        "# [Rye](https://example.test/rye)",
        f"![](https://youtu.be/{A})",
        f"milk\neggs\nrye\nsalt\nhttps://youtu.be/{A}",
        f"Call Bo.\nBuy milk.\nVideo: https://youtu.be/{A}\nPay rent.",
        "Buy [the blue hose](https://example.test/a)",
        "name,url,username,password\nshop,https://example.test/,ann,zqfalcon",
        "https://example.test/admin\npassword: zqfalcon77",
        "Ann says that https://example.test/a is wrong",
        "\n".join(f"https://example.test/{n} good" for n in range(6)),
        "Fix the bug in https://example.test/issues/3",
        "\n".join(f"https://example.test/{n}" for n in range(MAX_LINKS + 1)),
        "http://[broken",
    ],
)
def test_a_note_that_mentions_a_link_stays_a_note(text):
    assert find_links(text) == []


def test_pages_keep_their_brackets_and_lose_their_trackers():
    wiki = "https://example.test/wiki/Rye_(grain)"
    assert find_links(f"({wiki}).") == [WebLink(wiki)]
    assert find_links(f"[Rye]({wiki})") == [WebLink(wiki, "Rye")]
    assert len(find_links("https://example.test/a?p=1&utm_source=x#top\nhttp://www.Example.test/a?p=1")) == 1
    assert len(find_links("https://example.test/a?p=1\nhttps://example.test/a?p=2")) == 2
    assert len(find_links("https://example.test/#/a\nhttps://example.test/#/b")) == 2


@given(
    st.lists(st.sampled_from([*"[]()<>:/?@#&%. \nｅ℀", "https://", "www.", "youtu.be/", "youtube.com/", A])).map(
        "".join
    )
)
def test_any_text_gives_distinct_links_or_none(text):
    keys = [link.key for link in find_links(text)]
    assert len(keys) == len(set(keys))
