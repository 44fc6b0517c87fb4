"""Exponents and indices on one line, so that 10⁶ never reads as 106."""

import re

_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_ORDINAL = re.compile(r"st|nd|rd|th|er|re|e")
_MARK = re.compile(r"[ºª®™©*†‡°]+|\[.*\]")


def raised(text: str, *, is_followed: bool = False) -> str:
    """`is_followed` says that a letter or digit comes next, which would seem to be raised too."""
    return f"^({text})" if is_followed else f"^{grouped(text)}"


def superscript(text: str, before: str, after: str) -> str:
    """Raised text in a sentence, where it may be no exponent."""
    if _MARK.fullmatch(text) or (before.isdigit() and _ORDINAL.fullmatch(text)):
        return text
    return raised(text, is_followed=after.isalnum())


def lowered(text: str) -> str:
    return text.translate(_LOWERED) if re.fullmatch("[0-9]+", text) else f"_{grouped(text)}"


def grouped(text: str) -> str:
    return text if re.fullmatch(r"[-−+]?(?:\d+(?:\.\d+)?|\w)|\([^()]*\)", text) else f"({text})"
