import errno
import os
import random
import shutil
import time
from datetime import UTC, datetime

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.masking import made_up
from pipeline.agents.digest import can_update, corrections, digest_of, parse_digest, render_digest
from pipeline.agents.importer import import_step, set_enabled
from pipeline.agents.readers import claude
from pipeline.agents.readers.history import DELETED, DUPLICATE, EDITED, EMPTY, Conversation, Said
from pipeline.agents.sessions import project_label
from pipeline.memory.cards import filled_card
from pipeline.memory.digests import shortened
from pipeline.text.frontmatter import Note
from pipeline.text.secrets import MASK
from pipeline.vault import files
from tests.agents import recordings as made
from tests.agents.machines import digests, only_digest, run_import
from tests.agents.recordings import ID, assistant, event, text, tool_use, user
from tests.trees import configure, snapshot, write

DAY = 86_400


@pytest.fixture(autouse=True)
def time_zone(monkeypatch, home):
    def move_to(zone):
        monkeypatch.setenv("TZ", zone)
        time.tzset()

    move_to("UTC")
    yield move_to
    monkeypatch.undo()
    time.tzset()


@pytest.fixture
def talk(home):
    edit = tool_use("Edit", file_path="/src/shop/cart.py")
    return made.claude(home, [user("Fix the cart total"), assistant(edit, "Fixed.")])


def go_on(home, at=60):
    made.claude(home, [user("Now the tax", at), assistant("Taxed.", at=at)], mode="a")


def parsed(path):
    return parse_digest(Note(path.read_text()))


def reasons(report, agent="claude"):
    return [skip["reason"] for skip in report["agents"][agent]["skips"]]


def test_the_installed_command_imports_all_four_agents_and_writes_to_none(vault, home, talk, program):
    made.codex(home, [event("user_message", message="Codex here")])
    hermes, opencode = made.hermes(home), made.opencode(home)
    made.hermes_session(hermes, "h", [("user", "Hermes here")])
    made.hermes_session(hermes, "chat", [("user", "a private word")], source="signal")
    made.opencode_1_session(opencode, "o", [({"role": "user"}, [text("opencode here")])])
    hermes.close(), opencode.close()
    before = snapshot(home)
    output = program("import").stdout
    assert "2 found, 1 imported, 1 skipped" in output and "private chat" in output
    assert {path: data for path, data in snapshot(home).items() if not path.endswith(("-wal", "-shm"))} == before
    assert [path.parts[-3:-1] for path in digests(vault)] == [
        (agent, "2026-11") for agent in ("claude", "codex", "hermes", "opencode")
    ]
    assert b"private word" not in b"".join(snapshot(vault).values())
    configure(vault, "[sessions]\nhermes_private_chats = true")
    assert "2 found, 1 imported, 1 unchanged" in program("import").stdout


def test_a_digest(vault, home):
    prompts = [user(f"{number} " + "word " * 200, number) for number in range(12)]
    made.claude(home, [*prompts, assistant(tool_use("Edit", file_path="/src/shop/cart.py"), "Fixed.", at=20)])
    run_import()
    digest = parsed(only_digest(vault))
    assert (digest.id, digest.project, digest.days, digest.reply) == (ID, "shop", ["2026-11-03"], "Fixed.")
    assert [prompt.split()[0] for prompt in digest.prompts] == [*"0123456789", "10", "11"]
    assert all(490 < len(prompt) <= 500 for prompt in digest.prompts)
    assert (digest.files, digest.tools) == (["cart.py"], ["Edit"])


def test_no_credential_enters_the_vault_even_where_a_text_is_cut(vault, home):
    chance = random.Random(1)
    shapes = ["api_key: {a9}.{a30}", "a " * 240 + "api_key: {a9}.{a30}", "<remember>The token is {a30}</remember>"]
    (title, cut, reply), secrets = zip(*(made_up(shape, chance) for shape in shapes), strict=True)
    made.claude(home, [user(title), user(cut), assistant(reply)])
    write(home, {".claude/CLAUDE.md": title, ".hermes/memories/USER.md": title})
    run_import()
    everything = repr(snapshot(vault)).lower()
    assert everything.count("api_key") >= 4
    assert not any(piece[:6].lower() in everything for pieces in secrets for piece in pieces)


def test_a_terminal_s_codes_neither_stay_nor_hide_a_credential():
    line, (secret,) = made_up("\x1b[2K\x1b[01;31m\x1b[Ktoken: {a30}\x1b[m\x07", random.Random(1))
    assert shortened(line, 500) == f"token: {MASK}" and secret in line


def test_a_huge_credential_does_not_pull_an_unmasked_cut_into_view():
    long, _ = made_up("token: {a1660} and ", random.Random(1))
    tail, (secret,) = made_up("https://ann:{a40}@example.org", random.Random(1))
    assert secret[:5] not in shortened(long + tail, 500)


def test_nothing_is_read_or_written_again_and_the_cache_is_disposable(vault, talk, tmp_path, monkeypatch, time_zone):
    run_import()
    before = snapshot(vault)
    with monkeypatch.context() as patch:
        patch.delattr(claude, "read_records")
        assert run_import()["unchanged"] == 1
    shutil.rmtree(tmp_path / "local")
    time_zone("Pacific/Kiritimati")
    assert run_import()["unchanged"] == 1
    assert snapshot(vault) == before


def test_ids_that_share_a_prefix_stay_apart_and_one_that_grows_is_updated_in_place(vault, home, talk):
    made.claude(home, [user("Fix the cart total")], made.new_id(1))
    run_import()
    paths = digests(vault)
    go_on(home, DAY)
    report = run_import()
    assert (report["found"], report["updated"], report["unchanged"]) == (2, 1, 1)
    assert digests(vault) == paths
    assert {parsed(path).id: parsed(path).reply for path in paths} == {ID: "Taxed.", made.new_id(1): ""}
    assert [path.stem for path in sorted((vault / "Daily").iterdir())] == ["2026-11-03", "2026-11-04"]


def test_a_row_that_changes_in_the_write_ahead_log_is_noticed(vault, home):
    writer = made.opencode(home)
    made.opencode_1_session(writer, "s", [({"role": "user"}, [text("Hi")]), ({"role": "assistant"}, [text("Hal")])])
    run_import()
    writer.execute("UPDATE part SET data = replace(data, 'Hal', 'Whole'), time_updated = time_updated + 1")
    assert run_import()["updated"] == 1
    writer.close()
    assert parsed(only_digest(vault)).reply == "Whole"


def test_a_digest_never_shrinks(vault, home, talk):
    run_import()
    made.claude(home, [user("Now the tax", 60)])
    run_import()
    digest = parsed(only_digest(vault))
    assert (digest.prompts, digest.reply) == (["Fix the cart total", "Now the tax"], "Fixed.")
    assert (digest.title, digest.files) == ("Fix the cart total", ["cart.py"])
    before = snapshot(vault)
    talk.write_text("")
    assert run_import()["unchanged"] == 1
    talk.unlink()
    assert run_import()["found"] == 0
    assert snapshot(vault) == before


def test_a_deleted_digest_stays_deleted_until_asked_for(vault, home, talk, tmp_path):
    run_import()
    only_digest(vault).unlink()
    assert reasons(run_import()) == [DELETED]
    assert "cart" not in (vault / "Daily/2026-11-03.md").read_text()
    shutil.rmtree(tmp_path / "local")
    go_on(home)
    assert reasons(run_import()) == [DELETED]
    assert run_import("--restore")["imported"] == 1


def test_a_moved_and_annotated_digest_is_updated_around_the_person_s_words(vault, home, talk):
    run_import()
    original = only_digest(vault)
    edited = original.read_text().replace("title: Fix the cart total", "title: Mine\ntags:\n  - keep")
    write(vault, {"Resources/kept.md": (edited + "\nMy remark.\n").replace("\n", "\r\n")})
    original.unlink()
    for at in (60, 120):
        go_on(home, at)
        assert run_import()["updated"] == 1
    data = (vault / "Resources/kept.md").read_bytes()
    assert all(piece in data for piece in (b"title: Mine\r\n", b"tags:\r\n  - keep", b"My remark.", b"Taxed."))
    assert digests(vault) == []


def test_what_the_person_struck_out_does_not_come_back(vault, home, talk):
    run_import()
    path = only_digest(vault)
    path.write_text(edited := path.read_text().replace("Fixed.", "(removed)"))
    go_on(home)
    assert reasons(run_import()) == [EDITED]
    assert path.read_text() == edited
    configure(vault, 'private = ["Projects/shop"]')
    run_import()
    assert Note(path.read_text()).private and "(removed)" in path.read_text()


def test_two_machines_never_write_the_same_file(vault, home, talk):
    write(home, {".claude/CLAUDE.md": "Be brief", ".hermes/memories/USER.md": "Likes tea"})
    run_import()
    before = snapshot(vault)
    assert run_import(machine="laptop")["unchanged"] == 1
    go_on(home)
    assert run_import(machine="laptop")["imported"] == 1
    assert snapshot(vault).items() > before.items()
    assert len(list((vault / "Memory/_unreviewed").iterdir())) == 1
    run_import()
    assert (vault / "Daily/2026-11-03.md").read_text().count("[[") == 1


def test_machines_that_have_not_synced_yet_choose_different_names(vault, talk, tmp_path):
    other = shutil.copytree(vault.root, tmp_path / "other")
    run_import()
    run_import("--vault", other, machine="laptop")
    assert only_digest(vault).name != only_digest(other).name


def test_a_vault_made_anew_is_filled_again(vault, home, talk):
    write(home, {".hermes/memories/USER.md": "Likes tea"})
    run_import()
    shutil.rmtree(vault.root)
    write(vault, {"vaultpipe.toml": ""})
    report = run_import()
    assert (report["imported"], report["memories"]) == (1, 1)


def test_history_that_yields_nothing_is_a_failure_and_blocks_no_other_agent(vault, home, talk):
    writer = made.hermes(home)
    made.hermes_session(writer, "s", [("user", "hello")])
    writer.execute("ALTER TABLE messages RENAME content TO body")
    writer.close()
    made.codex(home, [event("renamed_message", message="hello")])
    write(home, {".local/share/opencode/opencode.db": "not a database " * 100})
    for _ in range(2):
        report = run_import(code=1)
        codex, hermes, opencode = report["failures"]
        assert "none of it" in codex and "no column content" in hermes and "not a database" in opencode
    assert len(digests(vault)) == 1


def test_an_agent_that_was_only_opened_and_closed_is_no_failure(vault, home, talk):
    made.codex(home, [])
    assert reasons(run_import(), "codex") == [EMPTY]


def test_a_damaged_file_and_a_second_copy_are_accounted_for(vault, home, talk):
    made.claude(home, [], made.new_id(1)).write_bytes(b"\0\1\n")
    writer = made.hermes(home)
    made.hermes_session(writer, "s", [("user", "hello")])
    writer.close()
    made.write_lines(home / ".hermes/sessions/session_s.json", [{"platform": "cli", "messages": []}])
    report = run_import()
    assert (report["found"], report["imported"], report["skipped"]) == (4, 2, 2)
    assert (reasons(report)[0][:10], reasons(report, "hermes")) == ("unreadable", [DUPLICATE])


def test_a_full_disk_is_reported_and_the_next_import_catches_up(vault, talk, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(files, "create", full)
        assert reasons(run_import(code=1)) == ["No space left on device"]
    assert run_import()["imported"] == 1


def test_a_dry_run_changes_nothing(vault, talk):
    before = snapshot(vault)
    report = run_import("--dry-run", "--enable")
    assert (report["imported"], report["enabled"]) == (1, False)
    assert snapshot(vault) == before


def test_a_tick_imports_only_once_that_is_turned_on(vault, home, talk, catalog, tick):
    import_step(catalog, tick)
    assert digests(vault) == []
    set_enabled(vault, True)
    tick.deadline = 0
    import_step(catalog, tick)
    assert digests(vault) == [] and tick.cut_short
    tick.deadline = float("inf")
    write(home, {".hermes/state.db": "not a database " * 100})
    import_step(catalog, tick)
    assert len(digests(vault)) == 1 and list(tick.problems) == ["import:hermes"]
    assert run_import("--enable", code=1)["enabled"] and not run_import("--disable")["enabled"]


def test_daily_notes_list_work_by_project_and_keep_what_was_typed(vault, home, talk):
    write(vault, {"Daily/2026-11-03.md": "Above.\n", "Daily/2026-11-02.md": "Mine alone.\n"})
    run_import()
    day = vault / "Daily/2026-11-03.md"
    day.write_text(day.read_text() + "Below.\n")
    made.codex(home, [event("user_message", message="Sow ]] <b>beans</b>")], cwd="/src/garden")
    run_import()
    lines = [line for line in day.read_text().splitlines() if line and not line.startswith("<!--")]
    assert [line[:9] for line in lines] == ["Above.", "## garden", "- [[Sessi", "## shop", "- [[Sessi", "Below."]
    assert lines[2].count("]]") == 1 and "<" not in lines[2]
    assert (vault / "Daily/2026-11-02.md").read_text() == "Mine alone.\n"


def test_an_alias_and_privacy_reach_digests_whose_source_is_gone(vault, talk):
    run_import()
    talk.unlink()
    configure(vault, '[aliases]\n"/src/shop" = "Store"')
    run_import()
    assert "## Store" in (vault / "Daily/2026-11-03.md").read_text()
    configure(vault, 'private = ["Projects/store"]\n[aliases]\n"/src/shop" = "Store"')
    run_import()
    assert Note(only_digest(vault).read_text()).private
    assert "cart" not in (vault / "Daily/2026-11-03.md").read_text()


@pytest.mark.parametrize("before", ["nothing", "its digest", "an edited digest"])
def test_a_prompt_marked_private_makes_the_digest_private(vault, home, talk, cli, before):
    if before != "nothing":
        run_import()
        assert "cart" in cli("search", "--keyword", "cart total").stdout
    if before == "an edited digest":
        only_digest(vault).write_text(only_digest(vault).read_text().replace("Fixed.", "Done."))
    # A digest keeps only the first and the last prompts, and this one is neither.
    typed = [user("#private" if number == 10 else f"Step {number}", number) for number in range(1, 20)]
    made.claude(home, typed, mode="a")
    run_import()
    assert Note(only_digest(vault).read_text()).private
    assert "Sessions/" not in cli("search", "--keyword", "cart total").stdout
    assert not any("cart" in page.read_text() for page in (vault / "Daily").glob("2*.md"))


def test_a_marked_conversation_stays_private_once_the_prompt_is_gone_and_on_another_machine(vault, home):
    made.claude(home, [user("Dismiss Bob"), user("That was #private", 1)])
    run_import()
    made.claude(home, [user("Dismiss Bob"), user("Make it shorter", 60)])
    run_import(machine="laptop")
    configure(vault, '[aliases]\n"/src/shop" = "Store"')
    run_import()
    assert [Note(path.read_text()).private for path in digests(vault)] == [True, True]


def test_an_earlier_digest_with_a_marked_prompt_turns_private_without_its_source(vault, home):
    talk = made.claude(home, [user("#private Dismiss Bob")])
    run_import()
    talk.unlink()
    only_digest(vault).write_text(only_digest(vault).read_text().replace("private: true\n", ""))
    shutil.rmtree(os.environ["VAULTPIPE_HOME"])
    run_import()
    assert Note(only_digest(vault).read_text()).private


def test_a_prompt_that_only_mentions_the_mark_stays_shared(vault, home):
    made.claude(home, [user("What does `#private` do to a private note?")])
    run_import()
    assert not Note(only_digest(vault).read_text()).private


@pytest.mark.parametrize(
    ("folder", "project"),
    [
        ("C:\\Users\\ann\\code\\shop", "shop"),
        ("/shop-in-a-container", "shop-in-a-container"),
        ("/Users/ann/shop/.claude/worktrees/fix", "shop"),
        ("/Users/ann/.codex/worktrees/1a2b/shop/web", "shop"),
        ("/Users/ann/.config", ""),
        ("/tmp", ""),
        (".", ""),
    ],
)
def test_a_folder_that_is_not_here_names_its_own_project(vault, home, monkeypatch, folder, project):
    write(home, {"src/elsewhere/.git/config": ""})
    monkeypatch.chdir(home / "src/elsewhere")
    assert project_label(vault, folder) == project


def test_a_folder_that_cannot_be_listed_is_reported_and_blocks_no_other(vault, home, talk, monkeypatch):
    locked, scandir = made.claude(home, [user("hello")], made.new_id(1), "/locked").parent, os.scandir

    def refusing(path):
        if path == locked:
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    for _ in range(2):
        (failure,) = run_import(code=1)["failures"]
        assert failure.endswith("-locked: Permission denied")
    assert len(digests(vault)) == 1


def test_a_removed_worktree_keeps_its_project(vault, home, tmp_path):
    write(home, {"src/api/.git/config": "", "src/fix/.git": f"gitdir: {home}/src/api/.git/worktrees/fix"})
    made.claude(home, [user("hello")], folder=home / "src/fix")
    run_import()
    shutil.rmtree(home / "src/fix")
    shutil.rmtree(tmp_path / "local")
    run_import()
    assert parsed(only_digest(vault)).project == "api"


def test_a_card_is_made_once_and_counts_once_it_is_filled_in(vault, home, cli):
    write(home, {"src/api/.git/config": "", "Downloads/x": ""})
    card = vault / "Memory/cards/api.md"
    for number in range(3):
        assert not card.exists()
        made.claude(home, [user("hello")], made.new_id(number), home / "src/api")
        made.claude(home, [user("hello")], made.new_id(10 + number), home / "Downloads")
        run_import()
    assert list(card.parent.iterdir()) == [card] and filled_card(vault, "api") is None
    card.write_text(filled := card.read_text() + "\nMigrations run twice.\n")
    made.claude(home, [user("hello")], made.new_id(4), home / "src/api")
    run_import()
    assert card.read_text() == filled
    assert "Migrations run twice." in cli("context", cwd=home / "src/api").stdout
    card.unlink()
    made.claude(home, [user("hello")], made.new_id(5), home / "src/api")
    run_import()
    assert not card.exists()


def test_the_views_are_yaml_over_real_folders(vault):
    views = {path.stem: yaml.safe_load(path.read_text()) for path in (vault / "_bases").iterdir()}
    assert set(views) == {"Notes", "Review", "Sessions"}
    assert all(view["type"] == "table" and view["order"] for base in views.values() for view in base["views"])


MARKUP = ["```", "```text", "---", "## Last reply", "<!-- vaultpipe:end digest -->", "\n", "\r", "\\", '"', ": ", "[["]
TEXTS = st.lists(st.sampled_from(MARKUP) | st.text(max_size=5), max_size=8).map("".join)


@given(title=TEXTS, prompts=st.lists(TEXTS, min_size=1, max_size=3), reply=TEXTS, name=TEXTS)
def test_any_text_stays_text_and_reads_back(title, prompts, reply, name):
    now = datetime(2026, 11, 3, tzinfo=UTC)
    said = [Said(prompt, None) for prompt in prompts]
    conversation = Conversation(title, name, prompts=said, reply=reply, edits=[[name]], tools=[name])
    digest = digest_of("claude", "1.10", conversation, None, now)
    note = Note(render_digest(digest, "session-k-m"))
    assert parse_digest(note) == digest
    assert can_update(note) and not corrections(note)
    assert digest_of("claude", "1.10", conversation, digest, now) == digest
    fields = yaml.safe_load(note.text[4 : note.body_start - 4])
    assert (fields["title"], fields["session"]) == (digest.title, "1.10")
