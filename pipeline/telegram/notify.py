"""The tick's last step: bring the outbox up to date, and send what is due. Only then is the client loaded."""

import re
from datetime import time, timedelta

from pipeline.telegram.account import Account
from pipeline.telegram.news import collect_news, follow_drops, open_outbox, speaker
from pipeline.telegram.outbox import Outbox, Pending, load_outbox, review_alerts, save_outbox
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.layout import SETTINGS
from pipeline.vault.root import Vault
from pipeline.vault.tick import Tick

_WHOLE_TICK = "tick"
_LONGEST_PAUSE = timedelta(days=1)

_TIME = r"(\d{1,2})(?:[:.h]?(\d\d))?h?(?:([ap])\.?m\.?)?"


def tell_news(catalog: Catalog, account: Account, tick: Tick) -> None:
    vault = catalog.vault
    outbox = open_outbox(vault)
    outbox.quiet_hours = vault.settings.telegram.quiet_hours
    quiet = _is_quiet_now(vault, outbox, tick)
    collect_news(vault, outbox)
    follow_drops(vault, outbox)
    _greet(vault, outbox, tick)
    review_alerts(outbox, tick.problems, complete=not tick.cut_short and not tick.errors)
    # An answer is for someone who has just written, and so is awake.
    due = [item for item in outbox.queue if item.reply_to or not quiet]
    if not due:
        outbox.error = ""
    save_outbox(vault, outbox)
    if due and not _is_paused(vault, outbox):
        from pipeline.telegram.delivery import Delivery
        from pipeline.telegram.messages import Wording

        catalog.refresh()
        words = Wording(catalog, takes_replies=account.inbox and vault.is_filer)
        Delivery(vault, account, outbox, tick).send(due, words)
    if outbox.error:
        tick.problem("telegram", f"Messages are waiting to be sent. {outbox.error}")


def tell_failure(vault: Vault, account: Account, message: str) -> None:
    """Reads nothing from the vault, which may be what is broken."""
    outbox = load_outbox(vault)
    if outbox is None:
        return
    from pipeline.telegram.delivery import Delivery
    from pipeline.telegram.messages import alert_message

    tick = Tick()
    tick.problem(_WHOLE_TICK, message)
    review_alerts(outbox, tick.problems, complete=False)
    save_outbox(vault, outbox)
    due = [item for item in outbox.queue if (item.kind, item.key) == ("alert", _WHOLE_TICK)]
    if due and not _is_quiet_now(vault, outbox, tick) and not _is_paused(vault, outbox):
        # Without the settings there is no telling whether the error names something private.
        words = alert_message(vault, "alert", ["Ticks cannot run at all, so nothing is being filed."])
        Delivery(vault, account, outbox, tick).send(due, lambda _: words)


def _greet(vault: Vault, outbox: Outbox, tick: Tick) -> None:
    """The morning message goes with the first tick after its time, so a machine that slept sends it on waking."""
    written, now = vault.settings.telegram.morning, vault.now()
    if not written.strip() or outbox.morning == now.date().isoformat():
        return
    found = re.fullmatch(_TIME, "".join(written.lower().split()))
    if (start := _time(*found.group(1, 2, 3)) if found else None) is None:
        tick.problem("morning", f'{SETTINGS}: `telegram.morning` is {written!r}; write a time, as in "07:30"')
    elif now.time() >= start and speaker(vault) == vault.machine:
        outbox.morning = now.date().isoformat()
        outbox.queue = [*(item for item in outbox.queue if item.kind != "today" or item.reply_to), Pending("today")]


def _is_quiet_now(vault: Vault, outbox: Outbox, tick: Tick) -> bool:
    try:
        return is_quiet(outbox.quiet_hours, vault.now().time())
    except VaultError as error:
        tick.problem("quiet-hours", str(error))
        return False


def _is_paused(vault: Vault, outbox: Outbox) -> bool:
    """A pause that is implausibly long comes from a clock that was set back."""
    return 0 < outbox.paused_until - vault.now().timestamp() < _LONGEST_PAUSE.total_seconds()


def is_quiet(hours: str, now: time) -> bool:
    """The start is included and the end is not. Times are this machine's."""
    if not hours.strip():
        return False
    start, end = parse_quiet_hours(hours)
    return start <= now < end if start < end else now >= start or now < end


def parse_quiet_hours(hours: str) -> tuple[time, time]:
    found = re.fullmatch(rf"{_TIME}(?:[-–—~]|to){_TIME}", "".join(hours.lower().split()))
    # In "10-7am" the first time could be either of two.
    if found and bool(found[3]) == bool(found[6]):
        start, end = _time(*found.group(1, 2, 3)), _time(*found.group(4, 5, 6))
        if start is not None and end is not None and start != end:
            return start, end
    raise VaultError(f'{SETTINGS}: `telegram.quiet_hours` is {hours!r}; write two different times, as in "22:00-07:00"')


def _time(hour_digits: str, minute_digits: str | None, half: str | None) -> time | None:
    hour, minute = int(hour_digits), int(minute_digits or 0)
    if minute > 59 or (hour, minute) > (24, 0) or (half and not 1 <= hour <= 12):
        return None
    return time(hour % 12 + 12 * (half == "p") if half else hour % 24, minute)
