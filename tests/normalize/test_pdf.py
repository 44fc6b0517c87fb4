import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.normalize.kinds import NotYet, Original, Unconvertible, convert, pdf
from pipeline.normalize.kinds.printed import markdown
from pipeline.normalize.kinds.reading_order import Piece
from pipeline.services import extra
from tests.normalize.printing import at, column, needs_ocr, picture, printed

LEFT = [
    "Apple trees are pruned in late winter,",
    "while they are dormant and their shape",
    "is easy to see. Take out the dead wood",
    "first, and then any of the branches that",
]
RIGHT = [
    "cross each other, but never more than",
    "a quarter of the crown in any one year,",
    "or the tree will answer with a thicket of",
    "water shoots.",
]
WHOLE = " ".join(LEFT + RIGHT)


def read(*pages, **options):
    return convert(Original("a.pdf", printed(*pages, **options)))


def test_columns_are_read_one_after_the_other_in_whatever_order_they_were_drawn():
    page = column(320, 200, RIGHT) + at(60, 150, "On the pruning of apple trees in winter", 20) + column(60, 200, LEFT)
    assert read(page).body == f"## On the pruning of apple trees in winter\n\n{WHOLE}"


def test_a_sentence_goes_on_past_the_furniture_which_is_kept_once():
    pages = [
        at(60, 40, "Orchard Society")
        + column(60, 200, lines)
        + at(60, 770, "Charity 4471")
        + at(500, 770, f"Page {n} of 2")
        for n, lines in enumerate([LEFT, RIGHT], 1)
    ]
    assert read(*pages).body == f"Orchard Society\n\n{WHOLE}\n\nCharity 4471"


def test_what_differs_from_page_to_page_is_no_furniture():
    pages = [at(60, 40, f"Invoice {17 + n}") + at(60, 300, "Hinges") + at(500, 760, f"{120 + 5 * n}") for n in range(3)]
    assert re.findall(r"\d+", read(*pages).body) == ["17", "120", "18", "125", "19", "130"]


def test_a_list_keeps_its_items():
    steps = ["1. Order forty metres of drip line from the supplier", "2. Repair the north gate and both of its hinges"]
    bullets = at(60, 300, "•") + column(80, 300, LEFT[:2]) + at(60, 324, "•") + at(80, 324, "Mulch")
    assert read(column(60, 200, steps) + bullets).body == "\n".join(steps) + f"\n\n- {LEFT[0]} {LEFT[1]}\n- Mulch"


@pytest.mark.parametrize("by_column", [False, True])
def test_prices_stay_under_their_columns(by_column):
    rows = [["Timber", "Small", "Large"], ["Cedar boards, planed", "", "90"], ["Larch boards, sawn", "30", ""]]
    cells = [(60 + 150 * x, 200 + 16 * y, text) for y, row in enumerate(rows) for x, text in enumerate(row) if text]
    lines = read("".join(at(*cell) for cell in (sorted(cells) if by_column else cells))).body.splitlines()
    assert [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines] == [rows[0], ["---"] * 3, *rows[1:]]


@pytest.mark.parametrize(
    ("end", "start", "elsewhere", "word"),
    [
        ("KX-", "4471", "", "KX-4471"),
        ("2019-", "2021", "", "2019-2021"),
        ("drought-", "tolerant", "", "drought-tolerant"),
        ("https://example.org/brass-", "valves", "brassvalves", "https://example.org/brass-valves"),
        ("irri-", "gation", "Irrigation", "irrigation"),
        ("pre-", "and post-war", "", "pre- and post-war"),
    ],
)
def test_only_a_hyphen_that_broke_a_word_goes(end, start, elsewhere, word):
    page = column(60, 200, [f"The order for the new beds says {end}", f"{start} as before."]) + at(60, 300, elsewhere)
    assert read(page).body.startswith(f"The order for the new beds says {word} as before.")


def test_a_raised_digit_is_no_part_of_the_number():
    assert (
        read("BT /F1 10 Tf 60 600 Td (10) Tj /F1 6 Tf 4 Ts (6) Tj /F1 10 Tf 0 Ts ( seeds) Tj ET").body == "10^6 seeds"
    )


def test_an_arabic_ligature_keeps_its_order():
    assert (
        read(at(60, 200, "edcba"), to_unicode="<61> <0627> <62> <0644> <63> <0633> <64> <06440627> <65> <0645>").body
        == "السلام"
    )


def test_what_was_typed_into_it_stands_where_it_was_typed():
    notes = [
        "/Subtype/Widget/FT/Tx/T(f0)/V(Kohlrabi)/Rect[200 595 400 612]",
        "/Subtype/Widget/FT/Btn/T(f1)/V/Yes/AS/Yes/AP<</N<</Yes 1 0 R>>>>/Rect[60 498 70 508]",
        "/Subtype/Widget/FT/Tx/T(f2)/F 2/V(Unseen)/Rect[200 300 400 320]",
        "/Subtype/FreeText/Contents(Signed in March)/Rect[60 400 300 415]",
        "/Subtype/Text/Contents(Ask about #water)/Rect[500 700 520 720]",
    ]
    assert read(at(60, 200, "Main crop:") + at(80, 300, "I keep bees"), annotations=notes).body.split("\n\n") == [
        "Main crop: Kohlrabi",
        "☑ I keep bees",
        "Signed in March",
        r"Comment on page 1: Ask about \#water",
    ]


def test_a_page_on_its_side_is_read_and_a_watermark_stays_out_of_its_sentences():
    page = f"0 1 -1 0 800 0 cm {column(60, 300, LEFT + RIGHT)} .7 .7 -.7 .7 100 420 cm {at(0, 800, 'DRAFT')}"
    assert read(page, extra_of_page="/Rotate 90").body == f"{WHOLE}\n\nDRAFT"


@needs_ocr
def test_each_page_is_read_as_print_or_as_a_scan(monkeypatch):
    scans = {1: picture("The rent is 450 a year", size=(600, 800))}
    stamp = at(60, 780, "Scanned with PocketScan")
    whole = read(at(60, 200, "The lease is enclosed."), stamp, scans=scans)
    assert (whole.body, whole.missing) == (
        "The lease is enclosed.\n\nThe rent is 450 a year\n\nScanned with PocketScan",
        "",
    )

    monkeypatch.setattr(extra, "OCR", ("not_installed",))
    assert re.match(
        "the text of 1 of its 2 pages .* `media` extra", read(at(60, 200, "Enclosed"), stamp, scans=scans).missing
    )
    with pytest.raises(Unconvertible, match=r"it is a scan.* `media` extra"):
        read(stamp, scans={0: scans[1]})


@needs_ocr
def test_a_slide_keeps_its_own_letters_and_gains_those_of_its_picture(monkeypatch):
    slide, scans = column(60, 400, LEFT), {0: picture("Wrong cut", size=(600, 800))}
    assert read(slide, scans=scans).body == f"{' '.join(LEFT)}\n\nWrong cut"
    monkeypatch.setattr(extra, "OCR", ("not_installed",))
    assert read(slide, scans=scans).body == " ".join(LEFT)


def test_a_long_one_goes_on_where_it_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(pdf, "STEP_SECONDS", 0)
    data = printed(column(60, 200, LEFT), column(60, 200, RIGHT))
    with pytest.raises(NotYet, match="1 of its 2 pages"):
        convert(Original("a.pdf", data, stop=0, progress_in=tmp_path))
    assert convert(Original("a.pdf", data, stop=0, progress_in=tmp_path)).body == WHOLE


@st.composite
def pieces(draw):
    left, top, size = (
        draw(st.integers(0, 12)) * 50,
        draw(st.integers(0, 40)) * 12 + 200,
        draw(st.sampled_from([6, 10, 20])),
    )
    words = draw(
        st.lists(
            st.sampled_from(["•", "1.", "-", "well-", "Oak", "pruning", "end.", "ש", "木", "|"]), min_size=1, max_size=9
        )
    )
    return Piece(
        " ".join(words), left, top, left + draw(st.integers(0, 300)), top + size, draw(st.none() | st.integers(0, 9))
    )


@given(st.lists(st.lists(pieces(), max_size=30, unique=True), max_size=2))
def test_no_word_is_lost_or_doubled_however_it_lies(pages):
    def words(text):
        return Counter(re.findall("well|Oak|pruning|end|ש|木|1", text))

    assert words(markdown(pages)) == words(" ".join(piece.text for page in pages for piece in page))
