"""The service methods that read memory, and that save, change and delete single facts."""

from collections.abc import Sequence
from datetime import date, datetime
from functools import partial

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.manager import SearchOptions
from qcdoc_mem.models.fact_details import NO_DETAILS
from qcdoc_mem.models.identity import MAX_ID_CHARS
from qcdoc_mem.models.records import MAX_FACT_CHARS
from qcdoc_mem.results import (
    ContextResult,
    DeleteResult,
    FactResult,
    ForgetResult,
    GetResult,
    RememberResult,
    SearchResult,
)
from qcdoc_mem.service import arguments
from qcdoc_mem.service.base import ServiceBase, call_backend

MAX_QUERY_CHARS = 10_000
_SEARCH_MODES = ("keyword", "vector", "hybrid")
_DETAIL_NAMES = "`subject`, `valid_from` or `valid_until`"


class FactMethods(ServiceBase):
    """The part of `MemoryService` that reads memory and changes facts."""

    def context(
        self,
        query: str | None = None,
        *,
        max_tokens: int | None = None,
        project: str | None = None,
        as_of: str | date | None = None,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> ContextResult:
        """Return what is known about a user, as text for a prompt.

        Args:
            query: The user's request. The facts that are relevant to it come first.
            max_tokens: A hard ceiling on the size of the text. The default is the `max_injection_tokens` setting.
            project: Adds this project's standing rules, its newest handoff, and its decisions and failures.
            as_of: Answers as at this time, or as at the end of this day, month or year.
            user_id: Whose memory to use. Leave it out for the default user.
            agent_name: Which of the user's agents to use. Leave it out for the facts that have no agent.

        Returns:
            The text, which is empty if nothing is known, its size, and the number of facts that did not fit.

        Raises:
            QcdocMemError: An argument is wrong, or the backend failed or does not offer this.
        """
        caller = self._caller(user_id, agent_name)
        if isinstance(query, str) and not query.strip():
            query = None
        build_context = self._manager.context
        if moment := arguments.parse_as_of(as_of):
            build_context = partial(self._engine("`as_of`").context, as_of=moment)
        return call_backend(
            build_context,
            caller,
            arguments.parse_optional_text(query, "query", MAX_QUERY_CHARS),
            arguments.parse_optional_int(max_tokens, "max_tokens", minimum=0),
            arguments.parse_optional_project(project),
        )

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        category: str | None = None,
        kinds: Sequence[str] | None = None,
        project: str | None = None,
        type: str | None = None,  # noqa: A002 - it is the word that callers expect.
        mode: str | None = None,
        since: str | date | None = None,
        until: str | date | None = None,
        subject: str | None = None,
        include_past: bool = False,
        as_of: str | date | None = None,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> SearchResult:
        """Find facts, the assistant's answers, kept turns and notes.

        Args:
            query: What to look for. Any text that is not blank is a valid query.
            limit: The most results to return.
            category: Finds only facts, of this category.
            kinds: Finds only these kinds of record, out of `fact`, `answer`, `turn` and `note`.
            project: Finds only notes, of this project.
            type: Finds only notes, of this type.
            mode: `keyword`, `vector` or `hybrid`. The default is `hybrid`, which uses embeddings if there are any.
            since: Finds only what was said or written at this time or later.
            until: Finds only what was said or written at this time or earlier. A date includes its whole day.
            subject: Finds only facts, about this person or thing, in any letter case.
            include_past: Also finds the facts that are no longer true.
            as_of: Answers as at this time, or as at the end of this day, month or year.
            user_id: Whose memory to use. Leave it out for the default user.
            agent_name: Which of the user's agents to use. Leave it out for the facts that have no agent.

        Returns:
            The matches, with the best first.

        Raises:
            QcdocMemError: An argument is wrong, the mode is `vector` and there are no embeddings, or the backend
                failed or does not offer this.
        """
        if category is not None:
            category = arguments.parse_category_name(category)
        record_kinds = arguments.parse_kinds(kinds)
        search_mode = None if mode in (None, "") else arguments.parse_choice(mode, "mode", _SEARCH_MODES)
        first, last = arguments.parse_period(since, until)
        project = arguments.parse_optional_project(project)
        note_type = arguments.parse_note_type(type)
        options = SearchOptions(
            category=category,
            kinds=record_kinds,
            mode=search_mode,
            since=first,
            until=last,
            project=project,
            note_types=frozenset([note_type]) if note_type else None,
            subject=arguments.parse_subject(subject) or None,
            include_past=bool(include_past),
            as_of=arguments.parse_as_of(as_of),
        )
        search = self._manager.search
        # Another manager would ignore these options, and its results would look as if it had applied them.
        if options.subject or options.include_past or options.as_of or "answer" in (record_kinds or ()):
            search = self._engine("`subject`, `include_past`, `as_of` or the kind `answer`").search
        return call_backend(
            search,
            self._caller(user_id, agent_name),
            arguments.parse_text(query, "query", MAX_QUERY_CHARS),
            arguments.parse_int(limit, "limit", minimum=1),
            options,
        )

    def get(
        self,
        *,
        limit: int | None = None,
        offset: int = 0,
        subject: str | None = None,
        include_past: bool = False,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> GetResult:
        """List a user's summaries and facts, and the assistant's answers.

        Args:
            limit: The most facts to return. Leave it out for all of them.
            offset: How many facts to skip.
            subject: Lists only the facts about this person or thing, in any letter case.
            include_past: Also lists the facts that are no longer true.
            user_id: Whose memory to use. Leave it out for the default user.
            agent_name: Which of the user's agents to use. Leave it out for the facts that have no agent.

        Returns:
            The six summaries, the facts with the newest first, the total number of facts, and the answers.

        Raises:
            QcdocMemError: An argument is wrong, or the backend failed or does not offer this.
        """
        subject = arguments.parse_subject(subject) or None
        list_facts = self._manager.get
        if subject or include_past:
            engine = self._engine("`subject` or `include_past`")
            list_facts = partial(engine.get, subject=subject, include_past=bool(include_past))
        return call_backend(
            list_facts,
            self._caller(user_id, agent_name),
            arguments.parse_optional_int(limit, "limit", minimum=0),
            arguments.parse_int(offset, "offset", minimum=0),
        )

    def remember(
        self,
        content: str,
        *,
        category: str = "context",
        confidence: float = 1.0,
        at: str | datetime | None = None,
        subject: str | None = None,
        valid_from: str | date | None = None,
        valid_until: str | date | None = None,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> RememberResult:
        """Save one fact exactly as it is given.

        Args:
            content: The fact, as one statement that makes sense on its own.
            category: One of the categories that `status` lists.
            confidence: How sure the fact is, from 0 to 1.
            at: When it was said, as a datetime or in ISO 8601. The default is the present.
            subject: Who or what it is about, by name or relation. Leave it out for the user.
            valid_from: When it began or happens, as a date or as `2026`, `2026-03` or `2026-03-14`.
            valid_until: When it ends, in the same form. Once that whole period has gone by, it is a past fact.
            user_id: Whose memory to use. Leave it out for the default user.
            agent_name: Which of the user's agents to use. Leave it out for the facts that have no agent.

        Returns:
            The fact's id, its commit, and any facts that were evicted to make room. For a duplicate, `created` is false
            and the id is that of the stored fact, which takes any new dates or subject.

        Raises:
            QcdocMemError: An argument is wrong, the text contains a secret, or the backend failed or does not offer
                this.
        """
        details = arguments.parse_fact_details(subject, valid_from, valid_until)
        save = self._manager.remember
        if details.subject or details.valid_from or details.valid_until:
            save = partial(self._engine(_DETAIL_NAMES).remember, details=details)
        return call_backend(
            save,
            self._caller(user_id, agent_name),
            arguments.parse_text(content, "content", MAX_FACT_CHARS),
            arguments.parse_category_name(category),
            arguments.parse_number(confidence, "confidence", maximum=1),
            arguments.parse_time(at, "at"),
        )

    def update_fact(
        self,
        fact_id: str,
        *,
        content: str | None = None,
        category: str | None = None,
        confidence: float | None = None,
        subject: str | None = None,
        valid_from: str | date | None = None,
        valid_until: str | date | None = None,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> FactResult:
        """Change some fields of a current fact, a past fact or an answer. Give at least one of them.

        Args:
            fact_id: The fact to change.
            content: Its new text. This drops its quote, which was evidence for the old text, and settles a dispute.
            category: Its new category.
            confidence: Its new confidence, from 0 to 1.
            subject: Who or what it is about. An empty string makes it a fact about the user.
            valid_from: When it began or happens, as for `remember`. An empty string clears it.
            valid_until: When it ends. An empty string clears it. That, or a date that is still to come, makes a past
                fact current again.
            user_id: Whose memory to use. Leave it out for the default user.
            agent_name: Which of the user's agents to use. Leave it out for the facts that have no agent.

        Returns:
            The changed fact. If a model's edit has to wait for review, the unchanged fact with a `review_id`.

        Raises:
            QcdocMemError: An argument is wrong, there is no such fact, the new text contains a secret or repeats
                another fact, or the backend failed or does not offer this.
        """
        details = arguments.parse_fact_details(subject, valid_from, valid_until)
        update = self._manager.update_fact
        if details != NO_DETAILS:
            update = partial(self._engine(_DETAIL_NAMES).update_fact, details=details)
        elif content is None and category is None and confidence is None:
            raise InvalidRequestError(
                "give at least one of content, category, confidence, subject, valid_from and valid_until"
            )
        return call_backend(
            update,
            self._caller(user_id, agent_name),
            arguments.parse_text(fact_id, "fact_id", MAX_ID_CHARS),
            arguments.parse_optional_text(content, "content", MAX_FACT_CHARS),
            None if category is None else arguments.parse_category_name(category),
            arguments.parse_optional_number(confidence, "confidence", maximum=1),
        )

    def delete_fact(
        self, fact_id: str, *, erase: bool = False, user_id: str | None = None, agent_name: str | None = None
    ) -> DeleteResult:
        """Delete a fact or an answer, and the summary sentences that state it. It stays in history, for `undo`.

        Args:
            fact_id: The fact to delete.
            erase: Remove it permanently from every file, including history. This also works on a fact that was deleted
                earlier.
            user_id: Whose memory to use. Leave it out for the default user.
            agent_name: Which of the user's agents to use. Leave it out for the facts that have no agent.

        Returns:
            The fact's id and the commit that deleted it. An erasure has no commit, and reports what else it changed
            and which similar texts remain.

        Raises:
            QcdocMemError: An argument is wrong, there is no such fact, or the backend failed or does not offer this.
        """
        caller = self._caller(user_id, agent_name)
        fact_id = arguments.parse_text(fact_id, "fact_id", MAX_ID_CHARS)
        if erase:
            return call_backend(self._manager.erase_fact, caller, fact_id)
        return call_backend(self._manager.delete_fact, caller, fact_id)

    def forget(
        self, *, confirm: bool = True, user_id: str | None = None, agent_name: str | None = None
    ) -> ForgetResult:
        """Erase a user permanently, and cancel the extraction of their queued conversations.

        Args:
            confirm: If this is false, the call is refused unless it has a `user_id`.
            user_id: Whom to erase. Leave it out for the default user.
            agent_name: Erase only this agent's data about the user.

        Returns:
            How many facts, notes and commits were erased, and how many queued batches were cancelled.

        Raises:
            QcdocMemError: An argument is wrong, or the backend failed or does not offer this.
        """
        if not confirm and user_id is None:
            raise InvalidRequestError("forget erases the default user for good: name a user_id, or set confirm to true")
        return call_backend(self._manager.forget, self._caller(user_id, agent_name))
