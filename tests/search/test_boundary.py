"""Nothing private and no credential can be found or read."""

import json

import pytest

from pipeline.memory.agenda import write_context
from pipeline.memory.facts import remember
from pipeline.memory.lines import read_lines
from pipeline.normalize.stage import normalize
from pipeline.route.index_pages import write_indexes
from pipeline.text.markup import link
from pipeline.vault.errors import VaultError
from pipeline.vault.records import Block, Placed, Proposal, Quote
from tests.trees import configure

PRIVATE = "---\nprivate: true\n---\n"
KEY_LINES = [f"MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cK{n}" for n in range(30)]


@pytest.fixture
def read(catalog):
    def run(path, *lines):
        catalog.vault.reload()
        catalog.refresh()
        return "\n".join(read_lines(catalog, path, *lines).lines)

    return run


def test_private_notes_are_left_out_from_the_moment_they_are_marked(vault, write, paths, read):
    notes = [write(path, "walrus") for path in ("Ideas/a.md", "Projects/Health/b.md")]
    notes.append(write("Sessions/claude/c.md", "---\nproject: health_\n---\nwalrus"))
    assert len(paths("walrus")) == 3
    write(notes[0], f"{PRIVATE}walrus")
    configure(vault, 'private = ["Projects/health"]'.lower())
    assert paths("walrus") == []
    assert sorted(paths("walrus", private=True)) == sorted(notes)
    for path in (*notes, "a", "IDEAS/A.MD"):
        with pytest.raises(VaultError, match="not a shared"):
            read(path)


def test_a_private_fact_is_not_brought_in_by_the_one_it_replaced(vault, write, paths):
    old = remember(vault, "The walrus is grey").fact
    new = vault / remember(vault, "It is a secret now", supersedes=old.id).fact.path
    new.write_text(new.read_text().replace("---\n", "---\nprivate: true\n", 1))
    assert paths("walrus") == [old.path]


def test_a_credential_is_neither_found_nor_served(write, search, read):
    key = "\n".join(["-----BEGIN PRIVATE KEY-----", *KEY_LINES, "-----END PRIVATE KEY-----"])
    path = write(
        "Ideas/a.md", f"---\ntitle: 'token: ghp_{'aB3' * 12}'\n---\napi_key: zq81.Kd93mXw7.pl4T\n{key}\nwalrus\n"
    )
    for secret in ("Kd93mXw7", f"ghp_{'aB3' * 12}", KEY_LINES[20]):
        assert search(secret) == []
    served = f"{search('api_key')} {search('walrus')} {read(path)} {read(path, 20, 22)}"
    assert "walrus" in served and not any(secret in served for secret in ("Kd93", "aB3aB3", "MIIEvQ"))
    assert read(path, 37) == "walrus"


def test_originals_are_served_only_on_request_and_while_their_note_is_shared(vault, catalog, tick, write, paths, read):
    write("Inbox/_incoming/a.md", "The walrus sleeps.\n")
    write("Inbox/_archive/stray.md", "A walrus that no record explains.\n")
    normalize(catalog, tick)
    note, original = paths("walrus", archived=True)
    assert (paths("walrus"), paths("walrus", kinds="archive")) == ([note], [original])
    assert read(original) == "The walrus sleeps."
    marked = vault.read_text(note).replace("---\n", "---\nprivate: true\n", 1)
    (vault / note).unlink()
    for _ in ("deleted", "moved and made private"):
        assert paths("walrus", archived=True) == []
        with pytest.raises(VaultError):
            read(original)
        write("Ideas/moved.md", marked)
    assert len(paths("walrus", archived=True, private=True)) == 3


@pytest.mark.parametrize("how", ["marked", "pattern", "renamed", "moved"])
def test_stale_listings_tell_nothing_of_a_note_just_made_private(vault, catalog, tick, write, search, read, how):
    secret, plain = (
        write("Projects/p/walrus (1).md", "The walrus is ill."),
        write("Projects/p/b.md", "The boat is blue."),
    )
    log = f"# Log\n\n## Monday\n\nRead {link(secret)}\n\n### One\n\nA walrus.\n\n## Tuesday\n\n{link(plain)} boat\n"
    write("Projects/p/SUGGESTIONS.md", log)
    write("Memory/themes/p.md", f"# Sea\n\nA walrus fell ill.\n\n## Notes\n\n- {link(secret)}\n- {link(plain)}\n")
    vault.ledger.append(Placed(id="n1", path=secret, digest=catalog.read(secret).digest, by="found"))
    catalog.refresh()
    write_indexes(catalog, tick)
    listings = ("Projects/p/INDEX.md", "Projects/p/SUGGESTIONS.md", "Memory/themes/p.md")
    assert all("walrus" in read(path) for path in listings) and len(search("walrus")) == 3
    if how == "pattern":
        configure(vault, 'private = ["walrus*"]')
    elif how == "marked":
        write(secret, f"{PRIVATE}The walrus is ill.")
    else:
        configure(vault, 'private = ["Diary"]')
        (vault / secret).unlink()
        write("Diary/walrus (1).md" if how == "moved" else "Diary/x.md", "The walrus is ill.")
    assert search("walrus") == []
    with pytest.raises(VaultError, match="not a shared"):
        read("Memory/themes/p.md")
    assert not any("walrus" in read(path) for path in listings if path != "Memory/themes/p.md")
    assert all("boat" in read(path) for path in listings[:2])


def test_a_general_fact_goes_private_with_the_project_where_it_was_learned(vault, write, paths):
    write("Projects/health/a.md", "---\n---\n")
    fact = remember(vault, "I fear the walrus", type="user", here="health").fact
    assert paths("walrus") == [fact.path]
    configure(vault, 'private = ["Projects/health"]')
    assert paths("walrus") == []


@pytest.mark.parametrize("source", ["Projects/p/STATE.md", "Projects/p/a.md"])
def test_a_draft_is_hidden_with_what_its_proposal_quotes(vault, write, paths, read, source):
    write("Projects/p/STATE.md", "## Stuck\n- Ice\n")
    quote = Quote("Thaw", "", write("Projects/p/a.md", "Thaw"), "a")
    proposals = [Proposal("unblocks", "", (quote,), "Ice", id="p-aaaaaa"), Proposal("new", "", (), id="p-bbbbbb")]
    vault.ledger.append(Block("one", "p", "Projects/p/SUGGESTIONS.md", "", [], proposals, read=[], remarks=[]))
    draft = write("Projects/p/drafts/impl_ice.md", "---\nproposal: p-aaaaaa\n---\nwalrus")
    other = write("Projects/p/drafts/impl_other.md", "---\nproposal: p-bbbbbb\n---\nwalrus")
    assert paths("walrus") == [draft, other]
    write(source, PRIVATE)
    assert paths("walrus") == [other]
    with pytest.raises(VaultError, match="not a shared"):
        read(draft)


def test_the_log_of_proposals_is_hidden_with_its_state(write, paths):
    log = write("Projects/p/SUGGESTIONS.md", "## Monday\n\nMay unblock “Feed the walrus” (Stuck)\n")
    assert paths("walrus") == [log]
    write("Projects/p/STATE.md", PRIVATE)
    assert paths("walrus") == []


def test_the_task_list_is_served_without_tasks_just_made_private(vault, catalog, tick, write, read):
    for name in ("boat", "walrus", "moved"):
        write(f"Inbox/_tasks/{name}.md", f"- [ ] Wash the {name}\n")
    catalog.refresh()
    write_context(catalog, tick)
    write("Inbox/_tasks/walrus.md", f"{PRIVATE}- [ ] Wash the walrus\n")
    (vault / "Inbox/_tasks/moved.md").unlink()
    assert [task["text"] for task in json.loads(read("Context/tasks.json"))["tasks"]] == ["Wash the boat"]
    write("Context/tasks.json", '["my own"]')
    with pytest.raises(VaultError, match="not a list that vaultpipe wrote"):
        read("Context/tasks.json")


@pytest.mark.parametrize("pattern", ["/home/me/notes/Projects/health/", "~/vault/Projects/health", "[[scan|a label]]"])
def test_a_pasted_path_or_link_is_a_private_pattern(vault, write, paths, pattern):
    _, shared = write("Projects/health/scan.md", "walrus"), write("Projects/boat/a.md", "walrus")
    configure(vault, f'private = ["{pattern}"]')
    assert paths("walrus") == [shared]
