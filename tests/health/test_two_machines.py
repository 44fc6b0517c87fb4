"""Two machines, each with its own identity, folders and Syncthing, both ticking."""

import json
import os
from contextlib import ExitStack

import pytest

from pipeline.vault.layout import is_conflict_copy
from tests.health.syncthing import Syncthing, until
from tests.trees import snapshot, write

PROGRAM = os.environ.get("VAULTPIPE_TEST_SYNCTHING")
STATE = "Projects/garden/STATE.md"

pytestmark = pytest.mark.skipif(not PROGRAM, reason="VAULTPIPE_TEST_SYNCTHING names no Syncthing")


class Machine:
    def __init__(self, name, folder, cli):
        self.vault, self._cli = folder / "vault", cli
        self.vault.mkdir(parents=True)
        self.syncthing = Syncthing(PROGRAM, folder / "syncthing", self.vault)
        places = {"HOME": folder, "VAULTPIPE_HOME": folder / "local", "VAULTPIPE_VAULT": self.vault}
        self._environment = {"VAULTPIPE_MACHINE": name, **{key: str(path) for key, path in places.items()}}

    def __call__(self, *arguments, **options):
        return self._cli(*arguments, env=self._environment, **options).stdout

    def tick(self):
        return self("run", "--settle", 0)

    def files(self):
        found = snapshot(self.vault).items()
        return {path: data for path, data in found if not path.startswith(".stfolder") and ".syncthing." not in path}

    def copies(self):
        return list(filter(is_conflict_copy, self.files()))

    def filed(self):
        return sorted(file.name for file in self.vault.glob("Projects/garden/*.md") if file.name.islower())


@pytest.fixture
def machines(tmp_path, cli):
    desktop, laptop = (Machine(name, tmp_path / name, cli) for name in ("desktop", "laptop"))
    with ExitStack() as running:
        for machine, peer in ((desktop, laptop), (laptop, desktop)):
            running.callback(machine.syncthing.stop)
            machine.syncthing.start(peer.syncthing)
        yield desktop, laptop


def sync(one, other):
    """Syncthing sees changes only here, so whatever happens between two calls happens on both machines at once."""

    def in_step():
        one.syncthing.scan()
        other.syncthing.scan()
        return one.files() == other.files() and one.syncthing.is_idle() and other.syncthing.is_idle()

    until(in_step, "both machines hold the same files")


def tick_both(one, other):
    one.tick()
    other.tick()
    sync(one, other)


def drop(machine, name):
    write(machine.vault, {f"Inbox/_incoming/garden/{name}.md": f"Sow the {name} in spring.\n"})


def test_a_vault_shared_by_two_machines(machines):
    desktop, laptop = machines
    desktop("init")
    desktop("project", "garden")
    devices = f'[devices]\n{desktop.syncthing.id[:7]} = "the desk"\n{laptop.syncthing.id} = "the lap"\n'
    write(desktop.vault, {"vaultpipe.toml": devices})
    desktop.tick()
    sync(desktop, laptop)
    assert "desktop files this vault" in laptop.tick()

    # Drops on either side are filed once, and what both machines write at the same time does not conflict.
    for machine, name in ((desktop, "peas"), (laptop, "kale")):
        drop(machine, name)
        machine("remember", "The soil is clay.")
        machine("handoff", "--project", "garden", "--done", f"Sowed the {name}.")
    tick_both(desktop, laptop)
    assert json.loads(laptop("status", "--json"))["counts"]["waiting"] == 1
    tick_both(desktop, laptop)
    assert (laptop.filed(), laptop.copies()) == (["kale.md", "peas.md"], [])
    settled = laptop.files()
    tick_both(desktop, laptop)
    assert laptop.files() == settled

    # A real conflict is shown on both machines, and settled from either.
    edits = [b"# garden\n\n## Focus\n\nPeas\n", b"# garden\n\n## Focus\n\nKale, mostly\n"]
    for machine, text in zip(machines, edits, strict=True):
        write(machine.vault, {STATE: text})
    sync(desktop, laptop)
    tick_both(desktop, laptop)
    [conflict] = json.loads(laptop("conflicts", "--json"))["conflicts"]
    assert conflict["original"] == STATE and conflict["device"] in ("the desk", "the lap")
    assert "Peas" in conflict["difference"] and "Kale, mostly" in conflict["difference"]
    assert "1 sync conflict" in desktop("status", code=1)
    loser, winner = laptop.files()[STATE], laptop.files()[conflict["copy"]]
    laptop("conflicts", STATE, "--keep", "copy")
    sync(desktop, laptop)
    assert desktop.files()[STATE] == winner and loser in desktop.files().values()

    # After a takeover the roles are swapped, and nothing is filed again.
    laptop("takeover")
    drop(desktop, "beans")
    sync(desktop, laptop)
    assert "laptop files this vault" in desktop.tick()
    tick_both(desktop, laptop)
    assert (desktop.filed(), desktop.copies()) == (["beans.md", "kale.md", "peas.md"], [])
    counts = json.loads(desktop("status", "--json"))["counts"]
    assert {outcome: count for outcome, count in counts.items() if count} == {"filed": 3}


@pytest.mark.parametrize("phone_wins", [False, True])
def test_a_box_ticked_on_a_phone_survives_the_sync(machines, phone_wins):
    """The phone runs no vaultpipe, and the desktop rewrites the page while the phone is out of reach."""
    desktop, phone = machines
    page = "Context/Today.md"
    desktop("init")
    write(desktop.vault, {STATE: "## In Progress\n- Dig the bed\n"})
    desktop.tick()
    sync(desktop, phone)

    def tick_on_the_phone(text):
        write(phone.vault, {page: text})
        saved = (desktop.vault / page).stat().st_mtime + (60 if phone_wins else -60)
        os.utime(phone.vault / page, (saved, saved))

    def is_open():
        return "Dig the bed" in desktop("today")

    ticked = phone.files()[page].replace(b"[ ] Dig", b"[x] Dig")
    write(desktop.vault, {"Inbox/_tasks/hose.md": "Mend the hose\n"})
    desktop.tick()
    tick_on_the_phone(ticked)
    sync(desktop, phone)
    [copy] = desktop.copies()
    assert (desktop.files()[page if phone_wins else copy], is_open()) == (ticked, True)
    desktop.tick()
    sync(desktop, phone)
    assert not is_open() and not phone.copies()
    assert b"Done: Dig the bed" in phone.files()[page] and b"Mend the hose" in phone.files()[page]

    # An editor that still had the old page open saves it again, with a line of the person's own.
    desktop("undo")
    tick_on_the_phone(ticked + b"\nRing Mia\n")
    sync(desktop, phone)
    desktop.tick()
    sync(desktop, phone)
    assert is_open() and b"[ ] Dig the bed" in phone.files()[page]
    holders = [path for path, data in phone.files().items() if b"Ring Mia" in data]
    assert holders == ([page] if phone_wins else phone.copies()) and len(phone.copies()) == (not phone_wins)
