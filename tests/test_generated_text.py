"""Whatever a drop, a page, a name, an agent or a model says, nothing in a generated file runs, embeds or marks."""

import html
import random
import re
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pipeline.memory.handoffs import write_handoff
from pipeline.run import run_tick
from pipeline.synthesize.gate import start_draft
from pipeline.text import markup
from pipeline.text.frontmatter import ADDED, Note
from pipeline.vault.tick import Tick
from tests.agents import recordings
from tests.agents.machines import run_import
from tests.servers.ollama import ScriptedOllama
from tests.trees import write

LIVE = [
    "<%* evil() %>",
    "\\<% evil %>",
    "`<% evil %>`",
    "`$= evil()`",
    "`` = evil ``",
    "<code>$= evil()</code>",
    "[evil:: 1]",
    "(evil::1)",
    "`[evil:: 1]`",
    "\nevil:: 1\n",
    "\n```dataviewjs\nevil()\n```\n",
    "\n~~~ dataview\nevil\n~~~\n",
    "\n```\n$= evil()\n```\n",
    "![[evil]]",
    "![](https://example.org/evil.png)",
    "\n<!-- vaultpipe:end evil -->\n",
]
GLUE = ["`", "*", "\\", "<", "%", ":", "!", "[", "]", "=", " ", "\x1b[2K", "\x00", "word"]
texts = st.lists(st.sampled_from(LIVE + GLUE), max_size=6).map("".join)


def live_parts(markdown, *, fields=True):
    """Templater, Dataview's fields and our markers go by plain search; the rest by how the text renders."""
    found = re.findall(r"<%|<!-- vaultpipe:\w+ evil" + "|::" * fields, markdown)
    for block in MarkdownIt().parse(markdown):
        for token in (block, *(block.children or ())):
            runs = token.info.strip().startswith("dataview") or token.content.strip().startswith(("=", "$="))
            is_html_code = token.type.startswith("html") and "<code" in token.content
            if (runs and token.type in ("fence", "code_block", "code_inline")) or is_html_code or token.type == "image":
                found.append(token.content)
    return found + re.findall(r"!\[\[", re.sub(r"(?s)(`+).+?\1", "", markdown))


@given(texts)
def test_nothing_comes_out_of_the_escaper_alive(text):
    ways = (markup.inert, markup.defused, markup.code_span, markup.property_text)
    written = [*(way(text) for way in ways), markup.link("a.md", text), markup.link(f"{text}.md")]
    assert [part for markdown in written for part in live_parts(markdown)] == []
    assert live_parts(markup.code_block(text), fields=False) == []


@given(texts)
def test_inert_text_reads_as_written(text):
    shown = html.unescape(MarkdownIt().renderInline(markup.inert(text)))
    assert shown == " ".join(markup.without_controls(text).split())


def test_terminal_codes_go_whole():
    text = "\x1b[1;32mok\x1b[0m \x1b[2K\x1b[?25ldone \x1b]8;;https://example.org\x07here\x1b]8;;\x1b\\"
    assert markup.without_controls(text) == markup.one_line(text) == "ok done here"


@pytest.mark.parametrize("seed", range(4))
def test_no_generated_file_holds_anything_live(vault, home, monkeypatch, seed):
    chance = random.Random(seed)

    def hostile():
        return " ".join(["The bank approved", *chance.sample(LIVE, 3), "today"])

    def line():
        return " ".join(hostile().split())

    def name():
        return re.sub(r"[/\s]", " ", " ".join(chance.sample(LIVE, 2))).strip()

    def reply(_):
        proposal = {"title": hostile(), "why": hostile(), "relation": "new", "quotes": ["The bank approved"]}
        return {"destination": "shop", "summary": hostile(), "themes": [line()[17:]], "proposals": [proposal]}

    state = f"## Focus\n{line()}\n## Stuck\n- {line()}\n## In Progress\n- {line()}\n"
    old = {f"old{n} {name()}.md": f"---\ndate: 2020-01-01\nthemes: ['`$= x`']\n---\n{hostile()}" for n in range(4)}
    write(vault / "Projects/shop", {"STATE.md": state, **old})
    run_tick(vault, Tick(settle=0))
    drops = {f"{n} {name()}.md": f"# {line()}\n\n{hostile()}\n" for n in range(3)}
    drops["page.html"] = f"<title>{html.escape(line())}</title><article><p>{html.escape(hostile() * 5)}</p></article>"
    write(vault / "Inbox/_incoming/shop", drops)
    write_handoff(vault, project=line(), attention=hostile(), blocked=hostile(), agent=line()[17:])
    recordings.claude(home, [recordings.user(line()[17:]), recordings.assistant(hostile())])
    run_import()
    with ScriptedOllama(reply) as server:
        monkeypatch.setenv("OLLAMA_HOST", server.host)
        vault.model_override = "gemma4:26b" if seed % 2 else "none"
        run_tick(vault, Tick(settle=0))
        vault.clock = lambda: datetime.now().astimezone() + timedelta(days=8)
        run_tick(vault, Tick(settle=0))
    for proposal in re.findall(r"### (p-\w+)", vault.read_text("Projects/shop/SUGGESTIONS.md")):
        start_draft(vault, proposal)

    generated = ["INDEX.md", "*/*/INDEX.md", "*/*/SUGGESTIONS.md", "*/Today.md", "**/LATEST.md", "Memory/themes/*"]
    for pattern in [*generated, "Daily/*", *["*/*/drafts/*.md"] * (seed % 2 == 0)]:
        files = list(vault.root.glob(pattern))
        assert files and [(file.name, part) for file in files for part in live_parts(file.read_text())] == [], pattern
    [digest] = vault.root.glob("Sessions/**/*.md")
    assert live_parts(digest.read_text(), fields=False) == []
    notes = [Note(file.read_text()) for file in vault.root.glob("Projects/shop/*.md")]
    added = [note.get(key) for note in notes for key in note.get_list(ADDED)]
    assert len(added) >= len(drops) and [part for value in added for part in live_parts(value)] == []
