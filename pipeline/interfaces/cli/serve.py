"""`mcp`."""

from contextlib import closing, suppress
from pathlib import Path

import click

from pipeline.interfaces.cli.common import say, with_vault
from pipeline.vault.root import Vault

_LOOPBACK = "127.0.0.1"
_PORT = 8765


@click.command("mcp")
@click.option("--http", is_flag=True, help="Listen on a port instead of standard input. Clients need the token.")
@click.option("--host", metavar="ADDRESS", help=f"With --http. Default: {_LOOPBACK}, this machine alone.")
@click.option("--port", type=click.IntRange(0, 65535), help=f"With --http. Default: {_PORT}.")
@click.option("--show-token", is_flag=True, help="Print the token for --http, and stop.")
@with_vault
def mcp_command(vault: Vault, http: bool, host: str | None, port: int | None, show_token: bool) -> None:
    """Serve the vault to agents over the Model Context Protocol. `connect` sets this up for each agent."""
    if not http and (host is not None or port is not None):
        raise click.UsageError("--host and --port need --http.")
    from pipeline.interfaces.mcp.http import serve_http, stored_token, token_file
    from pipeline.interfaces.mcp.server import build_server
    from pipeline.interfaces.mcp.session import Session

    if show_token:
        say(stored_token(vault))
        return

    def announce(address: str) -> None:
        say(f"Serving {vault.root} at {address}\nThe token is in {token_file(vault)}", err=True)
        if host not in (None, "", _LOOPBACK, "::1", "localhost"):
            say("This is plain HTTP: use it only inside a VPN, or behind a proxy that adds TLS.", err=True)

    with closing(Session(vault, None if http else Path.cwd())) as session, suppress(KeyboardInterrupt):
        server = build_server(session)
        if http:
            serve_http(server, stored_token(vault), host or _LOOPBACK, _PORT if port is None else port, announce)
        else:
            server.run()
