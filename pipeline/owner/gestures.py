"""Settling a task, a proposal or a note, and taking that back. Commands, Telegram and ticked boxes all come here.

A gesture is a few ASCII words, under 64 bytes: `done TASK`, `accept PROPOSAL`, `reject PROPOSAL`, `move NOTE PLACE`,
`undo` or `undo ID TURN`. The likely replacement of a fact is ruled on as a proposal is.
Repeating one is harmless, but for the bare `undo`. Each function raises
VaultError with a plain reason. To move, discard or undo, the caller holds the tick's lock.
"""

from typing import NamedTuple

from pipeline.memory import replacements, tasks
from pipeline.memory.fact_file import CURRENT, SUPERSEDED
from pipeline.memory.facts import FactBook
from pipeline.search.succession import forget_pair
from pipeline.synthesize.standing import Standing, find, id_typed, record_ruling
from pipeline.text.encoding import fingerprint
from pipeline.text.markup import one_line
from pipeline.text.paths import folder_of, name_of
from pipeline.vault import layout
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.records import BY_HAND, Accepted, Acted, Done, Proposal, Rejected, Ruling, Undone, Unsettled, Verb
from pipeline.vault.root import Vault

_RULINGS: dict[str, type[Ruling]] = {"accept": Accepted, "reject": Rejected}
_EDITS = {"done": "tick off or delete", "unblocks": "take out of Stuck", "contradicts": "correct"}
_FACT_NEWS = {"accept": "Superseded", "reject": "Still holds"}
_MOVED = "Moved “{title}” to {place}."
_LONGEST_QUOTED = 100


class Outcome(NamedTuple):
    sentence: str
    """Masked and on one line. It may tell of private matter: `told` screens it."""
    discreet: str
    """The same without any matter."""
    id: str = ""
    changed: bool = True
    """False if things were so already."""
    paths: tuple[str, ...] = ()
    proposal: tuple[Proposal, str] | None = None
    """With its project."""
    undo: str = ""
    """The gesture that takes back just this, and only once."""

    def is_hidden(self, boundary: Boundary) -> bool:
        return any(map(boundary.hides, self.paths)) or bool(self.proposal and boundary.hides_proposal(*self.proposal))

    def told(self, boundary: Boundary) -> str:
        """Make the boundary after the gesture, which may have moved a note."""
        return self.discreet if self.is_hidden(boundary) else self.sentence


def carry_out(catalog: Catalog, gesture: str, *, may_share: bool = False) -> Outcome:
    """`may_share` is for the owner in person: then a move, or its undoing, can end a note's privacy."""
    gesture, _at, offered_at = gesture.partition(" @")
    if offered_at:
        verb, id, *_ = gesture.split(" ")
        _require_unsettled(catalog, verb, id, offered_at)
    match gesture.split(" ", 2):
        case ["done", id]:
            return finish(catalog, id)
        case ["accept", id]:
            return accept(catalog, id)
        case ["reject", id]:
            return reject(catalog, id)
        case ["move", id, place]:
            return move(catalog, id, place, may_share=may_share)
        case ["undo"]:
            return undo(catalog, may_share=may_share)
        case ["undo", id, turn] if turn == str(catalog.vault.ledger.acts.turns[id]):
            return undo(catalog, id, may_share=may_share)
        case ["undo", id, _]:
            return _unchanged("That has been undone or changed since.", id)
    raise VaultError("that is no gesture that this version knows")


def move_gesture(vault: Vault, path: str, place: str) -> str:
    """`place` is a folder, such as `Projects/garden`. Its name could be long or private, so a digest stands for it."""
    from pipeline.route.by_hand import handle_of

    return f"move {handle_of(vault, path)} {fingerprint(place, 6)}"


def offered(vault: Vault, gesture: str) -> str:
    """For a button or a box, which may be used days later: it then holds only if nothing was done meanwhile."""
    verb, id, *_ = gesture.split(" ")
    return gesture if verb == "undo" else f"{gesture} @{vault.ledger.acts.turns[id]}"


def _require_unsettled(catalog: Catalog, verb: str, id: str, turn: str) -> None:
    """Anyone who can write to the vault can tick a box, and filing a note from review would share it."""
    from pipeline.route.by_hand import path_of

    vault = catalog.vault
    if turn != str(vault.ledger.acts.turns[id]):
        raise VaultError("that has been settled or changed since")
    if verb == "move" and (path := path_of(catalog, id)):
        note = vault.trail.at.get(path)
        if vault.folders.is_waiting(path) and catalog.is_private(path):
            raise VaultError("its note has become private; settle it with `vaultpipe review`")
        if note and note.by in BY_HAND and not vault.folders.is_waiting(path):
            raise VaultError("you have filed its note since")


def finish(catalog: Catalog, typed: str) -> Outcome:
    vault = catalog.vault
    id = id_typed(typed, "t-")
    if earlier := vault.ledger.finished.by_id.get(id):
        return _of_task(vault, "Already done", earlier)._replace(changed=False)
    task = next((task for task in tasks.open_tasks(catalog) if task.id == id), None)
    if task is None:
        raise VaultError(f"no open task has the id or the words {_short(typed)!r}; `vaultpipe today --all` lists them")
    done = tasks.finish(vault, task)
    vault.ledger.append(Acted("done", id))
    return _with_undo(vault, _of_task(vault, "Done", done))


def accept(catalog: Catalog, typed: str) -> Outcome:
    """Record agreement. STATE.md stays the person's to edit, and work to be built still needs its draft."""
    return _rule(catalog.vault, typed, "accept")


def reject(catalog: Catalog, typed: str, reason: str = "") -> Outcome:
    return _rule(catalog.vault, typed, "reject", reason)


def move(catalog: Catalog, note: str, place: str, *, may_share: bool = False) -> Outcome:
    """`note` is an id or a path. `place` is as a person types it, or as `move_gesture` has it."""
    from pipeline.route.by_hand import follow_folders, move_by_hand
    from pipeline.vault.sharing import share_by_moving

    vault = catalog.vault
    follow_folders(catalog)
    path, acts = _present(catalog, note), len(vault.ledger.acts.standing)
    places = (*map(vault.folders.of_project, vault.projects()), *vault.folders.general_places)
    place = next((folder for folder in places if fingerprint(folder, 6) == place), place)
    was_private, known = catalog.is_private(path), vault.trail.at.get(path)
    target = move_by_hand(catalog, path, place)
    if was_private and known and may_share:
        share_by_moving(catalog, known.id, target)
    sentence = _with_title_and_place(catalog, target, _MOVED if target != path else "“{title}” stays in {place}.")
    sentence += " It is no longer private." * (was_private and not catalog.is_private(target))
    unseen = "ignored" if vault.folders.ignores(target) else "private"
    outcome = Outcome(sentence, f"It is in its place, and {unseen}.", changed=False, paths=(target,))
    if not (new := vault.ledger.acts.standing[acts:]):
        return outcome
    return _with_undo(vault, outcome._replace(id=new[0].id, changed=True))


def discard(catalog: Catalog, note: str) -> Outcome:
    """Only from review. Its bytes stay in the archive."""
    from pipeline.route import by_hand

    vault = catalog.vault
    by_hand.follow_folders(catalog)
    if (last := vault.ledger.acts.last_on(note)) and last.verb == "discard" and not by_hand.path_of(catalog, note):
        return _unchanged("It is already discarded.", note)
    path = _present(catalog, note)
    id, title = by_hand.handle_of(vault, path), _title(catalog, path)
    by_hand.discard(catalog, path)
    kept = "It stays in the archive."
    return _with_undo(vault, Outcome(f"Discarded “{title}”. {kept}", f"Discarded. {kept}", id, paths=(path,)))


def undo(catalog: Catalog, id: str = "", *, may_share: bool = False) -> Outcome:
    """Take back the last act that still stands, or the last on one task, proposal or note."""
    vault = catalog.vault
    acts = vault.ledger.acts
    act = acts.last_on(id) if id else next(reversed(acts.standing), None)
    if act is None:
        return _unchanged("There is nothing to undo.", id)
    if act.verb == "done":
        done = vault.ledger.finished.by_id.get(act.id)
        outcome = _of_task(vault, "Open again", done) if done else _unchanged("That task is open already.", act.id)
        tasks.reopen(vault, act.id)
    elif _is_replacement(act.id):
        outcome = _reopen_facts(vault, act)
    elif act.verb in _RULINGS:
        standing = find(vault, act.id)
        record_ruling(vault, standing, _RULINGS.get(act.was, Unsettled))
        outcome = _of_proposal(f"{act.was.capitalize()}ed again" if act.was else "Open again", standing)
    else:
        outcome = _put_back(catalog, act, may_share)
    vault.ledger.append(Undone(act.id))
    return outcome


def retold(catalog: Catalog, act: Acted) -> Outcome | None:
    """What was said of an act, for whoever was not there to hear it. None if its subject has gone."""
    vault = catalog.vault
    if act.verb == "done":
        done = vault.ledger.finished.by_id.get(act.id)
        return _with_undo(vault, _of_task(vault, "Done", done)) if done else None
    if _is_replacement(act.id):
        pair = replacements.acted_on(FactBook(vault), act)
        return _with_undo(vault, _of_facts(_FACT_NEWS[act.verb], act.id, pair)) if pair else None
    if act.verb in _RULINGS:
        return _with_undo(vault, _of_ruling(vault, act.verb, find(vault, act.id)))
    if (path := act.moves[-1].target) not in catalog.entries:
        return None
    return _with_undo(vault, Outcome(_with_title_and_place(catalog, path, _MOVED), "Moved.", act.id, paths=(path,)))


def edit_for(vault: Vault, standing: Standing) -> str:
    """What is left for the person to do in STATE.md once they agree. Empty if nothing is."""
    proposal = standing.proposal
    state = vault.project_file(standing.project, layout.STATE)
    if standing.line:
        return f"In {state}, line {standing.line}, {_EDITS.get(proposal.relation, 'update')}: “{proposal.item}”"
    if proposal.item or proposal.relation == "trim" or (proposal.kind == "task" and not proposal.title):
        return ""
    return f"To {state}, add: “{proposal.title or '”, “'.join(quote.text for quote in proposal.quotes)}”"


def _put_back(catalog: Catalog, act: Acted, may_share: bool) -> Outcome:
    from pipeline.route.by_hand import follow_folders, put_back

    follow_folders(catalog)
    path = put_back(catalog, act, may_share=may_share)
    if path is None:
        return _unchanged("That cannot be undone: the note or its old place has moved or gone since.", act.id)
    sentence = _with_title_and_place(catalog, path, "“{title}” is back in {place}.")
    return Outcome(sentence, "It is back where it was.", act.id, paths=(path,))


def _rule(vault: Vault, typed: str, verb: Verb, reason: str = "") -> Outcome:
    if _is_replacement(typed):
        return _rule_on_facts(vault, typed, verb)
    standing = find(vault, typed)
    was = "accept" if standing.is_accepted else "reject" if standing.state == "rejected" else ""
    if was == verb:
        return _of_proposal(f"Already {verb}ed", standing)._replace(changed=False)
    record_ruling(vault, standing, _RULINGS[verb], reason)
    vault.ledger.append(Acted(verb, standing.proposal.id, was))
    return _with_undo(vault, _of_ruling(vault, verb, standing))


def _is_replacement(typed: str) -> bool:
    return id_typed(typed, "").startswith(replacements.PREFIX)


def _rule_on_facts(vault: Vault, typed: str, verb: Verb) -> Outcome:
    id, book = id_typed(typed, replacements.PREFIX), FactBook(vault)
    if earlier := vault.ledger.acts.last_on(id):
        return _unchanged(f"Already {earlier.verb}ed: {id}. `vaultpipe undo` takes back what you did last.", id)
    pair = next((pair for pair in replacements.judged_pairs(vault, book) if pair.id == id), None)
    if pair is None:
        raise VaultError(f"no replacement of a fact waits under the id {_short(typed)!r}; see `vaultpipe today --all`")
    if verb == "accept":
        book.supersede(pair.old, pair.new)
    vault.ledger.append(Acted(verb, id, pair.both))
    if verb == "reject":
        forget_pair(vault, pair.old.path, pair.new.path)
    return _with_undo(vault, _of_facts(_FACT_NEWS[verb], id, pair))


def _reopen_facts(vault: Vault, act: Acted) -> Outcome:
    book = FactBook(vault)
    if not (pair := replacements.acted_on(book, act)):
        return _unchanged("That cannot be undone: one of the facts has been edited or deleted since.", act.id)
    if act.verb == "accept" and pair.old.status == SUPERSEDED:
        book.set_status(pair.old, CURRENT)
    return _of_facts("Open again", act.id, pair)


def _of_facts(news: str, id: str, pair: replacements.Replacement) -> Outcome:
    return Outcome(f"{news}: {_short(pair.old.line)}", f"{news}: {id}.", id, paths=(pair.old.path, pair.new.path))


def _of_ruling(vault: Vault, verb: str, standing: Standing) -> Outcome:
    outcome = _of_proposal(f"{verb.capitalize()}ed", standing)
    if verb == "accept" and (edit := edit_for(vault, standing)):
        return outcome._replace(sentence=f"{outcome.discreet} {edit}")
    return outcome


def _of_proposal(news: str, standing: Standing) -> Outcome:
    proposal = standing.proposal
    discreet = f"{news}: {proposal.id}."
    sentence = f"{news}: {proposal.id} {proposal.title or proposal.bearing}"
    return Outcome(sentence, discreet, proposal.id, proposal=(proposal, standing.project))


def _of_task(vault: Vault, news: str, done: Done) -> Outcome:
    note = vault.trail.notes.get(done.note)
    return Outcome(f"{news}: {done.text}", f"{news}: {done.id}.", done.id, paths=(note.path if note else done.source,))


def _with_undo(vault: Vault, outcome: Outcome) -> Outcome:
    return outcome._replace(undo=f"undo {outcome.id} {vault.ledger.acts.turns[outcome.id]}")


def _unchanged(sentence: str, id: str) -> Outcome:
    return Outcome(sentence, sentence, id, changed=False)


def _present(catalog: Catalog, note: str) -> str:
    from pipeline.route.by_hand import path_of

    if path := path_of(catalog, note):
        return path
    raise VaultError("that note is no longer there")


def _title(catalog: Catalog, path: str) -> str:
    return _short(catalog.entries[path].title if path in catalog.entries else name_of(path))


def _with_title_and_place(catalog: Catalog, path: str, sentence: str) -> str:
    folders, home = catalog.vault.folders, folder_of(path)
    place = {folders.review: "review", folders.tasks: "tasks"}.get(home, folders.label_of(home))
    return sentence.format(title=_title(catalog, path), place=_short(place))


def _short(text: str) -> str:
    return one_line(text, _LONGEST_QUOTED)
