"""The tools. Each docstring is what agents are shown, in every session, so it is short."""

from contextlib import suppress
from typing import Literal

from mcp.server.mcpserver import Context

from pipeline.agents.homes import agent_named
from pipeline.health.conflicts import conflicts_for_agents, resolve_for_agent
from pipeline.interfaces.mcp import answers
from pipeline.interfaces.mcp.session import Session
from pipeline.memory import facts, handoffs
from pipeline.memory.access import Action, Edit, edit_lines, read_lines
from pipeline.memory.brief import brief
from pipeline.search.query import nothing_found, parse_filters
from pipeline.text.encoding import encode
from pipeline.text.markup import one_line
from pipeline.vault import inbox
from pipeline.vault.errors import VaultError

_MOST_RESULTS = 30


class Tools:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._vault = session.vault

    def brief(self, ctx: Context, project: str | None = None) -> str:
        """Who the user is, where the project stands, waiting handoffs and known facts. Call it once, on arrival."""
        return brief(self._vault, self._session.project(project, share=False), _agent(ctx))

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
        found = self._session.finder.search(query, filters, min(max(limit, 1), _MOST_RESULTS))
        return answers.hits(found) or nothing_found(self._vault, filters)

    def read(self, path: str, start_line: int = 1, end_line: int | None = None, start_column: int = 1) -> str:
        """Read a note, with line numbers. Context/tasks.json lists the open tasks."""
        return answers.excerpt(read_lines(self._session.finder.catalog(), path, start_line, end_line, start_column))

    def edit(
        self, path: str, action: Action, text: str = "", expected: str | None = None, line: int | None = None
    ) -> str:
        """Edit one line of a note, task or fact; fails if it has changed. expected: that line as you read it.

        replace: put text in its place. tick: tick its box. append: add text after it, or at the end without expected.
        """
        return f"Edited {edit_lines(self._session.finder.catalog(), path, Edit(action, text, expected, line))}"

    def remember(
        self,
        ctx: Context,
        text: str = "",
        type: Literal["user", "feedback", "project", "reference"] | None = None,
        project: str | None = None,
        supersedes: str | None = None,
        retire: str | None = None,
    ) -> str:
        """Save one lasting fact for every agent. supersedes or retire: the id, path or words of an outdated fact."""
        if retire and text:
            raise VaultError("to put a new fact in an old one's place, use `supersedes`")
        here = self._session.project(None)
        if reference := retire or supersedes:
            self._require_shared_fact(reference, project or here)
        if retire:
            return f"Retired {facts.retire(self._vault, retire, project or here).path}"
        agent, revive = _agent(ctx), (facts.SUPERSEDED,)
        result = facts.remember(
            self._vault, text, type=type, project=project, here=here, agent=agent, supersedes=supersedes, revive=revive
        )
        return answers.remembered(result, with_path=self._is_shared(result.fact))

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
            return f"Taken: {handoffs.take(self._vault, take, agent=_agent(ctx)).id}"
        parts = {"done": done, "attention": attention, "blocked": blocked}
        new = handoffs.write_handoff(self._vault, project=self._session.project(project), agent=_agent(ctx), **parts)
        return f"Left for {new.project or 'any project'}: {new.path}"

    def conflicts(self, path: str | None = None, keep: Literal["original", "copy"] | None = None) -> str:
        """List sync conflicts. Give path and keep only once the user has said which version to keep."""
        if path and keep:
            return resolve_for_agent(self._session.finder.catalog(), path, keep)
        if keep:
            raise VaultError("give the conflict's `path` too")
        return answers.conflicts(conflicts_for_agents(self._session.finder.catalog()))

    def _require_shared_fact(self, reference: str, here: str | None) -> None:
        """A private fact and a missing one get the same answer."""
        with suppress(VaultError):
            if self._is_shared(facts.FactBook(self._vault).find(reference, here)):
                return
        raise VaultError(f"no fact has the id, path or words {one_line(reference, 200)!r}; search gives their paths")

    def _is_shared(self, fact: facts.Fact) -> bool:
        return not self._vault.privacy.covers(fact.path, fact.marks)


def _agent(ctx: Context) -> str:
    """As the client names itself: `codex-mcp-client` is Codex."""
    client = ctx.session.client_params
    name: str = client.client_info.name if client else "mcp"
    return agent_named(name) or agent_named(name.partition("-")[0]) or name
