"""Config files for tests that run on both stores."""

import json
import os
from pathlib import Path

from qcdoc_mem.settings import DATABASE_VARIABLE


def write_config(name, *, server=None, **backend_settings):
    """Write a config file that also names the database under test, since `--data-dir` beats the variable."""
    backend_settings["database_url"] = os.environ.get(DATABASE_VARIABLE)
    path = Path(name).absolute()
    path.write_text(json.dumps({"server": server, "memory": {"backend_config": backend_settings}}))
    return path
