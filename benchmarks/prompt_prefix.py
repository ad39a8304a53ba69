"""Measure how much of each prompt in a 12-turn thread repeats the request before it, with and without memory.

    .venv/bin/python benchmarks/prompt_prefix.py

A provider's prompt cache can reuse that share when a request extends the one before it. On a rebuild it may reuse
nothing, since it reads only entries that were written at the end of an earlier request.

The real Anthropic client talks to a mock on loopback, which answers 400 if anything before a thinking block has
changed. Every third turn has a tool call.
"""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from corpus import CONVERSATION
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from qcdoc_mem import open_memory
from qcdoc_mem.middleware import MemoryMiddleware

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.support.agents import HOBBIES, config, import_hobbies, weather
from tests.support.stateful_models import SigningClaude

TOPICS = ["my kiln", *HOBBIES, "Porto"]
DELETION_TURN = 5
RESTART_TURN = 9


def shares_by_turn(facts: int | None, *, disturbed: bool) -> tuple[dict[int, float], int]:
    """Return the unchanged share of each turn's first request, and the number of rebuilds.

    If `facts` is None, the agent has no memory. If `disturbed`, a fact is deleted and memory is reopened along the way.
    """
    saver = InMemorySaver()
    first_requests = {}
    with ExitStack() as stack:
        claude = stack.enter_context(SigningClaude())
        claude.text = CONVERSATION[1]["content"]
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        memory = stack.enter_context(open_memory(storage_path=folder / "memory", extractor="rules"))
        kiln_id = memory.remember("User's kiln is a Nabertherm", user_id="ada")["id"]
        if facts and facts > 1:
            import_hobbies(memory, folder, facts - 1)
        for turn, topic in enumerate(TOPICS, 1):
            if disturbed and turn == DELETION_TURN:
                memory.delete_fact(kiln_id, user_id="ada")
            if disturbed and turn == RESTART_TURN:
                memory = stack.enter_context(open_memory(storage_path=folder / "memory", extractor="rules"))
            middleware = [MemoryMiddleware(memory)] if facts else []
            agent = create_agent(
                claude.client(), [weather], system_prompt="Be kind.", middleware=middleware, checkpointer=saver
            )
            first_requests[turn] = len(claude.requests)
            question = f"Weather for {topic}?" if turn % 3 == 2 else f"Any news on {topic}?"
            agent.invoke({"messages": question}, config())
    shares = claude.unchanged_shares()
    # The very first request has no share, because no request came before it.
    by_turn = {turn: shares[number - 1] for turn, number in first_requests.items() if number > 0}
    return by_turn, len(claude.rebuilds())


def main() -> None:
    print(f"{'turn':<42}" + "".join(f"{turn:>5}" for turn in range(2, len(TOPICS) + 1)) + "  mean  rebuilds")
    for name, facts, disturbed in [
        ("no memory", None, False),
        ("1 fact", 1, False),
        ("1,000 facts", 1_000, False),
        (f"1,000 facts, deletion at {DELETION_TURN}, restart at {RESTART_TURN}", 1_000, True),
    ]:
        shares, rebuilds = shares_by_turn(facts, disturbed=disturbed)
        mean = sum(shares.values()) / len(shares)
        print(f"{name:<42}" + "".join(f"{share:>5.0%}" for share in shares.values()) + f"{mean:>6.0%}{rebuilds:>10}")


if __name__ == "__main__":
    main()
