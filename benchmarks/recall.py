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


def cited(evidence: object) -> list[str]:
    """The file writes ids in several ways, some of them several to a string."""
    return [f"D{int(day)}:{int(turn)}" for day, turn in re.findall(r"D:?(\d+):(\d+)", str(evidence))]


def replay(memory: MemoryService, sample: dict[str, Any]) -> None:
    talk = sample["conversation"]
    for name, turns in talk.items():
        if not isinstance(turns, list):
            continue
        texts = {
            turn["dia_id"]: turn["text"].strip()
            + (f" [image: {turn['blip_caption']}]" if "blip_caption" in turn else "")
            for turn in turns
        }
        messages = [
            {"role": "user", "name": turn["speaker"], "id": turn["dia_id"], "content": texts[turn["dia_id"]]}
            for turn in turns
        ]
        observed = [pair for pairs in sample["observation"].get(f"{name}_observation", {}).values() for pair in pairs]
        quotes = [(text, [texts[key] for key in cited(evidence) if key in texts]) for text, evidence in observed]
        facts = [{"content": text, "quote": found[0], **LABELS} for text, found in quotes if found]
        at = datetime.strptime(talk[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        memory.propose(messages, {"add": facts}, thread_id=name, at=at, user_id=sample["sample_id"])


def recall_by_kind(samples: list[dict[str, Any]], **settings: Any) -> dict[str, list[float]]:
    shares = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, open_memory(storage_path=folder, **settings) as memory:
        for sample in samples:
            replay(memory, sample)
            memory.flush(user_id=sample["sample_id"], timeout_seconds=3_600)
            if problems := memory.status(user_id=sample["sample_id"])["problems"]:
                raise SystemExit(problems[0])
            for question in sample["qa"]:
                if question["category"] in KINDS and (evidence := set(cited(question["evidence"]))):
                    hits = memory.search(question["question"], user_id=sample["sample_id"])["results"]
                    share = len(evidence & {hit["message_id"] for hit in hits}) / len(evidence)
                    for kind in ("all", KINDS[question["category"]]):
                        shares[kind].append(share)
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", type=Path)
    parser.add_argument("--embeddings", metavar="MODEL", help="a fastembed model, such as Xenova/all-MiniLM-L6-v2")
    arguments = parser.parse_args()
    samples, columns = json.loads(arguments.path.read_text("utf-8")), ["all", *KINDS.values()]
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
