"""Removing the words that a review item left on the facts which it disputed, once a person has refused them."""

from dataclasses import replace

from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.user_data import UserData


def remove_withheld_words(user_data: UserData, agent_name: str, refused: Fact) -> UserData:
    """Return a user's data without the unapproved disputing words that came from the same message as a refused fact.

    Each fact keeps its mark, because it may still be outdated.
    """

    def without_words(fact: Fact) -> Fact:
        if fact.dispute_awaits_review and fact.disputed_at in (refused.created_at, refused.last_said_at):
            if fact.id in refused.replaces or _overlap(fact.disputed_quote, refused.quote):
                return replace(fact, disputed_quote="")
        return fact

    commits = []
    for commit in user_data.commits:
        if commit.agent_name == agent_name:
            changes = []
            for change in commit.facts:
                before = without_words(change.before) if change.before else None
                after = without_words(change.after) if change.after else None
                changes.append(replace(change, before=before, after=after))
            commit = replace(commit, facts=tuple(changes))
        commits.append(commit)

    agent_data = user_data.agent(agent_name)
    facts = {fact_id: without_words(fact) for fact_id, fact in agent_data.facts.items()}
    return replace(user_data.with_agent(agent_name, replace(agent_data, facts=facts)), commits=tuple(commits))


def _overlap(words: str, quote: str) -> bool:
    """Tell whether one of two quotes contains the other. Either may have been cut short."""
    words = words.removesuffix("…").strip()
    return bool(quote) and (words in quote or quote in words)
