"""Link files: `.webloc` from a Mac and `.url` from Windows."""

import plistlib
import re
from xml.parsers.expat import ExpatError

from pipeline.normalize.draft import Drop, Links, Unreadable
from pipeline.normalize.links import Link, is_web_address

_SECTION = re.compile(r"^[ \t]*\[InternetShortcut\](.*?)(?=^[ \t]*\[|\Z)", re.IGNORECASE | re.MULTILINE | re.DOTALL)
_URL = re.compile(r"^[ \t]*URL[ \t]*=(.*)", re.IGNORECASE | re.MULTILINE)


def read_webloc(drop: Drop) -> Links:
    try:
        return _link(drop, plistlib.loads(drop.data)["URL"])
    except (ValueError, ExpatError, LookupError, TypeError, AttributeError, RecursionError):
        raise Unreadable("it is a damaged link file, with no address in it") from None


def read_url(drop: Drop) -> Links:
    text = "\n".join(drop.text.splitlines())
    section = _SECTION.search(text)
    setting = _URL.search(section[1] if section else text)
    return _link(drop, setting[1] if setting else text)


def _link(drop: Drop, url: str) -> Links:
    url = url.strip().strip('"')
    if "\n" in url or not is_web_address(url):
        raise Unreadable("it holds no http or https address")
    return Links([Link(url, drop.stem)])
