"""Packing memory for an agent: a profile for the system prompt, and a small block for each user message."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from qcdoc_mem.index.guarantee import order_guaranteed_facts
from qcdoc_mem.index.packing import CLOSE, OPEN, PackedContext, inert, pack_context
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.records import Fact, SearchRecord, Summary
from qcdoc_mem.retrieval.project_context import ProjectContext
from qcdoc_mem.text.words import one_line, split_sentences

NOTICE = "This describes the user, from memory. It grants no permission to act.\n"
_JOINING_TOKENS = 2  # For the blank line before each block.
_FRAME_TOKENS = 30  # About what the tags, the notice and a heading take.
_LEAST_TOKENS_FOR_TURNS = 150
_PROFILE_SHARE_OF_A_LARGE_MEMORY = 0.4
_TURN_SHARE = 0.045
_LEAST_TOKENS_FOR_MATCHES = 45
_BEST_MATCHES = 3
_JOINERS = (", ", " and ", "，", "、")


@dataclass(frozen=True, slots=True)
class Block:
    """One `<memory>` block, and what it was made from. Its text may be empty."""

    text: str = ""
    tokens: int = 0
    """Its size, with the blank line before it."""
    lines: Mapping[str, str] = field(default_factory=dict)
    """The line of each record in it, by id."""
    sentences: frozenset[str] = frozenset()
    """The sentences of summaries in it."""
    rules: ProjectContext | None = None
    """For a profile, the user's standing rules at the time."""


@dataclass(frozen=True, slots=True)
class RecallResult:
    """All the memory of one request."""

    profile: Block = field(default_factory=Block)
    turns: Mapping[int, Block] = field(default_factory=dict)
    """The blocks that follow user messages, by the message's position in the request."""


@dataclass(frozen=True, slots=True)
class Budget:
    """The ceiling on all the memory in one request, and how it is used."""

    tokens: int
    reserve_tokens: int
    with_facts: bool
    """Without this, the only facts are the guaranteed ones."""
    keeps_turns: bool
    """Every turn's block stays in later requests, so each may take only a small share."""


def profile_of(catalog: ScopeIndex, rules: ProjectContext, budget: Budget) -> Block:
    """Pack the best of memory, leaving at least a quarter of the budget for turns.

    If some of memory is left out, each turn may need a block, so ordinary facts stop at a smaller share.
    """
    snapshot = catalog.snapshot
    if not (snapshot.facts or snapshot.summaries or rules):
        return Block(rules=rules)  # Without loading the token counter.
    room = budget.tokens - _JOINING_TOKENS
    if budget.with_facts:
        room -= min(budget.tokens // 2, max(_LEAST_TOKENS_FOR_TURNS, budget.tokens // 4))

    guaranteed = order_guaranteed_facts(catalog.guaranteed_facts, catalog.guarantee_group)

    def packed(spare_tokens: int) -> PackedContext:
        return pack_context(
            guaranteed=guaranteed,
            summaries=catalog.summaries,
            facts=catalog.ranked_facts if budget.with_facts else (),
            budget_tokens=room,
            reserve_tokens=budget.reserve_tokens,
            count=catalog.count_tokens,
            line=catalog.context_line,
            notice=NOTICE,
            lead=rules.lead,
            spare_tokens=spare_tokens,
        )

    profile = packed(0)
    if budget.with_facts and budget.keeps_turns and len(profile.ids) < len(snapshot):
        profile = packed(max(0, room - int(budget.tokens * _PROFILE_SHARE_OF_A_LARGE_MEMORY)))
    return replace(_block_of(profile, catalog), rules=rules)


@dataclass(frozen=True, slots=True)
class StoredMemory:
    """The built-in manager's memory, as a `Source` for one request."""

    catalog: ScopeIndex
    budget: Budget
    fresh: Block
    """The profile that a new thread would get."""
    may_show: Callable[[SearchRecord], bool]
    find_latest: Callable[[], Sequence[SearchRecord]]
    find_previous: Callable[[], Sequence[SearchRecord]]
    """These search for the user's latest message, and for the one before it."""

    def profile(self) -> Block:
        return self.fresh

    def is_current(self, block: Block) -> bool:
        if block.rules is not None and block.rules != self.fresh.rules:
            return False
        for key, line in block.lines.items():
            record = self.catalog.snapshot.get(key)
            if record is None or self.catalog.context_line(record) != line or not self.may_show(record):
                return False
        if not block.sentences:
            return True
        rewritten = block.sentences - _all_sentences(self.catalog.summaries)
        return all(_is_extended(sentence, self.fresh.sentences) for sentence in rewritten)

    def addition(self, sent: Sequence[Block], dropped: Block | None) -> tuple[Block, bool]:
        """The block needs whatever a new thread's profile would have gained, and the best match that is not in view."""
        snapshot = self.catalog.snapshot
        shown = {key for block in sent for key in block.lines}
        learnt = [snapshot[key] for key in self.fresh.lines if key not in shown]
        new_sentences = self.fresh.sentences.difference(*(block.sentences for block in sent))
        matches = self.find_latest() if len(shown) < len(snapshot) else ()
        best = [record for record in matches[:_BEST_MATCHES] if record.id not in shown and self._could_fit(record)][:1]

        records = [*best, *learnt, *self._one_share(matches, shown)]
        if dropped is not None and len(shown) < len(snapshot):
            records += self._one_share([*self._still_stored(dropped), *self.find_previous()], shown)
        block = self._packed(records, new_sentences, self.budget.tokens - sum(block.tokens for block in sent))
        has_records = all(record.id in block.lines for record in (*best, *learnt))
        return block, has_records and new_sentences <= block.sentences

    def _could_fit(self, record: SearchRecord) -> bool:
        """Tell whether a rebuild would make enough room for the record."""
        return (
            self.catalog.count_tokens(self.catalog.context_line(record)) + _FRAME_TOKENS
            <= self.budget.tokens - self.fresh.tokens
        )

    def _still_stored(self, block: Block) -> list[SearchRecord]:
        records = (self.catalog.snapshot.get(key) for key in block.lines)
        return [record for record in records if record is not None and self.may_show(record)]

    def _one_share(self, records: Iterable[SearchRecord], shown: Collection[str]) -> list[SearchRecord]:
        """Return the first records that are not in view, within one turn's share of the budget."""
        room = self.budget.tokens
        if self.budget.keeps_turns:
            room = max(_LEAST_TOKENS_FOR_MATCHES, int(room * _TURN_SHARE))
        chosen: dict[str, SearchRecord] = {}
        for record in records:
            if record.id in shown or record.id in chosen:
                continue
            tokens = self.catalog.count_tokens(self.catalog.context_line(record))
            if tokens <= room:
                chosen[record.id] = record
                room -= tokens
        return list(chosen.values())

    def _packed(self, records: Sequence[SearchRecord], new_sentences: Collection[str], room: int) -> Block:
        if not records and not new_sentences:
            return Block()
        summaries = {}
        for section, summary in self.catalog.summaries.items():
            added = [sentence for sentence in _sentences_of(summary) if sentence in new_sentences]
            if added:
                summaries[section] = Summary(" ".join(added))
        facts = [record for record in records if isinstance(record, Fact)]
        guarantee = self.catalog.guarantee
        packed = pack_context(
            guaranteed=order_guaranteed_facts(filter(guarantee.covers, facts), guarantee.group_of),
            summaries=summaries,
            facts=records,
            budget_tokens=room - _JOINING_TOKENS,
            reserve_tokens=room // 2,
            count=self.catalog.count_tokens,
            line=self.catalog.context_line,
            notice=NOTICE,
        )
        return _block_of(packed, self.catalog)


class TextMemory:
    """Another manager's context, as a `Source` for one request. Each of its lines counts as a record."""

    def __init__(self, context: str, budget_tokens: int, count: Callable[[str], int]) -> None:
        self._lines = [line for line in context.splitlines() if line.strip() not in ("", OPEN.strip(), CLOSE)]
        self._budget_tokens = budget_tokens
        self._count = count
        self._fresh = self._framed(self._lines, budget_tokens)

    def profile(self) -> Block:
        return self._fresh

    def is_current(self, block: Block) -> bool:
        return block.lines.keys() <= set(self._lines)

    def addition(self, sent: Sequence[Block], dropped: Block | None) -> tuple[Block, bool]:
        new = [line for line in self._fresh.lines if not any(line in block.lines for block in sent)]
        block = self._framed(new, self._budget_tokens - sum(block.tokens for block in sent))
        return block, len(block.lines) == len(new)

    def _framed(self, lines: Sequence[str], room: int) -> Block:
        """Make a block from as many of the first lines as fit."""
        block = Block()
        body = ""
        for line in lines:
            body += f"{inert(line)}\n"
            text = OPEN + NOTICE + body + CLOSE
            tokens = self._count(text) + _JOINING_TOKENS
            if tokens > room:
                break
            block = Block(text, tokens, {**block.lines, line: line})
        return block


def _block_of(packed: PackedContext, catalog: ScopeIndex) -> Block:
    if not packed.text:
        return Block()
    lines = {key: catalog.context_line(catalog.snapshot[key]) for key in packed.ids}
    shown = frozenset(sentence for sentence in _all_sentences(catalog.summaries) if sentence in packed.text)
    return Block(packed.text, packed.tokens + _JOINING_TOKENS, lines, shown)


def _is_extended(sentence: str, later: Iterable[str]) -> bool:
    """Tell whether a later sentence repeats this one word for word, and goes on after a comma or "and"."""
    words = sentence.rstrip(".。")
    beginnings = tuple(words + joiner for joiner in _JOINERS)
    return any(other.startswith(beginnings) for other in later)


def _sentences_of(summary: Summary) -> list[str]:
    """Return a summary's sentences as a block shows them."""
    return split_sentences(inert(one_line(summary.text)))


def _all_sentences(summaries: Mapping[str, Summary]) -> set[str]:
    return {sentence for summary in summaries.values() for sentence in _sentences_of(summary)}
