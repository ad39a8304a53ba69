"""Writing the model's prompt for one batch, from the prompt files, the conversation and some stored facts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from qcdoc_mem.clock import local_now
from qcdoc_mem.extraction.job import Job
from qcdoc_mem.extraction.selection import MAX_SHOWN_CHARS, ShownFact, max_shown_chars, select_shown_facts
from qcdoc_mem.gates import staleness
from qcdoc_mem.gates.gate_list import MAX_SUMMARY_CHARS
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.manager import SearchOptions
from qcdoc_mem.models.lifecycle import was_said_before
from qcdoc_mem.models.records import MAX_SUBJECT_CHARS, SUMMARY_SECTIONS, Fact, Summary, Turn
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.prompts import PromptSet
from qcdoc_mem.prompts.template import fill_template
from qcdoc_mem.providers.model import ModelRequest
from qcdoc_mem.retrieval.retriever import Query
from qcdoc_mem.text.tags import escape_for_prompt
from qcdoc_mem.text.words import one_line, shorten, split_sentences

_MAX_RELEVANT_FACTS = 60
_MAX_CATEGORY_CHARS = 40
_EMPTY_SECTION = "(none)"
_WITHOUT_TAG_SYNTAX = str.maketrans("", "", '"<>')


@dataclass(frozen=True, slots=True)
class Prompt:
    """The request for one extraction call."""

    request: ModelRequest
    aliases: Mapping[str, str]
    """The fact id behind each short name, such as `f1`, in the request."""


def prepare_prompt(job: Job, turns: Sequence[Turn]) -> tuple[Prompt, Snapshot]:
    """Search memory for the facts that bear on some turns. Return the prompt, and the snapshot that it was made of."""
    policy = job.policy
    query = _prepare_query(job, turns)
    with job.open_index() as index:
        snapshot = index.snapshot
        hits = job.retriever.find(job.scope, index, query, _MAX_RELEVANT_FACTS, is_stored=job.dry_run_index is None)
        matches = [hit.record for hit in hits if isinstance(hit.record, Fact)]
        relevant_facts = [fact for fact in matches if fact.id in snapshot.facts]
        others = [fact for fact in matches if fact.id not in snapshot.facts]
        judged_at = staleness.judgement_time(turns, local_now())
        shown_facts = select_shown_facts(index, relevant_facts, others, judged_at, policy)
    return _build_prompt(turns, snapshot.summaries, shown_facts, job.prompt_set, policy), snapshot


def _prepare_query(job: Job, turns: Sequence[Turn]) -> Query:
    user_texts = [turn.text for turn in turns if turn.role == "user"]
    assistant_texts = [turn.text for turn in turns if turn.role == "assistant"]
    # Each sentence is embedded on its own, since one vector for a whole conversation would be near to nothing in it.
    sentences = []
    for text in user_texts:
        sentences += split_sentences(text)
    options = SearchOptions(kinds=frozenset({"fact", "answer"}), include_past=True)
    return job.retriever.prepare_query(job.scope, "\n".join(user_texts + assistant_texts), options, parts=sentences)


def _build_prompt(
    turns: Sequence[Turn],
    summaries: Mapping[str, Summary],
    shown_facts: Sequence[ShownFact],
    prompt_set: PromptSet,
    policy: Policy,
) -> Prompt:
    """Fill in the request template. The system message is the same in every call, so that providers can cache it."""
    ended_at = max(turn.at for turn in turns)
    aliases = {}
    fact_lines = []
    for number, shown in enumerate(shown_facts, 1):
        alias = f"f{number}"
        aliases[alias] = shown.fact.id
        text = _format_stored_text(shown.fact.content, max_shown_chars(shown.fact), policy)
        fact_lines.append(f"{alias} [{_format_labels(shown, ended_at, policy)}] {text}")

    summary_lines = []
    for section in SUMMARY_SECTIONS:
        if section in summaries:
            text = _format_stored_text(summaries[section].text, MAX_SUMMARY_CHARS, policy)
            summary_lines.append(f"{section}: {text}")

    hints = [prompt_set.hints[signal] for signal in prompt_set.signal_detector.detect(turns)]
    if any(turn.repository is not None for turn in turns):
        hints.append(prompt_set.hints["repository"])
    if not policy.extracts_events:
        hints.append(prompt_set.hints["no_events"])
    if not policy.extracts_answers or any(turn.repository is not None for turn in turns):
        hints.append(prompt_set.hints["no_answers"])

    values = {
        "summaries": "\n".join(summary_lines) or _EMPTY_SECTION,
        "facts": "\n".join(fact_lines) or _EMPTY_SECTION,
        "conversation": _format_conversation(turns),
        "hints": "\n".join(hint for hint in hints if hint),
    }
    request_text = fill_template(prompt_set.request_template, values).strip()
    return Prompt(ModelRequest(prompt_set.system_prompt, request_text, policy.proposal_categories), aliases)


def _format_stored_text(text: str, max_chars: int, policy: Policy) -> str:
    """Return stored text as one escaped line. It is redacted again, since a person may have typed a secret in it."""
    return escape_for_prompt(shorten(one_line(policy.redact(text)), max_chars))


def _format_labels(shown: ShownFact, conversation_ended_at: datetime, policy: Policy) -> str:
    """Return what stands in brackets before a fact, such as `goal, about Ana, due, said 2025-03-01`."""
    fact = shown.fact
    labels = [escape_for_prompt(one_line(fact.category))[:_MAX_CATEGORY_CHARS]]
    if fact.subject:
        labels.append(f"about {_format_stored_text(fact.subject, MAX_SUBJECT_CHARS, policy)}")
    if shown.is_past:
        labels.append("past")
    if fact.valid_from and fact.valid_from not in fact.content:
        labels.append(f"from {fact.valid_from}")
    if fact.valid_until and fact.valid_until not in fact.content:
        labels.append(f"until {fact.valid_until}")
    if shown.is_due and fact.disputed_at:
        words = _format_stored_text(fact.shown_disputed_quote, MAX_SHOWN_CHARS, policy)
        labels.append(f'disputed on {fact.disputed_at:%Y-%m-%d} by "{words}"')
    elif shown.is_due:
        labels.append(f"due, said {fact.last_said_at:%Y-%m-%d}")
    if was_said_before(conversation_ended_at, fact.last_said_at, local_now()):
        labels.append("newer")
    if shown.is_mergeable:
        labels.append("mergeable")
    return ", ".join(labels)


def _format_conversation(turns: Sequence[Turn]) -> str:
    """Return the turns in `<message>` tags, with a line for the date wherever that changes."""
    lines = []
    current_day = None
    for turn in turns:
        if turn.at.date() != current_day:
            current_day = turn.at.date()
            lines.append(f"Date: {current_day:%A %Y-%m-%d}")
        lines.append(f"<message {_format_speaker(turn)}>{escape_for_prompt(turn.text)}</message>")
    return "\n".join(lines)


def _format_speaker(turn: Turn) -> str:
    if turn.role == "user" and turn.name:
        name = turn.name.translate(_WITHOUT_TAG_SYNTAX)
        if name:
            return f'user name="{name}"'
    return turn.role
