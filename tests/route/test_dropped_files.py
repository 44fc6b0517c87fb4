"""A dropped file and the note that was made of it are one thing to a person."""

import json
from email.message import EmailMessage

import pytest

from pipeline.vault.catalog import Catalog
from tests.normalize.samples import pdf
from tests.sample import add_projects, drop, paths_with, run
from tests.trees import configure

QUOTE = pdf(["Twelve square metres of terracotta"])


def mail():
    message = EmailMessage()
    message["From"], message["Subject"] = "ann@example.org", "Our offer"
    message.set_content("See the files.")
    message.add_attachment(QUOTE, "application", "pdf", filename="quote.pdf")
    message.add_attachment(b"\0\1", "application", "octet-stream", filename="plan.dwg")
    return message.as_bytes()


def history(cli, name):
    return [step["what"] for step in json.loads(cli("why", "--json", name).stdout)["history"]]


@pytest.mark.parametrize("typed", ["Zygomorph.dwg", "Inbox/_needs_review/Zygomorph.dwg", "zygomorph"])
def test_naming_the_file_moves_its_note_too(vault, cli, typed):
    drop(add_projects(vault), {"Zygomorph.dwg": b"\0\1"})
    run(vault)
    assert history(cli, typed)[0] == "Inbox/_incoming/Zygomorph.dwg became a note: .dwg files cannot be read"
    cli("move", typed, "garden")
    assert [file.parent.name for file in vault.root.rglob("*ygomorph.[dm][wd]*") if "_archive" not in file.parts] == [
        "garden",
        "garden",
    ]


def test_two_drops_of_one_name_are_told_apart(vault, cli):
    for data in (b"\0\1", b"\0\2"):
        drop(vault, {"plan.dwg": data})
        run(vault)
    assert "could be any of these" in cli("move", "plan.dwg", "ideas", code=1).stderr


def test_a_file_in_a_written_note_has_its_history_but_does_not_move_it(vault, cli):
    drop(add_projects(vault), {"garden/diary.md": "Dug all day.\n\n![[plan.dwg]]", "garden/plan.dwg": b"\0\1"})
    run(vault)
    assert history(cli, "plan.dwg") == history(cli, "diary.md") != []
    cli("move", "plan.dwg", "ideas")
    assert (vault / "Projects/garden/diary.md").exists()


def test_reading_an_attachment_is_no_change_to_the_mail(vault, cli):
    drop(add_projects(vault), {"garden/offer.eml": mail()})
    run(vault)
    assert history(cli, "offer.eml")[1:3] == [
        "quote.pdf was read",
        "plan.dwg could not be read: .dwg files cannot be read",
    ]


def test_a_note_that_was_filled_in_is_filed_in_the_same_run(vault, cli, home):
    (home / "quote.pdf").write_bytes(QUOTE)
    drop(add_projects(vault), {"garden/offer.eml": mail()})
    cli("add", "--project", "garden", "tiler", "quote.pdf")
    configure(vault, "[inbox]\nsettle_seconds = 0")
    run(vault, settle=None)
    assert [path.rpartition("/")[0] for path in paths_with(vault, "Twelve square") if path.endswith(".md")] == [
        "Projects/garden"
    ] * 2


def test_a_note_that_is_edited_after_it_was_filled_in_waits(vault):
    drop(add_projects(vault), {"garden/offer.eml": mail()})
    run(vault, "normalize")
    [file] = (vault / "Inbox").glob("*offer.md")
    file.write_text(file.read_text() + "Ask about")
    assert "it was edited a moment ago" in [event.detail for event in run(vault, settle=None).events]
    assert file.exists()


def test_the_note_of_a_password_export_shows_all_but_the_passwords(vault):
    rows = "name,url,username,password,note\nbank,b.example,jo,Zq8vLp2wRt7,expires March\n"
    rows += "library,l.example,jo3,,no login"
    drop(add_projects(vault), {"garden/vault export.csv": rows})
    run(vault)
    [note] = (vault / "Projects/garden").glob("*export.md")
    assert note.read_text().endswith(
        "| bank | b.example | jo | «redacted» | expires March |\n| library | l.example | jo3 |  | no login |\n"
    )
    assert paths_with(vault, "Zq8vLp2wRt7") == ["Projects/garden/vault export.csv"]


@pytest.mark.parametrize(
    ("name", "data", "is_private"),
    [
        ("a.eml", "From: a@example.org\nSubject: Join #private on Slack\n\ndingo", False),
        ("a.eml", 'From: "The #Privat club" <a@example.org>\nSubject: News\n\ndingo', False),
        ("a.html", "<html><title>Using (#private) fields</title><body><p>A dingo has fields.</p>", False),
        ("scan0001.pdf", pdf(["The #private dingo channel is open"]), False),
        ("Budget #private.pdf", pdf(["One dingo, twelve pounds"]), True),
        ("a.md", "---\ntitle: My #private dingo\n---\nWords", True),
        ("a.txt", "My #private dingo", True),
    ],
    ids=range(7),
)
def test_only_a_title_of_ones_own_makes_a_note_private(vault, name, data, is_private):
    drop(add_projects(vault), {f"garden/{name}": data})
    run(vault)
    with Catalog(vault) as catalog:
        [path] = [path for path in paths_with(vault, "dingo") if path.endswith(".md")]
        assert catalog.is_private(path) == is_private
