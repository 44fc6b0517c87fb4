"""Stop the stage at each of its file operations in turn, then run it again."""

import re

import pytest

from pipeline.vault import files
from pipeline.vault.layout import Folders
from tests.faults.injection import each_failure, sampled
from tests.trees import configure, write

DROPS = {
    "folder/a.md": "A ![](assets/x.png)",
    "folder/assets/x.png": "picture",
    "broken.md": "---\ntitle: Never closed\n\nB",
    "broken copy.md": "---\ntitle: Never closed\n\nB",
    "b.md": "Template",
    "c.md": "Template",
    "Walk.txt": "Pears need pruning.",
    "Walk.m4a": "sound",
    "odd.bin": "odd",
    "link.md": "[Talks](https://youtube.com/playlist?list=PL1)",
}


def visible(tree):
    """Without the scratch files that a fault leaves for a later tick to sweep."""
    return {path: data for path, data in tree.items() if ".vaultpipe-" not in path}


@pytest.mark.parametrize("fault", ["kill", "one error"])
@sampled(8)
def test_every_drop_is_taken_exactly_once(desk, home, tmp_path, monkeypatch, fault, one_in):
    configure(desk.vault, '[inbox]\nexternal = ["~/Memos"]')
    write(home, {"Memos/outside.md": "Outside"})
    write(desk.vault, {"Inbox/typed.md": "Typed", "Inbox/Untitled.md": "Nameless", "Inbox/Jot.txt": "Jotted"})
    write(desk.vault / Folders().incoming, DROPS)
    # The sweep of a whole tick fails each flush too.
    monkeypatch.setattr(files, "_sync", lambda _: None)
    monkeypatch.setattr(files, "_sync_folder", lambda _: None)
    for step in each_failure(tmp_path, desk.run, fault, one_in):
        assert desk.run(later=1).problems == {}, step
        names = sorted(re.sub(r"^[\d-]+| copy| 2", "", name) for name in visible(desk.inbox))
        assert names == [
            "Walk.m4a", "a.md", "assets/x.png", "b.md", "broken.md", "c.md", "jot.md",
            "nameless.md", "odd.bin", "odd.md", "outside.md", "talks.md", "typed.md", "walk.md",
        ], step  # fmt: skip
        assert (desk.waiting, visible(desk.files(Folders().review))) == ({}, {}), step
        assert {text.encode() for text in (*DROPS.values(), "Typed", "Nameless", "Outside")} <= set(desk.originals), (
            step
        )
        assert sorted(one for one in desk.outcomes if one != "duplicate") == ["note"] * 11, step
        made = {record.name: record.attachments for record in desk.records if record.outcome == "note"}
        assert made[f"{Folders().incoming}/Walk.txt"] == ["Walk.m4a"], step
        assert made[f"{Folders().incoming}/folder/a.md"] == ["assets/x.png"], step
        assert {f"{Folders().incoming}/link.md", "~/Memos/outside.md"} <= made.keys(), step
    assert step > 30
