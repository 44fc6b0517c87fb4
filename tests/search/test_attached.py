"""A note is found by the documents that came with it."""

import json
import shutil

from tests.normalize.samples import pdf
from tests.sample import add_projects, drop, run
from tests.trees import configure

LEASE = "The lease:\n![[fence.pdf]] and [minutes](the%20minutes.txt)\n"
DROPS = {
    "garden/Lease.md": LEASE,
    "garden/fence.pdf": pdf(["The fence is to be painted green"]),
    "garden/the minutes.txt": "Buy a kohlrabi slicer. The password is hunter2x9",
}


def found(cli, word):
    return cli("search", "--keyword", "--json", word, code=None).stdout


def test_it_is_found_without_being_edited_for_as_long_as_the_file_is_there(vault, cli):
    drop(add_projects(vault), DROPS)
    for _ in range(2):
        run(vault)
        assert all("Projects/garden/Lease.md" in found(cli, word) for word in ("painted", "kohlrabi"))
        assert "hunter2x9" not in json.dumps(found(cli, "kohlrabi"))
        shutil.rmtree(vault.local.cache)
    assert vault.read_text("Projects/garden/Lease.md").endswith(f"---\n{LEASE}")
    run(vault)
    (vault / "Projects/garden/fence.pdf").unlink()
    run(vault)
    assert "Lease.md" not in found(cli, "painted")


def test_a_private_file_is_not_found_through_a_shared_note(vault, cli):
    configure(add_projects(vault), 'private = ["*fence.pdf"]')
    drop(vault, DROPS)
    run(vault)
    assert ("Lease.md" in found(cli, "painted"), "Lease.md" in found(cli, "kohlrabi")) == (False, True)
