import json


def test_remember_supersede_and_retire(cli, program, vault):
    old = json.loads(cli("remember", "API port 8080", "--project", "shop", "--json").stdout)
    assert old["id"] in program("remember", "-", "--project", "shop", stdin="API port 8081").stdout
    new = json.loads(cli("remember", "API port 8081", "--supersedes", old["id"], "--json").stdout)
    text = cli("context", "shop").stdout
    assert "8081" in text and "8080" not in text
    cli("remember", "--retire", new["id"])
    assert cli("remember", "--list", "--project", "shop").stdout == "No facts yet.\n"
    cli("remember", code=2)


def test_leave_and_take_handoffs(cli, vault):
    first = json.loads(cli("handoff", "--project", "shop", "--done", "Cart", "--blocked", "Keys", "--json").stdout)
    cli("handoff", "--project", "shop", "Check", "the", "tax")
    assert first["id"] in cli("handoff", "--take", code=1).stderr
    cli("handoff", "--take", first["id"])
    assert "Check the tax" in cli("handoff").stdout
    cli("handoff", "--take", "--project", "shop")
    assert cli("handoff", "--list").stdout == "No handoff is waiting.\n"
