"""One call of a hook: who made it, from where, and in which shape it wants its answer."""

import json
import os
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.vault.root import Vault

_BRIEF_MARKER = "<vaultpipe-brief>"
"""Spelt out, so that a client loads nothing of the vault."""
_HERMES_EVENTS = ("pre_llm_call", "post_llm_call", "pre_tool_call")
_HERMES_REVIEW = "\n\nYou can only call memory and skill management tools."
"""Hermes adds this to each of its prompts for a review."""


class Call:
    def __init__(self, payload: dict[str, Any], agent: str | None = None, vault_path: str | None = None) -> None:
        self.payload = payload
        self._named, self._vault_path = agent, vault_path
        self.failure: Exception | None = None
        """What went wrong in a hook that still has something to print."""

    def field(self, name: str) -> Any:
        """Hermes keeps most of what it sends under `extra`."""
        extra = self.payload.get("extra")
        return self.payload.get(name, extra.get(name) if isinstance(extra, dict) else None)

    def text(self, *names: str) -> str:
        """The first of these fields that holds some text."""
        return next((value for value in map(self.field, names) if value and isinstance(value, str)), "")

    @property
    def session(self) -> str:
        return self.text("session_id")

    @cached_property
    def agent(self) -> str:
        if self._named:
            from pipeline.agents.homes import agent_named

            return agent_named(self._named) or self._named
        if self.text("hook_event_name") in _HERMES_EVENTS:
            return "hermes"
        is_codex = "turn_id" in self.payload or os.path.basename(self.text("transcript_path")).startswith("rollout-")
        return "codex" if is_codex else "claude"

    @cached_property
    def folder(self) -> str:
        return os.path.abspath(os.path.expanduser(self.text("cwd")))

    @cached_property
    def vault(self) -> "Vault":
        from pipeline.vault.root import Vault, chosen_root

        return Vault(chosen_root(self._vault_path))

    @property
    def is_housekeeping(self) -> bool:
        """Whether Hermes runs this turn for itself, out of the person's sight."""
        task = self.text("task_id")
        # A review borrows the session's id and platform. It is a task of its own, but so is a turn of `hermes chat -Q`.
        is_review = task != self.session and _HERMES_REVIEW in self.text("user_message")
        return is_review or self.text("platform") == "curator" or task.startswith("preview_")

    @property
    def has_brief(self) -> bool:
        """Whether the conversation holds one already. No hook can take that out, so a second would pile up."""
        if self.field("is_first_turn") is False:
            # Hermes calls on every turn, and keeps what hooks added under `api_content` until a compression drops it.
            history = self.field("conversation_history")
            return not isinstance(history, list) or any(
                _BRIEF_MARKER in str(message.get("api_content")) for message in history if isinstance(message, dict)
            )
        if self.text("source") in ("resume", "fork"):
            with suppress(OSError), open(self.text("transcript_path"), "rb") as transcript:
                return any(_BRIEF_MARKER.encode() in line for line in transcript)
        return False

    def adding(self, text: str, event: str) -> str:
        """The answer that puts this text before the agent's model."""
        if not text or self.agent == "opencode":
            return text
        claudes = {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}
        return json.dumps({"context": text} if self.agent == "hermes" else claudes, ensure_ascii=False)
