import shutil

import pytest

from pipeline.memory.handoffs import LATEST, take, waiting, write_handoff
from pipeline.vault.errors import VaultError
from pipeline.vault.records import Filer
from pipeline.vault.root import Vault
from tests.trees import snapshot, write


def test_a_newer_handoff_does_not_hide_an_older_one(vault):
    old = write_handoff(vault, project="shop", done=["Cart", "token=ghp_" + "a1B2" * 9], blocked="Keys\n## Done")
    new = write_handoff(vault, project="shop", attention="Tax")
    assert vault.read_text(old.path).count("\n## ") == 2 and "a1B2" not in vault.read_text(old.path)
    assert waiting(vault, "shop") == [new, old] and waiting(vault, "other") == []
    assert "Tax" in vault.read_text(LATEST) and old.id in vault.read_text(LATEST)
    take(vault, new.id[-6:])
    assert waiting(vault, "shop") == [old]


def test_two_machines_can_take_the_same_handoff(vault, tmp_path):
    vault.ledger.append(Filer(name="here"))
    handoff = write_handoff(vault, project="shop", done="Cart")
    other = Vault(shutil.copytree(vault.root, tmp_path / "other"))
    other.machine = "elsewhere"
    before = snapshot(vault).items()
    changed = []
    for side in (vault, other):
        take(side, handoff.path)
        write_handoff(side, project="shop", done="More")
        changed.append({path for path, _ in snapshot(side).items() - before})
    assert LATEST in changed[0] and not changed[0] & changed[1]


def test_empty_and_unknown_handoffs_are_refused(vault):
    with pytest.raises(VaultError, match="needs something"):
        write_handoff(vault, project="shop", done=" ")
    with pytest.raises(VaultError, match="does not name"):
        take(vault, "../../Profile")


def test_lists_and_code_keep_their_shape(vault):
    text = "Fix rounding:\n```py\nif x:\n    # half up\n    y()\n```\n1. Run tests\n   - only tax"
    handoff = write_handoff(vault, project="shop", attention=[text, "Then ship"])
    assert vault.read_text(handoff.path).endswith(
        "- Fix rounding:\n    ```py\n    if x:\n        # half up\n        y()\n    ```\n"
        "1. Run tests\n       - only tax\n- Then ship\n"
    )


def test_latest_names_the_newest_and_a_readme_is_no_handoff(vault):
    old, _ = (write_handoff(vault, project="shop", done=text) for text in ("Cart", "Tax"))
    write(vault, {"Context/Handoffs/README.md": "How we hand off"})
    take(vault, "LATEST.md")
    assert waiting(vault, "shop") == [old]
