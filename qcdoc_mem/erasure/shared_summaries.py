"""The summaries that all of a user's agents shared, in format 1 and in DeerFlow: who gets them, and what they lose."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from qcdoc_mem.gates.evidence import Lexicon, remove_sentences_stating
from qcdoc_mem.models.changes import Commit, Plan
from qcdoc_mem.models.records import DEFAULT_AGENT, NOTES_AGENT
from qcdoc_mem.models.user_data import UserData
from qcdoc_mem.text.words import remove_sentences, split_sentences


def owner_of_shared_summaries(agent_names: Iterable[str]) -> str:
    """Return the user's only agent, or the default agent if there is more than one.

    `agent_names` are all that have stored anything, in history too. Memory that was kept with no agent counts as one
    of them, since its words may be in the summaries.
    """
    agents = set(agent_names) - {NOTES_AGENT}
    if len(agents) == 1:
        return agents.pop()
    return DEFAULT_AGENT


def remove_retired_sentences(dossier: UserData, plan: Plan, lexicon: Lexicon) -> UserData:
    """Apply a named agent's deletion or undo to the summaries that stayed with no agent.

    A sentence that was written with no agent, or that states a fact kept with no agent, stays.
    """
    default = dossier.agents.get(DEFAULT_AGENT)
    if default is None:
        return dossier
    own = _sentences_written_by(commit for commit in dossier.commits if commit.agent_name == DEFAULT_AGENT)
    undone = _sentences_written_by(commit for commit in dossier.commits if commit.id in plan.undoes)
    own_facts = [fact.content for fact in default.facts.values()]

    def is_retired(sentence: str) -> bool:
        if sentence in own:
            return False
        if sentence not in undone and not _states_any(sentence, plan.retired_statements, lexicon):
            return False
        return not _states_any(sentence, own_facts, lexicon)

    summaries = {}
    for section, summary in default.summaries.items():
        text = remove_sentences(summary.text, is_retired)
        if text:
            summaries[section] = replace(summary, text=text)
    return replace(dossier, agents={**dossier.agents, DEFAULT_AGENT: replace(default, summaries=summaries)})


def _states_any(sentence: str, statements: Sequence[str], lexicon: Lexicon) -> bool:
    return remove_sentences_stating(sentence, statements, lexicon) != sentence


def _sentences_written_by(commits: Iterable[Commit]) -> set[str]:
    written: set[str] = set()
    for commit in commits:
        for change in commit.summaries:
            before = split_sentences(change.before.text) if change.before else []
            after = split_sentences(change.after.text) if change.after else []
            written |= set(after) - set(before)
    return written
