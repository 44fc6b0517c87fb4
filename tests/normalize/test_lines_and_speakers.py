import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.normalize.kinds import Original, convert


def body(name, text):
    return convert(Original(name, text.encode())).body


def captions(cues):
    return "WEBVTT\n\n" + "".join(f"00:{n:02}.000 --> 00:{n + 1:02}.000\n{cue}\n\n" for n, cue in enumerate(cues))


@pytest.mark.parametrize(
    "text",
    [
        "(A) 2027-01-04 order hinges for the north gate +gate\nx 2027-01-03 pay the water bill for the quarter.",
        "pump_interval_minutes = 45 ; summer value only.\npump_duration_seconds = 120 ; per bed, not total.",
        "04/01/2027, 10:00 - Robin: Is the gate mended?\n04/01/2027, 10:02 - Wren: Not before Friday, sorry.",
        "order the hinges for the north gate\npay the water bill for the quarter",
        "cedar boards,planed and untreated,75 a metre.\nlarch boards,sawn and untreated,45 a metre.",
        "Robin Ash  0:01\nShall we begin with the gate, which has been broken since the autumn?\n"
        "Wren Oak  0:09\nI will order the hinges tomorrow from the farm shop.",
    ],
)
def test_one_record_a_line_keeps_its_lines(text):
    assert body("a.txt", text) == text


@pytest.mark.parametrize("header", ["Speaker 2  0:09", "[Robin Ash] 10:00:01", "Ash, Robin (1:02:10)", "Robin 9:05 AM"])
def test_a_speakers_header_stands_apart(header):
    said = "we decided to replace both hinges, and I will\norder them tomorrow from the farm shop."
    assert body("a.txt", f"{header}  \n{said}") == f"{header}\n\n{' '.join(said.split())}"


def test_a_sentence_that_is_broken_after_a_time_is_joined():
    text = "We agreed with the whole committee to meet at 10:30\nby the north gate, and to bring the new hinges."
    assert body("a.txt", text) == text.replace("\n", " ")


@pytest.mark.parametrize("name", ["Robin", "Ash, Robin (she/her)", "Robin Ash | Acme & Co.", "+44 20 7946 0000", "林"])
@pytest.mark.parametrize("form", ["<v {}>{}</v>", "{}: {}", ">> {}: {}", "[{}]: {}"])
@pytest.mark.parametrize("between", ["\n", None])
def test_each_speaker_keeps_their_own_words(name, form, between):
    turns = [form.format("Wren", "Do you agree?"), form.format(name, "No, I do not.")]
    cues = [*([between.join(turns)] if between else turns), form.format("Wren", "Then we stop.")]
    expected = f"**Wren:** Do you agree?\n\n**{name}:** No, I do not.\n\n**Wren:** Then we stop."
    assert body("a.vtt", captions(cues)).replace("\\", "") == expected


def test_names_above_the_words_or_only_where_the_turn_changes():
    assert body("a.vtt", captions(["(Ann Lee)\nOne.", "(Bo)\nTwo."])) == "**Ann Lee:** One.\n\n**Bo:** Two."
    cues = [cue for name in ("ANN", "BO") * 2 for cue in (f"{name}: One.", "Two.", "Three.")]
    assert (
        body("a.vtt", captions(cues)).split()
        == " ".join(f"**{n}:** One. Two. Three." for n in ("ANN", "BO") * 2).split()
    )


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["Ann", "Bo", "Cy Lee"]), min_size=1, max_size=3), min_size=1, max_size=6))
def test_no_word_changes_its_voice(voices):
    cues = [
        "\n".join(f"<v {name}>{name[0]}{n}{m}</v>" for m, name in enumerate(names)) for n, names in enumerate(voices)
    ]
    turns = [paragraph.strip("*").split(":** ") for paragraph in body("a.vtt", captions(cues)).split("\n\n")]
    assert [name[0] for name, said in turns for word in said.split() if word[0] == name[0]] == [
        name[0] for names in voices for name in names
    ]
