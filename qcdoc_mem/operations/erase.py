"""Erasing a fact, a note, an agent or a user, and hiding from models the facts that wait to be erased."""

import secrets
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from qcdoc_mem.erasure.facts import Erasure
from qcdoc_mem.erasure.notes import without_note
from qcdoc_mem.errors import InvalidRequestError, QcdocMemError
from qcdoc_mem.gates.dedup import DuplicateIndex
from qcdoc_mem.gates.evidence import without_statements
from qcdoc_mem.gates.secrets.redaction import redact_result
from qcdoc_mem.history.lineage import all_forgotten
from qcdoc_mem.manager import Caller
from qcdoc_mem.models.changes import Commit
from qcdoc_mem.models.erased_hashes import Bar
from qcdoc_mem.models.notes import is_rules, no_such_note
from qcdoc_mem.models.pending_erasure import pending_for
from qcdoc_mem.models.records import NOTEBOOK, Fact, Snapshot, named_agent
from qcdoc_mem.models.user_data import Dossier, Share
from qcdoc_mem.operations.set_aside import SetAside
from qcdoc_mem.repository import Scopes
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

    def __init__(self, scopes: Scopes, let_go: Callable[[str], None]) -> None:
        """`let_go` drops what this process has cached about a user."""
        self._scopes, self._store, self._let_go = scopes, scopes.store, let_go
        self._set_aside = SetAside(scopes.settings)

    def erase_fact(self, caller: Caller, fact_id: str) -> DeleteResult:
        """Erase a fact that stands, waits for review, was rejected there, or is only in history."""
        agent_name = caller.scope.agent_name
        policy = self._scopes.policy(agent_name)
        result = DeleteResult(id=fact_id, commit_id=None, caveat=_CAVEAT)

        pending: set[Bar] = set()

        def erasure_of(dossier: Dossier, also: Sequence[Fact] = ()) -> Erasure:
            held = dossier.agents.get(agent_name, Share()).held.get(fact_id)
            key = held.fact.id if held and held.fact and not held.edits else fact_id
            dossier = replace(dossier, bars=dossier.bars | pending)
            return Erasure(dossier, agent_name, {key, *(fact.id for fact in also)}, policy, also=also)

        versions: list[Fact] = []
        problems = []
        if self._set_aside.folders():
            # These go first: once the fact is erased here, nothing is left to tell which words to look for there.
            here = self._store.dossier(caller.user_id)
            standing = here.agents.get(agent_name, Share()).facts
            versions += erasure_of(here).versions
            ids = {fact_id, *(fact.id for fact in versions)}
            pending |= pending_for(here.bars, agent_name, ids)

            def add_versions(store: Store) -> list[str]:
                there = store.dossier(caller.user_id)
                pending.update(pending_for(there.bars, agent_name, ids))
                found = erasure_of(there).versions
                # What the fact had replaced there may stand again here.
                versions.extend(fact for fact in found if fact.id == fact_id or fact.id not in standing)
                return []

            self._set_aside.in_each(add_versions)
            if versions or pending:
                here = replace(here, bars=here.bars | pending)
                problems = self._erase_set_aside(caller.user_id, agent_name, [fact_id], versions, here)

        def change(dossier: Dossier) -> Dossier:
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
                Similar(id=key, agent_name=named_agent(name), content=text) for name, key, text in erasure.similar()
            ]
            result["problems"] = [*_unread_files(dossier), *problems]
            result["problems"] += (
                f"{fact.id} was an edited merge of it, and went too; save again what else it said: {fact.content}"
                for fact in erasure.edited_merges
            )
            return erasure.applied(secrets.token_hex(8))

        self._store.rewrite(caller.user_id, change, erasing=True)
        self._let_go(caller.user_id)
        return redact_result(result, self._scopes.redact)

    def erase_note(self, caller: Caller, note_id: str) -> DeleteResult:
        """Erase a note that stands, waits for review, or is only in history."""
        analyzer = self._scopes.playbook(None).analyzer
        erased_from = []

        def change(dossier: Dossier) -> Dossier:
            known = [dossier.agents.get(NOTEBOOK, Share()).notes.get(note_id)]
            known += (c.before for commit in dossier.commits for c in commit.notes if c.id == note_id)
            if caller.by_model and any(note and is_rules(note) for note in known):
                raise InvalidRequestError("only a person changes standing rules")
            return without_note(dossier, note_id, analyzer, secrets.token_hex(8)) or dossier

        def erase(store: Store) -> list[str]:
            dossier = store.dossier(caller.user_id)
            if change(dossier) is dossier:
                return []
            store.rewrite(caller.user_id, change, erasing=True)
            erased_from.append(store)
            return _unread_files(dossier)

        problems = erase(self._store)
        self._let_go(caller.user_id)
        problems += self._set_aside.in_each(erase)
        if not erased_from:
            raise no_such_note(self._scopes.redact(note_id))
        return DeleteResult(id=note_id, commit_id=None, erased=[note_id], caveat=_NOTE_CAVEAT, problems=problems)

    def forget(self, caller: Caller) -> ForgetResult:
        """Erase a user, or one agent's share of them."""
        lexicon = self._scopes.playbook(caller.agent_name).lexicon if caller.agent_name else None

        def erase(store: Store) -> ForgetResult:
            if lexicon is None:
                return store.erase_user(caller.user_id)
            return store.erase_agent(caller.scope, lambda text, facts: without_statements(text, facts, lexicon))

        result = erase(self._store)
        self._let_go(caller.user_id)
        if problems := self._set_aside.in_each(lambda store: erase(store).get("problems", [])):
            result["problems"] = [*result.get("problems", []), *problems]
        return result

    def erase_due(self, user_id: str | None) -> list[str]:
        """Erase the facts that were forgotten long enough ago, for one user or all. Describe each failure."""
        failures = self._erase_due(self._store, user_id)
        if user_id is None and self._set_aside.has_erasures_due():
            failures += self._set_aside.in_each(lambda store: self._erase_due(store, None))
        return failures

    def receipts_for_a_model(self, receipts: Sequence[Receipt]) -> list[Receipt]:
        """Return receipts without what their users have asked to have forgotten."""
        shown = list(receipts)
        for user in filter(self._store.erasures_due, {receipt["user_id"] for receipt in receipts}):
            dossier = self._store.dossier(user)
            for agent_name, due_at in all_forgotten(dossier).items():
                erasure = self._erasure(dossier, agent_name, due_at)
                shown = [erasure.receipt(each) if each["user_id"] == user else each for each in shown]
        return shown

    def commits_for(self, caller: Caller, snapshot: Snapshot) -> Iterator[Commit]:
        """Return the user's history. To a model, what the user asked to have forgotten is erased already."""
        commits = self._store.history(caller.user_id)
        if not (caller.by_model and self._store.erasures_due(caller.user_id)):
            return commits
        outline = Dossier({caller.scope.agent_name: Share(snapshot.facts)}, commits=tuple(commits))
        return iter(self._without_the_forgotten(outline, None).commits)

    def _erase_due(self, store: Store, user_id: str | None) -> list[str]:
        failures = []
        now = datetime.now(UTC)
        for user, due in store.erasures_due(user_id).items():
            if due > now:
                continue
            try:
                dossier = store.dossier(user)
                due_ids = _due_ids(dossier, now)
                if store is self._store and self._set_aside.folders():
                    for agent_name, ids in due_ids.items():
                        versions = self._erasure(dossier, agent_name, ids).versions
                        if versions:
                            failures += self._erase_set_aside(user, agent_name, [], versions, dossier)
                # With nothing due, the rewrite only corrects the time of the next erasure.
                store.rewrite(user, partial(self._without_the_forgotten, now=now), erasing=bool(due_ids))
                self._let_go(user)
            except QcdocMemError as error:
                failures.append(f"a fact that {user!r} asked to have forgotten could not be erased: {error}")
        return failures

    def _erase_set_aside(
        self, user_id: str, agent_name: str, ids: Collection[str], versions: Sequence[Fact], here: Dossier
    ) -> list[str]:
        """Erase facts from the folders that were set aside, where the same text may have another id."""
        policy = self._scopes.policy(agent_name)
        texts = DuplicateIndex(policy.duplicate_rules)
        for number, fact in enumerate(versions):
            texts.add(str(number), fact.content)
        known_here = {key for share in here.agents.values() for key in (*share.facts, *share.notes)}
        known_ids = {*ids, *(fact.id for fact in versions)}
        pending = pending_for(here.bars, agent_name, known_ids)

        def erase(store: Store) -> list[str]:
            problems = []

            def change(dossier: Dossier) -> Dossier:
                facts = dossier.agents.get(agent_name, Share()).facts.values()
                twins = [fact for fact in facts if fact.id not in known_here and texts.find(fact.content)]
                dossier = replace(dossier, bars=dossier.bars | pending)
                erasure = Erasure(dossier, agent_name, known_ids | {fact.id for fact in twins}, policy, also=versions)
                problems.extend(_unread_files(dossier))
                only_there = {key for _, key, _ in erasure.similar()} - known_here
                problems.extend(f"{key} stays, and may say the same" for key in sorted(only_there))
                return erasure.applied(secrets.token_hex(8))

            if store.dossier(user_id) != Dossier():
                store.rewrite(user_id, change, erasing=True)
            return problems

        return self._set_aside.in_each(erase)

    def _without_the_forgotten(self, dossier: Dossier, now: datetime | None) -> Dossier:
        for agent_name, ids in _due_ids(dossier, now).items():
            dossier = self._erasure(dossier, agent_name, ids).applied(secrets.token_hex(8))
        return dossier

    def _erasure(self, dossier: Dossier, agent_name: str, ids: Collection[str]) -> Erasure:
        return Erasure(dossier, agent_name, ids, self._scopes.policy(agent_name), sparing=True)


def _due_ids(dossier: Dossier, now: datetime | None) -> dict[str, list[str]]:
    """Return, by agent, the forgotten facts whose time has come, or with no `now` all of them."""
    found = {}
    for agent_name, due_at in all_forgotten(dossier).items():
        if ids := [key for key, at in due_at.items() if now is None or at <= now]:
            found[agent_name] = ids
    return found


def _unread_files(dossier: Dossier) -> list[str]:
    return [f"a file could not be read: {problem}" for problem in dossier.problems]
