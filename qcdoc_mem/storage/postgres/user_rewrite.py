"""Working on all of one user's rows at once, as erasing, pruning, importing and copying do.

The rows are read into one `UserData`, a pure function makes another from it, and only the difference is written back.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from qcdoc_mem.erasure.agents import SharedSummaryCleaner
from qcdoc_mem.errors import BackendError
from qcdoc_mem.history.lineage import next_erasure_time
from qcdoc_mem.models.changes import Commit, PendingItem
from qcdoc_mem.models.notes import split_into_sections
from qcdoc_mem.models.records import DEFAULT_AGENT
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.results import ForgetResult
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.postgres import codec, hash_records, shared_summaries
from qcdoc_mem.storage.postgres.database import Database
from qcdoc_mem.storage.postgres.inbox import Inbox
from qcdoc_mem.storage.postgres.migrate import is_in_format_1
from qcdoc_mem.storage.postgres.records import LINK_KIND, RECORD_TYPES, changes_between, write_records
from qcdoc_mem.storage.postgres.user_tables import UserTables
from qcdoc_mem.storage.protocols.admin import UserDump
from qcdoc_mem.storage.upgrading import upgrade_user_data

_USER_TABLES = ("users", "records", "history", "review", "bars", "receipts", "audit", "inbox", "uses", "vectors")
"""The tables that erasing a user clears. The only other one with a user's rows is `traces`, which has no text."""
_COUNT_USER_ROWS = """
select count(*) filter (where kind = 'fact'), count(*) filter (where kind = 'note'),
    (select count(*) from history where user_key = %(key)s), (select count(*) from inbox where user_key = %(key)s)
from records where user_key = %(key)s and data is not null
"""

_AgentRecords = defaultdict[str, dict[str, Any]]
"""One agent's records, by kind and then by id."""


class UserRewrite:
    """All of one user's rows. Use it within a single transaction, which must hold the user's lock in order to write."""

    def __init__(self, database: Database, user_id: str) -> None:
        self._database = database
        self._user_id = user_id
        self._user_key = hash_ids(user_id)
        self._tables = UserTables(database, self._user_key)
        self._inbox = Inbox(database, self._user_key)

    # Reading

    def read(self) -> UserData:
        """Return everything that is stored about the user."""
        # Planning an erasure for a very large user takes longer than a transaction may otherwise stay idle.
        self._database.execute("set local idle_in_transaction_session_timeout = '1h'")
        agents = self._read_agents()
        problems = []
        try:
            erased_hashes = self._tables.erased_hashes()
        except BackendError:
            erased_hashes = []
            problems.append("the user's row of `bars` is damaged")
        return UserData(
            agents=agents,
            commits=tuple(self._tables.history()),
            erased_hashes=frozenset(erased_hashes),
            receipts=tuple(self._tables.receipts()),
            queued=self._inbox.read_turns(),
            audit_records=tuple(self._tables.audit_entries()),
            problems=tuple(problems),
        )

    def read_upgraded(self) -> UserData:
        """Return what `read` does. From a database in format 1, return it as the migration will leave it."""
        with self._database.connection() as connection:
            if is_in_format_1(connection):
                return upgrade_user_data(self.read())
            return self.read()

    def _read_agents(self) -> dict[str, AgentData]:
        """Return the data of each agent that has any, in order of name."""
        records: defaultdict[str, _AgentRecords] = defaultdict(lambda: defaultdict(dict))
        query = "select agent, kind, id, data::text from records where user_key = %s and data is not null"
        for agent_name, kind, record_id, data in self._database.fetch_rows(query, [self._user_key]):
            records[agent_name][kind][record_id] = codec.load(RECORD_TYPES[kind], data)
        pending_items = self._tables.pending_items()
        shared = records.pop(shared_summaries.SHARED_AGENT, None)
        if shared:
            owner = shared_summaries.find_owner(self._database, self._user_key)
            records[owner]["summary"] = shared["summary"]

        agents = {}
        for agent_name in sorted({*records, *pending_items}):
            agent_data = _build_agent_data(records[agent_name], pending_items.get(agent_name, []))
            if agent_data != AgentData():
                agents[agent_name] = agent_data
        return agents

    # Rewriting

    def apply(self, old: UserData, new: UserData, *, erasing: bool) -> None:
        """Write the difference between `old`, which `read` returned, and `new`. Only an erasure changes the queue."""
        if new == old and not erasing:
            self._set_erasure_due(new)
            return
        if old.problems and (erasing or new.erased_hashes != old.erased_hashes or new.has_additions_since(old)):
            # The erased hashes are damaged, and this change needs them. Reading them again raises the error.
            self._tables.erased_hashes()

        write_records(self._database, self._user_id, changes_between(old, new), new_epoch=True)
        self._tables.delete_commits(_commits_only_in(old, new))
        self._tables.add_commits(_commits_only_in(new, old))
        for name in {*old.agents, *new.agents}:
            self._apply_to_agent(name, old.agents.get(name, AgentData()), new.agents.get(name, AgentData()))
        if new.erased_hashes != old.erased_hashes:
            self._tables.set_erased_hashes(new.erased_hashes)
        if new.audit_records != old.audit_records:
            self._tables.delete_rows("audit")
            self._tables.add_audit_entries(new.audit_records, trim=False)
        if erasing or new.receipts != old.receipts:
            self._tables.delete_rows("receipts")
            self._tables.add_receipts(new.receipts)
        if erasing:
            self._inbox.rewrite_after_erasure(new.queued)
            hash_records.record_erasure_time(self._database, self._user_key)
        self._set_erasure_due(new)

    def _apply_to_agent(self, agent_name: str, old: AgentData, new: AgentData) -> None:
        """Update an agent's review items, and delete the vectors and use counts that are out of date."""
        changed_items = [item for item_id, item in new.pending_items.items() if item != old.pending_items.get(item_id)]
        removed_ids = old.pending_items.keys() - new.pending_items.keys()
        self._tables.change_pending_items(agent_name, changed_items, removed_ids)
        # A vector reveals much about its text, so only those of unchanged text are kept.
        self._delete_all_except("vectors", agent_name, _ids_with_unchanged_text(old, new))
        self._delete_all_except("uses", agent_name, list(new.facts))

    def _delete_all_except(self, table: str, agent_name: str, kept_ids: list[str]) -> None:
        statement = f"delete from {table} where user_key = %s and agent = %s and id not in (select unnest(%s::text[]))"
        self._database.execute(statement, [self._user_key, agent_name, kept_ids])

    def _set_erasure_due(self, user_data: UserData) -> None:
        due_at = next_erasure_time(user_data)
        self._database.execute("update users set erasure_due = %s where user_key = %s", [due_at, self._user_key])

    # Erasing

    def erase_user(self) -> ForgetResult:
        """Delete all of the user's rows. None is parsed, so a damaged row cannot stop the erasure."""
        facts, notes, commits, cancelled = self._database.fetch_row(_COUNT_USER_ROWS, {"key": self._user_key})
        self._tables.delete_rows(*_USER_TABLES)
        hash_records.record_erasure_time(self._database, self._user_key)
        hash_records.mark_threads_erased(self._database, self._user_key)
        hash_records.drop_deletions(self._database, self._user_id, None)
        return ForgetResult(facts=facts, notes=notes, commits=commits, cancelled=cancelled)

    def erase_agent(self, agent_name: str, remove_statements: Callable[[str, Sequence[str]], str]) -> ForgetResult:
        """Erase an agent's memory, and the sentences in the default agent's summaries that state its facts."""
        old = self.read()
        facts = old.agents.get(agent_name, AgentData()).facts
        own_commits = [commit for commit in old.commits if commit.agent_name == agent_name]
        cleaner = SharedSummaryCleaner(facts.values(), own_commits, remove_statements)
        self.apply(old, _without_agent(old, agent_name, cleaner), erasing=False)
        self._tables.delete_rows("receipts")
        self._tables.delete_rows("records", "uses", "vectors", agent_name=agent_name)
        hash_records.record_erasure_time(self._database, self._user_key)
        hash_records.mark_threads_erased(self._database, self._user_key)
        cancelled = self._inbox.remove_agent(agent_name)
        hash_records.drop_deletions(self._database, self._user_id, agent_name)
        return ForgetResult(facts=len(facts), notes=0, commits=len(own_commits), cancelled=cancelled)

    # Copying

    def dump(self) -> UserDump:
        """Return the user's data, for copying to another store."""
        user_data = replace(self.read_upgraded(), queued={})  # A dump has the queue as stored bytes instead.
        queue = self._inbox.read_data()
        fact_uses = {agent_name: self._tables.fact_uses(agent_name) for agent_name in user_data.agents}
        return UserDump.normalized(user_data, queue, fact_uses)

    def restore(self, dump: UserDump) -> None:
        """Store a dump from another store, for a user who has nothing here."""
        write_records(self._database, self._user_id, {})  # This creates the user's row, even if there is only a queue.
        self.apply(UserData(), dump.user_data, erasing=False)
        self._inbox.add_entries(dump.queue, due_at=time.time())
        for agent_name, uses in dump.fact_uses.items():
            self._tables.add_fact_uses(agent_name, uses)


def _build_agent_data(records: _AgentRecords, pending_items: Sequence[PendingItem]) -> AgentData:
    turns = records["turn"]
    return AgentData(
        facts=records["fact"],
        turns=turns,
        links=frozenset(link for link in records[LINK_KIND].values() if link.turn_id in turns),
        pending_items={item.id: item for item in pending_items},
        notes=records["note"],
        summaries=records["summary"],
    )


def _commits_only_in(user_data: UserData, other: UserData) -> list[Commit]:
    """Return the commits of `user_data` that `other` lacks, or has in a different form."""
    commits = {commit.id: commit for commit in user_data.commits}
    other_commits = {commit.id: commit for commit in other.commits}
    return [commit for commit in commits.values() if commit != other_commits.get(commit.id)]


def _ids_with_unchanged_text(old: AgentData, new: AgentData) -> list[str]:
    """Return the ids of the facts, turns and note sections that have the same text before and after a rewrite."""
    record_ids = []
    for fact_id, fact in new.facts.items():
        if fact_id in old.facts and old.facts[fact_id].content == fact.content:
            record_ids.append(fact_id)
    for turn_id, turn in new.turns.items():
        if old.turns.get(turn_id) == turn:
            record_ids.append(turn_id)
    for note_id, note in new.notes.items():
        if old.notes.get(note_id) == note:
            record_ids.extend(section.id for section in split_into_sections(note))
    return record_ids


def _without_agent(user_data: UserData, agent_name: str, cleaner: SharedSummaryCleaner) -> UserData:
    """Remove an agent's records and commits, its facts from the default agent's summaries, and the whole audit log."""
    agents = {name: agent_data for name, agent_data in user_data.agents.items() if name != agent_name}
    if DEFAULT_AGENT in agents:
        summaries = {}
        for section, summary in agents[DEFAULT_AGENT].summaries.items():
            cleaned = cleaner.clean_summary(summary)
            if cleaned:
                summaries[section] = cleaned
        agents[DEFAULT_AGENT] = replace(agents[DEFAULT_AGENT], summaries=summaries)
    commits = tuple(cleaner.clean_commit(commit) for commit in user_data.commits if commit.agent_name != agent_name)
    return replace(user_data, agents=agents, commits=commits, audit_records=())
