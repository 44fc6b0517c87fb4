"""An editor that still has `Inbox/meeting.md` open saves it after it was filed."""

import pytest

from pipeline.text.frontmatter import Note
from tests.faults.injection import each_failure
from tests.sample import add_projects, run
from tests.trees import snapshot, write

FIRST = "# Meeting #garden\n\nWith: Anna\n- [ ] Order 12 hinges"
FILED = "Projects/garden/meeting.md"


def save(vault, text):
    write(vault, {"Inbox/meeting.md": text})
    run(vault)


def bodies(vault):
    notes = snapshot(vault / "Projects/garden").items()
    return {name: Note.from_bytes(data).body for name, data in notes if name.startswith("meeting")}


@pytest.fixture
def filed(vault):
    save(add_projects(vault), FIRST)
    return vault


def test_one_note_has_the_newest_text_and_the_earlier_bytes_are_archived(filed):
    second = FIRST.replace("[ ] Order", "[x] Order the") + " by Friday.\n"
    for text in (second, second, second + "- Paint the gate\n"):
        before = (filed / FILED).read_bytes()
        save(filed, text)
        assert bodies(filed) == {"meeting.md": text}
    assert before in snapshot(filed / "Inbox/_archive").values()
    assert not (filed / "Inbox/meeting.md").exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Talked to Bob about teh fence posts.", "Talked to Bob about the fence posts.\nAnd gravel."),
        (
            "We need six posts for the north side, and a bag of concrete for each",
            "We need eight posts for the north side, and a bag of concrete for each",
        ),
        ("We agreed on the hing", "We agreed on the hinges."),
        ("## Nxet steps", "## Next steps"),
        ("Hin", "Hinges and paint"),
    ],
)
def test_a_correction_updates_the_note(vault, old, new):
    add_projects(vault)
    for line in (old, new):
        save(vault, f"{FIRST}\n{line}")
    assert bodies(vault) == {"meeting.md": f"{FIRST}\n{new}"}


@pytest.mark.parametrize(("old", "new"), [("Sold 40 boxes", "Sold 55 boxes"), ("Ring Anna today", "Ring Bo today")])
def test_in_a_short_note_another_word_makes_another_note(vault, old, new):
    add_projects(vault)
    for line in (old, new):
        save(vault, f"{line} #garden")
    assert bodies(vault) == {"meeting.md": f"{old} #garden", "meeting 2.md": f"{new} #garden"}


@pytest.mark.parametrize("with_id", [False, True])
def test_a_note_that_is_reused_as_a_template_stays_and_the_tick_says_so(vault, cli, with_id):
    template = "# Weekly review #garden\n## What went well this week\n## What to improve next week\n"
    save(add_projects(vault), f"{template}Sold 40 boxes")
    front = f"---\nvp_id: {vault.trail.at[FILED].id}\n---\n" * with_id
    write(vault, {"Inbox/meeting.md": f"{front}{template}Hired Maria"})
    assert f"{FILED} had this name too" in cli("run", "--settle", "0").stdout
    assert bodies(vault) == {"meeting.md": f"{template}Sold 40 boxes", "meeting 2.md": f"{template}Hired Maria"}


def test_a_copy_of_the_filed_note_never_replaces_it(filed):
    save(filed, filed.read_text(FILED).replace("12 hinges", "14 hinges"))
    assert bodies(filed) == {"meeting.md": FIRST, "meeting 2.md": FIRST.replace("12", "14")}


def test_if_both_were_edited_both_stay_and_later_saves_follow_the_second(filed):
    write(filed, {FILED: filed.read_text(FILED) + "\nOn the phone"})
    save(filed, FIRST + "\nAt the desk")
    save(filed, FIRST + "\nAt the desk, again")
    assert bodies(filed) == {"meeting.md": FIRST + "\nOn the phone", "meeting 2.md": FIRST + "\nAt the desk, again"}


@pytest.mark.parametrize("text", ["Seeds are late #garden", FIRST.replace("Anna", "Bo"), FIRST[:-20]])
@pytest.mark.parametrize("is_copy", [False, True])
def test_another_note_of_that_name_never_replaces_it(filed, text, is_copy):
    save(filed, filed.read_text(FILED).replace(FIRST, text) if is_copy else text)
    assert bodies(filed) == {"meeting.md": FIRST, "meeting 2.md": text}


def test_without_its_id_a_longer_text_days_later_is_a_new_note(desk):
    write(desk.vault, {"Inbox/todo.md": "Milk"})
    desk.run()
    (desk.vault / "Inbox/todo.md").rename(desk.vault / "Resources/todo.md")
    desk.run()
    write(desk.vault, {"Inbox/todo.md": "Milk\nEggs"})
    desk.run(later=3 * 24 * 60)
    assert desk.outcomes == ["note", "note"]


def test_a_crash_while_it_is_updated_leaves_one_note(filed, tmp_path):
    write(filed, {"Inbox/meeting.md": FIRST + "\nMore"})
    for step in each_failure(tmp_path, lambda: run(filed, "normalize"), "kill"):
        run(filed, "normalize")
        assert (bodies(filed), list((filed / "Inbox").glob("*.md"))) == ({"meeting.md": FIRST + "\nMore"}, []), step
