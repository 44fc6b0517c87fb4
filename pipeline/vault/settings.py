"""vaultpipe.toml: the settings that every machine shares. It holds no secrets.

They are named tuples because every hook reads them, and dataclasses take a fifth of a hook's time to load.
"""

import tomllib
from collections.abc import Mapping, Sequence
from types import MappingProxyType, UnionType
from typing import Any, NamedTuple, get_args, get_origin

from pipeline.text.paths import fold
from pipeline.vault.errors import VaultError
from pipeline.vault.layout import SETTINGS, Table

_EMPTY: Mapping[str, Any] = MappingProxyType({})


class InboxSettings(NamedTuple):
    settle_seconds: float = 3
    typing_minutes: float = 5
    external: Sequence[str] = ()
    languages: Sequence[str] = ()
    allow_private_addresses: bool = False


class Rule(NamedTuple):
    """Files a note in `to` when every condition that is given holds."""

    to: str = ""
    name: str = ""
    tag: str = ""
    contains: str = ""
    source: str = ""


class Cadence(NamedTuple):
    """When a project gets a block of proposals. A wait or gap of zero is off."""

    threshold: int = 3
    longest_wait_days: float = 2
    shortest_gap_hours: float = 0


class ChosenCadence(NamedTuple):
    """As much of a `Cadence` as the owner wrote down."""

    threshold: int | None = None
    longest_wait_days: float | None = None
    shortest_gap_hours: float | None = None


class ThemeSettings(NamedTuple):
    cold_after_days: float = 60


class TelegramSettings(NamedTuple):
    quiet_hours: str = ""
    morning: str = ""


class SessionSettings(NamedTuple):
    hermes_private_chats: bool = False


class HistorySettings(NamedTuple):
    enabled: bool = False


class GuardSettings(NamedTuple):
    enabled: bool = True


class QdrantSettings(NamedTuple):
    location: str = ""
    collection: str = "vaultpipe"


class Settings(NamedTuple):
    model: str = "auto"
    ollama_host: str = ""
    deadline_seconds: float = 480
    precision: float = 0.95
    private: Sequence[str] = ()
    yours: Sequence[str] = ()
    folders: Table | None = None
    inbox: InboxSettings = InboxSettings()
    rules: Sequence[Rule] = ()
    proposals: ChosenCadence = ChosenCadence()
    projects: Mapping[str, ChosenCadence] = _EMPTY
    themes: ThemeSettings = ThemeSettings()
    telegram: TelegramSettings = TelegramSettings()
    sessions: SessionSettings = SessionSettings()
    history: HistorySettings = HistorySettings()
    guard: GuardSettings = GuardSettings()
    qdrant: QdrantSettings = QdrantSettings()
    aliases: Mapping[str, str] = _EMPTY
    devices: Mapping[str, str] = _EMPTY

    def cadence(self, project: str) -> Cadence:
        return Cadence(**self.chosen_cadence(project))

    def chosen_cadence(self, project: str) -> dict[str, Any]:
        own = [value for name, value in self.projects.items() if fold(name) == fold(project)][:1]
        tables = (table._asdict() for table in (self.proposals, *own))
        return {key: value for table in tables for key, value in table.items() if value is not None}


def parse_settings(text: str) -> tuple[Settings, list[str]]:
    """The settings, and a message for each key that means nothing.

    Unknown keys are not fatal, since another machine may run a newer version.
    """
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise VaultError(f"{SETTINGS} is not valid TOML: {error}") from None
    unknown: list[str] = []
    settings: Settings = _section(Settings, table, "", unknown)
    if not 0.5 <= settings.precision <= 1:
        raise VaultError(f"{SETTINGS}: `precision` must be a number from 0.5 to 1, such as 0.95")
    return settings, unknown


def _section(shape: Any, table: dict[str, Any], prefix: str, unknown: list[str]) -> Any:
    types = shape.__annotations__
    values = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name in types:
            values[name] = _checked(types[name], value, prefix + key, unknown)
        else:
            unknown.append(_unknown_key(prefix, key, list(types)))
    return shape(**values)


def _checked(shape: Any, value: Any, key: str, unknown: list[str]) -> Any:
    if isinstance(shape, UnionType):
        shape = get_args(shape)[0]
    if get_origin(shape) is Sequence:
        items = value if isinstance(value, list) else [value]
        return [_checked(get_args(shape)[0], item, key, unknown) for item in items]
    if isinstance(value, dict) and hasattr(shape, "_fields"):
        return _section(shape, value, f"{key}.", unknown)
    if isinstance(value, dict) and get_origin(shape) is Mapping:
        return {name: _checked(get_args(shape)[1], item, f"{key}.{name}", unknown) for name, item in value.items()}
    if shape in (str, bool) and type(value) is shape:
        return value
    if shape in (int, float) and type(value) in (int, shape) and value >= (shape is int):
        return value
    wanted = {str: "text in quotes", bool: "true or false", int: "a whole number from 1", float: "a number from 0"}
    raise VaultError(f"{SETTINGS}: `{key}` must be {wanted.get(shape, 'a table')}")


def _unknown_key(prefix: str, key: str, known: list[str]) -> str:
    from difflib import get_close_matches

    near = get_close_matches(key.lower(), [*known, "private"], n=1)
    if near == ["private"]:
        # Going on without the list would serve the very notes that it names.
        raise VaultError(f"{SETTINGS}: `{prefix}{key}` is not a setting. Put `private = [...]` above the first [table]")
    fault = f"{SETTINGS}: `{prefix}{key}` is not a setting" + (f"; did you mean `{prefix}{near[0]}`?" if near else "")
    if near == ["folders"] or (near and prefix.lower() == "folders."):
        raise VaultError(fault)  # Going on would file into the wrong folders, or serve an ignored one.
    return fault
