"""Masked copies of the agents' global instruction files, one set for each machine."""

from collections.abc import Iterator
from pathlib import Path

from pipeline.agents import homes
from pipeline.agents.digest_note import fenced
from pipeline.agents.readers.history import file_stamp
from pipeline.agents.report import Report
from pipeline.text.encoding import decode, unix_lines
from pipeline.text.markup import escape, one_line
from pipeline.text.paths import slug
from pipeline.text.secrets import mask
from pipeline.vault import layout
from pipeline.vault.blocks import write_block
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import Changed
from pipeline.vault.machine import machine_name

FOLDER = f"{layout.CONTEXT}/Agents"

_SHELF = "instructions"


def copy_instructions(catalog: Catalog, report: Report) -> None:
    """A copy has a name that no agent obeys, holds its text in a fence, and outlives its source."""
    vault = catalog.vault
    stamps = catalog.cache.get_all(_SHELF)
    for agent, name, source in _instruction_files():
        path = f"{FOLDER}/{agent}-{slug(name.removesuffix('.md'))}-{vault.machine}.md"
        stamp = file_stamp(source).encode()
        if not stamp or (stamps.get(path) == stamp and path in catalog.entries):
            continue
        heading = f"# {homes.TITLES[agent]}: {escape(one_line(name))} on {escape(one_line(machine_name()))}\n"
        try:
            text = mask(unix_lines(decode(source.read_bytes()))).strip()
            report.instructions += write_block(vault / path, "copy", fenced(text), heading=heading)
        except (OSError, Changed) as error:
            report.agents[agent].errors.append(one_line(str(error)))
        else:
            catalog.cache.put_many(_SHELF, {path: stamp})


def _instruction_files() -> Iterator[tuple[str, str, Path]]:
    """The agent, the file's name within its home, and the file."""
    more = {
        "claude": sorted(homes.home("claude").glob("rules/**/*.md")),
        "hermes": [profile / "SOUL.md" for profile in homes.hermes_homes()[1:]],
    }
    for agent in homes.AGENTS:
        for source in (*homes.instruction_files(agent), *more.get(agent, [])):
            yield agent, source.relative_to(homes.home(agent)).as_posix(), source
