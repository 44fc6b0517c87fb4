"""The tools. Each docstring is what agents are shown, in every session, so it is short.

Results are plain text, which costs an agent fewer tokens than JSON.
"""

import functools
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from pipeline.agents.homes import agent_named
from pipeline.agents.turns import note_interrupted
from pipeline.agents.witnesses import changed_by
from pipeline.health.conflicts import conflicts_for_agents, resolve_for_agent
from pipeline.interfaces.mcp.requests import folder_over_http, named_over_http
from pipeline.memory import fact_file, facts, handoffs
from pipeline.memory.brief import brief
from pipeline.memory.lines import MOST_BYTES, Action, Edit, Excerpt, edit_lines, read_lines
from pipeline.memory.projects import project_for
from pipeline.search.finder import Finder, Hit
from pipeline.search.query import nothing_found, parse_filters
from pipeline.synthesize import gate
from pipeline.text.encoding import encode, fitting
from pipeline.text.markup import one_line
from pipeline.text.secrets import mask
from pipeline.vault import inbox
from pipeline.vault.boundary import Boundary
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault

_MOST_RESULTS = 30
_LONGEST_ANSWER = MOST_BYTES + 2000
_TOOL_FOR_COMMAND = {
    "`vaultpipe add`": "the `drop` tool",
    "`vaultpipe conflicts`": "the `list_conflicts` tool",
    "`vaultpipe handoff --list`": "the `list_handoffs` tool",
    "`vaultpipe remember --list`": "the `search` tool",
    "`vaultpipe suggestions`": "the project's SUGGESTIONS.md",
}
"""For errors that the command line shares. An agent may not have the command, or may be unable to run it."""


class Tools:
    """What a server keeps between calls. `folder` is where the client works, if it started the server there."""

    def __init__(self, vault: Vault, folder: Path | None, agent: str | None = None) -> None:
        self._named = agent
        self._vault = vault
        self._folder = folder
        self._finder = Finder(vault)
        self._one_at_a_time = threading.Lock()

    def close(self) -> None:
        self._finder.close()

    def guarded(self, tool: Callable[..., str]) -> Callable[..., str]:
        """The tool, run on the settings as they are at each call, with any failure put into words for the agent."""

        @functools.wraps(tool)
        def call(**arguments: Any) -> str:
            with self._one_at_a_time:
                try:
                    self._vault.require()
                    self._vault.reload()
                    answer = self._finder.surviving_damage(lambda: tool(**arguments))
                except (VaultError, OSError) as error:
                    raise ToolError(_naming_tools(mask(str(error)))) from error
            # This also mends a file name that is not valid UTF-8, which cannot be sent as JSON.
            shown = fitting(answer, _LONGEST_ANSWER)
            return shown if len(shown) == len(answer) else f"{shown}…\n(cut short: ask for less, or `read` the note)"

        return call

    def brief(self, ctx: Context, project: str | None = None) -> str:
        """Who the user is, where the project stands, waiting handoffs and known facts. Call it once, on arrival."""
        note_interrupted(self._vault)
        return brief(self._vault, self._project(ctx, project, share=False), self._agent(ctx))

    def search(
        self,
        query: str,
        limit: int = 5,
        project: str | None = None,
        kind: str | None = None,
        since: str | None = None,
        until: str | None = None,
        archived: bool = False,
    ) -> str:
        """Find passages by words and meaning. kind: note, task, memory, session, handoff... Dates: YYYY-MM-DD."""
        filters = parse_filters(self._vault, project=project, kinds=kind, since=since, until=until, archived=archived)
        found = self._finder.search(query, filters, min(max(limit, 1), _MOST_RESULTS))
        return "\n\n".join(_hit(self._vault, hit) for hit in found) or nothing_found(self._vault, filters)

    def read(self, path: str, start_line: int = 1, end_line: int | None = None, start_column: int = 1) -> str:
        """Read a note, with line numbers. Context/tasks.json lists the open tasks."""
        return _excerpt(read_lines(self._finder.catalog(), path, start_line, end_line, start_column))

    def edit(
        self, path: str, action: Action, text: str = "", expected: str | None = None, line: int | None = None
    ) -> str:
        """Edit one line of a note, task or fact; fails if it has changed. expected: that line as you read it.

        replace: put text in its place. tick: tick its box. append: add text after it, or at the end without expected.
        """
        return f"Edited {edit_lines(self._finder.catalog(), path, Edit(action, text, expected, line))}"

    def remember(
        self,
        ctx: Context,
        text: str = "",
        type: Literal["user", "feedback", "project", "reference"] | None = None,
        project: str | None = None,
        supersedes: str | None = None,
        retire: str | None = None,
        pin: bool = False,
    ) -> str:
        """Save one lasting fact for every agent. supersedes or retire: an outdated fact's id. pin: in every brief."""
        if retire and text:
            raise VaultError("to put a new fact in an old one's place, use `supersedes`")
        here = self._project(ctx, None)
        if reference := retire or supersedes:
            self._require_shared_fact(reference, project or here)
        if retire:
            return f"Retired {facts.retire(self._vault, retire, project or here).path}"
        agent, revive = self._agent(ctx), (fact_file.SUPERSEDED,)
        result = facts.remember(
            self._vault,
            text,
            type=type,
            project=project,
            here=here,
            agent=agent,
            pin=pin,
            supersedes=supersedes,
            revive=revive,
        )
        fact, outcome = result.fact, facts.OUTCOMES.get(result.outcome, f"Not saved, because it was {result.outcome}")
        path = f": {fact.path}" if facts.FactBook(self._vault).is_shared(fact) else ""
        news = f"{outcome} ({fact.project or 'every project'}), id {fact.id}{path}"
        return "\n".join([news, *result.remarks("call again with supersedes set to its id")])

    def drop(self, text: str, title: str | None = None, project: str | None = None) -> str:
        """Put a Markdown note or a link in the Inbox. It is filed on the next run, in project if you name one."""
        # The usual message lists the projects, private ones among them.
        if project and not self._vault.project_named(project):
            raise VaultError(
                f"there is no project named {project!r}; leave it out, and the note is filed by its content"
            )
        name = f"{title.strip().removesuffix('.md')}.md" if title and title.strip() else None
        return f"Dropped as {inbox.drop(self._vault, encode(text), name, project)}"

    def handoff(
        self,
        ctx: Context,
        done: str = "",
        attention: str = "",
        blocked: str = "",
        project: str | None = None,
        take: str | None = None,
    ) -> str:
        """Tell the next agent what is done, needs attention or is blocked. Or take: the id of one you have handled."""
        if take and (done or attention or blocked):
            raise VaultError("take a handoff or leave one: one at a time")
        if take:
            return f"Taken: {handoffs.take(self._vault, take, agent=self._agent(ctx)).id}"
        parts = {"done": done, "attention": attention, "blocked": blocked}
        new = handoffs.write_handoff(self._vault, project=self._project(ctx, project), agent=self._agent(ctx), **parts)
        return f"Left for {new.project or 'any project'}: {new.path}"

    def list_handoffs(self, ctx: Context, project: str | None = None) -> str:
        """The handoffs that nobody has taken. Outside any project, those of every project."""
        lines = [
            f"{one.path} (for {one.project or 'any project'}): {handoffs.gist(note.body)}"
            for one in handoffs.waiting(self._vault, self._project(ctx, project, share=False))
            if (note := self._vault.read_shared(one.path))
        ]
        return "\n".join(lines) or "No handoff is waiting."

    def gate(self, id: str) -> str:
        """Before building a proposal: whether its draft is filled in, and if so the plan. id: p-... or its path."""
        catalog = self._finder.catalog()
        verdict = gate.check(self._vault, id, functools.partial(changed_by, catalog), catalog.is_private)
        if verdict.draft and catalog.is_private(verdict.draft):
            raise VaultError("only the owner can check that one: ask them")
        if verdict.draft and Boundary(catalog).hides(verdict.draft):
            verdict = verdict.unnamed()
        if not verdict.passed:
            return f"Not passed, so do not build it, and leave the draft to the owner. {verdict.message}"
        return f"Passed.\n{verdict.message}"

    def list_conflicts(self) -> str:
        """List sync conflicts, with how the versions differ."""
        return _conflicts(conflicts_for_agents(self._finder.catalog()))

    def conflicts(self, path: str | None = None, keep: Literal["original", "copy"] | None = None) -> str:
        """Settle a sync conflict, only once the user has said which version to keep."""
        if path and keep:
            return resolve_for_agent(self._finder.catalog(), path, keep)
        if keep:
            raise VaultError("give the conflict's `path` too")
        return self.list_conflicts()

    def _agent(self, ctx: Context) -> str:
        """As the owner named it, else as the client names itself: `codex-mcp-client` is Codex."""
        client = ctx.session.client_params
        name = self._named or named_over_http(ctx.request_context.request, client.client_info.name if client else "")
        return agent_named(name) or agent_named(name.partition("-")[0]) or name or "mcp"

    def _project(self, ctx: Context, named: str | None, *, share: bool = True) -> str | None:
        if named and named.strip():
            return self._vault.project_named(named) or named.strip()
        folder = self._folder or folder_over_http(ctx.request_context.request)
        return project_for(self._vault, folder, share=share) if folder else None

    def _require_shared_fact(self, reference: str, here: str | None) -> None:
        """A private fact and a missing one get the same answer."""
        book = facts.FactBook(self._vault)
        with suppress(VaultError):
            if book.is_shared(book.find(reference, here)):
                return
        raise VaultError(f"no fact has the id, path or words {one_line(reference, 200)!r}; search gives their paths")


def _naming_tools(message: str) -> str:
    for command, tool in _TOOL_FOR_COMMAND.items():
        message = message.replace(command, tool)
    return message


def _hit(vault: Vault, hit: Hit) -> str:
    kind = f"{hit.kind} {fact_file.fact_at(vault, hit.path).id}" if hit.kind == "memory" else hit.kind
    about = ", ".join(
        filter(None, ("" if hit.title in hit.path else hit.title, kind, hit.remark or hit.status, hit.date))
    )
    lines = _numbered(hit.passage.split("\n"), hit.line, blank_too=False)
    return f"{mask(hit.path)} ({about})\n{lines}"


def _excerpt(part: Excerpt) -> str:
    last = part.first_line + len(part.lines) - 1
    more = f"\n(read on with start_line={last + 1})" if last < part.total_lines else ""
    if part.next_column:
        more = f"\n(read on with start_line={last}, start_column={part.next_column})"
    heading = f"{mask(part.path)} (lines {part.first_line}-{last} of {part.total_lines})"
    return f"{heading}\n{_numbered(part.lines, part.first_line, blank_too=True)}{more}"


def _numbered(lines: Sequence[str], first: int, *, blank_too: bool) -> str:
    return "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, first) if blank_too or line)


def _conflicts(reports: Sequence[Mapping[str, Any]]) -> str:
    if not reports:
        return "No conflicts."
    shown = (
        "\n".join(f"{key}: {mask(str(value))}" for key, value in report.items() if value != "") for report in reports
    )
    return "\n\n".join([*shown, "The device is a clue, not a verdict. Ask the user which version to keep."])
