"""Whatever goes wrong during a tick, the next one leaves each drop filed once and each original intact."""

import errno
import os
import random
import subprocess
import sys
import time
from datetime import datetime, timedelta

import pytest

from pipeline.run import run_tick
from pipeline.text.links import Resolver, links_in
from pipeline.vault.records import Block, Misled
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick
from tests.faults.injection import FAULTS, each_failure, sampled
from tests.sample import drop, folder_with, paths_with, run
from tests.trees import snapshot, write

PICTURE = b"\x89PNG\r\n\x1a\n\0 beds"
DROPS = {
    "Inbox/_incoming/beds.md": b"#garden We decided to build one more bed. ![](img/bed.png)\r\n",
    "Inbox/_incoming/img/bed.png": PICTURE,
    "Inbox/_incoming/garden/memo.txt": b"The compost order is blocked by the gate.",
    "Inbox/_incoming/unclosed.md": b"---\nproject: garden\n\nSow the beans in May.",
    "Inbox/_incoming/unclosed copy.md": b"---\nproject: garden\n\nSow the beans in May.",
    "Inbox/_incoming/noise.bin": b"\0\1\2 unreadable \xff\0\3",
    "Inbox/typed.md": b"---\nproject: jazz\n---\nThirds and sevenths. [Scales](../Ideas/scales.md)",
    "Inbox/_incoming/shop/index.md": b"#webshop The handbook. [Beds](../beds.md)",
}
LINKING = {
    "Ideas/scales.md": b"Modes. [[Inbox/typed]] [a](../Inbox/typed.md)",
    "Projects/marathon/ROADMAP.md": b"[[Inbox/typed]]",
}
PLACES = {
    "one more bed": "Projects/garden",
    "blocked by the gate": "Projects/garden",
    "beans in May": "Projects/garden",
    "unreadable": "Inbox/_needs_review",
    "Thirds and sevenths": "Inbox/_needs_review",
}


@pytest.fixture
def world(world):
    write(world / "vault", DROPS | LINKING)
    return world


def assert_in_order(vault):
    tree = {path: data for path, data in snapshot(vault).items() if "/.vaultpipe-" not in path}
    assert {text: folder_with(vault, text) for text in PLACES} == PLACES
    assert set(DROPS.values()) <= {data for path, data in tree.items() if path.startswith("Inbox/_archive/")}
    assert [path for path, data in tree.items() if data == PICTURE and "_archive" not in path] == [
        "Projects/garden/img/bed.png"
    ]
    assert not [path for path in tree if path.startswith("Inbox/_incoming/")]
    blocks = [block for block in vault.ledger.of(Block) if block.notes]
    assert vault.read_text("Projects/garden/SUGGESTIONS.md").count("\n## ") == len(blocks) == 1
    assert vault.read_text("Projects/garden/INDEX.md").count("\n| 2") == 3
    assert {note.by for path, note in vault.trail.at.items() if path.startswith("Projects/")} == {"instruction"}
    assert tree["Ideas/scales.md"] == b"Modes. [[Inbox/_needs_review/typed]] [a](../Inbox/_needs_review/typed.md)"
    assert LINKING["Ideas/scales.md"] in tree.values()
    assert tree["Inbox/_needs_review/typed.md"].endswith(b"[Scales](../../Ideas/scales.md)")
    (handbook,) = paths_with(vault, "The handbook")
    (link,) = links_in(vault.read_text(handbook))
    assert Resolver(tree).resolve(link.target, handbook) == "Projects/garden/beds.md"
    assert [record.path for record in vault.ledger.of(Misled)] == ["Projects/marathon/ROADMAP.md"]


@pytest.mark.parametrize("fault", FAULTS)
@sampled(20)
def test_each_file_operation_of_a_tick_fails_in_turn(world, fault, one_in):
    for nth in each_failure(world, lambda: run_tick(Vault(world / "vault"), Tick(settle=0)), fault, one_in):
        vault = Vault(world / "vault")
        assert set(DROPS.values()) <= set(snapshot(vault).values()), nth
        assert not run(vault).problems, nth
        assert_in_order(vault)
        if fault == "kill":
            assert not list(vault.root.rglob("*.tmp")), nth


def test_real_runs_killed_at_random_moments(world):
    command = [sys.executable, "-m", "pipeline", "run", "--settle", "0"]
    vault = Vault(world / "vault")
    drop(vault, {f"webshop/{number}.md": f"Order number {number}." for number in range(150)})
    delays = random.Random(7)
    for _ in range(12):
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            time.sleep(delays.uniform(0.2, 0.6))
            process.kill()
    run(vault)
    assert len(paths_with(vault, "Order number")) == len(list((vault / "Projects/webshop").glob("[0-9]*.md"))) == 150
    assert {text: folder_with(vault, text) for text in PLACES} == PLACES


def test_a_folder_that_cannot_be_written_holds_up_no_other(world, monkeypatch):
    vault, real_rename = Vault(world / "vault"), os.rename

    def rename(source, target):
        if "/Projects/garden/" in str(target):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS))
        real_rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "rename", rename)
        assert "Read-only" in run(vault).problems["filing"]
        before = snapshot(vault)
        assert "filing" in run(vault).problems
        assert snapshot(vault) == before
    assert folder_with(vault, "Thirds and sevenths") == "Inbox/_needs_review"
    run(vault)
    assert_in_order(vault)


@pytest.mark.parametrize("damage", ["header", "middle", "cut short"])
def test_a_corrupt_cache_is_rebuilt(world, cli, damage):
    cli("run", "--settle", "0")
    cli("reindex", "--keyword")
    before = snapshot(world / "vault")
    for command in (["run"], ["search", "--keyword", "beans"]):
        for file in (world / "local/cache").rglob("*.sqlite"):
            data = file.read_bytes()
            spoilt = {
                "header": b"x" * 100 + data[100:],
                "middle": data[:4096].ljust(len(data), b"x"),
                "cut short": data[:5000],
            }
            file.write_bytes(spoilt[damage])
        shown = cli(*command).stdout
    assert "beans in May" in shown
    assert snapshot(world / "vault") == before


def test_a_vault_that_has_vanished_is_neither_recreated_nor_forgotten(world, cli):
    cli("run", "--settle", "0")
    before = snapshot(world / "vault")
    (world / "vault").rename(world / "unmounted")
    for command in (["run"], ["add", "A thought"], ["remember", "A fact"], ["import"]):
        assert "no vault at" in cli(*command, code=1).stderr
    assert not (world / "vault").exists()
    (world / "unmounted").rename(world / "vault")
    cli("run")
    assert snapshot(world / "vault") == before


@pytest.mark.parametrize("days", [-400, 400])
def test_a_clock_that_jumps_repeats_and_loses_nothing(world, days):
    with open(world / "vault/vaultpipe.toml", "a") as settings:
        settings.write("\n[projects.webshop]\nlongest_wait_days = 0\n")  # Its one note would seem to have waited.
    vault = Vault(world / "vault")
    run(vault, "normalize")
    vault.clock = lambda: datetime.now().astimezone() + timedelta(days=days)
    run(vault)
    vault = Vault(world / "vault")
    run(vault)
    assert_in_order(vault)
