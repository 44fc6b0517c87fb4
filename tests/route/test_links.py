"""Whatever resolved before vaultpipe moved or renamed something resolves to the same file afterwards."""

import json
import os
import posixpath
import random
import re
from urllib.parse import quote

import pytest

from pipeline.route.by_hand import follow_folders, move_by_hand
from pipeline.text.frontmatter import Note
from pipeline.text.links import Resolver, links_in
from pipeline.vault import files
from pipeline.vault.catalog import Catalog
from pipeline.vault.creation import create_project
from pipeline.vault.records import Block, Moving
from tests.faults.injection import attempt
from tests.sample import STRAY, drop, paths_with, run
from tests.trees import configure, snapshot, write

REVIEW = "Inbox/_needs_review"
LONG_AGO = 1e9


def saved(vault, tree):
    """Files that nobody is typing in."""
    write(vault, tree)
    for path in tree:
        os.utime(vault / path, (LONG_AGO, LONG_AGO))


def move(vault, path, destination):
    vault.reload()
    with Catalog(vault) as catalog:
        follow_folders(catalog)
        return move_by_hand(catalog, path, destination)


def body(vault, path):
    return Note(vault.read_text(path)).body


def ends(vault):
    """By each note's marker, the markers of the files that its links lead to."""
    tree = {path: data.decode() for path, data in snapshot(vault).items() if "/_archive/" not in path}
    markers = {path: found[0] for path, text in tree.items() if (found := re.search(r"(?m)^@\w+", text))}
    resolver = Resolver(tree)
    return {
        marker: [markers.get(resolver.resolve(link.target, path)) for link in links_in(tree[path])]
        for path, marker in markers.items()
        if path.endswith(".md")
    }


def test_a_note_typed_in_the_inbox_keeps_its_links_and_those_to_it(vault, cli):
    gate = "The gate sticks. #garden\n![](../attachments/gate.png)\nSee [Hinges](../Resources/Hinges.md).\n"
    hinges = "See [the gate note](../Inbox/Gate.md) and [[Inbox/Gate]].\n"
    write(vault, {"Inbox/Gate.md": gate, "Resources/Hinges.md": hinges, "attachments/gate.png": "picture"})
    assert "relinked" in cli("run", "--settle", 0).stdout
    assert body(vault, "Projects/garden/Gate.md") == gate.replace("../", "../../")
    assert body(vault, "Resources/Hinges.md") == hinges.replace("Inbox", "Projects/garden")
    assert hinges.encode() in snapshot(vault / "Inbox/_archive").values()
    assert "broken" not in cli("check").stdout
    before = snapshot(vault)
    assert (run(vault).events, snapshot(vault)) == ([], before)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[[my plan#Costs|the plan]]", "[[my plan 2#Costs|the plan]]"),
        ("| ![[Ideas/my plan.md#^b\\|30]] |", "| ![[Projects/garden/my plan 2.md#^b\\|30]] |"),
        ("[[../Ideas/my plan]]", "[[../Projects/garden/my plan 2]]"),
        ('[a](../Ideas/my%20plan.md#x "Title")', '[a](../Projects/garden/my%20plan%202.md#x "Title")'),
        ("[a](<../Ideas/my plan.md>)", "[a](<../Projects/garden/my plan 2.md>)"),
        ("[a](Ideas/my%20plan)", "[a](Projects/garden/my%20plan%202)"),
        ("[a](/Ideas/my%20plan.md)", "[a](/Projects/garden/my%20plan%202.md)"),
        ("[a][p]\n\n[p]: ../Ideas/my%20plan.md", "[a][p]\n\n[p]: ../Projects/garden/my%20plan%202.md"),
        ('<a href="../Ideas/my%20plan.md">', '<a href="../Projects/garden/my%20plan%202.md">'),
        ('---\r\nup:\r\n    - "[[my plan]]"\r\n---\r\n', '---\r\nup:\r\n    - "[[my plan 2]]"\r\n---\r\n'),
        ("`[[my plan]]` [[my plan]]\n```\n[[my plan]]\n```", "`[[my plan]]` [[my plan 2]]\n```\n[[my plan]]\n```"),
        ("[[garden/my plan]] [[unwritten]]", "[[garden/my plan]] [[unwritten]]"),
    ],
)
def test_only_the_target_changes_and_it_keeps_its_style(vault, before, after):
    saved(vault, {"Ideas/my plan.md": "Mine", "Projects/garden/my plan.md": "Other", "Resources/hub.md": before})
    move(vault, "Ideas/my plan.md", "garden")
    assert (vault / "Resources/hub.md").read_bytes() == after.encode()


@pytest.mark.parametrize(
    ("encoding", "stray"), [("utf-16", b""), ("utf-8-sig", b""), ("cp1252", b""), ("utf-8", b"\xff")]
)
def test_no_other_byte_changes(vault, encoding, stray):
    text = "Le café était fermé, déjà très tôt à Noël.\r\nDéjà [[{}/a]]\n"
    saved(vault, {"Ideas/a.md": "A", "Resources/hub.md": text.format("Ideas").encode(encoding) + stray})
    move(vault, "Ideas/a.md", "garden")
    assert (vault / "Resources/hub.md").read_bytes() == text.format("Projects/garden").encode(encoding) + stray


@pytest.mark.parametrize(
    ("project", "hub", "repaired"),
    [
        ("C#", "[[Ideas/a]] [a](../Ideas/a.md)", "[[a]] [a](../Projects/C%23/a.md)"),
        ("Bob's", "---\nup: '[[Ideas/a]]'\n---\n[[Ideas/a]]", "---\nup: '[[a]]'\n---\n[[Projects/Bob's/a]]"),
        ("庭 (new)", "[a](../Ideas/a.md)", "[a](../Projects/庭%20%28new%29/a.md)"),
    ],
)
def test_a_path_is_spelt_so_that_the_link_can_hold_it(vault, project, hub, repaired):
    saved(vault, {"Ideas/a.md": "A", "Resources/hub.md": hub, f"Projects/{project}/STATE.md": ""})
    move(vault, "Ideas/a.md", project)
    assert vault.read_text("Resources/hub.md") == repaired


def test_a_name_that_the_files_encoding_cannot_hold_is_reported(vault):
    hub = "Le café était fermé, déjà très tôt à Noël. [[Ideas/a]]".encode("cp1252")
    saved(vault, {"Ideas/a.md": "A", "Resources/hub.md": hub, "Projects/庭/STATE.md": "", "a.md": "Other"})
    move(vault, "Ideas/a.md", "庭")
    assert [event.subject for event in run(vault).events if event.outcome == "notice"] == ["Resources/hub.md"]
    assert (vault / "Resources/hub.md").read_bytes() == hub


def test_a_markdown_link_that_was_a_plain_path_stays_one(vault):
    saved(
        vault,
        {
            "Ideas/a.md": "![](img/x.png) [b](b.md) [[b]] [c](c.md)",
            "Ideas/img/x.png": "",
            "Ideas/b.md": "",
            "Resources/c.md": "",
        },
    )
    move(vault, "Ideas/a.md", "Resources")
    assert body(vault, "Resources/a.md") == "![](../Ideas/img/x.png) [b](../Ideas/b.md) [[b]] [c](c.md)"


def test_a_canvas_follows_its_cards(vault):
    canvas = '{"nodes":[\n\t{"id":"1","type":"file","file":"%s","subpath":"#a"}]}'
    saved(vault, {"Ideas/é.md": "A", "Ideas/map.canvas": canvas % "Ideas/\\u00e9.md"})
    move(vault, "Ideas/é.md", "garden")
    assert vault.read_text("Ideas/map.canvas") == canvas % "Projects/garden/é.md"


def test_an_arriving_namesake_takes_over_no_link(vault):
    saved(
        vault,
        {"Projects/webshop/plan.md": "Old", "Projects/garden/a.md": "[[plan]]", "Projects/webshop/b.md": "[[plan]]"},
    )
    drop(vault, {"garden/plan.md": "New"})
    run(vault)
    assert body(vault, "Projects/garden/a.md") == "[[Projects/webshop/plan]]"
    assert body(vault, "Projects/webshop/b.md") == "[[plan]]"


def test_a_note_reaches_a_drop_by_its_path_and_not_by_a_name_that_many_have(vault):
    saved(vault, {"Ideas/a.md": "[[Inbox/_incoming/garden/b]] [[Untitled]]"})
    drop(vault, {"garden/b.md": "B", "garden/Untitled.md": "Something"})
    run(vault)
    assert body(vault, "Ideas/a.md") == "[[Projects/garden/b]] [[Untitled]]"


def test_a_drops_bare_link_means_the_namesake_in_its_project(vault):
    drop(vault, {"webshop/a.md": "See [[STATE]]"})
    run(vault)
    assert body(vault, "Projects/webshop/a.md") == "See [[STATE]]"


HANDBOOK = {
    "README.md": "@readme\n[the index](index.md) [[STATE]] [[Untitled]]",
    "index.md": "@index\n[[README]] [beans](./beans/index.md)",
    "STATE.md": "@state\n#webshop [up](beans/index.md)",
    "Untitled.md": "@untitled\n#marathon [[./index]]",
    "beans/index.md": "@beans\n#garden [up](../index.md) [[README]]",
}
HANDBOOK_ENDS = {
    "@readme": ["@index", "@state", "@untitled"],
    "@index": ["@readme", "@beans"],
    "@state": ["@beans"],
    "@untitled": ["@index"],
    "@beans": ["@index", "@readme"],
}


@pytest.mark.parametrize("folder", ["Inbox/_incoming/garden", "Inbox/_incoming/book", "Inbox/_incoming", "Inbox/book"])
def test_notes_that_were_dropped_together_find_each_other_wherever_they_end(vault, folder):
    write(vault / folder, HANDBOOK)
    run(vault)
    assert ends(vault) == HANDBOOK_ENDS
    assert "[[INDEX]] is the hub" in vault.read_text("Context/MyContext.md")


@pytest.mark.parametrize("order", [1, -1])
def test_siblings_that_a_sync_delivers_on_different_ticks(vault, order):
    book = {name: text.replace(" [[STATE]]", "") for name, text in HANDBOOK.items()}
    for name in list(book)[::order]:
        drop(vault, {f"book/{name}": book[name]})
        run(vault)
    assert ends(vault) == HANDBOOK_ENDS | {"@readme": ["@index", "@untitled"]}


@pytest.mark.parametrize("late", ["a.md", "plan.md"])
def test_a_sibling_that_has_to_wait_is_not_mistaken_for_a_filed_namesake(vault, monkeypatch, late):
    saved(vault, {"Projects/garden/plan.md": "@filed"})
    drop(vault, {"garden/a.md": "@a\n[[plan]]", "garden/plan.md": "@sibling"})
    with monkeypatch.context() as patch:
        patch.setattr("pipeline.normalize.scan.Drop.is_unchanged", lambda drop: drop.name != late)
        run(vault)
    assert (vault / "Inbox/_incoming/garden" / late).exists()
    run(vault)
    assert ends(vault)["@a"] == ["@sibling"]


def test_links_survive_a_stay_in_review_for_an_uncertain_encoding(vault, cli):
    drop(vault, {"a.md": b"@a\n#garden caf\xc3\xa9 \xff [b](b.md)", "b.md": "@b\n#webshop [a](a.md)"})
    run(vault)
    assert body(vault, "Projects/webshop/b.md").endswith(f"(../../{REVIEW}/a.md)")
    cli("review", "--accept", f"{REVIEW}/a.md")
    run(vault)
    assert body(vault, "Projects/webshop/b.md").endswith("[a](../garden/a.md)")
    assert body(vault, "Projects/garden/a.md").endswith("[b](../webshop/b.md)")


def test_an_external_note_is_still_updated_and_repaired_again(vault, tmp_path):
    configure(vault, f"[inbox]\nexternal = [{json.dumps(str(tmp_path / 'out'))}]")
    write(tmp_path / "out", {"a.md": "@a\n#garden [b](./b.md)", "b.md": "@b\n#webshop"})
    run(vault)
    write(tmp_path / "out", {"a.md": "@a\n#garden More. [b](./b.md)"})
    run(vault)
    assert body(vault, "Projects/garden/a.md") == "@a\n#garden More. [b](../webshop/b.md)"


def test_the_same_original_is_still_a_duplicate(vault):
    for _ in range(2):
        drop(vault, {"a.md": "@a\n#garden [b](./b.md)", "b.md": "@b\n#webshop"})
        events = run(vault).events
    assert [event.outcome for event in events] == ["duplicate", "duplicate"]
    assert ends(vault) == {"@a": ["@b"], "@b": []}


def test_a_repair_is_no_edit(vault):
    configure(vault, "[proposals]\nthreshold = 1\n")
    saved(vault, {"Ideas/a.md": "A", "Resources/own.md": "Mine [[Ideas/a]]", "Daily/diary.md": "[[Ideas/a]]"})
    drop(vault, {"stray.md": f"{STRAY} [[Ideas/a]]", "garden/b.md": "We decided to dig. [[Ideas/a]]"})
    run(vault)
    own, counts = vault.trail.at["Resources/own.md"].id, [len(vault.ledger.of(kind)) for kind in (Moving, Block)]
    move(vault, "Ideas/a.md", "Resources")
    (vault / "Resources/own.md").rename(vault / "Ideas/renamed.md")
    run(vault)
    assert len(paths_with(vault, "[[Resources/a]]")) == 4
    assert [len(vault.ledger.of(kind)) for kind in (Moving, Block)] == counts
    assert vault.trail.at["Ideas/renamed.md"].id == own
    assert (vault / "Daily/diary.md").stat().st_mtime < LONG_AGO + 10


def test_a_note_that_is_being_typed_is_repaired_later_wherever_both_are_by_then(vault):
    saved(vault, {"Ideas/a.md": "A"})
    write(vault, {"Resources/hub.md": "[[Ideas/a]]"})
    move(vault, "Ideas/a.md", "garden")
    move(vault, "Projects/garden/a.md", "webshop")
    run(vault, settle=None)
    assert vault.read_text("Resources/hub.md") == "[[Ideas/a]]"
    write(vault, {"Resources/hub.md": "More. [[Ideas/a]]"})
    (vault / "Resources/hub.md").rename(vault / "Ideas/hub.md")
    run(vault)
    assert vault.read_text("Ideas/hub.md") == "More. [[Projects/webshop/a]]"


def test_a_save_during_the_repair_is_kept(vault, monkeypatch):
    saved(vault, {"Ideas/a.md": "A", "Resources/hub.md": "[[Ideas/a]]"})
    replace = files.replace

    def save_first(path, *arguments, **options):
        write(vault, {"Resources/hub.md": "More. [[Ideas/a]]"})
        return replace(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(files, "replace", save_first)
        move(vault, "Ideas/a.md", "garden")
    run(vault)
    assert vault.read_text("Resources/hub.md") == "More. [[Projects/garden/a]]"


def test_a_link_is_not_repaired_twice_where_one_note_takes_anothers_name(vault, monkeypatch):
    saved(vault, {"Projects/garden/plan.md": "@filed"})
    drop(vault, {"garden/a.md": "@a\n[[plan]] [[plan 2]]", "garden/plan.md": "@first", "garden/plan 2.md": "@second"})
    with monkeypatch.context() as patch:
        patch.setattr("pipeline.vault.relink.repair.Repairs._close", lambda *_: None)
        run(vault)
    run(vault)
    assert ends(vault)["@a"] == ["@first", "@second"]


@pytest.mark.parametrize("name", ["STATE.md", "ROADMAP.md", "drafts/impl_a.md"])
def test_a_link_in_a_file_that_is_never_edited_is_reported_once_and_by_check(vault, cli, name):
    path = f"Projects/webshop/{name}"
    saved(vault, {"Ideas/a.md": "Mine", "Projects/garden/a.md": "Other", path: "[[a]]"})
    move(vault, "Ideas/a.md", "garden")
    told = [event for _ in range(2) for event in run(vault).events if event.stage == "links"]
    assert ([(event.subject, event.outcome) for event in told], vault.read_text(path)) == ([(path, "notice")], "[[a]]")
    assert "Projects/garden/a 2.md" in cli("check").stdout
    write(vault, {path: "[[a 2]]"})
    assert path not in cli("check").stdout


def test_a_newcomer_takes_a_name_that_misleads_no_state_file(vault):
    saved(vault, {"Projects/webshop/plan.md": "@old", "Projects/garden/STATE.md": "@state\n[[plan]]"})
    drop(vault, {"garden/plan.md": "@new"})
    assert "notice" not in [event.outcome for event in run(vault).events]
    assert (paths_with(vault, "@new"), ends(vault)["@state"]) == (["Projects/garden/plan 2.md"], ["@old"])


def test_a_listing_is_written_anew_and_a_persons_lines_around_it_are_repaired(vault):
    saved(vault, {"Ideas/a.md": "A", "INDEX.md": "Mine: [[Ideas/a]]\n"})
    run(vault)
    move(vault, "Ideas/a.md", "garden")
    assert [event.subject for event in run(vault).events if event.stage == "links"] == ["INDEX.md"]
    assert vault.read_text("INDEX.md").startswith("Mine: [[Projects/garden/a]]\n")


def test_a_shared_note_is_not_told_where_a_private_one_went(vault):
    create_project(vault, "divorce")
    configure(vault, 'private = ["Projects/divorce"]')
    saved(vault, {"Ideas/a.md": "A", "Resources/hub.md": "[[Ideas/a]] [a](../Ideas/a.md)"})
    move(vault, "Ideas/a.md", "divorce")
    assert vault.read_text("Resources/hub.md") == "[[a]] [a](a.md)"


def test_move_leaves_a_picture_that_another_note_embeds(vault):
    drop(vault, {"garden/a.md": "@a\n![](img/x.png)", "garden/img/x.png": "@picture"})
    run(vault)
    saved(vault, {"Ideas/b.md": "@b\n![](../Projects/garden/img/x.png)"})
    move(vault, "Projects/garden/a.md", "webshop")
    assert ends(vault) == {"@a": ["@picture"], "@b": ["@picture"]}
    assert body(vault, "Ideas/b.md") == "@b\n![](../Projects/garden/img/x.png)"


@pytest.mark.parametrize(("home", "picture"), [("Ideas", "Ideas/img/x.png"), (REVIEW, "Projects/garden/img/x.png")])
def test_a_hand_written_note_keeps_its_picture(vault, home, picture):
    saved(vault, {f"{home}/a.md": "@a\n![](img/x.png)", f"{home}/img/x.png": "@picture", "img/x.png": "@other"})
    move(vault, f"{home}/a.md", "garden")
    assert (ends(vault), paths_with(vault, "@picture")) == ({"@a": ["@picture"]}, [picture])


def test_a_stray_namesake_does_not_stand_in_for_a_typed_notes_picture(vault):
    write(vault, {"Inbox/a.md": "@a\n#garden ![](../media/x.png)", "media/x.png": "@mine", "Inbox/x.png": "@stray"})
    run(vault)
    assert ends(vault) == {"@a": ["@mine"]}


def test_a_machine_that_does_not_file_repairs_after_its_own_move(vault):
    saved(vault, {"Ideas/a.md": "A", "Resources/hub.md": "[[Ideas/a]]"})
    run(vault)
    filer, vault.machine = vault.machine, "laptop"
    move(vault, "Ideas/a.md", "garden")
    assert vault.read_text("Resources/hub.md") == "[[Projects/garden/a]]"
    vault.machine = filer
    assert not [event for event in run(vault).events if event.stage == "links"]


def test_no_note_is_moved_through_a_symbolic_link(vault, cli, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    files.remove_if_empty(vault / "Ideas")
    (vault / "Ideas").symlink_to(tmp_path / "elsewhere")
    drop(vault, {"a.md": "---\nproject: ideas\n---\nA", "garden/b.md": "B"})
    assert "Ideas is reached through a symbolic link" in run(vault).problems["filing"]
    assert "symbolic link" in cli("move", "b.md", "Ideas", code=1).stderr
    assert snapshot(tmp_path / "elsewhere") == {}
    assert {"Inbox/a.md", "Projects/garden/b.md"} < snapshot(vault).keys()


FOLDERS = ["", "Ideas/", "Resources/", "Projects/garden/", "Projects/garden/sub/", "Projects/webshop/"]
NAMES = ["plan.md", "plan 2.md", "Plan b.md", "é.md", "Untitled.md"]


def random_link(chance, source, path):
    relative, name = posixpath.relpath(f"/{path}", f"/{posixpath.dirname(source)}"), posixpath.basename(path)
    wiki = chance.choice([name, path, relative]).removesuffix(chance.choice([".md", ""]))
    return chance.choice([f"[[{wiki}#h|alias]]", f"![[{wiki}]]", f"[a]({quote(relative)}#h)", f"![](<{path}>)"])


def without_targets(text):
    for link in reversed(links_in(text)):
        text = text[: link.start] + text[link.end :]
    return text


@pytest.mark.parametrize("seed", [*range(8), *(pytest.param(seed, marks=pytest.mark.sweep) for seed in range(8, 100))])
def test_in_random_vaults_every_link_resolves_as_before(vault, seed):
    chance, written = random.Random(seed), {}

    def add(paths, tags=("",)):
        known = [
            path for path, data in snapshot(vault).items() if re.search(b"(?m)^@", data) and "_archive" not in path
        ]
        for path in paths:
            marker = f"@{len(written)}x"
            links = [random_link(chance, path, chance.choice(known + paths)) for _ in range(3)]
            written[marker] = f"{marker}\n{chance.choice(tags)} {' '.join(links)}" if path.endswith(".md") else marker
            saved(vault, {path: written[marker]})

    def some(count, folders, names):
        paths = {chance.choice(folders) + chance.choice(names) for _ in range(count)}
        return sorted(path for path in paths if not (vault / path).exists())

    add(some(12, FOLDERS, [*NAMES, "x.png"]))
    for _ in range(6):
        action, tags = chance.choice(["move", "move", "type", "drop"]), ("#garden", "#webshop", "#garden #webshop")
        if action == "type":
            add(some(3, ["Inbox/", "Inbox/trip/"], [*NAMES, "x.png"]), tags)
        before = ends(vault)
        if action == "drop":
            name = chance.choice(NAMES)
            drop(vault, {name: f"{chance.choice(tags)} A namesake, number {chance.random()}"})
        if action == "move":
            path = chance.choice([path for marker in before for path in paths_with(vault, f"{marker}\n")])
            destination = chance.choice(["garden", "garden/sub", "webshop", "Ideas", "Inbox"])
            (vault / "Projects/garden/sub").mkdir(exist_ok=True)
            attempt(lambda: move(vault, path, destination), chance.randrange(1, 60), "disk stays full")  # noqa: B023
        run(vault)
        for marker, now in ends(vault).items():
            assert [new for new, old in zip(now, before[marker], strict=True) if old] == list(
                filter(None, before[marker])
            )
            (path,) = paths_with(vault, f"{marker}\n")
            assert without_targets(body(vault, path)) == without_targets(written[marker])
