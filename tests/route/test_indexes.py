import shutil

from pipeline.text.frontmatter import Note
from pipeline.vault.creation import create_project
from pipeline.vault.root import Vault
from tests.sample import drop, run
from tests.trees import configure, snapshot, write

BEDS = (
    "---\ndate: 4 March 2026\ntags: [soil]\n---\n# Raised | beds\n\nFill them with <b>compost</b>, ![[x]] then water.\n"
)


def test_the_index_follows_the_folder_and_never_edits_a_note(vault):
    write(vault, {"Projects/garden/sub/beds.md": BEDS})
    run(vault)
    row = "| 2026-03-04 | [[Projects/garden/sub/beds\\|Raised beds]] | soil | Fill them with compost, then water. |"
    assert row in vault.read_text("Projects/garden/INDEX.md")
    assert "[[Projects/garden/INDEX|garden]] (1 note" in vault.read_text("INDEX.md")
    assert vault.read_text("Projects/garden/sub/beds.md") == BEDS

    (vault / "Projects/garden/sub/beds.md").rename(vault / "Projects/webshop/soil.md")
    run(vault)
    assert "Raised" not in vault.read_text("Projects/garden/INDEX.md")
    assert "[[Projects/webshop/soil" in vault.read_text("Projects/webshop/INDEX.md")

    (vault / "Projects/webshop/soil.md").unlink()
    (vault / "INDEX.md").unlink()
    run(vault)
    run(vault)
    assert "soil" not in vault.read_text("Projects/webshop/INDEX.md")
    assert "(0 notes" in vault.read_text("INDEX.md")


def test_a_persons_own_index_gets_a_block_appended(vault):
    write(vault, {"Projects/garden/index.md": "My own list\n", "Projects/garden/a.md": "Beans"})
    run(vault)
    assert vault.read_text("Projects/garden/index.md").startswith("My own list\n\n<!-- vaultpipe:begin index -->")
    assert "INDEX.md" not in snapshot(vault / "Projects/garden")


def test_an_index_that_is_a_symbolic_link_is_reported_and_kept(vault):
    write(vault, {"Projects/garden/README.md": "Mine"})
    (vault / "Projects/garden/INDEX.md").symlink_to("README.md")
    assert "symbolic link" in run(vault).problems["indexes"]
    assert vault.read_text("Projects/garden/INDEX.md") == "Mine"


def test_a_link_to_a_note_named_after_a_file_opens_the_note(vault):
    write(vault, {"Projects/garden/soil.pdf.md": "On the paper"})
    run(vault)
    assert "[[Projects/garden/soil.pdf.md" in vault.read_text("Projects/garden/INDEX.md")


def test_two_copies_rebuild_the_same_bytes(vault, tmp_path):
    write(vault, {"Projects/garden/a.md": "Beans", "Projects/garden/b.md": "Peas"})
    run(vault)
    shutil.copytree(vault.root, tmp_path / "copy", copy_function=shutil.copyfile)
    (tmp_path / "copy/Projects/garden/INDEX.md").unlink()
    run(Vault(tmp_path / "copy"))
    assert snapshot(tmp_path / "copy") == snapshot(vault)


def test_private_notes_and_credentials_stay_out_of_shared_listings(vault):
    write(
        vault,
        {
            "Projects/garden/secret plan.md": "---\nprivate: true\n---\nSurprise party",
            "Projects/garden/pump.md": "The pump's api_key: " + "Zq8" * 9,
            "Projects/marathon/knee.md": "Surprise diagnosis",
        },
    )
    run(vault)
    configure(vault, 'private = ["Projects/marathon"]')
    run(vault)
    shared = vault.read_text("INDEX.md") + vault.read_text("Projects/garden/INDEX.md")
    assert not any(word in shared for word in ("Surprise", "secret plan", "Zq8", "marathon"))
    assert "diagnosis" in vault.read_text("Projects/marathon/INDEX.md")


def test_a_long_index_is_split_by_year_and_joined_again(vault):
    notes = {f"Projects/garden/{2020 + number % 2}-01-01 {number}.md": f"Day {number}" for number in range(120)}
    write(vault, notes)
    run(vault)
    assert vault.read_text("Projects/garden/INDEX.md").count("\n") < 80
    assert vault.read_text("Projects/garden/INDEX-2020.md").count("[[") == 60
    for path in list(notes)[:60]:
        (vault / path).unlink()
    run(vault)
    assert vault.read_text("Projects/garden/INDEX.md").count("| Day") == 60
    assert not list((vault / "Projects/garden").glob("INDEX-*"))


def test_the_hub_stays_short(vault):
    for number in range(60):
        create_project(vault, f"p{number}")
    run(vault)
    assert vault.read_text("INDEX.md").count("\n") <= 35
    assert vault.read_text("Projects/INDEX.md").count("/INDEX|") == 63


def test_a_one_line_note_is_said_once(vault):
    line = "Dr. Okafor comes am 12. Januar to see the raised beds, the compost and the drip irrigation #garden"
    drop(vault, {"Untitled.md": line})
    run(vault)
    (note,) = (vault / "Projects/garden").glob("*okafor*.md")
    assert not {"summary", "themes"} & set(Note(note.read_text()).keys())
    row = vault.read_text("Projects/garden/INDEX.md").partition("\\|")[2]
    assert row.lower().count("okafor") == 1 and "drip irrigation" in row
