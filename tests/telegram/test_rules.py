"""The pure parts: splitting, quiet hours, alerts and replies."""

from datetime import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.telegram.delivery import split_message
from pipeline.telegram.notify import is_quiet, parse_quiet_hours
from pipeline.telegram.outbox import Outbox, review_alerts
from pipeline.telegram.receive import parse_reply
from pipeline.telegram.setup import token_in
from pipeline.vault.errors import VaultError
from pipeline.vault.layout import Folders
from tests.servers.telegram import TOKEN

PROJECTS = ["garden", "2027 trip", "Bike-Shop"]


@given(st.text(st.sampled_from("ab \n🙂会\u200d\u0301"), max_size=200), st.integers(2, 30))
def test_pieces_fit_and_lose_nothing(text, limit):
    pieces = split_message(text, limit)
    assert all(piece.strip() and len(piece.encode("utf-16-le")) <= 2 * limit for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())


def test_cuts_fall_between_paragraphs_and_never_inside_an_emoji():
    assert split_message("first part one\n\ntwo words more", 22) == ["first part one", "two words more"]
    family = "👩\u200d👩\u200d👧"
    assert split_message(family * 5, 20) == [family * 2, family * 2, family]


@pytest.mark.parametrize("typed", ["22:00-07:00", "22-7", "22.00 – 07.00", "10pm to 7 AM", "2200-0700", "22h-7h"])
def test_quiet_hours_as_people_write_them(typed):
    assert [is_quiet(typed, time(hour)) for hour in (21, 22, 0, 6, 7)] == [False, True, True, True, False]


def test_quiet_hours_within_a_day_and_at_midnight():
    assert [is_quiet("13:30-24:00", time(hour)) for hour in (0, 13, 14, 23)] == [False, False, True, True]
    assert parse_quiet_hours("12am-12pm") == (time(0), time(12))


@pytest.mark.parametrize("typed", ["night", "22", "25-7", "22:60-7", "7-7", "10-7am", "13pm-7am"])
def test_doubtful_quiet_hours_are_refused(typed):
    with pytest.raises(VaultError, match="quiet_hours"):
        parse_quiet_hours(typed)


def told(ticks):
    outbox, kinds = Outbox(0), []
    for stuck in ticks:
        review_alerts(outbox, {"model": "down"} if stuck else {}, complete=True)
        kinds += [item.kind for item in outbox.queue]
        outbox.queue.clear()
    return kinds


@pytest.mark.parametrize(("period", "most"), [(1, 2), (2, 2), (3, 4), (9, 6), (20, 6)])
def test_a_flapping_problem_falls_silent(period, most):
    assert len(told(([True] * period + [False] * period) * 200)) == most


def test_a_problem_is_new_again_after_a_calm_day():
    assert told([True, *[False] * 144, True]) == ["alert", "recovery", "alert"]


@given(st.lists(st.booleans(), max_size=200), st.booleans())
def test_news_alternates_and_ends_up_true(ticks, final):
    kinds = told([*ticks, *[final] * 27])
    assert kinds == (["alert", "recovery"] * len(kinds))[: len(kinds)]
    assert len(kinds) % 2 == final


@pytest.mark.parametrize(
    ("text", "count", "expected"),
    [
        ("Garden.\n", 1, {0: "Projects/garden"}),
        ("bike shop", 1, {0: "Projects/Bike-Shop"}),
        ("2027 trip", 1, {0: "Projects/2027 trip"}),
        ("2 2027 trip", 2, {1: "Projects/2027 trip"}),
        ("1. garden\n2, 3: ideas", 3, {0: "Projects/garden", 1: "Ideas", 2: "Ideas"}),
        ("All tasks", 2, {0: "Inbox/_tasks", 1: "Inbox/_tasks"}),
        ("garden", 2, None),
        ("3 garden", 2, None),
        ("0 garden", 2, None),
        ("1 garden\n2 nowhere", 2, None),
        ("../../etc", 1, None),
        ("not garden", 1, None),
    ],
)
def test_replies(text, count, expected):
    assert parse_reply(Folders(), text, count, PROJECTS) == expected


@given(st.lists(st.sampled_from([*"0123 ,.\n;/²", "all", "garden", "ideas"])).map("".join), st.integers(1, 4))
def test_a_reply_names_only_listed_notes_and_existing_places(text, count):
    choices = parse_reply(Folders(), text, count, PROJECTS) or {}
    assert set(choices) <= set(range(count)) and set(choices.values()) <= {"Projects/garden", "Ideas"}


@pytest.mark.parametrize(
    "form", ["{}\r\n", "\ufeff{}", 'TELEGRAM_BOT_TOKEN="{}"', "Use this token:\n{}\nKeep it", "bot{}"]
)
def test_a_token_as_it_gets_pasted(form):
    assert token_in(form.format(TOKEN)) == TOKEN
