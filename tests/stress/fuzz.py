"""Mutate valid inputs and feed them to the readers, which must accept or refuse each, and never crash or stall.

.venv/bin/python -m tests.stress.fuzz [--seconds 180] [--seed 0] [READER...]
"""

import argparse
import io
import json
import random
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from qcdoc_mem import QcdocMemError, open_memory
from qcdoc_mem.extraction.reply import UnusableReplyError, parse_reply
from qcdoc_mem.formats.chats.files import read_conversations
from qcdoc_mem.formats.memories.reading import read_export
from qcdoc_mem.models.records import Fact, Scope
from qcdoc_mem.storage.files.records import fact_file
from qcdoc_mem.storage.files.records.front_matter import BrokenFileError
from tests.support.common import add, assistant, remove, summary, user

NOW = datetime(2026, 3, 1, tzinfo=UTC)
STALL_SECONDS = 5
# What a mutation inserts: the syntax of JSON, YAML and transcripts, extreme values, and bytes that are not UTF-8.
FRAGMENTS = [
    *(character.encode() for character in "{}[]\"'\\,:#&*!|>%@`-?\n\r\t\0\ufeff\u2028\x85é茶"),
    *b"--- ... ``` <think> </think> null true NaN 1e999 -1 &a *a <<: !!binary !!python/name:x \\ud800 \\u0000".split(),
    *(b"\nUser: ", b"\nAssistant: ", b"\n  ", b"\n- ", b"9999-12-31T23:59:59-23:59", b"0001-01-01", b"9" * 5_000),
    *(b"\xff\xfe", b"\xed\xa0\x80", b"\x80"),
]
PROPOSAL = {
    "add": [add("Keeps bees", "I keep bees", replaces=["f1"], valid_days=30)],
    "remove": [remove("f2", "no more tea")],
    "summaries": [summary("Keeps bees.", "I keep bees")],
    "merge": [{"ids": ["f3", "f4"], "content": "Rows and sails"}],
    "readjudicate": [{"id": "f5", "verdict": "extend", "valid_days": 10}],
}
CHAT = [user("I keep bees.", id="m1", timestamp="2026-01-02T03:04:05Z"), assistant([{"type": "text", "text": "好的"}])]


def read_reply(data):
    with suppress(UnusableReplyError):
        parse_reply(data.decode(errors="surrogateescape"))


def read_fact(data):
    """Read a fact file. A fact that is accepted must also survive being written and read again."""
    try:
        fact = fact_file.parse(data, "a", NOW)
    except BrokenFileError:
        return
    reread = fact_file.parse(fact_file.render(fact, Scope("ada")), "a", NOW)
    assert replace(reread, extra="") == replace(fact, extra="")
    assert fact_file.parse(fact_file.render(reread, Scope("ada")), "a", NOW) == reread


def read_transcript(data):
    with suppress(QcdocMemError):
        read_conversations(data, "chat")


def read_an_export(data):
    with suppress(QcdocMemError):
        read_export(data, "export", str)


def sample_exports():
    """Yield a small export in each format."""
    with tempfile.TemporaryDirectory() as folder, open_memory(storage_path=folder, keep_conversations_days=1) as memory:
        memory.propose(CHAT, PROPOSAL, thread_id="t")
        for export_format in ("json", "jsonl", "markdown"):
            stream = io.StringIO()
            memory.export(stream, format=export_format)
            yield stream.getvalue()


def readers_and_seeds():
    """Return, by name, each reader and the valid inputs that its mutations start from."""
    proposal = json.dumps(PROPOSAL)
    chat = json.dumps(CHAT, indent=1, ensure_ascii=False)
    fact = Fact("a", "Keeps bees", "knowledge", 0.9, NOW, NOW, quote="I keep bees", thread_id="t", replaces=("b",))
    by_hand = (
        "---\ncategory: goal\n# why\ntags: [a, {b: c}]\nnote: |\n  two\n  lines\nsource:\n  by: me\n---\n# Sails\n"
    )
    plain_text = "Notes\n\n[2026-01-02 10:00] User: I keep bees\n```\nUser: no\n```\n**Assistant:** Fine\n"
    sharegpt = json.dumps({"conversations": [{"from": "human", "value": "Hi"}]})
    return {
        "reply": (read_reply, [proposal, f"<think>{proposal}</think>Here {{it}} is:\n```json\n{proposal}\n```"]),
        "front-matter": (read_fact, [fact_file.render(fact, Scope("ada")).decode(), by_hand]),
        "transcript": (read_transcript, [chat, "\n".join(map(json.dumps, CHAT)), plain_text, sharegpt]),
        "export": (read_an_export, list(sample_exports())),
    }


def mutate(data, seeds, rng):
    """Replace a few short stretches of the data."""
    for _ in range(rng.choice((1, 1, 2, 3, 8))):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice((0, 0, 1, 3, 12, 60))
        other_seed = rng.choice(seeds)
        offset = rng.randrange(len(other_seed))
        fragment = rng.choice(FRAGMENTS)
        weighted_replacements = [
            (b"", 5),
            (fragment, 10),
            (rng.randbytes(1), 2),
            (other_seed[offset : offset + 40], 3),
            (data[start:end] * 3, 2),
            (fragment[:9] * 3_000, 0.2),
        ]
        replacements, weights = zip(*weighted_replacements, strict=True)
        (replacement,) = rng.choices(replacements, weights)
        data = data[:start] + replacement + data[end:]
    return data


def fuzz(read, texts, seconds, rng):
    """Fuzz one reader. Return the number of inputs, and the shortest input that failed at each place in the code."""
    seeds = [text.encode() for text in texts]
    findings = {}
    runs = 0
    deadline = time.monotonic() + seconds
    while (started := time.monotonic()) < deadline:
        data = mutate(rng.choice(seeds), seeds, rng)
        runs += 1
        try:
            read(data)
            assert time.monotonic() - started < STALL_SECONDS, "stalled"
        except Exception as error:  # noqa: BLE001 - the readers above have caught the expected refusals.
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{type(error).__name__} at {frame.filename}:{frame.lineno}"
            if place not in findings or len(data) <= len(findings[place]):
                findings[place] = data
    return runs, findings


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="READER", help="reply, front-matter, transcript or export")
    parser.add_argument("--seconds", type=float, default=180, help="for each reader")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    readers = readers_and_seeds()
    failed = False
    for name in options.names or readers:
        read, seeds = readers[name]
        runs, findings = fuzz(read, seeds, options.seconds, random.Random(options.seed))
        print(f"{name}: {runs:,} inputs, {len(findings)} findings", flush=True)
        for place, data in findings.items():
            print(f"  {place}\n  {data[:1_500]!r}", flush=True)
        if findings:
            failed = True
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
