"""The rules, and what it means to break one."""

from typing import Literal, NamedTuple


class Rule(NamedTuple):
    severity: Literal["error", "warning"]
    title: str
    advice: str


RULES = {
    "credential": Rule("error", "Credentials", "Revoke it, and note only where the new one is kept."),
    "personal-number": Rule("error", "Passport, identity, card and account numbers", "Keep it in a password manager."),
    "possible-credential": Rule("warning", "Stock passwords and numbers in links", "Harmless, unless one is in use."),
    "account-figure": Rule("warning", "Exact account figures", "Agents read these files; give a rough size."),
    "relative-date": Rule("warning", "Relative dates", "They go stale; write YYYY-MM-DD."),
    "name-collision": Rule("warning", "Names that collide on a Mac or Windows", "Rename one, or they cannot sync."),
    "unreadable": Rule("warning", "Files that could not be checked", "Make them readable, or move them out."),
    "overgrown": Rule("warning", "Overgrown files", "Agents read these first; move the detail into notes."),
    "heading-language": Rule("warning", "Headings that are not English", "The text under them can be in any language."),
    "broken-link": Rule("warning", "Files with broken links", "Some may be notes that you have yet to write."),
    "unreached": Rule("warning", "Notes that no index reaches", "Link each, or move it into a project and run a tick."),
}


class Finding(NamedTuple):
    rule: str
    path: str
    line: int | None
    message: str
    """Never holds the credential, number or figure that was found."""
