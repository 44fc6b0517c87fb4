"""A seeded mix of drops, edits, moves, ticks and crashes, after which the promises must hold."""

import os
import shutil
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from pipeline.run import run_tick
from pipeline.vault.creation import create_vault
from pipeline.vault.records import Block
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick
from tests.faults.injection import FAULTS, attempt
from tests.sample import FOCUS, add_projects, paths_with, run
from tests.trees import snapshot, write

PROJECTS = st.sampled_from(sorted(FOCUS))
ANY = st.integers(0, 1000)


class VaultLife(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        os.environ["VAULTPIPE_HOME"] = str(self.folder / "local")
        create_vault(self.vault)
        add_projects(self.vault)
        self.states = {path: data for path, data in snapshot(self.vault).items() if path.endswith("STATE.md")}
        self.originals, self.edits, self.placed_by_hand, self.logs = {}, [], {}, {}

    @property
    def vault(self):
        return Vault(self.folder / "vault")

    def filed(self):
        found = ((mark, path) for mark in self.originals for path in paths_with(self.vault, mark))
        return [(mark, path) for mark, path in found if path.startswith(("Projects/", "Inbox/_needs_review/"))]

    @rule(
        project=PROJECTS | st.just("unknown"),
        name=st.sampled_from(["a.md", "A.md", "b.md", "STATE.md", "Untitled.md"]),
        folder=st.sampled_from(["Inbox/_incoming", "Inbox"]),
        closing=st.sampled_from(["---\n", "\n"]),
    )
    def drop(self, project, name, folder, closing):
        mark = f"Thought {len(self.originals)}x"
        if not (self.vault / folder / name).exists():
            self.originals[mark] = f"---\nproject: {project}\n{closing}{mark}: we decided on it.\n".encode()
            write(self.vault / folder, {name: self.originals[mark]})

    @precondition(lambda self: self.filed())
    @rule(which=ANY)
    def edit(self, which):
        mark, path = self.pick(which)
        self.edits.append((mark, f"Edit {len(self.edits)}x"))
        with (self.vault / path).open("a") as note:
            note.write(self.edits[-1][1] + "\n")

    @precondition(lambda self: self.filed())
    @rule(which=ANY, project=PROJECTS, renamed=st.booleans())
    def move(self, which, project, renamed):
        mark, path = self.pick(which)
        target = f"Projects/{project}/{f'{mark}.md' if renamed else Path(path).name}"
        if not (self.vault / target).exists():
            (self.vault / path).rename(self.vault / target)
            self.placed_by_hand[mark] = target

    def pick(self, which):
        filed = self.filed()
        return filed[which % len(filed)]

    @rule()
    def lose_the_cache(self):
        shutil.rmtree(self.vault.local.cache, ignore_errors=True)

    @rule(nth=st.integers(1, 70), fault=st.sampled_from(FAULTS))
    def crash(self, nth, fault):
        attempt(lambda: run_tick(self.vault, Tick(settle=0)), nth, fault)

    @rule()
    def tick(self):
        assert not run(self.vault).problems
        tree = snapshot(self.vault)
        assert sorted(mark for mark, _ in self.filed()) == sorted(self.originals)
        assert set(self.originals.values()) <= {data for path, data in tree.items() if "_archive/" in path}
        read = [(block.project, note) for block in self.vault.ledger.of(Block) for note in block.notes]
        assert len(read) == len(set(read))
        run(self.vault)
        assert snapshot(self.vault) == tree

    @invariant()
    def nothing_of_the_persons_is_lost_or_changed(self):
        tree = snapshot(self.vault)
        assert self.states.items() <= tree.items()
        assert set(self.originals.values()) <= set(tree.values())
        assert all(paths_with(self.vault, edit) for _, edit in self.edits)
        assert all(mark.encode() in tree[path] for mark, path in self.placed_by_hand.items())
        logs = {path: data for path, data in tree.items() if path.endswith(("SUGGESTIONS.md", ".jsonl"))}
        assert all(logs[path].startswith(data) for path, data in self.logs.items())
        self.logs = logs

    def teardown(self):
        try:
            self.tick()
        finally:
            shutil.rmtree(self.folder)


TestPromises = VaultLife.TestCase
TestPromises.settings = settings(max_examples=settings().max_examples // 4, stateful_step_count=30)
