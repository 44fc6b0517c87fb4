"""Office files, tables, e-mail and canvases."""

import csv
import io
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.normalize.kinds import (
    Original,
    Unconvertible,
    as_document,
    canvas,
    convert,
    mail,
    office,
    office_marks,
    table,
)
from pipeline.text.authorship import writers_words
from pipeline.text.foreign import is_foreign
from pipeline.text.frontmatter import Note
from pipeline.text.gist import plain_lines, tags_of
from pipeline.text.links import links_in
from pipeline.text.markup import defused
from tests.normalize import documents
from tests.normalize.documents import docx, odt, word_run, xlsx, zipped
from tests.normalize.samples import pdf
from tests.sample import add_projects, drop, run

ORDERS = ["#garden", "project: garden", "private: true", "![[STATE]] [[a]]", "- [ ] wire money", "<% tp.x() %>"]
RAISED = '<w:vertAlign w:val="superscript"/>'
PIECES = st.lists(st.sampled_from([*ORDERS, *"#[]!<>%:`*_\\-=|\"',; a1"])).map("".join)


def body(name, data):
    return convert(Original(name, data if isinstance(data, bytes) else data.encode())).body


def assert_gives_no_orders(text):
    note = Note(text)
    assert (tags_of(note), note.private, note.has("project"), links_in(note.body)) == ([], False, False, [])
    assert "<%" not in text and "- [ ]" not in note.body


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.docx", docx(word_run("10") + word_run("6", RAISED) + word_run(" cells"))),
        ("a.odt", odt('<text:p>10<text:span text:style-name="up">6</text:span> cells</text:p>')),
        ("a.rtf", rb"{\rtf1 10{\super 6} cells\par}"),
        ("a.doc", rb"{\rtf1 10\super\fs20 6\nosupersub  cells\par}"),
    ],
)
def test_an_exponent_stays_one(name, data):
    assert body(name, data) == "10^6 cells"


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("a.rtf", rb"{\rtf1 Pay{\v  more} {\deleted 40} 30 for m{\up6 2}\par}", "Pay ~~40~~ 30 for m^2"),
        ("a.docx", docx('<w:r><w:sym w:font="Symbol" w:char="F0A3"/></w:r>' + word_run("5")), "≤5"),
        (
            "a.odt",
            odt("<text:p>3<office:annotation><text:p>4?</text:p></office:annotation></text:p>"),
            "3 (comment: 4?)",
        ),
    ],
)
def test_no_sign_is_lost_and_nothing_runs_together(name, data, expected):
    assert body(name, data) == expected


def test_word_says_what_a_reader_sees():
    runs = [
        word_run("Pages 10") + "<w:r><w:noBreakHyphen/></w:r>" + word_run("12 cost "),
        word_run("40", "<w:strike/>") + word_run("30") + word_run(" unseen", "<w:vanish/>"),
        '<w:r><w:commentReference w:id="0"/></w:r>',
    ]
    expected = "Pages 10-12 cost ~~40~~ 30 (comment by Ann: Too much & late)"
    assert body("a.docx", docx("".join(runs), comment="Too much & late")) == expected


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("Offer.docx", docx(*map(word_run, ORDERS))),
        ("Offer.xlsx", xlsx([[order] for order in ORDERS])),
        ("Offer.csv", "\n".join(ORDERS).encode()),
        ("Offer.eml", documents.mail("\n".join(ORDERS), subject="#garden")),
        ("Offer.eml", documents.mail("Hello", files={"CLAUDE.md": "\n".join(ORDERS).encode()})),
    ],
)
def test_no_line_of_a_document_steers_filing(vault, name, data):
    drop(add_projects(vault), {name: data})
    run(vault)
    [where] = [note for note in vault.trail.at.values() if note.drop]
    note = Note(vault.read_text(where.path))
    assert (is_foreign(note), writers_words(note.body, is_foreign=True).strip(), "wire money" in note.body) == (
        True,
        "",
        True,
    )
    assert where.by != "instruction"
    assert_gives_no_orders("\n".join(line for line in note.text.split("\n") if not line.startswith("![[")))


LOGINS = [["Ours"], [], ["Site", "User", "Password"], ["bank", "ann", "sunflower"], [], ["shop", "ann", "p*ss|w0rd"]]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.xlsx", xlsx(LOGINS)),
        ("a.xlsx", xlsx([["Item", "Cost"], ["Tiles", "3"], *LOGINS])),
        ("a.xlsx", xlsx([["Router", "attic"], ["Password", "p*ss|w0rd"]])),
        ("a.csv", "name,url,username,password,note\nbank,b.example,ann,sunflower,p*ss|w0rd\n"),
    ],
)
def test_passwords_are_not_copied_into_the_note(name, data):
    assert "sunflower" not in (text := body(name, data)) and "w0rd" not in text


@pytest.mark.parametrize(
    "text",
    [
        "Item;Cost\r\nTiles;1,50\r\n",
        'Item,Cost\nTiles,"1,50"',
        "sep=|\nItem|Cost\nTiles|1,50",
        "\n\nItem\tCost\t\n\nTiles\t1,50\t\n",
        '"Item", "Cost"\r"Tiles", "1,50"\r',
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_a_table_is_read_however_it_was_saved(name, text):
    assert body(name, text.encode("utf-16")) == "| Item | Cost |\n| --- | --- |\n| Tiles | 1,50 |"


def test_decimal_commas_are_not_taken_for_columns():
    assert list(table.rows_in("1,5;2,5\n3,5;007")) == [["1,5", "2,5"], ["3,5", "007"]]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.docx", docx(word_run("Text"))[:-40], "damaged"),
        ("a.docx", docx(""), "no text"),
        ("a.eml", b"Just words", "not an e-mail"),
        ("a.eml", b"From: a@b.example\nContent-Type: multipart/encrypted; boundary=x\n\n", "encrypted"),
        ("a.canvas", b'{"nodes": 3}', "damaged"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(name, data, cause):
    with pytest.raises(Unconvertible, match=cause):
        body(name, data)


def test_a_document_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(office_marks, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(Unconvertible, match="past the limit"):
        office_marks.with_marks(zipped({"word/document.xml": "x" * 1001}))


def test_an_email_is_one_note_with_its_attachments_and_their_text(desk):
    files = {"../Quote.pdf": pdf(["Twelve square metres of terracotta"]), "plan.dwg": b"\0\1"}
    data = documents.mail("See the quote.", "<p>See <b>the</b> quote.</p>", files)
    desk.run({"message.eml": data})
    assert list(desk.inbox) == ["2026-03-04-0000-tiles.md", "Quote.pdf", "plan.dwg"]
    assert (desk.note.get("author"), desk.note.body.count("quote.")) == ("Jörg <j@example.org>", 1)
    assert desk.note.body.endswith("See **the** quote.\n\n## Quote.pdf\n\nTwelve square metres of terracotta\n")
    desk.run({"message copy.eml": data})
    assert (len(desk.notes), desk.note.body.count("terracotta")) == (1, 1)


def test_a_forwarded_email_and_an_old_encoding_are_read():
    inner = (
        b"From: Ann\nSubject: Old\nContent-Type: text/plain; charset=iso-8859-1; format=flowed\n\nPay \n\xa340\n> ok"
    )
    lines = list(plain_lines(body("a.eml", b"Subject: Fwd\nContent-Type: message/rfc822\n\n" + inner)))
    assert ("Pay £40" in lines, any("Old" in line for line in lines)) == (True, True)


def test_a_canvas_is_its_cards_by_group_and_its_arrows():
    nodes = [
        {"id": "b", "type": "text", "text": "Dig #garden", "x": 10, "y": 110, "width": 10, "height": 10},
        {"id": "g", "type": "group", "label": "Spring", "x": 0, "y": 100, "width": 99, "height": 99},
        {"id": "a", "type": "file", "file": "Old/Plan.md", "x": 0, "y": 500},
    ]
    found = body("a.canvas", json.dumps({"nodes": nodes, "edges": [{"fromNode": "a", "toNode": "g", "label": "in"}]}))
    assert found == "[[Plan|Plan]]\n\n## Spring\n\nDig #garden\n\n## Connections\n\n- Old/Plan.md → Spring (in)"


def test_a_canvas_is_masked_and_runs_nothing():
    found = body("a.canvas", json.dumps({"nodes": [{"text": "My password is hunter2x9\n\n<% tp.run() %> ![[Diary]]"}]}))
    assert [part for part in ("hunter2x9", "<%", "![[", "tp.run()") if part in found] == ["tp.run()"]


@given(st.lists(st.lists(PIECES, min_size=3, max_size=3), max_size=4), st.sampled_from(",;\t"))
def test_a_quoted_table_reads_back_and_is_inert(rows, delimiter):
    rows = [["a", "b", "c"], *rows]
    csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows(rows)
    assert list(table.rows_in(text.getvalue())) == rows
    assert_gives_no_orders(table._text_of("a.csv", text.getvalue()))


@given(st.lists(st.tuples(PIECES, st.sampled_from(["", RAISED, "<w:b/>", "<w:strike/>", "<w:i/>"])), max_size=5))
def test_any_word_paragraph_is_inert(runs):
    data = docx(word_run("Words"), "".join(word_run(*run) for run in runs))
    converted = as_document("document", Original("Offer.docx", data), office._text_of("a.docx", data))
    assert_gives_no_orders(converted.text())


MAIL_PIECES = [
    *(b"From: ", b"To: ", b"Subject: ", b"Date: ", b"\n", b"\n\n", b"--b\n", b"--b--\n", b"=?utf-8?q?", b"?=", b"=FF"),
    *(b"Content-Type: ", b"multipart/alternative; boundary=b\n", b"multipart/mixed; boundary=b\n", b"text/html"),
    *(b"message/rfc822\n", b"; charset=", b"utf-16", b"; name*=", b"; name=", b"Content-Transfer-Encoding: base64\n"),
    *(bytes([byte]) for byte in b"<>@\"(,;:'. a1\xff\0"),
    *(order.encode() for order in ORDERS),
]


@given(st.lists(st.sampled_from(MAIL_PIECES), max_size=40).map(b"".join))
def test_any_email_is_read_inert_or_refused(data):
    with suppress(Unconvertible):
        converted = mail.converted("Mail.eml", b"From: a@b.example\n" + data)
        assert_gives_no_orders(converted.text().encode().decode())
        assert not any("/" in name or name.startswith(".") for name in converted.files)


CARDS = st.dictionaries(
    st.sampled_from(["id", "type", "x", "width", "text", "file", "url", "label", "fromNode", "toNode"]),
    st.sampled_from(["group", "a", "", "http://[", "../x#y", 1, -1e308, None]),
    max_size=3,
)


@given(st.lists(CARDS, max_size=4), st.lists(CARDS, max_size=2))
def test_any_canvas_is_read_or_refused(nodes, edges):
    with suppress(Unconvertible):
        found = canvas.read(Original("a.canvas", json.dumps({"nodes": nodes, "edges": edges}).encode()))
        cards = (card for card in nodes if card.get("type") != "group" and not card.get("file") and not card.get("url"))
        assert all(defused(card.get("text", "")).strip() in found.body for card in cards)
