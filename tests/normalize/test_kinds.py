"""Each kind of drop on its own: bytes in, a draft out."""

import json
import plistlib
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pipeline.normalize.kinds import Original, Unconvertible, convert
from pipeline.normalize.kinds import pdf as pdf_kind
from pipeline.normalize.kinds.addresses import WebLink
from pipeline.normalize.kinds.speech import split_wall
from pipeline.text.frontmatter import Note
from pipeline.text.gist import tags_of
from pipeline.text.markup import inert
from tests.normalize.samples import HOSTILE, PRUNING, WATERING, pdf
from tests.servers.web import article

FIRST, SECOND = "So the pears need pruning", "before the end of March."
SEGMENTS = [{"start": 0, "end": 2, "text": f" {FIRST}"}, {"start": 2, "end": 4.5, "text": f" {SECOND}"}]
MEMOS = {
    "memo.txt": f"{FIRST} {SECOND}",
    "memo 2.txt": f"[00:00.000 --> 00:02.000]  {FIRST}\n[00:02.000 --> 00:04.500]  {SECOND}\n",
    "memo.srt": f"1\n00:00:00,000 --> 00:00:02,000\n<i>{FIRST}</i>\n\n2\n00:00:02,000 --> 00:00:04,500\n{SECOND}\n",
    "memo 2.srt": f"1\n0:0:0,0 --> 0:0:2,0\n{{\\an8}}{FIRST}\n2\n0:0:2,0 --> 0:0:4,5 X1:3\n{SECOND}",
    "memo 3.srt": f"1\n\n00:00:00,000 --> 00:00:02,000\n\n{FIRST}\n\n\n\n2\n\n00:00:02,000 --> 00:00:04,500"
    f"\n\n{SECOND}\n",
    "memo.vtt": f"WEBVTT\n\nSTYLE\n::cue {{}}\n\nfirst\n00:00.000 --> 00:02.000 align:start\n{FIRST}\n\nNOTE check\n\n"
    f"second\n00:02.000 --> 00:04.500\n{SECOND}\n",
    "memo 2.vtt": f"WEBVTT\n\n00:00.000 --> 00:02.000\n \nSo<00:00:00.500><c> the pears need pruning</c>\n\n"
    f"00:02.000 --> 00:02.010\n{FIRST}\n \n\n00:02.010 --> 00:04.500\n{FIRST}\n{SECOND}\n",
    "memo.json": json.dumps({"text": f"{FIRST} {SECOND}", "segments": SEGMENTS, "language": "en"}),
    "memo 2.json": json.dumps({"text": f"{FIRST} {SECOND}"}),
    "memo 3.json": json.dumps(
        {"transcription": [{"offsets": {"from": 0, "to": 9}, "text": s["text"]} for s in SEGMENTS]}
    ),
    "memo 4.json": json.dumps({"chunks": [{"timestamp": [0, None], "text": s["text"]} for s in SEGMENTS]}),
    "memo.tsv": f"start\tend\ttext\n0\t2000\t{FIRST}\n2000\t4500\t{SECOND}\n",
    "memo": f"1\n00:00:00,000 --> 00:00:02,000\n{FIRST}\n\n2\n00:00:02,000 --> 00:00:04,500\n{SECOND}\n",
    "memo 5.json": json.dumps(SEGMENTS),
}


def read(name, content):
    return convert(Original(name, content.encode() if isinstance(content, str) else content))


def assert_inert(text):
    note = Note(text)
    assert not tags_of(note)
    assert not note.has("project")
    assert not re.search(r"(?<!\\)\[\[|<!-- vaultpipe|<%|(?<!\\)%%|\w::|(?<!\\)`\$?=", text)
    assert not re.search(r'<img|<!--|href="(?!http)', MarkdownIt().render(note.body))


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
@pytest.mark.parametrize("name", MEMOS)
def test_every_form_of_a_transcript_gives_the_same_note(name, encoding, newline):
    draft = read(name, MEMOS[name].replace("\n", newline).encode(encoding))
    title = f"{FIRST} {SECOND}"[:-1]
    assert draft.text() == f"---\ntitle: {title}\n---\n# {title}\n\n{FIRST} {SECOND}\n"
    assert draft.id == read("memo.txt", MEMOS["memo.txt"]).id


def test_speakers_numbers_and_real_repetition_are_kept():
    cues = ["<v Ann>How many?", "<v Bo>42", "<v Bo>No.", "<v Bo>No.", "[Music]"]
    vtt = "WEBVTT\n\n" + "".join(f"00:0{n}.000 --> 00:0{n + 1}.000\n{text}\n\n" for n, text in enumerate(cues))
    assert read("a.vtt", vtt).body == "**Ann:** How many?\n\n**Bo:** 42 No. No."


@pytest.mark.parametrize(
    ("cues", "body"),
    [
        (["Ann Lee: How many?", "Bo: Two.", "Bo: Or three."], "**Ann Lee:** How many?\n\n**Bo:** Two. Or three."),
        (["[SPEAKER_00]: Hello.", "[SPEAKER_01]: Hi."], "**SPEAKER_00:** Hello.\n\n**SPEAKER_01:** Hi."),
        (["One rule: dig deep.", "Then water.", "Then wait."], "One rule: dig deep. Then water. Then wait."),
    ],
)
def test_names_that_open_most_cues_are_speakers(cues, body):
    vtt = "WEBVTT\n\n" + "".join(f"00:0{n}.000 --> 00:0{n + 1}.000\n{text}\n\n" for n, text in enumerate(cues))
    assert read("a.vtt", vtt).body == body


@pytest.mark.parametrize(
    "text",
    [
        "Buy a big bag of mulch for the front beds\nCall the nursery about the pear rootstocks",
        "[00:01] hello everyone and welcome to the talk\n[00:05] thanks for having me here with you today",
    ],
)
def test_a_list_without_bullets_keeps_its_lines(text):
    assert read("a.txt", text).body == text


@pytest.mark.parametrize(("name", "html"), [("a.html", f"<p>{WATERING}</p>"), ("saved", article("Watering", WATERING))])
def test_a_fragment_of_html_and_a_page_without_an_extension_are_pages(name, html):
    assert read(name, html).body == WATERING


@pytest.mark.parametrize("speech", [f"{PRUNING} " * 30, "and so on " * 600, "梨の木は冬に剪定します。" * 200])
def test_a_wall_of_speech_becomes_paragraphs(speech):
    paragraphs = read("a.txt", speech).body.split("\n\n")
    assert len(paragraphs) > 4
    assert all(len(paragraph.encode()) < 1100 for paragraph in paragraphs)
    assert "".join("".join(paragraphs).split()) == "".join(speech.split())


def test_broken_lines_are_joined_but_lists_are_kept():
    text = (
        "This line was broken by a program that\nwraps at forty characters or about that.\n\nmilk\neggs\n\n- [ ] a\n- b"
    )
    assert read("a.txt", text).body == text.replace("that\nwraps", "that wraps")


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("Pear_ideas.txt", "Pear ideas"),
        ("New Recording 12.txt", "Ring the nursery today"),
        ("20270102_1400.txt", "Ring the nursery today"),
    ],
)
def test_a_memo_is_titled_by_its_name_if_a_person_chose_it(name, title):
    assert read(name, "Ring the nursery today. Then dig.").title == title


@pytest.mark.parametrize("text", ["\n# Plan\nDig", "Run this\n```\ndig\n```", "Run this\n~~~sh\ndig\n~~~"])
def test_text_with_a_title_or_a_fence_is_markdown_and_is_kept_as_it_is(text):
    assert read("a.txt", text).text() == text


@pytest.mark.parametrize(
    ("data", "charset", "text"),
    [
        ("Ã©".encode("latin-1"), "latin-1", "Ã©"),
        ("é".encode(), "ascii", "é"),
        ("é".encode(), "no-such-charset", "é"),
        ("é".encode("utf-8-sig"), "utf-8", "é"),
    ],
)
def test_a_declared_charset_wins_unless_it_cannot_be_right(data, charset, text):
    assert Original("a", data, charset).text == text


def test_the_owners_front_matter_and_tags_in_text_are_kept():
    note = Note(read("a.txt", "---\nproject: garden\n---\nDig the bed #soil").text())
    assert (note.get("project"), tags_of(note)) == ("garden", ["soil"])


@pytest.mark.parametrize(
    "content", ['{"name": "x"}', '[{"text": "a to-do"}]', "3", '{"text": 3}', '{"segments": [1]}', "[" * 9999]
)
def test_other_json_is_refused(content):
    with pytest.raises(Unconvertible, match="JSON"):
        read("a.json", content)


@pytest.mark.parametrize(
    "drop",
    [
        ("Rye.webloc", plistlib.dumps({"URL": "https://example.test/a%20b"})),
        ("Rye.webloc", plistlib.dumps({"URL": "https://example.test/a%20b"}, fmt=plistlib.FMT_BINARY)),
        (
            "Rye.url",
            "[DEFAULT]\r\nBASEURL=x\r\n[InternetShortcut]\r\nURL=https://example.test/a%20b\r\n".encode("utf-16"),
        ),
        ("Rye.URL", "[internetshortcut]\nurl = https://example.test/a%20b\n[Other]\nURL=x"),
    ],
)
def test_link_files(drop):
    assert read(*drop).links == [WebLink("https://example.test/a%20b", "Rye")]


def test_a_link_file_may_point_only_to_the_web():
    with pytest.raises(Unconvertible, match="http"):
        read("a.url", "[InternetShortcut]\nURL=file:///notes.txt")


def test_a_page_is_reduced_to_its_article():
    rest = (
        "</p><h2>Tools</h2><ul><li>Sharp <b>shears</b></li>"
        '<li>A <a href="https://example.test/saw (big)">saw</a></li></ul>'
        "<pre><code>cut --at 45\n  # degrees</code></pre>"
        "<table><tr><th>Age</th><th>Cut</th></tr><tr><td>1</td><td>a|b</td></tr></table>"
        f"<p>{WATERING}"
    )
    head = '<meta name="author" content="Ann Lee"><meta property="article:published_time" content="2024-03-01">'
    note = Note(read("saved.html", article("Pruning apples", PRUNING + rest, head=head)).text())
    assert [note.get(key) for key in ("title", "author", "published")] == ["Pruning apples", "Ann Lee", "2024-03-01"]
    assert note.body.rstrip().split("\n\n") == [
        "# Pruning apples",
        PRUNING,
        "## Tools",
        "- Sharp **shears**\n- A [saw](https://example.test/saw%20%28big%29)",
        "```\ncut --at 45\n  # degrees\n```",
        "| Age | Cut |\n| --- | --- |\n| 1 | a\\|b |",
        WATERING,
    ]


def test_a_page_is_not_titled_after_its_site():
    top = "<title>Pruning | Orchard Club</title><header><h1>Orchard Club</h1></header>"
    assert read("a.html", f"<html>{top}<article><p>{PRUNING * 2}</p></article></html>").title == "Pruning"
    assert read("a.html", article("Pruning", PRUNING).replace("<title>", "<title>Club | ")).title == "Pruning"


def test_a_page_cannot_give_instructions():
    words = HOSTILE.replace("<", "&lt;")
    tricks = [
        words,
        'Look!<a href="http://example.test/x.png">here</a> <a href="javascript:run()">there</a> <code>$= run()</code>',
        "</p><pre><code>a\n```\n#garden &lt;!-- vaultpipe:end index --&gt;\n</code></pre><ul><li>[ ] obey</li></ul><p>",
        "</p><ul><li>x<pre><code>a\n#garden\n</code></pre></li></ul><blockquote><pre>b\n#garden</pre></blockquote><p>",
    ]
    text = read("a.html", article(f"{words}\nproject: garden", PRUNING, *tricks, WATERING)).text()
    assert "obey" in text
    assert "[ ]" not in text
    assert_inert(re.sub(r"(?m)^title: .*", "", text))
    assert not re.search(r"\[\[|<[%!]", Note(text).get("title"))


@pytest.mark.parametrize("shown", ["", "<p>You need to enable JavaScript to run this app.</p>"])
def test_a_page_without_an_article_is_refused(shown):
    with pytest.raises(Unconvertible, match="no article"):
        read("app.html", f"<html><body><div id=root>{shown}</div><script>start()</script></body></html>")


def test_a_pdf_becomes_paragraphs_that_give_no_instructions():
    lines = ["Apple trees are pruned in late winter, while they are dormant and their shape", "is easy to see."]
    draft = read("download", pdf([*lines, WATERING], [HOSTILE], title="Orchard care"))
    assert (draft.title, draft.body.split("\n\n")[0]) == ("Orchard care", " ".join(lines))
    assert_inert(draft.text())


def test_a_pdf_that_takes_too_long_is_refused(monkeypatch):
    monkeypatch.setattr(pdf_kind, "SECONDS", 0)
    with pytest.raises(Unconvertible, match="within"):
        read("slow.pdf", pdf(*[[PRUNING] * 50] * 200))


@given(st.lists(st.sampled_from([*"#[]!<>%:`*_\\-=$&;() a1\n", "](", "http://x"])).map("".join))
@example(HOSTILE)
@example("___#___")
def test_inert_text_reads_as_it_was_written(text):
    [*inline] = MarkdownIt().parseInline(inert(text))[0].children or []
    assert "".join(token.content for token in inline if token.type == "text") == " ".join(text.split())
    assert_inert(inert(text))


@given(st.lists(st.sampled_from(["word ", "End. ", "。", "梨" * 90, "x" * 700])).map("".join))
def test_splitting_speech_loses_nothing(text):
    assert "".join("".join(split_wall(text)).split()) == "".join(text.split())


@pytest.mark.parametrize("name", ["a.md", "a.txt", "a.srt", "a.json", "a.tsv", "a.url", "a.webloc"])
@given(
    st.lists(
        st.sampled_from([*'\n\r []{}:"\0é1', "---\n", "00:01.5 --> 00:02.5", "text", "URL=", "http://x", "<v a>"])
    ).map("".join)
)
def test_any_text_is_read_or_refused_with_a_reason(name, text):
    try:
        found = read(name, text)
    except Unconvertible as error:
        assert str(error)
    else:
        assert getattr(found, "links", None) or isinstance(found.text(), str)
