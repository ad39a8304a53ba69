"""Erasing a fact, a note, an agent or a user, and hiding from models the facts that wait to be erased.

This module does the reading and writing. The `erasure` package decides what is removed, and describes the whole path.
"""

import secrets
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

from qcdoc_mem.clock import local_today
from qcdoc_mem.erasure.facts import FactErasure
from qcdoc_mem.erasure.notes import apply_note_erasure
from qcdoc_mem.errors import MAX_SHOWN_NAME_CHARS, InvalidRequestError, QcdocMemError
from qcdoc_mem.gates.dedup import DuplicateIndex
from qcdoc_mem.gates.evidence import remove_sentences_stating
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.secrets.redaction import redact_result
from qcdoc_mem.history.lineage import find_scheduled_erasures
from qcdoc_mem.manager import Caller
from qcdoc_mem.models.changes import Commit
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.notes import is_rules_note, unknown_note_error
from qcdoc_mem.models.pending_erasure import find_pending
from qcdoc_mem.models.records import NOTES_AGENT, Fact, public_agent_name
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.operations.set_aside import SetAsideFolders
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import DeleteResult, ForgetResult, Receipt, Similar
from qcdoc_mem.storage.port import Store

_SALT_BYTES = 8
_FACT_CAVEAT = (
    "Erasure matches words, so the same thing said in other words may remain. It does not reach backups, exports, "
    "version control, or what a model's provider or a client was already sent."
)
_NOTE_CAVEAT = "Other records that say the same are not erased, and neither are backups, exports or version control."


@dataclass(slots=True)
class _FactRequest:
    """A request to erase one fact, with what has been learnt about the fact from folders that were set aside."""

    user_id: str
    agent_name: str
    fact_id: str
    policy: Policy
    versions: list[Fact] = field(default_factory=list)
    pending_hashes: set[ErasedHash] = field(default_factory=set)

    def build_erasure(self, user_data: UserData, extra_versions: Sequence[Fact] = ()) -> FactErasure:
        """Return the erasure of the fact from one store's data. The id of a review item stands for its new fact."""
        fact_id = self.fact_id
        item = user_data.agent(self.agent_name).pending_items.get(fact_id)
        if item and item.fact and not item.edits:
            fact_id = item.fact.id
        ids = {fact_id} | {fact.id for fact in extra_versions}
        user_data = _with_hashes(user_data, self.pending_hashes)
        return FactErasure(user_data, self.agent_name, ids, self.policy, local_today(), extra_versions=extra_versions)


class Eraser:
    """Runs erasures, in the store and in any folders that a restore has set aside. It is thread-safe."""

    def __init__(self, repository: Repository, invalidate: Callable[[str], None]) -> None:
        """`invalidate` drops what this process has cached about a user."""
        self._repository = repository
        self._store = repository.store
        self._invalidate = invalidate
        self._set_aside = SetAsideFolders(repository.settings)

    def erase_fact(self, caller: Caller, fact_id: str) -> DeleteResult:
        """Erase a fact that is stored, waits for review, was rejected in review, or is only in history."""
        agent_name = caller.scope.agent_name
        request = _FactRequest(caller.user_id, agent_name, fact_id, self._repository.policy(agent_name))
        set_aside_problems = []
        if self._set_aside.list_folders():
            # These come first: once the fact is erased from the store, nothing says which words to look for in them.
            set_aside_problems = self._erase_request_from_set_aside(request)
        result = DeleteResult(id=fact_id, commit_id=None, caveat=_FACT_CAVEAT)

        def erase(user_data: UserData) -> UserData:
            erasure = request.build_erasure(user_data, request.versions)
            if not erasure.targets.ids:
                shown_id = self._repository.redact(fact_id)[:MAX_SHOWN_NAME_CHARS]
                raise InvalidRequestError(
                    f"this user and agent have no fact with the id {shown_id!r}, not even in history; if history was "
                    "pruned, save the text again and erase the new fact"
                )
            _fill_result(result, erasure, [*_describe_unread_files(user_data), *set_aside_problems])
            return erasure.apply(new_salt())

        self._store.rewrite_user(caller.user_id, erase, erasing=True)
        self._invalidate(caller.user_id)
        return redact_result(result, self._repository.redact)

    def erase_note(self, caller: Caller, note_id: str) -> DeleteResult:
        """Erase a note that is stored, waits for review, or is only in history."""
        analyzer = self._repository.prompt_set(None).analyzer
        was_found = False

        def erase(user_data: UserData) -> UserData:
            if caller.by_model and _is_id_of_rules(user_data, note_id):
                raise InvalidRequestError("only a person can change standing rules")
            return apply_note_erasure(user_data, note_id, analyzer, new_salt()) or user_data

        def erase_from(store: Store) -> list[str]:
            nonlocal was_found
            user_data = store.load_user_data(caller.user_id)
            if erase(user_data) is user_data:
                return []
            store.rewrite_user(caller.user_id, erase, erasing=True)
            was_found = True
            return _describe_unread_files(user_data)

        problems = erase_from(self._store)
        self._invalidate(caller.user_id)
        problems += self._set_aside.run_in_each(erase_from)
        if not was_found:
            raise unknown_note_error(self._repository.redact(note_id))
        return DeleteResult(id=note_id, commit_id=None, erased=[note_id], caveat=_NOTE_CAVEAT, problems=problems)

    def forget(self, caller: Caller) -> ForgetResult:
        """Erase a whole user, or only one agent's memory of them if the caller names an agent."""
        result = self._forget_in(self._store, caller)
        self._invalidate(caller.user_id)
        problems = self._set_aside.run_in_each(lambda store: self._forget_in(store, caller).get("problems", []))
        if problems:
            result["problems"] = [*result.get("problems", []), *problems]
        return result

    def erase_due_facts(self, user_id: str | None) -> list[str]:
        """Erase the forgotten facts whose grace period is over, for one user or all. Return a message per failure."""
        failures = self._erase_due_facts_in(self._store, user_id)
        if user_id is None and self._set_aside.has_erasures_due():
            failures += self._set_aside.run_in_each(lambda store: self._erase_due_facts_in(store, None))
        return failures

    def hide_forgotten_in_receipts(self, receipts: Sequence[Receipt]) -> list[Receipt]:
        """Return receipts without the text of the facts that their users have asked to have forgotten."""
        scrubbed = list(receipts)
        for user_id in {receipt["user_id"] for receipt in receipts}:
            if not self._store.next_erasure_times(user_id):
                continue
            user_data = self._store.load_user_data(user_id)
            for agent_name, due_times in find_scheduled_erasures(user_data).items():
                erasure = self._build_forget_erasure(user_data, agent_name, due_times.keys())
                for position, receipt in enumerate(scrubbed):
                    if receipt["user_id"] == user_id:
                        scrubbed[position] = erasure.scrub_receipt(receipt)
        return scrubbed

    def visible_commits(self, caller: Caller, snapshot: Snapshot) -> Iterator[Commit]:
        """Return the user's history. A model sees it as if every forgotten fact had already been erased."""
        commits = self._store.history(caller.user_id)
        if not (caller.by_model and self._store.next_erasure_times(caller.user_id)):
            return commits
        facts = {fact.id: fact for fact in snapshot.all_facts()}
        facts_and_history = UserData({caller.scope.agent_name: AgentData(facts)}, commits=tuple(commits))
        return iter(self._without_forgotten_facts(facts_and_history, due_by=None).commits)

    def _forget_in(self, store: Store, caller: Caller) -> ForgetResult:
        if not caller.agent_name:
            return store.erase_user(caller.user_id)
        lexicon = self._repository.prompt_set(caller.agent_name).lexicon
        return store.erase_agent(
            caller.scope, lambda text, statements: remove_sentences_stating(text, statements, lexicon)
        )

    def _erase_due_facts_in(self, store: Store, user_id: str | None) -> list[str]:
        failures = []
        now = datetime.now(UTC)
        for user, due_at in store.next_erasure_times(user_id).items():
            if due_at > now:
                continue
            try:
                user_data = store.load_user_data(user)
                due_ids = _find_forgotten_ids(user_data, due_by=now)
                if store is self._store and self._set_aside.list_folders():
                    for agent_name, ids in due_ids.items():
                        versions = self._build_forget_erasure(user_data, agent_name, ids).targets.versions
                        if versions:
                            failures += self._erase_from_set_aside(user, agent_name, [], versions, user_data)
                # If nothing is due after all, the rewrite only corrects the stored time of the next erasure.
                store.rewrite_user(user, partial(self._without_forgotten_facts, due_by=now), erasing=bool(due_ids))
                self._invalidate(user)
            except QcdocMemError as error:
                failures.append(f"a fact that {user!r} asked to have forgotten could not be erased: {error}")
        return failures

    def _without_forgotten_facts(self, user_data: UserData, due_by: datetime | None) -> UserData:
        for agent_name, ids in _find_forgotten_ids(user_data, due_by).items():
            user_data = self._build_forget_erasure(user_data, agent_name, ids).apply(new_salt())
        return user_data

    def _build_forget_erasure(self, user_data: UserData, agent_name: str, ids: Collection[str]) -> FactErasure:
        """Return the erasure of forgotten facts. It spares whatever the user has said again since."""
        policy = self._repository.policy(agent_name)
        return FactErasure(user_data, agent_name, ids, policy, local_today(), spare_restated=True)

    def _erase_request_from_set_aside(self, request: _FactRequest) -> list[str]:
        """Collect a fact's versions from the store and every set-aside folder, and then erase it from those folders."""
        main_data = self._store.load_user_data(request.user_id)
        stored_facts = main_data.agent(request.agent_name).facts
        request.versions += request.build_erasure(main_data).targets.versions
        ids = {request.fact_id} | {fact.id for fact in request.versions}
        request.pending_hashes |= find_pending(main_data.erased_hashes, request.agent_name, ids)

        def collect_versions(store: Store) -> list[str]:
            folder_data = store.load_user_data(request.user_id)
            request.pending_hashes |= find_pending(folder_data.erased_hashes, request.agent_name, ids)
            for fact in request.build_erasure(folder_data).targets.versions:
                # What the fact had replaced in that folder may be a current fact in the store.
                if fact.id == request.fact_id or fact.id not in stored_facts:
                    request.versions.append(fact)
            return []

        self._set_aside.run_in_each(collect_versions)
        if not (request.versions or request.pending_hashes):
            return []
        main_data = _with_hashes(main_data, request.pending_hashes)
        return self._erase_from_set_aside(
            request.user_id, request.agent_name, [request.fact_id], request.versions, main_data
        )

    def _erase_from_set_aside(
        self, user_id: str, agent_name: str, ids: Collection[str], versions: Sequence[Fact], main_data: UserData
    ) -> list[str]:
        """Erase facts from every set-aside folder, where the same text may have another id. Return the problems.

        `main_data` is the user's data in the store that is in use.
        """
        policy = self._repository.policy(agent_name)
        erased_texts = DuplicateIndex(policy.duplicate_rules)
        for number, fact in enumerate(versions):
            erased_texts.add(str(number), fact.content)
        main_ids: set[str] = set()
        for agent_data in main_data.agents.values():
            main_ids.update(agent_data.facts, agent_data.notes)
        erased_ids = set(ids) | {fact.id for fact in versions}
        pending_hashes = find_pending(main_data.erased_hashes, agent_name, erased_ids)

        def erase_from(store: Store) -> list[str]:
            problems: list[str] = []

            def erase(user_data: UserData) -> UserData:
                folder_ids = set(erased_ids)
                for fact in user_data.agent(agent_name).facts.values():
                    if fact.id not in main_ids and erased_texts.find_duplicate(fact.content):
                        folder_ids.add(fact.id)
                user_data = _with_hashes(user_data, pending_hashes)
                erasure = FactErasure(user_data, agent_name, folder_ids, policy, local_today(), extra_versions=versions)
                problems.extend(_describe_unread_files(user_data))
                similar_ids = {similar.record_id for similar in erasure.find_similar()} - main_ids
                problems.extend(f"{record_id} stays, and may say the same" for record_id in sorted(similar_ids))
                return erasure.apply(new_salt())

            if store.load_user_data(user_id) != UserData():
                store.rewrite_user(user_id, erase, erasing=True)
            return problems

        return self._set_aside.run_in_each(erase_from)


def new_salt() -> str:
    """Return a random salt for the hashes that one erasure leaves."""
    return secrets.token_hex(_SALT_BYTES)


def _fill_result(result: DeleteResult, erasure: FactErasure, problems: Sequence[str]) -> None:
    """Describe an erasure in its result: what it removes, what it restores, and what a person should look at."""
    result["erased"] = sorted(erasure.targets.ids)
    result["restored"] = sorted(erasure.targets.restored)
    result["shortened_notes"] = erasure.find_shortened_notes()
    result["similar"] = []
    for similar in erasure.find_similar():
        agent_name = public_agent_name(similar.agent_name)
        result["similar"].append(Similar(id=similar.record_id, agent_name=agent_name, content=similar.text))
    result["problems"] = list(problems)
    for fact in erasure.targets.edited_merges:
        result["problems"].append(
            f"{fact.id} was erased too, because it was merged from this fact, but it had been edited since; "
            f"save again anything else that it said: {fact.content}"
        )


def _find_forgotten_ids(user_data: UserData, due_by: datetime | None) -> dict[str, list[str]]:
    """Return, by agent, the ids of the forgotten facts that are due for erasure by a time, or all if that is None."""
    ids_by_agent = {}
    for agent_name, due_times in find_scheduled_erasures(user_data).items():
        ids = [fact_id for fact_id, due_at in due_times.items() if due_by is None or due_at <= due_by]
        if ids:
            ids_by_agent[agent_name] = ids
    return ids_by_agent


def _is_id_of_rules(user_data: UserData, note_id: str) -> bool:
    """Tell whether an id belongs to standing rules, either stored or in history."""
    stored = user_data.agent(NOTES_AGENT).notes.get(note_id)
    if stored and is_rules_note(stored):
        return True
    for commit in user_data.commits:
        for change in commit.notes:
            if change.id == note_id and change.before and is_rules_note(change.before):
                return True
    return False


def _with_hashes(user_data: UserData, hashes: set[ErasedHash]) -> UserData:
    return replace(user_data, erased_hashes=user_data.erased_hashes | hashes)


def _describe_unread_files(user_data: UserData) -> list[str]:
    return [f"a file could not be read: {problem}" for problem in user_data.problems]
