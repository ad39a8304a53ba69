"""The peak memory of `ingest` on a generated ChatGPT export, the first time and again. Linux only.

.venv/bin/python benchmarks/large_export.py [MEGABYTES] [--zip]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
import zipfile
from pathlib import Path

LIMIT_MEGABYTES = 500
TOPICS = "tides glaciers sourdough compilers bees mortgages telescopes chess ferns railways vaccines looms".split()
WORDS = "the a of and because which water heat pressure slowly often between result first then café 温度 🌊".split()
FACTS = ("I live in {}.", "My dog is called {}.", "I work at {}.")


def build_conversation(number: int, rng: random.Random) -> dict[str, object]:
    """Build a chat of short questions and long answers, some of them regenerated, with a random date."""
    started = 1_680_000_000 + rng.randrange(60_000_000)
    mapping: dict[str, dict[str, object]] = {"root": {"id": "root", "message": None, "parent": None}}

    def add_node(parent: str, role: str, text: str) -> str:
        key = str(uuid.UUID(int=rng.getrandbits(128)))
        message = {
            "id": key,
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": started + len(mapping) + 0.25,
            "content": {"content_type": "text", "parts": [text]},
            "status": "finished_successfully",
            "metadata": {},
            "recipient": "all",
        }
        mapping[key] = {"id": key, "message": message, "parent": parent}
        return key

    last_id = "root"
    for turn in range(rng.randint(2, 18)):
        fact = rng.choice(FACTS).format(f"Tarn{number}") if turn == 0 and number % 20 == 0 else ""
        question_id = add_node(
            last_id, "user", f"{fact} How do {rng.choice(TOPICS)} compare with {rng.choice(TOPICS)}?"
        )
        for _ in range(rng.choice((1, 1, 1, 2))):
            last_id = add_node(question_id, "assistant", " ".join(rng.choices(WORDS + TOPICS, k=rng.randint(100, 500))))
    return {
        "title": "Chat",
        "create_time": started,
        "mapping": mapping,
        "current_node": last_id,
        "id": f"chat-{number}",
    }


def write_export(path: Path, megabytes: int) -> None:
    """Write a ChatGPT export of at least this size."""
    rng = random.Random(1)
    number = 0
    with path.open("w") as file:
        while file.tell() < megabytes * 1_000_000:
            file.write("[" if number == 0 else ",")
            file.write(json.dumps(build_conversation(number, rng)))
            number += 1
        file.write("]")


def ingest(label: str, export: Path, folder: Path) -> int:
    """Run the real command with the built-in rules, and return how many messages it queued."""
    command = [Path(sys.executable).with_name("qcdoc-mem"), "ingest", export, "--data-dir", folder / "memory", "--json"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("QCDOC_MEM_")}
    start = time.perf_counter()
    with (folder / "result.json").open("w") as output:
        process = subprocess.Popen(command, stdout=output, cwd=folder, env=environment | {"HOME": str(folder)})
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise SystemExit("ingest failed")
    seconds = time.perf_counter() - start
    peak_megabytes = usage.ru_maxrss * 1024 / 1e6
    result = json.loads((folder / "result.json").read_text())
    print(
        f"{label}: {result['conversations']:,} conversations, {result['queued']:,} new messages, "
        f"{seconds:.0f} s, peak {peak_megabytes:.0f} MB",
        flush=True,
    )
    if peak_megabytes >= LIMIT_MEGABYTES:
        raise SystemExit(f"over {LIMIT_MEGABYTES} MB")
    return int(result["queued"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", nargs="?", type=int, default=200)
    parser.add_argument("--zip", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        export = folder / "conversations.json"
        write_export(export, options.megabytes)
        print(f"export: {export.stat().st_size / 1e6:.0f} MB", flush=True)
        if options.zip:
            with zipfile.ZipFile(folder / "export.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.write(export, export.name)
            export = folder / "export.zip"
        ingest("first run", export, folder)
        if ingest("second run", export, folder):
            raise SystemExit("the second run added messages")


if __name__ == "__main__":
    main()
