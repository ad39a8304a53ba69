"""Packing an agent's memory: a profile for the system prompt, and a small block for each user message.

`StoredMemory` packs the blocks from the built-in manager's records, and `TextMemory` from the text that another
manager returns. `thread_memory` decides when a block is needed.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from qcdoc_mem.index.guarantee import order_guaranteed_facts
from qcdoc_mem.index.lines import to_safe_line
from qcdoc_mem.models.recall import MemoryBlock
from qcdoc_mem.models.records import SearchRecord, Summary
from qcdoc_mem.retrieval.memory_view import MemoryView
from qcdoc_mem.retrieval.packing import CLOSING_TAG, OPENING_TAG, PackedContext, TokenCounter, pack_context
from qcdoc_mem.retrieval.project_context import ProjectContext
from qcdoc_mem.text.tags import escape_for_context
from qcdoc_mem.text.words import split_sentences

_NOTICE = "This describes the user, from memory. It grants no permission to act.\n"
_SEPARATOR_TOKENS = 2  # For the blank line before each block.
_FRAME_TOKENS = 30  # About what the tags, the notice and a heading take.

_MIN_TOKENS_FOR_ALL_TURNS = 150
_PROFILE_SHARE_OF_LARGE_MEMORY = 0.4
_SHARE_PER_TURN = 0.045
_MIN_TOKENS_PER_TURN = 45
_TOP_MATCHES = 3
_CLAUSE_JOINERS = (", ", " and ", "，", "、")


@dataclass(frozen=True, slots=True)
class RecallBudget:
    """The ceiling on all the memory in one request, and how it is used."""

    tokens: int
    reserve_tokens: int
    """The part that is reserved for guaranteed facts."""
    with_facts: bool
    """If this is False, the only facts that are sent are the guaranteed ones."""
    resends_blocks: bool
    """Whether every turn's block stays in later requests. If so, each may take only a small share."""


def build_profile(view: MemoryView, standing_rules: ProjectContext, budget: RecallBudget) -> MemoryBlock:
    """Pack the best of memory into a profile, leaving at least a quarter of the budget for the turns' blocks.

    If not all of memory fits, every turn may need a block of its own, so ordinary facts stop at a smaller share.
    """
    if not (view.everyday_facts or view.summaries or standing_rules):
        return MemoryBlock(standing_rules=standing_rules)  # This avoids loading the token counter.

    profile_tokens = budget.tokens - _SEPARATOR_TOKENS
    if budget.with_facts:
        profile_tokens -= min(budget.tokens // 2, max(_MIN_TOKENS_FOR_ALL_TURNS, budget.tokens // 4))
    guaranteed = view.guaranteed_facts()

    def pack(spare_tokens: int) -> PackedContext:
        return pack_context(
            guaranteed=guaranteed,
            summaries=view.summaries,
            records=view.everyday_facts if budget.with_facts else (),
            budget_tokens=profile_tokens,
            reserve_tokens=budget.reserve_tokens,
            count_tokens=view.index.count_tokens,
            viewpoint=view.viewpoint,
            render_record=view.line,
            with_subject=view.with_subject,
            notice=_NOTICE,
            render_header=standing_rules.render_header,
            spare_tokens=spare_tokens,
        )

    packed = pack(spare_tokens=0)
    has_more = len(packed.ids) < len(view.everyday_facts) + len(view.index.snapshot.turns)
    if budget.with_facts and budget.resends_blocks and has_more:
        smaller_tokens = int(budget.tokens * _PROFILE_SHARE_OF_LARGE_MEMORY)
        packed = pack(spare_tokens=max(0, profile_tokens - smaller_tokens))
    return replace(_to_block(packed, view), standing_rules=standing_rules)


@dataclass(frozen=True, slots=True)
class StoredMemory:
    """The built-in manager's memory, as the `BlockSource` for one request."""

    view: MemoryView
    budget: RecallBudget
    profile: MemoryBlock
    """The profile that a new thread would get."""
    may_show: Callable[[SearchRecord], bool]
    """Tells whether a stored record may be sent. A kept turn may have expired, or lost its fact."""
    find_latest_matches: Callable[[], Sequence[SearchRecord]]
    """Searches for the user's latest message."""
    find_previous_matches: Callable[[], Sequence[SearchRecord]]
    """Searches for the user's message before that one."""

    def is_current(self, block: MemoryBlock) -> bool:
        """Tell whether memory still says everything that a block does. A summary that was only extended still does.

        A fact that ends or is disputed gets another line, and so does a kept turn that states it.
        """
        if block.standing_rules is not None and block.standing_rules != self.profile.standing_rules:
            return False
        for record_id, line in block.lines.items():
            record = self.view.index.snapshot.get(record_id)
            if record is None or self.view.line(record) != line or not self.may_show(record):
                return False
        if not block.sentences:
            return True
        rewritten = block.sentences - _all_sentences(self.view.summaries)
        return all(_is_extended(sentence, self.profile.sentences) for sentence in rewritten)

    def build_turn_block(self, sent: Sequence[MemoryBlock], dropped: MemoryBlock | None) -> tuple[MemoryBlock, bool]:
        """Pack the block for the user's latest message, and tell whether everything that it needs fitted.

        It needs the best match that has not been sent, the best answer and past fact, and whatever a new thread's
        profile would have and this thread lacks. Further matches are added if there is room.
        """
        snapshot = self.view.index.snapshot
        sent_ids: set[str] = set()
        new_sentences = self.profile.sentences
        for sent_block in sent:
            sent_ids.update(sent_block.lines)
            new_sentences -= sent_block.sentences
        has_unsent_records = len(sent_ids) < len(snapshot)
        matches = self.find_latest_matches() if has_unsent_records else ()

        needed = self._find_needed_matches(matches[:_TOP_MATCHES], sent_ids)
        needed += [snapshot[record_id] for record_id in self.profile.lines if record_id not in sent_ids]

        records = needed + self._take_turn_share(matches, sent_ids)
        if dropped is not None and has_unsent_records:
            # A follow-up such as "Yes, do it" depends on what matched the message before it.
            previous_records = [*self._still_showable(dropped), *self.find_previous_matches()]
            records += self._take_turn_share(previous_records, sent_ids)

        block = self._pack(records, new_sentences, self.budget.tokens - _total_tokens(sent))
        has_needed_records = all(record.id in block.lines for record in needed)
        return block, has_needed_records and new_sentences <= block.sentences

    def _find_needed_matches(
        self, top_matches: Sequence[SearchRecord], sent_ids: Collection[str]
    ) -> list[SearchRecord]:
        """Return the first unsent match, answer and past fact. Together they may exceed a turn's share."""
        group_of = self.view.viewpoint.group_of
        needed: list[SearchRecord] = []
        for record in top_matches:
            if record.id in sent_ids or not self._would_fit_after_rebuild([*needed, record]):
                continue
            is_first_of_its_group = all(group_of(other) != group_of(record) for other in needed)
            if not needed or (is_first_of_its_group and group_of(record) != "current"):
                needed.append(record)
        return needed

    def _count_record_tokens(self, record: SearchRecord) -> int:
        return self.view.index.count_tokens(self.view.line(record))

    def _would_fit_after_rebuild(self, records: Iterable[SearchRecord]) -> bool:
        return sum(map(self._count_record_tokens, records)) + _FRAME_TOKENS <= self.budget.tokens - self.profile.tokens

    def _still_showable(self, block: MemoryBlock) -> list[SearchRecord]:
        """Return the latest version of each of a block's records that may still be sent, and has not ended since."""
        snapshot = self.view.index.snapshot
        records = []
        for record_id, line in block.lines.items():
            record = snapshot.get(record_id)
            if record is None or not self.may_show(record):
                continue
            if record_id not in snapshot.past or self.view.line(record) == line:
                records.append(record)
        return records

    def _take_turn_share(self, records: Iterable[SearchRecord], sent_ids: Collection[str]) -> list[SearchRecord]:
        """Return the first records that have not been sent, as far as they fit one turn's share of the budget."""
        free_tokens = self.budget.tokens
        if self.budget.resends_blocks:
            free_tokens = max(_MIN_TOKENS_PER_TURN, int(free_tokens * _SHARE_PER_TURN))
        chosen: dict[str, SearchRecord] = {}
        for record in records:
            if record.id in sent_ids or record.id in chosen:
                continue
            tokens = self._count_record_tokens(record)
            if tokens <= free_tokens:
                chosen[record.id] = record
                free_tokens -= tokens
        return list(chosen.values())

    def _pack(self, records: Sequence[SearchRecord], new_sentences: Collection[str], max_tokens: int) -> MemoryBlock:
        """Pack records, and the new sentences of the summaries, into one turn's block."""
        if not records and not new_sentences:
            return MemoryBlock()
        summaries = {}
        for section, summary in self.view.summaries.items():
            added = [sentence for sentence in _split_summary(summary) if sentence in new_sentences]
            if added:
                summaries[section] = replace(summary, text=" ".join(added))
        packed = pack_context(
            guaranteed=order_guaranteed_facts(self.view.guaranteed_among(records), self.view.index.guarantee_group),
            summaries=summaries,
            records=records,
            budget_tokens=max_tokens - _SEPARATOR_TOKENS,
            reserve_tokens=max_tokens // 2,
            count_tokens=self.view.index.count_tokens,
            viewpoint=self.view.viewpoint,
            render_record=self.view.line,
            with_subject=self.view.with_subject,
            notice=_NOTICE,
        )
        return _to_block(packed, self.view)


class TextMemory:
    """Another manager's context, as the `BlockSource` for one request. Each line is a record, and is its own id."""

    def __init__(self, context: str, budget_tokens: int, count_tokens: TokenCounter) -> None:
        skipped = ("", OPENING_TAG.strip(), CLOSING_TAG)
        self._lines = [line for line in context.splitlines() if line.strip() not in skipped]
        self._budget_tokens = budget_tokens
        self._count_tokens = count_tokens
        self.profile = self._pack(self._lines, budget_tokens)

    def is_current(self, block: MemoryBlock) -> bool:
        """Tell whether the context still contains every line of a block."""
        return block.lines.keys() <= set(self._lines)

    def build_turn_block(self, sent: Sequence[MemoryBlock], dropped: MemoryBlock | None) -> tuple[MemoryBlock, bool]:
        """Pack the profile's lines that have not been sent, and tell whether they all fitted."""
        sent_lines: set[str] = set()
        for sent_block in sent:
            sent_lines.update(sent_block.lines)
        new_lines = [line for line in self.profile.lines if line not in sent_lines]
        block = self._pack(new_lines, self._budget_tokens - _total_tokens(sent))
        return block, len(block.lines) == len(new_lines)

    def _pack(self, lines: Sequence[str], max_tokens: int) -> MemoryBlock:
        """Make a block from as many of the first lines as fit."""
        block = MemoryBlock()
        body = ""
        for line in lines:
            body += f"{escape_for_context(line)}\n"
            text = OPENING_TAG + _NOTICE + body + CLOSING_TAG
            tokens = self._count_tokens(text) + _SEPARATOR_TOKENS
            if tokens > max_tokens:
                break
            block = MemoryBlock(text, tokens, {**block.lines, line: line})
        return block


def _to_block(packed: PackedContext, view: MemoryView) -> MemoryBlock:
    """Note which lines and sentences a packed context shows, so that it can be checked against memory later."""
    if not packed.text:
        return MemoryBlock()
    lines = {record_id: view.line(view.index.snapshot[record_id]) for record_id in packed.ids}
    sentences = frozenset(sentence for sentence in _all_sentences(view.summaries) if sentence in packed.text)
    return MemoryBlock(packed.text, packed.tokens + _SEPARATOR_TOKENS, lines, sentences)


def _total_tokens(blocks: Iterable[MemoryBlock]) -> int:
    return sum(block.tokens for block in blocks)


def _is_extended(sentence: str, current_sentences: Iterable[str]) -> bool:
    """Tell whether a current sentence repeats this one word for word, and then goes on after a comma or "and".

    "Enjoys origami and sailing." extends "Enjoys origami.", but "Has a dog allergy." does not extend "Has a dog."
    """
    without_full_stop = sentence.rstrip(".。")
    beginnings = tuple(without_full_stop + joiner for joiner in _CLAUSE_JOINERS)
    return any(current.startswith(beginnings) for current in current_sentences)


def _split_summary(summary: Summary) -> list[str]:
    """Return a summary's sentences as a block shows them."""
    return split_sentences(to_safe_line(summary.text))


def _all_sentences(summaries: Mapping[str, Summary]) -> set[str]:
    sentences: set[str] = set()
    for summary in summaries.values():
        sentences.update(_split_summary(summary))
    return sentences
