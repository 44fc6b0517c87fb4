from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.text.deadlines import Deadline, deadline_in, deadline_of

WEDNESDAY = date(2026, 10, 14)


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
    assert deadline_in(line, planned=False).day == date(2027, 3, 15)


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


CUED = """\
01-05 | by 5 January
09-28 | by Sept 28
10-14 | by EOD
10-15 | by tomorrow morning | bis morgen | bis zum 15. einreichen | para mañana
10-15 | 明天前
10-16 | by Friday | by EOD Friday | by 5pm Friday | by Friday 5pm
10-16 | by Fri 16 Oct | by end of week | bis Fr. | avant vendredi
10-16 | antes del viernes | entro venerdì | até sexta | até sexta-feira enviar
10-16 | até sexta enviar | uiterlijk vrijdag | senast fredag | do piątku
10-16 | до пятницы | cumaya kadar | 金曜までに送る | 周五前交
10-16 | 금요일까지
10-17 | cumartesiye kadar
10-19 | bis Montag | к понедельнику | pazartesiye kadar | 다음 주 월요일까지
10-20 | by next Tuesday | by 10/20 | bis zum 20.10. | avant mardi prochain
10-20 | antes del 20 de octubre | entro il 20 ottobre | até dia 20 | do 20 października
10-20 | до 20 октября | 20 Ekim'e kadar | 10月20日までに | 10/20までに
10-20 | 10月20号前 | 10월 20일까지
10-21 | by Wednesday | due on the 21st, return | by the twenty first and then | d'ici le 21
10-21 | do środy | 来週水曜までに | 下周三之前
10-23 | by Friday next week | by next week Friday | by end of next week | bis Freitag nächster Woche
10-23 | 来週の金曜日までに
10-30 | by oct 30
10-31 | by end of the month | bis Ende Oktober | bis Ende des Monats | avant la fin du mois
10-31 | antes de fin de mes | до конца месяца | 月末までに | 今月末までに
10-31 | 月底前
11-01 | avant le 1er novembre
11-03 | before the 3rd | bis 3. November
11-13 | 13日までに
11-30 | by end of November
doubt | by next Friday | by Fri 17 Oct | by 3/4
none | bis die Lieferung kommt | by the 3rd attempt | by 20 percent | by next week
none | by May | written by Tom | by last Friday | by 5
none | by a second | do sat prep | do 3 things | 3天前
"""
PLANNED = """\
10-15 | call mum tomorrow | 明日直す | Anna morgen anrufen
10-16 | llamar el viernes | the day after tomorrow | übermorgen | pasado mañana
10-17 | in 3 days | within 3 days | dans 3 jours | через 3 дня
10-17 | 3日後
10-19 | drop it off monday
10-20 | on Tuesday email them
10-28 | pay in two weeks | in zwei Wochen zahlen
none | prep Monday standup | Monday's notes | book hotel for 15 Nov | order 6 gels
none | add 1/2 cup | read chapter 3. Then rest | sit in the sun | buy 2 mart bags
none | run every Monday | la segunda parte | fix the first one | Do the 2nd draft
none | update to v2.3. | rebook those fees in freee | 上个月的报告 | 7月の出金
none | do it right
"""


def cases(table, planned):
    return [(line, row[0], planned) for row in (row.split(" | ") for row in table.splitlines()) for line in row[1:]]


@pytest.mark.parametrize(("line", "meant", "planned"), cases(CUED, False) + cases(PLANNED, True))
def test_words_count_from_the_day_they_were_written(line, meant, planned):
    found = deadline_in(line, WEDNESDAY, planned=planned)
    assert (f"{found.day:%m-%d}" if found.day else "doubt" if found.doubt else "none") == meant
    assert found.words in line


@pytest.mark.parametrize(
    ("words", "in_english", "day"),
    [
        ("perjantaihin mennessä", "Friday", 16),
        ("ensi viikon tiistaina", "Tuesday next week", 20),
        ("venerdì della settimana che viene", "Friday next week", 23),
        ("bis Montag", "Tuesday", 19),
        ("bis Montag", "", 19),
        ("on 3/4", "3 April", None),
        ("bis 06.01.2027", "1 June 2027", 6),
        ("soon", "", None),
        ("nächste Woche", "next week", None),
        ("im November", "November", None),
    ],
)
def test_a_translation_helps_and_does_not_overrule(words, in_english, day):
    found = deadline_of(words, WEDNESDAY, in_english)
    assert (found.day and found.day.day, found.words) == (day, words)


DAYS = st.dates(date(2000, 1, 1), date(2090, 12, 31))
WEEKS = {
    "by {}": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    "bis {}": "Montag Dienstag Mittwoch Donnerstag Freitag Samstag Sonntag",
    "avant {}": "lundi mardi mercredi jeudi vendredi samedi dimanche",
    "antes del {}": "lunes martes miércoles jueves viernes sábado domingo",
    "до {}": "понедельника вторника среды четверга пятницы субботы воскресенья",
    "do {}": "poniedziałku wtorku środy czwartku piątku soboty niedzieli",
    "{}曜までに": "月 火 水 木 金 土 日",
    "周{}前": "一 二 三 四 五 六 日",
}


@given(DAYS, st.integers(1, 7), st.sampled_from(list(WEEKS)), st.sampled_from([str, str.upper, "**{}**".format]))
def test_a_weekday_is_the_next_of_its_name(written, ahead, frame, typed):
    meant = written + timedelta(days=ahead)
    words = frame.format(WEEKS[frame].split()[meant.weekday()])
    assert deadline_in(f"Xyz {typed(words)}.", written, planned=False).day == meant


@given(
    DAYS, st.integers(-50, 290), st.sampled_from(["by {0:%B} {1}", "by {1} {0:%b}", "bis {1}.{2}.", "{2}月{1}日までに"])
)
def test_a_day_and_month_get_the_nearest_year(written, ahead, frame):
    meant = written + timedelta(days=ahead)
    assert deadline_in(frame.format(meant, meant.day, meant.month), written, planned=False).day == meant


PIECES = [*CUED.split(), *PLANNED.split(), "0", "31st", "99/99", "31.2.", "in 99999999 days", "İ", "ﬁ", "\u0301", "\t"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8), st.dates(), st.booleans())
def test_any_text_gives_a_day_or_a_doubt_or_nothing(pieces, written, planned):
    found = deadline_in(" ".join(pieces), written, planned=planned)
    assert not (found.day and found.doubt) and bool(found.words) == bool(found.day or found.doubt)
