"""What a note takes in from its files: with a comment, in part, or at a later try."""

import json

import pytest

from pipeline.normalize.comments import Given, drop_with_comment
from pipeline.normalize.kinds import Failed, Lacking, NotYet, Unconvertible, pdf
from pipeline.normalize.kinds.capped import capped
from pipeline.services import extra
from pipeline.text.authorship import writers_words
from pipeline.text.frontmatter import Note
from pipeline.vault import attached, layout
from pipeline.vault.files import Traits
from tests.faults.injection import each_failure
from tests.normalize import samples
from tests.normalize.documents import mail, zipped
from tests.normalize.printing import at, needs_ocr, picture, printed
from tests.normalize.test_containers import CLAUDE
from tests.sample import add_projects, drop, run
from tests.trees import configure, snapshot

QUOTE = samples.pdf(["Twelve square metres of terracotta"])
TABLE = "name,pay\nZygomorph,100\n"
MAIL = mail("See the quote.", files={"quote.pdf": QUOTE, "terms.txt": b"I decided to pay #twice"})


def add(vault, comment, given, project="garden"):
    files = [Given(name, data.encode() if isinstance(data, str) else data, Traits()) for name, data in given.items()]
    drop_with_comment(add_projects(vault), comment, files, project)


def filed(vault):
    [path] = (vault / "Projects/garden").glob("2*.md")
    return path


def failing(monkeypatch, error):
    """PDFs fail until the list that is returned, with an entry for each try, has True in it."""
    read, tries = pdf.read, []

    def reader(original):
        tries.append(False)
        if not any(tries):
            raise error
        return read(original)

    monkeypatch.setattr(pdf, "read", reader)
    return tries


@pytest.mark.parametrize(
    "given",
    [
        {"salary3.csv": TABLE},
        {"pay.eml": mail("Enclosed", files={"salary3.csv": TABLE.encode()})},
        {"pay.txt": "---\nprivate: true\n---\nZygomorph earns 100."},
        {"pay.txt": "---\nprivate: true\n---\n# Pay\n\nZygomorph earns 100."},
    ],
)
def test_a_note_that_takes_in_a_private_file_is_private(vault, cli, given):
    configure(vault, 'private = ["*salary*"]')
    add(vault, "figures to keep", given)
    run(vault)
    note = Note(filed(vault).read_text())
    assert ("Zygomorph" in note.body, note.private) == (True, True)
    assert "earns" not in (found := cli("search", "--keyword", "--json", "zygomorph", code=None).stdout)
    assert "figures" not in found


def test_a_note_that_cannot_be_marked_takes_in_no_private_file(desk):
    configure(desk.vault, 'private = ["*salary*"]')
    add(desk.vault, "figures", {"a.md": "+++\ntitle = 'A'\n+++\nText\n", "salary3.csv": TABLE})
    desk.run()
    assert "Zygomorph" not in desk.note.text


@pytest.mark.parametrize("comment", ["", "The tiler sent this on Monday."])
@pytest.mark.parametrize("is_edited", [False, True])
def test_only_our_own_summary_gives_way(vault, monkeypatch, comment, is_edited):
    tries = failing(monkeypatch, Unconvertible("its model is missing"))
    add(vault, comment, {"q.pdf": QUOTE}) if comment else drop(add_projects(vault), {"garden/q.pdf": QUOTE})
    run(vault)
    path = filed(vault)
    if is_edited:
        path.write_text(path.read_text().replace("---\n", "---\nsummary: Mine\n", 1))
        path.write_text("".join(line for line in path.open() if "summary:" not in line or "Mine" in line))
    tries.append(True)
    monkeypatch.setattr("pipeline.normalize.reading.ability_for", lambda _: "new")
    run(vault)
    note = Note(path.read_text())
    assert ("terracotta" in note.body, note.get("summary")) == (True, "Mine" if is_edited else "")


def test_a_mail_with_a_comment_brings_its_attachments(vault):
    add(vault, "shed quote", {"q2.eml": MAIL})
    run(vault)
    body = Note(filed(vault).read_text()).body
    assert all(part in body for part in ("See the quote", "![[quote.pdf]]", "terracotta", "I decided"))
    assert ("decided" in writers_words(body, is_foreign=False), " #twice" in body) == (False, False)
    assert (vault / "Projects/garden/quote.pdf").read_bytes() == QUOTE
    assert run(vault).events == []


def test_a_mails_attachments_come_once_whatever_fails(desk, tmp_path):
    add(desk.vault, "shed quote", {"q2.eml": mail("See the quote.", files={"terms.txt": b"Pay in May"})})
    for step in each_failure(tmp_path, desk.run, "kill", 2):
        desk.run()
        assert (desk.note.body.count("Pay in May"), desk.inbox["terms.txt"]) == (1, b"Pay in May"), step


def test_a_zip_and_an_export_with_a_comment_are_opened(vault):
    given = {"notes.zip": zipped({"Roses.md": "Prune in March"}), "conversations.json": json.dumps([CLAUDE])}
    add(vault, "my old notes", given)
    run(vault)
    assert {"Roses.md", *given} <= snapshot(vault / "Projects/garden").keys()
    assert (len(list(vault.root.rglob("*heat-pumps*.md"))), snapshot(vault / "Inbox/_incoming")) == (1, {})
    assert not Note(filed(vault).read_text()).has("vp_missing")
    assert run(vault).events == []


@pytest.mark.parametrize("comment", ["old notes #private", "old notes #garden"])
def test_a_zip_is_as_private_as_its_comment(vault, cli, comment):
    configure(vault, 'private = ["Projects/garden"]')
    add(vault, comment, {"notes.zip": zipped({"Roses.md": "Zygomorph"})}, None)
    run(vault)
    assert "Roses" not in cli("search", "--keyword", "--json", "zygomorph", code=None).stdout
    assert "Roses" in cli("search", "--keyword", "--json", "--private", "zygomorph").stdout


def test_a_refused_zip_stays_with_its_comment_which_says_why(desk):
    add(desk.vault, "my old notes", {"notes.zip": zipped({"../a.md": "Text"})})
    desk.run()
    assert desk.note.get("vp_missing") == "notes.zip: it would unpack outside its folder"


@pytest.mark.parametrize(("error", "count"), [(Unconvertible, 1), (Failed, 4), (Lacking, 7)])
def test_how_often_it_is_tried(desk, monkeypatch, error, count):
    tries = failing(monkeypatch, error("no luck"))
    desk.run({"Quote.pdf": QUOTE})
    for _ in range(6):
        desk.run(later=2 * 24 * 60), desk.run(later=1)
    assert (len(tries), len(desk.records)) == (count, count if error is Failed else 1)


@pytest.mark.parametrize("error", [Failed("it crashed"), Lacking("no model"), ImportError()])
def test_a_failure_passes(desk, monkeypatch, error):
    tries = failing(monkeypatch, error)
    add(desk.vault, "tiles", {"Quote.pdf": QUOTE})
    desk.run()
    tries.append(True)
    desk.run(later=181)
    assert ("terracotta" in desk.note.body, desk.note.has("vp_missing")) == (True, False)


@pytest.mark.parametrize("code", ["__import__('not_installed')", "__import__('os')._exit(1)"])
def test_a_reader_that_cannot_run_has_only_failed(code):
    with pytest.raises(Failed):
        capped(eval, code)


@needs_ocr
@pytest.mark.parametrize("comment", ["", "From the landlord"])
def test_a_partly_scanned_pdf_gains_its_other_pages(desk, monkeypatch, comment):
    scans = {1: picture("The rent is 450 a year", size=(600, 800))}
    lease = {"Lease.pdf": printed(at(60, 200, "The lease is enclosed."), at(60, 780, "Scanned"), scans=scans)}
    with monkeypatch.context() as patch:
        patch.setattr(extra, "OCR", ("not_installed",))
        add(desk.vault, comment, lease) if comment else drop(desk.vault, lease)
        desk.run()
        [name] = desk.notes
        assert "1 of its 2 pages" in desk.note.get("vp_missing")
        desk.run({"a.md": "![[Lease.pdf]]"})
    desk.run()
    note = desk.notes[name]
    assert (note.body.count("is enclosed"), note.body.count("rent is 450"), note.has("vp_missing")) == (1, 1, False)


@pytest.mark.parametrize("text", ["Prune in March.", "# Roses\n\nPrune in March."])
def test_text_with_front_matter_is_taken_in(desk, text):
    add(desk.vault, "roses", {"a.txt": f"---\nauthor: Ann\n---\n{text}"})
    desk.run()
    assert desk.note.body.endswith(f"author: Ann\n\n{text}\n")


def test_text_that_does_not_fit_is_said_to_be_missing_and_still_found(vault, cli, monkeypatch):
    monkeypatch.setattr(layout, "MAX_FILE_BYTES", 3000)
    add(vault, "figures to keep. " * 90, {"pay.csv": TABLE + "Somebody,200\n" * 150})
    run(vault)
    assert "past the limit" in Note(filed(vault).read_text()).get("vp_missing")
    assert filed(vault).name in cli("search", "--keyword", "--json", "zygomorph").stdout


def test_a_slow_attachment_does_not_undo_the_one_before(vault, monkeypatch):
    read, names = pdf.read, []

    def slow(original):
        names.append(original.name)
        if names == ["a.pdf", "b.pdf"]:
            raise NotYet("half of it is read")
        return read(original)

    monkeypatch.setattr(pdf, "read", slow)
    given = {"n.md": "![[a.pdf]] ![[b.pdf]]", "a.pdf": QUOTE, "b.pdf": samples.pdf(["Grout"])}
    drop(add_projects(vault), {f"garden/{name}": data for name, data in given.items()})
    run(vault), run(vault), run(vault)
    assert names == ["a.pdf", "b.pdf", "b.pdf"]
    assert list(attached.texts_of(vault, Note(vault.read_text("Projects/garden/n.md")).id)) == ["a.pdf", "b.pdf"]
