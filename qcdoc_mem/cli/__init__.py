"""The `qcdoc-mem` command line. Each command is one file under `commands/`; the modules here are shared by them."""

import gc


def start() -> None:
    """Run `qcdoc-mem`."""
    # Importing creates no garbage, and looking for some would take a tenth of a quick command's time.
    gc.disable()
    from qcdoc_mem.cli.main import main

    gc.freeze()
    gc.enable()
    main()
