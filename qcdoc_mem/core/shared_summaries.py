"""Who gets the summaries that all of a user's agents shared, in format 1 and in DeerFlow."""

from collections.abc import Iterable

from qcdoc_mem.core.records import DEFAULT_AGENT, NOTEBOOK


def owner_of_shared_summaries(agent_names: Iterable[str]) -> str:
    """Return the user's only agent, or the default agent if there is more than one.

    `agent_names` are all that have stored anything, in history too. Memory that was kept with no agent counts as one
    of them, since its words may be in the summaries.
    """
    agents = set(agent_names) - {NOTEBOOK}
    if len(agents) == 1:
        return agents.pop()
    return DEFAULT_AGENT
