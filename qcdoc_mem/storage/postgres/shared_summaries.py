"""Reading the summaries of a database that is still in format 1, as a process that may not migrate it does."""

from qcdoc_mem.erasure.shared_summaries import owner_of_shared_summaries
from qcdoc_mem.storage.postgres.database import Database

SHARED = ""
"""In format 1, this is the agent of every summary."""

# PostgreSQL's JSON operators refuse a whole document that has a NUL anywhere, so the name is found in the text.
_AGENTS = """
select agent from records where user_key = %(key)s and agent <> ''
union select agent from review where user_key = %(key)s
union select substring(data::text from '"agent_name" *: *"([^"]*)"') from history where user_key = %(key)s
"""


def owner(database: Database, user_key: str) -> str:
    """Return the agent to which the migration will give the user's summaries."""
    return owner_of_shared_summaries(filter(None, database.column(_AGENTS, {"key": user_key})))
