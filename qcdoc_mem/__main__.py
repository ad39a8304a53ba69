"""Runs the command line as `python -m qcdoc_mem`, for when `qcdoc-mem` is not on the PATH."""

from qcdoc_mem.cli import start

if __name__ == "__main__":
    start()
