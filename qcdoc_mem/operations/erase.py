"""Erasing a fact, a note, an agent or a user, and hiding from models the facts that wait to be erased."""

import secrets
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from qcdoc_mem.erasure.facts import FactErasure
from qcdoc_mem.erasure.notes import without_note
from qcdoc_mem.errors import InvalidRequestError, QcdocMemError
from qcdoc_mem.gates.dedup import DuplicateIndex
from qcdoc_mem.gates.evidence import remove_sentences_stating
from qcdoc_mem.gates.secrets.redaction import redact_result
from qcdoc_mem.history.lineage import all_forgotten
from qcdoc_mem.manager import Caller
from qcdoc_mem.models.changes import Commit
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.notes import is_rules_note, unknown_note_error
from qcdoc_mem.models.pending_erasure import find_pending
from qcdoc_mem.models.records import NOTES_AGENT, Fact, Snapshot, public_agent_name
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.operations.set_aside import SetAsideFolders
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import (
    DeleteResult,
    ForgetResult,
    Receipt,
    Similar,
)
from qcdoc_mem.storage.port import Store

_CAVEAT = (
    "Erasure goes by words, so the same thing said in other words may remain. It does not reach backups, exports, "
    "version control, or what a model's provider or a client was already sent."
)
_NOTE_CAVEAT = "Whatever else says the same stays, as do backups, exports and version control."


class Eraser:
    """Every method may be called from any thread."""

    def __init__(self, scopes: Repository, invalidate: Callable[[str], None]) -> None:
        """`let_go` drops what this process has cached about a user."""
        self._scopes, self._store, self._let_go = scopes, scopes.store, invalidate
        self._set_aside = SetAsideFolders(scopes.settings)

    def erase_fact(self, caller: Caller, fact_id: str) -> DeleteResult:
        """Erase a fact that stands, waits for review, was rejected there, or is only in history."""
        agent_name = caller.scope.agent_name
        policy = self._scopes.policy(agent_name)
        result = DeleteResult(id=fact_id, commit_id=None, caveat=_CAVEAT)

        pending: set[ErasedHash] = set()

        def erasure_of(dossier: UserData, also: Sequence[Fact] = ()) -> FactErasure:
            held = dossier.agents.get(agent_name, AgentData()).pending_items.get(fact_id)
            key = held.fact.id if held and held.fact and not held.edits else fact_id
            dossier = replace(dossier, erased_hashes=dossier.erased_hashes | pending)
            return FactErasure(dossier, agent_name, {key, *(fact.id for fact in also)}, policy, also=also)

        versions: list[Fact] = []
        problems = []
        if self._set_aside.list_folders():
            # These go first: once the fact is erased here, nothing is left to tell which words to look for there.
            here = self._store.load_user_data(caller.user_id)
            standing = here.agents.get(agent_name, AgentData()).facts
            versions += erasure_of(here).versions
            ids = {fact_id, *(fact.id for fact in versions)}
            pending |= find_pending(here.erased_hashes, agent_name, ids)

            def add_versions(store: Store) -> list[str]:
                there = store.load_user_data(caller.user_id)
                pending.update(find_pending(there.erased_hashes, agent_name, ids))
                found = erasure_of(there).versions
                # What the fact had replaced there may stand again here.
                versions.extend(fact for fact in found if fact.id == fact_id or fact.id not in standing)
                return []

            self._set_aside.run_in_each(add_versions)
            if versions or pending:
                here = replace(here, erased_hashes=here.erased_hashes | pending)
                problems = self._erase_set_aside(caller.user_id, agent_name, [fact_id], versions, here)

        def change(dossier: UserData) -> UserData:
            erasure = erasure_of(dossier, versions)
            if not erasure.ids:
                shown = self._scopes.redact(fact_id)[:60]
                raise InvalidRequestError(
                    f"this user and agent have no fact with the id {shown!r}, nor one in history; if that was pruned, "
                    "save the text again and erase the new fact"
                )
            result["erased"], result["restored"] = sorted(erasure.ids), erasure.restored
            result["shortened_notes"] = erasure.shortened_notes
            result["similar"] = [
                Similar(id=key, agent_name=public_agent_name(name), content=text)
                for name, key, text in erasure.similar()
            ]
            result["problems"] = [*_unread_files(dossier), *problems]
            result["problems"] += (
                f"{fact.id} was an edited merge of it, and went too; save again what else it said: {fact.content}"
                for fact in erasure.edited_merges
            )
            return erasure.applied(secrets.token_hex(8))

        self._store.rewrite_user(caller.user_id, change, erasing=True)
        self._let_go(caller.user_id)
        return redact_result(result, self._scopes.redact)

    def erase_note(self, caller: Caller, note_id: str) -> DeleteResult:
        """Erase a note that stands, waits for review, or is only in history."""
        analyzer = self._scopes.prompt_set(None).analyzer
        erased_from = []

        def change(dossier: UserData) -> UserData:
            known = [dossier.agents.get(NOTES_AGENT, AgentData()).notes.get(note_id)]
            known += (c.before for commit in dossier.commits for c in commit.notes if c.id == note_id)
            if caller.by_model and any(note and is_rules_note(note) for note in known):
                raise InvalidRequestError("only a person changes standing rules")
            return without_note(dossier, note_id, analyzer, secrets.token_hex(8)) or dossier

        def erase(store: Store) -> list[str]:
            dossier = store.load_user_data(caller.user_id)
            if change(dossier) is dossier:
                return []
            store.rewrite_user(caller.user_id, change, erasing=True)
            erased_from.append(store)
            return _unread_files(dossier)

        problems = erase(self._store)
        self._let_go(caller.user_id)
        problems += self._set_aside.run_in_each(erase)
        if not erased_from:
            raise unknown_note_error(self._scopes.redact(note_id))
        return DeleteResult(id=note_id, commit_id=None, erased=[note_id], caveat=_NOTE_CAVEAT, problems=problems)

    def forget(self, caller: Caller) -> ForgetResult:
        """Erase a user, or one agent's share of them."""
        lexicon = self._scopes.prompt_set(caller.agent_name).lexicon if caller.agent_name else None

        def erase(store: Store) -> ForgetResult:
            if lexicon is None:
                return store.erase_user(caller.user_id)
            return store.erase_agent(caller.scope, lambda text, facts: remove_sentences_stating(text, facts, lexicon))

        result = erase(self._store)
        self._let_go(caller.user_id)
        if problems := self._set_aside.run_in_each(lambda store: erase(store).get("problems", [])):
            result["problems"] = [*result.get("problems", []), *problems]
        return result

    def erase_due_facts(self, user_id: str | None) -> list[str]:
        """Erase the facts that were forgotten long enough ago, for one user or all. Describe each failure."""
        failures = self._erase_due(self._store, user_id)
        if user_id is None and self._set_aside.has_erasures_due():
            failures += self._set_aside.run_in_each(lambda store: self._erase_due(store, None))
        return failures

    def hide_forgotten_in_receipts(self, receipts: Sequence[Receipt]) -> list[Receipt]:
        """Return receipts without what their users have asked to have forgotten."""
        shown = list(receipts)
        for user in filter(self._store.next_erasure_times, {receipt["user_id"] for receipt in receipts}):
            dossier = self._store.load_user_data(user)
            for agent_name, due_at in all_forgotten(dossier).items():
                erasure = self._erasure(dossier, agent_name, due_at)
                shown = [erasure.receipt(each) if each["user_id"] == user else each for each in shown]
        return shown

    def visible_commits(self, caller: Caller, snapshot: Snapshot) -> Iterator[Commit]:
        """Return the user's history. To a model, what the user asked to have forgotten is erased already."""
        commits = self._store.history(caller.user_id)
        if not (caller.by_model and self._store.next_erasure_times(caller.user_id)):
            return commits
        outline = UserData({caller.scope.agent_name: AgentData(snapshot.facts)}, commits=tuple(commits))
        return iter(self._without_the_forgotten(outline, None).commits)

    def _erase_due(self, store: Store, user_id: str | None) -> list[str]:
        failures = []
        now = datetime.now(UTC)
        for user, due in store.next_erasure_times(user_id).items():
            if due > now:
                continue
            try:
                dossier = store.load_user_data(user)
                due_ids = _due_ids(dossier, now)
                if store is self._store and self._set_aside.list_folders():
                    for agent_name, ids in due_ids.items():
                        versions = self._erasure(dossier, agent_name, ids).versions
                        if versions:
                            failures += self._erase_set_aside(user, agent_name, [], versions, dossier)
                # With nothing due, the rewrite only corrects the time of the next erasure.
                store.rewrite_user(user, partial(self._without_the_forgotten, now=now), erasing=bool(due_ids))
                self._let_go(user)
            except QcdocMemError as error:
                failures.append(f"a fact that {user!r} asked to have forgotten could not be erased: {error}")
        return failures

    def _erase_set_aside(
        self, user_id: str, agent_name: str, ids: Collection[str], versions: Sequence[Fact], here: UserData
    ) -> list[str]:
        """Erase facts from the folders that were set aside, where the same text may have another id."""
        policy = self._scopes.policy(agent_name)
        texts = DuplicateIndex(policy.duplicate_rules)
        for number, fact in enumerate(versions):
            texts.add(str(number), fact.content)
        known_here = {key for share in here.agents.values() for key in (*share.facts, *share.notes)}
        known_ids = {*ids, *(fact.id for fact in versions)}
        pending = find_pending(here.erased_hashes, agent_name, known_ids)

        def erase(store: Store) -> list[str]:
            problems = []

            def change(dossier: UserData) -> UserData:
                facts = dossier.agents.get(agent_name, AgentData()).facts.values()
                twins = [fact for fact in facts if fact.id not in known_here and texts.find_duplicate(fact.content)]
                dossier = replace(dossier, erased_hashes=dossier.erased_hashes | pending)
                erasure = FactErasure(
                    dossier, agent_name, known_ids | {fact.id for fact in twins}, policy, also=versions
                )
                problems.extend(_unread_files(dossier))
                only_there = {key for _, key, _ in erasure.similar()} - known_here
                problems.extend(f"{key} stays, and may say the same" for key in sorted(only_there))
                return erasure.applied(secrets.token_hex(8))

            if store.load_user_data(user_id) != UserData():
                store.rewrite_user(user_id, change, erasing=True)
            return problems

        return self._set_aside.run_in_each(erase)

    def _without_the_forgotten(self, dossier: UserData, now: datetime | None) -> UserData:
        for agent_name, ids in _due_ids(dossier, now).items():
            dossier = self._erasure(dossier, agent_name, ids).applied(secrets.token_hex(8))
        return dossier

    def _erasure(self, dossier: UserData, agent_name: str, ids: Collection[str]) -> FactErasure:
        return FactErasure(dossier, agent_name, ids, self._scopes.policy(agent_name), sparing=True)


def _due_ids(dossier: UserData, now: datetime | None) -> dict[str, list[str]]:
    """Return, by agent, the forgotten facts whose time has come, or with no `now` all of them."""
    found = {}
    for agent_name, due_at in all_forgotten(dossier).items():
        if ids := [key for key, at in due_at.items() if now is None or at <= now]:
            found[agent_name] = ids
    return found


def _unread_files(dossier: UserData) -> list[str]:
    return [f"a file could not be read: {problem}" for problem in dossier.problems]
