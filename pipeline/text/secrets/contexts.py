"""Credentials known by their place in a URL, a command, a call or a well-known file."""

from collections.abc import Iterator

from pipeline.text.secrets.values import Span, compiled, is_placeholder

_REACH = 600
_WORD = r"[\"']?([^\s\"'`]{3,200})"
_ODD = r"((?=\S{0,60}\d)(?=\S{0,60}[A-Za-z])[^\s\"'`]{5,60}[^\s\"'`.,;)])"
_USER_AND_PASSWORD = rf"[\w.@-]{{2,60}}(?: / |:(?!//)){_ODD}"
_LAST_STRING = r"[\"']([^\"'\n]{1,200})[\"']"
_TWO_STRINGS = rf"[\"'][^\"'\n]{{1,100}}[\"'], ?{_LAST_STRING}\)"
_ARGUMENTS = r" (?:[^\n|;&]{0,200}? )?"
_READS_A_SECRET = (
    r"(?:sudo -S|chpasswd|[^\n|]{0,200}(?:--password-stdin|--with-token|passwd --stdin|secret (?:set|put)))"
)

# A row is lower-case text that must be present, and a pattern whose group is the credential.
_IN_URLS = (
    ("@", r"://[^\s:/?#\[\]]{0,100}+:(?!\d{1,5}[/?#\])])([^\s\"'`]{1,200})@(?=[\w\[${<])"),
    ("@", r"://(?=[A-Za-z_-]{0,200}+\d)([\w-]{20,200}+)(?::|:x-oauth-basic)?@"),
    ("@tcp(", r":([^\s:]{1,100})@tcp\("),
    ("hooks.slack.com/", r"hooks\.slack\.com/\w++/([\w/]{20,})"),
    ("/api/webhooks/", r"/api/webhooks/\d++/([\w-]{20,})"),
    ("sig=", r"[?&;]sig=([\w%+/=-]{16,})"),
    ("signature=", r"[?&;][\w-]{0,10}[Ss]ignature=([\w%+/=-]{16,})"),
    ("jdbc:oracle:", r"jdbc:oracle:\w++:\w{1,60}/([^\s@]{1,100})@"),
)
_IN_COMMANDS = (
    ("curl ", r"\s(?:-u ?|--user[ =])[\"']?([^\s:\"']{16,100}+):[\"']?\s"),
    ("curl ", r"\s(?:-u ?|--user[ =])[\"']?[^\s:\"']{1,100}+:(?!\d+\s)([^\s\"']+)"),
    ("mysql", rf"mysql\w{{0,10}}{_ARGUMENTS}-p{_WORD}"),
    ("sshpass", rf"sshpass +-p ?{_WORD}"),
    (" -p ", rf"(?:(?:docker|podman|az|oc|registry) login|\bmongo(?:sh|dump|restore)?){_ARGUMENTS}-p +(?!\d+:){_WORD}"),
    (" -p ", rf"\b(?:sqlcmd|bcp|zip|unzip|mosquitto_[ps]ub){_ARGUMENTS}-P +{_WORD}"),
    ("redis-cli ", rf"redis-cli{_ARGUMENTS}-a +{_WORD}"),
    ("ldap", rf"ldap[a-z]{{3,8}}{_ARGUMENTS}-w +{_WORD}"),
    ("smbclient ", rf"smbclient{_ARGUMENTS}-U ?[^\s%]{{1,100}}%{_WORD}"),
    ("htpasswd -", rf"htpasswd -\w{{0,5}}b\w{{0,5}} \S{{1,200}} \S{{1,100}} {_WORD}"),
    ("vault login ", r"vault login (\w[\w.-]{15,200}+)(?!=)"),
    ("echo ", rf"echo (?:-n )?{_WORD}[\"']? ?\| ?{_READS_A_SECRET}"),
    ("secret ", rf"secret (?:set|put|create){_ARGUMENTS}(?:--body|-b|--value)[ =]{_WORD}"),
    ("-securestring ", rf"(?i)ConvertTo-SecureString (?:-String )?{_LAST_STRING}"),
)
_IN_CODE = (
    ("identified ", r"(?i)identified (?:with \w+ )?by ['\"]([^'\"\n]{1,200})"),
    ("login(", rf"login\({_TWO_STRINGS}"),
    ("auth", rf"[Aa]uth(?: ?= ?)?\({_TWO_STRINGS}"),
    ("credential", rf"Credentials?\({_TWO_STRINGS}"),
    ("getconnection(", rf"getConnection\([^\n,]{{1,200}}, ?{_TWO_STRINGS}"),
    ("jwt.", rf"jwt\.(?:sign|verify|encode|decode)\((?:\w{{1,60}}|\{{[^\n}}]{{0,200}}\}}), ?{_LAST_STRING}"),
)
_IN_FILES = (
    ("machine ", r"machine \S{1,100}\s+login \S{1,100}\s+password (\S+)"),
    (":543", r"(?m)^[\w.*-]{1,100}+:543\d:[\w*-]{1,60}+:[\w.@*-]{1,60}+:(\S+)$"),  # .pgpass
    ("wifi:", r"WIFI:(?:[^\n;]{1,100};){0,3}P:([^\n;]{1,100});"),
    ("$2", r"(\$2[aby]\$\d\d\$[\w./]{53})"),
    (":$", r":(\$[156y]\$[\w./$=]{20,200})"),  # /etc/shadow
    ("akia", r"AKIA[A-Z0-9]{16}[\s,:;/\"']{1,5}([A-Za-z0-9+/]{40})(?![\w+/])"),
    ("private-lines:", r"Private-Lines: \d+\r?\n((?:[A-Za-z0-9+/=]{4,}+(?:\r?\n|$))++)"),
)
_IN_PROSE = (
    (" phrase", r"(?i)(?:seed|recovery) phrase(?: is)?\W{1,8}((?:[a-z]{3,8} ){11,23}[a-z]{3,8})\b"),
    ("login", rf"(?i)login(?: with| as| is)?:? {_USER_AND_PASSWORD}"),
    ("log in", rf"(?i)log in (?:with|as):? {_USER_AND_PASSWORD}"),
    ("cred", rf"(?i)cred(?:ential)?s(?: are)?:? {_USER_AND_PASSWORD}"),
    (" the password", rf"(?<!\S)[\"'`]?{_ODD}[\"'`]? (?:is|as) the password"),
)
_COOKIES = r"(?=[^\n\"']{0,400}?=[^\s;\"']{8})([\w.-]{1,60}=[^\s;\"']*+(?:; ?[\w.-]{1,60}=[^\s;\"']*+)*+)"
_IN_HEADERS = (
    ("cookie", rf"(?i)(?:cookie[\"']?:|--cookie) *+[\"']?{_COOKIES}"),
    ("curl ", rf"\s-b [\"']?{_COOKIES}"),
)
_CONTEXTS = {
    "credential in a URL": _IN_URLS,
    "password in a command": _IN_COMMANDS,
    "password": (*_IN_CODE, *_IN_FILES, *_IN_PROSE),
    "cookie": _IN_HEADERS,
}


def credentials_in_context(text: str, lowered: str) -> Iterator[Span]:
    for kind, rows in _CONTEXTS.items():
        for needle, pattern in rows:
            if needle not in lowered:
                continue
            for start, end in _surroundings(needle, lowered):
                for match in compiled(pattern).finditer(text, start, end):
                    if not is_placeholder(match[1]) and match[1].lower() not in ("password", "pass", "pwd"):
                        yield kind, *match.span(1)


def _surroundings(needle: str, text: str) -> Iterator[tuple[int, int]]:
    """The stretches around a needle, so that a long text is not read whole by every pattern.

    Each ends with a paragraph, and so never inside a credential.
    """
    at = text.find(needle)
    while at >= 0:
        start, end = max(0, at - _REACH), 0
        while at >= 0 and (not end or at - _REACH <= end):
            end = text.find("\n\n", at + _REACH) + 1 or len(text)
            at = text.find(needle, max(at + 1, end - _REACH)) if end < len(text) else -1
        yield start, end
