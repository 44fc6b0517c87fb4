"""The learned router, with the real embedding model."""

from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.filing_cases import NEW_VAULTS, Tally, from_corpus, from_stream, lone_project, new_vault
from benchmarks.filing_router import NEW_VAULT_SEEDS, judge, live_through
from pipeline.route.learned import features, lessons
from pipeline.route.learned.calibration import least_chance
from pipeline.route.learned.examples import CORRECTED, FOUND, GUESSED, NO_PROJECT, Candidate, Example, Project, key_of
from pipeline.route.learned.router import LearnedRouter
from pipeline.route.learned.space import Space
from pipeline.text.frontmatter import Note
from pipeline.vault.cache import Cache

KNOWN = NEW_VAULTS["develop"]["projects"] | NEW_VAULTS["check"]["projects"]
RECIPES = [
    "Sourdough bread: feed the starter, mix flour, water and salt, and bake the loaf in a hot oven.",
    "Pizza dough needs flour, yeast, water and a slow rise before it is baked on a stone.",
    "For soft bread rolls, knead the dough with milk and butter, let it rise and bake for twenty minutes.",
]


@pytest.fixture(scope="module")
def cache():
    with closing(Cache(None)) as shared_cache:
        yield shared_cache


def projects(*names):
    return [Project(name, KNOWN[name]["state"]) for name in names]


def example(project, text, weight=FOUND, name="note.md"):
    return Example(key_of(name, Note(text).digest), f"Projects/{project}/{name}", project, weight, lambda: text)


def examples(project, count=8):
    return [example(project, text, name=f"{n}.md") for n, text in enumerate(KNOWN[project]["notes"][:count])]


def filed_in(router, text, name="drop.md"):
    (opinion,) = router.judge([Candidate(name, text)])
    return opinion.ranked[0][0] if opinion.sure else None


def total(tallies):
    return Tally(*map(sum, zip(*tallies, strict=True)))


@pytest.mark.parametrize("first_notes", [[0], [0, 0, 1, 3, 6]])
@pytest.mark.usefixtures("real_embedder")
def test_a_new_vault_files_four_in_five_notes_and_few_strays(cache, first_notes):
    result = total(judge(new_vault("check", seed, first_notes), cache) for seed in NEW_VAULT_SEEDS)
    assert result.right / result.belonging >= 0.8
    assert result.right / (result.right + result.wrong) >= 0.95
    assert result.strays_filed / result.strays <= 0.17


@pytest.mark.parametrize("language", ["german", "spanish", "japanese"])
@pytest.mark.usefixtures("real_embedder")
def test_a_new_vault_in_another_language_goes_by_words(cache, language):
    result = total(judge(new_vault(language, seed, [0]), cache) for seed in range(6))
    assert result.right / result.belonging >= 0.75
    assert result.right / (result.right + result.wrong) >= 0.92


@pytest.mark.parametrize(("examples_each", "precision"), [(None, 0.93), (3, 0.88)])
@pytest.mark.usefixtures("real_embedder")
def test_a_real_vault_is_filed_precisely(shared, cache, examples_each, precision):
    result = judge(from_corpus(shared / "routing/oldwinter-garden.jsonl", 0, examples_each), cache)
    assert result.right / (result.right + result.wrong) >= precision
    assert result.right / result.belonging >= (0.15 if examples_each else 0.6)


@pytest.mark.parametrize("count", [0, 2, 8])
@pytest.mark.parametrize("names", [["billing-api"], ["billing-api", "mobile-app"]])
def test_a_recipe_is_not_filed_among_software(cache, names, count):
    router = LearnedRouter(projects(*names), [each for name in names for each in examples(name, count)], cache)
    assert [filed_in(router, text) for text in [*RECIPES, "ok", "", "...", "call Bob"]] == [None] * 7
    assert filed_in(router, "Stripe refunds should show up on the customer's next invoice.") == "billing-api"


def test_front_matter_alone_is_never_sure(cache):
    router = LearnedRouter(projects("garden"), [], cache)
    stub = "---\ntopics: [vegetables, raised beds, seeds, irrigation]\n---\n"
    assert (filed_in(router, stub), filed_in(router, stub + "Sow the beans.")) == (None, "garden")


def test_a_new_project_gets_its_notes_beside_an_old_one(cache):
    router = LearnedRouter(projects("garden", "guitar"), examples("garden"), cache)
    (opinion,) = router.judge([Candidate("a.md", "Practise the new jazz chords on the guitar.")])
    assert (opinion.ranked[0][0], opinion.sure) == ("guitar", True)


def test_a_correction_counts_for_more_than_a_guess(cache):
    moved = "Budget for the tomato seeds and the compost: keep the garden centre receipts."
    similar = Candidate("b.md", "Keep the garden centre receipts for the seeds and compost budget.")

    def opinion(*moves):
        return LearnedRouter(projects("garden", "taxes"), [*examples("garden", 4), *moves], cache).judge([similar])[0]

    guessed, corrected = (opinion(example("taxes", moved, weight)) for weight in (GUESSED, CORRECTED))
    assert opinion().ranked[0][0] == "garden"
    assert dict(guessed.ranked)["taxes"] < dict(corrected.ranked)["taxes"]
    assert (corrected.ranked[0][0], corrected.sure) == ("taxes", True)
    assert corrected.similar[0] == "Projects/taxes/note.md"


def test_opinions_depend_on_neither_the_cache_nor_the_order_nor_the_batch(tmp_path):
    known, filed = projects("garden", "marathon"), examples("garden", 3) + examples("marathon", 3)
    drops = [Candidate("a.md", text) for text in [*KNOWN["garden"]["notes"][5:], RECIPES[0]]]
    expected = LearnedRouter(known, filed, Cache(None)).judge(drops)
    with closing(Cache(tmp_path)) as cache:
        assert LearnedRouter(known[::-1], filed[::-1], cache).judge(drops) == expected
        warm = LearnedRouter(known, [each._replace(read=None) for each in filed], cache)
        assert [warm.judge([drop])[0] for drop in drops] == expected
    assert all(sum(chance for _, chance in opinion.ranked) <= 1.001 for opinion in expected)


def test_a_note_that_could_not_be_read_is_not_remembered_as_empty(tmp_path):
    filed = example("bread", RECIPES[0])
    with closing(Cache(tmp_path)) as cache:
        lessons.cached_features([filed._replace(read=str)], cache)
        (read,) = lessons.cached_features([filed], cache)
    assert len(features.words_in(read.terms)) > 5


def test_without_the_embedding_model_it_goes_by_words_and_says_so(monkeypatch):
    monkeypatch.setattr("pipeline.services.embeddings.load_embedder", lambda download: None)
    router = LearnedRouter(projects("billing-api", "garden"), [], Cache(None))
    assert "by their words alone" in router.notice
    assert filed_in(router, "Bought a shirt with a blue stripe.") is None
    assert filed_in(router, "Stripe webhooks for subscription invoices arrive twice.") == "billing-api"
    assert filed_in(router, RECIPES[0]) is None


@pytest.mark.usefixtures("real_embedder")
def test_without_projects_there_is_no_opinion_but_there_are_groups(cache):
    router = LearnedRouter([], [], cache)
    assert router.judge([Candidate("a.md", "Text")])[0].ranked == []
    waiting = [RECIPES[0], *NEW_VAULTS["develop"]["unrelated"][1:7], *RECIPES[1:]]
    assert router.groups([Candidate("", text) for text in waiting]) == [[0, 7, 8]]
    assert router.groups([Candidate("", text) for text in RECIPES[:2]]) == []


def test_a_large_vault_is_sampled_evenly_with_corrections_first():
    sizes = {"large": 3000, "other": 900, "small": 5}
    filed = [example(name, f"{name} {n}") for name, size in sizes.items() for n in range(size)]
    correction = example("large", "moved by hand", CORRECTED)
    chosen = lessons.choose([Project(name) for name in sizes], [*filed, correction])
    assert [sum(each.project == name for each in chosen) for name in sizes] == [447, 447, 5]
    assert correction in chosen


def test_a_huge_note_is_read_from_its_whole_length_within_a_bound():
    excerpt = features.excerpt_of("First. " + "filler " * 700_000 + "Last.")
    assert len(excerpt) < 7000
    assert excerpt.startswith("First.") and excerpt.endswith("Last.")


def test_bookkeeping_comments_and_line_ends_are_not_evidence():
    marked = "---\r\nvp_id: abc\r\ndate: 2027-01-02\r\n---\r\nOne.\r\nTwo.<!-- garden -->\r\n"
    assert features.excerpt_of(marked) == features.excerpt_of("One.\nTwo.")
    assert features.name_words("2027-01-02-0930-seed_order.MD") == "seed order"


def test_formulas_and_what_only_looks_like_a_comment_are_evidence():
    excerpt = features.excerpt_of("$$\\int x$$ %%hidden%%\n\n```html\n<!-- shown -->\n```\n")
    assert "\\int x" in excerpt and "shown" in excerpt and "hidden" not in excerpt


@given(st.lists(st.tuples(st.text(max_size=20), st.text(st.characters(), max_size=200)), min_size=1, max_size=12))
def test_similarities_are_cosines_for_any_text(notes):
    documents = features.documents_of([features.features_of(*note) for note in notes], None)
    matrix = Space(documents).among_known()
    assert np.allclose(matrix, matrix.T, atol=1e-5)
    assert np.linalg.eigvalsh(matrix).min() > -1e-4


def test_names_are_those_of_one_project_in_any_case_and_script(cache):
    notes = {
        "contracts": ["wendell likes the csv", "ask wendell about the invoice", "wendell, again", "Call with Priya"],
        "tax": ["森田先生に通帳を送る", "森田先生から電話", "the invoice is late", "one more invoice, for Okafor"],
    }
    filed = [example(name, text, name=f"{n}.md") for name, texts in notes.items() for n, text in enumerate(texts)]
    known = [Project("contracts", "## Focus\n\nA pilot at Northloom.", "Projects/contracts/STATE.md"), Project("tax")]
    router = LearnedRouter(known, filed, cache)
    assert router.names() == {"contracts": ["wendell", "Northloom", "Priya"], "tax": ["Okafor", "森田先生"]}
    private = {"Projects/contracts/STATE.md", "Projects/tax/3.md"}
    assert router.names(private) == {"contracts": ["wendell", "Priya"], "tax": ["森田先生"]}


def chance_of(router, project, text):
    return dict(router.judge([Candidate("drop.md", text)])[0].ranked)[project]


@pytest.mark.usefixtures("real_embedder")
def test_a_name_that_belongs_to_one_project_decides_however_it_is_typed(cache):
    known, filed = projects("garden", "taxes", "marathon"), examples("garden", 3) + examples("taxes", 3)
    about = ["Spoke to Wendell at noon.", "wendell is away until June", "Lunch with Wendell went well."]
    own = [example("taxes", text, name=f"w{n}.md") for n, text in enumerate(about)]
    common = [each._replace(project=project.name) for each, project in zip(own, known, strict=True)]
    assert filed_in(LearnedRouter(known, filed + own, cache), "wendell wants it signed and sent back") == "taxes"
    assert (
        chance_of(LearnedRouter(known, filed + common, cache), "taxes", "wendell wants it signed and sent back") < 0.75
    )
    assert filed_in(LearnedRouter(known, filed + own, cache), "ingrid wants it signed and sent back") is None


@pytest.mark.parametrize("count", [2, 8])
@pytest.mark.parametrize(("language", "name"), [("german", "Garten"), ("spanish", "Tesis"), ("japanese", "論文")])
@pytest.mark.usefixtures("real_embedder")
def test_a_language_is_not_a_topic(cache, language, name, count):
    foreign = NEW_VAULTS[language]["projects"][name]
    filed = [example(name, text, name=f"{n}.md") for n, text in enumerate(foreign["notes"][:count])]
    known = [*projects("billing-api", "guitar"), Project(name, foreign["state"])]
    router = LearnedRouter(known, [*examples("billing-api"), *examples("guitar"), *filed], cache)
    assert {filed_in(router, text) for text in NEW_VAULTS[language]["unrelated"]} == {None}


@pytest.mark.parametrize("count", [0, 2, 5])
@pytest.mark.usefixtures("real_embedder")
def test_the_only_project_gets_its_notes_and_not_the_strays(cache, count):
    result = total(judge(lone_project("check", name, count), cache) for name in NEW_VAULTS["check"]["projects"])
    assert result.strays_filed / result.strays <= 0.06
    assert result.right / result.belonging >= 0.8


@pytest.mark.usefixtures("real_embedder")
def test_a_note_that_was_moved_out_of_the_projects_keeps_its_like_out(cache):
    known, filed = projects("garden", "guitar"), examples("garden") + examples("guitar")
    moved = example(NO_PROJECT, "Roast vegetables: tomatoes, courgettes and beans with oil and salt.", CORRECTED)
    like = "Roast the tomatoes and courgettes with oil, salt and beans."
    before, after = (LearnedRouter(known, each, cache) for each in (filed, [*filed, moved]))
    assert chance_of(after, "garden", like) < chance_of(before, "garden", like) / 2


@pytest.mark.parametrize("count", [0, 4])
@pytest.mark.parametrize("moved_to", ["garden", "taxes", NO_PROJECT])
@pytest.mark.usefixtures("real_embedder")
def test_a_correction_leaves_plain_cases_as_sure(cache, count, moved_to):
    names = ("garden", "taxes", "guitar")
    filed = [each for name in names for each in examples(name, count)]
    moved = example(moved_to, "Ask the neighbour whether Thursday suits him.", CORRECTED)
    before, after = (LearnedRouter(projects(*names), each, cache) for each in (filed, [*filed, moved]))
    plain = [
        (name, text) for name in names for text in KNOWN[name]["notes"][4:] if chance_of(before, name, text) > 0.85
    ]
    assert len(plain) >= 6
    for name, text in plain:
        assert filed_in(after, text) == name
        assert chance_of(after, name, text) > chance_of(before, name, text) - 0.03


@pytest.mark.usefixtures("real_embedder")
def test_a_held_out_note_is_judged_as_if_neither_it_nor_its_copy_were_there(cache):
    known, filed = projects("garden", "guitar"), examples("garden") + examples("guitar")
    text = "Practise the new jazz chords on the guitar with a metronome."
    misplaced = [example("garden", text, name=name) for name in ("20.md", "21.md")]
    router = LearnedRouter(known, filed + misplaced, cache)
    (hidden,) = router.held_out([misplaced[0].path])
    assert hidden.ranked[0][0] == "guitar"
    assert router.judge([Candidate("20.md", text)])[0].ranked[0][0] == "garden"
    assert not {each.path for each in misplaced} & set(hidden.similar)


@pytest.mark.usefixtures("real_embedder")
def test_only_what_a_person_placed_is_measured(cache):
    guessed = [each._replace(weight=GUESSED) for each in examples("guitar")]
    measured = LearnedRouter(projects("garden", "guitar"), examples("garden") + guessed, cache).measured
    assert measured.notes == 8
    assert 5 <= measured.right == measured.filed <= 8


@pytest.mark.usefixtures("real_embedder")
def test_a_vault_whose_folders_belie_their_subjects_is_trusted_less(cache):
    names = ("garden", "guitar", "taxes")
    tidy = [each for name in names for each in examples(name, 6)]
    muddled = [each._replace(project=names[n % 3]) for n, each in enumerate(tidy)]
    drops = [text for name in names for text in KNOWN[name]["notes"][6:]]

    def sure(filed, precision=0.95):
        router = LearnedRouter(projects(*names), filed, cache, precision)
        return sum(filed_in(router, text) is not None for text in drops)

    assert sure(tidy) >= 4
    assert sure(muddled) <= 1
    assert sure(tidy, 1) < sure(tidy) <= sure(tidy, 0.8)


@pytest.mark.parametrize("corrects", [1, 0.5])
@pytest.mark.usefixtures("real_embedder")
def test_a_personal_inbox_is_filed_precisely(shared, cache, corrects):
    result = live_through(from_stream(shared / "streams/designer.jsonl"), cache, corrects)
    assert result.right / (result.right + result.wrong) >= 0.93
    assert result.right / result.belonging >= 0.35


@given(st.lists(st.floats(0, 1)), st.floats(0.5, 1))
def test_what_is_filed_meets_the_precision_on_average(chances, precision):
    least = least_chance(chances, precision)
    filed = [chance for chance in chances if chance >= least]
    assert 0.5 <= least <= precision
    assert sum(filed) >= precision * len(filed) - 1e-9


def test_sure_notes_make_room_for_less_sure_ones_down_to_a_floor():
    assert least_chance([], 0.95) == 0.95
    assert least_chance([0.99, 0.99, 0.9, 0.9, 0.9], 0.95) == 0.95
    assert least_chance([0.99] * 5 + [0.9, 0.85, 0.7], 0.95) == 0.85
    assert least_chance([1.0] * 100 + [0.8, 0.7], 0.95) == 0.8
