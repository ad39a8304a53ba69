"""The summaries that a user's agents shared in format 1, and share in DeerFlow: whose they become, and moving them."""

from datetime import UTC, datetime

from qcdoc_mem.erasure.shared_summaries import owner_of_shared_summaries
from qcdoc_mem.models.records import DEFAULT_AGENT, Summary
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.paths import UserPaths
from qcdoc_mem.storage.files.records import history, summaries


def owner(home: UserPaths) -> str:
    """Return the agent that gets them. The default agent keeps them wherever moving them could lose text."""
    files = [summaries.read(path) for path in home.summary_paths(DEFAULT_AGENT)]
    if any(file.problem for file in files) or not any(file.summaries for file in files):
        return DEFAULT_AGENT
    names = set(home.agent_names())
    for path in history.paths(home.folder):
        if commit := history.read(path):
            names.add(commit.agent_name)
    name = owner_of_shared_summaries(names)
    if any(path.exists() for path in home.summary_paths(name)):
        return DEFAULT_AGENT
    return name


def moving_steps(home: UserPaths) -> list[Step]:
    """Return the steps that give them to their owner. Once those have been taken, there are none."""
    name = owner(home)
    if name == DEFAULT_AGENT:
        return []
    now = datetime.now(UTC)
    moved: dict[str, Summary] = {}
    steps = []
    for path in reversed(home.summary_paths(DEFAULT_AGENT)):
        file = summaries.read(path)
        if file.summaries:
            moved.update(file.summaries)
            steps.append(Step(path, file.revised(dict.fromkeys(file.summaries), now, None), file.digest))
    target = summaries.SummaryFile(home.summary_paths(name)[0])
    return [Step(target.path, target.revised(moved, now, home.user_id), None), *steps]
