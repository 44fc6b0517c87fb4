"""Each `console` block of the manual is run, a page's in order, and must print what it shows.

Ids, dates, chances and absolute paths may differ, and a line of `...` stands for any lines. A mismatch prints the
real output; with VAULTPIPE_TEST_REWRITE=1 it is written into the page instead.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from pipeline.services import extra
from tests.agents import recordings
from tests.conftest import PROGRAM
from tests.servers.schedulers import fake_schedulers

ROOT = Path(__file__).parents[2]
EXAMPLE = re.compile(r"(?m)^\$ (.*)\n((?:(?!\$ |```).*\n)*)")
BLOCK = re.compile(r"(?ms)(?<=^```console\n).*?(?=^```)")
# Their examples are of vaults and machines that no test has.
MEASURED = ("accuracy.md", "speed.md", "install.md")
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if BLOCK.search(page.read_text()) and page.name not in MEASURED
]
NEEDS = {"README.md": extra.OCR, "media.md": extra.OCR, "links.md": ("turbohtml",)}
FIND_FAULT = ("vaultpipe check", "vaultpipe gate", "vaultpipe doctor")
SHOWN_HOME = "/home/me"
ID = re.compile(r"\b(?:[ptf]-[0-9a-f]{6}|[0-9a-f]{10})\b")
VARYING = re.compile(
    rf"{ID.pattern}|\b[0-9a-f]{{6,16}}\b|\d{{4}}-\d\d(?:-\d\d)?(?:[- ]\d\d:?\d\d(?::\d\d)?)?|\d+%|(?<![\w.~])/\w\S*"
    r"|\w+day \d+ \w+|systemd|launchd"
)


def fits(shown, printed):
    def steady(text):
        return [" ".join(VARYING.sub("*", line).split()) for line in text.strip().splitlines()]

    pattern = "".join(r"(?:.*\n)*" if line == "..." else re.escape(line) + "\n" for line in steady(shown))
    return bool(re.fullmatch(pattern, "".join(f"{line}\n" for line in steady(printed))))


def set_the_scene(page, home, cli):
    """The first day starts with nothing, the README with the demo's projects, and the rest where the demo ends."""
    vault, drops = home / "vault", ROOT / "demo/Inbox/_incoming"
    said = [recordings.user("Why are some orders made twice?"), recordings.assistant("The webhook is sent again.")]
    recordings.claude(home, said, folder="/src/webshop")
    for name in ("memo.txt", "photo.jpg"):
        shutil.copyfile(drops / name, home / name)
    if page.name == "first-day.md":
        return
    left_out = ["Inbox"] if page.name == "README.md" else ["photo.jpg"]
    shutil.copytree(ROOT / "demo", vault, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns(*left_out))
    cli("init")
    cli("run", "--settle", 0)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_print_what_the_page_shows(page, home, cli, tmp_path, monkeypatch, real_embedder):
    if not extra.has(needed := NEEDS.get(page.name, ())):
        pytest.skip(f"needs {', '.join(needed)}")
    monkeypatch.setenv("VAULTPIPE_VAULT", str(home / "vault"))
    monkeypatch.setenv("VAULTPIPE_HOME", str(home / ".vaultpipe"))
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(PROGRAM).parent), os.defpath]))
    fake_schedulers(tmp_path / "bin", monkeypatch)
    set_the_scene(page, home, cli)
    real_ids = {}

    def output_of(command):
        command = ID.sub(lambda found: real_ids.get(found[0], found[0]), command)
        program, *words = shlex.split(command)
        if program != "vaultpipe" or "--check" in words:  # The check starts a server, which needs real streams.
            done = subprocess.run(command, shell=True, cwd=home, capture_output=True, text=True)
        else:  # In this process, and without the wait for a drop to settle.
            done = cli(*words, *["--settle", 0] * (words == ["run"]), code=None)
        return done.returncode, (done.stdout + done.stderr).replace(str(home), SHOWN_HOME)

    def checked(example):
        command, shown = example.groups()
        code, printed = output_of(command)
        assert code == 0 or command.startswith(FIND_FAULT), printed
        for shown_id, real_id in zip(ID.findall(shown), ID.findall(printed), strict=False):
            real_ids.setdefault(shown_id, real_id)
        if fits(shown, printed):
            return example[0]
        assert os.environ.get("VAULTPIPE_TEST_REWRITE"), f"$ {command}\n{printed}\nThe page shows:\n{shown}"
        for shown_id, real_id in real_ids.items():
            printed = printed.replace(real_id, shown_id)
        return f"$ {command}\n{printed}"

    text = page.read_text()
    if (rewritten := BLOCK.sub(lambda block: EXAMPLE.sub(checked, block[0]), text)) != text:
        page.write_text(rewritten)


@pytest.mark.parametrize(
    ("shown", "printed", "expected"),
    [
        ("t-0a1b2c  2027-01-04 (99% sure)", "t-ffffff 2031-12-30 (87% sure)", True),
        ("one\n...\nfour", "one\ntwo\nthree\nfour", True),
        ("filed Projects/garden/a.md", "filed Projects/shop/a.md", False),
        ("one", "one\ntwo", False),
        ("one\n...\nfour", "one\ntwo", False),
        ("", "Error", False),
    ],
)
def test_only_what_varies_may_differ(shown, printed, expected):
    assert fits(shown, printed) == expected
