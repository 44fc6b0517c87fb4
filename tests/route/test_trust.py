"""Weighing a model's word against the router's, by how the model has done."""

import random

import pytest

from pipeline.route.decide import decide, with_chances
from pipeline.route.learned.examples import Opinion
from pipeline.route.trials import Trial
from pipeline.route.trust import Trust
from pipeline.vault.layout import Folders
from pipeline.vault.records import Reading

FOLDERS, NAMES = Folders(), "abcde"
A, B, C, REVIEW = "Projects/a", "Projects/b", "Projects/c", "Inbox/_needs_review"


def opinion(best="a", chance=0.5):
    others = [(name, (1 - chance) / 5) for name in NAMES if name != best]
    return Opinion([(best, chance), *others], sure=chance >= 0.9)


def reading(place, view, confidence="sure", **more):
    return with_chances(FOLDERS, Reading("", "", "m", place, confidence, **more), view)


def notes(count, answer, seed=0):
    """Each with its true place. The router is right as often as it says."""
    luck = random.Random(seed)
    for _ in range(count):
        true, chance = luck.choice(NAMES), luck.uniform(0.3, 0.97)
        view = opinion(true if luck.random() < chance else luck.choice(NAMES.replace(true, "")), chance)
        yield f"Projects/{true}", view, reading(f"Projects/{answer(true, view, luck)}", view)


def right(share):
    return lambda true, _, luck: true if luck.random() < share else luck.choice(NAMES.replace(true, ""))


def trust_after(count, answer, precision=0.95):
    return Trust([Trial(said, true) for true, _, said in notes(count, answer)], len(NAMES), precision)


def decided(trust, place, view, confidence="sure", taken_from=(), **more):
    return decide(FOLDERS, view, trust.weigh(reading(place, view, confidence, **more)), taken_from)


MODELS = {
    "always right": right(1),
    "wrong three times in ten": right(0.7),
    "random": right(0.2),
    "one project for everything": lambda *_: "a",
    "misled as the router is": lambda _, view, __: view.ranked[0][0],
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("corrected", [1, 0.5])
def test_the_precision_holds_behind_any_model_even_if_half_the_misfiles_stay(model, corrected):
    trials, outcomes, luck, stream = [], [], random.Random(1), list(notes(1000, MODELS[model], seed=2))
    for start in range(0, len(stream), 50):
        batch = stream[start : start + 50]
        trust = Trust([*trials[-100:], *(Trial(said) for _, _, said in batch)], len(NAMES), 0.95)
        for true, view, said in batch:
            place = decide(FOLDERS, view, trust.weigh(said)).place
            is_moved = place == REVIEW or (place != true and luck.random() < corrected)
            trials.append(Trial(said, true) if is_moved else Trial(said, left_in=place))
            outcomes += [place == true] * (place != REVIEW)
    assert sum(outcomes) / len(outcomes) >= 0.9
    assert len(outcomes) >= {"always right": 950, "wrong three times in ten": 400}.get(model, 50)


def test_an_untried_model_files_only_with_the_routers_support():
    trust = Trust([], len(NAMES), 0.95)
    assert decided(trust, A, opinion("a", 0.7)).place == A
    doubt = decided(trust, B, opinion("a", 0.7))
    assert (doubt.place, set(doubt.candidates[:2])) == (REVIEW, {A, B})


def test_a_proven_model_outweighs_the_router_and_a_useless_one_vetoes_nothing():
    assert decided(trust_after(40, right(1)), B, opinion("a", 0.9))[:2] == (B, "model")
    assert decided(trust_after(40, right(0.2)), B, opinion("a", 0.9))[:2] == (A, "learned")


def test_a_guess_counts_for_less_than_a_sure_answer():
    assert decided(trust_after(40, right(1)), B, opinion("a", 0.6), "guess").place == REVIEW


def test_a_higher_precision_files_less():
    def filed(precision):
        trust = trust_after(60, right(0.8), precision)
        return sum(decide(FOLDERS, view, trust.weigh(said)).place != REVIEW for _, view, said in notes(60, right(0.8)))

    assert filed(0.8) > filed(0.95) > filed(0.995)


def test_the_model_cannot_rule_out_a_project_that_it_was_not_shown():
    trust = trust_after(40, right(1))
    assert decided(trust, "Ideas", opinion("a", 0.7)).place == "Ideas"
    assert decided(trust, "Ideas", opinion("a", 0.7), unseen=[A]).place == REVIEW


def test_a_note_never_returns_to_where_it_was_taken_from():
    decision = decided(trust_after(40, right(1)), A, opinion("a", 0.95), taken_from=[A])
    assert (decision.place, decision.candidates[:2]) == (REVIEW, [B, C])
