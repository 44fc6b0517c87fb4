"""Telegram as an inbox, through whole ticks."""

import pytest

from pipeline.run import run_tick
from pipeline.telegram.account import receive
from pipeline.telegram.commands import HELP
from pipeline.vault.records import Block
from pipeline.vault.tick import Tick
from tests.servers.telegram import DOWNLOAD_LIMIT, OWNER, STRANGER, TOKEN, Refusal
from tests.telegram.events import doubt
from tests.trees import configure, snapshot, write

BEANS = "---\nproject: garden\n---\n# Beans\nSow the runner beans in May."


@pytest.fixture(autouse=True)
def inbox(vault, set_up, monkeypatch):
    monkeypatch.setattr("pipeline.services.embeddings._downloaded", lambda: None)
    monkeypatch.setattr("pipeline.services.embeddings._download", lambda: None)
    write(vault, {"Projects/garden/STATE.md": "## Focus\nVegetables", "Projects/shop/STATE.md": "## Focus\nBicycles"})
    set_up(inbox=True)


@pytest.fixture
def run(vault, server):
    """A whole tick. Returns the messages that it sent."""

    def whole_tick(tick=None):
        before, tick = len(server.sent), tick or Tick(settle=0)
        assert run_tick(vault, tick) == [], tick.errors
        return server.sent[before:]

    return whole_tick


@pytest.fixture
def fetch(vault, catalog):
    """Only the receive step. Returns the drops that wait."""

    def step(tick=None):
        receive(catalog, tick or Tick())
        return snapshot(vault / "Inbox/_incoming")

    return step


def test_a_message_is_filed_and_answered_with_where_it_went(vault, server, run):
    message = server.say(BEANS)
    [answer] = run()
    assert len(list((vault / "Projects/garden").glob("*beans.md"))) == 1
    assert (answer["text"], answer["reply_to"]) == ("Filed in Projects/garden: Beans", message["message_id"])
    assert (server.pending, run()) == ([], [])
    server.say(BEANS)
    assert run()[0]["text"] == "I had this already.\nFiled in Projects/garden: Beans"


def test_a_scheduled_tick_files_what_it_received(vault, server, run):
    configure(vault, "[inbox]\nsettle_seconds = 0.3")
    server.say(BEANS)
    assert run(Tick(manual=False))[0]["text"].startswith("Filed in Projects/garden")


def test_a_drop_that_has_to_wait_is_acknowledged_once_and_answered_later(server, fetch, tell, run):
    server.say(BEANS)
    fetch()
    assert (tell(), tell()) == (["Saved. I will say where it goes."], [])
    assert run()[0]["text"].startswith("Filed in")


def test_a_doubtful_drop_is_asked_about_once_and_a_reply_settles_it(vault, server, run):
    server.say("Whisk four eggs with sugar, then bake.")
    [question] = run()
    assert "Needs review" in question["text"]
    server.say("gardn", reply_to=question)
    [puzzled] = run()
    assert "moved nothing" in puzzled["text"] and "garden, shop" in puzzled["text"]
    server.say("Garden", reply_to=puzzled)
    [answer] = run()
    [note] = [note for note in vault.trail.at.values() if note.drop]
    assert (note.by, note.path.rpartition("/")[0]) == ("correction", "Projects/garden")
    assert answer["text"].startswith("Filed in Projects/garden") and (vault / note.path).exists()


def test_a_list_is_settled_by_number(vault, server, run):
    write(vault, {f"Inbox/_incoming/{name}.md": f"All about {name}." for name in ("quasars", "tax", "violins")})
    [question] = run()
    assert "3. violins" in question["text"]
    (vault / "Inbox/_needs_review/tax.md").unlink()
    server.say("1 ideas\n2, 3 shop", reply_to=question)
    assert "deleted" in run()[0]["text"]
    assert (vault / "Ideas/quasars.md").exists() and (vault / "Projects/shop/violins.md").exists()


def test_a_file_that_makes_no_note_is_asked_about_and_can_be_filed(vault, server, run):
    write(vault, {"Inbox/_incoming/model.txt": b"Pay \xa340"})
    [question] = run()
    assert "model.txt (no note could be made of it)" in question["text"]
    server.say("shop", reply_to=question)
    server.say(voice=server.upload(b"OggS\x00\x02" * 50, duration=3, mime_type="audio/ogg"))
    settled, voice = run()
    assert settled["text"] == "Filed in Projects/shop: model.txt" and (vault / "Projects/shop/model.txt").exists()
    assert "Needs review" in voice["text"] and run() == []


def test_three_notes_bring_a_block_of_proposals_once(vault, server, run):
    for crop in ("beans", "leeks", "kale"):
        server.say(f"# On {crop}\n#garden\n\nWe decided to sow the {crop} under glass.\n\n- [ ] Order seed of {crop}")
    *answers, proposals = run()
    assert len(answers) == 3 and run() == []
    [record] = vault.ledger.of(Block)
    assert record.proposals and all(one.id in proposals["text"] for one in record.proposals)


def test_a_projects_name_in_reply_to_anything_else_is_not_a_note(vault, server, fetch, tell):
    [alert] = tell({"model": "down"}) and server.sent
    server.say("garden", reply_to=alert)
    server.say("Remember to restart Ollama", reply_to=alert)
    assert list(fetch().values()) == [b"Remember to restart Ollama\n"]


def test_only_the_owners_own_chat_counts(vault, server, fetch, tell):
    path = doubt(vault, "note.md")
    tell()
    server.say("A stranger's note", sender=STRANGER)
    server.say("garden", sender=STRANGER, reply_to=server.sent[0])
    server.say("The owner, in a group", chat_id=-5)
    assert (fetch(), tell(), server.pending) == ({}, [], [])
    assert (vault / path).exists()


def test_answers_go_out_in_quiet_hours_and_name_nothing_private(vault, server, run):
    configure(vault, 'private = ["Projects/garden"]\n[telegram]\nquiet_hours = "00:00-23:59"')
    server.say(BEANS)
    assert [answer["text"] for answer in run()] == ["Saved as a private note."]


def test_hidden_links_and_the_source_of_a_forward_are_kept(server, fetch):
    origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Ann [x]"}
    link = {"type": "text_link", "offset": 8, "length": 4, "url": "https://example.org/a_(b)"}
    server.say("🙂 Read this now", entities=[link], forward_origin=origin)
    server.say("https://example.org/alone", forward_origin=origin)
    assert {text.decode() for text in fetch().values()} == {
        "🙂 Read [this](<https://example.org/a_(b)>) now\n\nForwarded from Ann \\[x\\].\n",
        "https://example.org/alone\n",
    }


def test_an_edit_made_before_the_tick_replaces_the_message(server, fetch):
    message = server.say("Buy mlik")
    server.pending.append({"update_id": 900, "edited_message": message | {"text": "Buy milk", "edit_date": 2}})
    assert list(fetch().values()) == [b"Buy milk\n"]


def test_documents_keep_their_bytes_and_cannot_choose_a_path(server, fetch):
    server.say(document=server.upload(b"\xff\xfea\x00", file_name="../../Context/.plan.md"))
    server.say(document=server.upload(b"Seeds", file_name="C:\\docs\\seeds.txt"), caption="Garden")
    drops = fetch()
    assert drops == {"plan.md": b"\xff\xfea\x00", "garden/seeds.txt": b"Seeds"}


def test_a_photo_is_filed_with_its_caption(vault, server, run):
    sizes = [server.upload(data, width=1, height=1) for data in (b"small", b"\xff\xd8\xff\xe0\x00large")]
    server.say(photo=sizes, caption="Blight on the tomatoes #garden")
    assert run()[0]["text"].startswith("Filed in Projects/garden")
    [photo] = (vault / "Projects/garden").glob("*.jpg")
    assert photo.read_bytes().endswith(b"large")


def test_what_cannot_be_taken_gets_a_reason_and_holds_up_nothing(server, fetch, tell):
    server.say(document=server.upload(b"x", file_name="film.mov", file_size=DOWNLOAD_LIMIT + 1), caption="My talk")
    server.say(document=server.upload(b"", file_name="empty.md"))
    server.say(location={"latitude": 1.0, "longitude": 2.0})
    server.say("/help")
    assert list(fetch().values()) == [b"My talk\n"]
    big, empty, location, usage, _ = tell()
    assert "20 MB" in big and "nothing" in empty and "Not saved" in location and usage == HELP


def test_nothing_is_confirmed_before_it_is_on_disk(vault, server, fetch):
    server.say("One")
    (vault / "Inbox/_incoming").rmdir()
    (vault / "Inbox/_incoming").write_text("in the way")
    fetch(tick := Tick())
    assert len(server.pending) == 1 and "telegram-inbox" in tick.problems
    (vault / "Inbox/_incoming").unlink()
    assert (list(fetch().values()), server.pending) == ([b"One\n"], [])


def test_a_failed_download_or_confirmation_repeats_no_other_message(server, fetch):
    server.say(document=server.upload(b"Doc", file_name="doc.md"))
    server.say("After it")
    server.failures = {"download": ["hang up"], "getUpdates": [None, None, "hang up"]}
    assert list(fetch().values()) == [b"After it\n"]
    assert len(fetch()) == len(server.pending) == 2
    assert (len(fetch()), server.pending) == (2, [])


def test_more_than_a_page_and_ids_that_start_again(server, fetch):
    for _ in range(120):
        server.say("spam", sender=STRANGER)
    server.say("One", sender=OWNER)
    assert len(fetch()) == 1
    server.update_id -= 1
    server.say("Two")
    assert len(fetch()) == 2


def test_another_reader_of_the_bot_is_reported(server, run):
    server.failures["getUpdates"] = [Refusal(409, "Conflict: terminated by other getUpdates request")]
    assert "bot of its own" in run()[0]["text"]


def test_without_the_inbox_the_bots_messages_are_left_alone(server, set_up, run):
    set_up(inbox=False)
    server.say("For Hermes")
    run()
    assert server.calls == []


def test_the_bots_own_token_never_enters_the_vault(vault, server, run):
    server.say(f"Use this token to access the HTTP API:\n{TOKEN}\nKeep it safe.")
    server.say(document=server.upload(f"TOKEN={TOKEN}".encode(), file_name="bot.txt"))
    assert any("holds this bot's token" in message["text"] for message in run())
    stored = b"".join(snapshot(vault).values())
    assert b"Keep it safe" in stored and TOKEN.partition(":")[2].encode() not in stored


def test_a_file_sent_to_a_private_project_is_not_named_back(vault, server, run):
    configure(vault, 'private = ["Projects/garden"]')
    server.say(document=server.upload(b"Results of the biopsy.", file_name="biopsy.md"), caption="garden")
    server.say(document=server.upload(bytes(range(256)), file_name="biopsy.bin"), caption="garden")
    sent = [message["text"] for message in run()]
    assert len(sent) == 2 and not any(word in text for text in sent for word in ("biopsy", "garden"))


def test_an_album_is_one_note_with_all_its_pictures(vault, server, run):
    for number, caption in enumerate(["Three views of the broken gate #garden", None, None]):
        photo = [server.upload(b"\xff\xd8 picture %d" % number, width=9, height=9)]
        server.say(photo=photo, media_group_id="g1", **({"caption": caption} if caption else {}))
    run()
    (note,) = (vault / "Projects/garden").glob("*gate*.md")
    assert note.read_text().count("![[") == len(list((vault / "Projects/garden").glob("*.jpg"))) == 3
    assert len(server.sent) == 1


def test_a_formatted_message_keeps_its_text_links_boxes_and_table(vault, server, run):
    def paragraph(*text):
        return {"type": "paragraph", "text": list(text)}

    link = {"type": "url", "text": {"type": "bold", "text": "the plan"}, "url": "https://example.org/plan"}
    blocks = [
        {"type": "heading", "size": 1, "text": "Beds #garden"},
        paragraph("See ", link, ", 10", {"type": "superscript", "text": "6"}, " seeds"),
        {"type": "list", "items": [{"label": "", "has_checkbox": True, "blocks": [paragraph("Buy twine")]}]},
        {"type": "table", "cells": [[{"text": "Bed"}, {"text": "Crop"}], [{"text": "1"}, {}]]},
        {"type": "not yet invented", "text": "Still here"},
        {"type": "photo", "photo": [server.upload(b"\xff\xd8 bed", width=9, height=9)], "caption": {"text": "Bed 1"}},
    ]
    server.say(rich_message={"blocks": blocks})
    run()
    (note,) = (vault / "Projects/garden").glob("*eds*.md")
    assert (
        "# Beds #garden\n\nSee [the plan](<https://example.org/plan>), 10<sup>6</sup> seeds\n\n- [ ] Buy twine\n\n"
        "| Bed | Crop |\n| --- | --- |\n| 1 |  |\n\nStill here\n\nBed 1\n\n![["
    ) in note.read_text()
