import subprocess

import pytest

from pipeline.health.git import commit_history, repository
from tests.trees import configure, snapshot, write


@pytest.fixture
def kept(vault):
    configure(vault, "[history]\nenabled = true")
    return vault


def git(vault, *arguments):
    return subprocess.run(["git", "--git-dir", repository(vault), *arguments], capture_output=True, check=True).stdout


def commits(vault):
    return int(git(vault, "rev-list", "--count", "HEAD"))


def test_it_is_off_by_default(vault, tick):
    commit_history(vault, tick)
    assert not repository(vault).exists()


def test_only_a_tick_that_changed_something_makes_a_commit(kept, cli):
    write(kept, {"Projects/garden/STATE.md": "# garden\n"})
    cli("run")
    cli("run")
    assert commits(kept) == 1
    write(kept, {"Inbox/_incoming/garden/peas.md": "Sow the peas early."})
    cli("run", "--settle", 0)
    assert commits(kept) == 2
    assert b"1 filed" in git(kept, "log", "-1", "--format=%s")
    assert set(git(kept, "ls-files").decode().splitlines()) == set(snapshot(kept))
    assert not git(kept, "remote")
    assert not (kept / ".git").exists()


def test_a_deleted_note_can_be_brought_back_byte_for_byte(kept, tick):
    note = b"caf\xe9\r\n"
    write(kept, {"Ideas/-a *.md": note, ".gitattributes": "* text eol=lf", ".gitignore": "*"})
    commit_history(kept, tick)
    (kept / "Ideas/-a *.md").unlink()
    write(kept, {"Ideas/-a *.md/now a folder.md": "text"})
    commit_history(kept, tick)
    assert git(kept, "show", "HEAD~:Ideas/-a *.md") == note
    assert (commits(kept), tick.problems) == (2, {})


def test_the_person_s_repositories_hooks_and_settings_play_no_part(kept, tick, home, monkeypatch):
    write(kept, {"Projects/app/readme.md": "A repository inside the vault."})
    for folder in (kept.root, kept / "Projects/app"):
        subprocess.run(["git", "init", "--quiet", folder], check=True)
    settings = f"[commit]\ngpgsign = true\n[gpg]\nprogram = false\n[core]\nhooksPath = {home}/hooks\n"
    write(home, {".gitconfig": settings, "hooks/pre-commit": "#!/bin/sh\nexit 1\n"})
    (home / "hooks/pre-commit").chmod(0o755)
    before = snapshot(kept)
    with monkeypatch.context() as patch:
        patch.setenv("GIT_INDEX_FILE", str(kept / ".git/index"))
        commit_history(kept, tick)
    assert (tick.problems, snapshot(kept)) == ({}, before)
    assert b"Projects/app/readme.md" in git(kept, "ls-tree", "-r", "--name-only", "HEAD")


def test_it_goes_on_after_a_kill(kept, tick):
    commit_history(kept, tick)
    write(repository(kept), {"index.lock": "", "refs/heads/main.lock": ""})
    write(kept, {"Ideas/a.md": "text"})
    commit_history(kept, tick)
    assert (commits(kept), tick.problems) == (2, {})


def test_a_missing_git_is_reported(kept, tick, monkeypatch, home):
    monkeypatch.setenv("PATH", str(home))
    commit_history(kept, tick)
    assert "git is not installed" in tick.problems["history"]
