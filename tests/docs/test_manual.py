"""The manual stays true. After changing a command, run `python -m tests.docs.test_manual` to rewrite its reference."""

import re
from pathlib import Path

import click
import pytest

from pipeline.interfaces.cli import SECTIONS, cli
from pipeline.vault.layout import Table
from pipeline.vault.settings import Cadence, Rule, Settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
COMMANDS = ROOT / "docs/reference/commands.md"
GENERATED_FROM = "<!-- The rest is generated from the commands' own help. -->\n"
# The help of the options that the page explains once, at its top.
COMMON = ("Print JSON.", "Show private matter, as a terminal does.", "Show what would happen, and change nothing.")
IN_A_CELL = str.maketrans({"|": "\\|"})


def leaves(name, command):
    if isinstance(command, click.Group):
        for part, subcommand in command.commands.items():
            yield f"{name} {part}", subcommand
    else:
        yield name, command


def command_reference():
    parts = []
    for title, rows in SECTIONS.items():
        parts += [f"\n## {title}\n", "| Command | Does | Options |", "|---|---|---|"]
        for name, command in (leaf for row in rows for leaf in leaves(row[0], cli.get_command(None, row[0]))):
            context = click.Context(command)
            usage = " ".join(
                [name, *(piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]")]
            )
            options = [option.get_help_record(context) for option in command.params if isinstance(option, click.Option)]
            own = [f"`{flags}`: {text}".rstrip(": ") for flags, text in filter(None, options) if text not in COMMON]
            common = " ".join(f"`{flags}`" for flags, text in filter(None, options) if text in COMMON)
            cells = [f"`{usage}`", command.help, "<br>".join(filter(None, [*own, common]))]
            parts.append("| " + " | ".join(" ".join(cell.split()).translate(IN_A_CELL) for cell in cells) + " |")
    text = "\n".join(parts).replace("<remember>", "`<remember>`")
    return COMMANDS.read_text().partition(GENERATED_FROM)[0] + GENERATED_FROM + text + "\n"


def test_the_command_reference_is_current():
    assert COMMANDS.read_text() == command_reference()


def test_the_settings_reference_has_every_key_with_its_default():
    expected = {f"rules.{name}": "" for name in Rule._fields}
    for name, value in Settings(proposals=Cadence(), folders=Table(projects="Projects"))._asdict().items():
        is_table = hasattr(value, "_asdict")
        expected |= {f"{name}.{key}": item for key, item in value._asdict().items()} if is_table else {name: value}
    del expected["rules"]
    table = (ROOT / "docs/reference/settings.md").read_text().partition("\n## ")[0]
    rows = re.findall(r"(?m)^\| `([a-z_.]+)` \| ?`?([^|`]*)`? ?\|", table)
    shown = {key: "" if value in ("", (), {}) else str(value).lower() for key, value in expected.items()}
    assert {key: default.strip().strip('"').lower() for key, default in rows} == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_commands_in_the_manual_exist(page):
    text = page.read_text()
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", re.sub(r"(?s)```.*?```|`[^`]*`", "", text)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not heading or heading in anchors_of(linked), f"{target}#{heading}"
    for name, rest in re.findall(r"(?m)(?:^|`|\$ )vaultpipe ([a-z]+)\b([^`#\n]*)(?=`|#|$)", "\n".join(code_in(text))):
        command = cli.get_command(None, name)
        assert command, name
        known = {
            flag
            for _, leaf in leaves(name, command)
            for option in leaf.params
            for flag in option.opts + option.secondary_opts
        }
        assert set(re.findall(r"(?<= )--[a-z-]+", rest)) <= known | {"--help"}, f"{name}{rest}"


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def code_in(text):
    commands_only = re.sub(r"(?s)```console\n.*?```", lambda block: re.sub(r"(?m)^[^$`\n].*", "", block[0]), text)
    return re.findall(r"(?s)```(?:sh|console)\n.*?```|`[^`\n]+`", commands_only)


if __name__ == "__main__":
    COMMANDS.write_text(command_reference())
