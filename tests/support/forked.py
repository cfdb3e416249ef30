"""Running a command in a fork of a process that has imported its code, since most commands spend their time on that."""

import contextlib
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import filterd
from filterd.cli.main import main

_forks = multiprocessing.get_context("forkserver")
_modules = [f"filterd.{path.parent.name}.{path.stem}" for path in Path(filterd.__file__).parent.glob("*/[a-z]*.py")]
_forks.set_forkserver_preload([__name__, *_modules, "filterd.store.migrations", "rich.progress"])


def run_forked(command, folder, stdin=""):
    """As `subprocess.run` with text captured, for a `filterd` command."""
    reader, writer = _forks.Pipe(duplex=False)
    with tempfile.NamedTemporaryFile("r") as output, tempfile.NamedTemporaryFile("r") as errors:
        process = _forks.Process(
            target=_run, args=(command, Path(folder), dict(os.environ), reader, output.name, errors.name)
        )
        with reader:
            process.start()
        try:
            with writer, contextlib.suppress(BrokenPipeError), open(writer.fileno(), "w", closefd=False) as pipe:
                pipe.write(stdin)
            process.join()
        finally:
            process.kill()
        return subprocess.CompletedProcess(command, process.exitcode, output.read(), errors.read())


def _run(command, folder, environment, reader, output, errors):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, file in enumerate([reader.fileno(), os.open(output, os.O_WRONLY), os.open(errors, os.O_WRONLY)]):
        os.dup2(file, number)
    sys.argv, sys.stdin = command, open(0, closefd=False)  # noqa: SIM115
    main()
