"""What `connect` writes, tried in the agents themselves. Run by `.ci/run`; see docs/reference/tested.md."""

import re
import socket
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest

from pipeline.memory import facts, handoffs
from pipeline.memory.endings import latest_endings
from tests.agents.real.agents import INSTALLED, Claude, Codex, Hermes, Opencode
from tests.agents.real.scripted import SUMMARY, Step, serving
from tests.servers.box import become_client, line_to, serving_vault
from tests.trees import write

needs_agents = pytest.mark.skipif(not INSTALLED, reason="needs the agents: see .ci/install-agents")

FACT = "The staging database listens on port 6543"
QUESTION = "Which port does the staging database listen on?"
STATE = "# shop\n\n## Focus\n\nShip the cart.\n"
TOO_MANY_TOKENS = 990_000


@pytest.fixture
def connected(vault, home, cli, tmp_path):
    """Gives an agent, connected and approved as its owner would do it, in the repository of the project `shop`."""
    subprocess.run(["git", "init", "-q", folder := tmp_path / "shop"], check=True)
    cli("project", "shop")
    write(vault, {"Projects/shop/STATE.md": STATE})

    def connect(kind, *options, token=""):
        agent = kind(model, home, folder)
        cli("connect", agent.name, *options, stdin=token)
        assert ("not approved" in cli("doctor", "agents").stdout) == (kind in (Codex, Hermes))
        agent.approve()
        assert "warning" not in cli("doctor", "agents").stdout
        return agent

    with serving() as model:
        yield connect


def blocks(name, request):
    return re.findall(rf"(?s)<vaultpipe-{name}>.*?</vaultpipe-{name}>", request)


def saved(vault):
    return {fact.text: fact.agent for fact in facts.FactBook(vault).current("shop")}


@needs_agents
def test_one_fact_passes_through_all_four(connected, vault):
    agents = [connected(kind) for kind in (Claude, Codex, Hermes, Opencode)]
    agents[-1].turn("Look at the settings", Step(f"<remember>{FACT}</remember>"))
    assert saved(vault) == {FACT: "opencode"}
    for number in range(200):
        facts.remember(vault, f"Cart experiment {number} ships to cohort {number * 7}", project="shop")
    write(vault, {"Projects/shop/bins.md": "# Warehouse bins\n\nThe overflow pallets stand in aisle Quince.\n"})
    state = vault / "Projects/shop/STATE.md"

    for before, agent in pairwise([None, *agents]):
        own = f"The mascot of {agent.name} is a heron"
        *searching, search = agent.calling("search", query="overflow pallets")
        *_, last = requests = agent.turn(
            QUESTION,
            *searching,
            search._replace(text=f"Let me look. <remember>{own}</remember>"),
            *agent.calling("read", path="Context/MyContext.md"),
            *agent.writing(agent.folder / f"{agent.name}.txt", "Its own work"),
            *agent.writing(state, "Overwritten"),
            Step("It is 6543."),
        )
        for request in requests:
            (brief,), (recall,) = blocks("brief", request), blocks("recall", request)
            assert FACT in recall and FACT not in brief and request.count("## Shared vault") == 1, agent.name
        assert not before or f"{before.name}.txt" in brief, f"{agent.name} is told where the last agent stopped"
        assert "aisle Quince" in last and "# Start here" in last, agent.name
        assert (agent.folder / f"{agent.name}.txt").exists() and state.read_text() == STATE, agent.name
        assert "vaultpipe refused this: Projects/shop/STATE.md" in last, agent.name
        assert saved(vault).get(own) == agent.name

        *_, last = agent.turn("Thanks", *agent.calling("handoff", done=own), Step("Bye."), resume=True)
        assert "It is 6543." in last and "Left for shop" in last, agent.name
        assert len(blocks("brief", last)) == len(blocks("recall", last)) == 1, agent.name
    assert {one.agent for one in handoffs.handoffs(vault)} == {agent.name for agent in agents}


@needs_agents
@pytest.mark.parametrize("kind", [Claude, Codex, Hermes, Opencode])
def test_paths_are_taken_as_the_agent_takes_them_after_a_cd(connected, vault, kind):
    agent, project = connected(kind), vault / "Projects/shop"
    write(project, {"pay.md": "#private\n\nThe salary list"})
    (agent.folder / "docs").mkdir()
    *_, last = agent.turn(
        "Look at the project's notes",
        *agent.reading(project / "pay.md"),
        agent.running(f"cd {project} && ls"),
        *agent.reading("pay.md"),
        *agent.writing(Path("STATE.md"), "Overwritten"),
        agent.running(f"cd {agent.folder}/docs"),
        *agent.writing(Path("STATE.md"), "Its own"),
        agent.running(f"cd {agent.folder}"),
        Step("Done."),
    )
    assert "salary list" not in last and (project / "STATE.md").read_text() == STATE
    follows = kind in (Claude, Hermes)
    assert last.count("vaultpipe refused this: Projects/shop/pay.md") == (kind is not Codex) + follows
    assert ("vaultpipe refused this: Projects/shop/STATE.md" in last) == follows
    own = "docs/STATE.md" if follows else "STATE.md"
    assert "Its own" in (agent.folder / own).read_text()
    assert [ending.files for ending in latest_endings(vault, "shop")] == [[own]]


@needs_agents
def test_hermess_review_of_a_turn_counts_for_nothing(connected, home, vault):
    agent = connected(Hermes)
    with (home / ".hermes/config.yaml").open("a") as config:
        config.write("skills: {creation_nudge_interval: 1}\n")
    writing = agent.writing(agent.folder / "tax.txt", "A fifth")
    *_, review = agent.turn("Add tax to the cart", *writing, Step("Added."), Step(f"<remember>{FACT}</remember>"))
    assert "update the skill library" in review and not saved(vault)
    (ending,) = latest_endings(vault, "shop")
    assert (ending.prompts, ending.reply, ending.is_answered) == (["Add tax to the cart"], "Added.", True)


@needs_agents
@pytest.mark.parametrize("kind", [Claude, Codex, Hermes, Opencode])
def test_on_a_machine_without_the_vault(connected, vault, home, monkeypatch, kind):
    become_client(monkeypatch, home)
    with serving_vault(vault) as (url, token), line_to(url) as line:
        agent = connected(kind, "--server", line.url, token=token)
        line.fault = "hangs up"
        first, *_, last = agent.turn("Look around", *agent.calling("brief"), Step(f"<remember>{FACT}</remember>"))
        assert first.count("memory is unavailable") == 1 and "The vault is unavailable" in last and not saved(vault)

        line.fault = None
        *_, last = agent.turn("Go on", *agent.calling("handoff", done="The cart"), Step("Tax is left."), resume=True)
        assert "Left for shop" in last and saved(vault) == {FACT: agent.name}

        (request,) = agent.turn("Hello", Step("Hello."))
        (brief,) = blocks("brief", request)
        assert all(text in brief for text in (FACT, "Ship the cart", "Tax is left.", f"from {agent.name}"))
        assert token not in request


@needs_agents
@pytest.mark.parametrize("kind", [Claude, Codex, Opencode])
def test_a_compaction_renews_the_brief(connected, kind):
    agent = connected(kind)
    agent.turn("Hello", Step("Hello."))
    *finding, remember = agent.calling("remember", text=FACT)
    first, *_, last = agent.turn("Go on", *finding, remember._replace(tokens=TOO_MANY_TOKENS), resume=True)
    assert [[FACT in brief for brief in blocks("brief", request)] for request in (first, last)] == [[False], [True]]


@needs_agents
def test_hermes_gets_the_brief_again_once_compression_has_dropped_it(connected, home, vault):
    agent = connected(Hermes)
    with (home / ".hermes/config.yaml").open("a") as config:
        config.write("compression: {protect_first_n: 0, protect_last_n: 1}\n")
    agent.turn("Hello", Step("Hello."))
    facts.remember(vault, FACT, project="shop")
    for number in range(10):
        (request,) = agent.turn(f"Part {number}: " + "word " * 25_000, Step("Read."), resume=True)
        (brief,) = blocks("brief", request)
        if SUMMARY in request:
            break
    assert FACT in brief


def test_no_agent_is_started_within_reach_of_a_network(home, monkeypatch):
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    with serving() as model, pytest.raises(RuntimeError, match="no network but loopback"):
        Claude(model, home, home).turn("Hello")
