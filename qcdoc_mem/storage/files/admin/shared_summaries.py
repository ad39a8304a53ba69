"""The migration of shared summaries.

In format 1 and in DeerFlow, all of a user's agents share one set of summaries. In format 2 each agent has its own, so
the shared set is given to one agent.
"""

from datetime import UTC, datetime

from qcdoc_mem.erasure.shared_summaries import owner_of_shared_summaries
from qcdoc_mem.models.records import DEFAULT_AGENT, Summary
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.paths import UserPaths
from qcdoc_mem.storage.files.records import history, summaries


def find_owner(user: UserPaths) -> str:
    """Return the agent that gets the shared summaries. The default agent keeps them if a move could lose any text."""
    files = [summaries.read(path) for path in user.summary_paths(DEFAULT_AGENT)]
    if any(file.problem for file in files) or not any(file.summaries for file in files):
        return DEFAULT_AGENT
    agent_names = set(user.agent_names())
    for path in history.commit_paths(user.folder):
        commit = history.read(path)
        if commit:
            agent_names.add(commit.agent_name)
    owner = owner_of_shared_summaries(agent_names)
    if any(path.exists() for path in user.summary_paths(owner)):
        return DEFAULT_AGENT
    return owner


def move_steps(user: UserPaths) -> list[Step]:
    """Return the steps that move the shared summaries to their owner. Once they have been moved, there are none."""
    owner = find_owner(user)
    if owner == DEFAULT_AGENT:
        return []
    now = datetime.now(UTC)
    moved_summaries: dict[str, Summary] = {}
    emptying_steps = []
    for path in reversed(user.summary_paths(DEFAULT_AGENT)):
        file = summaries.read(path)
        if file.summaries:
            moved_summaries.update(file.summaries)
            emptied = file.render_next_revision(dict.fromkeys(file.summaries), now, user_id=None)
            emptying_steps.append(Step(path, emptied, file.digest))
    new_file = summaries.SummaryFile(user.summary_paths(owner)[0])
    data = new_file.render_next_revision(moved_summaries, now, user.user_id)
    return [Step(new_file.path, data, expected_digest=None), *emptying_steps]
