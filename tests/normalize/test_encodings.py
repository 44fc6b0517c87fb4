"""The right text, or review with the cause. A person's own file is never re-encoded."""

import codecs
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pipeline.interfaces.cli import review_commands
from pipeline.text.encoding import Guess, decode, guess_encoding
from pipeline.text.frontmatter import Note
from pipeline.text.splice import spliced
from tests.sample import add_projects, drop, run
from tests.trees import configure, snapshot, write

RUSSIAN = "Мы решили починить забор в саду до начала лета. Сосед одолжит лопату, а его сестра привезёт доски.\n"
GERMAN = "Wir müssen den Zaun früh im März prüfen, weil die Tür schief hängt und größere Schäden drohen.\n" * 3
CHINESE = "我们决定在夏天之前修好花园的篱笆。邻居会借给我们铲子，他的姐姐会把木板送过来。\n"
JAPANESE = "夏が来る前に庭の柵を直すことにしました。隣の人がシャベルを貸してくれるそうです。\n"
ENGLISH = (
    "We met the builder on Tuesday and walked the whole boundary together. The north fence is rotten along the bottom "
    "and two of the posts have snapped at ground level. He thinks the gate can be saved if we replace the hinges and "
    "plane the edge. Work could start in March if the weather holds, and should take about four days with two people."
)
DOUBTFUL = [
    (b"Pay \xa340", "Pay £40"),
    ("Price: 30 €".encode()[:-1], "Price: 30 \ufffd"),
    (b"It\x92s 30 \x80", "It’s 30 €"),
    ("Café déjà vu".encode() + b"\x92 ok", "Café déjà vu\ufffd ok"),
    (codecs.BOM_UTF8 + RUSSIAN.encode() + b"\xff", f"{RUSSIAN}\ufffd"),
    (("It’s " + "plain and so on, " * 30).encode() + b"\x92", "It’s " + "plain and so on, " * 30 + "\ufffd"),
]


@pytest.mark.parametrize(("data", "text"), DOUBTFUL)
@pytest.mark.parametrize("name", ["a.md", "a.txt"])
def test_a_doubtful_drop_waits_in_review_until_its_reading_is_accepted(vault, cli, name, data, text):
    drop(add_projects(vault), {f"garden/{name}": data})
    (vault / f"Inbox/_incoming/garden/{name}").chmod(0o600)
    run(vault)
    [doubt] = json.loads(cli("review", "--json").stdout)["notes"]
    assert ("encoding is uncertain" in doubt["reason"], text[:7] in doubt["reading"]) == (True, True)
    cli("review", "--accept", doubt["path"])
    run(vault)
    [note] = (vault / note.path for note in vault.trail.at.values() if note.drop)
    assert (note.parent.name, note.stat().st_mode & 0o777) == ("garden", 0o600)
    assert text.split() == note.read_text().split()[-len(text.split()) :]
    assert data in snapshot(vault / "Inbox/_archive").values()
    assert snapshot(vault / "Inbox/_needs_review") == {}
    assert [fate["outcome"] for fate in json.loads(cli("status", "--json").stdout)["drops"]] == ["filed"]


@pytest.mark.parametrize(("between", "shown"), [("", " "), ("Left out\n", " … ")])
def test_the_best_reading_has_an_ellipsis_only_where_it_is_cut(vault, cli, between, shown):
    drop(vault, {"a.md": f"It costs £400.\n{between}".encode() + b"a\xa0b\n"})
    run(vault)
    assert json.loads(cli("review", "--json").stdout)["notes"][0]["reading"] == f"It costs £400.{shown}a\ufffdb"


@pytest.mark.parametrize("gap", [" ", "\n\n"])
@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        *(("Use ½ bag.", "cp1252"), ("Total £40 at the café.", "mac_roman"), ("Ask Иван.", "cp1251")),
        *(("Ask Michał Wałęsa in Łódź.", "cp1250"), ("Ask Jiří Dvořák.", "cp1250"), ("Ask Ayşe Yılmaz.", "cp1254")),
    ],
)
def test_plain_prose_makes_no_wrong_guess_certain(gap, words, encoding):
    data = (ENGLISH + gap + words).encode(encoding)
    assert not guess_encoding(data).is_certain or decode(data).endswith(words)


@pytest.mark.parametrize("stray", [b"don\x92t, won\x92t", "€".encode()[:-1], "café £40 “so” naïve".encode("cp1252")])
def test_utf_8_with_stray_bytes_is_read_as_that_and_doubted(stray):
    assert guess_encoding(f"{ENGLISH}\nIt’s done.\n".encode() + stray) == Guess("utf-8", is_certain=False)


def test_its_picture_follows_however_late_it_is_accepted(desk, cli):
    desk.run({"a.md": b"Pay \xa340 ![](img/x.png)", "img/x.png": "picture"})
    cli("review", "--accept", "a.md")
    desk.run(later=7 * 24 * 60)
    assert (list(desk.inbox), desk.files("Inbox/_needs_review")) == (["a.md", "img/x.png"], {})


def test_one_key_accepts_it_and_nothing_else_can_be_accepted(vault, cli, monkeypatch):
    drop(vault, {"a.md": b"Pay \xa340", "b.md": bytes(range(256)) * 9})
    run(vault)
    assert "not a file that waits" in cli("review", "--accept", "b.md", code=1).stderr
    monkeypatch.setattr(review_commands, "has_terminal", lambda: True)
    assert "Best reading Pay £40" in cli("review", stdin="aq").stdout
    assert snapshot(vault / "Inbox/_incoming") == {"a.md": "Pay £40".encode()}


@pytest.mark.parametrize("name", ["diary/a.md", "diary/a.txt", "garden/a.md", "garden/a.txt"])
def test_a_private_drops_reading_is_not_shown_to_others_and_it_stays_private(vault, cli, name):
    configure(add_projects(vault), 'private = ["diary", "Projects/garden"]')
    drop(vault, {name: b"Zygomorph \xa340"})
    run(vault)
    assert "Zygomorph" not in cli("review").stdout + cli("search", "--keyword", "zygomorph", code=None).stdout
    cli("review", "--accept", name.partition("/")[2])
    run(vault)
    assert "40" not in cli("search", "--keyword", "zygomorph", code=None).stdout
    assert "£40" in cli("search", "--keyword", "--private", "zygomorph").stdout


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((RUSSIAN * 2, "cp1251"), (RUSSIAN, "koi8-r"), (GERMAN, "cp1252"), (CHINESE, "gbk"), (JAPANESE, "shift_jis")),
        *(("Pay £40", "utf-16"), (RUSSIAN, "utf-16-be")),
    ],
)
def test_a_certain_drop_becomes_utf_8_and_a_typed_note_keeps_its_bytes(vault, text, encoding):
    drop(add_projects(vault), {"garden/dropped.md": text.encode(encoding)})
    typed = f"#garden\n{text}".encode(encoding)
    write(vault, {"Inbox/typed.md": typed})
    run(vault)
    assert Note((vault / "Projects/garden/dropped.md").read_text()).body == text
    filed = (vault / "Projects/garden/typed.md").read_bytes()
    assert filed.endswith(typed.removeprefix(codecs.BOM_UTF16))
    assert text[:6] in Note.from_bytes(filed).get("summary")


@pytest.mark.parametrize("own", [b"Pay \xa340\r\n", "Café".encode() + b"\x81\xff\n", "\ufeffé\n".encode("utf-16-be")])
def test_a_persons_index_keeps_its_bytes_and_its_links_work(vault, cli, own):
    write(add_projects(vault), {"Projects/garden/INDEX.md": own, "Projects/garden/Груши.md": "Prune → March"})
    run(vault)
    index = (vault / "Projects/garden/INDEX.md").read_bytes()
    assert index.startswith(own)
    assert index[len(own) :].isascii() or "Груши" in index.decode("utf-16")
    assert json.loads(cli("check", "--json").stdout)["findings"] == []
    run(vault)
    assert (vault / "Projects/garden/INDEX.md").read_bytes() == index


@given(st.binary(min_size=1).map(lambda data: b"Mine " + data.replace(b"\0", b"")), st.text(min_size=1))
def test_whatever_a_file_holds_stays_and_an_added_field_reads_back(data, summary):
    fields = {"summary": f"¡{summary}!", "themes": ["é", "梨"]}
    result = spliced(data, Note.from_bytes(data).with_fields(fields))
    assert result.endswith(data)
    assert yaml.safe_load(decode(result)[3:].partition("vp_added")[0]) == fields
