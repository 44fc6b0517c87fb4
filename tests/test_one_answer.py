"""Each concept has one home, so every part of the product gives the same answer about it."""

import json
import os
from datetime import date, datetime

import pytest

from pipeline.text.dates import parse_date
from pipeline.text.deadlines import deadline_in
from pipeline.text.frontmatter import Note
from pipeline.text.gist import gist_of, tags_of
from pipeline.text.markdown import lines_of, ticked
from pipeline.vault.creation import create_project
from pipeline.vault.root import Vault
from pipeline.vault.state import is_nothing
from tests.sample import ON_TOPIC, STRAY, add_projects, drop, folder_with, paths_with, run
from tests.trees import configure, snapshot, write


@pytest.fixture
def vault(vault):
    return add_projects(vault)


def hits(cli, *arguments):
    return json.loads(cli("search", "--keyword", "--json", *arguments, code=None).stdout)["results"]


@pytest.mark.parametrize(
    "markup",
    [
        "    #garden { color: red }",
        "\t#garden { color: red }",
        "````md\n```css\n#garden { color: red }\n```\n````",
        "~~~\n```\n#garden { color: red }\n~~~",
        "- Styles\n\n  ```\n  #garden { color: red }\n  ```",
        "> ```\n> #garden { color: red }\n> ```",
        "<style>\n#garden { color: red }\n</style>",
        "Use `` ` #garden `` there",
        "%% 50% of #garden %%",
        '<span style="color: #a1b2c3">Leeks</span> <mark style="background: #FFF3A3A6;">are in</mark>',
        "The header is #a1b2c3 on #FFF, or #ffccee.",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_code_and_colours_are_no_tag_instruction_or_theme(vault, markup, newline):
    text = f"{STRAY}\n\n{markup}\n".replace("\n", newline)
    assert tags_of(Note(text)) == []
    drop(vault, {"styles.md": text})
    run(vault)
    (path,) = paths_with(vault, STRAY)
    assert vault.trail.at[path].by != "instruction"
    assert not {"garden", "a1b2c3", "fff3a3a6"} & set(map(str.lower, Note(vault.read_text(path)).get_list("themes")))


def test_words_that_look_like_colours_and_nested_items_keep_their_tags():
    assert tags_of(Note("#facade #e2e #b2b\n\n- Beds\n    - Leeks #garden")) == ["facade", "e2e", "b2b", "garden"]


@pytest.mark.parametrize("code", ["```\n![](../img/a.png)\n```", "    ![](../img/a.png)", "`![](../img/a.png)`"])
def test_code_is_never_changed(vault, code):
    drop(vault, {"garden/howto.md": f"Embed it so:\n\n{code}\n\n![](../img/a.png)\n", "garden/a.png": b"\x89PNG"})
    run(vault)
    assert Note(vault.read_text("Projects/garden/howto.md")).body == f"Embed it so:\n\n{code}\n\n![](a.png)\n"


@pytest.mark.parametrize(
    "block", ["~~~\n- [ ] make beds\n~~~", "````\n```\n- make beds\n````", "<!--\n- make beds\n-->"]
)
def test_a_block_in_a_state_file_is_no_task(vault, block):
    write(vault, {"Projects/garden/STATE.md": f"## Next Up\n\n- Order seeds\n\n{block}\n\n- Dig\n"})
    run(vault)
    tasks = json.loads(vault.read_text("Context/tasks.json"))["tasks"]
    assert [(task["text"], task["line"]) for task in tasks] == [("Order seeds", 3), ("Dig", 7 + block.count("\n"))]


@pytest.mark.parametrize(
    "picture",
    ["![](data:image/png;base64,{})", '<img src="data:image/png;base64,{}">', "![][p]\n\n[p]: <data:a;base64,{}>"],
)
def test_an_inline_picture_is_neither_summary_nor_theme(picture):
    sentence = "The gate hinge is cracked along the weld."
    summary, themes = gist_of(Note(f"{picture.format('Zssosys/' * 5000)}\n\n{sentence}\n"))
    assert (summary, themes) == (sentence, ["gate", "hinge", "cracked"])


def test_a_drawing_is_summarised_by_its_words():
    drawing = (
        "---\nexcalidraw-plugin: parsed\n---\n==⚠ Open this in the drawing view. ⚠==\n\n# Excalidraw Data\n\n"
        "## Text Elements\nCompost corner ^aB3dE5fG\n\n## Embedded Files\n0a1b2c3d: [[photo.png]]\n"
    )
    assert gist_of(Note(drawing)).summary == "Compost corner"


@pytest.mark.parametrize(
    "written", ["15 März 2026", "15. MÄRZ 2026", "15 de marzo de 2026", "2026年3月15日", "2026_03_15"]
)
def test_what_is_a_deadline_is_a_date(written):
    assert parse_date(written) == deadline_in(f"due {written}", planned=False).day == date(2026, 3, 15)


@pytest.mark.parametrize("name", ["Top 10 marketing 2025", "5 decisions 2024", "3 junior 2026 hires", "INV-20260315"])
def test_a_word_that_starts_like_a_month_is_none(name):
    assert parse_date(name) is None


def test_the_index_and_search_give_a_note_one_date(vault, cli):
    notes = {"Top 10 marketing 2025.md": "walrus", "Sitzung 15 März 2026.md": "walrus too"}
    write(vault / "Projects/garden", notes)
    os.utime(vault / "Projects/garden/Top 10 marketing 2025.md", (0, datetime(2020, 5, 6, 12).timestamp()))
    run(vault)
    write(vault / "Projects/garden", {"Top 10 marketing 2025.md": "walrus, edited today"})
    run(vault)
    assert {hit["title"]: hit["date"] for hit in hits(cli, "--kind", "note", "walrus")} == {
        "Top 10 marketing 2025": "2020-05-06",
        "Sitzung 15 März 2026": "2026-03-15",
    }
    index = vault.read_text("Projects/garden/INDEX.md")
    assert "| 2020-05-06 | [[Projects/garden/Top" in index and "| 2026-03-15 | [[Projects/garden/Sitzung" in index


@pytest.mark.parametrize("named", ["health", "Health", '"[[Projects/health|mine]]"', "[garden, health]"])
def test_a_note_that_names_a_private_project_is_private_everywhere(vault, cli, named):
    create_project(vault, "health")
    configure(vault, 'private = ["Projects/health"]')
    write(vault, {"Projects/garden/a.md": f"---\nproject: {named}\n---\nDecision: the zygomorph is approved.\n"})
    run(vault)
    assert hits(cli, "zygomorph") == [] and len(hits(cli, "--private", "zygomorph")) == 1
    telling = {path for path, data in snapshot(vault).items() if b"zygomorph" in data}
    assert telling - {"Projects/health/INDEX.md"} == {"Projects/garden/a.md"}


def test_the_folders_are_the_vaults_own(tmp_path):
    table = '[folders]\nprojects = ["1 Work/Active"]\ninbox = "0 In"\nideas = "Someday"\nresources = "3 Reference"'
    write(tmp_path / "own", {"vaultpipe.toml": table})
    vault = add_projects(Vault(tmp_path / "own"))
    folders = vault.folders
    drops = {f"garden/{number}.md": f"We decided on bed {number}. {ON_TOPIC['garden']}" for number in range(3)}
    write(vault / folders.incoming, {**drops, "stray.md": STRAY, "idea.md": "---\nproject: someday\n---\nA boat"})
    run(vault)
    assert [folder_with(vault, text) for text in ("bed 1", STRAY, "A boat")] == [
        "1 Work/Active/garden",
        "0 In/_needs_review",
        "Someday",
    ]
    assert {"1 Work/Active/garden/INDEX.md", "1 Work/Active/garden/SUGGESTIONS.md"} <= snapshot(vault).keys()
    assert not {"Projects", "Inbox", "Ideas", "Resources"} & set(os.listdir(vault.root))


@pytest.mark.parametrize(
    "embed", ["![[a.png | 300]]", "![[ a.png ]]", "%% ![](a.png) %%", "\t![[a.png]]", "```ad-note\n![[a.png]]\n```"]
)
def test_a_picture_goes_with_the_note_that_names_it(vault, embed):
    drop(vault, {"garden/beds.md": f"# Beds\n\n{embed}\n", "garden/a.png": b"\x89PNG"})
    run(vault)
    assert (vault / "Projects/garden/a.png").exists() and embed in vault.read_text("Projects/garden/beds.md")


def test_a_summary_keeps_what_stands_in_code():
    assert gist_of(Note("Use `![](x.png)` to embed")).summary == "Use ![](x.png) to embed"


@pytest.mark.parametrize("learned_in", ['"[[health|the thing]]"', "[health, garden]"])
def test_a_fact_is_as_private_in_the_brief_as_in_search(cli, vault, learned_in):
    configure(vault, 'private = ["Projects/health"]')
    write(vault, {"Memory/user/a.md": f"---\nlearned_in: {learned_in}\n---\nTakes zqpills\n"})
    assert "zqpills" not in cli("context", "garden").stdout + cli("search", "takes", "--keyword").stdout


def test_a_fact_has_one_date(cli, vault):
    write(vault, {"Memory/user/a.md": "---\ndate: 4 March 2026\n---\nLikes tea\n"})
    assert "Likes tea (2026-03-04)" in cli("context").stdout


@pytest.mark.parametrize("box", ["-[ ] a", "• [ ] a", "- [/] a", "> 1. [] a"])
def test_whatever_is_listed_as_a_task_can_be_ticked(box):
    assert [line.done for line in lines_of(f"{box}\n\n{ticked(box)}")] == [False, True]


def test_a_complaint_that_starts_with_nothing_says_something():
    assert is_nothing("No open blockers so far.") and not is_nothing("Nothing works after upgrade")
