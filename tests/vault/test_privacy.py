"""Privacy follows the content. A word with `zq` in it is private, and must come out of nothing."""

import json
import re
import shutil

import pytest

from pipeline.memory.facts import remember
from pipeline.text.frontmatter import Note
from pipeline.vault.catalog import Catalog
from pipeline.vault.layout import MARKER
from pipeline.vault.records import Kept
from pipeline.vault.root import Vault
from tests.agents import recordings as made
from tests.outlets import served
from tests.sample import add_projects, drop, paths_with, run
from tests.trees import configure, snapshot, write

PRIVATE = 'private = ["Projects/health"]'


def note(word):
    return f"# Clinic {word}\n\nThe clinic approved {word}. We decided on {word}.\n"


@pytest.fixture
def health(vault):
    """A private project with a proposal, a fact, dropped notes and one written in place."""
    configure(add_projects(vault), PRIVATE)
    write(vault, {"Projects/health/STATE.md": "## Stuck\n- The clinic must approve zqstate\n"})
    write(vault, {"Projects/health/zqtyped.md": note("zqtyped")})
    run(vault)
    drop(vault, {f"health/zqname{number}.md": note(f"zqdrop{number}x") for number in range(3)})
    drop(vault, {"garden/plain.md": note("plain")})
    remember(vault, "The clinic is zqfact", here="health")
    run(vault)
    assert "zqdrop" in vault.read_text("Projects/health/SUGGESTIONS.md")
    return vault


def leaks(cli, vault):
    texts = served(cli, vault, "clinic")
    assert any("plain" in text for text in texts)
    return [text for text in texts if "zq" in text]


def found(cli, word):
    return word in cli("search", "clinic", "--keyword", "--limit", 50).stdout


def move(vault, source, target):
    (vault / target).parent.mkdir(parents=True, exist_ok=True)
    (vault / source).rename(vault / target)


def as_the_first_release_left_it(vault):
    for marker in vault.root.rglob(MARKER):
        marker.unlink()
    for file in (vault / vault.folders.ledger).glob("*.jsonl"):
        file.write_text(re.sub(r'.*"kind":"kept".*\n', "", file.read_text()))
    shutil.rmtree(vault.local.cache)
    (vault.local.state / "last-tick.json").unlink()


@pytest.mark.parametrize("upgraded", [False, True])
@pytest.mark.parametrize("target", ["Projects/medical", "Projects/_health", "Archive/2026/body"])
def test_a_private_project_stays_private_when_it_moves(cli, health, target, upgraded):
    if upgraded:
        as_the_first_release_left_it(health)
    move(health, "Projects/health", target)
    assert leaks(cli, health) == []
    assert "Projects/health" in run(health).problems["private-pattern"]
    status = cli("status", code=1).stdout
    assert "pattern matches nothing" in status and "health" not in status.replace(str(health.root), "")
    write(health, {f"{target}/zqlater.md": note("zqlater")})
    assert leaks(cli, health) == []
    configure(health, "")
    assert not run(health).problems
    assert leaks(cli, health) == []
    assert cli("share", "--private").stdout == f"{target}/\n"
    cli("share", target, "--private")
    run(health)
    assert all(found(cli, word) for word in ("zqdrop1x", "zqtyped", "zqlater", "zqstate"))


def test_a_project_that_leaves_its_marker_behind_stays_private(cli, health):
    for file in list((health / "Projects/health").glob("*.md")):
        move(health, file, f"Projects/medical/{file.name}")
    assert leaks(cli, health) == []
    run(health)
    assert leaks(cli, health) == []


def test_a_project_that_is_merged_into_another_does_not_hide_it(cli, health):
    for file in list((health / "Projects/health").glob("zq*.md")):
        move(health, file, f"Projects/garden/{file.name}")
    shutil.rmtree(health / "Projects/health")
    assert leaks(cli, health) == []
    run(health)
    assert leaks(cli, health) == [] and "plain" in health.read_text("Projects/garden/INDEX.md")


def test_the_pattern_can_follow_a_rename_and_its_facts_stay_private(cli, health):
    write(health, {"Memory/project/old.md": "---\nproject: health\n---\nThe clinic is zqold\n"})
    move(health, "Projects/health", "Projects/medical")
    configure(health, 'private = ["Projects/medical"]')
    assert leaks(cli, health) == []
    assert not run(health).problems
    assert leaks(cli, health) == []
    configure(health, "")
    assert found(cli, "zqdrop1x") and found(cli, "zqold")


def test_taking_the_pattern_out_shares_the_project(cli, health):
    configure(health, "")
    assert found(cli, "zqdrop1x") and found(cli, "zqtyped")
    run(health)
    assert found(cli, "zqdrop1x") and not list(health.root.rglob(MARKER))


@pytest.mark.parametrize("name", ["zqname0.md", "zqtyped.md"])
@pytest.mark.parametrize(
    "target", ["Projects/garden/zq.md", "Inbox/zq.md", "Inbox/_tasks/zq.md", "Inbox/_incoming/zq.md", "Old/zq.md"]
)
def test_a_note_that_is_dragged_out_stays_private(cli, health, name, target):
    move(health, f"Projects/health/{name}", target)
    assert leaks(cli, health) == []
    assert "zq" not in cli("run", "--settle", 0).stdout
    assert leaks(cli, health) == []


@pytest.mark.parametrize("target", ["Projects/garden/zqtyped.md", "Projects/garden/zq.md"])
def test_so_does_one_that_is_edited_on_the_way(cli, health, target):
    move(health, "Projects/health/zqtyped.md", target)
    write(health, {target: note("zqtyped") + "More.\n"})
    assert leaks(cli, health) == []
    run(health)
    run(health)
    assert leaks(cli, health) == []


def test_so_does_a_copy(cli, health):
    shutil.copy(health / "Projects/health/zqtyped.md", health / "Projects/garden/zqcopy.md")
    assert leaks(cli, health) == []
    run(health)
    write(health, {"Projects/garden/zqcopy.md": note("zqrewritten")})
    assert leaks(cli, health) == []


def test_share_and_move_are_the_ways_to_share_a_note(cli, health):
    move(health, "Projects/health/zqname0.md", "Projects/garden/zqname0.md")
    assert [event.subject for event in run(health).events if event.outcome == "private"] == [
        "Projects/garden/zqname0.md"
    ]
    assert "vaultpipe share" in cli("why", "zqname0", "--private").stdout
    assert "--private" in cli("share", "zqname0", code=1).stderr and not found(cli, "zqdrop0x")
    cli("share", "zqname0", "--private")
    assert "no longer private" in cli("move", "zqname1", "garden", "--private").stdout
    assert "still private" in cli("move", "zqtyped", "garden").stdout and not found(cli, "zqtyped")
    run(health)
    assert found(cli, "zqdrop0x") and found(cli, "zqdrop1x") and not found(cli, "zqdrop2x")
    assert "zqdrop0x" in health.read_text("Projects/garden/INDEX.md")
    assert "take that pattern out" in cli("share", "zqname2", "--private", code=1).stderr
    assert "take that pattern out" in cli("share", "health", "--private", code=1).stderr
    assert (health / "Projects/health" / MARKER).exists()


def test_a_template_is_not_made_private_by_its_use(cli, health):
    write(health, {"Ideas/form.md": note("blank")})
    run(health)
    write(health, {"Projects/health/zqday.md": note("blank")})
    run(health)
    write(health, {"Projects/garden/day.md": note("blank")})
    run(health)
    assert "Projects/garden/day.md" in cli("search", "blank", "--keyword").stdout and leaks(cli, health) == []


@pytest.mark.parametrize("since", ["archived", "marked"])
def test_an_original_that_is_added_again_is_as_private_as_its_note(cli, health, since):
    drop(health, {f"{'health' if since == 'archived' else 'garden'}/zq.txt": "The clinic said zqagain"})
    run(health)
    (path,) = paths_with(health, "zqagain")
    write(health, {path: health.read_text(path).replace("said", "wrote") + "\n#private\n" * (since == "marked")})
    move(health, "Projects/health", "Projects/_health")
    run(health)
    cli("add", *health.root.glob("Inbox/_archive/*/zq.*.txt"))
    assert leaks(cli, health) == []
    run(health)
    assert len(paths_with(health, "zqagain")) == 2 and leaks(cli, health) == []


def test_a_process_that_has_run_for_long_misleads_no_other(cli, quoted):
    with Catalog(Vault(quoted.root)) as server:
        assert server.vault.trail.at
        write(quoted, {"Projects/shop/a.md": quoted.read_text("Projects/shop/a.md") + "\n#private\n"})
        run(quoted)
        (quoted / "Projects/shop/a.md").unlink()
        server.refresh()
        quoted.ledger.append(Kept(quoted.trail.at["Projects/shop/c.md"].id, private=True))
        server.refresh()
        server.is_private("Projects/shop/c.md")
    assert not found(cli, "other")
    run(quoted)
    assert leaks(cli, quoted) == []


@pytest.mark.parametrize("stage", [None, "normalize"])
@pytest.mark.parametrize(
    "drops",
    [
        {"health/zq.md": note("zqnew")},
        {"zq.md": note("zqnew") + "\n#health #garden\n"},
        {"garden/zq.md": note("zqnew") + "\n#project/health\n"},
        {"health/zq.xyz": b"\0zq"},
    ],
)
def test_a_drop_for_a_private_project_is_private_on_the_way(cli, health, drops, stage):
    drop(health, drops)
    assert leaks(cli, health) == []
    assert "zq" not in cli(stage or "run", "--settle", 0, "--json").stdout
    assert leaks(cli, health) == []


def test_placing_a_waiting_note_by_hand_shares_it(cli, health):
    drop(health, {"both.md": "---\nproject: nowhere\n---\nClinic zqnew #health\n"})
    run(health)
    move(health, "Inbox/_needs_review/both.md", "Projects/garden/both.md")
    run(health)
    assert found(cli, "zqnew")


@pytest.fixture
def quoted(vault):
    """A shared project whose log quotes the note `a.md`."""
    write(add_projects(vault), {"Projects/shop/STATE.md": "## Stuck\n- The clinic must approve the account\n"})
    run(vault)
    drop(vault, {"shop/a.md": note("zqa"), "shop/b.md": note("plain"), "shop/c.md": note("other")})
    run(vault)
    assert "zqa" in vault.read_text("Projects/shop/SUGGESTIONS.md")
    return vault


@pytest.mark.parametrize("seen_by", ["a tick", "a search", "nothing that is left"])
def test_a_deleted_private_notes_quotations_stay_private(cli, quoted, seen_by):
    write(quoted, {"Projects/shop/a.md": quoted.read_text("Projects/shop/a.md") + "\n#private\n"})
    run(quoted) if seen_by == "a tick" else found(cli, "")
    (quoted / "Projects/shop/a.md").unlink()
    if seen_by == "nothing that is left":
        shutil.rmtree(quoted.local.cache)
    assert leaks(cli, quoted) == []
    run(quoted)
    write(quoted, {"Projects/shop/a.md": note("namesake")})
    run(quoted)
    shutil.rmtree(quoted.local.cache)
    assert leaks(cli, quoted) == [] and "zqa" in cli("suggestions", "--private").stdout


def test_a_deleted_shared_notes_quotations_stay_shared(cli, quoted):
    (quoted / "Projects/shop/a.md").unlink()
    assert "zqa" in cli("suggestions").stdout
    run(quoted)
    assert "zqa" in cli("suggestions").stdout


def test_an_archived_log_does_not_quote_a_private_note(cli, quoted):
    write(quoted, {"Projects/shop/a.md": quoted.read_text("Projects/shop/a.md") + "\n#private\n"})
    move(quoted, "Projects/shop", "Archive/shop")
    assert leaks(cli, quoted) == []
    run(quoted)
    assert leaks(cli, quoted) == []


@pytest.mark.parametrize("caught_by_hook", [False, True])
def test_facts_follow_the_conversation_that_they_were_said_in(cli, vault, home, caught_by_hook):
    write(vault, {"Ideas/plain.md": note("plain")})
    if caught_by_hook:
        remember(vault, "The clinic is zqfact", type="user", agent="claude")
    made.claude(home, [made.user("Hello"), made.assistant('<remember type="user">The clinic is zqfact</remember>')])
    cli("import")
    run(vault)
    assert "zqfact" in cli("context").stdout
    (digest,) = vault.root.glob("Sessions/**/*.md")
    digest.write_text(Note(digest.read_text()).with_fields({"private": True}))
    assert leaks(cli, vault) == []
    run(vault)
    digest.unlink()
    run(vault)
    assert leaks(cli, vault) == []


@pytest.mark.parametrize(
    "text",
    [
        "Text #private",
        "Text (#private)",
        "Text\n\n\t#private",
        "<!-- private: true -->",
        "#Private/health",
        "---\ntags: [a, private]\n---\nText",
        "---\r\ntags:\r\n  - a\r\n  - '#private'\r\n---\r\nText",
        "---\ntags: privat\n---\nText",
        "private:: true\nText",
        "- Text [private:: yes]",
        "tags:: private",
        "---\ntitle: A\n  private: true\n---\nText",
        "# Title\n\n---\nprivate: true\n---\nText",
        "---\ntitle: A\n---\n---\nprivate: true\n---\nText",
        "Text\n\n**Private:** yes",
        "<!-- a remark -->\n---\nvisibility: private\n---\n",
    ],
)
def test_a_plain_attempt_to_say_private_counts(text):
    assert Note(text).private


@pytest.mark.parametrize(
    "text",
    [
        "A private matter. Use `private: true`, or `#private`.",
        '```json\n"private": true\nprivate: true\n#private\n```',
        "this.#private and #private-equity and https://example.org/#private, [see](#private) and [[#Private]]",
        "---\ntags: [private-equity]\nprivate: false\ndescription: set private: true\n---\nText",
        "Private: only the owner may call it.\n\nprivate: no",
    ],
)
def test_talk_about_privacy_does_not(text):
    assert not Note(text).private


def test_the_owner_is_shown_everything(cli, health):
    write(health, {"Projects/health/zqname0.sync-conflict-20270101-101010-ABCDEFG.md": "[[zqgone]]"})
    write(health, {"Projects/health/zqlinks.md": "[[zqgone]]"})
    drop(health, {"zq.md": "---\nproject: nowhere\n---\nClinic zqnew #health\n"})
    run(health)
    for command in (["suggestions"], ["status"], ["review"], ["why", "zqname0"], ["check"], ["conflicts"]):
        assert "zq" in cli(*command, "--private", code=None).stdout
        withheld = cli(*command, code=None)
        assert "zq" not in withheld.stdout + withheld.stderr and "--private" in withheld.stdout + withheld.stderr
    assert cli("why", "Clinic").stdout.startswith("Projects/garden/plain.md")
    assert "zq" in cli("why", "Clinic", "--private", code=1).stderr


@pytest.mark.parametrize("lost", ["Inbox/_archive", "vaultpipe.toml"])
def test_a_vault_that_lacks_a_part_serves_and_files_nothing(cli, program, health, lost):
    shutil.rmtree(health / lost) if (health / lost).is_dir() else (health / lost).unlink()
    drop(health, {"garden/new.md": note("new")})
    before = snapshot(health)
    for command in (["run"], ["search", "clinic"], ["context"], ["status"], ["init"]):
        refusal = cli(*command, code=1)
        assert not refusal.stdout and lost in refusal.stderr and "--start-over" in refusal.stderr
    assert "zq" not in program("hook", "session-start", cwd=health / "Projects/health").stdout
    assert snapshot(health) == before
    cli("init", "--start-over")
    cli("run", "--settle", 0)
    assert paths_with(health, "Clinic new") == ["Projects/garden/new.md"]
    assert not found(cli, "zqdrop1x")


def test_a_held_inbox_is_not_filed_when_its_record_is_lost(cli, tmp_path):
    write(tmp_path / "vault", {"Inbox/mine.md": "Stay"})
    cli("init")
    shutil.rmtree(tmp_path / "vault/Inbox/_archive")
    assert "ledger" in cli("run", "--settle", 0, code=1).stderr
    cli("init", "--start-over")
    cli("run", "--settle", 0)
    assert (tmp_path / "vault/Inbox/mine.md").read_text() == "Stay"


def test_a_copy_of_the_ledger_counts_once(cli, quoted):
    proposals = json.loads(cli("suggestions", "--json").stdout)["proposals"]
    (ledger,) = (quoted / quoted.folders.ledger).glob("*.jsonl")
    shutil.copy(ledger, ledger.with_stem(f"{ledger.stem} 2"))
    cli("reject", proposals[0]["id"])
    assert json.loads(cli("suggestions", "--json").stdout)["proposals"] == proposals[1:]


@pytest.mark.parametrize("folder", ["Projects", "Inbox"])
def test_a_linked_folder_is_refused_with_the_cause(cli, vault, tmp_path, folder):
    (vault / folder).rename(tmp_path / "elsewhere")
    (vault / folder).symlink_to(tmp_path / "elsewhere")
    assert f"{folder} in {vault.root} is a symbolic link" in cli("run", code=1).stderr


def test_a_copy_that_is_edited_at_once_is_private_but_a_namesake_is_not(cli, health):
    write(health, {"Projects/health/own.md": "# Clinic\n\nThe clinic has said something about zqown."})
    write(health, {"Projects/garden/zqtyped.md": note("zqtyped") + "More.\n", "Ideas/own.md": "# Clinic\n\nMine"})
    assert leaks(cli, health) == []
    run(health)
    assert leaks(cli, health) == [] and "Ideas/own.md" in cli("search", "Mine", "--keyword").stdout


@pytest.mark.parametrize("name", ["STATE.md", "INDEX.md", "SUGGESTIONS.md"])
@pytest.mark.parametrize("take", [shutil.copy, shutil.move])
def test_a_private_projects_own_files_stay_private_elsewhere(cli, health, name, take):
    take(health / "Projects/health" / name, health / "Projects/garden/old.md")
    assert leaks(cli, health) == []
    run(health)
    assert leaks(cli, health) == []


def test_each_name_that_a_project_has_had_stays_private(cli, health, home):
    (folder := home / "src/health").mkdir(parents=True)
    move(health, "Projects/health", "Projects/medical")
    run(health)
    move(health, "Projects/medical", "Projects/_medical")
    run(health)
    cli("remember", "The clinic is zqsaid", cwd=folder)
    cli("handoff", "The clinic is zqleft", cwd=health / "Projects/_medical")
    drop(health, {"medical/a.md": note("zqa"), "b.md": note("zqb") + "\n#medical\n"})
    run(health)
    assert leaks(cli, health) == []


def test_an_old_name_is_known_after_an_upgrade_though_the_pattern_was_corrected(cli, health):
    write(health, {"Memory/project/old.md": "---\nproject: health\n---\nThe clinic is zqold\n"})
    as_the_first_release_left_it(health)
    move(health, "Projects/health", "Projects/medical")
    configure(health, 'private = ["Projects/medical"]')
    assert leaks(cli, health) == []
    assert not run(health).problems
    assert leaks(cli, health) == []


def test_sharing_a_project_shares_its_facts(cli, health):
    configure(health, "")
    assert not found(cli, "zqfact") and "Memory/project/" in cli("share", "--private").stdout
    cli("share", "health", "--private")
    assert found(cli, "zqfact")


def test_an_old_copy_of_a_listing_tells_nothing(cli, quoted):
    copy = "Projects/shop/INDEX.sync-conflict-20270102-101500-ABCDEFG.md"
    write(quoted, {copy: quoted.read_text("Projects/shop/INDEX.md")})
    write(quoted, {"Projects/shop/a.md": quoted.read_text("Projects/shop/a.md") + "\n#private\n"})
    run(quoted)
    assert leaks(cli, quoted) == [] and "zqa" in cli("conflicts", "--private").stdout


def test_notes_that_are_added_with_a_private_comment_are_all_private(cli, health, home):
    write(home, {"a.md": note("zqa"), "b.md": note("zqb")})
    cli("add", "--project", "garden", "Results #private", "a.md", "b.md")
    run(health)
    assert leaks(cli, health) == []


def test_dragging_a_folders_only_note_out_hides_no_project_and_raises_no_alarm(cli, vault):
    configure(add_projects(vault), PRIVATE)
    write(vault, {"Projects/health/zqknee.md": note("zqknee")})
    run(vault)
    move(vault, vault / "Projects/health/zqknee.md", "Projects/garden/zqknee.md")
    assert not run(vault).problems
    assert not (vault / "Projects/garden" / MARKER).exists()
    assert not found(cli, "zqknee")
    assert "unreached" not in cli("check", "--json", "--private").stdout
    assert "  Projects/garden/zqknee.md\n" in cli("share", "garden", "--private").stdout
    assert found(cli, "zqknee")
