"""The `token` commands, which manage the bearer tokens of the HTTP server."""

import click

from qcdoc_mem.cli.formatting import format_local_time, format_table
from qcdoc_mem.cli.options import defaults_to_all_users, refuse_options
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.results import NewToken, TokensResult


@click.group()
def token() -> None:
    """Create, list and revoke the access tokens of an HTTP server.

    After the first token is created, the server always requires one.
    """


@token.command("create")
@click.option("--all-users", is_flag=True, help="Give access to every user, not only --user.")
@click.option("--read-only", is_flag=True, help="Refuse every write.")
@click.option("--name", help="The token's name in history and the audit.  [default: its id]")
@refuse_options("agent", because="a token covers all of a user's agents")
@with_session
def create_token(session: Session, all_users: bool, read_only: bool, name: str | None) -> None:
    """Create a token for --user, or for --all-users."""
    result = session.memory.create_token(user_id=session.user, all_users=all_users, read_only=read_only, name=name)
    session.print_result(result, _announce_new_token)


@token.command("list")
@defaults_to_all_users
@with_session
def list_tokens(session: Session) -> None:
    """List the tokens, or those of --user."""
    tokens = session.memory.list_tokens()["tokens"]
    if session.user is not None:
        tokens = [entry for entry in tokens if entry["user_id"] == session.user]
    session.print_result(TokensResult(tokens=tokens), _format_tokens)


@token.command("revoke")
@click.argument("token_id")
@refuse_options("user", "agent", because="a token is chosen by its id or name alone")
@with_session
def revoke_token(session: Session, token_id: str) -> None:
    """Revoke a token, given its id or name."""
    result = session.memory.revoke_token(token_id)
    session.print_result(result, lambda _: f"Revoked {result['name']}.")


def _announce_new_token(result: NewToken) -> str:
    """Print the advice on standard error and return the bare token, so that a script can capture it."""
    click.echo(f"Created {result['name']}. Only a hash is kept, so copy it now:", err=True)
    return result["token"]


def _format_tokens(result: TokensResult) -> str:
    if not result["tokens"]:
        return "There are no tokens."
    rows = []
    for entry in result["tokens"]:
        user = entry["user_id"] or "(all)"
        access = "read" if entry["read_only"] else "read, write"
        rows.append([entry["id"], entry["name"], user, access, format_local_time(entry["created_at"])])
    return format_table(["Id", "Name", "User", "Access", "Created"], rows)
