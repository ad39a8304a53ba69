"""Dropping what is old from a user's history, audit and kept turns."""

from dataclasses import replace
from datetime import datetime

from qcdoc_mem.history.lineage import all_forgotten
from qcdoc_mem.models.changes import Commit
from qcdoc_mem.models.user_data import UserData


def pruned(dossier: UserData, history: datetime | None, audit: datetime | None, turns: datetime | None) -> UserData:
    """Drop from each what came before its moment. The history of a fact that waits to be erased is needed for that."""
    waiting = all_forgotten(dossier)

    def stays(commit: Commit) -> bool:
        needed = waiting.get(commit.agent_name, {})
        return history is None or commit.at >= history or any(change.id in needed for change in commit.facts)

    agents = {}
    for name, share in dossier.agents.items():
        kept = {key: turn for key, turn in share.turns.items() if turns is None or turn.received_at >= turns}
        agents[name] = replace(share, turns=kept, links=frozenset(tie for tie in share.links if tie.turn_id in kept))
    reads = tuple(read for read in dossier.audit_records if audit is None or read.at >= audit)
    return replace(dossier, agents=agents, commits=tuple(filter(stays, dossier.commits)), audit_records=reads)
