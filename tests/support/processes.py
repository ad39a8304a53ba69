"""Real Python processes that start quickly.

Importing LangChain, the OpenAI client and mcp takes a new interpreter about three seconds. So these processes are
forked from a server that has imported them once. Each still has its own pid, signals, streams, folder and environment.
A test of what is imported, or of how the interpreter is torn down, needs `subprocess` instead.
"""

import atexit
import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from types import ModuleType

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.support.preloaded"])


class Forked:
    """The part of `subprocess.Popen` that the tests use. It runs a Python script, or Python with arguments."""

    def __init__(self, command, *, stdin=None, stdout=None, stderr=None, text=False, env=None, cwd=None):
        self.args = [str(part) for part in command]
        self.stdin, their_input = _stream(stdin or subprocess.DEVNULL, 0, text)
        self.stdout, their_output = _stream(stdout, 1, text)
        self.stderr, their_errors = _stream(stderr, 2, text)
        environment = dict(os.environ if env is None else env)
        with their_input, their_output, their_errors:
            streams = [their_input, their_output, their_errors]
            self._process = _CONTEXT.Process(target=_become, args=(self.args, streams, environment, cwd or os.getcwd()))
            self._process.start()
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for stream in (self.stdin, self.stdout, self.stderr):
            if stream:
                stream.close()
        self.wait()

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def communicate(self, given=None, timeout=None):
        with ThreadPoolExecutor(2) as pool:
            output = pool.submit(_read_all, self.stdout)
            errors = pool.submit(_read_all, self.stderr)
            if self.stdin:
                with self.stdin:
                    if given:
                        self.stdin.write(given)
            try:
                self.wait(timeout)
            except subprocess.TimeoutExpired:
                self.kill()
                raise
        return output.result(), errors.result()

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run_forked(command, *, stdin="", timeout=120, **options):
    """Run a command to its end, as `subprocess.run` does, and capture its output as text."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with Forked(command, text=True, **pipes, **options) as process:
        output, errors = process.communicate(stdin, timeout)
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def _stream(wanted, number, text):
    """Return our end of a standard stream, if it is a pipe, and the child's end in a form that can be sent to it."""
    if wanted == subprocess.PIPE:
        reading, writing = os.pipe()
        ours, theirs, mode = (writing, reading, "w") if number == 0 else (reading, writing, "r")
        return os.fdopen(ours, mode if text else f"{mode}b"), Connection(theirs)
    if wanted == subprocess.DEVNULL:
        return None, Connection(os.open(os.devnull, os.O_RDWR))
    if isinstance(wanted, int):
        return None, Connection(os.dup(wanted))
    return None, Connection(os.dup(number if wanted is None else wanted.fileno()))


def _read_all(stream):
    if stream is None:
        return None
    with stream:
        return stream.read()


def _become(command, streams, environment, folder):
    """In the child, run the command as a new interpreter would."""
    for number, stream in enumerate(streams):
        with stream:
            os.dup2(stream.fileno(), number)
    sys.stdin = os.fdopen(0, closefd=False)
    sys.stdout = os.fdopen(1, "w", buffering=1, closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, closefd=False)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    if command[0] == sys.executable:
        command = command[1:]
    try:
        if command[0] == "-c":
            sys.argv = ["-c", *command[2:]]
            sys.modules["__main__"] = main = ModuleType("__main__")
            exec(command[1], vars(main))
        else:
            sys.argv = command
            runpy.run_path(command[0], run_name="__main__")
    finally:
        threading._shutdown()
        atexit._run_exitfuncs()
