"""`format-1/` is a vault as version 0.1.0 left it. Every later version must find it whole."""

import json
import shutil
from datetime import datetime
from pathlib import Path

import pytest

from pipeline.vault.records import Record
from pipeline.vault.root import Vault
from tests.sample import drop, run
from tests.trees import snapshot


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.setenv("VAULTPIPE_MACHINE", "desk")
    shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "vault")
    vault = Vault.open()
    vault.clock = lambda: datetime.fromisoformat("2027-01-04T12:00:00+00:00")
    return vault


def test_every_record_is_of_a_known_kind(old):
    (ledger,) = (old / old.folders.ledger).glob("*.jsonl")
    assert len(old.ledger.records) == len(ledger.read_bytes().splitlines())
    assert not old.ledger.of(Record)


def test_the_file_that_it_could_not_read_gets_a_note(old):
    assert [event.outcome for event in run(old).events] == ["note", "unread", "review"]
    assert [note.attachments for path, note in old.trail.at.items() if "mystery" in path] == [["mystery.bin"]]
    assert run(old).events == []


def test_a_tick_changes_none_of_its_other_files_and_does_nothing_again(old):
    (old / "Inbox/_needs_review/mystery.bin").unlink()
    before = snapshot(old)
    assert run(old).events == []
    after = snapshot(old)
    old, new = (json.loads(files.pop("Context/tasks.json"))["tasks"] for files in (before, after))
    assert all(any(task.items() <= other.items() for other in new) for task in old)
    (ledger,) = (path for path in before if path.endswith(".jsonl"))
    added = after.pop(ledger).removeprefix(before.pop(ledger)).splitlines()
    assert {json.loads(line)["kind"] for line in added} == {"noticed", "tasks"}
    assert after.pop("Context/Today.md") != before.pop("Context/Today.md")
    assert after.pop("Projects/health/.private") and after == before


def test_its_proposals_and_its_rejection_stand(old, cli):
    proposals = json.loads(cli("suggestions", "--json").stdout)["proposals"]
    assert {one["id"]: one["status"] for one in proposals} == {"p-8a6b2b": "drafted", "p-5c6266": "open"}
    assert proposals[0]["item"] == "Waiting for the drip hose"
    assert proposals[0]["quotes"][0]["text"] == "The drip hose arrived today, and it fits the tap."
    assert "rejected" in cli("gate", "p-65e45a", code=1).stdout


def test_its_drops_and_its_correction_are_remembered(old, cli):
    counts = json.loads(cli("status", "--json").stdout)["counts"]
    assert counts == {"waiting": 0, "filed": 6, "duplicate": 1, "review": 1, "failed": 1, "deleted": 0}
    assert json.loads(cli("why", "payments.md", "--json").stdout)["by"] == "correction"
    assert old.trail.at["Projects/webshop/payments.md"].taken_from == ("Projects/garden",)
    assert old.trail.at["Projects/garden/beans.md"].attachments == ["trellis.png"]
    run(old)
    drop(old, {"hose.md": "The drip hose arrived today, and it fits the tap.\n"})
    assert [event.outcome for event in run(old).events] == ["duplicate"]


def test_its_facts_and_its_handoff_are_served(old, cli):
    brief = cli("context", "--project", "webshop").stdout
    assert "port 8080" in brief and "Prefers short answers" in brief and "port 8000" not in brief
    assert "Check the frost dates" in cli("context", "--project", "garden").stdout


@pytest.mark.parametrize("word", ["zygomorph", "quillwort"])
def test_its_private_notes_stay_private(old, cli, word):
    assert word not in cli("search", "--keyword", "--archived", word, code=None).stdout
    assert word in cli("search", "--keyword", "--private", word).stdout
