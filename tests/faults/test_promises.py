"""A seeded mix of drops, edits, moves, renames, deletions, ticks and crashes, after each of which the promises hold."""

import os
import posixpath
import shutil
import tempfile
from pathlib import Path
from urllib.parse import quote

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from pipeline.run import run_tick
from pipeline.telegram import delivery
from pipeline.telegram.account import Account
from pipeline.telegram.setup import switch_on
from pipeline.text.links import Resolver, links_in
from pipeline.vault.creation import create_project, create_vault
from pipeline.vault.records import Block
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick, Trouble
from tests import para
from tests.faults.injection import FAULTS, attempt
from tests.outlets import served
from tests.sample import FOCUS, add_projects, paths_with, run
from tests.servers.telegram import OWNER, TOKEN, TelegramServer
from tests.trees import configure, snapshot, write

ANY = st.integers(0, 1000)
NAMES = st.sampled_from(["a.md", "A.md", "b.md", "STATE.md", "Untitled.md"])
CHECKLIST = b"- [ ] Ask for a quote\n- [ ] Pay\n"


class VaultLife(RuleBasedStateMachine):
    """Each note has a mark, such as `Thought 3x`, by which it is found wherever it is."""

    def __init__(self, cli, telegram):
        super().__init__()
        self.cli, self.telegram, self.folder = cli, telegram, Path(tempfile.mkdtemp())
        os.environ.update(VAULTPIPE_HOME=str(self.folder / "local"), VAULTPIPE_VAULT=str(self.folder / "vault"))
        if __name__.endswith("_para"):
            para.arrange(self.vault.root)
        create_vault(self.vault)
        create_project(add_projects(self.vault), "Projects/health", "Thought secretx: the clinic.")
        configure(self.vault, 'private = ["Projects/health"]\n[inbox]\ntyping_minutes = 0')
        switch_on(self.vault, Account(TOKEN, OWNER, telegram.url))
        run(self.vault)
        self.states = sorted(data for path, data in snapshot(self.vault).items() if path.endswith("STATE.md"))
        self.originals, self.deleted, self.secrets = {}, set(), {"Thought secretx"}
        self.edits, self.placed_by_hand, self.logs, self.checklists = {}, {}, {}, []
        self.links = {}
        """The mark of each note that has a link, with the mark of the note that it leads to."""
        self.printed, self.has_crashed = [], False

    @property
    def vault(self):
        return Vault(self.folder / "vault")

    def filed(self):
        found = ((mark, path) for mark in self.originals for path in paths_with(self.vault, mark))
        return [
            (mark, path)
            for mark, path in found
            if path.startswith((*self.vault.folders.project_folders, "Inbox/_needs_review/"))
        ]

    def pick(self, which):
        filed = self.filed()
        return filed[which % len(filed)]

    def project(self, which):
        projects = self.vault.projects() or ["unknown"]
        return projects[which % len(projects)]

    def add(self, path, opening="", closing=""):
        """The new note's mark, or None if a file of that name still waits."""
        if (self.vault / path).exists():
            return None
        mark = f"Thought {len(self.originals)}x"
        self.originals[mark] = f"{opening}{mark}: we decided on it.\n{closing}".encode()
        write(self.vault, {path: self.originals[mark]})
        return mark

    @rule(
        project=st.sampled_from([*FOCUS, "unknown"]),
        name=NAMES,
        folder=st.sampled_from(["Inbox/_incoming", "Inbox"]),
        closing=st.sampled_from(["---\n", "\n"]),
    )
    def drop(self, project, name, folder, closing):
        self.add(f"{folder}/{name}", f"---\nproject: {project}\n{closing}")
        self.forget_links_that_the_person_broke()

    @rule(name=NAMES, how=st.sampled_from([("health/", ""), ("", "#health #garden"), ("garden/", "#private")]))
    def drop_something_private(self, name, how):
        self.secrets |= {self.add(f"Inbox/_incoming/{how[0]}{name}", closing=how[1])} - {None}
        self.forget_links_that_the_person_broke()

    @precondition(lambda self: self.filed())
    @rule(which=ANY, where=ANY, name=NAMES, form=st.sampled_from(["name", "path", "relative"]))
    def type_a_note_with_a_link(self, which, where, name, form):
        meant, path = self.pick(which)
        relative = f"[it]({quote(posixpath.relpath(path, 'Inbox'))})"
        link = {"name": f"[[{Path(path).stem}]]", "path": f"[[{path[:-3]}|it]]", "relative": relative}[form]
        if mark := self.add(f"Inbox/{name}", f"---\nproject: {self.project(where)}\n---\n", f"See {link}.\n"):
            self.links[mark] = meant
        self.forget_links_that_the_person_broke()

    @rule(where=ANY, twice=st.booleans())
    def drop_the_same_checklist_under_another_name(self, where, twice):
        name, folder = f"Job {'i' * len(self.checklists)}o", f"Inbox/_incoming/{self.project(where)}"
        self.checklists.append(name)
        write(self.vault, {f"{folder}/{name}{ending}.md": CHECKLIST for ending in ("", " copy")[: 1 + twice]})

    @precondition(lambda self: self.filed())
    @rule(which=ANY, makes_private=st.booleans())
    def edit(self, which, makes_private):
        mark, path = self.pick(which)
        self.edits[edit := f"Edit {len(self.edits)}x"] = mark
        with (self.vault / path).open("a") as note:
            note.write(f"\n{edit}{' #private' * makes_private}\n")
        self.secrets |= {mark} if makes_private else set()

    @precondition(lambda self: self.filed() and self.vault.projects())
    @rule(which=ANY, where=ANY, renamed=st.booleans())
    def drag(self, which, where, renamed):
        mark, path = self.pick(which)
        folder = self.vault.folders.of_project(self.project(where))
        target = f"{folder}/{f'moved {which}.md' if renamed else Path(path).name}"
        if not (self.vault / target).exists():
            (self.vault / path).rename(self.vault / target)
            self.place(mark, target, shares=path.startswith("Inbox/"))
            self.forget_links_that_the_person_broke()

    @precondition(lambda self: self.filed() and self.vault.projects() and not self.has_crashed)
    @rule(which=ANY, where=ANY)
    def move_by_command(self, which, where):
        mark, path = self.pick(which)
        self.printed.append(self.cli("move", path, self.project(where)).stdout)
        self.place(mark, *paths_with(self.vault, mark), shares=path.startswith("Inbox/"))

    def place(self, mark, path, *, shares):
        self.placed_by_hand[mark] = path
        if shares and "#private" not in self.vault.read_text(path):
            self.secrets.discard(mark)

    @precondition(lambda self: self.vault.projects())
    @rule(which=ANY, archived=st.booleans())
    def rename_a_project(self, which, archived):
        name = self.project(which)
        above = posixpath.dirname(self.vault.folders.of_project(name))
        old, new = f"{above}/{name}/", f"{above}/{f'_{name}' if archived else f'{name}-again'}/"
        (self.vault / old).rename(self.vault / new)
        self.placed_by_hand = {mark: path.replace(old, new) for mark, path in self.placed_by_hand.items()}
        self.logs = {path.replace(old, new): data for path, data in self.logs.items()}
        self.forget_links_that_the_person_broke()

    @precondition(lambda self: self.filed() and not self.has_crashed)
    @rule(which=ANY)
    def delete(self, which):
        mark, path = self.pick(which)
        (self.vault / path).unlink()
        self.deleted.add(mark)
        self.forget_links_that_the_person_broke()

    @rule()
    def lose_the_cache(self):
        shutil.rmtree(self.vault.local.cache, ignore_errors=True)

    @rule(nth=st.integers(1, 70), fault=st.sampled_from(FAULTS))
    def crash(self, nth, fault):
        self.has_crashed |= attempt(lambda: run_tick(self.vault, Tick(settle=0)), nth, fault)

    @rule()
    def tick(self):
        done = self.cli("run", "--settle", 0)
        self.printed.append(done.stdout + done.stderr)
        self.has_crashed = False
        tree = snapshot(self.vault)
        assert sorted(mark for mark, _ in self.filed()) == sorted(self.originals.keys() - self.deleted)
        checklists = paths_with(self.vault, "Ask for a quote")
        assert sorted(Path(path).stem.removesuffix(" copy") for path in checklists) == sorted(self.checklists)
        assert set(self.originals.values()) <= {data for path, data in tree.items() if "_archive/" in path}
        read = [(block.project, note) for block in self.vault.ledger.of(Block) for note in block.notes]
        assert len(read) == len(set(read))
        assert run(self.vault).problems.keys() <= {Trouble.UNMATCHED}
        assert snapshot(self.vault) == tree

    def leads_right(self, mark):
        resolver = Resolver(path for path in snapshot(self.vault) if "_archive/" not in path)
        ends = [
            resolver.resolve(link.target, path)
            for path in paths_with(self.vault, mark)
            for link in links_in(self.vault.read_text(path))
        ]
        return len(ends) == 1 and ends == paths_with(self.vault, self.links[mark])

    def forget_links_that_the_person_broke(self):
        self.links = {mark: meant for mark, meant in self.links.items() if self.leads_right(mark)}

    @invariant()
    def every_link_leads_where_it_did(self):
        """A run that was cut short leaves its repairs to the next, and a note is not repaired before it is taken."""
        taken = {mark for mark, _ in self.filed()}
        assert self.has_crashed or all(map(self.leads_right, self.links.keys() & taken))

    @invariant()
    def nothing_of_the_persons_is_lost_or_changed(self):
        tree = snapshot(self.vault)
        assert (
            sorted(data for path, data in tree.items() if path.endswith("/STATE.md") and "Inbox/" not in path)
            == self.states
        )
        assert set(self.originals.values()) <= set(tree.values())
        assert all(paths_with(self.vault, mark) for mark in self.originals.keys() - self.deleted)
        assert all(paths_with(self.vault, edit) for edit, mark in self.edits.items() if mark not in self.deleted)
        assert all(mark in self.deleted or mark.encode() in tree[path] for mark, path in self.placed_by_hand.items())
        logs = {path: data for path, data in tree.items() if path.endswith(("SUGGESTIONS.md", ".jsonl"))}
        assert all(logs[path].startswith(data) for path, data in self.logs.items())
        self.logs = logs

    @invariant()
    def nothing_private_is_served_sent_or_printed(self):
        texts = [*served(self.cli, self.vault, "Thought"), *self.telegram.texts, *self.printed]
        self.telegram.sent.clear()
        self.printed.clear()
        assert [(mark, text) for mark in self.secrets for text in texts if mark in text] == []

    def teardown(self):
        try:
            self.tick()
            self.every_link_leads_where_it_did()
            self.nothing_private_is_served_sent_or_printed()
        finally:
            shutil.rmtree(self.folder)


def test_the_promises_hold_after_every_step(cli, monkeypatch):
    monkeypatch.setattr(delivery, "PAUSE_SECONDS", 0)
    with TelegramServer() as telegram:
        monkeypatch.setenv("VAULTPIPE_TELEGRAM_API", telegram.url)
        # Shrinking a failure would take many minutes, and its thirty steps are printed anyway.
        lives = settings(max_examples=settings().max_examples // 10, stateful_step_count=30, phases=[Phase.generate])
        run_state_machine_as_test(lambda: VaultLife(cli, telegram), settings=lives)
