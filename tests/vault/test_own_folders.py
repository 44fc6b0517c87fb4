"""A vault with folders of its own: adopting it, working in it, and changing its table."""

import json
import os
import shutil
import tomllib

import pytest
import yaml

from pipeline.memory.access import why_not_read
from pipeline.memory.facts import remember
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.layout import Folders
from pipeline.vault.privacy import private_matcher
from pipeline.vault.records import Block, Dropped, Gone, Held
from pipeline.vault.root import Vault
from tests.agents import recordings as made
from tests.outlets import served
from tests.sample import ON_TOPIC, STRAY, add_projects, drop, folder_with, paths_with, run
from tests.trees import configure, snapshot, write

TWO = '[folders]\nprojects = ["Projects", "Areas"]\n'
LONG_AGO = (1_500_000_000, 1_500_000_000)


def table_of(root):
    return tomllib.loads((root / "vaultpipe.toml").read_text()).get("folders")


def entries(vault):
    with Catalog(Vault(vault.root)) as catalog:
        return {path: (entry.kind, entry.project) for path, entry in catalog.entries.items()}


def assert_unserved(cli, vault, word):
    vault.reload()
    assert not [text for text in served(cli, vault, word[:-1] + "*") if word in text]
    assert not json.loads(cli("search", word, "--keyword", "--json", code=None).stdout or "{}").get("hits")


@pytest.mark.parametrize(
    "names",
    [
        ("1 Projects", "2 Areas", "0 Inbox", "3 Resources", "4 Archive"),
        ("01_projects", "02_areas", "00_inbox", "03_resources", "04_archives"),
        ("10-19 Projects", "20-29 Areas", "00 - Inbox", "30-39 Reference", "90-99 Archive"),
        ("1. PROJECTS", "B. Areas", "📥 Inbox", "📚 3 - Resources 📚", "🗄️ Archive"),
        ("projects", "areas", "inbox", "resources", "projects/archive"),
        ("PARA/Projects", "PARA/Areas", "Inbox", "PARA/3 # Resources", "PARA/Archive"),
    ],
)
def test_init_recognises_an_arrangement_and_adds_little(cli, tmp_path, names):
    projects, areas, inbox, resources, archive = names
    root = tmp_path / "vault"
    mine = {f"{projects}/shop/a.md": b"Cart", f"{areas}/health/b.md": b"Knee", f"{archive}/old/c.md": b"Walrus"}
    mine |= {f"{inbox}/{n}.md": b"#shop Mine %d" % n for n in range(5)} | {f"{resources}/d.md": b"Tables"}
    write(root, mine)
    tops = set(os.listdir(root))
    assert "2 projects" in cli("init", "--dry-run").stdout and snapshot(root) == mine
    assert areas in cli("init").stdout
    assert table_of(root) == {
        "projects": [projects, areas],
        "inbox": inbox,
        "ideas": resources,
        "resources": resources,
        "ignore": [],
    }
    cli("add", "--project", "health", "Stretch daily")
    cli("move", f"{inbox}/0.md", archive)
    cli("undo")
    cli("run", "--settle", 0)
    before, vault = snapshot(root), Vault(root)
    assert mine.items() <= before.items() and folder_with(vault, "Stretch daily") == f"{areas}/health"
    assert set(os.listdir(root)) - tops == {"Context", "_bases", "INDEX.md", "vaultpipe.toml"}
    assert "Walrus" in cli("search", "walrus", "--keyword").stdout
    assert "already a vault" in cli("init").stdout and snapshot(root) == before
    assert f"`{inbox}/_incoming/`" in vault.read_text("Context/MyContext.md")
    filters = yaml.safe_load(vault.read_text("_bases/Notes.base"))["filters"]["and"][1]["or"]
    assert filters == [f'file.inFolder("{folder}")' for folder in (projects, areas, resources)]


def test_init_reads_obsidians_settings(cli, tmp_path):
    root = tmp_path / "vault"
    excluded = ["Old stuff/", "/^tmp/", "Projects/", "gone/", "../x", 7]
    settings = {
        "app": {"attachmentFolderPath": "Projects/files", "userIgnoreFilters": excluded},
        "templates": {"folder": "meta/Forms/"},
        "daily-notes": {"folder": "Inbox/Days"},
    }
    write(root, {f".obsidian/{name}.json": json.dumps(value) for name, value in settings.items()})
    write(root, {".obsidian/plugins/templater-obsidian/data.json": "[broken", "Projects/files/a.png": ""})
    write(root, dict.fromkeys(["Meta/Forms/t.md", "Old stuff/o.md", "Inbox/Days/d.md", "Projects/shop/a.md"], "x"))
    shown = cli("init").stdout
    assert table_of(root)["ignore"] == ["Meta/Forms", "Old stuff", "Projects/files", "Inbox/Days"]
    assert "/^tmp/" in shown and "Projects (excluded in Obsidian) is not ignored" in shown
    write(root, {"Inbox/Days/e.md": "#shop Today"})
    cli("run", "--settle", 0, "--file-existing")
    assert Vault(root).projects() == ["shop"] and sorted(os.listdir(root / "Inbox/Days")) == ["d.md", "e.md"]


def test_what_is_named_like_ours_stays_the_persons(cli, tmp_path, home):
    root = tmp_path / "vault"
    made.claude(home, [made.user("Fix the cart total"), made.assistant(made.text("Fixed."))])
    paths = ["Daily/2026-01-01.md", "Memory/palace.md", "Sessions/dnd/one.md", "Context/work.md", "index.md"]
    mine = dict.fromkeys((*paths, "Projects/shop/index.md", "Projects/bar/INDEX.md"), b"My own walrus")
    write(root, mine)
    cli("init")
    cli("import")
    cli("run")
    vault = Vault(root)
    assert mine.items() <= snapshot(root).items() and os.listdir(root / "Daily") == ["2026-01-01.md"]
    assert {entries(vault)[path][0] for path in mine} == {"note"} and "session" in dict(entries(vault).values())
    assert "Projects/shop/INDEX-notes" in vault.read_text("INDEX-notes.md")
    assert "[[INDEX-notes]]" in vault.read_text("Context/MyContext.md")


def test_settings_that_were_lost_get_their_table_back(cli, tmp_path):
    root = tmp_path / "vault"
    write(root, {"vaultpipe.toml": '[folders]\nprojects = "Clients"\ninbox = "In"', "Clients/acme/a.md": "x"})
    cli("init")
    cli("run")
    (root / "vaultpipe.toml").unlink()
    assert "its ledger" not in cli("init", code=1).stderr
    cli("init", "--start-over")
    assert (table_of(root)["projects"], table_of(root)["inbox"]) == (["Clients"], "In")


@pytest.mark.parametrize(
    "line",
    [
        'projects = ["/srv/x"]',
        'projects = ["../x"]',
        "projects = []",
        'projects = ["Work", "work/Projects"]',
        'inbox = "Projects/Inbox"',
        'inbox = "."',
        'inbox = "C:\\\\In"',
        'ideas = "memory/ideas"',
        'resources = ".hidden"',
        'resources = "vaultpipe.toml"',
        'ignore = ["projects"]',
        'ignore = ["Inbox/_archive/2026"]',
        'ignore = ["*.pdf"]',
        'ignored = ["Old"]',
        "inbox = 3",
        'projects = ["Projects, Resources"]',
    ],
)
def test_a_table_that_cannot_work_is_refused(vault, cli, line):
    configure(vault, f"[folders]\n{line}")
    before = snapshot(vault)
    assert "`folders." in cli("run", code=1).stderr and snapshot(vault) == before


def test_a_folder_may_be_typed_loosely(vault):
    write(vault, {"Work/Active/shop/a.md": "x"})
    configure(vault, "[folders]\nprojects = ['./work\\ACTIVE/', 'Work/Active']\ninbox = 'inbox/'")
    assert (vault.folders.project_folders, vault.folders.inbox) == (("Work/Active",), "Inbox")


@pytest.mark.parametrize(("secret", "shared"), [("Areas", "Projects"), ("Projects", "Areas")])
def test_two_projects_of_one_name(vault, cli, secret, shared):
    configure(vault, f'private = ["{secret}/health"]\n{TWO}')
    cli("project", f"{secret}/health")
    remember(vault, "Takes zqpills", project="health")
    run(vault)
    write(vault, {f"{shared}/health/app.md": "The step counter"})
    vault.reload()
    assert vault.projects() == ["Areas/health", "Projects/health"]
    cli("add", "--project", f"{secret}/health", "More zqpills")
    cli("add", "--project", f"{shared}/health", "Ship the pedometer")
    drop(vault, {"a.md": "---\nproject: health\n---\nWhich zqpills", "b.md": f"#{shared}/health Count stairs"})
    remember(vault, "Halve the zqpills", project=f"{secret}/health")
    remember(vault, "Uses Kotlin", project=f"{shared}/health")
    run(vault)
    assert [folder_with(vault, text) for text in ("More zq", "Which zq", "pedometer", "stairs")] == [
        f"{secret}/health",
        "Inbox/_needs_review",
        *[f"{shared}/health"] * 2,
    ]
    assert "Uses Kotlin" in cli("context", f"{shared}/health").stdout
    assert "pedometer" in cli("search", "pedometer", "--keyword", "--project", f"{shared}/health").stdout
    assert "more than one" in cli("move", "app.md", "health", "--private", code=1).stderr
    assert_unserved(cli, vault, "zqpills")
    (vault / secret / "health").rename(vault / "Archived")
    run(vault)
    assert "pedometer" in cli("search", "pedometer", "--keyword").stdout
    assert_unserved(cli, vault, "zqpills")


def test_a_private_folder_of_projects_hides_no_other(vault, cli):
    write(add_projects(vault), {"Areas/health/a.md": "Knee"})
    configure(vault, f'private = ["Areas"]\n{TWO}')
    remember(vault, "Takes zqpills", project="health")
    run(vault)
    assert [name for name in ("garden", "a-repository", "health") if vault.privacy.covers_project(name)] == ["health"]
    (vault / "Archive").mkdir()
    (vault / "Areas/health").rename(vault / "Archive/health")
    for _ in range(2):
        assert_unserved(cli, vault, "zqpills")
        run(vault)


@pytest.mark.parametrize("table", ['[folders]\nprojects = ["Projects"]', '[folders]\nignore = ["Areas"]', ""])
@pytest.mark.parametrize("pattern", ["Areas", "Areas/health"])
def test_a_project_that_leaves_the_table_stays_private(vault, cli, pattern, table):
    write(vault, {"Areas/health/STATE.md": "## Focus\nzqpills"})
    configure(vault, f'private = ["{pattern}"]\n{TWO}')
    remember(vault, "Takes zqpills", project="health")
    run(vault)
    write(vault, {"vaultpipe.toml": f'private = ["{pattern}"]\n{table}'})
    shutil.rmtree(vault.local.state)
    assert "zqpills" not in cli("context", "health").stdout
    run(vault)
    assert_unserved(cli, vault, "zqpills")


def test_an_ignored_folder(vault, cli):
    old = {"Old/form.md": b"zqform [[Ideas/kite]] [[nowhere]] password: hunter2hunter2\n- [ ] zqform", "Old/p.png": b""}
    write(add_projects(vault), {**old, "Ideas/kite.md": "[[form]] ![[p.png]]", "Projects/health/scan.md": "zqscan"})
    configure(vault, 'private = ["Projects/health"]\n[folders]\nignore = ["old"]')
    drop(vault, {"garden/a.md": "Sow zqbeans"})
    run(vault)
    assert not [one for one in json.loads(cli("check", "--all", "--json").stdout)["findings"] if "link" in one["rule"]]
    (vault / "Projects/garden/a.md").rename(vault / "Old/a.md")
    cli("move", "Projects/health/scan.md", "Old", "--private")
    cli("move", "kite", "garden")
    assert "Old/form.md cannot be edited" in str(run(vault).events)
    assert old.items() <= snapshot(vault).items() and not vault.ledger.of(Gone)
    assert paths_with(vault, "zqbeans") == ["Old/a.md"]
    for word in ("zqform", "zqscan"):
        assert_unserved(cli, vault, word)
    assert why_not_read(vault, "Old/scan.md") and not why_not_read(vault, "Old/form.md")
    (vault / "Old/scan.md").rename(vault / "Ideas/scan.md")
    run(vault)
    assert_unserved(cli, vault, "zqscan")
    (vault / "Old").rename(vault / "Older")
    assert "names old, which is not there" in cli("doctor", "settings", code=None).stdout


@pytest.fixture
def used(vault, cli):
    """With proposals, a rejection, a correction, a finished task, doubt, a waiting drop, and private things."""
    write(add_projects(vault), {"Projects/health/STATE.md": "## Focus\nzqpills\n", "Projects/health/a.md": "zqpills"})
    write(vault, {"Projects/garden/STATE.md": vault.read_text("Projects/garden/STATE.md") + "## Next\n- Buy twine\n"})
    configure(vault, 'private = ["Projects/health", "Inbox/_needs_review/odd*"]')
    remember(vault, "Takes zqpills", project="health")
    run(vault)
    drop(vault, {f"garden/{n}.md": f"We decided on bed {n}. {ON_TOPIC['garden']}" for n in range(3)})
    drop(vault, {"stray.md": STRAY, "odd.md": "Odd zqpills", "health/b.md": "Some zqpills", "c.md": "#webshop Till"})
    run(vault)
    cli("reject", next(iter(vault.ledger.proposals.by_id)))
    cli("done", "Buy twine")
    cli("move", "c.md", "marathon")
    run(vault)
    drop(vault, {"health/late.md": "Late zqpills"})
    return vault


@pytest.mark.parametrize("order", ["together", "folder first", "table first"])
@pytest.mark.parametrize(("key", "old"), [("inbox", "Inbox"), ("projects", "Projects")])
def test_renaming_a_folder_forgets_nothing(used, cli, key, old, order):
    vault, settings = used, used.read_text("vaultpipe.toml")
    drops = len(vault.ledger.of(Dropped))
    standing = [one["status"] for one in json.loads(cli("suggestions", "--all", "--json").stdout)["proposals"]]
    steps = [
        lambda: (vault / old).rename(vault / "0 Néw"),
        lambda: configure(vault, f'{settings}\n[folders]\n{key} = "0 Néw"'),
    ]
    first, second = steps[:: -1 if order == "table first" else 1]
    first()
    if order != "together":
        done = cli("run", "--settle", 0, code=None)
        assert "0 Néw" in done.stderr or (key, order) == ("projects", "folder first")
        assert "zqpills" not in cli("context", "health", code=None).stdout + cli("search", "zqpills", code=None).stdout
    second()
    for _ in range(2):
        run(vault)
        assert_unserved(cli, vault, "zqpills")
    folders = vault.folders
    read = [note for block in vault.ledger.of(Block) for note in block.notes]
    assert not (vault / old).exists() and len(read) == len(set(read)) and len(vault.ledger.of(Dropped)) == drops + 1
    assert [one["status"] for one in json.loads(cli("suggestions", "--all", "--json").stdout)["proposals"]] == standing
    assert "twine" not in vault.read_text("Context/tasks.json")
    assert folder_with(vault, "Late zq") == folders.of_project("health")
    assert vault.trail.at[f"{folders.review}/stray.md"].by == "doubt"
    assert vault.trail.at[f"{folders.of_project('marathon')}/c.md"].taken_from == (folders.of_project("webshop"),)
    assert "bed 1" in cli("search", "bed", "--keyword", "--archived", "--project", "garden").stdout
    cli("undo")
    assert folder_with(vault, "Till") == folders.of_project("webshop")


def test_taking_another_inbox_leaves_its_notes_alone(used, cli):
    write(used, {"In/mine.md": "#garden Mine"})
    os.utime(used / "In/mine.md", LONG_AGO)
    configure(used, used.read_text("vaultpipe.toml") + '\n[folders]\ninbox = "In"')
    assert "the ledger is in Inbox" in cli("init", "--start-over", code=1).stderr
    for name in ("_archive", "_incoming", "_needs_review"):
        with pytest.raises(VaultError, match="Inbox"):
            run(used)
        (used / "Inbox" / name).rename(used / "In" / name)
    run(used)
    assert used.read_text("In/mine.md") == "#garden Mine" and folder_with(used, "Late zq") == "Projects/health"
    assert_unserved(cli, used, "zqpills")


def test_a_folder_that_joins_the_table_brings_no_proposals_and_no_stale_kinds(vault, cli):
    write(vault, {f"Areas/home/{n}.md": f"We decided on room {n}." for n in range(4)} | {"Areas/home/STATE.md": "Roof"})
    run(vault)
    assert entries(vault)["Areas/home/STATE.md"] == ("note", "")
    configure(vault, TWO)
    assert entries(vault)["Areas/home/STATE.md"] == ("state", "home")
    assert "room 1" in cli("search", "room", "--keyword", "--project", "home").stdout
    run(vault)
    assert not vault.ledger.of(Block)
    write(vault, {"vaultpipe.toml": ""})
    assert entries(vault)["Areas/home/STATE.md"] == ("note", "")


def test_a_note_goes_to_any_folder_and_back(vault, cli):
    write(add_projects(vault), {"People/Anna/x.md": "[a](../../Ideas/a.md)", "Ideas/a.md": "Kites", ".trash/x": ""})
    (vault / "Out").symlink_to(vault.root.parent)
    configure(vault, '[inbox]\ntyping_minutes = 0\n[[rules]]\nto = "people/anna"\ncontains = "anna rang"')
    drop(vault, {"b.md": "Anna rang", "c.md": "---\nproject: People/Anna\n---\nNo note names a path"})
    run(vault)
    assert [folder_with(vault, text) for text in ("Anna rang", "No note")] == ["People/Anna", "Inbox/_needs_review"]
    before = snapshot(vault)
    ours = ["Inbox/_archive/ledger", "Inbox/_incoming", "Inbox/_needs_review", "Context", "_bases"]
    for folder in (*ours, "..", "People/../..", "/tmp", "Out", ".trash", "Peple", "garden/typo"):
        cli("move", "Ideas/a.md", folder, code=1)
    assert snapshot(vault) == before
    cli("move", "Ideas/a.md", "people/")
    assert vault.read_text("People/Anna/x.md") == "[a](../a.md)"
    cli("undo")
    assert vault.read_text("People/Anna/x.md") == "[a](../../Ideas/a.md)"
    (vault / "People/Anna/b.md").rename(vault / "Inbox/b.md")
    run(vault)
    assert folder_with(vault, "Anna rang") != "People/Anna"


def test_a_namesake_takes_no_proposal_and_no_task_from_a_project(used, cli):
    def proposals():
        return {
            one["id"]: one["status"] for one in json.loads(cli("suggestions", "--all", "--json").stdout)["proposals"]
        }

    before = proposals()
    write(used, {"Areas/garden/STATE.md": "## Focus\nThe allotment club"})
    configure(used, used.read_text("vaultpipe.toml") + f"\n{TWO}")
    run(used)
    assert len(before) > 1 and proposals() == before and "twine" not in used.read_text("Context/tasks.json")
    cli("accept", next(id for id, status in before.items() if status != "rejected"))
    run(used)
    assert sorted(os.listdir(used / "Areas/garden")) == ["INDEX.md", "STATE.md"]


def test_an_archived_project_is_found_and_asks_for_nothing(vault, cli):
    write(
        vault, {"Projects/old/STATE.md": "## Next\n- [ ] Paint the walrus", "Projects/old/a.md": "- [ ] Oil the walrus"}
    )
    configure(vault, TWO)
    run(vault)
    (vault / "4 Archive").mkdir()
    (vault / "Projects/old").rename(vault / "4 Archive/old")
    run(vault)
    assert "Oil" in cli("search", "walrus", "--keyword").stdout
    assert "walrus" not in cli("today", "--all").stdout


def test_another_machine_may_still_write_under_the_old_name(used, cli, tmp_path):
    other = shutil.copytree(used.root, tmp_path / "other")
    (used / "Inbox").rename(used / "In")
    configure(used, used.read_text("vaultpipe.toml") + '\n[folders]\ninbox = "In"')
    run(used)
    cli("--vault", other, "move", "stray.md", "garden", env={"VAULTPIPE_MACHINE": "laptop"})
    (file,) = {*os.listdir(other / "Inbox/_archive/ledger")} - {*os.listdir(used / "In/_archive/ledger")}
    write(used, {f"Inbox/_archive/ledger/{file}": (other / "Inbox/_archive/ledger" / file).read_bytes()})
    assert "still files in Inbox/_archive" in cli("run", code=1).stderr
    (used / "Inbox/_archive/ledger" / file).rename(used / "In/_archive/ledger" / file)
    (used / "In/_needs_review/stray.md").rename(used / "Projects/garden/stray.md")
    run(used)
    assert "In/_needs_review/stray.md" in {act.was for act in used.ledger.acts.standing}


@pytest.fixture
def para(cli, tmp_path):
    root = tmp_path / "vault"
    notes = {"1 Projects/git/a.md": "Rebase", "2 Areas/Health/Bloods.md": "Low zqpills", "3 Resources/t.md": "Tax"}
    write(root, {**notes, "0 Inbox/Clips/old.md": "#git Old clip", "Templates/t.md": "Form"})
    cli("init")
    return Vault(root)


def set_key(vault, key, *values):
    lines = (vault / "vaultpipe.toml").read_text().splitlines()
    lines = [line for line in lines if not line.startswith(f"{key} =")]
    lines.insert(0 if key == "private" else lines.index("[folders]") + 1, f"{key} = {json.dumps(values)}")
    write(vault, {"vaultpipe.toml": "\n".join(lines)})
    vault.reload()


@pytest.mark.parametrize("pattern", ["Projects/Health", "Areas/Health", "02 - areas/hea*"])
@pytest.mark.parametrize("now", ["2 Areas/Body", "Health", "2 Areas/Health"])
def test_whatever_pattern_hides_a_project_marks_its_folder(para, cli, pattern, now):
    set_key(para, "private", pattern)
    run(para)
    assert (para / "2 Areas/Health/.private").exists() and not para.privacy.covers_project("git")
    if now == "2 Areas/Health":
        set_key(para, "projects", "1 Projects")
        write(para, {"1 Projects/Health/app.md": "A namesake"})
    else:
        (para / "2 Areas/Health").rename(para / now)
    assert ("matches nothing" in str(run(para).problems)) == (now != "2 Areas/Health")
    write(para, {f"{now}/new.md": "New zqpills"})
    assert_unserved(cli, para, "zqpills")


@pytest.mark.parametrize(
    ("pattern", "path", "is_covered"),
    [
        ("Areas/Health", "2 Areas/🏥 21 Health/a.md", True),
        ("Areas/*2024*", "2 Areas/2024 trip/a.md", True),
        ("Areas/Health/a", "B. Areas/Health/a.md", True),
        ("Journal/2023", "Journal/2024/a.md", False),
        ("2023 diary", "diary.md", False),
        ("Projects/health", "Projects/_health/a.md", False),
    ],
)
def test_a_pattern_passes_over_the_numbering_of_folders(pattern, path, is_covered):
    assert private_matcher([pattern], Folders())(path) == is_covered


def test_an_ignored_folder_is_still_there_for_its_pattern(para):
    set_key(para, "private", "2 Areas/Health")
    drop(para, {"Health/d.md": "More zqpills"})
    run(para)
    set_key(para, "ignore", "2 Areas/Health")
    assert not run(para).problems and (para / "2 Areas/Health/.private").exists()


def test_what_moved_into_an_ignored_folder_outlasts_its_pattern(para, cli):
    set_key(para, "private", "2 Areas/Health")
    run(para)
    (para / "2 Areas/Health/Bloods.md").rename(para / "Templates/Bloods.md")
    assert not run(para).problems  # The folder is still there, so its pattern is still needed.
    for key in ("private", "ignore"):
        set_key(para, key)
        run(para)
    assert_unserved(cli, para, "zqpills")


def test_the_facts_of_a_project_deleted_from_a_private_folder_stay_private(para, cli):
    remember(para, "Takes zqpills", project="Health")
    set_key(para, "private", "2 Areas")
    run(para)
    shutil.rmtree(para / "2 Areas/Health")
    for _ in range(2):
        assert "zqpills" not in cli("context", "Health", code=None).stdout
        assert_unserved(cli, para, "zqpills")
        run(para)
    set_key(para, "private")
    run(para)
    assert "Takes" in cli("search", "zqpills", "--keyword").stdout


@pytest.mark.parametrize("is_from_first_version", [False, True])
def test_an_inbox_subfolder_holds_what_it_had_and_files_what_comes(cli, tmp_path, is_from_first_version):
    vault, clips = Vault(tmp_path / "vault"), tmp_path / "vault/Inbox/Clips"
    write(clips, {f"{name}.md": f"# On {name}\n#git Mine" for name in "abcd"} | {"scan.txt": "Mine too"})
    write(vault, {"Projects/git/x.md": "Rebase", "Inbox/top.md": "#git Mine", "Inbox/app/pyvenv.cfg": "x"})
    cli("init")
    if is_from_first_version:
        vault.ledger.append(Held(paths=["Inbox/Clips", "Inbox/app", "Inbox/top.md"]))
    cli("run", "--settle", 0)
    write(clips, {"b.md": "#git Mine, rewritten ![[p.png]]", "p.png": "pasted", "c.md": "#git Mine, anew"})
    cli("run", "--settle", 0)
    write(clips, {"d.md": "# On d\n#git Mine, and more"})
    for old in ("a.md", "c.md", "d.md", "scan.txt"):
        (clips / old).rename(clips / f"my {old}")
    (vault / "Inbox/top.md").rename(vault / "Inbox/first.md")
    mine = snapshot(clips)
    write(vault, {"Inbox/Clips/new.md": "#git A new clip", "Inbox/app/README.md": "#git Built"})
    assert "looks like" not in cli("run", "--settle", 0).stdout
    assert snapshot(clips) == mine and folder_with(vault, "A new clip") == "Projects/git"
    clips.rename(vault / "Inbox/Web")
    cli("run", "--settle", 0)
    assert snapshot(vault / "Inbox/Web") == mine and len(Vault(vault.root).ledger.of(Dropped)) == 1
    cli("run", "--settle", 0, "--file-existing")
    assert folder_with(vault, "Mine, anew") == "Projects/git"


def test_an_ignored_folder_is_not_called_private_and_gets_no_state(para, cli):
    assert "Moved to Templates/Bloods.md" in cli("move", "Bloods", "Templates").stdout
    set_key(para, "ignore", "1 Projects/git")
    assert "is ignored" in cli("project", "git", "--focus", "x", code=1).stderr
    assert not (para / "1 Projects/git/STATE.md").exists()


def test_renamed_resources_are_reported_and_stay_shared(para, cli):
    set_key(para, "private", "health")
    run(para)
    (para / "3 Resources").rename(para / "Res")
    assert not [event for event in run(para).events if event.outcome == "private"]
    for command in (["status"], ["doctor", "settings"]):
        assert "names 3 Resources, which is not there" in cli(*command, code=None).stdout
    write(para, {"vaultpipe.toml": para.read_text("vaultpipe.toml").replace("3 Resources", "Res")})
    assert not run(para).problems


@pytest.mark.parametrize(
    ("settings", "ignored"),
    [
        ('[folders] # mine\r\nprojects = "Work"\r\n[inbox]', ["Forms"]),
        ('folders = { projects = "Work" }', ["Forms"]),
        ('folders.projects = "Work"', ["Forms"]),
        ('[folders]\nprojects = "Work"\nignore = []', []),
    ],
)
def test_a_table_written_before_init_ignores_templates_unless_it_says_otherwise(cli, tmp_path, settings, ignored):
    root = tmp_path / "vault"
    write(root, {"vaultpipe.toml": settings, ".obsidian/templates.json": '{"folder": "Forms"}'})
    write(root, {"Forms/t.md": "- [ ] Fill me in", "Work/shop/a.md": "Cart"})
    assert "Inbox/ is a new folder" in cli("init").stdout
    assert table_of(root) == {"projects": "Work", "ignore": ignored}


@pytest.mark.parametrize("has_run", [False, True])
@pytest.mark.parametrize("command", ["init", "status"])
def test_the_inbox_can_be_corrected_before_the_first_drop(cli, tmp_path, has_run, command):
    vault = Vault(tmp_path / "vault")
    write(vault, {"Work/shop/a.md": "Cart", "Unsorted/b.md": "#shop Mine", "Templates/t.md": "Form"})
    assert "[folders]" in cli("init").stdout
    if has_run:
        cli("run")
    set_key(vault, "projects", "Work")
    write(vault, {"vaultpipe.toml": vault.read_text("vaultpipe.toml").replace('"Inbox"', '"Unsorted"')})
    before = snapshot(vault)
    cli("run", "--dry-run", code=1)
    assert snapshot(vault) == before
    cli(command, code=None)
    cli("add", "#shop Till")
    cli("run", "--settle", 0)
    assert [folder_with(vault, text) for text in ("Mine", "Till")] == ["Unsorted", "Work/shop"]
    assert not (vault / "Inbox").exists()


def test_init_lists_the_persons_files_that_will_be_added_to(cli, tmp_path):
    mine = ["Context/Today.md", "Projects/shop/SUGGESTIONS.md"]
    write(tmp_path / "vault", dict.fromkeys(mine, "Mine"))
    shown = cli("init").stdout
    assert all(f"{path} keeps your text" in shown for path in mine)
