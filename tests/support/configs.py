"""Config files for tests that run on both stores."""

import json
import os
from pathlib import Path

from qcdoc_mem.config.environment import DATABASE_VARIABLE


def write_config(name, *, server=None, **backend_settings):
    """Write a config file, and return its path.

    The file also names the database under test, because `--data-dir` takes precedence over the environment variable.
    """
    backend_settings["database_url"] = os.environ.get(DATABASE_VARIABLE)
    path = Path(name).absolute()
    path.write_text(json.dumps({"server": server, "memory": {"backend_config": backend_settings}}))
    return path
