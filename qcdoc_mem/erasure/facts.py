"""Erasing facts from everything that is kept about a user."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from operator import attrgetter

from qcdoc_mem.erasure.note_renaming import Renaming
from qcdoc_mem.erasure.review_traces import leftovers, quoted_sentences
from qcdoc_mem.gates.evidence import remove_sentences_stating, shares_key_term
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.scrubbing import Scrubber, quote_fragments
from qcdoc_mem.history.lineage import Lineage, fact_versions, predecessors
from qcdoc_mem.models.changes import Commit, FactChange, PendingItem, SummaryChange
from qcdoc_mem.models.chunks import Chunk
from qcdoc_mem.models.erased_hashes import ErasedHash, ErasureFilter, make_erased_hash
from qcdoc_mem.models.notes import is_rules_note
from qcdoc_mem.models.pending_erasure import MatchLog, find_pending
from qcdoc_mem.models.records import LOST_FACT_ID, NOTES_AGENT, Fact, KeptTurn, Note, Summary, TurnLink, text_hash
from qcdoc_mem.models.user_data import AgentData, AuditRecord, UserData
from qcdoc_mem.results import Decision, Receipt
from qcdoc_mem.text.words import remove_sentences, split_sentences, split_words


class FactErasure:
    """Some facts of one agent, with all their versions, what they replaced, and what they were merged from or into."""

    def __init__(
        self,
        dossier: UserData,
        agent_name: str,
        ids: Collection[str],
        policy: Policy,
        *,
        sparing: bool = False,
        also: Sequence[Fact] = (),
        pending: Collection[ErasedHash] = (),
    ) -> None:
        """With `sparing`, a statement that the user has made again since is left wherever it stands.

        `also` has versions of the facts that the dossier may lack. `pending` has more pending erasures to do.
        """
        self._dossier, self._agent_name = dossier, agent_name
        share = dossier.agents.get(agent_name, AgentData())
        commits = [commit for commit in dossier.commits if commit.agent_name == agent_name]
        known = [
            *share.facts.values(),
            *fact_versions(commits),
            *(held.fact for held in share.pending_items.values() if held.fact),
        ]
        self._leftovers = leftovers(dossier, agent_name, ids)
        known += [*self._leftovers.wordings, *also]
        lineage = Lineage(known, attrgetter("merged_from"))
        # A merge that was undone has given its sources back, and they stand for themselves.
        self._own = ({*ids} & {fact.id for fact in known}) | (lineage.ancestors(ids) - share.facts.keys())
        self._own |= {key for key in ids if find_pending(dossier.erased_hashes, agent_name, [key])}
        self.ids = self._own | lineage.descendants(self._own)
        """Empty if no such fact is known."""
        replaced = predecessors(self._own, commits, share.facts, policy) - self.ids
        self.ids |= replaced
        self._restored = _other_sources(share.facts, known, self.ids, policy)
        staying = {key: fact for key, fact in share.facts.items() if key not in self.ids} | self._restored
        self._staying = {name: dict(other.facts) for name, other in dossier.agents.items()} | {agent_name: staying}
        self._texts = {fact.content for facts in self._staying.values() for fact in facts.values()}
        self._facts = [fact for fact in known if fact.id in self._own and not _is_given_back(fact, staying)]
        self._facts += _unstated([fact for fact in known if fact.id in replaced], staying, policy)
        edited = (share.facts[key] for key in sorted(share.facts.keys() & (self.ids - self._own)))
        self.edited_merges = [fact for fact in edited if fact.source != "consolidation"]
        """They go too, though a person may have written more into them."""
        if sparing:
            last = max((fact.as_of for fact in self._facts), default=None)
            said = "\n".join(fact.content for fact in staying.values() if last and fact.as_of > last)
            self._facts = [
                f for f in self._facts if remove_sentences_stating(said, [f.content], policy.lexicon) == said
            ]
        self._policy, self._cut, self._notes = policy, set[str](), dossier.agents.get(NOTES_AGENT, AgentData()).notes
        spared = {fact.id for fact in known} - {fact.id for fact in self._facts}
        self._pending = find_pending(dossier.erased_hashes, agent_name, (self._own | replaced) - spared).union(pending)
        self._asked_for = find_pending(self._pending, agent_name, self._own).union(pending)
        self._matches = MatchLog(self._pending)
        self._sources = self._source_sentences(share)
        quoted = {sentence for _, sentence in self._sources}
        self._source_terms = {term for sentence in quoted for term in policy.analyzer.content_terms(sentence)}
        # A bare "Yes" is said in other places too.
        also_cut = {sentence for sentence in quoted if len(policy.analyzer.content_terms(sentence)) > 1}
        also_cut |= self._written_with_them(commits)
        self._scrubber = Scrubber(self._facts, self._texts, policy, also_cut, self._matches)

    @property
    def versions(self) -> Sequence[Fact]:
        """The versions of the facts whose words are removed."""
        return self._facts

    @property
    def restored(self) -> list[str]:
        """The facts that had been merged with an erased one, and now stand alone again."""
        return sorted(self._restored)

    @property
    def shortened_notes(self) -> list[str]:
        """The notes that lose some words, by the ids that they have from now on."""
        return sorted(self._renaming.id_of(key) for key, note in self._notes.items() if self._note(note) != note)

    def similar(self) -> Iterator[tuple[str, str, str]]:
        """Yield the agent, id and text of each fact, or note's or summary's sentence, that may still say it."""
        turns = self._dossier.agents.get(self._agent_name, AgentData()).turns
        said = [
            Fact("", sentence, "other", 1, turns[key].created_at, turns[key].created_at)
            for key, sentence in self._sources
        ]
        wary = Scrubber([*self._facts, *said], (), self._policy)

        def may_say_it(text: str) -> bool:
            return self._matches.record_and_check(
                "similar", text, wary.reveals_facts(text)
            ) or self._scrubber.reveals_facts(text)

        statements = [fact.content for fact in (*self._facts, *said)]
        for name, facts in self._staying.items():
            yield from ((name, fact.id, fact.content) for fact in facts.values() if may_say_it(fact.content))
        past = (note for commit in self.commits() for c in commit.notes for note in (c.after, c.before) if note)
        told: set[str] = set()
        for note in (*map(self._note, self._notes.values()), *past):
            texts = (note.title, *note.tags, note.name.replace("-", " "), *split_sentences(note.content), note.extra)
            if note.id not in told and (text := next(filter(may_say_it, texts), None)):
                told.add(note.id)
                yield NOTES_AGENT, note.id, text
        for name, share in self._dossier.agents.items():
            for section, summary in share.summaries.items():
                for sentence in split_sentences(self._scrubber.scrub_text(summary.text)):
                    if self._matches.record_and_check(
                        "bears on", sentence, shares_key_term(sentence, statements, self._policy.lexicon)
                    ):
                        yield name, section, sentence

    def applied(self, salt: str) -> UserData:
        """Return the dossier with nothing left of the facts but bars against their words."""
        dossier = self._dossier
        return replace(
            dossier,
            agents={name: self._share(name, share) for name, share in dossier.agents.items()},
            commits=self.commits(),
            receipts=tuple(map(self.receipt, dossier.receipts)),
            queued={key: left for key, piece in dossier.queued.items() if (left := self._piece(piece))},
            audit_records=tuple(map(self._read, dossier.audit_records)),
            # Last, since it needs what was cut from the turns.
            erased_hashes=(dossier.erased_hashes - self._pending).union(self._bars(salt)),
        )

    def rehearsed(self, salt: str) -> set[ErasedHash]:
        """Work the erasure out without doing it. Return its bars, and one more with the hashes of all it matched."""
        self.applied(salt)
        list(self.similar())
        return {*self._bars(salt), self._matches.to_erased_hash(salt)}

    def commits(self) -> tuple[Commit, ...]:
        """Return history as if the facts had never been."""
        return tuple(
            left for left in map(self._commit, self._dossier.commits) if left.facts or left.summaries or left.notes
        )

    def receipt(self, receipt: Receipt) -> Receipt:
        """Return a receipt without their text."""

        def cleaned(item: Decision) -> Decision:
            if item.get("id") in self.ids or item.get("review_id") in self._leftovers.review_ids:
                return {**item, "content": ""}
            return {**item, "content": self._scrubber.scrub_text(item["content"])}

        error = receipt["error"] and (self._scrubber.scrub_strictly(receipt["error"]) or "the cause was erased")
        applied, rejected = (list(map(cleaned, receipt[key])) for key in ("applied", "rejected"))
        return {**receipt, "applied": applied, "rejected": rejected, "error": error}

    def _source_sentences(self, share: AgentData) -> set[tuple[str, str]]:
        """Return the turn id and the sentence that each review item came from. Most have no tie that says so."""
        found = quoted_sentences(self._leftovers.wordings, share.turns.values())
        self._matches.record("source", (f"{key} {sentence}" for key, sentence in found))
        for turn in share.turns.values() if self._matches.has_pending else ():
            for sentence in split_sentences(turn.content):
                if self._matches.matched_earlier("source", f"{turn.id} {sentence}"):
                    found.add((turn.id, sentence))
        return found

    def _written_with_them(self, commits: Sequence[Commit]) -> set[str]:
        """Return the summary sentences that came with the facts and share a word with them alone."""
        ids, analyzer = {fact.id for fact in self._facts}, self._policy.analyzer
        came = (commit for commit in commits if any(change.id in ids and not change.before for change in commit.facts))
        changes = [change for commit in came for change in commit.summaries]
        new = {each for c in changes for each in split_sentences(_text(c.after)) if each not in _text(c.before)}
        others = {term for text in (self._texts if new else ()) for term in analyzer.index_terms(text)}
        own = [
            word
            for fact in self._facts
            for word in split_words(fact.content)
            if others.isdisjoint(analyzer.index_terms(word))
        ]
        return {each for each in new if own and shares_key_term(each, [" ".join(own)], self._policy.lexicon)}

    def _commit(self, commit: Commit) -> Commit:
        own, scrubber = commit.agent_name == self._agent_name, self._scrubber
        changes = (
            replace(
                change,
                before=change.before and scrubber.scrub_fact(change.before),
                after=change.after and scrubber.scrub_fact(change.after),
            )
            for change in commit.facts
            if not (own and self._is_void(change)) and not any(map(self._says_it, (change.before, change.after)))
        )
        # An edit that only took their words out of a quote is now no change.
        facts = tuple(
            c for c in changes if not (c.before and c.after) or replace(c.after, revision=c.before.revision) != c.before
        )
        summaries = (
            SummaryChange(c.section, scrubber.scrub_summary(c.before), scrubber.scrub_summary(c.after))
            for c in commit.summaries
        )
        notes = tuple(
            replace(c, id=self._renaming.id_of(c.id), before=self._past_note(c.before), after=self._past_note(c.after))
            for c in commit.notes
            if c.id not in self._void_notes
        )
        return replace(
            commit,
            facts=facts,
            notes=tuple(c for c in notes if c.before or c.after),
            summaries=tuple(c for c in summaries if _text(c.before) != _text(c.after)),
        )

    @cached_property
    def _void_notes(self) -> set[str]:
        """The deleted notes whose title states a fact. It is in their file's name too, so they go whole."""
        past = (note for commit in self._dossier.commits for c in commit.notes for note in (c.before, c.after) if note)
        deleted = [note for note in past if note.id not in self._notes]
        scrubber = self._scrubber
        return {
            note.id
            for note in deleted
            if scrubber.only_states_facts(note.title) and scrubber.title_reveals_facts(note.title)
        }

    @cached_property
    def _renaming(self) -> Renaming:
        waiting = self._dossier.agents.get(NOTES_AGENT, AgentData()).pending_items.values()
        notes = [*self._notes.values(), *(held.note for held in waiting if held.note)]
        for commit in self._dossier.commits:
            notes += (note for change in commit.notes for note in (change.after, change.before) if note)
        return Renaming(
            notes, self._scrubber, ErasureFilter(self._dossier.erased_hashes, self._policy.analyzer).is_erased_id
        )

    def _note(self, note: Note) -> Note:
        return self._renaming.note(self._scrubber.scrub_note(note))

    def _past_note(self, note: Note | None) -> Note | None:
        """A rule that a person still has stays in history too; one that they dropped does not."""
        if note is None or not is_rules_note(note):
            return note and self._note(note)
        today = self._notes[note.id].content if note.id in self._notes else ""
        left = remove_sentences(note.content, lambda each: each not in today and self._scrubber.only_states_facts(each))
        return replace(note, content=left) if left else None

    def _is_void(self, change: FactChange) -> bool:
        return change.id in self.ids or (change.id in self._restored and change.action == "merge" and not change.after)

    def _says_it(self, fact: Fact | None) -> bool:
        """Another record's past may say the same. What a fact says today is for a person to erase."""
        return fact is not None and fact.content not in self._texts and self._scrubber.states_facts(fact.content)

    def _share(self, name: str, share: AgentData) -> AgentData:
        own = name == self._agent_name
        taught = self._taught(share) if own else set()
        threads: dict[str | None, list[KeptTurn]] = {}
        for turn in sorted(share.turns.values(), key=attrgetter("received_at")):
            threads.setdefault(turn.thread_id, []).append(turn)
        turns: dict[str, KeptTurn] = {}
        for thread in threads.values():
            said = [(turn.role, turn.content) for turn in thread]
            left = self._conversation(said, [turn.id in taught for turn in thread])
            for turn, text in zip(thread, left, strict=True):
                if content := self._less_pending_cuts(turn, text):
                    turns[turn.id] = replace(turn, content=content)
        ties = {tie for tie in share.links if tie.turn_id in turns and not (own and tie.fact_id in self.ids)}
        for fact in self._restored.values() if own else ():
            behind = (turn for turn in turns.values() if fact.quote and fact.quote in turn.content)
            ties |= {TurnLink(turn.id, fact.id, text_hash(fact.content)) for turn in behind}
        return AgentData(
            {key: self._scrubber.scrub_fact(fact) for key, fact in self._staying[name].items()},
            turns,
            frozenset(ties),
            {key: rest for key, held in share.pending_items.items() if (rest := self._held(held, own=own))},
            {note.id: note for note in map(self._note, share.notes.values())},
            {key: kept for key, summary in share.summaries.items() if (kept := self._scrubber.scrub_summary(summary))},
        )

    def _taught(self, share: AgentData) -> set[str]:
        """Return the agent's turns that the facts came from. Where ties were lost, the quotes have to tell."""
        taught = {tie.turn_id for tie in share.links if tie.fact_id in self._own}
        lost = {tie.turn_id for tie in share.links if tie.fact_id == LOST_FACT_ID}
        facts = [fact for fact in self._facts if fact.id in self._own]
        quoted = quoted_sentences(facts, [turn for turn in share.turns.values() if turn.id in lost])
        return taught | self._leftovers.turn_ids | {turn_id for turn_id, _ in quoted | self._sources}

    def _less_pending_cuts(self, turn: KeptTurn, left: str) -> str:
        """Record what a turn loses, which depends on its neighbours, and cut what a pending erasure recorded."""
        if left != turn.content:
            cut = set(split_sentences(turn.content)) - set(split_sentences(left))
            self._matches.record("cut", (f"{turn.id} {sentence}" for sentence in cut))
        if not self._matches.has_pending:
            return left
        return remove_sentences(left, lambda sentence: self._matches.matched_earlier("cut", f"{turn.id} {sentence}"))

    def _held(self, held: PendingItem, *, own: bool) -> PendingItem | None:
        if own and (held.id in self.ids or (held.fact and held.fact.id in self.ids)):
            return None
        if held.note:
            return replace(held, note=self._note(held.note))
        return self._scrubber.scrub_pending_item(held)

    def _read(self, read: AuditRecord) -> AuditRecord:
        """One telling word of the facts, or of a sentence that a review item came from, is enough for a query to go."""
        query = read.query or ""
        has_a_source_term = not self._source_terms.isdisjoint(self._policy.analyzer.index_terms(query))
        if self._matches.record_and_check("query", query, has_a_source_term):
            return replace(read, query=None)
        return replace(read, query=self._scrubber.scrub_strictly(query) or None)

    def _piece(self, piece: Chunk) -> Chunk:
        left = self._conversation([(turn.role, turn.text) for turn in piece], [False] * len(piece))
        return tuple(replace(turn, text=text) for turn, text in zip(piece, left, strict=True) if text)

    def _conversation(self, said: Sequence[tuple[str, str]], taught: Sequence[bool]) -> list[str]:
        """Return what is left of each turn. One that `taught` a fact goes whole, as it may say it in any words."""
        left = ["" if whole else self._scrubber.scrub_text(text) for (_, text), whole in zip(said, taught, strict=True)]
        hit = {at for at, (role, text) in enumerate(said) if role == "user" and left[at] != text}
        for at, (role, text) in enumerate(said):
            if role == "assistant" and hit & {at - 1, at + 1}:
                left[at] = self._scrubber.scrub_strictly(left[at])
            if left[at] != text:
                self._cut.update(set(split_sentences(text)) - set(split_sentences(left[at])))
        return left

    def _bars(self, salt: str) -> Iterator[ErasedHash]:
        """A value that was only replaced may still be true, so it is barred in its own message and nowhere else."""
        yield from (make_erased_hash("id", key, salt) for key in (*self.ids, *self._renaming.old_ids))
        for each in self._pending:
            if each.rule in ("id", "said_here") or (each.rule != "matches" and each in self._asked_for):
                yield replace(each, pending_for=())
        own = [fact for fact in self._facts if fact.id in self._own]
        scrubber = Scrubber(own, self._texts, self._policy)
        yield from (
            make_erased_hash("said", each, salt)
            for each in self._cut
            if scrubber.is_revealing_anywhere(each) and scrubber.reveals_facts(each)
        )
        for fact in own:
            yield from (
                make_erased_hash("statement", each, salt) for each in split_sentences(fact.content) if split_words(each)
            )
        for fact in self._facts:
            is_own = fact.id in self._own
            for piece in quote_fragments(fact):
                anywhere = is_own and scrubber.is_revealing_anywhere(piece)
                if anywhere:
                    yield make_erased_hash("said", piece, salt)
                if fact.thread_id or fact.message_id or (is_own and not anywhere):
                    yield make_erased_hash("said_here", piece, salt, (fact.thread_id, fact.message_id))
                if not anywhere and fact.thread_id and fact.message_id:  # A forked thread has the same message ids.
                    yield make_erased_hash("said_here", piece, salt, (None, fact.message_id))


def _unstated(facts: Sequence[Fact], staying: Mapping[str, Fact], policy: Policy) -> list[Fact]:
    """Return the facts that no staying one states, as it does when a person has gone back to an old value."""
    if not facts:
        return []
    terms = {term for fact in facts for term in policy.analyzer.query_terms(fact.content)}
    near = [
        fact.content for fact in staying.values() if not terms.isdisjoint(policy.analyzer.index_terms(fact.content))
    ]
    said = "\n".join(near)
    return [fact for fact in facts if remove_sentences_stating(said, [fact.content], policy.lexicon) == said]


def _is_given_back(fact: Fact, staying: Mapping[str, Fact]) -> bool:
    return fact.source == "consolidation" and bool(fact.merged_from) and staying.keys() >= {*fact.merged_from}


def _other_sources(
    standing: Mapping[str, Fact], known: Sequence[Fact], erased: set[str], policy: Policy
) -> dict[str, Fact]:
    """Return the facts that live on only in a merged one which is erased, each as it last was."""
    latest = {fact.id: fact for fact in reversed(known)}
    restored = {}
    for merged in (standing[key] for key in erased & standing.keys()):
        sources, seen = list(merged.merged_from), set()
        while sources:
            source = latest.get(key := sources.pop())
            if source is None or key in seen or key in standing:
                continue
            seen.add(key)
            if key in erased:
                sources += source.merged_from
            elif _still_says(merged, source, policy):
                restored[key] = source
    return restored


def _still_says(merged: Fact, source: Fact, policy: Policy) -> bool:
    """A person may have edited a source out of the merged text."""
    left = remove_sentences_stating(merged.content, [source.content], policy.lexicon)
    return merged.source == "consolidation" or left != merged.content


def _text(summary: Summary | None) -> str:
    return summary.text if summary else ""
