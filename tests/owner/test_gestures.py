import json

import pytest

from pipeline.owner import gestures
from pipeline.route.learned.examples import training_set
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault
from tests.trees import configure, snapshot, write

DOUBT = "Inbox/_needs_review/zebra.md"


@pytest.fixture
def doubtful(vault, cli):
    write(vault, {
        "Projects/shop/STATE.md": "## Focus\nA web shop\n## Next Up\n- Order boxes by 2020-01-01\n- Call the bank\n",
        "Projects/health/STATE.md": "## Focus\nMy knee\n## Next Up\n- SECRET scan by 2020-01-01\n",
        "Inbox/_incoming/zebra.md": "Zebras sleep standing up.\n\n![[stripes.png]]\n",
        "Inbox/_incoming/stripes.png": b"\x89PNG\r\n\x1a\n\0\0",
    })  # fmt: skip
    configure(vault, 'private = ["Projects/health"]')
    cli("run", "--settle", 0)
    vault.reload()
    assert (vault / DOUBT).exists()
    return vault


def do(vault, gesture, **options):
    vault.reload()
    with Catalog(vault) as catalog:
        return gestures.carry_out(catalog, gesture, **options)


def is_private(vault, path):
    with Catalog(Vault(vault.root)) as catalog:
        return catalog.is_private(path)


def in_review(vault):
    return {path: data for path, data in snapshot(vault).items() if "_needs_review/" in path}


def task_ids(cli, *flags):
    sections = json.loads(cli("today", "--all", "--json", *flags).stdout)["sections"]
    return {item["text"]: item["id"] for one in sections for item in one["items"] if item["kind"] == "task"}


def test_several_tasks_are_finished_and_taken_back_one_by_one(doubtful, cli):
    ids = task_ids(cli)
    done = cli("done", ids["Call the bank"], "t-nope", ids["Order boxes by 2020-01-01"].upper(), code=1)
    assert done.stdout == "Done: Call the bank\nDone: Order boxes by 2020-01-01\n" and "t-nope" in done.stderr
    assert not task_ids(cli) and "Already done" in cli("done", ids["Call the bank"]).stdout
    assert cli("undo").stdout == "Open again: Order boxes by 2020-01-01\n"
    cli("undo")
    assert task_ids(cli) == ids and "nothing to undo" in cli("undo").stdout


def test_a_private_task_is_told_only_to_the_owner(doubtful, cli):
    id = task_ids(cli, "--private")["SECRET scan by 2020-01-01"]
    assert "SECRET" not in "".join(cli(*command).stdout for command in (["today"], ["done", id], ["undo"]))


def test_a_move_is_undone_with_all_that_it_taught(doubtful, cli):
    before, placement = in_review(doubtful), doubtful.trail.at[DOUBT].placement
    gesture = gestures.move_gesture(doubtful, DOUBT, "Projects/shop")
    moved = do(doubtful, gesture)
    assert len(gesture) < 64 and moved.sentence == "Moved “zebra” to shop." and not in_review(doubtful)
    assert not do(doubtful, gesture).changed
    assert do(doubtful, moved.undo).sentence == "“zebra” is back in review."
    assert not do(doubtful, moved.undo).changed
    cli("run", "--settle", 0)
    doubtful.reload()
    note = doubtful.trail.at[DOUBT]
    assert (in_review(doubtful), note.placement, note.taken_from) == (before, placement, ())
    with Catalog(doubtful) as catalog:
        assert not training_set(catalog)[1]


def test_undo_gives_a_note_its_privacy_back(doubtful, cli):
    cli("move", DOUBT, "health")
    cli("move", "zebra", "shop", "--private")
    assert not is_private(doubtful, "Projects/shop/zebra.md")
    assert "zebra" not in cli("undo").stdout and (doubtful / "Projects/health/zebra.md").exists()
    cli("undo", "--private")
    assert (doubtful / DOUBT).exists() and not is_private(doubtful, DOUBT)


def test_only_the_owner_shares_by_undoing(doubtful, cli):
    cli("move", DOUBT, "health")
    cli("undo")
    cli("run", "--settle", 0)
    assert (doubtful / DOUBT).exists() and is_private(doubtful, DOUBT)


def test_a_move_on_another_machine_is_undone_there(doubtful, cli):
    laptop = {"VAULTPIPE_MACHINE": "laptop"}
    placement = doubtful.trail.at[DOUBT].placement
    cli("move", DOUBT, "shop", env=laptop)
    cli("run", "--settle", 0)
    cli("undo", env=laptop)
    cli("run", "--settle", 0)
    doubtful.reload()
    assert doubtful.trail.at[DOUBT].placement == placement


def test_a_note_that_was_dragged_on_stays_there(doubtful, cli):
    cli("move", DOUBT, "shop")
    (doubtful / "Ideas").mkdir(exist_ok=True)
    (doubtful / "Projects/shop/zebra.md").rename(doubtful / "Ideas/zebra.md")
    assert "cannot be undone" in cli("undo").stdout and (doubtful / "Ideas/zebra.md").exists()
    assert "nothing to undo" in cli("undo").stdout


def test_a_discard_loses_nothing(doubtful, cli):
    before = in_review(doubtful)
    with Catalog(doubtful) as catalog:
        outcome = gestures.discard(catalog, DOUBT)
        assert "zebra" in outcome.told(Boundary(catalog))
        assert not gestures.discard(catalog, outcome.id).changed
    cli("run", "--settle", 0)
    assert not in_review(doubtful) and set(before.values()) <= set(snapshot(doubtful).values())
    cli("undo")
    cli("run", "--settle", 0)
    doubtful.reload()
    assert in_review(doubtful) == before and doubtful.trail.at[DOUBT].by == "doubt"
    assert not is_private(doubtful, DOUBT)


@pytest.mark.parametrize(
    "gesture",
    ["", "done", "eat t-1", "move nothing shop", "discard Projects/shop/STATE.md", "discard ../x", "accept x"],
)
def test_a_bad_gesture_changes_nothing(doubtful, gesture):
    before = snapshot(doubtful)
    with pytest.raises(VaultError):
        do(doubtful, gesture)
    assert snapshot(doubtful) == before
