"""The summaries that all of a user's agents shared in storage format 1 and in DeerFlow.

Each agent has its own summaries, so the shared ones are given to one agent. If that is the default agent, they may
still state a named agent's facts, and must lose those sentences when the facts are deleted.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from qcdoc_mem.gates.evidence import Lexicon, remove_sentences_stating
from qcdoc_mem.models.changes import Commit, Plan
from qcdoc_mem.models.records import DEFAULT_AGENT, NOTES_AGENT
from qcdoc_mem.models.user_data import UserData
from qcdoc_mem.text.words import remove_sentences, split_sentences


def owner_of_shared_summaries(agent_names: Iterable[str]) -> str:
    """Return the agent that gets the shared summaries: the user's only agent, or else the default agent.

    `agent_names` are all the agents that have stored anything, even if only in history. The default agent counts as one
    of them, because its words may be in the summaries.
    """
    agents = set(agent_names) - {NOTES_AGENT}
    if len(agents) == 1:
        return agents.pop()
    return DEFAULT_AGENT


def remove_retired_sentences(user_data: UserData, plan: Plan, lexicon: Lexicon) -> UserData:
    """Apply a named agent's deletion or undo to the default agent's summaries.

    A sentence stays if the default agent wrote it, or if it states one of the default agent's facts.
    """
    default_data = user_data.agents.get(DEFAULT_AGENT)
    if default_data is None:
        return user_data
    default_sentences = _sentences_written_by(user_data.commits_by(DEFAULT_AGENT))
    undone_sentences = _sentences_written_by(commit for commit in user_data.commits if commit.id in plan.undoes)
    default_statements = [fact.content for fact in default_data.facts.values()]

    def is_retired(sentence: str) -> bool:
        if sentence in default_sentences:
            return False
        if sentence not in undone_sentences and not _states_any(sentence, plan.retired_statements, lexicon):
            return False
        return not _states_any(sentence, default_statements, lexicon)

    summaries = {}
    for section, summary in default_data.summaries.items():
        text = remove_sentences(summary.text, is_retired)
        if text:
            summaries[section] = replace(summary, text=text)
    return user_data.with_agent(DEFAULT_AGENT, replace(default_data, summaries=summaries))


def _states_any(sentence: str, statements: Sequence[str], lexicon: Lexicon) -> bool:
    return remove_sentences_stating(sentence, statements, lexicon) != sentence


def _sentences_written_by(commits: Iterable[Commit]) -> set[str]:
    """Return the sentences that the commits added to summaries."""
    written: set[str] = set()
    for commit in commits:
        for change in commit.summaries:
            before = split_sentences(change.before.text) if change.before else []
            after = split_sentences(change.after.text) if change.after else []
            written |= set(after) - set(before)
    return written
