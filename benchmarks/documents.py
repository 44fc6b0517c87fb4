"""Times a whole `run`, with no model, on one document of each kind: small, of a usual size, and ten times that.

python -m benchmarks.documents
"""

import io
import json
import random
import tempfile
from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path

from benchmarks.timing import VAULTPIPE, Shell
from tests.normalize.documents import docx, mail, odt, word_run, xlsx, zipped
from tests.normalize.samples import pdf

_RANDOM = random.Random(1)
_WORDS = ["".join(_RANDOM.choices("aeioubcdfghlmnprst", k=_RANDOM.randint(2, 9))) for _ in range(5000)]


def prose(count: int, words: int = 60) -> list[str]:
    return [" ".join(_RANDOM.choices(_WORDS, k=words)).capitalize() + "." for _ in range(count)]


def grid(rows: int) -> list[list[str]]:
    return [[text, *(f"{_RANDOM.random() * 1000:.2f}" for _ in range(9))] for text in prose(rows, 3)]


def export(conversations: int) -> bytes:
    def messages() -> list[dict[str, str]]:
        return [{"sender": ("human", "assistant")[turn % 2], "text": text} for turn, text in enumerate(prose(10, 200))]

    listed = [{"uuid": str(n), "created_at": "2026-03-04", "chat_messages": messages()} for n in range(conversations)]
    return zipped({"conversations.json": json.dumps(listed)})


def canvas(cards: int) -> bytes:
    return json.dumps({"nodes": [{"id": str(y), "y": y, "text": text} for y, text in enumerate(prose(cards))]}).encode()


def scan(pages: int) -> bytes:
    from PIL import Image, ImageDraw

    sheets = [Image.new("L", (1240, 1754), "white") for _ in range(pages)]
    for sheet in sheets:
        ImageDraw.Draw(sheet).text((100, 100), "\n".join(prose(30, 9)), "black", font_size=28, spacing=20)
    sheets[0].save(file := io.BytesIO(), "TIFF", save_all=True, append_images=sheets[1:])
    return file.getvalue()


# The file's name, what is counted, the usual count, and how to make it.
KINDS: list[tuple[str, str, int, Callable[[int], bytes]]] = [
    ("Report.docx", "paragraphs", 500, lambda n: docx(*map(word_run, prose(n)))),
    ("Report.odt", "paragraphs", 500, lambda n: odt("".join(f"<text:p>{text}</text:p>" for text in prose(n)))),
    ("Report.rtf", "paragraphs", 500, lambda n: ("{\\rtf1 " + "\\par ".join(prose(n)) + "}").encode()),
    ("Sales.xlsx", "rows of ten cells", 5000, lambda n: xlsx(grid(n))),
    ("Sales.csv", "rows of ten cells", 5000, lambda n: "\n".join(map(",".join, grid(n))).encode()),
    (
        "Offer.eml",
        "attached documents",
        3,
        lambda n: mail("Hello", files={f"{i}.docx": KINDS[0][3](100) for i in range(n)}),
    ),
    ("Paper.pdf", "pages", 30, lambda n: pdf(*(prose(40, 10) for _ in range(n)))),
    ("Page.html", "paragraphs", 500, lambda n: f"<title>Page</title><p>{'</p><p>'.join(prose(n))}</p>".encode()),
    ("Scan.tiff", "pages, by OCR", 1, scan),
    ("Plan.canvas", "cards", 100, canvas),
    ("Notes.zip", "notes", 100, lambda n: zipped({f"{i}.md": text for i, text in enumerate(prose(n, 300))})),
    ("Export.zip", "conversations", 300, export),
]


def _write(file: Path, make: Callable[[int], bytes], count: int) -> None:
    file.write_bytes(make(count))


def main() -> None:
    for name, unit, usual, make in KINDS:
        for count in sorted({1, usual, usual * 10}):
            with tempfile.TemporaryDirectory() as folder:
                vault = Path(folder, "vault")
                shell = Shell(VAULTPIPE, Path(folder), VAULTPIPE_MODEL="none", VAULTPIPE_VAULT=str(vault))
                shell("init", str(vault))
                shell("project", "work")
                (drops := vault / "Inbox/_incoming/work").mkdir(exist_ok=True)
                # Made in another process, or this one's memory would count as the peak of each that it starts.
                (maker := get_context("fork").Process(target=_write, args=(drops / name, make, count))).start()
                maker.join()
                size = (drops / name).stat().st_size
                timing = shell("run", "--settle", "0")
                trouble = " NOT READ" * ("unread" in shell.output or any(drops.iterdir()))
            cost = f"{timing.seconds:.1f} s, {timing.cpu_seconds:.1f} s of CPU, {timing.megabytes:.0f} MB"
            print(f"{name}, {count:,} {unit}, {size / 1e6:.2f} MB: {cost}{trouble}", flush=True)


if __name__ == "__main__":
    main()
