from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.memory.written_tasks import Deadline, deadline_in


@pytest.mark.parametrize(
    "line",
    [
        "Ship by 2027-03-15",
        "Ship (due: 2027/3/15) to staging",
        "Ship 📅 2027-03-15 ➕ 2027-01-01",
        "Ship [due:: 2027-03-15]",
        "Ship **deadline** 15 March 2027.",
        "Ship before Monday, March 15th, 2027 if we can",
        "Ship by the 15th of Mar. 2027",
        "Ship due 15-MAR-2027",
        "Ship by 15/03/2027",
        "Ship by 3/15/2027",
        "Ship by 2027-03-15T17:00",
        "Ship by 2027‑03‑15",
        "Abgabe bis zum 15.03.2027",
        "Abgabe bis 15. März 2027",
        "Entregar antes del 15 de marzo de 2027",
        "15 Mart 2027'ye kadar bitir",
        "在２０２７年3月15日前发布",
        "Started 2027-01-02, due 2027-03-15",
    ],
)
def test_spellings_of_one_deadline(line):
    assert deadline_in(line, planned=False) == Deadline(date(2027, 3, 15))


@pytest.mark.parametrize("line", ["Launch on 2027-03-15", "2027-03-15: launch", "Launch (15 March 2027)"])
def test_a_bare_date_counts_only_in_planned_work(line):
    assert deadline_in(line, planned=True).day == date(2027, 3, 15)
    assert deadline_in(line, planned=False) == Deadline()


@pytest.mark.parametrize(
    "line",
    [
        "Ship by Friday",
        "Ship by March 15",
        "Ship in March 2027",
        "Waiting since 2027-03-15",
        "Chase the mail sent on 2027-03-15",
        "Write up the 2027-03-15 meeting",
        "Read 2027-03-15-notes.md",
        "Read https://example.org/2027/03/15",
        "Upgrade to v2027.3.15",
    ],
)
def test_no_deadline_is_made_up(line):
    assert deadline_in(line, planned=True) == Deadline()


@pytest.mark.parametrize("written", ["03/04/2027", "2027-02-30", "2027-01-05 or by 2027-02-05"])
def test_a_doubtful_date_is_named(written):
    found = deadline_in(f"Ship by {written}", planned=True)
    assert found.day is None
    assert written[:10] in found.doubt


@given(
    st.dates(date(2000, 1, 1), date(2099, 12, 31)),
    st.sampled_from(["%Y-%m-%d", "%d %B %Y", "%b %d, %Y", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"]),
)
def test_a_date_is_read_right_or_doubted(day, spelling):
    found = deadline_in(f"due {day:{spelling}}", planned=False)
    assert found.day == day or (found.day is None and day.day <= 12 and spelling[2] in "/.")


def test_a_planned_date_may_end_a_phrase_in_the_middle_of_the_line():
    assert str(deadline_in("Ship on 2027-03-02 to production", planned=True).day) == "2027-03-02"
    assert deadline_in("Check what was sent on 2027-03-02 to Kim", planned=True).day is None
