import json
import subprocess
from datetime import datetime, timedelta

import pytest

from pipeline.vault.state_versions import DAYS, NEWEST, keep_states, versions_of
from tests.trees import configure, snapshot, write

STATE = "Projects/my shop/STATE.md"
FIRST = "## Focus\r\nCaf\xe9 checkout\r\n".encode("latin-1")


@pytest.fixture
def seen(vault, catalog):
    def save(text):
        write(vault, {STATE: text})
        catalog.refresh()
        keep_states(catalog)

    return save


def listed(cli, *options):
    return json.loads(cli("versions", "My Shop", "--json", *options).stdout)


def test_an_overwritten_state_comes_back_byte_for_byte_after_more_ticks_and_overwrites(vault, cli):
    for text in (FIRST, "wiped", "wiped", ""):
        write(vault, {STATE: text})
        saved = (vault / STATE).stat().st_mtime_ns
        cli("run")
        assert (vault / STATE).stat().st_mtime_ns == saved
    assert "checkout" not in cli("search", "checkout", "--keyword", "--archived", "--json", code=None).stdout.lower()
    write(vault, {STATE: "since the last tick"})
    versions = listed(cli)["versions"]
    assert [version["lines_gone"] for version in versions] == [0, 1, 2]
    assert versions[-1]["restore"] in cli("versions", "my shop").stdout
    subprocess.run(versions[-1]["restore"], shell=True, check=True)
    assert (vault / STATE).read_bytes() == FIRST
    assert b"since the last tick" in snapshot(vault.local.state).values()


def test_nothing_is_written_while_nothing_changes(vault, seen):
    seen(FIRST)
    before = snapshot(vault.local.state)
    seen(FIRST)
    assert snapshot(vault.local.state) == before
    assert versions_of(vault, "my shop")[0].file.parents[1].stat().st_mode & 0o077 == 0


def test_the_copies_are_bounded_and_a_burst_pushes_out_no_earlier_day(vault, seen):
    for day in range(DAYS + 5):
        vault.clock = lambda day=day: datetime(2027, 1, 1) + timedelta(day)
        seen(f"morning {day}")
        seen(f"evening {day}")
    for number in range(NEWEST + 5):
        seen(f"burst {number}")
    assert [version.file.read_text() for version in versions_of(vault, "my shop")] == [
        *(f"burst {number}" for number in range(NEWEST + 4, 4, -1)),
        *(f"evening {day}" for day in range(DAYS + 3, 4, -1)),
    ]


def test_versions_are_as_private_as_they_were_and_as_their_project_is(vault, seen, cli):
    for text in ("Open", "Secret #private", "Open again"):
        seen(text)
    assert (len(listed(cli)["versions"]), listed(cli)["withheld"]) == (1, 1)
    configure(vault, 'private = ["Projects/my shop"]')
    assert cli("versions", "my shop", code=1).stderr == cli("versions", "../nowhere", code=1).stderr
    assert len(listed(cli, "--private")["versions"]) == 2


def test_a_deleted_state_comes_back_too(vault, seen, cli):
    seen(FIRST)
    (vault / STATE).unlink()
    subprocess.run(listed(cli)["versions"][0]["restore"], shell=True, check=True)
    assert (vault / STATE).read_bytes() == FIRST
