import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.text.words import FOREIGN_WORDS, is_english, is_latin, opening, searchable, stem, words_of


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Set max_retries to 3.", ["set", "max", "retries", "to", "3"]),
        ("Un CAFÉ — Straße", ["un", "cafe", "strasse"]),
        ("用Python写代码", ["用", "python", "写代", "代码"]),
        ("कल किताब पढ़ी।", ["कल", "किताब", "पढ़ी"]),
        ("… 🚀", []),
    ],
)
def test_words_in_any_script(text, words):
    assert words_of(text) == words


@given(st.text(st.sampled_from("aZé9_-+# 会議книга")))
def test_the_index_is_given_every_word_that_a_question_can_have(text):
    assert all(word in searchable(text).lower() for word in words_of(text))


def test_foreign_words_are_listed_as_they_are_split():
    assert set(words_of(" ".join(FOREIGN_WORDS))) == FOREIGN_WORDS


@pytest.mark.parametrize("forms", ["ship ships shipped shipping", "migrate migrated migration", "книга книги книгу"])
def test_inflections_share_a_stem(forms):
    assert len(set(map(stem, forms.split()))) == 1


def test_an_opening_joins_more_than_a_stem():
    assert opening("rechnung") == opening("rechnungen") and opening("дома") == opening("домом")
    assert stem("general") != stem("generate")
    assert stem("py312s") == "py312s"


@pytest.mark.parametrize(
    ("text", "shown", "presumed"),
    [
        ("When did we move the backups?", True, True),
        ("When did we visit Köln?", True, True),
        ("car repair", True, True),
        ("Stripe webhooks arrive twice", False, True),
        ("Was ist in Berlin passiert?", False, True),
        ("Toplanti ne zaman yapildi", False, True),
        ("会議", False, True),
        ("Der Vertrag ist mit der Post gekommen", False, False),
        ("明日の会議は十時からです", False, False),
    ],
)
def test_the_language_of_a_text(text, shown, presumed):
    assert (is_english(text), is_english(text, presumed=True)) == (shown, presumed)


def test_accents_leave_a_text_latin():
    assert is_latin("La città è più bella di notte") and not is_latin("Купили новые книги")
