"""The manual stays true. After changing a command, run `python -m tests.docs.test_manual` to rewrite its reference."""

import re
from pathlib import Path

import click
import pytest

from pipeline.interfaces.cli import SECTIONS, cli
from pipeline.vault.layout import Table
from pipeline.vault.settings import Cadence, Rule, Settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = ROOT / "docs/commands.md"
GENERATED_FROM = "<!-- The rest is generated from the commands' own help. -->\n"


def leaves(name, command):
    if isinstance(command, click.Group):
        for part, subcommand in command.commands.items():
            yield f"{name} {part}", subcommand
    else:
        yield name, command


def command_reference():
    parts = []
    for title, rows in SECTIONS.items():
        parts.append(f"## {title}")
        for name, command in (leaf for row in rows for leaf in leaves(row[0], cli.get_command(None, row[0]))):
            context = click.Context(command)
            usage = " ".join(
                [name, *(piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]")]
            )
            options = [option.get_help_record(context) for option in command.params if isinstance(option, click.Option)]
            parts += [f"### `{usage}`", " ".join(command.help.split())]
            parts.append("\n".join(f"- `{flags}`: {text}".rstrip(": ") for flags, text in filter(None, options)))
    return (
        COMMANDS.read_text().partition(GENERATED_FROM)[0]
        + GENERATED_FROM
        + "\n"
        + "\n\n".join(filter(None, parts))
        + "\n"
    )


def test_the_command_reference_is_current():
    assert COMMANDS.read_text() == command_reference()


def test_the_settings_reference_has_every_key_with_its_default():
    expected = {f"rules.{name}": "" for name in Rule._fields}
    for name, value in Settings(proposals=Cadence(), folders=Table(projects="Projects"))._asdict().items():
        is_table = hasattr(value, "_asdict")
        expected |= {f"{name}.{key}": item for key, item in value._asdict().items()} if is_table else {name: value}
    del expected["rules"]
    rows = re.findall(r"(?m)^\| `([a-z_.]+)` \| ?`?([^|`]*)`? ?\|", (ROOT / "docs/settings.md").read_text())
    shown = {key: "" if value in ("", (), {}) else str(value).lower() for key, value in expected.items()}
    assert {key: default.strip().strip('"').lower() for key, default in rows} == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_commands_in_the_manual_exist(page):
    text = page.read_text()
    for target in re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", re.sub(r"(?s)```.*?```|`[^`]*`", "", text)):
        assert (page.parent / target).exists(), target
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


def code_in(text):
    return re.findall(r"(?s)```(?:sh|console)\n.*?```|`[^`\n]+`", text)


if __name__ == "__main__":
    COMMANDS.write_text(command_reference())
