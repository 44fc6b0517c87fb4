"""Quiet hours, as people write them: `22:00-07:00`, `22-7`, `10pm to 7:30am`."""

import re
from datetime import time

from pipeline.vault.errors import VaultError
from pipeline.vault.layout import SETTINGS

_TIME = r"(\d{1,2})(?:[:.h]?(\d\d))?h?(?:([ap])\.?m\.?)?"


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
