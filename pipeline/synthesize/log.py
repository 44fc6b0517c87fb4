"""SUGGESTIONS.md: how blocks and decisions read, and appending each exactly once.

The ledger is written first and holds all that an entry says; an `appended` record follows the entry. So a run that is
killed in between leaves work that the next one finishes, and an entry that a person deleted does not come back.
"""

import re

from pipeline.synthesize.proposal import ID_PATTERN, Proposal, proposals_in
from pipeline.vault import layout
from pipeline.vault.blocks import find_block, write_block
from pipeline.vault.ledger import Record, time_of
from pipeline.vault.markup import escape, link
from pipeline.vault.root import Vault

BLOCK_HEADING = r"\d{4}-\d\d-\d\d \d\d:\d\d · (?:\d+ new notes?|STATE\.md) · "
EXTRACTED = "extracted, no model"

PREAMBLE = """\
# Suggestions

Proposals, not tasks. Nothing here is to be built until a person has written its draft and `vaultpipe gate ID` passes.
`vaultpipe draft ID` starts that draft; `vaultpipe reject ID` turns a proposal down for good.
"""


def unappended(vault: Vault) -> list[Record]:
    done = {record["entry"] for record in vault.ledger.of("appended")}
    entries = [record for kind in ("block", "rejected") for record in vault.ledger.of(kind) if "entry" in record]
    return [record for record in entries if record["entry"] not in done]


def append(vault: Vault, record: Record, project: str) -> None:
    """Put a `block` or `rejected` record into a project's log. Only the filing machine may, under the lock."""
    if project in vault.projects():
        path = vault.project_file(project, layout.SUGGESTIONS)
        if not find_block(vault.read_text(path) or "", record["entry"]):
            text = render_block(record) if record["kind"] == "block" else _render_rejection(record)
            write_block(vault / path, record["entry"], text, heading=PREAMBLE)
    vault.ledger.append("appended", entry=record["entry"])


def logged(vault: Vault, project: str) -> set[str]:
    """The proposal ids and block entries in a project's log, however a person has marked them up."""
    text = vault.read_text(vault.project_file(project, layout.SUGGESTIONS)) or ""
    # Only the first id of a line, and none in a quotation: a note or a model can mention any id.
    ids = re.findall(rf"(?m)^(?!> “|- \[\[).*?({ID_PATTERN})", text)
    return {*map(str.lower, ids), *re.findall(r"(?m)^<!-- vaultpipe:begin (\S+)", text)}


def render_block(block: Record) -> str:
    count, source = len(block["notes"]), block["path"]
    subject = f"{count} new note{'s' * (count != 1)}" if count else layout.STATE
    author = f"read by {escape(block['by'])}" if block["by"] else EXTRACTED
    parts = [f"## {time_of(block):%Y-%m-%d %H:%M} · {subject} · {author}"]
    parts += [render_proposal(proposal, source) for proposal in proposals_in(block)] or ["Nothing worth proposing."]
    if count:
        notes = (
            f"- {link(note['path'], note['title'], source=source)}" + f": {escape(note['about'])}" * bool(note["about"])
            for note in block["read"]
        )
        parts.append("**Notes read**\n\n" + "\n".join(notes))
    if block["remarks"]:
        parts.append(f"*{escape(' '.join(block['remarks']))}*")
    return "\n\n".join(parts)


def render_proposal(proposal: Proposal, source: str) -> str:
    parts = [f"### {proposal.id} · {escape(proposal.title or proposal.bearing)}"]
    if proposal.title:
        parts.append(f"**{escape(proposal.bearing)}.** {escape(proposal.why)}".rstrip())
    parts += [
        f"> “{escape(quote.text)}”\n> — {link(quote.path, quote.title, source=source)}" for quote in proposal.quotes
    ]
    return "\n\n".join(parts)


def _render_rejection(record: Record) -> str:
    reason = f" {escape(record['reason'])}" if record["reason"] else ""
    return f"**Rejected {record['id']}** on {time_of(record):%Y-%m-%d}.{reason}"
