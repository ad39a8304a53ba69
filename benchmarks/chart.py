"""Draw what `peers.py` measured: python chart.py FILE RESULTS_AS_JSON"""

import json
import sys

from matplotlib import rcParams
from matplotlib.figure import Figure

PANELS = {
    "search ms 10000": "Search, 10,000 facts (ms)",
    "save ms 10000": "Save, 10,000 facts (ms)",
    "start s": "Start to first result (s)",
}


def colour_of(system: str) -> str:
    """Return blue for our bars, and grey for the others."""
    return "#1f6fb2" if system.startswith("qcdoc") else "#9aa0a6"


def main(path: str, data: str) -> None:
    results = json.loads(data)
    rcParams["svg.fonttype"] = "none"
    figure = Figure(figsize=(9, 2), layout="constrained")
    colours = [colour_of(name) for name in results]
    for axes, (key, title) in zip(figure.subplots(1, len(PANELS), sharey=True), PANELS.items(), strict=True):
        bars = axes.barh(list(results), [figures[key] for figures in results.values()], color=colours)
        axes.bar_label(bars, fmt="%.1f", padding=3)
        axes.set(title=title, xticks=[], xmargin=0.25, ylim=(len(results) - 0.5, -0.5))
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
