"""Search by words, which needs no model."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.memory.facts import remember, retire
from pipeline.route.index_pages import write_indexes
from pipeline.search.store import NOTES
from pipeline.vault.errors import VaultError


def test_a_plain_question_gives_the_passage_and_its_lines(write, search):
    filler = "\n\n".join(f"Paragraph {n} is about gardening and goes on for some time." for n in range(40))
    write(
        "Ideas/ops.md", f"---\ntags: [ops]\n---\n# Ops\n\n{filler}\n\n## Backups\n\nWe rotate the tapes on Fridays.\n"
    )
    write("Ideas/other.md", "What is it that we do when it is there?")
    hit = search("When are the tapes rotated?")[0]
    assert (hit.path, hit.title, hit.end_line) == ("Ideas/ops.md", "Ops", 88)
    assert hit.passage.endswith("We rotate the tapes on Fridays.")


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("明日の会議は十時からです。", "会議"),
        ("我们家有一只猫", "猫"),
        ("我们用Python写代码", "python"),
        ("내일 회의는 열 시입니다", "회의"),
        ("พรุ่งนี้มีการประชุมตอนเช้า", "ประชุม"),
        ("कल किताब पढ़ी", "किताब"),
        ("We hit the rate-limit again", "rate-limit"),
        ("Call fetch_rows() first", "fetch_rows"),
        ("Toplantılarımızda İstanbul konuşuldu", "TOPLANTI"),
        ("Toplantılarımızda İstanbul konuşuldu", "istanbul"),
        ("Un cafe\u0301 sur la Straße", "CAFÉ"),
        ("Un café sur la Straße", "strasse"),
        ("Обсуждение бюджета", "бюджетом"),
        ("Купили новые книги", "книгу"),
        ("ذهبت إلى المدرسة", "مدرسه"),
        ("هذه مكتبة كبيرة", "المكتبة"),
        ("عام ٢٠٢٤", "2024"),
        ("גרתי בירושלים", "ירושלים"),
        ("Die Krankenversicherung zahlt", "Versicherung"),
        ("Frau Müller", "Mueller"),
        ("Gruss aus Koeln", "Köln"),
        ("Pociąg do Łodzi", "lodzi"),
        ("Call parseHTTPResponse() first", "http"),
        ("Call fetchWalrusRows() first", "walrus"),
        ("Set maxpoolsize first", "max_pool_size"),
        ("Set max_walrus_count", "maxWalrusCount"),
        ("The wifi is down", "wi-fi"),
        ("Fixed in 9fceb02d0ae598e95dc970b7", "9fceb02"),
        ("دانش\u200cآموز", "دانشآموز"),
        ("دانشآموز", "دانش\u200cآموز"),
        ("دانش\u200cآموز", "دانش آموز"),
        ("Launch🚀", "🚀"),
        ("Acme™", "acme"),
        ("ｆｕｌｌｗｉｄｔｈ", "fullwidth"),
        ("---\naliases: [Zeppelin]\n---\nbody", "zeppelin"),
        ("---\nauthor: Borges\n---\n", "borges"),
    ],
)
def test_any_script_is_found_as_people_type_it(write, paths, text, question):
    write("Ideas/a.md", text)
    write("Ideas/b.md", "Nothing of the kind. 其他 बात")
    assert paths(question) == ["Ideas/a.md"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encoding_and_line_ends_change_nothing(write, search, encoding, newline):
    text = "---\ndate: 2026-01-02\n---\n\nLa réunion a été déplacée à lundi, après le déjeuner.\n"
    write("Ideas/a.md", text.replace("\n", newline).encode(encoding))
    [hit] = search("réunion")
    assert (hit.line, hit.date, hit.passage) == (5, "2026-01-02", text.split("\n")[4])


@given(st.text(st.one_of(st.sampled_from('"*^-:(){}+ 会\0\ud800'), st.characters())) | st.just("a NEAR( OR AND NOT"))
def test_no_question_is_an_error(search, question):
    assert isinstance(search(question), list)


def test_a_file_that_is_not_text_is_found_by_its_name_alone(write, paths):
    path = write("Ideas/photo.md", bytes(range(256)) * 40 + b" walrus")
    assert (paths("photo"), paths("walrus")) == ([path], [])


def test_c_and_its_namesakes_are_told_apart(write, paths):
    notes = {name: write(f"Ideas/{n}.md", f"I write {name} daily") for n, name in enumerate(("C", "C++", "C#"))}
    assert {name: paths(name.lower())[0] for name in notes} == notes


def test_a_quoted_phrase_comes_first(write, paths):
    write("Ideas/loose.md", "Art art art. State state state.")
    write("Ideas/exact.md", "This was once the state of the art, or so a rather long sentence would have it.")
    assert paths('"state of the art"')[0] == "Ideas/exact.md"


def test_what_was_just_saved_changed_or_deleted_shows_at_once(vault, write, paths):
    assert paths("walrus") == []
    write("Ideas/a.md", "walrus")
    assert paths("walrus") == ["Ideas/a.md"]
    write("Ideas/a.md", "narwhal")
    assert (paths("walrus"), paths("narwhal")) == ([], ["Ideas/a.md"])
    (vault / "Ideas/a.md").unlink()
    assert paths("narwhal") == []


def test_a_new_folder_and_a_link_that_became_a_file_show_at_once(vault, write, paths):
    (vault / "link.md").symlink_to(vault / write("Ideas/a.md", "narwhal"))
    assert paths("walrus") == []
    os.replace(vault / write("Ideas/scratch.tmp", "walrus"), vault / "link.md")
    assert paths("walrus") == ["link.md"]
    write("Ideas/new/deep/b.md", "walrus")
    assert len(paths("walrus")) == 2


def test_filters(vault, write, paths):
    note = write("Projects/Big Boat/a.md", "---\ndate: 4 March 2026\n---\nanchor")
    task = write("Inbox/_tasks/2025-12-31 b.md", "anchor")
    undated = write("Ideas/c.md", "anchor")
    os.utime(vault / undated, (1_592_222_400, 1_592_222_400))
    fact = remember(vault, "The anchor is steel", project="big-boat").fact.path
    assert set(paths("anchor", project="big boat")) == {note, fact}
    assert set(paths("anchor", kinds="Tasks,fact")) == {task, fact}
    assert paths("anchor", since="2026-03-04", until="2026-03") == [note]
    assert paths("anchor", until="2020") == [undated]
    assert paths("anchor", since="Today") == paths("anchor", since="1d") == [fact]
    for bad in ({"since": "03/04/2026"}, {"until": "2026-13"}, {"kinds": "poem"}):
        with pytest.raises(VaultError):
            paths("anchor", **bad)


def test_a_filter_reaches_past_better_matches(write, paths):
    for number in range(80):
        write(f"Ideas/{number}.md", "anchor anchor")
    wanted = write("Projects/boat/a.md", "The anchor is only mentioned in passing here.")
    assert paths("anchor", project="boat") == [wanted]
    assert len(paths("anchor", limit=70)) == 70


def test_a_current_fact_ranks_above_those_it_replaced(vault, search):
    first = remember(vault, "The staging server listens on port 8080").fact
    second = remember(vault, "Staging moved to 8081", supersedes=first.id).fact
    third = remember(vault, "Everything is behind the gateway", supersedes=second.id).fact
    hits = search("staging server port 8080")
    assert [hit.path for hit in hits[:3]] == [third.path, first.path, second.path]
    assert [hit.status for hit in hits[:2]] == ["current", "superseded"]
    retire(vault, remember(vault, "Walrus").fact.id)
    remember(vault, "The walrus is back")
    assert [hit.status for hit in search("walrus")] == ["current", "retired"]


def test_listings_and_copies_do_not_crowd_out_notes(vault, catalog, tick, write, paths):
    write("Projects/boat/INDEX.md", "# Boat\n\nMy own line about the rudder.\n")
    note = write("Projects/boat/a.md", "# Anchor\n\nThe anchor is steel.")
    for path in (
        "Projects/boat/a.sync-conflict-20260101-101010-ABCDEFG.md",
        "Context/Today.md",
        "Inbox/_incoming/a.md",
    ):
        write(path, "anchor")
    vault.take_over()
    catalog.refresh()
    write_indexes(catalog, tick)
    assert "anchor is steel" in vault.read_text("Projects/boat/INDEX.md")
    assert (paths("anchor"), paths("rudder")) == ([note], ["Projects/boat/INDEX.md"])


def test_a_locked_index_does_not_hide_a_new_note(vault, write, paths):
    write("Ideas/old.md", "walrus")
    write("Ideas/changed.md", "walrus")
    assert len(paths("walrus")) == 2
    writer = sqlite3.connect(vault.local.cache / NOTES)
    writer.execute("BEGIN IMMEDIATE")
    write("Ideas/new.md", "walrus")
    write("Ideas/changed.md", "narwhal")
    assert sorted(paths("walrus")) == ["Ideas/new.md", "Ideas/old.md"]
    writer.close()
    assert sorted(paths("walrus")) == ["Ideas/new.md", "Ideas/old.md"]


def test_the_command_answers_each_line_and_survives_a_damaged_index(vault, write, cli):
    write("Ideas/a.md", "walrus \x1b[2J")
    assert json.loads(cli("reindex", "--keyword", "--json").stdout)["updated"] > 0
    (vault.local.cache / NOTES).write_bytes(b"rubbish" * 1000)
    lines = cli("search", "--json", "--keyword", "-", stdin='walrus\n\n"\r\n').stdout.splitlines()
    assert [[hit["path"] for hit in json.loads(line)["results"]] for line in lines] == [["Ideas/a.md"], [], []]
    assert cli("search", "--keyword", "the", "walrus").stdout == "Ideas/a.md:1\n    1  walrus [2J\n\n"


def test_a_wrong_filter_is_wrong_usage_and_no_limit_is_too_large(write, cli):
    write("Ideas/a.md", "walrus")
    assert "the kinds are" in cli("search", "walrus", "--kind", "poem", code=2).stderr
    assert "Ideas/a.md" in cli("search", "--keyword", "walrus", "--limit", "9" * 30).stdout


def test_damage_that_shows_only_when_searching_loses_no_question(vault, write, cli):
    write("Ideas/a.md", "walrus")
    cli("reindex", "--keyword")
    with closing(sqlite3.connect(vault.local.cache / NOTES)) as db, db:
        db.execute("DELETE FROM note_words_docsize")
    assert "Ideas/a.md" in cli("search", "--json", "--keyword", "-", stdin="walrus\n").stdout


def test_without_a_usable_cache_search_works_and_reindex_says_why_not(vault, write, cli):
    write("Ideas/a.md", "walrus")
    vault.local.cache.parent.mkdir(parents=True, exist_ok=True)
    vault.local.cache.write_text("a file where the folder should be")
    assert "Ideas/a.md" in cli("search", "--keyword", "walrus").stdout
    assert "cannot be written" in cli("reindex", code=1).stderr


def test_a_keyword_search_and_a_manual_run_load_nothing_heavy(write):
    write("Ideas/a.md", "walrus")
    script = """
import sys
from pipeline.interfaces.cli import cli
from pipeline.vault.catalog import Catalog
from pipeline.search.index import index_step
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick
index_step(Catalog(Vault.open()), Tick(manual=True))
cli(["search", "--keyword", "walrus"], standalone_mode=False)
print({"numpy", "onnxruntime", "huggingface_hub"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.startswith("Ideas/a.md") and done.stdout.endswith("set()\n")


def test_a_huge_note_that_a_manual_run_left_out_is_found_by_the_next_search(vault, cli):
    (vault / "Projects/huge.md").write_text("Nothing much to say. " * 50_000 + "Zeppelin.")
    cli("run")
    assert "Projects/huge.md" in cli("search", "--keyword", "zeppelin").stdout


@pytest.mark.parametrize("question", ["2.10.3", '"2.10.3"', "v2.10.3", "2.10"])
@pytest.mark.parametrize("others", [0, 10])
def test_a_version_is_found_before_its_numbers(write, paths, question, others):
    for number in range(others):
        write(f"Ideas/{number}.md", "Nothing of the kind.")
    write("Ideas/other.md", "Versions 2.1 and 10.3 are old.")
    write("Ideas/real.md", "Upgraded the pump controller to v2.10.3 last week.")
    assert paths(question)[0] == "Ideas/real.md"
