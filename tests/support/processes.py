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
        self.stdin, child_input = _open_stream(stdin or subprocess.DEVNULL, 0, text)
        self.stdout, child_output = _open_stream(stdout, 1, text)
        self.stderr, child_errors = _open_stream(stderr, 2, text)
        environment = dict(os.environ if env is None else env)
        with child_input, child_output, child_errors:
            streams = [child_input, child_output, child_errors]
            self._process = _CONTEXT.Process(
                target=_run_in_child, args=(self.args, streams, environment, cwd or os.getcwd())
            )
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

    def communicate(self, stdin=None, timeout=None):
        with ThreadPoolExecutor(2) as pool:
            output = pool.submit(_read_all, self.stdout)
            errors = pool.submit(_read_all, self.stderr)
            if self.stdin:
                with self.stdin:
                    if stdin:
                        self.stdin.write(stdin)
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


def _open_stream(target, descriptor, text):
    """Return our end of a standard stream, if it is a pipe, and the child's end in a form that can be sent to it.

    `target` is what `subprocess.Popen` takes for a stream, and `descriptor` is 0, 1 or 2.
    """
    if target == subprocess.PIPE:
        read_end, write_end = os.pipe()
        binary = "" if text else "b"
        if descriptor == 0:
            return os.fdopen(write_end, f"w{binary}"), Connection(read_end)
        return os.fdopen(read_end, f"r{binary}"), Connection(write_end)
    if target == subprocess.DEVNULL:
        return None, Connection(os.open(os.devnull, os.O_RDWR))
    if target is None:
        return None, Connection(os.dup(descriptor))
    if isinstance(target, int):
        return None, Connection(os.dup(target))
    return None, Connection(os.dup(target.fileno()))


def _read_all(stream):
    if stream is None:
        return None
    with stream:
        return stream.read()


def _run_in_child(command, streams, environment, folder):
    """In the child, run the command as a new interpreter would."""
    for descriptor, stream in enumerate(streams):
        with stream:
            os.dup2(stream.fileno(), descriptor)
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
            main = ModuleType("__main__")
            sys.modules["__main__"] = main
            exec(command[1], vars(main))
        else:
            sys.argv = command
            runpy.run_path(command[0], run_name="__main__")
    finally:
        # As an interpreter does when it exits: wait for the threads, and then run the exit handlers.
        threading._shutdown()
        atexit._run_exitfuncs()
