import pytest

from pipeline.route.decide import Reading, decide
from pipeline.route.learned.examples import Opinion
from pipeline.vault.layout import Folders

A, B, C, REVIEW = "Projects/a", "Projects/b", "Projects/c", "Inbox/_needs_review"


def opinion(sure=False, close_second=False, thin=()):
    ranked = [("a", 0.6), ("b", 0.3), ("c", 0.1)]
    return Opinion(ranked=ranked, sure=sure, close_second=close_second, thin=frozenset(thin), similar=[])


@pytest.mark.parametrize(
    ("reading", "learned", "place", "offered"),
    [
        (Reading(A), opinion(), A, []),
        (Reading(B), opinion(close_second=True), B, []),
        (Reading(C), opinion(thin="c"), C, []),
        (Reading(C), opinion(thin="c", sure=True), REVIEW, [C, A, B]),
        (Reading(B), opinion(), REVIEW, [B, A, C]),
        (Reading("Ideas"), opinion(), "Ideas", []),
        (Reading("Inbox/_tasks"), opinion(sure=True), REVIEW, [A, "Inbox/_tasks", B]),
        (Reading(None), opinion(sure=True), REVIEW, [A, B, C]),
        (Reading(None, fault="prose"), opinion(sure=True), REVIEW, [A, B, C]),
        (Reading(None), opinion(), REVIEW, [A, B, C]),
        (None, opinion(sure=True), A, []),
        (None, opinion(), REVIEW, [A, B, C]),
    ],
)
def test_the_decision_table(reading, learned, place, offered):
    decision = decide(Folders(), learned, reading)
    assert (decision.place, list(decision.candidates)) == (place, offered)
    assert decision.reason


def test_a_note_never_returns_to_where_it_was_taken_from():
    decision = decide(Folders(), opinion(sure=True), Reading(A), taken_from=[A])
    assert (decision.place, decision.candidates) == (REVIEW, [B, C])
