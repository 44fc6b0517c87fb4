"""Running a file of tests a second time, on a PARA vault that `init` has adopted.

The usual folders' names are replaced in the file's source. `-k on-para` picks these runs.
"""

import re
from types import ModuleType

import pytest

AGAIN = (
    "faults/test_promises.py",
    "faults/test_tick.py",
    "faults/test_writers.py",
    "interfaces/test_guard.py",
    "interfaces/test_hooks.py",
    "memory/test_brief.py",
    "memory/test_today.py",
    "owner/test_gestures.py",
    "owner/test_page.py",
    "route/test_filing.py",
    "search/test_boundary.py",
    "search/test_words.py",
    "vault/test_privacy.py",
)
AREAS = ("marathon", "health")
NAMES = {"Projects": "1 Projects", "Inbox": "00 - Inbox", "Ideas": "5_ideas", "Resources": "3 Resources"}


def arrange(root):
    for folder in (*NAMES.values(), "2 Areas", "4 Archive"):
        (root / folder).mkdir(parents=True, exist_ok=True)


def runs_again(file):
    return file.as_posix().endswith(AGAIN)


def is_meant(request):
    return request.node.getparent(Again) is not None


def respelt(source):
    source = re.sub(rf"\bProjects/(?=(?i:{'|'.join(AREAS)})\b)", "2 Areas/", source)
    before, after = r"(?<=[\"'/\[(`])|(?<=\\n)|(?<= )(?=\w+/)|(?<= to )", r"[/\"']| \^|\.\""
    source = re.sub(rf"(?:{before})({'|'.join(NAMES)})(?={after})", lambda found: NAMES[found[1]], source)
    return re.sub(r"\]\(\.\./[^){]*\)", lambda link: link[0].replace(" ", "%20"), source)


class Again(pytest.Module):
    def __init__(self, *, path, parent, **options):
        name = f"{path.name}[on-para]"
        super().__init__(path=path, parent=parent, name=name, nodeid=f"{parent.nodeid}/{name}", **options)

    def _getobj(self):
        module = ModuleType(f"{self.path.stem}_para")
        module.__file__ = str(self.path)
        exec(compile(respelt(self.path.read_text()), self.path, "exec"), vars(module))
        return module
