"""Mutate sound inputs and feed them to the readers, which must answer or refuse, never crash or stall.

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
PIECES = [
    *(each.encode() for each in "{}[]\"'\\,:#&*!|>%@`-?\n\r\t\0\ufeff\u2028\x85é茶"),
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
    """What is read must also survive being written back."""
    try:
        fact = fact_file.parse(data, "a", NOW)
    except BrokenFileError:
        return
    again = fact_file.parse(fact_file.render(fact, Scope("ada")), "a", NOW)
    assert replace(again, extra="") == replace(fact, extra="")
    assert fact_file.parse(fact_file.render(again, Scope("ada")), "a", NOW) == again


def read_transcript(data):
    with suppress(QcdocMemError):
        read_conversations(data, "chat")


def read_an_export(data):
    with suppress(QcdocMemError):
        read_export(data, "export", str)


def exports():
    with tempfile.TemporaryDirectory() as folder, open_memory(storage_path=folder, keep_conversations_days=1) as memory:
        memory.propose(CHAT, PROPOSAL, thread_id="t")
        for form in ("json", "jsonl", "markdown"):
            memory.export(stream := io.StringIO(), format=form)
            yield stream.getvalue()


def readers():
    proposal, chat = json.dumps(PROPOSAL), json.dumps(CHAT, indent=1, ensure_ascii=False)
    fact = Fact("a", "Keeps bees", "knowledge", 0.9, NOW, NOW, quote="I keep bees", thread_id="t", replaces=("b",))
    by_hand = (
        "---\ncategory: goal\n# why\ntags: [a, {b: c}]\nnote: |\n  two\n  lines\nsource:\n  by: me\n---\n# Sails\n"
    )
    typed = "Notes\n\n[2026-01-02 10:00] User: I keep bees\n```\nUser: no\n```\n**Assistant:** Fine\n"
    shared = json.dumps({"conversations": [{"from": "human", "value": "Hi"}]})
    return {
        "reply": (read_reply, [proposal, f"<think>{proposal}</think>Here {{it}} is:\n```json\n{proposal}\n```"]),
        "front-matter": (read_fact, [fact_file.render(fact, Scope("ada")).decode(), by_hand]),
        "transcript": (read_transcript, [chat, "\n".join(map(json.dumps, CHAT)), typed, shared]),
        "export": (read_an_export, list(exports())),
    }


def mutated(data, seeds, dice):
    for _ in range(dice.choice((1, 1, 2, 3, 8))):
        start = dice.randrange(len(data) + 1)
        end, other = start + dice.choice((0, 0, 1, 3, 12, 60)), dice.choice(seeds)
        at, piece = dice.randrange(len(other)), dice.choice(PIECES)
        choices = (b"", piece, piece, dice.randbytes(1), other[at : at + 40], data[start:end] * 3, piece[:9] * 3_000)
        data = data[:start] + dice.choices(choices, (5, 5, 5, 2, 3, 2, 0.2))[0] + data[end:]
    return data


def fuzz(read, texts, seconds, dice):
    seeds, findings, runs, deadline = [text.encode() for text in texts], {}, 0, time.monotonic() + seconds
    while (started := time.monotonic()) < deadline:
        data, runs = mutated(dice.choice(seeds), seeds, dice), runs + 1
        try:
            read(data)
            assert time.monotonic() - started < STALL_SECONDS, "stalled"
        except Exception as error:  # noqa: BLE001 - any other is a finding.
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{type(error).__name__} at {frame.filename}:{frame.lineno}"
            findings[place] = min(data, findings.get(place, data), key=len)
    return runs, findings


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="READER", help="reply, front-matter, transcript or export")
    parser.add_argument("--seconds", type=float, default=180, help="for each reader")
    parser.add_argument("--seed", type=int, default=0)
    options, known, failed = parser.parse_args(), readers(), False
    for name in options.names or known:
        runs, findings = fuzz(*known[name], options.seconds, random.Random(options.seed))
        print(f"{name}: {runs:,} inputs, {len(findings)} findings", flush=True)
        for place, data in findings.items():
            print(f"  {place}\n  {data[:1_500]!r}", flush=True)
        failed |= bool(findings)
    sys.exit(failed)


if __name__ == "__main__":
    main()
