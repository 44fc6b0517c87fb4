"""Stop the stage at each of its writes in turn, then run it again."""

import errno
import itertools
import re
import shutil
from contextlib import suppress

import pytest

from pipeline.vault import files
from pipeline.vault.layout import Folders
from tests.trees import configure, write

DROPS = {
    "folder/a.md": "A ![](assets/x.png)",
    "folder/assets/x.png": "picture",
    "broken.md": "---\ntitle: Never closed\n\nB",
    "broken too.md": "---\ntitle: Never closed\n\nB",
    "Walk.txt": "Pears need pruning.",
    "Walk.m4a": "sound",
    "odd.bin": "odd",
    "link.md": "[Talks](https://youtube.com/playlist?list=PL1)",
}


class Killed(BaseException):
    pass


@pytest.mark.parametrize("failure", [Killed(), OSError(errno.ENOSPC, "No space left")], ids=["kill", "full disk"])
def test_every_drop_is_taken_exactly_once(desk, home, monkeypatch, failure):
    configure(desk.vault, '[inbox]\nexternal = ["~/Memos"]')
    write(home, {"Memos/outside.md": "Outside"})
    monkeypatch.setattr(files, "_sync", lambda _: None)
    monkeypatch.setattr(files, "_sync_folder", lambda _: None)
    for step in itertools.count():
        shutil.rmtree(desk.vault / Folders().inbox)
        shutil.rmtree(desk.vault.local.cache, ignore_errors=True)
        write(desk.vault, {"Inbox/typed.md": "Typed", "Inbox/Untitled.md": "Nameless"})
        calls = itertools.count()

        def failing(real, step=step, calls=calls):
            def call(*arguments, **options):
                if next(calls) == step:
                    raise failure
                return real(*arguments, **options)

            return call

        with monkeypatch.context() as patch, suppress(type(failure)):
            for name in ("create", "replace", "append_lines", "remove", "move"):
                patch.setattr(files, name, failing(getattr(files, name)))
            desk.run(DROPS)
        if next(calls) <= step:
            break
        assert desk.run(later=1).problems == {}, step
        names = sorted(re.sub(r"^[\d-]+| too| 2", "", name) for name in desk.inbox)
        assert names == [
            "Walk.m4a", "a.md", "assets/x.png", "broken.md",
            "nameless.md", "outside.md", "talks.md", "typed.md", "walk.md",
        ], step  # fmt: skip
        assert (desk.waiting, desk.files(Folders().review)) == ({}, {"odd.bin": b"odd"}), step
        assert {text.encode() for text in (*DROPS.values(), "Typed", "Nameless", "Outside")} <= set(desk.originals), (
            step
        )
        assert sorted(outcome for outcome in desk.outcomes if outcome != "duplicate") == ["note"] * 7 + ["review"], step
        made = {record.name: record.attachments for record in desk.records if record.outcome == "note"}
        assert made[f"{Folders().incoming}/Walk.txt"] == ["Walk.m4a"], step
        assert made[f"{Folders().incoming}/folder/a.md"] == ["assets/x.png"], step
        assert {f"{Folders().incoming}/link.md", "~/Memos/outside.md"} <= made.keys(), step
    assert step > 30
