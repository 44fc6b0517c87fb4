"""Search by meaning, with the real model."""

import time

import pytest

from pipeline.search.finder import Finder
from pipeline.search.index import index_step, reindex
from pipeline.search.query import Filters
from pipeline.search.rank import Contender, rank
from pipeline.search.store import Indexed
from pipeline.services import embeddings
from pipeline.vault.tick import Tick

NOTES = {
    "car": "The mechanic replaced the brake pads and changed the oil of the automobile.",
    "bread": "Knead the dough, let it rise overnight and bake it in a hot oven.",
    "bug": "A quick fix for the login page: clear the stale cookie.",
}


@pytest.fixture
def embedded(real_embedder, monkeypatch):
    """The texts that reach the model."""
    texts, embed = [], embeddings.Embedder.embed
    monkeypatch.setattr(embeddings, "load_embedder", lambda download: real_embedder)
    monkeypatch.setattr(embeddings.Embedder, "embed", lambda self, new: texts.extend(new) or embed(self, new))
    return texts


@pytest.fixture
def notes(vault, catalog, write):
    for file in vault.root.rglob("*.md"):
        file.unlink()
    for number, text in enumerate(NOTES.values()):
        write(f"Ideas/{number}.md", text)
    catalog.refresh()


def found(finder, question):
    return [hit.passage for hit in finder.search(question, Filters())]


def test_other_words_for_the_same_thing_are_found(vault, catalog, tick, notes, embedded, write):
    assert reindex(catalog, tick).without_vectors == 0
    with Finder(vault) as finder:
        assert found(finder, "car repair") == [NOTES["car"]]
        assert found(finder, "quick car repair garage")[0] == NOTES["car"]
        assert found(finder, "parliamentary elections") == []
        write("Ideas/new.md", "The physician prescribed antibiotics.")
        assert found(finder, "doctor medicine") == ["The physician prescribed antibiotics."]


def test_only_scheduled_ticks_with_time_left_compute_vectors(vault, catalog, notes, embedded):
    index_step(catalog, Tick(manual=True))
    index_step(catalog, Tick(manual=False, deadline=time.monotonic()))
    assert embedded == []
    for _ in range(2):
        index_step(catalog, Tick(manual=False))
        assert len(embedded) == len(NOTES)


def test_an_edit_or_a_move_embeds_only_what_is_new(vault, catalog, tick, notes, embedded, write):
    text = "# Log\n\n" + "".join(f"## Day {day}\n\n{'We sailed on. ' * 20}\n\n" for day in range(4))
    write("Ideas/log.md", text)
    catalog.refresh()
    reindex(catalog, tick)
    embedded.clear()
    (vault / "Ideas/log.md").unlink()
    write("Resources/log.md", f"{text}## Land\n")
    catalog.refresh()
    assert reindex(catalog, tick).without_vectors == 0
    assert embedded == ["Log ## Land"]


def test_another_models_vectors_are_replaced(vault, catalog, tick, notes, embedded, real_embedder, monkeypatch):
    reindex(catalog, tick)
    monkeypatch.setattr(real_embedder, "name", "another")
    with Finder(vault) as finder:
        assert found(finder, "dough") == [NOTES["bread"]]
        assert finder.without_vectors() == len(NOTES)


def test_a_search_works_without_the_model_and_never_downloads_it(vault, notes, monkeypatch):
    asked = []
    monkeypatch.setattr(embeddings, "load_embedder", lambda download: asked.append(download))
    with Finder(vault) as finder:
        assert found(finder, "dough") == [NOTES["bread"]]
    assert asked == [False]


def test_a_note_without_vectors_keeps_the_place_its_words_earn():
    scores = {"a": (10, None), "b": (9, 0.1), "c": (8, None), "d": (7, 0.9), "e": (0, 0.4)}
    candidates = [
        Contender(Indexed(0, path, "", "", ""), "note", words, None, nearness)
        for path, (words, nearness) in scores.items()
    ]
    assert [one.note.path for one in rank(candidates, in_english=True, coverage=1)] == list("adcbe")
