"""Latency, start time, memory and prompt tokens beside mem0 and LangMem, in one run. Linux only.

    .venv/bin/python benchmarks/peers.py [--chart docs/benchmarks.svg]

The first run installs each into an environment of its own under `.cache/benchmarks`, and downloads the embedder.
Telemetry is off, and the only chat model is a scripted one on loopback. Compare only the ratios.
"""

import argparse
import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from corpus import sentences
from systems import FACT_WORDS, QUERY_WORDS, SAVES, SEARCHES, USER

from qcdoc_mem import count_tokens

HERE = Path(__file__).resolve().parent
CACHE = HERE.parent / ".cache" / "benchmarks"
sys.path.append(str(HERE.parent))

SIZES = (100, 10_000)
STARTS = 11
ROUNDS = 5
NAMES = {"keywords": "qcdoc-mem, keywords", "hybrid": "qcdoc-mem, hybrid", "langmem": "LangMem", "mem0": "mem0"}
PACKAGES = {
    "mem0": ["mem0ai==2.2.1", "fastembed"],
    "langmem": ["langmem==0.0.30", "fastembed", "langgraph-checkpoint-sqlite", "orjson", "pysqlite3-binary"],
    "chart": ["matplotlib"],
}
Figures = dict[str, float]


def python_for(name: str) -> str:
    """Return the interpreter that runs a system, after installing its environment if it needs one."""
    if name not in PACKAGES:
        return sys.executable
    python = CACHE / name / "bin" / "python"
    ready = CACHE / name / "ready"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", CACHE / name], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PACKAGES[name]], check=True)
        ready.touch()
    return str(python)


def time_first_line(command: list[str], home: Path) -> tuple[str, float]:
    """Run a command with none of the caller's keys or settings. Return its first line, and how long that took."""
    hidden = ("QCDOC_", "OPENAI_", "LANG")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(hidden)}
    environment |= {
        "MEM0_TELEMETRY": "False",
        "MEM0_DIR": str(home),
        "OPENAI_API_KEY": "none",
        "XDG_CONFIG_HOME": str(home),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "FASTEMBED_CACHE_PATH": str(CACHE / "models"),
    }
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        with subprocess.Popen(command, env=environment, cwd=home, stdout=subprocess.PIPE, stderr=errors) as child:
            line = child.stdout.readline().decode()
            seconds = time.perf_counter() - start
            child.stdout.read()
        if child.returncode or not line:
            errors.seek(0)
            raise SystemExit(errors.read())
    return line, seconds


def run_job(name: str, folder: Path, job: str, argument: object = "") -> tuple[str, float]:
    """Run one of the jobs of `systems.py` in a new process. Return its first line, and how long that took."""
    if job == "first" and name == "keywords":
        command = str(Path(sys.executable).with_name("qcdoc-mem"))
        return time_first_line([command, "context", str(argument), "--user", USER, "--data-dir", str(folder)], folder)
    return time_first_line([python_for(name), str(HERE / "systems.py"), name, str(folder), job, str(argument)], folder)


def prompt_tokens(name: str, folder: Path) -> int:
    """Count the tokens that a system sends to the model to extract from one conversation."""
    from tests.support.common import ScriptedModel

    class Silent(ScriptedModel):
        def answer(self, path: str, request: dict[str, object]) -> object:
            """Find nothing to remember, and call no tool."""
            return super().answer(path, {key: value for key, value in request.items() if key != "tools"})

    with Silent() as model:
        run_job(name, folder, "extract", f"{model.address}/v1")
    if len(model.requests) != 1:
        raise SystemExit(f"{name} made {len(model.requests)} model calls, where one was expected")
    (request,) = model.requests
    texts = [message["content"] for message in request["messages"]]
    for key in ("tools", "response_format"):
        if key in request:
            texts.append(json.dumps(request[key], separators=(",", ":")))
    return sum(count_tokens(text) for text in texts)


def measure(scratch: Path) -> dict[str, Figures]:
    """Return each system's figures, by the title of their row. Each is the median of its samples."""
    folders = {}
    for size in SIZES:
        for name, title in NAMES.items():
            print(f"Filling {title} with {size:,} facts", file=sys.stderr)
            folder = scratch / f"{name}-{size}"
            folder.mkdir()
            run_job(name, folder, "seed", size)
            folders[name, size] = folder

    # The systems take turns in every loop, since a machine's speed drifts within minutes.
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    (query,) = sentences(1, FACT_WORDS, seed=1)
    for _ in range(STARTS):
        for name in NAMES:
            _, seconds = run_job(name, folders[name, SIZES[0]], "first", query)
            samples[name, "start s"].append(seconds)

    for (name, size), folder in folders.items():
        samples[name, f"prompt tokens {size}"].append(prompt_tokens(name, folder))

    for number in range(ROUNDS):
        queries = sentences(SEARCHES, QUERY_WORDS, seed=100 + number)
        new_facts = sentences(2 * SAVES, FACT_WORDS, seed=200 + number)
        for (name, size), folder in folders.items():
            (folder / "texts.json").write_text(json.dumps([queries, new_facts]))
            output, _ = run_job(name, folder, "time", query)
            for figure, value in json.loads(output).items():
                samples[name, f"{figure} {size}"].append(value)

    results: dict[str, Figures] = {name: {} for name in NAMES}
    for (name, row), values in samples.items():
        results[name][row] = statistics.median(values)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--chart", type=Path, help="also draw the results in this file")
    chart = parser.parse_args().chart
    compileall.compile_dir(HERE.parent / "qcdoc_mem", quiet=1)  # As pip does for the others.
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:  # Not in /tmp, where fsync may be free.
        results = measure(Path(scratch))
    print(f"{'':<22}" + "".join(f"{title:>22}" for title in NAMES.values()))
    for row in sorted(results["keywords"]):
        print(f"{row:<22}" + "".join(f"{figures[row]:>22,.2f}" for figures in results.values()))
    if chart:
        results_json = json.dumps({NAMES[name]: figures for name, figures in results.items()})
        subprocess.run([python_for("chart"), HERE / "chart.py", chart, results_json], check=True)


if __name__ == "__main__":
    main()
