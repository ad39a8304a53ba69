"""The `qcdoc-mem` command line. Each command is one file under `commands/`; the modules here are shared by them."""

import atexit
import gc

_NEW_OBJECTS_PER_COLLECTION = 100_000


def start() -> None:
    """Run `qcdoc-mem`."""
    # Most of a quick command's time goes on imports, which leave no garbage. Looking for some as often as Python does
    # by default, and once more on exit, would add a tenth to that time.
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    from qcdoc_mem.cli.main import main

    main()
