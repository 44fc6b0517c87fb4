"""When to tell the owner that something is stuck, and that it no longer is.

The first alert and the first recovery go out at once. Each time that a problem comes back it must last three times as
many ticks before it is believed, so that one which comes and goes falls silent. Counting ticks rather than hours
makes sleep and a changed clock harmless.
"""

from collections.abc import Mapping

from pipeline.messaging.outbox import Alert, Item, Outbox

_MOST_PATIENCE = 27
_FORGOTTEN_AFTER_TICKS = 144


def review_alerts(outbox: Outbox, problems: Mapping[str, str], *, complete: bool) -> None:
    """Take in one tick's problems. A tick that is not `complete` may not have met them all, so it clears none."""
    for key, text in problems.items():
        outbox.alerts.setdefault(key, Alert(text)).text = text
    for key, alert in list(outbox.alerts.items()):
        stuck = key in problems
        if not stuck and not complete:
            continue
        alert.calm = 0 if stuck else alert.calm + 1
        alert.contradicted = 0 if stuck == alert.raised else alert.contradicted + 1
        if alert.contradicted >= min(3 ** (alert.changes // 2), _MOST_PATIENCE):
            _change(outbox, key, alert)
        if alert.calm >= _FORGOTTEN_AFTER_TICKS:
            del outbox.alerts[key]


def _change(outbox: Outbox, key: str, alert: Alert) -> None:
    alert.raised, alert.contradicted = not alert.raised, 0
    unsent = next((item for item in outbox.queue if item.kind in ("alert", "recovery") and item.key == key), None)
    if unsent:
        # The owner never heard of the last change, so what they know is right again.
        outbox.queue.remove(unsent)
        alert.changes -= 1
    else:
        outbox.queue.append(Item("alert" if alert.raised else "recovery", key, alert.text))
        alert.changes += 1
