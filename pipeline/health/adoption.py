"""What `init` finds in a folder of notes. It also does the slow first reading, so that the first drop need not wait."""

from typing import TYPE_CHECKING, NamedTuple

from pipeline.route.achieved import keep_measure
from pipeline.route.learned.examples import warm_router
from pipeline.route.trials import placed_by_hand
from pipeline.search.index import index_step
from pipeline.text.markup import counted
from pipeline.vault.catalog import Catalog
from pipeline.vault.description import describing_file
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

if TYPE_CHECKING:
    from pipeline.route.evaluate import Score

# With fewer, a share would be mostly luck, and the first drop is quick anyway.
_FEWEST_TRIED, _FEWEST_FILED = 100, 30
_SUMMARISED_TOGETHER = 500


class Adoption(NamedTuple):
    notes: int
    in_projects: int
    projects: int
    described: int
    """The projects that have a STATE.md, a folder note or a README."""
    score: "Score | None" = None
    notice: str | None = None

    @property
    def lines(self) -> list[str]:
        if not self.notes:
            return []
        said = [f"Found {counted(self.notes, 'note')}, {self.in_projects:,} in {counted(self.projects, 'project')}."]
        if bare := self.projects - self.described:
            said.append(f"Without a STATE.md, folder note or README to go by: {counted(bare, 'project')}.")
        if score := self.score:
            filed = score.right + score.wrong
            said += [
                f"Filing was tried on {score.notes:,} of your notes, each hidden in turn, without a model:",
                f"  {filed:5,} would be filed" + f", {score.right:,} of them where you keep them" * bool(filed),
                f"  {score.notes - filed:5,} would wait for you in review",
            ]
            if filed >= _FEWEST_FILED:
                said[-2] += f" ({score.right / filed:.0%})"
            said.append("Drops unlike these notes may do worse. Nothing was moved; `vaultpipe eval` has more.")
        return said + [f"Note: {self.notice}."] * bool(self.notice)


def take_stock(vault: Vault, tick: Tick) -> Adoption:
    """Writes only to the cache."""
    tick.progress("Listing your notes", 0, 1)
    with Catalog(vault) as catalog:
        tick.progress("Listing your notes", 1, 1)
        notes = [path for path, entry in catalog.entries.items() if entry.kind == "note"]
        projects = vault.projects()
        described = sum(describing_file(vault, project) in catalog.entries for project in projects)
        found = Adoption(len(notes), sum(bool(vault.folders.project_of(n)) for n in notes), len(projects), described)
        listed = [path for path in notes if vault.folders.place_of(path)]
        for start in tick.each("Summarising", range(0, len(listed), _SUMMARISED_TOGETHER)):
            catalog.describe(listed[start : start + _SUMMARISED_TOGETHER])
        index_step(catalog, tick)
        if len(placed := placed_by_hand(catalog)) < _FEWEST_TRIED:
            return found
        from pipeline.route import evaluate

        tick.progress("Trying filing on your notes", 0, 2)
        router = warm_router(catalog)
        keep_measure(catalog.cache, router.measured)
        tick.progress("Trying filing on your notes", 1, 2)
        hidden = evaluate.hide(vault.folders, router, placed[: evaluate.MOST_NOTES])
        return found._replace(score=evaluate.score_router(vault.folders, hidden), notice=router.notice)
