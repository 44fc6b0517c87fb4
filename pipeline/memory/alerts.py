"""What an arriving agent should tell the person: sync conflicts, and a scheduler that has stopped."""

import json
import os
import re
from contextlib import suppress
from datetime import datetime

from pipeline.memory.sharing import read_shared
from pipeline.vault import layout
from pipeline.vault.markup import one_line
from pipeline.vault.root import Vault
from pipeline.vault.tick import INTERVAL_SECONDS, last_tick

_MISSED_TICKS = 3
_MOST_NAMED = 5


def alerts(vault: Vault, project: str | None) -> list[str]:
    return [alert for alert in (_stopped_scheduler(vault), _conflicts(vault, project)) if alert]


def _stopped_scheduler(vault: Vault) -> str | None:
    try:
        ticked, installed = (last_tick(vault) or {}).get("scheduled_at"), vault.local.state / "schedule-installed"
        since = datetime.fromisoformat(ticked) if ticked else datetime.fromtimestamp(installed.stat().st_mtime)
        last = since.astimezone()
    except (TypeError, ValueError, OSError):
        return None
    if (vault.now() - last).total_seconds() <= _MISSED_TICKS * INTERVAL_SECONDS:
        return None
    return (
        f"The scheduler has not run since {last:%Y-%m-%d %H:%M}. Unless this machine has just woken, it has stopped "
        "and nothing new is being filed. Ask the user to run `vaultpipe status`."
    )


def _conflicts(vault: Vault, project: str | None) -> str | None:
    """Those that the last tick found anywhere, and newer ones beside the files that the brief quotes."""
    copies, private = set(), False
    with suppress(OSError, ValueError, KeyError, TypeError):
        snapshot = json.loads((vault.local.state / "health.json").read_bytes())
        copies, private = set(map(str, snapshot["conflicts"])), bool(snapshot.get("private_conflicts"))
    for folder in ("", f"{layout.CONTEXT}/", *([f"{layout.PROJECTS}/{project}/"] if project else [])):
        with suppress(OSError):
            names = [name for name in os.listdir(vault / folder) if "onflict" in name]
            copies.update(folder + name for name in filter(layout.is_conflict_copy, names))
    unresolved = sorted(copy for copy in copies if os.path.lexists(vault / copy))
    if not unresolved and not private:
        return None
    named = [one_line(copy, 200) for copy in unresolved[:_MOST_NAMED] if _may_be_named(vault, copy)]
    return (
        "The vault has an unresolved sync conflict. Tell the user, and resolve none unasked "
        f"(they can see all with `vaultpipe conflicts`). {'; '.join(named)}"
    ).strip()


def _may_be_named(vault: Vault, copy: str) -> bool:
    original = re.sub(r"(?i)\.sync-conflict-[^./]*| \([^()/]*conflict[^()/]*\)", "", copy)
    return all(read_shared(vault, path) for path in (copy, original))
