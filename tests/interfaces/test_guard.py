import json
import os
import subprocess
import sys

import pytest

from pipeline.interfaces.hooks.call import Call
from pipeline.interfaces.hooks.guard import answer
from pipeline.interfaces.hooks.terminal import folder_after
from pipeline.vault import layout
from pipeline.vault.listing import true_spelling
from tests.trees import configure, write

STATE, DRAFT, NOTE = "Projects/shop/STATE.md", "Projects/shop/drafts/impl_cart.md", "Projects/shop/cart.md"
SCAN, DIARY = "Projects/health/scan.md", "Ideas/diary.md"


def patch(*headers):
    return "\n".join(["*** Begin Patch", *(f"*** {header}\n+new" for header in headers), "*** End Patch"])


WRITES = [
    ("claude", "Write", lambda path: {"file_path": path, "content": "x"}),
    ("claude", "Edit", lambda path: {"file_path": path}),
    ("claude", "MultiEdit", lambda path: {"file_path": path, "edits": []}),
    ("claude", "NotebookEdit", lambda path: {"notebook_path": path}),
    ("codex", "apply_patch", lambda path: {"command": patch("Add File: a.py", f"Update File: {path}")}),
    ("codex", "apply_patch", lambda path: {"command": patch("Update File: a.md", f"Move to: {path}")}),
    ("codex", "apply_patch", lambda path: {"command": patch(f"Delete File: {path}").replace("\n", "\r\n")}),
    ("hermes", "write_file", lambda path: {"path": path}),
    ("hermes", "patch", lambda path: {"mode": "replace", "path": path}),
    ("hermes", "patch", lambda path: {"mode": "patch", "patch": patch(f"Move File: a.md -> {path}")}),
    ("opencode", "write", lambda path: {"filePath": path}),
    ("opencode", "edit", lambda path: {"path": path}),
    ("opencode", "apply_patch", lambda path: {"patchText": patch(f"Add File: {path}")}),
    ("opencode", "patch", lambda path: {"patchText": patch(f"Update File: {path}")}),
]
READS = [
    ("claude", "Read", "file_path"),
    ("claude", "Grep", "path"),
    ("hermes", "read_file", "path"),
    ("hermes", "search_files", "path"),
    ("opencode", "read", "filePath"),
    ("opencode", "grep", "path"),
]


@pytest.fixture
def guard(vault, home):
    """Gives the reason for a refusal, out of the shape that the agent takes; or None."""
    notes = {STATE: "## Focus\nCheckout", NOTE: "The cart", SCAN: "The scan was clear", DIARY: "Dear diary #private"}
    write(vault, notes | {"Projects/health/STATE.md": "## Focus\nKnee", "Ideas/kites.md": "Fly one"})
    configure(vault, 'private = ["Projects/health"]')

    def ask(tool, arguments, agent="claude", cwd=home):
        printed = answer(Call({"tool_name": tool, "tool_input": arguments, "cwd": str(cwd)}, agent))
        if not printed or agent == "opencode":
            return printed or None
        if agent == "hermes":
            assert json.loads(printed)["decision"] == "block"
            return json.loads(printed)["reason"]
        output = json.loads(printed)["hookSpecificOutput"]
        assert (output["hookEventName"], output["permissionDecision"]) == ("PreToolUse", "deny")
        return output["permissionDecisionReason"]

    return ask


@pytest.fixture
def read(guard, vault):
    return lambda path: guard("Read", {"file_path": str(vault / path)})


@pytest.mark.parametrize(("agent", "tool", "arguments"), WRITES)
def test_each_writing_tool_is_refused_the_owners_files_and_no_others(guard, vault, agent, tool, arguments):
    ledger, marker = f"{vault.folders.ledger}/other.jsonl", "Projects/health/.private"
    for path in (STATE, "Projects/new/state.md", DRAFT, layout.SETTINGS, marker, ledger, DIARY):
        assert path in guard(tool, arguments(str(vault / path)), agent)
    for path in (NOTE, "Projects/shop/ROADMAP.md", "Context/MyContext.md", "Projects/health/new.md", "../STATE.md"):
        assert guard(tool, arguments(str(vault / path)), agent) is None


@pytest.mark.parametrize(("agent", "tool", "key"), READS)
def test_each_reading_tool_is_refused_what_is_private_and_no_more(guard, vault, agent, tool, key):
    for path in (SCAN, DIARY, "Projects/health"):
        assert "`search`" in guard(tool, {key: str(vault / path)}, agent)
    for path in (STATE, NOTE, layout.SETTINGS, "Ideas", "Projects", "", "Ideas/missing.md"):
        assert guard(tool, {key: str(vault / path)}, agent) is None


def test_a_search_is_aimed_by_its_folder_or_its_pattern_for_names(guard, vault):
    assert guard("Grep", {"pattern": "scan"}, cwd=vault / "Projects/health")
    assert guard("Grep", {"pattern": "scan", "glob": "Projects/health/**/*.md"}, cwd=vault.root)
    assert not guard("Grep", {"pattern": "scan", "glob": "*.md"}, cwd=vault.root)
    assert not guard("search_files", {"pattern": "*", "target": "files"}, "hermes", cwd=vault / "Projects/health")


def test_how_a_path_is_spelt_does_not_matter(guard, vault, home):
    (home / "shop").symlink_to(vault / "Projects/shop")
    (home / "plan.md").symlink_to(vault / STATE)
    spellings = ["shop/STATE.md", "~/shop/STATE.md", "plan.md", f"../vault/{STATE}", "shop/../shop/state.MD"]
    for typed in (*spellings, f"shop/../../{SCAN}", "shop/drafts/new/../a.md", "shop/../plan.md"):
        assert guard("Write", {"file_path": typed}), typed
    assert guard("Write", {"file_path": "STATE.md"}, cwd=vault / "Projects/shop")


def test_nothing_else_is_blocked(guard, vault, home):
    write(home, {f"other/{STATE}": "x", f"other/{layout.SETTINGS}": ""})
    for path in ("STATE.md", "drafts/a.md", f"other/{STATE}", f"other/{layout.SETTINGS}", f"{vault.root}2/{STATE}"):
        assert guard("Write", {"file_path": path}) is None
    assert guard("Bash", {"command": f"echo x > {vault / STATE}"}) is None
    assert guard("mcp__vaultpipe__read", {"path": str(vault / SCAN)}) is None
    quoting = patch("Add File: notes.txt") + f"\n+*** Update File: {vault / STATE}"
    assert guard("apply_patch", {"command": quoting}, "codex") is None


def test_the_owner_can_turn_it_off(guard, vault, read):
    configure(vault, 'private = ["Projects/health"]\n[guard]\nenabled = false')
    assert guard("Write", {"file_path": str(vault / STATE)}) is None and read(SCAN) is None


def test_a_note_that_left_a_private_place_is_refused_before_and_after_a_tick(read, vault, cli):
    cli("run")
    (vault / SCAN).rename(vault / "Ideas/scan.md")
    (vault / "Projects/health").rename(vault / "Projects/body")
    for _ in range(2):
        assert read("Ideas/scan.md") and read("Projects/body/STATE.md") and read("Projects/body")
        assert not read(NOTE)
        cli("run")
    cli("share", "Ideas/scan.md", "--private")
    assert not read("Ideas/scan.md")


def test_an_original_is_as_private_as_its_note(read, vault, cli):
    cli("add", "--project", "health", "The knee is better")
    cli("add", "--project", "shop", "The till is broken")
    cli("run")
    originals = [file for file in (vault / vault.folders.archive).rglob("*.*") if file.parent.name != "ledger"]
    assert {file.read_text().strip(): bool(read(file)) for file in originals} == {
        "The knee is better": True,
        "The till is broken": False,
    }


def test_what_a_tick_saw_shared_is_refused_once_it_is_private(read, vault, cli):
    write(vault, {"Memory/shop/till.md": f"---\ntype: project\nvp_source: {NOTE}\n---\nThe till is red"})
    cli("run")
    assert not any(map(read, (NOTE, "Memory/shop/till.md", "Ideas/kites.md", "Projects/shop/INDEX.md")))
    write(vault, {NOTE: "The cart #private"})
    assert read(NOTE) and read("Memory/shop/till.md")
    assert "`read`" in read("Projects/shop/INDEX.md")
    configure(vault, 'private = ["Projects/health", "kites"]')
    assert read("Ideas/kites.md")


def test_the_command_refuses_and_never_fails(guard, program, vault):
    call = {"tool_name": "write_file", "tool_input": {"path": str(vault / STATE)}, "hook_event_name": "pre_tool_call"}
    assert json.loads(program("hook", "guard", stdin=json.dumps(call)).stdout)["decision"] == "block"
    odd = [None, [], "text", {"path": 3}, {"path": "a\0b"}, {"path": "\ud800"}, {"path": "a/" * 3000}]
    for stdin in ("", "{", *(json.dumps(call | {"tool_input": arguments}) for arguments in odd)):
        assert program("hook", "guard", stdin=stdin).stdout == ""
    write(vault, {layout.SETTINGS: "private = ["})
    assert program("hook", "guard", stdin=json.dumps(call)).stdout == ""


def loaded_for(path):
    code = "import sys; from pipeline.interfaces.hooks import main; main('guard'); print(*sys.modules)"
    call = json.dumps({"tool_name": "Read", "tool_input": {"file_path": str(path)}})
    return subprocess.run([sys.executable, "-c", code], input=call, capture_output=True, text=True).stdout.split()


def test_a_path_outside_the_vault_loads_none_of_it(vault, home):
    assert "pipeline.vault" not in loaded_for(home / "main.py")


def test_what_a_tick_saw_shared_or_a_pattern_covers_needs_no_catalog(guard, vault, cli):
    cli("run")
    for path in (NOTE, "Projects/shop", "Context/MyContext.md", SCAN, DIARY, "Projects/health"):
        assert "pipeline.vault.catalog" not in loaded_for(vault / path), path
    assert "pipeline.vault.catalog" in loaded_for(vault / "Projects/shop/INDEX.md")


def test_a_marker_that_arrives_after_the_tick_counts(read, vault, cli):
    cli("run")
    write(vault, {"Projects/shop/.private": (vault / "Projects/health/.private").read_text()})
    assert read(NOTE) and read("Projects/shop")


def test_on_a_disk_that_ignores_letter_case_a_path_is_spelt_as_listed(guard, vault, monkeypatch):
    there = {str(file).lower() for file in vault.root.rglob("*")}
    monkeypatch.setattr(os.path, "lexists", lambda file: str(file).lower() in there)
    assert true_spelling(vault.folders, vault.root, DIARY.swapcase()) == DIARY
    assert true_spelling(vault.folders, vault.root, "Projects/shop/".upper() + "New.md") == "Projects/shop/New.md"


def test_a_link_in_the_vault_is_as_private_as_what_it_leads_to(read, vault, home):
    write(home, {"README.md": "Open"})
    for name, target in {
        "outside.md": home / "README.md",
        "shared.md": vault / NOTE,
        "hidden.md": vault / SCAN,
    }.items():
        (vault / "Ideas" / name).symlink_to(target)
        assert bool(read(f"Ideas/{name}")) == (name == "hidden.md")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd a && ls", "a"),
        ("ls; cd 'a/b c' 2>/dev/null || exit", "a/b c"),
        ("cd a &&\n  cd b\\ c # cd ..", "a/b c"),
        ('cd "$HOME"/a; cd ~/a/..', "."),
        ("cd a; cd", "."),
        ("(cd a && make); echo 'cd a' $(cd a)", "."),
        ("cat > x.sh <<'END'\nit's\ncd a\nEND\nls", "."),
        ("cd a && make && cd ..", None),
        ("make || cd a", None),
        ("cd a &", None),
        ("ls | cd a", None),
        ("if false; then\ncd a\nfi", None),
        ("back() {\ncd a\n}", None),
        ("cd a; cd -", None),
        ("cd a; popd", None),
        ('cd "$REPO"; cd a', None),
        ("cd missing", None),
        ("cd $REPO; cd ~/a", "a"),
    ],
)
def test_a_terminal_is_followed_only_where_that_is_sure(home, command, expected):
    (home / "a/b c").mkdir(parents=True)
    assert folder_after(command, str(home)) == (str((home / expected).resolve()) if expected else "")


def test_hermess_paths_start_from_the_terminal_of_their_own_task(guard, vault, home, monkeypatch):
    def ask(tool, task="one", **arguments):
        return answer(Call({"tool_name": tool, "tool_input": arguments, "cwd": str(home), "task_id": task}, "hermes"))

    assert not ask("terminal", command=f"cd '{vault.root}/Projects/health' && ls")
    assert SCAN in ask("read_file", path="scan.md") and ask("write_file", path="STATE.md")
    assert ask("search_files", pattern="clear") and not ask("write_file", "two", path="STATE.md")
    for leaving in ({"command": "cd -"}, {"command": "ls", "workdir": str(home)}):
        ask("terminal", command="ls", workdir=str(vault / "Projects/shop"))
        ask("terminal", command="cd ~", background=True)
        assert ask("write_file", path="STATE.md")
        ask("terminal", **leaving)
        assert not ask("write_file", path="STATE.md") and ask("write_file", path=str(vault / STATE))
    monkeypatch.setenv("TERMINAL_CWD", str(vault / "Projects/shop"))
    assert ask("write_file", "two", path="STATE.md")
