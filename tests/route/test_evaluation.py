import json

import pytest

from benchmarks.filing_cases import NEW_VAULTS
from pipeline.route import evaluate
from pipeline.route.learned.examples import Opinion, learned_router
from pipeline.route.trials import placed_by_hand
from pipeline.vault.layout import Folders
from pipeline.vault.records import Reading
from tests.route.replies import says
from tests.sample import ON_TOPIC, drop, run
from tests.servers.ollama import Status
from tests.trees import snapshot, write

NOTES = {name: NEW_VAULTS["develop"]["projects"][name]["notes"] for name in ("garden", "marathon")}


@pytest.fixture
def history(vault):
    write(vault.root, {f"Projects/{name}/{n}.md": text for name in NOTES for n, text in enumerate(NOTES[name])})
    return vault


@pytest.mark.usefixtures("real_embedder")
def test_eval_scores_the_router_the_model_and_both_and_changes_nothing(history, server, cli):
    server.replies = lambda chat: says("garden" if any(text in chat.user for text in NOTES["garden"]) else "marathon")(
        chat
    )
    write(history.root, {"Projects/garden/0.md": "---\nproject: garden\n---\n" + NOTES["garden"][0]})
    before = snapshot(history)
    report = json.loads(cli("eval", "--json", "--model", "auto").stdout)
    assert snapshot(history) == before
    assert (report["notes"], report["model_name"], len(server.chats)) == (16, "gemma4:26b", 16)
    assert (report["model"]["precision"], report["model"]["coverage"]) == (1, 1)
    assert report["both"]["right"] >= report["learned"]["right"] >= 10
    assert not any("project:" in chat.user or chat.user[-30:] in chat.system for chat in server.chats)


@pytest.mark.usefixtures("real_embedder")
def test_eval_names_confused_folders_and_bounds_the_models_sample(history, server, cli):
    server.replies = [says("webshop")]
    shown = cli("eval", "--model", "auto", "--sample", 10).stdout
    assert len(server.chats) == 10
    assert "Projects/garden filed in Projects/webshop" in shown
    assert "only its summaries" in shown


def test_eval_still_reports_the_router_when_the_model_is_down(history, server, cli):
    server.replies = [Status(503)]
    done = cli("eval", "--model", "gemma4:26b", code=1)
    assert "without a model" in done.stdout
    assert "The model was not measured" in done.stderr


def test_our_own_filings_are_no_right_answers(vault, cli):
    drop(vault, {"a.md": ON_TOPIC["garden"]})
    run(vault)
    shown = cli("eval").stdout
    assert "nothing to measure" in shown
    assert "1 note that vaultpipe filed itself" in shown


def test_a_hidden_note_is_judged_without_itself_and_one_with_a_copy_not_at_all(history, catalog):
    odd = "Octopuses have three hearts."
    write(
        history.root,
        {
            "Projects/garden/odd.md": odd,
            "Projects/garden/a.md": "Twin",
            "Projects/garden/b.md": "Twin",
            "Ideas/i.md": "Learn chess.",
        },
    )
    catalog.refresh()
    trials = {
        note.path: note for note in evaluate.hide(history.folders, learned_router(catalog), placed_by_hand(catalog))
    }
    assert "Projects/garden/a.md" not in trials
    assert not trials["Projects/garden/odd.md"].opinion.sure
    assert trials["Ideas/i.md"].place == "Ideas"


def test_review_is_neither_right_nor_wrong_and_a_filed_stray_is_wrong():
    cases = [
        ("Projects/a", "Projects/a"),
        ("Projects/a", None),
        ("Projects/a", "Ideas"),
        ("Ideas", "Resources"),
        ("Ideas", "Projects/a"),
    ]
    examined = [(evaluate.Hidden("", place, Opinion([])), Reading("", "", "", said or "")) for place, said in cases]
    score = evaluate.score_model(Folders(), examined)
    assert score[:5] == (5, 1, 2, 0.333, 0.333)
    assert score.confused == [("Ideas", "Projects/a", 1), ("Projects/a", "Ideas", 1)]
