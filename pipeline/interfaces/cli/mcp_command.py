"""`mcp`. The server is slow to load, so it loads late."""

from contextlib import closing, suppress
from pathlib import Path

import click

from pipeline.interfaces.cli.common import say, with_any_vault
from pipeline.services.reaching import is_loopback
from pipeline.vault.root import Vault

_LOOPBACK = "127.0.0.1"
_PORT = 8765
_FILE = click.Path(exists=True, dir_okay=False)


@click.command("mcp")
@click.option("--http", is_flag=True, help="Listen on a port instead of standard input. Clients need the token.")
@click.option("--host", metavar="ADDRESS", help=f"With --http. Default: {_LOOPBACK}, this machine alone.")
@click.option("--port", type=click.IntRange(0, 65535), help=f"With --http. Default: {_PORT}.")
@click.option("--cert", type=_FILE, help="With --http: serve https with this certificate.")
@click.option("--key", type=_FILE, help="The certificate's key, unless it is in the same file.")
@click.option("--show-token", is_flag=True, help="Print the token for --http, and stop.")
@click.option("--server", "address", metavar="URL", help="Pass each call on to the vault that is served there.")
@click.option("--agent", metavar="NAME", help="Signs facts and handoffs. Default: the name that the client gives.")
@with_any_vault
def mcp_command(
    vault: Vault,
    http: bool,
    host: str | None,
    port: int | None,
    cert: str | None,
    key: str | None,
    show_token: bool,
    address: str | None,
    agent: str | None,
) -> None:
    """Serve the vault to agents over the Model Context Protocol. `connect` sets this up for each agent."""
    if not http and (host is not None or port is not None):
        raise click.UsageError("--host and --port need --http.")
    if (cert and not http) or (key and not cert):
        raise click.UsageError("--key needs --cert, which needs --http.")
    if address and (http or show_token):
        raise click.UsageError("--server goes with neither --http nor --show-token.")
    if not address:
        vault.require()
    from pipeline.interfaces.mcp import build_server, serve_http, stored_token, token_file
    from pipeline.interfaces.mcp.relay import Relay
    from pipeline.interfaces.mcp.tools import Tools

    if show_token:
        say(stored_token(vault))
        return

    def announce(url: str) -> None:
        say(f"Serving {vault.root} at {url}\nThe token is in {token_file(vault)}", err=True)
        if not cert and host and not is_loopback(host):
            say("This is plain HTTP: use it only inside a VPN, or behind a proxy that adds TLS.", err=True)
            say("`vaultpipe connect --server` will not use it as it is: add --cert and --key.", err=True)

    tools = Relay(address, Path.cwd(), agent) if address else Tools(vault, None if http else Path.cwd(), agent)
    with closing(tools), suppress(KeyboardInterrupt):
        server = build_server(tools)
        if http:
            serve_http(server, vault, (host or _LOOPBACK, _PORT if port is None else port), (cert, key), announce)
        else:
            server.run()
