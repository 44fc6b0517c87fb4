"""A tick that is spared steps does and says what one that takes them all would."""

import os
import random
import re
import shutil
import subprocess
import sys
from datetime import datetime, timedelta

import pytest

from pipeline.agents.importer import set_enabled
from pipeline.vault.records import Block
from pipeline.vault.rest import Rest
from pipeline.vault.root import Vault
from pipeline.vault.tick import last_tick
from tests.sample import FOCUS, add_projects, run
from tests.trees import configure, snapshot, write

START = datetime(2040, 3, 4, 21, 2).astimezone()  # A Sunday.
CADENCE = "[proposals]\nthreshold = 3\nlongest_wait_days = 0.01\nshortest_gap_hours = 0.4\n"


def save(vault, path, text):
    write(vault, {path: text})
    os.utime(vault / path, (vault.now().timestamp(),) * 2)


def tick_a_box(vault):
    save(vault, "Context/Today.md", (vault.read_text("Context/Today.md") or "").replace("- [ ]", "- [x]", 1))


def act(vault, chance, number):
    """One thing that a person, an agent or a sync tool may do."""
    project, other = chance.sample(sorted(FOCUS), 2)
    text = f"We decided on plan {number}. [[note {number - 9}]]\n\n- [ ] Send part {number} by 2040-03-05\n"
    notes = sorted(vault.root.glob("Projects/*/note *.md"))
    note = chance.choice(notes) if notes else vault / "absent"
    spoilt = chance.choice(["Context/tasks.json", "Context/Today.md", f"Projects/{project}/INDEX.md"])
    actions = [
        lambda: save(vault, f"Projects/{project}/note {number}.md", text),
        lambda: save(vault, f"Projects/{project}/note {number}.md", text),
        lambda: save(vault, f"Inbox/_incoming/{project}/note {number}.md", text),
        lambda: save(vault, f"Inbox/note {number}.md", f"#{project} {text}"),
        lambda: save(vault, f"../outside/note {number}.md", f"#{project} {text}"),
        lambda: save(vault, f"Projects/{project}/STATE.md", f"## Next Up\n- Order part {number} by 2040-03-05\n"),
        lambda: notes and note.rename(vault / f"Projects/{other}/{note.name}"),
        lambda: note.unlink(missing_ok=True),
        lambda: (vault / spoilt).unlink(missing_ok=True),
        lambda: (vault / "Context/tasks.json").write_text(""),
        lambda: tick_a_box(vault),
        lambda: shutil.rmtree(vault.local.cache),
        lambda: shutil.rmtree(vault.local.state / "state-versions" / project),
        lambda: set_enabled(vault, chance.random() < 0.5),
        lambda: configure(vault, f"private = ['Projects/{project}']\n{CADENCE}"),
        lambda: configure(vault, f"{CADENCE}[inbox]\nexternal = ['../outside']\n"),
    ]
    chance.choice(actions)()


def life(vault, seed):
    """What each tick has said, and left behind."""
    chance, now = random.Random(seed), START
    vault.clock = lambda: now
    (vault / "../outside").mkdir()
    for number in range(70):
        if number and chance.random() < 0.2:
            act(vault, chance, number)
        now += timedelta(minutes=chance.choice([1, 1, 2, 2, 3, 10]))
        tick = run(vault, settle=None, manual=seed % 2 == 0)
        # A drop's stamp is its change time, which no two copies share.
        tree = {path: re.sub(rb'"stamp":"\w+"', b"", data) for path, data in snapshot(vault).items()}
        copies = sorted(snapshot(vault.local.state / "state-versions"))
        yield tick.events, [*tick.problems], tree, copies, last_tick(vault) | {"seconds": 0, "problems": 0}


@pytest.mark.parametrize("seed", range(6))
def test_sparing_steps_changes_nothing(vault, tmp_path, monkeypatch, seed):
    monkeypatch.setattr("pipeline.services.embeddings.load_embedder", lambda **_: None)
    configure(add_projects(vault), CADENCE)
    twin = Vault(shutil.copytree(vault.root, tmp_path / "twin/vault"))
    spared, lasts = [], Rest.lasts
    monkeypatch.setattr(Rest, "lasts", lambda rest: spared.append(lasts(rest)) or spared[-1])
    resting = list(life(vault, seed))
    assert any(spared)
    monkeypatch.setattr(Rest, "record", lambda rest: None)
    for one, other in zip(resting, life(twin, seed), strict=True):
        assert one == other


def at(vault, minutes, **options):
    vault.clock = lambda: START + timedelta(minutes=minutes)
    return run(vault, **{"settle": None, **options})


@pytest.mark.parametrize(("cadence", "due"), [("longest_wait_days = 0.01", 16), ("threshold = 1", 6)])
def test_proposals_come_on_the_minute(vault, cadence, due):
    configure(add_projects(vault), f"[proposals]\n{cadence}\n")
    at(vault, 1, manual=False)
    save(vault, "Projects/garden/beds.md", "We decided to build one more bed.")
    for minute in range(1, due + 1):
        assert not [block for block in vault.ledger.of(Block) if block.notes]
        at(vault, minute, manual=False)
    assert [block for block in vault.ledger.of(Block) if block.notes]


def test_what_turns_up_in_the_archive_is_reported_on_every_tick(vault):
    for minute in range(4):
        at(vault, minute)
    write(vault, {"Inbox/_archive/a.sync-conflict-20400304-210000-ABCDEFG.md": "A copy."})
    assert all(at(vault, minute).events for minute in range(4, 8))


def test_a_tick_at_rest_loads_neither_the_steps_nor_the_ledger(vault):
    code = (
        "import sys, datetime; from pipeline.run import Tick, Vault, run_tick; vault = Vault.open()\n"
        "vault.clock = lambda: datetime.datetime(2040, 3, 4).astimezone(); run_tick(vault, Tick()); print(*sys.modules)"
    )
    outputs = [subprocess.check_output([sys.executable, "-P", "-B", "-c", code], text=True) for _ in range(5)]
    assert "pipeline.steps" in outputs[0].split()
    assert not {"pipeline.steps", "pipeline.vault.ledger"} & {*outputs[-1].split()}


def test_a_mistyped_key_in_linked_settings_ends_the_rest(vault, tmp_path):
    settings = (vault / "vaultpipe.toml").rename(tmp_path / "dotfile.toml")
    (vault / "vaultpipe.toml").symlink_to(settings)
    for minute in range(4):
        assert not at(vault, minute).problems
    settings.write_text("precission = 0.9\n")
    assert "precission" in at(vault, 4).problems["settings"]
