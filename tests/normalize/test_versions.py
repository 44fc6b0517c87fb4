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


def test_an_editor_that_saw_the_id_can_also_correct_and_delete(filed):
    text = FIRST.replace("12", "14").replace("With: Anna\n", "")
    save(filed, f"---\nvp_id: {filed.trail.at[FILED].id}\n---\n{text}")
    assert bodies(filed) == {"meeting.md": text}


def test_if_both_were_edited_both_stay_and_later_saves_follow_the_second(filed):
    write(filed, {FILED: filed.read_text(FILED) + "\nOn the phone"})
    save(filed, FIRST + "\nAt the desk")
    save(filed, FIRST + "\nAt the desk, again")
    assert bodies(filed) == {"meeting.md": FIRST + "\nOn the phone", "meeting 2.md": FIRST + "\nAt the desk, again"}


@pytest.mark.parametrize(
    "text", ["Seeds are late #garden", FIRST.replace("Anna", "Bo"), FIRST.replace("12", "12.5"), FIRST[:-20]]
)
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
