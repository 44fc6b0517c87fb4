"""turbohtml has no wheel for Intel Macs. Everything but HTML is read there, and HTML waits for it."""

import subprocess
import sys
from email.message import EmailMessage

from pipeline.normalize.kinds import mail
from pipeline.services import extra
from tests.normalize.samples import WATERING, pdf
from tests.servers.web import Reply
from tests.trees import configure

PAGE = f"<title>Beds</title><p>{WATERING}</p>"


def test_the_other_readers_load_without_it():
    readers = "from pipeline.normalize.kinds import fetched, mail, office, pdf, table, writing"
    subprocess.run([sys.executable, "-c", f"import sys; sys.modules['turbohtml'] = None; {readers}"], check=True)


def test_a_saved_page_is_kept_and_filled_in_once_it_is_there(desk, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(extra, "HTML", ("not_installed",))
        desk.run({"beds.html": PAGE})
    assert "turbohtml" in desk.note.get("vp_missing")
    desk.run(later=10)
    assert WATERING[:30] in desk.note.body
    assert not desk.note.get("vp_missing")


def test_a_link_to_a_page_is_kept_and_one_to_a_pdf_is_read(desk, site, monkeypatch):
    monkeypatch.setattr(extra, "HTML", ("not_installed",))
    configure(desk.vault, "[inbox]\nallow_private_addresses = true")
    site.pages["/beds"] = Reply(PAGE.encode())
    site.pages["/quote"] = Reply(pdf(["Twelve square metres"]), headers={"Content-Type": "application/pdf"})
    desk.run({"a.txt": site.url("/beds"), "b.txt": site.url("/quote")})
    assert "Twelve square metres" in desk.note.body
    [kept] = desk.files("Inbox/_needs_review").values()
    assert site.url("/beds").encode() in kept
    assert b"turbohtml" in kept


def test_a_mail_keeps_its_plain_text_and_its_html_as_a_file(monkeypatch):
    monkeypatch.setattr(extra, "HTML", ("not_installed",))
    message = EmailMessage()
    message["Subject"] = "Beds"
    message.set_content("Water them")
    message.add_alternative(PAGE, subtype="html")
    made = mail.converted("beds.eml", bytes(message))
    assert "Water them" in made.body
    assert list(made.files) == ["attachment.html"]
