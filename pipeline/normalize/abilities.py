"""What the reader of a file can do now, as a word. A file that could not be read is tried again when that changes.

An idle tick asks this, so nothing here loads a reader or its libraries.
"""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from pipeline.normalize.scan import READER_OF
from pipeline.services import extra, speech_models
from pipeline.text.encoding import fingerprint

_NEEDS: dict[str, Callable[[], object]] = {
    "pdf": lambda: extra.has(extra.OCR),
    "picture": lambda: extra.has(extra.OCR),
    "recording": lambda: extra.has(extra.SPEECH) and speech_models.state(),
}
"""By module in `kinds`: whatever it needs that may arrive later, such as an extra or a model. It is only printed."""


def ability_for(extension: str) -> str:
    """Never empty. A new version of the reader changes it too."""
    if extension not in READER_OF:
        return "none"
    module = READER_OF[extension].partition(".")[0]
    source = (Path(__file__).with_name("kinds") / f"{module}.py").read_bytes()
    return fingerprint(source + ascii(_NEEDS[module]() if module in _NEEDS else None).encode(), 8)


def is_installed(package: str) -> bool:
    return find_spec(package) is not None
