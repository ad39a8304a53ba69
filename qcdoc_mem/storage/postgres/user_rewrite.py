"""One user's rows as a `UserData`, and the changes that turn them into another."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from qcdoc_mem.erasure.agents import SharedSummaryCleaner
from qcdoc_mem.errors import BackendError
from qcdoc_mem.history.lineage import next_erasure_time
from qcdoc_mem.models.notes import split_into_sections
from qcdoc_mem.models.records import DEFAULT_AGENT
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.results import ForgetResult
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.port import UserDump
from qcdoc_mem.storage.postgres import codec, hash_records, records, shared_summaries
from qcdoc_mem.storage.postgres.database import Database
from qcdoc_mem.storage.postgres.inbox import Inbox
from qcdoc_mem.storage.postgres.user_tables import Logs

TABLES = ("users", "records", "history", "review", "bars", "receipts", "audit", "inbox", "uses", "vectors")
"""Each that holds anything of a user's but traces."""
_COUNTS = """
select count(*) filter (where kind = 'fact'), count(*) filter (where kind = 'note'),
    (select count(*) from history where user_key = %(key)s), (select count(*) from inbox where user_key = %(key)s)
from records where user_key = %(key)s and data is not null
"""


class Whole:
    """Use it in one transaction, and to write, under the user's lock."""

    def __init__(self, database: Database, user_id: str) -> None:
        self._database, self._user_id, self._key = database, user_id, hash_ids(user_id)
        self._logs, self._inbox = Logs(database, self._key), Inbox(database, self._key)

    def read(self) -> UserData:
        """Return all that is kept."""
        # Planning an erasure for a very large user takes longer than a transaction may otherwise stand idle.
        self._database.rows("set local idle_in_transaction_session_timeout = '1h'")
        found: defaultdict[str, defaultdict[str, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
        query = "select agent, kind, id, data::text from records where user_key = %s and data is not null"
        for name, kind, key, data in self._database.rows(query, [self._key]):
            found[name][kind][key] = codec.load(records.KINDS[kind], data)
        for name, held in self._logs.held():
            found[name]["held"][held.id] = held
        if shared := found.pop(shared_summaries.SHARED, None):
            found[shared_summaries.owner(self._database, self._key)]["summary"] = shared["summary"]
        shares = {}
        for name, own in sorted(found.items()):
            ties = frozenset(tie for tie in own["tie"].values() if tie.turn_id in own["turn"])
            shares[name] = AgentData(own["fact"], own["turn"], ties, own["held"], own["note"], own["summary"])
        problems = []
        try:
            bars = self._logs.bars()
        except BackendError:
            bars = []
            problems.append("the user's row of `bars` is damaged")
        return UserData(
            agents={name: share for name, share in shares.items() if share != AgentData()},
            commits=tuple(self._logs.history()),
            erased_hashes=frozenset(bars),
            receipts=tuple(self._logs.receipts()),
            queued=self._inbox.pieces(),
            audit_records=tuple(self._logs.reads()),
            problems=tuple(problems),
        )

    def become(self, old: UserData, new: UserData, *, erasing: bool) -> None:
        """Write the difference. The queue changes only when `erasing`."""
        if new == old and not erasing:
            self._set_erasure_due(new)
            return
        if old.problems and (erasing or new.erased_hashes != old.erased_hashes or new.has_additions_since(old)):
            self._logs.bars()  # This raises. Only a change that needs no bars may go ahead while they are damaged.
        before, after = dict(records.of_dossier(old)), dict(records.of_dossier(new))
        changes = {place: after.get(place) for place in {*before, *after} if before.get(place) != after.get(place)}
        records.write(self._database, self._user_id, changes, anew=True)
        was, now = ({commit.id: commit for commit in each.commits} for each in (old, new))
        self._logs.change_history(
            (commit for key, commit in now.items() if commit != was.get(key)),
            (commit for key, commit in was.items() if commit != now.get(key)),
        )
        for name in {*old.agents, *new.agents}:
            self._change_share(name, old.agents.get(name, AgentData()), new.agents.get(name, AgentData()))
        if new.erased_hashes != old.erased_hashes:
            self._logs.set_bars(new.erased_hashes)
        if new.audit_records != old.audit_records:
            self._logs.clear("audit")
            self._logs.add_reads(new.audit_records, bounded=False)
        if erasing or new.receipts != old.receipts:
            self._logs.clear("receipts")
            self._logs.add_receipts(new.receipts)
        if erasing:
            self._inbox.leave_only(new.queued)
            hash_records.mark_erasure(self._database, self._key, of_threads=False)
        self._set_erasure_due(new)

    def erase(self) -> ForgetResult:
        """Delete every row. None is parsed, so a damaged one cannot stand in the way."""
        ((facts, notes, commits, cancelled),) = self._database.rows(_COUNTS, {"key": self._key})
        self._logs.clear(*TABLES)
        hash_records.mark_erasure(self._database, self._key, of_threads=True)
        return ForgetResult(facts=facts, notes=notes, commits=commits, cancelled=cancelled)

    def erase_agent(self, agent_name: str, without: Callable[[str, Sequence[str]], str]) -> ForgetResult:
        """Erase an agent's memory, and the sentences that state its facts in the default agent's summaries."""
        old = self.read()
        facts = old.agents.get(agent_name, AgentData()).facts
        own = [commit for commit in old.commits if commit.agent_name == agent_name]
        cleaner = SharedSummaryCleaner(facts.values(), own, without)
        agents = {name: share for name, share in old.agents.items() if name != agent_name}
        if default := agents.get(DEFAULT_AGENT):
            summaries = {
                key: left for key, summary in default.summaries.items() if (left := cleaner.clean_summary(summary))
            }
            agents[DEFAULT_AGENT] = replace(default, summaries=summaries)
        new = replace(
            old,
            agents=agents,
            commits=tuple(cleaner.clean_commit(commit) for commit in old.commits if commit.agent_name != agent_name),
            audit_records=(),
        )
        self.become(old, new, erasing=False)
        self._logs.clear("receipts")
        self._logs.clear("records", "uses", "vectors", agent_name=agent_name)
        hash_records.mark_erasure(self._database, self._key, of_threads=True)
        return ForgetResult(facts=len(facts), notes=0, commits=len(own), cancelled=self._inbox.drop_agent(agent_name))

    def pack(self) -> UserDump:
        """Return what a copy takes."""
        dossier = replace(self.read(), queued={})
        return UserDump.normalized(
            dossier, self._inbox.data(), {name: self._logs.uses(name) for name in dossier.agents}
        )

    def unpack(self, belongings: UserDump) -> None:
        """Keep what a copy brings."""
        records.write(self._database, self._user_id, {})
        self.become(UserData(), belongings.user_data, erasing=False)
        self._inbox.add(belongings.queue, time.time())
        for name, uses in belongings.fact_uses.items():
            self._logs.add_uses(name, uses)

    def _change_share(self, name: str, old: AgentData, new: AgentData) -> None:
        changed = (held for key, held in new.pending_items.items() if held != old.pending_items.get(key))
        self._logs.change_held(name, changed, old.pending_items.keys() - new.pending_items.keys())
        # A vector says much about its text, so only those of unchanged text stay.
        same = [key for key, fact in new.facts.items() if key in old.facts and old.facts[key].content == fact.content]
        same += (key for key, turn in new.turns.items() if old.turns.get(key) == turn)
        same += (
            part.id
            for key, note in new.notes.items()
            if old.notes.get(key) == note
            for part in split_into_sections(note)
        )
        for table, ids in (("vectors", same), ("uses", list(new.facts))):
            query = f"delete from {table} where user_key = %s and agent = %s and id not in (select unnest(%s::text[]))"
            self._database.rows(query, [self._key, name, ids])

    def _set_erasure_due(self, dossier: UserData) -> None:
        self._database.rows(
            "update users set erasure_due = %s where user_key = %s", [next_erasure_time(dossier), self._key]
        )
