"""Reading the summaries of a database that is still in format 1, where all of a user's agents shared one set.

`migrations/002_format_2.sql` gives those summaries to one agent. A read-only process cannot run it, so it applies the
same rule as it reads.
"""

from qcdoc_mem.erasure.shared_summaries import owner_of_shared_summaries
from qcdoc_mem.storage.postgres.database import Database

SHARED_AGENT = ""
"""The `agent` column of every summary in format 1."""

# PostgreSQL's JSON operators refuse a whole document that has a NUL anywhere, so the name is found in the text.
_SELECT_AGENTS = """
select agent from records where user_key = %(key)s and agent <> ''
union select agent from review where user_key = %(key)s
union select substring(data::text from '"agent_name" *: *"([^"]*)"') from history where user_key = %(key)s
"""


def find_owner(database: Database, user_key: str) -> str:
    """Return the agent to which the migration will give the user's summaries."""
    agent_names = database.fetch_column(_SELECT_AGENTS, {"key": user_key})
    return owner_of_shared_summaries([name for name in agent_names if name])
