"""Credentials known by what stands in front of them: `api_key: ...`, `--token ...`, "the password is ..."."""

import re
from collections.abc import Iterator

from pipeline.vault.credentials.judging import Value, is_credential
from pipeline.vault.credentials.names import PASSWORD, Label, label_at, mentions
from pipeline.vault.credentials.values import (
    ORDINARY_WORDS,
    Span,
    compiled,
    is_code,
    is_odd,
    is_placeholder,
    looks_random,
)

# Looking no further keeps the time linear when a long text is nothing but labels.
_LONGEST_JUDGED = 300

_QUOTE = r"(?:\\?[\"'`]|&quot;)"
_ASSIGNED = (
    rf"(?:{_QUOTE}|[\]*]){{0,3}}"
    r"(?: \([^()\n]{1,40}\))?[ \t]{0,40}+(?:"
    r"(?:: ?&?(?:str|string|String|SecretStr)[?!]? ?)?=(?![=>~])|[:?]=|=>|->|<-|→|%3[Dd]|[:：](?!:)"
    r"|(?:\|\||\?\?)(?= ?[\"'])"  # a default in JavaScript
    r"|(?:</key>\s{0,40}<string)?>(?=[^<>\n]{1,200}</)|value=|\r?\n[ \t]{1,40}value:"  # XML and Kubernetes
    r")(?:\*\*(?=\s))?[ \t]{0,40}+"
    r"(?:(?:!!\w{1,10}|&[a-z_-]{1,30}) (?=\S)|\[(?=[\"']))?"  # YAML's tags and anchors; the start of a list
)
_BESIDE = (
    r"[\"'], ?(?=[\"'][^\"'\n]{1,200}[\"']\))|\((?=[\"']\S{6,200}[\"']\))"  # in a call
    r"|\*{0,2} {1,80}\| (?=\S{6,200} {1,80}\|)"  # in a table's row
    r"|(?i:\*{0,2}(?: (?:for|of|on|to|at|in|from|für|de|para|per|от|для)(?: [\w.@'’/:-]{0,60}[\w'’]){1,5}?)?"
    r"(?: (?:is|are|was|will be|(?:changed|set|reset) to|ist|lautet|es|est|è|é)"
    r"(?: (?:now|still|just|(?:set|changed|reset) to))?:?|:|'s| [=–—-]| to| as)(?: {1,8}|(?=\r?\n)))"
    r"|\s?[是为為は는][:：]?\s?|,?[ \t]{1,8}"
)
# YAML and people both put a value on the line below its label.
_BELOW = r"(?:[|>]-?)?\r?\n\s{0,40}+(?:```\w{0,20}\s{1,40}|- )?(?=\S{6,4000}+[ \t]{0,40}(?:\r?\n|$))"
_BARE = r"[^\s\"'`，。；：、！？（）「」【】]"
_VALUE = (
    r"(?i:(?:\\?[\"'`])?(?:bearer|basic|token|digest|bot|apikey) (?=\S{8}))?"
    r"(?:[brufN]?(?P<quote>\"{3}|'{3}|\\?[\"'`]|&quot;|\*\*)(?P<quoted>(?:''|\\[\"'](?=\w)|(?!(?P=quote))[^\n]){1,500}+)(?P=quote)"
    r"|[“‘「](?P<curly>[^\n”’」]{1,200})[”’」]"
    rf"|[\"'`]?(?P<bare>{_BARE}(?:{_BARE}|['\"](?=\w)){{0,{_LONGEST_JUDGED}}}+))"
)
_AFTER_BARE = r"</|\\n|\]\(|&(?:amp;)?[a-z_]{2,}=|;[A-Za-z ]{3,}=|,[a-z_]{2,}[=:]|%26\w+%3[Dd]|(?<=[!-~])[^\x00-\u2e7f]"
_NEXT_IN_LIST = r"[\"']?(?:,\s{0,40}+|\r?\n[ \t]{0,40}+- )[\"']?([\w+/-]{16,200}+=?=?)(?![\w=:.])"
_PASSPHRASE = r"[a-z0-9]{2,20}(?: [a-z0-9]{2,20}){2,11}(?=\.?[ \t]{0,40}(?:[\r\n]|$))"
_COLUMN = r"(?:[\w-]{1,20} )?(?:password|passwd|passphrase|secret|token|api[ _-]?key)"


def labelled_credentials(text: str, lowered: str) -> Iterator[Span]:
    positions = sorted(mentions(lowered))
    if positions and "|" in text and compiled(rf"\|[ \t`*]{{0,80}}+{_COLUMN}\b").search(lowered):
        yield from _table_columns(text)
    covered = 0
    for position in positions:
        label = label_at(text, lowered, position) if position >= covered else None
        if label and (span := _value_after(text, label)):
            covered = span[1]
            yield ("password" if label.kind == PASSWORD else "key or token"), *span
            while (item := compiled(_NEXT_IN_LIST).match(text, covered)) and looks_random(item[1]):
                covered = item.end()
                yield "key or token", *item.span(1)


def _value_after(text: str, label: Label) -> tuple[int, int] | None:
    assigned = compiled(_ASSIGNED).match(text, label.end)
    lead = assigned or compiled(_BESIDE).match(text, label.end)
    if not lead or (lead[0] == ":" and text.endswith(f":{label.name}", 0, label.end)):  # as in an ARN
        return None
    below = compiled(_BELOW).match(text, lead.end())
    match = compiled(_VALUE).match(text, (below or lead).end())
    if not match:
        return None
    quoted = match["bare"] is None
    start, end = match.span("quoted" if match["quoted"] else "curly") if quoted else _trimmed(match)
    phrase = lead[0].strip() and label.kind == PASSWORD and compiled(_PASSPHRASE).match(text, start)
    if phrase and _is_passphrase(phrase[0].split(), bool(assigned) or "phrase" in label.name):
        return phrase.span()
    value = Value(text[start:end], quoted, lead[0], bool(assigned), bool(below), text[end : end + 40])
    if not is_credential(label, value):
        return None
    rest = end - start > _LONGEST_JUDGED - 10 and compiled(r"[^\s\"'`]*").match(text, end)
    return start, rest.end() if rest else end


def _is_passphrase(words: list[str], expected: bool) -> bool:
    """Words that make no sentence. Google's app passwords are four groups of four letters."""
    is_grouped = list(map(len, words)) == [4] * 4
    return (expected or is_grouped) and not set(words) & (ORDINARY_WORDS - {"correct"})


def _trimmed(match: re.Match[str]) -> tuple[int, int]:
    """An unquoted value without the punctuation, closing tag or further parameters that follow it."""
    value = re.split(_AFTER_BARE, match["bare"], maxsplit=1)[0].removesuffix("**").rstrip(".,;:?\\")
    if not re.search(r"[(\[{]", value):
        value = value.rstrip(")]}.,;")
    return match.start("bare"), match.start("bare") + len(value)


def _table_columns(text: str) -> Iterator[Span]:
    """The cells below a heading such as `| Password |`."""
    columns: set[int] = set()
    previous: list[str] = []
    previous_end = -1
    for row in re.finditer(r"(?m)^[ \t]*+\|.*", text):
        cells = list(compiled(r"\|[ `]*+((?:\\\||[^|`\s])*+)[^|]*+").finditer(text, *row.span()))
        if row.start() != previous_end + 1:
            columns = set()
        if re.fullmatch(r"[\s|:-]+", row[0]):
            columns = {number for number, heading in enumerate(previous) if re.fullmatch(_COLUMN, heading)}
        for number, cell in enumerate(cells):
            if number in columns and is_odd(cell[1]) and not is_placeholder(cell[1]) and not is_code(cell[1]):
                yield "password", *cell.span(1)
        previous, previous_end = [cell[0].strip("|`* \t").lower() for cell in cells], row.end()
