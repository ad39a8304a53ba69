"""Running some code again and again, killed one step later each time."""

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

            def deadly(function):
                def call(*args, **kwargs):
                    if next(calls) == step:
                        os.kill(os.getpid(), signal.SIGKILL)
                    return function(*args, **kwargs)
                return call

            os.fsync, os.replace, os.unlink = map(deadly, (os.fsync, os.replace, os.unlink))
            exec(action)
            os._exit(0)
        if (code := os.waitstatus_to_exitcode(os.wait()[1])) != -signal.SIGKILL:
            print(step + 1)
            sys.exit(code)
"""


def folders_after_each_kill(root, action, setup=""):
    """Return a copy of the data directory for each step at which `action` was killed, and last one where it ended.

    Both pieces of code can use `root` and `open_memory`. `setup` runs first, and is never killed.
    """
    child = python(_SCRIPT, root, setup, action, stdout=subprocess.PIPE)
    steps = int(child.communicate(timeout=10 * WAIT_SECONDS)[0])
    assert (child.returncode, steps > 2) == (0, True)
    return [root.with_name(f"{root.name}-{step}") for step in range(steps)]
