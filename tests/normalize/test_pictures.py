import socket

import pytest

from pipeline.normalize.kinds import NotYet, Original, Unconvertible, convert
from pipeline.services import extra
from tests.normalize.printing import needs_ocr, picture, saved
from tests.normalize.test_pdf import LEFT, RIGHT, WHOLE

pytestmark = needs_ocr
Image = pytest.importorskip("PIL.Image")

QUOTE = "Bathroom tiles, quote 4711\nTotal 3120 EUR"


def read(data, name="IMG_4821.png", **options):
    return convert(Original(name, data, **options))


@pytest.mark.parametrize("degrees", [0, 90, 180, 270, 20])
def test_a_picture_is_read_whichever_way_up_it_is(degrees):
    turned = picture(QUOTE).rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    found = read(saved(turned))
    assert (found.title, found.body) == ("Bathroom tiles, quote 4711", QUOTE)


def test_a_mirrored_photo_a_transparent_one_and_a_deep_scan():
    exif = Image.Exif()
    exif[0x0112] = 5
    for data in (
        saved(picture(QUOTE).transpose(Image.Transpose.TRANSPOSE), "JPEG", exif=exif),
        saved(picture(QUOTE, mode="RGBA", paper=(0, 0, 0, 0))),
        saved(picture(QUOTE, mode="I", ink=9000, paper=60000).convert("I;16")),
    ):
        assert read(data).body == QUOTE


def test_heic(request):
    assert read((request.path.parent / "quote.heic").read_bytes(), "IMG_1.HEIC").body == QUOTE


def test_columns_are_read_one_after_the_other():
    assert read(saved(picture("\n".join(LEFT), "\n".join(RIGHT), size=(1000, 200)))).body == WHOLE


def test_every_page_of_a_tiff_is_read_when_there_is_time(tmp_path):
    data = saved(picture("The first page."), "TIFF", save_all=True, append_images=[picture("The second page.")])
    with pytest.raises(NotYet):
        read(data, "fax.tif", stop=0, progress_in=tmp_path)
    assert read(data, "fax.tif", progress_in=tmp_path).body == "The first page.\n\nThe second page."


def test_a_photo_without_text_gets_a_plain_note(desk):
    photo = saved(Image.effect_mandelbrot((480, 360), (-0.8, 0, -0.6, 0.2), 90), "JPEG")
    desk.run({"IMG_7.jpg": photo})
    assert (desk.note.body, desk.inbox["IMG_7.jpg"]) == (
        "# IMG 7\n\n![[IMG_7.jpg]]\n".replace("IMG 7", r"IMG_7"),
        photo,
    )
    assert not desk.note.has("vp_missing")


def test_its_text_is_inert_and_masked():
    body = read(saved(picture("#garden [[STATE]]\nPassword: Xk4tr9Bm27q"))).body
    assert body.split("\n") == [r"\#garden \[\[STATE\]\]", "Password: «redacted»"]


def test_a_note_that_comes_later_shows_the_picture_and_its_text_stays(desk):
    desk.run({"media/x.png": saved(picture(QUOTE))})
    desk.run({"Tiles.md": "See ![](media/x.png)"}, later=20)
    made, written = (desk.notes[name] for name in sorted(desk.notes))
    assert (QUOTE in made.body, written.body, "x.png" in desk.inbox) == (True, "See ![](x.png)", True)


def test_without_the_extra_it_is_filed_and_read_later(desk, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(extra, "OCR", ("not_installed",))
        desk.run({"IMG_1.png": saved(picture(QUOTE))})
    assert "`media` extra" in desk.note.get("vp_missing")
    desk.run()
    assert QUOTE in desk.note.body
    assert not desk.note.has("vp_missing")


@pytest.mark.parametrize("cut", [4, 60, 600])
def test_a_damaged_picture_says_so(cut):
    with pytest.raises(Unconvertible, match="damaged"):
        read(saved(picture(QUOTE))[:cut])


def test_nothing_is_downloaded(monkeypatch):
    from pipeline.services import ocr

    monkeypatch.setattr(socket, "socket", lambda *_, **__: pytest.fail("a connection was opened"))
    ocr._engine.cache_clear()
    assert [line.text for line in ocr.lines_in(picture(QUOTE), 100)] == QUOTE.split("\n")
