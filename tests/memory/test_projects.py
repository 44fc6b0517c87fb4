import shutil
import subprocess

import pytest

from pipeline.memory.projects import project_for
from pipeline.memory.workplace import description
from pipeline.vault.root import Vault
from tests.trees import configure, snapshot, write


def git(folder, *arguments):
    subprocess.run(
        ["git", "-c", "user.name=t", "-c", "user.email=t@example.org", *map(str, arguments)],
        cwd=folder,
        check=True,
        capture_output=True,
    )


def repository(folder, remote=None):
    (folder / "src/deep").mkdir(parents=True)
    git(folder, "init")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def test_subfolders_and_worktrees_belong_to_their_repository(vault, home):
    write(vault, {"Projects/My Shop/STATE.md": "", "Projects/deep/STATE.md": ""})
    shop = repository(home / "my-shop")
    git(shop, "commit", "--allow-empty", "-m", "x")
    git(shop, "worktree", "add", home / "trees/fix")
    folders = (shop, shop / "src/deep", home / "trees/fix", home / "trees/fix/gone")
    assert {project_for(vault, folder) for folder in folders} == {"My Shop"}
    configure(vault, '[aliases]\n"~/my-shop" = "store"\n"~/my-shop/src" = "engine"')
    assert [project_for(vault, folder) for folder in (*folders, home / "trees/fix/src")] == [
        "store",
        "engine",
        "store",
        "store",
        "engine",
    ]


@pytest.mark.parametrize("remotes", [(None, None), ("git@example.org:work/api.git", "https://example.org/play/api")])
def test_a_second_repository_of_one_name_is_kept_apart(vault, home, remotes):
    first, second = repository(home / "work/api", remotes[0]), repository(home / "play/api", remotes[1])
    assert [project_for(vault, folder) for folder in (first, second, first)] == ["api", "api-play", "api"]
    shutil.rmtree(vault.local.state)
    assert [project_for(vault, folder) for folder in (second, first)] == ["api-play", "api"]


def test_clones_are_one_project_on_any_machine_and_no_credential_is_kept(vault, home):
    assert project_for(vault, repository(home / "a/api", "https://me:hunter2pw@example.org/work/api.git")) == "api"
    other = Vault(vault.root)
    other.machine = "elsewhere"
    assert project_for(other, repository(home / "c/api", "git@example.org:play/api")) == "api-play"
    assert project_for(other, repository(home / "b/api", "ssh://git@example.org:22/Work/api")) == "api"
    assert not any(b"hunter2pw" in data for data in snapshot(vault).values())


def test_a_repository_keeps_its_name_when_it_moves_or_gains_a_remote(vault, home):
    old = repository(home / "old/api")
    project_for(vault, old)
    new = (home / "old").rename(home / "new") / "api"
    assert project_for(vault, new) == "api"
    git(new, "remote", "add", "origin", "https://example.org/work/api")
    assert project_for(vault, new) == "api"


def test_looking_does_not_write_to_the_vault(vault, home):
    before = snapshot(vault)
    folders = repository(home / "a/api"), repository(home / "b/api")
    assert [project_for(vault, folder, share=False) for folder in folders] == ["api", "api-b"]
    assert snapshot(vault) == before


def test_folders_outside_git(vault, home):
    write(vault, {"Projects/garden/STATE.md": "", "Projects/home/STATE.md": ""})
    configure(vault, '[aliases]\n"beds-*" = "Garden"')
    git(home, "init")
    folders = (
        home / "Garden/plans",
        "/srv/garden",
        home / "x/beds-2027",
        vault / "Projects/garden",
        home / "misc",
        home,
        vault.root,
        "",
    )
    assert [project_for(vault, folder) for folder in folders] == ["garden"] * 4 + [None] * 4


def test_a_clients_folder_has_the_project_that_it_would_have_here(vault, home):
    write(vault, {"Projects/garden/STATE.md": ""})
    configure(vault, '[aliases]\n"~/play/api/src" = "engine"')
    folders = [repository(home / "work/api"), repository(home / "play/api"), home / "play/api/src", home / "Garden/x"]
    described = [description(folder) for folder in (*folders, home, vault / "Projects/other")]
    assert [project_for(vault, one) for one in described] == ["api", "api-play", "engine", "garden", None, None]
    assert project_for(vault, description(shutil.move(folders[0], home / "api"))) == "api"


def test_a_folder_that_everyone_shares_is_no_repository(vault, home):
    write(vault, {"Projects/shop/STATE.md": ""})
    write(home, {"tmp/.git/config": "", "tmp/shop/cart.py": ""})
    (home / "tmp").chmod(0o1777)
    assert project_for(vault, home / "tmp/shop") == "shop"
