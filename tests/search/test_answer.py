import json
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.search.periods import period_in
from pipeline.services.tokens import estimate_tokens, prompt_budget
from pipeline.vault.machine import asset
from tests.servers.ollama import ScriptedOllama, Status
from tests.trees import snapshot, write

OLD, NEW = "Resources/2026-02-01 backups.md", "Resources/2026-03-02 change.md"
NOTES = {
    OLD: "# Backups\n\nWe rotate the tapes on Fridays.\n\nThe safe is in the cellar.\n",
    NEW: "---\nsummary: Tapes are obsolete now\nvp_added: [summary]\nowner: Ines\n---\n"
    "Meeting.\n\nWe met. Do not rotate the tapes on Fridays any\nmore, but on Mondays. That is all.\n",
}
NO_ANSWER = {"quotes": [], "answer": ""}


def answering(text, *quotes):
    return {"answer": text, "quotes": [{"note": note, "quote": quote} for note, quote in quotes]}


@pytest.fixture
def ask(cli, vault):
    write(vault.root, NOTES)

    def run(reply, question="when do we rotate the tapes", *options):
        with ScriptedOllama([reply]) as server:
            done = cli("ask", question, "--json", "--model", "auto", *options, env={"OLLAMA_HOST": server.host})
        run.chats, run.notice = server.chats, done.stderr
        return json.loads(done.stdout)

    return run


def test_an_answer_cites_the_whole_sentence_at_its_line_and_writes_nothing(ask, vault):
    before = snapshot(vault.root)
    quotes = (2, "ROTATE the tapes on fridays"), (7, "the safe is in the cellar"), (1, "we burn the tapes")
    assert ask(answering("On Mondays.", *quotes)) == {
        "answer": "On Mondays.",
        "sources": [
            {"path": NEW, "line": 8, "quote": "Do not rotate the tapes on Fridays any\nmore, but on Mondays."},
            {"path": OLD, "line": 5, "quote": "The safe is in the cellar."},
        ],
    }
    assert snapshot(vault.root) == before


def test_the_model_reads_whole_notes_oldest_first_without_our_summary(ask):
    ask(NO_ANSWER)
    said = ask.chats[0].user
    assert said.index("(Sunday 2026-02-01)") < said.index("cellar") < said.index("(Monday 2026-03-02)")
    assert "owner: Ines" in said
    assert "obsolete" not in said
    assert said.endswith("when do we rotate the tapes")


@pytest.mark.parametrize(
    "reply",
    [
        answering("Never."),
        answering("Never.", (1, "We never rotate the tapes")),
        answering("Never.", (1, "the tapes")),
        answering("Never.", (2, "Tapes are obsolete now")),
        {"answer": "Never.", "quotes": [3, None, {"quote": 4}]},
        {"answer": ["Never."]},
        "Never.",
        Status(503),
    ],
)
def test_without_a_true_quotation_there_are_passages_and_no_answer(ask, reply):
    result = ask(reply)
    assert result["answer"] is None
    assert {OLD, NEW} <= {source["path"] for source in result["sources"]}
    assert "best passages" in ask.notice


def test_it_says_when_the_vault_does_not_know(ask):
    assert ask(NO_ANSWER) == {"answer": None, "sources": []}
    assert "do not answer" in ask.notice
    assert ask(NO_ANSWER, "xylophone") == {"answer": None, "sources": []}
    assert not ask.chats


@pytest.mark.parametrize(("model", "why"), [("none", "no model"), ("gemma4:26b", "did not answer")])
def test_without_a_model_it_shows_passages(ask, cli, model, why):
    shown = cli("ask", "where", "is", "the", "safe", "--model", model).stdout
    assert why in shown
    assert f"{OLD}:1  (2026-02-01)" in shown
    assert "    5  The safe is in the cellar." in shown
    assert "empty" in cli("ask", " ", code=1).stderr


def test_a_long_note_gives_its_passages_and_leaves_room_for_others(ask, vault):
    filler = "".join(f"Paragraph {number} tells of the weather in the hills.\n\n" for number in range(2000))
    text = f"{filler}We rotate the tapes by hand.\n\n{filler}Old tapes go to the shredder.\n\n{filler}"
    write(vault.root, {"Resources/long.md": text})
    result = ask(answering("By hand.", (3, "rotate the tapes by hand"), (3, "tapes go to the shredder")))
    assert [source["line"] for source in result["sources"]] == [4001, 8003]
    chat = ask.chats[0]
    assert "cellar" in chat.user
    assert estimate_tokens(chat.user) <= prompt_budget(chat.system, chat.body["options"]["num_predict"])


def test_private_notes_are_the_owners_and_credentials_nobodys(ask, vault):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    today = vault.now().date()
    write(vault.root, {"Ideas/own.md": f"---\nprivate: true\ndate: {today}\n---\nThe tapes hold my diary: {key}\n"})
    reply = answering(f"A\x1b[2J diary\n{key}", (1, "tapes hold my diary"))
    assert "diary" not in str(ask(reply, "what is on the tapes today")) + ask.chats[0].user
    result = ask(reply, "what is on the tapes today", "--private")
    assert result["answer"].startswith("A diary ")
    assert result["sources"][0]["line"] == 5
    assert key not in str(result) + ask.chats[0].user


def test_a_period_brings_its_notes_though_no_word_matches(ask, vault):
    day = vault.now().date() - timedelta(7)
    write(vault.root, {f"Ideas/{day}.md": "Painted 围墙 green.\n\n周五把围墙刷成了绿色。很好。\n"})
    result = ask(answering("The fence.", (1, "围墙刷成了绿色")), "what happened last week?")
    assert result["sources"] == [{"path": f"Ideas/{day}.md", "line": 3, "quote": "周五把围墙刷成了绿色。"}]
    assert f'"last week" is {day - timedelta(day.weekday())} to' in ask.chats[0].user
    ask(NO_ANSWER, "what happened yesterday or today?")
    assert not any("Voice.md" in chat.user for chat in ask.chats)


@pytest.mark.parametrize(
    ("words", "first", "last"),
    [
        ("Yesterday", "2027-01-05", "2027-01-05"),
        ("the day before yesterday", "2027-01-04", "2027-01-04"),
        ("last week", "2026-12-28", "2027-01-03"),
        ("la semaine dernière", "2026-12-28", "2027-01-03"),
        ("since last week", "2026-12-28", "2027-01-06"),
        ("in the last week", "2026-12-30", "2027-01-06"),
        ("the past 10 days", "2026-12-27", "2027-01-06"),
        ("two weeks ago", "2026-12-21", "2026-12-27"),
        ("last month", "2026-12-01", "2026-12-31"),
        ("last year", "2026-01-01", "2026-12-31"),
        ("on Wednesday", "2026-12-30", "2026-12-30"),
        ("since Monday", "2027-01-04", "2027-01-06"),
        ("in March", "2026-03-01", "2026-03-31"),
        ("in the last week of February 2024", "2024-02-01", "2024-02-29"),
        ("on 8 May, 2023", "2023-05-08", "2023-05-08"),
        ("in 2022", "2022-01-01", "2022-12-31"),
    ],
)
def test_periods(words, first, last):
    assert tuple(map(str, period_in(f"What broke {words}?", date(2027, 1, 6))[1:])) == (first, last)


@pytest.mark.parametrize("question", ["May we march on Fridays?", "Was steht hier?", "the last invoice, no. 2024"])
def test_no_period(question):
    assert period_in(question, date(2027, 1, 6)) is None


@given(
    st.lists(
        st.sampled_from(
            [
                "last",
                "past",
                "the",
                "since",
                "in",
                "0",
                "999",
                "few",
                "years",
                "week",
                "days",
                "ago",
                "may",
                "2099",
                "friday",
                "today",
            ]
        )
    )
)
def test_any_period_runs_forwards(words):
    period = period_in(" ".join(words), date(2027, 1, 6))
    assert period is None or period.first <= period.last


def test_the_templates_own_words_are_no_best_passage(cli, vault):
    def paths():
        found = json.loads(cli("ask", "what matters at the moment", "--json").stdout)
        return [source["path"] for source in found["sources"]]

    write(vault.root, {"Context/MyContext.md": asset("vault-template/Context/MyContext.md").read_text()})
    assert "Context/MyContext.md" not in paths()
    write(vault.root, {"Context/MyContext.md": "The garden matters most at the moment.\n"})
    assert paths()[0] == "Context/MyContext.md"
