"""The boundary as a whole: marker words go into private material, and must come out of nothing that an agent gets."""

import asyncio
import json
import os
import re
import sys

from mcp import Client, StdioServerParameters

from pipeline.memory.facts import remember
from pipeline.memory.handoffs import write_handoff
from pipeline.text.frontmatter import Note
from tests.trees import configure, write

PROJECTS = ("shop", "health", "legal", "garden")
MADE_PRIVATE = ("Projects/shop/cold-0.md", "Projects/shop/later.md", "Projects/garden/STATE.md", "Inbox/_tasks/a.md")


def note(word, front=""):
    body = f"# Stripe {word}\n\nStripe approved the account {word}. We decided on {word}.\n\n- [ ] Call {word}\n"
    return f"---\n{front}tags: [stripe]\n---\n{body}"


def fill(vault, cli):
    """Everything with `zq` in it is private by the end."""
    configure(vault, 'private = ["Projects/health", "*diary*"]')
    for project in PROJECTS:
        word = "plain" if project == "shop" else f"zq{project}"
        write(vault, {f"Projects/{project}/STATE.md": f"## Stuck\n- Stripe must approve the account {word}\n"})
    for number, word in enumerate(("zqcold", "plain1", "plain2", "plain3")):
        write(vault, {f"Projects/shop/cold-{number}.md": note(word, "date: 2020-01-01\n")})
    cli("run", "--settle", 0)
    drops = {
        "shop/diary.md": note("zqpattern"),
        "shop/marked.md": note("zqmarked", "private: true\n"),
        "shop/later.md": note("zqlater"),
    }
    for project, word in zip(PROJECTS, ("plain", "zqhealth", "zqlegal", "green"), strict=True):
        drops |= {f"{project}/{project}-{number}.md": note(f"{word}{number}x") for number in range(3)}
    write(vault, {f"Inbox/_incoming/{name}": text for name, text in drops.items()})
    write(vault, {"Inbox/_tasks/a.md": "- [ ] Stripe zqtask is blocked\n"})
    for project in ("health", "legal"):
        remember(vault, f"Stripe zqfact of {project}", here=project)
        remember(vault, f"Stripe zquser of {project}", type="user", here=project)
        write_handoff(vault, project=project, blocked="Stripe zqhandoff")
    cli("run", "--settle", 0)
    assert list(vault.root.glob("Memory/themes/shop-*")) and "zqlater" in vault.read_text("Projects/shop/INDEX.md")
    for path in MADE_PRIVATE:
        write(vault, {path: Note(vault.read_text(path)).with_fields({"private": True})})
    configure(vault, 'private = ["Projects/health", "*diary*", "Projects/legal"]')


async def over_mcp(vault):
    calls = [("brief", {"project": project}) for project in PROJECTS]
    calls += [("remember", {"text": "Stripe is of use", "project": project}) for project in PROJECTS]
    calls += [("search", {"query": "Stripe", "limit": 30, "archived": archived}) for archived in (False, True)]
    calls += [("read", {"path": str(file.relative_to(vault.root))}) for file in vault.root.rglob("*.*")]
    server = StdioServerParameters(command=sys.executable, args=["-m", "pipeline", "mcp"], env=dict(os.environ))
    async with Client(server) as client:
        return [(await client.call_tool(*call)).content[0].text for call in calls if "zq" not in str(call)]


def test_nothing_private_reaches_an_agent(cli, program, vault, home):
    fill(vault, cli)
    served = asyncio.run(over_mcp(vault))
    served += [
        program("hook", "session-start", stdin=json.dumps({"cwd": str(home / name)})).stdout for name in PROJECTS
    ]
    served.append(cli("search", "Stripe", "--limit", 100, "--json").stdout)
    for project in PROJECTS:
        proposal = re.search(r"### (p-\w+)", vault.read_text(f"Projects/{project}/SUGGESTIONS.md"))[1]
        refusal = cli("gate", proposal, code=1)
        served.append(refusal.stdout + refusal.stderr)
    cli("run", "--settle", 0)
    listings = ("INDEX.md", "Projects/shop/INDEX.md", "Context/**/*.*", "Memory/themes/shop-*")
    files = [file for pattern in listings for file in vault.root.glob(pattern) if not file.name[0].isdigit()]
    served += [file.read_text() for file in files]
    assert any("plain1x" in text for text in served)
    assert [text for text in served if "zq" in text] == []


def test_reindex_does_not_name_a_private_file_that_it_cannot_read(vault, cli):
    configure(vault, 'private = ["Projects/health"]')
    write(vault, {"Projects/health/.biopsy.md.icloud": "", "Projects/shop/.cart.md.icloud": ""})
    told = cli("reindex", "--keyword").stderr
    assert "biopsy" not in told and "Left out Projects/shop/cart.md" in told and told.count("Left out") == 2
