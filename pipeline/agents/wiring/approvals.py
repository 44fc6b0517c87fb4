"""Whether the person has approved our hooks in Codex and Hermes, which skip them until then. We never approve one."""

import hashlib
import json
import re

from pipeline.agents import homes
from pipeline.agents.wiring.parts import HookEntries, current_setting
from pipeline.agents.wiring.syntaxes import JSON, TOML, YAML, SettingsText


def unapproved(agent: str, part: HookEntries, text: str) -> list[str]:
    """Our hooks in this file that the agent would skip."""
    document = SettingsText(text, part.syntax)
    skipped = []
    for hook, (event, _, _) in part.events.items():
        for place in part.places(document, hook):
            handler = document.get(place)
            if agent == "codex":
                event_name = re.sub(r"\B(?=[A-Z])", "_", event).lower()
                identity = {
                    **document.get(place[:-2]),
                    "event_name": event_name,
                    "hooks": [{"async": False, **handler}],
                }
                if not _codex_trusts(f"{part.path}:{event_name}:{place[-3]}:{place[-1]}", identity):
                    skipped.append(hook)
            elif agent == "hermes" and not _hermes_allows(event, handler["command"]):
                skipped.append(hook)
    return skipped


def _codex_trusts(key: str, identity: dict[str, object]) -> bool:
    """Trust is in a hook's position and a hash of its definition, so it lapses when either changes."""
    state = current_setting(homes.home("codex") / "config.toml", TOML, "hooks", "state", key)
    written = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=str)
    expected = f"sha256:{hashlib.sha256(written.encode(errors='replace')).hexdigest()}"
    return isinstance(state, dict) and state.get("trusted_hash") == expected and state.get("enabled") is not False


def _hermes_allows(event: str, command: str) -> bool:
    home = homes.home("hermes")
    if current_setting(home / "config.yaml", YAML, "hooks_auto_accept") is True:
        return True
    approvals = current_setting(home / "shell-hooks-allowlist.json", JSON, "approvals")
    return isinstance(approvals, list) and any(
        isinstance(one, dict) and (one.get("event"), one.get("command")) == (event, command) for one in approvals
    )
