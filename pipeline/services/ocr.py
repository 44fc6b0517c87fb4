"""The lines of text in a picture, whichever way up it is, by the PP-OCR models that come with RapidOCR."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps

THREADS = 2  # A tick leaves a laptop usable.
MOST_PIXELS = 16_000_000

_SEARCHED_PIXELS = 2_500_000  # Lines are found in a smaller copy, and read from the picture itself.
_LEAST_SIDE, _LONGEST_SIDE = 480, 6000
_SAMPLE = 4
_SURE, _LEGIBLE = 0.9, 0.7
_LEAST_DENSITY = 0.6  # Letters in a square as high as the line: about 2 in English, and 1 in Chinese.


class Line(NamedTuple):
    """Its box is where it would be if the picture were upright."""

    text: str
    left: float
    top: float
    right: float
    bottom: float


def lines_in(picture: Image.Image, height: float) -> list[Line] | None:
    """Empty if its marks only look like text, and None if its text is illegible. `height` is the upright picture's."""
    picture = _within(picture.convert("RGB"), MOST_PIXELS)
    boxes = _boxes(picture)
    if not len(boxes):
        return []
    slope = _slope(boxes)
    along, down = np.array([np.cos(slope), np.sin(slope)]), np.array([-np.sin(slope), np.cos(slope)])
    strips = [_strip(picture, box, along + down) for box in boxes]
    longest = sorted(strips, key=lambda strip: -min(strip.shape[1] / strip.shape[0], 12))[:_SAMPLE]
    sample = [strip[:, : 12 * len(strip)] for strip in longest]
    if _legibility(_read(_turned(sample))) > _legibility(_read(sample)):
        strips, along, down = _turned(strips), -along, -down
    readings = list(map(_best_reading, strips))
    # Of a script that the model does not know, it gives a stray letter or digit here and there.
    lengths = [strip.shape[1] / len(strip) for strip in strips]
    if sum(len(text) for text, _ in readings) < sum(lengths) * _LEAST_DENSITY:
        return None if sum(lengths) > 15 else []
    if not any(chance >= _SURE and sum(map(str.isalnum, text)) >= 2 + text.isascii() for text, chance in readings):
        return []
    for box in _tangled(picture, boxes, [chance for _, chance in readings]):
        boxes = np.array([*boxes, box])
        readings.append(_best_reading(_strip(picture, box, along + down)))
    corners = np.array([(0, 0), (picture.width, 0), picture.size, (0, picture.height)])
    boxes = (boxes - corners[(corners @ down).argmin()]) * height / np.ptp(corners @ down)
    return [
        Line(text, *_upright(box, along, down))
        for box, (text, chance) in zip(boxes, readings, strict=True)
        if text and chance >= (_LEGIBLE if len(text) > 2 else _SURE)
    ]


def _upright(box: Any, along: Any, down: Any) -> tuple[float, float, float, float]:
    """Of the line's own height, although on a bent page it may slope against the others."""
    middle, half = float((box @ down).mean()), float(np.linalg.norm(box[1:3] - box[:2], axis=1).min()) / 2
    return float(min(box @ along)), middle - half, float(max(box @ along)), middle + half


def _within(picture: Image.Image, pixels: int) -> Image.Image:
    scale = (pixels / picture.width / picture.height) ** 0.5
    size = max(1, int(picture.width * scale)), max(1, int(picture.height * scale))
    return picture.resize(size, Image.Resampling.BICUBIC) if scale < 1 else picture


def _boxes(picture: Image.Image) -> Any:
    """Four corners for each line, clockwise."""
    # One line on an empty page is overlooked, so only the part with marks on it is searched.
    grey = picture.convert("L")
    paper = int(np.argmax(grey.histogram()))
    marked = grey.point(lambda level: 255 * (abs(level - paper) > 24)).getbbox()
    if marked is None:
        return []
    part = picture.crop(marked)
    small = _within(part, _SEARCHED_PIXELS)
    if max(small.size) > _LONGEST_SIDE:
        small = ImageOps.contain(small, (_LONGEST_SIDE, _LONGEST_SIDE))
    # A margin, since text at the very edge is missed, and the library blows a narrow strip up beyond measure.
    size = [max(side + 32, _LEAST_SIDE) for side in small.size]
    framed = Image.new("RGB", (size[0], size[1]), (paper,) * 3)
    framed.paste(small, (16, 16))
    found = _engine()(framed, use_det=True, use_cls=False, use_rec=False)
    boxes = getattr(found, "boxes", None)
    return [] if boxes is None else (np.array(boxes, float) - 16) * np.divide(part.size, small.size) + marked[:2]


def _slope(boxes: Any) -> float:
    """The angle at which most of the text lies, which says nothing yet of which end is its start."""
    sides = (boxes[:, 1:3] - boxes[:, 0:2]) @ np.array([1, 1j])
    # Squared, opposite directions add up, long lines count most, and a square box counts for nothing.
    return float(np.angle((sides**2).sum()) / 2)


def _tangled(picture: Image.Image, boxes: Any, chances: list[float]) -> Iterator[Any]:
    """Lines that a large initial or a stamp had joined into one illegible box, found by a closer look at that."""
    heights = np.linalg.norm(boxes[:, 1:3] - boxes[:, :2], axis=2).min(axis=1)
    is_read = np.array(chances) >= _LEGIBLE
    for box in boxes[~is_read & (heights > 2 * np.median(heights))][:_SAMPLE]:
        start, end = np.maximum(box.min(axis=0), 0).round(), np.minimum(box.max(axis=0), picture.size).round()
        for found in _boxes(picture.crop((*start, *end))) if all(end > start) else ():
            sides, middle = np.roll(boxes, -1, axis=1) - boxes, found.mean(axis=0) + start
            lies_in = (((middle - boxes) * sides).sum(axis=2) > 0).all(axis=1)
            if not any(lies_in & is_read):
                yield found + start


def _strip(picture: Image.Image, box: Any, diagonal: Any) -> Any:
    """The line by itself. `diagonal` is the way from an upright letter's top left to its bottom right."""
    box = np.roll(box, -int((box @ diagonal).argmin()), axis=0)
    width, height = (max(1, round(np.linalg.norm(box[0] - box[corner]))) for corner in (1, 3))
    corners = box[[0, 3, 2, 1]].flatten().tolist()
    strip = picture.transform(
        (width, height), Image.Transform.QUAD, corners, Image.Resampling.BICUBIC, fillcolor="white"
    )
    if height > 3 * width:  # A label up the side of the page.
        strip = strip.transpose(Image.Transpose.ROTATE_270)
    # The box reaches into the lines above and below, whose letters' tails would be read as accents.
    strip = strip.crop((0, round(strip.height * 0.07), strip.width, strip.height - round(strip.height * 0.04)))
    return np.asarray(strip.resize((min(max(8, strip.width * 48 // strip.height), 4800), 48)))[:, :, ::-1]


def _turned(strips: list[Any]) -> list[Any]:
    return [strip[::-1, ::-1] for strip in strips]


def _read(strips: list[Any]) -> list[tuple[str, float]]:
    found = _engine().recognize_txt([np.ascontiguousarray(strip) for strip in strips])
    return [(text.strip(), chance) for text, chance in zip(found.txts, found.scores, strict=True)]


def _best_reading(strip: Any) -> tuple[str, float]:
    """The model has room for a letter in every eight pixels, and drops some of narrow print unless that is widened."""
    [(text, chance)] = _read([strip])
    if chance > 0.98 or len(text) * 14 < strip.shape[1]:
        return text, chance
    wider = np.asarray(Image.fromarray(strip).resize((strip.shape[1] * 3 // 2, len(strip))))
    return max((text, chance), *_read([wider]), key=lambda reading: reading[1])


def _legibility(readings: list[tuple[str, float]]) -> float:
    return sum(len(text) * chance**4 for text, chance in readings)


@cache
def _engine() -> Any:
    # Official builds of onnxruntime report usage to Microsoft unless this is set before the import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import rapidocr

    # Given no path, the library downloads any model that it does not find as it expects.
    models = Path(rapidocr.__file__).with_name("models")
    return rapidocr.RapidOCR(
        params={
            "Det.model_path": str(max(models.glob("*_det_*.onnx"))),
            "Rec.model_path": str(max(models.glob("*_rec_*.onnx"))),
            "Det.limit_side_len": _LEAST_SIDE,
            "Det.box_thresh": 0.3,  # A doubtful line is settled by reading it.
            "Rec.rec_batch_num": 1,
            "Global.use_preprocess_img": False,
            "Global.use_vertical_padding": False,
            "Global.log_level": "critical",
            "EngineConfig.onnxruntime.intra_op_num_threads": THREADS,
        }
    )
