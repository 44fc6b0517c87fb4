import json

from tests.route.replies import says
from tests.sample import ON_TOPIC, drop, run
from tests.trees import write

NOTE = "---\ntags: [beds]\n---\nOsta multaa huomenna.\n\nSe on loppu.\n"


def test_a_recent_note_written_into_a_project_is_read_once_and_never_edited(vault, server):
    todo = {"quote": "Osta multaa", "when": "huomenna", "when_in_english": "tomorrow"}
    server.replies = [says("garden", tasks=[todo])]
    drop(vault, {"a.md": ON_TOPIC["garden"]})
    run(vault)
    write(vault, {"Projects/garden/new.md": NOTE, "Projects/garden/2019-01-01 old.md": "Osta multaa"})
    for _ in range(3):
        run(vault)
    tasks = json.loads(vault.read_text("Context/tasks.json"))["tasks"]
    assert [(task["source"], task["when"]) for task in tasks if task["status"] == "note"] == [
        ("Projects/garden/new.md", "huomenna")
    ]
    assert sum("File name" in chat.user for chat in server.chats) == 2
    assert vault.read_text("Projects/garden/new.md") == NOTE
