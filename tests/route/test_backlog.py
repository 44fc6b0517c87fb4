"""A drop does not wait for the first reading of a whole vault."""

import shutil

import pytest

from pipeline.vault import tick as ticks
from tests.sample import drop, run
from tests.trees import write

FOLDERS = ("garden", "webshop", "marathon")


@pytest.fixture
def vault(vault, monkeypatch):
    monkeypatch.setattr(ticks, "_BACKLOG_NOTES", 200)
    write(vault, {f"Projects/{name}/{n}.md": f"Entry {n} of {name}." for name in FOLDERS for n in range(110)})
    return vault


def indexed(vault):
    return {name for name in FOLDERS if (vault / f"Projects/{name}/INDEX.md").exists()}


def test_its_own_index_is_written_and_search_finds_all_the_same(vault, cli):
    drop(vault, {"webshop/a.md": "Refund the zither."})
    tick = run(vault)
    assert "111 notes" in vault.read_text("Projects/webshop/INDEX.md")
    assert len(indexed(vault)) == 2 and "1 more of the indexes" in tick.events[-1].detail
    assert "Projects/webshop/a.md" in cli("search", "--keyword", "zither").stdout
    drop(vault, {"webshop/b.md": "Ship the oboe."})
    run(vault)
    assert indexed(vault) == set(FOLDERS)


@pytest.mark.parametrize("has_drop", [True, False])
def test_a_scheduled_tick_and_a_run_without_a_drop_put_nothing_off(vault, has_drop):
    drop(vault, {"webshop/a.md": "Refund the zither."} if has_drop else {})
    run(vault, manual=not has_drop)
    assert indexed(vault) == set(FOLDERS)


def test_a_note_that_has_become_private_leaves_its_index_at_once(vault):
    secrets = [f"Projects/{name}/zither.md" for name in ("garden", "marathon")]
    write(vault, dict.fromkeys(secrets, "A surprise."))
    run(vault)
    shutil.rmtree(vault.local.cache)
    write(vault, dict.fromkeys(secrets, "---\nprivate: true\n---\nA surprise."))
    drop(vault, {"webshop/a.md": "Ship the oboe."})
    run(vault)
    assert not any("zither" in page.read_text() for page in vault.root.rglob("INDEX*.md"))
