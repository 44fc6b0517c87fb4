"""Tool results as plain text, which costs an agent fewer tokens than JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

from pipeline.memory.access import Excerpt
from pipeline.memory.facts import Remembered
from pipeline.search.finder import Hit
from pipeline.text.secrets import mask

_OUTCOMES = {"saved": "Saved", "known": "Already known", "revived": "Current again"}


def hits(found: Sequence[Hit]) -> str:
    return "\n\n".join(map(_hit, found))


def _hit(hit: Hit) -> str:
    about = ", ".join(filter(None, ("" if hit.title in hit.path else hit.title, hit.kind, hit.status, hit.date)))
    lines = _numbered(hit.passage.split("\n"), hit.line, blank_too=False)
    return f"{mask(hit.path)} ({about})\n{lines}"


def excerpt(part: Excerpt) -> str:
    last = part.first_line + len(part.lines) - 1
    more = f"\n(read on with start_line={last + 1})" if last < part.total_lines else ""
    heading = f"{mask(part.path)} (lines {part.first_line}-{last} of {part.total_lines})"
    return f"{heading}\n{_numbered(part.lines, part.first_line, blank_too=True)}{more}"


def _numbered(lines: Sequence[str], first: int, *, blank_too: bool) -> str:
    return "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, first) if blank_too or line)


def remembered(result: Remembered, *, with_path: bool) -> str:
    fact = result.fact
    outcome = _OUTCOMES.get(result.outcome, f"Not saved, because it was {result.outcome}")
    lines = [f"{outcome} ({fact.project or 'every project'}), id {fact.id}" + (f": {fact.path}" if with_path else "")]
    if result.twins:
        lines += ["Similar, and still current:", *(f"- {twin.id}: {twin.line}" for twin in result.twins)]
        lines.append("If yours replaces one, call again with supersedes set to its id.")
    return "\n".join(lines)


def conflicts(reports: Sequence[Mapping[str, Any]]) -> str:
    if not reports:
        return "No conflicts."
    shown = (
        "\n".join(f"{key}: {mask(str(value))}" for key, value in report.items() if value != "") for report in reports
    )
    return "\n\n".join([*shown, "The device is a clue, not a verdict. Ask the user which version to keep."])
