"""Crash tests: run some code again and again, and kill it one step later each time."""

import subprocess

from tests.support.common import WAIT_SECONDS, python

# Forks once for each n, and the child kills itself just before its nth change to the disk.
_SCRIPT = """
    import itertools, os, shutil, signal, sys
    from qcdoc_mem import open_memory

    template, setup, action = sys.argv[1:]
    for step in itertools.count():
        root = shutil.copytree(template, f"{template}-{step}")
        if os.fork() == 0:
            exec(setup)
            calls = itertools.count()

            def kill_at_step(function):
                def call(*args, **kwargs):
                    if next(calls) == step:
                        os.kill(os.getpid(), signal.SIGKILL)
                    return function(*args, **kwargs)
                return call

            os.fsync = kill_at_step(os.fsync)
            os.replace = kill_at_step(os.replace)
            os.unlink = kill_at_step(os.unlink)
            exec(action)
            os._exit(0)
        _, status = os.wait()
        code = os.waitstatus_to_exitcode(status)
        if code != -signal.SIGKILL:
            print(step + 1)
            sys.exit(code)
"""


def folders_after_each_kill(root, action, setup=""):
    """Return a copy of the data directory for each step at which `action` was killed, and last one where it ended.

    `action` and `setup` are Python source, and can use `root` and `open_memory`.
    `setup` runs first, and is never killed.
    """
    child = python(_SCRIPT, root, setup, action, stdout=subprocess.PIPE)
    output, _ = child.communicate(timeout=10 * WAIT_SECONDS)
    assert child.returncode == 0
    steps = int(output)
    assert steps > 2
    return [root.with_name(f"{root.name}-{step}") for step in range(steps)]
