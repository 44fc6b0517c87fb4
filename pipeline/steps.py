"""The steps of a tick, in order. A tick that has none to take does not load them."""

from collections.abc import Callable
from functools import partial

from pipeline.agents.daily import write_daily
from pipeline.agents.importer import import_step
from pipeline.health.flow import take_snapshot
from pipeline.health.git import commit_history
from pipeline.memory.agenda import keep_facts, write_context
from pipeline.normalize.attached import read_attached
from pipeline.normalize.stage import normalize
from pipeline.owner.boxes import act_on_ticks
from pipeline.owner.noticed import notice_changes
from pipeline.owner.page import keep_today
from pipeline.route.index_pages import write_indexes
from pipeline.route.stage import route
from pipeline.search.index import index_step
from pipeline.services.model import Model
from pipeline.synthesize.stage import synthesize
from pipeline.telegram.account import notify, receive
from pipeline.vault.catalog import Catalog
from pipeline.vault.cleared import list_cleared
from pipeline.vault.reconcile import reconcile
from pipeline.vault.relink.step import keep_links
from pipeline.vault.sharing import keep_private, record_tags
from pipeline.vault.state_versions import keep_states
from pipeline.vault.tick import Tick


def steps_of(catalog: Catalog, tick: Tick) -> dict[str, Callable[[], object]]:
    model = Model(catalog.vault, scheduled=not tick.manual, on_use=tick.come_back)
    return {
        "versions": partial(keep_states, catalog),
        "follow": partial(reconcile, catalog),
        "boxes": partial(act_on_ticks, catalog, tick),
        "receive": partial(receive, catalog, tick),
        "normalize": partial(normalize, catalog, tick),
        "tags": partial(record_tags, catalog),
        "route": partial(route, catalog, tick, model),
        "privacy": partial(keep_private, catalog, tick),
        "links": partial(keep_links, catalog, tick),
        "synthesize": partial(synthesize, catalog, tick, model),
        "indexes": partial(write_indexes, catalog, tick),
        "import": partial(import_step, catalog, tick),
        "facts": partial(keep_facts, catalog, tick, model),
        "daily": partial(write_daily, catalog, tick),
        "week": partial(notice_changes, catalog),
        "today": partial(keep_today, catalog, tick),
        "context": partial(write_context, catalog, tick),
        "attached": partial(read_attached, catalog, tick),
        "search": partial(index_step, catalog, tick),
        "health": partial(take_snapshot, catalog, tick),
        "history": partial(commit_history, catalog.vault, tick),
        "guard": partial(list_cleared, catalog),
        "notify": partial(notify, catalog, tick),
    }
