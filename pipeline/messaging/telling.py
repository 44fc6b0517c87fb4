"""Bringing the outbox up to date, and sending what is due. The client is loaded only if something is."""

from datetime import timedelta

from pipeline.messaging.account import Account
from pipeline.messaging.alerts import review_alerts
from pipeline.messaging.following import follow_drops
from pipeline.messaging.news import collect_news, open_outbox
from pipeline.messaging.outbox import Item, Outbox, load_outbox, save_outbox
from pipeline.messaging.quiet import is_quiet
from pipeline.search.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

_WHOLE_TICK = "tick"
_LONGEST_PAUSE = timedelta(days=1)


def tell_news(catalog: Catalog, account: Account, tick: Tick) -> None:
    vault = catalog.vault
    outbox = open_outbox(vault)
    outbox.quiet_hours = vault.settings.telegram.quiet_hours
    quiet = _is_quiet_now(vault, outbox, tick)
    collect_news(vault, outbox)
    follow_drops(vault, outbox)
    review_alerts(outbox, tick.problems, complete=not tick.cut_short and not tick.errors)
    # An answer is for someone who has just written, and so is awake.
    due = [item for item in outbox.queue if item.reply_to or not quiet]
    if not due:
        outbox.error = ""
    save_outbox(vault, outbox)
    if due and not _is_paused(vault, outbox):
        _deliver(catalog, account, outbox, due, tick)
    if outbox.error:
        tick.problem("telegram", f"Messages are waiting to be sent. {outbox.error}")


def tell_failure(vault: Vault, account: Account, message: str) -> None:
    """Reads nothing from the vault, which may be what is broken."""
    outbox = load_outbox(vault)
    if outbox is None:
        return
    from pipeline.messaging.delivery import Delivery
    from pipeline.messaging.wording import alert_message

    tick = Tick()
    tick.problem(_WHOLE_TICK, message)
    review_alerts(outbox, tick.problems, complete=False)
    save_outbox(vault, outbox)
    due = [item for item in outbox.queue if (item.kind, item.key) == ("alert", _WHOLE_TICK)]
    if due and not _is_quiet_now(vault, outbox, tick) and not _is_paused(vault, outbox):
        # Without the settings there is no telling whether the error names something private.
        words = alert_message(vault, "alert", ["Ticks cannot run at all, so nothing is being filed."])
        Delivery(vault, account, outbox, tick).send(due, lambda _: words)


def _deliver(catalog: Catalog, account: Account, outbox: Outbox, due: list[Item], tick: Tick) -> None:
    from pipeline.messaging.delivery import Delivery
    from pipeline.messaging.wording import Wording

    catalog.refresh()
    words = Wording(catalog, takes_replies=account.inbox and catalog.vault.is_filer)
    Delivery(catalog.vault, account, outbox, tick).send(due, words)


def _is_quiet_now(vault: Vault, outbox: Outbox, tick: Tick) -> bool:
    try:
        return is_quiet(outbox.quiet_hours, vault.now().time())
    except VaultError as error:
        tick.problem("quiet-hours", str(error))
        return False


def _is_paused(vault: Vault, outbox: Outbox) -> bool:
    """A pause that is implausibly long comes from a clock that was set back."""
    return 0 < outbox.paused_until - vault.now().timestamp() < _LONGEST_PAUSE.total_seconds()
