"""The result of reading something that is to be imported."""

from dataclasses import dataclass, field, replace

from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.results import Skipped
from qcdoc_mem.text.words import clean_text


@dataclass
class ImportSource:
    """What a file or a folder contains, by user, and what could not be read."""

    kind: str
    users: dict[str, UserData] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)
    _added_facts: dict[tuple[str, str], dict[str, Fact]] = field(default_factory=dict)
    """The facts that were added one by one, by user and agent, and then by id."""

    def skip(self, user_id: str, name: str, reason: str) -> None:
        """Record that a record or a file was left out, and why."""
        self.skipped.append(Skipped(user_id=user_id, id=clean_text(name), reason=reason))

    def add_fact(self, user_id: str, agent_name: str, fact: Fact, record_name: str) -> None:
        """Add a fact. Of two with the same id, the first is kept."""
        facts = self._added_facts.setdefault((user_id, agent_name), {})
        if facts.setdefault(fact.id, fact).content != fact.content:
            self.skip(user_id, record_name, "an earlier record has the same id and other text")

    def data_by_user(self) -> dict[str, UserData]:
        """Return each user's data, with the added facts merged in."""
        users = dict(self.users)
        for (user_id, agent_name), facts in self._added_facts.items():
            user_data = users.get(user_id, UserData())
            agent_data = user_data.agents.get(agent_name, AgentData())
            agent_data = replace(agent_data, facts={**facts, **agent_data.facts})
            users[user_id] = replace(user_data, agents={**user_data.agents, agent_name: agent_data})
        return users
