"""One block for one project: read its new notes against STATE.md, keep what is news, and record it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import count

from msgspec.structs import replace

from pipeline.services.model import Model, TimedOut, prompt
from pipeline.synthesize.arrivals import may_feed
from pipeline.synthesize.ask_model import MOST_TRIES, Answers, Reader, briefing
from pipeline.synthesize.extract import condense, extract, recurring, sample
from pipeline.synthesize.novelty import Known, Likeness
from pipeline.synthesize.sources import Source
from pipeline.synthesize.standing import plain_items
from pipeline.synthesize.suggestions import MOST_PROPOSALS, QUOTE_LENGTH, RELATIONS, UNREAD
from pipeline.text.dates import day_saved, parse_date
from pipeline.text.encoding import fingerprint
from pipeline.text.frontmatter import Note
from pipeline.text.gist import gist_of
from pipeline.text.markup import one_line
from pipeline.vault import layout
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.records import Block, NoteRead, Proposal, Quote, Unanswered
from pipeline.vault.state import DECISIONS, FOCUS, Item
from pipeline.vault.tick import Tick

_MOST_SUMMARIES = 20
_MOST_WEIGHED = 40

LONG_ITEMS = 40
LONG_CHARACTERS = 6000
STALE_DAYS = 60
MANY_SPENT = 5
TRIM_PAUSE_DAYS = 90
"""After a trim was proposed, whatever came of it."""

_MOST_QUOTES = 3


@dataclass
class Findings:
    proposals: list[Proposal] = field(default_factory=list)
    by: str = ""
    """The model's name; empty for a digest."""
    remarks: list[str] = field(default_factory=list)
    warnings: dict[str, str] = field(default_factory=dict)
    """By note id: how the reading of that note fell short."""


class Proposer:
    """A project as a block needs it: what its STATE.md says, and what it has been told before."""

    def __init__(self, catalog: Catalog, name: str, blocks: Sequence[Block]) -> None:
        vault = catalog.vault
        self._vault, self._catalog, self.name = vault, catalog, name
        self._path = vault.project_file(name, layout.SUGGESTIONS)
        self._state_path = vault.project_file(name, layout.STATE)
        # Read first: a STATE.md that cannot be read is an error, and must not pass for an empty one.
        state = vault.read_text(self._state_path) or ""
        is_quotable = may_feed(Boundary(catalog), catalog.entries.get(self._state_path), self._path)
        self._items = plain_items(state) if is_quotable else []
        self._blocks = blocks
        self._earlier = [proposal for block in self._blocks for proposal in block.proposals]
        known = vault.ledger.proposals
        self._earlier += [known.by_id[id] for id, moved in known.followed.items() if moved.project == name]

    def propose(self, sources: Sequence[Source], model: Model, likeness: Likeness, tick: Tick) -> None:
        """Record a block about these notes, unless they must wait. Raises ModelDown."""
        answers, name = None, model.name
        if name and not (answers := self._read(sources, model, tick)):
            return
        if self.name not in self._vault.projects():
            return  # It was renamed while the model read. The next tick finds the notes still new.
        trims = list(filter(None, [self.trim()]))
        findings = self._weigh(sources, answers, likeness, spare=len(trims))
        findings.proposals += trims
        findings.by = one_line(name, 100) if name and answers and answers.answered else ""
        self.record(findings, sources)

    def _read(self, sources: Sequence[Source], model: Model, tick: Tick) -> Answers | None:
        """A model that fails on some notes is passed over for those.

        One that fails on all, or is too slow for a batch, gets two more ticks with smaller batches.
        """
        since = self._blocks[-1].n if self._blocks else 0
        tries = sum(r.project == self.name and r.n > since for r in self._vault.ledger.of(Unanswered))
        rejected = self._vault.ledger.proposals.rejected
        earlier = sorted(self._earlier, key=lambda proposal: proposal.id in rejected)[::-1]
        texts = [proposal.text for proposal in earlier]
        system, items = briefing(prompt(self._vault, "propose"), self.name, self._items, texts, model.context)
        reader = Reader(model, self._catalog.cache, self.name, tries)
        try:
            if (answers := reader.read(system, items, sources, tick)) is None:
                return None
        except TimedOut as error:
            answers = Answers(failed={"": f"{error}, so it will be given fewer notes at once"})
        reader.forget()
        if answers.answered or tries + 1 >= MOST_TRIES:
            return answers
        reason = next(iter(answers.failed.values()))
        self._vault.ledger.append(Unanswered(project=self.name, reason=reason))
        tick.problem("proposals:replies", f"The model gives no usable proposals ({reason}). New notes wait for it.")
        return None

    def _weigh(self, sources: Sequence[Source], answers: Answers | None, likeness: Likeness, spare: int) -> Findings:
        unread = [source for source in sources if answers is None or source.arrival.id in answers.failed]
        offered = sorted(answers.proposals, key=lambda found: RELATIONS.index(found.relation)) if answers else []
        offered += extract(unread, self._items, self.name, likeness)
        known = Known(
            [item.text for item in self._items], self._earlier, self._vault.ledger.proposals.rejected, likeness
        )
        weighed = sample(offered, _MOST_WEIGHED)
        news = [proposal for proposal in weighed if known.admit(proposal)]
        kept = condense(news, MOST_PROPOSALS - spare)
        shown = sum(1 if proposal.title else len(proposal.quotes) for proposal in kept)
        counts = {
            "already in STATE.md or proposed before": len(weighed) - len(news),
            "without a true quotation": answers.unfounded if answers else 0,
            "for lack of room": len(offered) - len(weighed) + len(news) - shown,
        }
        left_out = [f"{number} {why}" for why, number in counts.items() if number]
        findings = Findings(kept, remarks=[] if answers else recurring(sources, self.name))
        if left_out:
            findings.remarks.append(f"Left out: {'; '.join(left_out)}.")
        findings.warnings = {
            source.arrival.id: "very long, so read in excerpts" for source in sources if not source.whole
        }
        if answers and answers.failed:
            findings.remarks.append(UNREAD)
            findings.warnings |= dict.fromkeys(answers.failed, "the model gave no usable reply")
        return findings

    def trim(self) -> Proposal | None:
        now = self._vault.now()
        blocks = [block for block in self._blocks if any(p.relation == "trim" for p in block.proposals)]
        if not self._items or (blocks and (now - blocks[-1].time).days < TRIM_PAUSE_DAYS):
            return None
        edited = date.fromisoformat(day_saved(self._catalog.entries[self._state_path].mtime_ns))
        before = [proposal for proposal in self._earlier if proposal.relation == "trim"]
        return trim_for(self._items, self._state_path, edited, now.date(), before)

    def record(self, findings: Findings, sources: Sequence[Source] = ()) -> Block:
        ledger = self._vault.ledger
        taken = set(ledger.proposals.by_id)
        proposals = []
        for proposal in findings.proposals:
            proposals.append(_named(proposal, self.name, taken))
            taken.add(proposals[-1].id)
        ids = [source.arrival.id for source in sources]
        brief = len(sources) <= _MOST_SUMMARIES
        block = Block(
            entry=f"proposals-{fingerprint(f'{self.name} {ids} {sorted(taken)}', 8)}",
            project=self.name,
            path=self._path,
            by=findings.by,
            notes=ids,
            proposals=proposals,
            read=[_listed(source, findings.warnings.get(source.arrival.id), brief) for source in sources],
            remarks=findings.remarks,
        )
        return ledger.append(block)


def _named(proposal: Proposal, project: str, taken: set[str]) -> Proposal:
    """With its one line, and an id that depends only on what it says, unless another proposal has that one."""
    first, *others = proposal.quotes
    ids = (f"p-{fingerprint(f'{project} {proposal.relation} {first.text} {n}', 6)}" for n in count())
    text = proposal.title or f"{proposal.bearing}: {first.text}" + f" (and {len(others)} more)" * bool(others)
    return replace(proposal, id=next(id for id in ids if id not in taken), text=text)


def _listed(source: Source, warning: str | None, with_summary: bool) -> NoteRead:
    summary = gist_of(Note(source.text)).summary if with_summary else ""
    repeats_title = summary.rstrip(".") == source.title or source.title.endswith("…")
    about = " ".join(filter(None, ["" if repeats_title else summary, warning and f"({warning})"]))
    return NoteRead(source.arrival.path, source.title, source.arrival.at.isoformat(), about)


def trim_for(
    items: Sequence[Item], path: str, edited: date, today: date, before: Sequence[Proposal]
) -> Proposal | None:
    """`before` holds the project's earlier trims: no item is held up twice."""
    ticked = [item for item in items if item.done]
    dated = [item for item in items if not item.done and _is_old(parse_date(item.text), today)]
    reasons = []
    if len(items) > LONG_ITEMS or sum(len(item.text) for item in items) > LONG_CHARACTERS:
        reasons.append(
            f"It has grown long: {len(items)} items, {sum(len(item.text.split()) for item in items):,} words."
        )
    if _is_old(edited, today):
        reasons.append(f"It has not changed since {edited}.")
    if not reasons and len(ticked) + len(dated) < MANY_SPENT:
        return None
    if ticked:
        reasons.append(f"Ticked off: {len(ticked)}.")
    if dated:
        reasons.append(f"Dated more than {STALE_DAYS} days ago: {len(dated)}.")
    rest = sorted(items, key=lambda item: (item.section == FOCUS, item.section == DECISIONS))
    texts = list(dict.fromkeys(one_line(item.text, QUOTE_LENGTH) for item in [*ticked, *dated, *rest]))[:_MOST_QUOTES]
    if any(quote.text in texts for proposal in before for quote in proposal.quotes):
        return None
    quotes = tuple(Quote(text, "", path, layout.STATE) for text in texts)
    why = " ".join([*reasons, "Agents read it first, so keep only what still holds. You could start here:"])
    return Proposal("trim", "Upkeep", quotes, title="Trim STATE.md", why=why)


def _is_old(day: date | None, today: date) -> bool:
    return day is not None and (today - day).days > STALE_DAYS
