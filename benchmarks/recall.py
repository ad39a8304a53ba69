"""Evidence recall on LoCoMo: the share of a question's evidence turns that the top ten results lead to.

    .venv/bin/python benchmarks/recall.py path/to/locomo10.json [--embeddings MODEL]

No chat model runs. The facts are the data set's own observations, proposed through the gates. Adversarial questions,
which have no answer, are left out. This is not answer accuracy.
"""

import argparse
import json
import re
import statistics
import tempfile
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from qcdoc_mem import MemoryService, open_memory

KINDS = {4: "single-hop", 1: "multi-hop", 2: "temporal", 3: "open-domain"}
LABELS = {"confidence": 0.9, "scope": "user", "durability": "durable", "authority": "descriptive"}


def cited_turn_ids(evidence: object) -> list[str]:
    """Return the turn ids in an evidence field. The file writes them in several ways, some several to a string."""
    return [f"D{int(day)}:{int(turn)}" for day, turn in re.findall(r"D:?(\d+):(\d+)", str(evidence))]


def text_of(turn: dict[str, Any]) -> str:
    """Return a turn's text, with the caption of its image if it has one."""
    text = turn["text"].strip()
    if "blip_caption" in turn:
        text += f" [image: {turn['blip_caption']}]"
    return text


def additions_for(observations: dict[str, list[Any]], texts: dict[str, str]) -> list[dict[str, Any]]:
    """Turn a session's observations of each speaker into additions, each quoting the first turn that it cites."""
    additions = []
    for speakers_observations in observations.values():
        for content, evidence in speakers_observations:
            quotes = [texts[turn_id] for turn_id in cited_turn_ids(evidence) if turn_id in texts]
            if quotes:
                additions.append({"content": content, "quote": quotes[0], **LABELS})
    return additions


def replay(memory: MemoryService, sample: dict[str, Any]) -> None:
    """Store each session of a sample as a thread, and propose its observations as facts."""
    conversation = sample["conversation"]
    for session, turns in conversation.items():
        if not isinstance(turns, list):  # The speakers' names and the sessions' dates are in the same object.
            continue
        texts = {turn["dia_id"]: text_of(turn) for turn in turns}
        messages = [
            {"role": "user", "name": turn["speaker"], "id": turn["dia_id"], "content": texts[turn["dia_id"]]}
            for turn in turns
        ]
        additions = additions_for(sample["observation"].get(f"{session}_observation", {}), texts)
        at = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        memory.propose(messages, {"add": additions}, thread_id=session, at=at, user_id=sample["sample_id"])


def recall_by_kind(samples: list[dict[str, Any]], **settings: Any) -> dict[str, list[float]]:
    """Return the share of evidence that is found for each question, by the kind of question."""
    shares = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, open_memory(storage_path=folder, **settings) as memory:
        for sample in samples:
            replay(memory, sample)
            memory.flush(user_id=sample["sample_id"], timeout_seconds=3_600)
            if problems := memory.status(user_id=sample["sample_id"])["problems"]:
                raise SystemExit(problems[0])
            for question in sample["qa"]:
                if question["category"] not in KINDS:
                    continue
                evidence = set(cited_turn_ids(question["evidence"]))
                if not evidence:
                    continue
                hits = memory.search(question["question"], user_id=sample["sample_id"])["results"]
                share = len(evidence & {hit["message_id"] for hit in hits}) / len(evidence)
                shares["all"].append(share)
                shares[KINDS[question["category"]]].append(share)
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", type=Path)
    parser.add_argument("--embeddings", metavar="MODEL", help="a fastembed model, such as Xenova/all-MiniLM-L6-v2")
    arguments = parser.parse_args()
    samples = json.loads(arguments.path.read_text("utf-8"))
    columns = ["all", *KINDS.values()]
    runs = {"facts, keywords": (0, None), "facts and turns, keywords": (30, None)}
    if arguments.embeddings:
        embeddings = {"provider": "fastembed", "model": arguments.embeddings}
        runs |= {"facts, hybrid": (0, embeddings), "facts and turns, hybrid": (30, embeddings)}
    print(f"{'':<28}" + "".join(f"{column:>13}" for column in columns))
    for title, (days, embeddings) in runs.items():
        shares = recall_by_kind(samples, keep_conversations_days=days, embeddings=embeddings, extractor="rules")
        print(f"{title:<28}" + "".join(f"{100 * statistics.mean(shares[column] or [0]):>13.1f}" for column in columns))
    print(f"{'questions':<28}" + "".join(f"{len(shares[column]):>13}" for column in columns))


if __name__ == "__main__":
    main()
