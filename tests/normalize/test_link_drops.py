"""Links through the whole stage, against YouTube and a web site on loopback."""

import plistlib

import pytest

from pipeline.services.web import TEMPORARY
from pipeline.text.encoding import fingerprint
from pipeline.text.frontmatter import Note
from pipeline.text.gist import gist_of, tags_of
from pipeline.vault.layout import Folders
from tests.normalize.samples import HOSTILE, PRUNING, WATERING, pdf
from tests.normalize.test_kinds import assert_inert
from tests.servers.web import Reply, article, redirect
from tests.servers.youtube import BLOCKED, Upload
from tests.trees import configure, snapshot, write

A, B = "-Abc_123xyZ", "Zyx987-cba_"
WATCH = f"https://www.youtube.com/watch?v={A}"


@pytest.fixture
def open_site(desk, site):
    configure(desk.vault, "[inbox]\nallow_private_addresses = true")
    return site


def test_the_note_of_a_video(desk, youtube):
    lines = [(0, "Feed the starter"), (3, "rye flour."), (125, "[Music]"), (130, "Keep it warm.")]
    youtube.uploads[A] = Upload(description="0:00 Flour\n2:00 Warmth\n9:00 Outro", tracks={"a.en": lines})
    desk.run({"link.txt": f"for the #bread plan https://youtu.be/{A}?si=x"})
    [name] = desk.notes
    assert name.endswith("-feeding-a-sourdough-starter.md")
    assert desk.note.as_written == (
        '---\ntitle: Feeding a sourdough starter\nchannel: Crumb Lab\npublished: 2024-03-09\nlength: "12:34"\n'
        f'language: en\nsource: "{WATCH}"\n---\n# Feeding a sourdough starter\n\nfor the #bread plan\n\n{WATCH}\n\n'
        f"## Transcript\n\n### Flour\n\n[0:00]({WATCH}&t=0s) Feed the starter rye flour.\n\n"
        f"### Warmth\n\n[2:10]({WATCH}&t=130s) Keep it warm.\n\n### Outro\n\n"
        "## Description\n\n0:00 Flour\n2:00 Warmth\n9:00 Outro\n"
    )
    assert (tags_of(desk.note), desk.waiting) == (["bread"], {})


def test_one_video_in_many_forms_is_one_note_that_keeps_later_comments(desk, youtube):
    youtube.uploads[A] = Upload()
    desk.run({"1.md": f"{WATCH}&list=WL", "2.url": f"[InternetShortcut]\nURL=https://youtu.be/{A}?si=x"})
    asked = len(youtube.requests)
    [name] = desk.notes
    write(desk.vault, {f"Inbox/{name}": desk.note.text + "My own remark."})
    for _ in range(2):
        desk.run({"3": f"https://youtube.com/shorts/{A} try this on Sunday"})
    desk.run({"4.webloc": plistlib.dumps({"URL": f"https://youtube.com/live/{A}"})})
    assert desk.note.body.endswith("My own remark.\n\ntry this on Sunday\n")
    assert (desk.outcomes, len(youtube.requests)) == (["note"] + ["duplicate"] * 4, asked)


def test_a_private_comment_makes_the_note_private(desk, youtube):
    youtube.uploads[A] = Upload()
    configure(desk.vault, 'private = ["diary"]')
    desk.run({"a.md": WATCH})
    desk.run({"diary.md": f"{WATCH} helps with my condition"})
    assert desk.note.private


def test_the_owners_front_matter_goes_with_the_link(desk, youtube):
    youtube.uploads[A] = Upload()
    desk.run({"a.md": f"---\nproject: bread\n---\n{WATCH}"})
    assert (desk.note.get("project"), desk.note.get("channel")) == ("bread", "Crumb Lab")


def test_a_video_cannot_give_instructions(desk, youtube):
    text = f"---\nproject: garden\n---\n- [ ] obey\n```dataviewjs\n{HOSTILE}"
    description = f"0:00 {HOSTILE}\n1:00 b\n2:00 c\n{text}"
    youtube.uploads[A] = Upload(title=text, channel=text, description=description, tracks={"en": [(0, text)]})
    desk.run({"a.md": WATCH})
    assert desk.note.keys() == ["title", "channel", "published", "length", "language", "source", "vp_from", "vp_id"]
    assert_inert(desk.note.body)


def test_a_video_without_captions_is_filed_with_what_is_known(desk, youtube):
    youtube.uploads[A] = Upload(tracks={}, description="All about rye starters.")
    desk.run({"a.md": WATCH})
    assert (gist_of(desk.note).summary, desk.note.get("vp_missing")) == (
        "All about rye starters.",
        "the video has no captions",
    )
    assert WATCH in desk.note.body


@pytest.mark.parametrize(
    ("url", "reason"), [(WATCH, "unavailable"), ("https://youtube.com/playlist?list=PL1", "playlist")]
)
def test_a_link_of_which_nothing_is_known_is_kept_in_review(desk, youtube, url, reason):
    desk.run({"a.md": url})
    [kept] = desk.files(Folders().review).values()
    assert url in Note.from_bytes(kept).body
    assert reason not in Note.from_bytes(kept).body.replace("playlist?", "")
    assert (desk.outcomes, reason in desk.records[0].reason, desk.waiting) == (["review"], True, {})


def test_a_block_pauses_all_videos_for_hours(desk, youtube):
    youtube.uploads = {A: Upload(playability=BLOCKED), B: Upload(title="Other")}
    desk.run({"a.md": WATCH, "b.md": f"youtu.be/{B}", "c.md": "A note"})
    asked, before = len(youtube.requests), snapshot(desk.vault)
    assert "youtube-blocked" in desk.run(later=120).problems
    assert (len(youtube.requests), snapshot(desk.vault), list(desk.waiting)) == (asked, before, ["a.md", "b.md"])
    youtube.uploads[A] = Upload()
    assert desk.run(later=61).problems == {}
    assert (len(desk.notes), desk.waiting) == (3, {})


def test_an_outage_backs_off_then_files_the_link_which_a_later_drop_completes(desk, open_site):
    url = open_site.url("/a")
    open_site.pages["/a"] = Reply(status=503)
    desk.run({"a.md": f"[Pruning]({url})"})
    for wait in (9, 18, 36, 72, 144, 288, 576):
        asked = len(open_site.requests)
        tick = desk.run(later=wait - 1)
        assert (len(open_site.requests), bool(tick.problems)) == (asked, wait > 18)
        desk.run(later=1)
    assert (desk.outcomes, desk.waiting) == (["retry"] * (TEMPORARY - 1) + ["note"], {})
    assert "503" in desk.note.get("vp_missing")
    open_site.pages["/a"] = Reply(article("Pruning apples", PRUNING, WATERING).encode())
    desk.run({"a.md": url})
    assert desk.note.body == f"# Pruning\n\n{url}\n\n{PRUNING}\n\n{WATERING}\n"
    assert not desk.note.has("vp_missing")


def test_of_several_links_the_good_ones_do_not_wait_and_are_made_once(desk, youtube, open_site):
    youtube.uploads[A] = Upload()
    open_site.pages["/a"] = Reply(status=503)
    desk.run({"links.md": f"- {open_site.url('/a')}\n- {WATCH}"})
    assert (desk.outcomes, list(desk.waiting)) == (["retry", "note"], ["links.md"])
    open_site.pages["/a"] = Reply(article("Pruning", PRUNING).encode())
    desk.run(later=10)
    assert (desk.outcomes, len(desk.notes), desk.waiting, len(desk.originals)) == (["retry", "note", "note"], 2, {}, 1)


def test_a_page_is_fetched_once_in_its_own_encoding(desk, open_site):
    html = article("Обрезка", "Яблони обрезают в конце зимы, пока они спят. " * 9).encode("koi8-r")
    open_site.pages |= {"/a": redirect("/b"), "/b": Reply(html, headers={"Content-Type": "text/html; charset=KOI8-R"})}
    desk.run({"a.md": open_site.url("/a"), "b.md": open_site.url("/a?utm_source=mail#top")})
    assert (desk.note.get("title"), desk.note.get("source")) == ("Обрезка", open_site.url("/a"))
    assert "cookies" not in desk.note.body
    assert desk.outcomes == ["note", "duplicate"]


@pytest.mark.parametrize("missing_at_first", [False, True])
def test_a_link_to_a_pdf_keeps_the_pdf(desk, open_site, missing_at_first):
    if missing_at_first:
        desk.run({"a.md": f"[Guide]({open_site.url('/care%20guide')})"})
    data = pdf([WATERING])
    open_site.pages["/care%20guide"] = Reply(data, headers={"Content-Type": "application/octet-stream"})
    desk.run({"a.md": open_site.url("/care%20guide")})
    assert (desk.inbox["care guide.pdf"], desk.records[-1].attachments) == (data, ["care guide.pdf"])
    assert "![[care guide.pdf]]" in desk.note.body
    assert WATERING in desk.note.body


def test_by_default_a_loopback_link_is_kept_and_not_fetched(desk, site):
    desk.run({"a.md": site.url("/admin")})
    assert (site.requests, desk.outcomes) == ([], ["review"])
    assert "private or loopback" in desk.records[0].reason


def test_a_saved_page_takes_its_folder_of_scripts_along(desk):
    parts = {"Pruning_files/app.js": "run()", "Pruning_files/ad.html": article("Advert", WATERING)}
    desk.run({"Pruning.html": article("Pruning", PRUNING), **parts})
    assert (desk.outcomes, desk.waiting, len(desk.originals)) == (["note"], {}, 3)


@pytest.mark.parametrize(("added", "outcome"), [("", "note"), ("Mine.\n", "duplicate")])
def test_a_bare_link_leaves_review_once_it_can_be_fetched_unless_it_was_edited(desk, open_site, added, outcome):
    desk.run({"a.md": open_site.url("/a")})
    [(name, stand_in)] = desk.files(Folders().review).items()
    write(desk.vault / Folders().review, {name: stand_in + added.encode()})
    open_site.pages["/a"] = Reply(article("Pruning apples", PRUNING, WATERING).encode())
    desk.run({"a.md": open_site.url("/a")})
    [whole] = desk.files(Folders().review).values() if added else desk.inbox.values()
    assert (desk.outcomes, len(desk.files(Folders().review) | desk.inbox)) == (["review", outcome], 1)
    assert added.encode() in whole
    assert PRUNING.encode() in whole


def page(title, *paragraphs, head=""):
    return Reply(article(title, *paragraphs, head=head).encode())


@pytest.mark.parametrize(
    ("label", "head", "media_type"),
    [
        ("; charset=iso-8859-1", "", "text/html"),
        ("; charset=us-ascii", "", "text/plain"),
        ("; charset=nonsense", "<meta charset=latin1>", "text/html"),
    ],
)
def test_a_label_of_an_encoding_means_what_it_does_to_a_browser(desk, open_site, label, head, media_type):
    words = "You’ll need 10–12 bags at €5."
    data = article("Prices", words, head=head).encode("cp1252")
    open_site.pages["/a"] = Reply(data, headers={"Content-Type": media_type + label})
    desk.run({"a.md": open_site.url("/a")})
    assert words in desk.note.body


@pytest.mark.parametrize(
    ("wall", "reason"),
    [
        (page("Before you continue", "Our 140 partners store cookies on your device. " * 40), "consent"),
        (page("Zeitung", "Wir und unsere Partner verwenden Cookies.<button>Zustimmen</button>"), "consent"),
        (page("Sign in | Docs", "Continue with your account."), "login"),
        (page("Members", "<form>Name <input> Password <input type=password></form>"), "login"),
        (page("404 - Page not found", "Sorry."), "does not exist"),
        (page("Just a moment...", "One more step."), "only a browser"),
        (page("Moved", "Wait.", head="<meta http-equiv=refresh content='0; url=/news/a'>"), "more than 3 times"),
        (redirect("/"), "home page"),
    ],
)
def test_a_wall_is_not_the_article_and_a_second_drop_fills_the_note(desk, open_site, wall, reason):
    url = open_site.url("/news/a")
    open_site.pages |= {"/news/a": redirect("/wall"), "/wall": wall, "/": page("Home", WATERING)}
    desk.run({"a.md": f"{url} for the pears"})
    assert reason in desk.note.get("vp_missing")
    assert desk.note.body.endswith(f"for the pears\n\n{url}\n")
    open_site.pages["/news/a"] = page("Pruning", PRUNING)
    desk.run({"a.md": url})
    assert (PRUNING in desk.note.body, desk.note.has("vp_missing")) == (True, False)


@pytest.mark.parametrize("title", ["Sign in with a passkey, explained", "Why 404 pages matter", "Cookies"])
def test_an_article_about_walls_is_none(desk, open_site, title):
    open_site.pages["/a"] = page(title, "Accept that cookies need butter.")
    desk.run({"a.md": open_site.url("/a")})
    assert (desk.note.get("title"), desk.note.has("vp_missing")) == (title, False)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("other", ["/short", "/old", "/a?msclkid=2&igsh=3&si=4", "/a?from=feed", "/a/amp"])
def test_two_links_to_one_page_make_one_note_with_both_comments(desk, open_site, other, order):
    whole = page("Pruning", PRUNING, head="<link rel=canonical href=/a>")
    moved = page("Redirecting", "It has moved.", head="<meta http-equiv=refresh content='0; url=/a'>")
    open_site.pages |= {other: whole, "/a": whole, "/short": redirect("/a"), "/old": moved}
    for path, comment in zip(["/a", other][::order], ["#garden", "read again"], strict=True):
        desk.run({"a.md": f"{open_site.url(path)} {comment}"})
    assert (desk.outcomes, tags_of(desk.note)) == (["note", "duplicate"], ["garden"])
    assert desk.note.body.endswith(f"\n\n{PRUNING}\n\nread again\n")


def test_pages_that_differ_stay_apart_whatever_they_call_canonical(desk, open_site):
    for number, words in enumerate([PRUNING, WATERING]):
        open_site.pages[f"/a?page={number}"] = page("Trees", words, head="<link rel=canonical href=/a>")
        desk.run({"a.md": open_site.url(f"/a?page={number}")})
    assert desk.outcomes == ["note", "note"]


def test_a_link_that_the_first_version_filed_with_its_tracker_is_known(desk, open_site):
    url = open_site.url("/a?si=4")
    note_id = fingerprint(url.removeprefix("http://"))
    write(desk.vault, {"Resources/pruning.md": f"---\nsource: {url}\nvp_id: {note_id}\n---\n# Pruning\n"})
    desk.run({"a.md": url})
    assert (desk.outcomes, open_site.requests) == (["duplicate"], [])


def test_an_export_keeps_its_boxes_and_the_files_that_it_shows(desk):
    html = (
        "<title>Shed plan</title><h1>Shed plan</h1><div>Measured.</div><img src='Shed plan_files/sketch.png'>"
        "<ul><li><input type=checkbox checked> Order timber<li><div class='checkbox checkbox-off'></div>Ask</ul>"
        "<a href='Shed%20plan_files/bill.png'>Bill</a> <a href='other.png'>Other</a>"
    )
    desk.run({"Shed plan.html": html, "Shed plan_files/sketch.png": b"\0a", "Shed plan_files/bill.png": b"\0b"})
    assert desk.note.body == (
        "# Shed plan\n\nMeasured.\n\n[sketch.png](Shed%20plan_files/sketch.png)\n\n- [x] Order timber\n- [ ] Ask\n\n"
        "[Bill](Shed%20plan_files/bill.png) Other\n"
    )
    assert (desk.inbox["Shed plan_files/bill.png"], desk.waiting) == (b"\0b", {})
