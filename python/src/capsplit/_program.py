"""Finds and runs the program, and turns its messages into warnings and exceptions."""

import contextlib
import functools
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path

from ._arguments import Call
from ._keywords import reworded

_PREFIX = "capsplit: "
_WARNING = _PREFIX + "warning: "
_HELP_HINT = _PREFIX + "try 'capsplit"
_SECONDS_TO_STOP = 10
_PIPE_BYTES = 1 << 20
_BUFFER_BYTES = 1 << 17


class Error(Exception):
    """The program has failed, with this message and exit status."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


class CapsplitWarning(UserWarning):
    """The program has warned that a result may not be what was asked for."""


def program() -> str:
    """Return the program's path: $CAPSPLIT_PROGRAM, or the one that came with this package, or the one on PATH."""
    path = os.environ.get("CAPSPLIT_PROGRAM") or _installed() or shutil.which("capsplit")
    if path is None:
        raise Error("the program capsplit was not found; install a wheel, put it on PATH, or set CAPSPLIT_PROGRAM")
    return path


@functools.cache
def _installed() -> str | None:
    """Find the program among the wheel's installed files, since a notebook seldom has them on PATH."""
    from importlib import metadata  # this import is slow, and often not needed

    packages = Path(__file__).parent.parent
    for distribution in metadata.distributions(name="capsplit", path=[str(packages)]):
        for file in distribution.files or []:
            if file.name in ("capsplit", "capsplit.exe"):
                # pip's --target moves the scripts after it has recorded them.
                for path in (packages / file, packages / file.parent.name / file.name):
                    if path.is_file():
                        return os.path.normpath(path)
    return None


@contextlib.contextmanager
def running(call: Call) -> Iterator[BufferedReader]:
    """Run the program and yield its standard output. An exception in the block stops the program."""
    # Messages go to a file, because a pipe could fill and block the program.
    with tempfile.TemporaryFile() as messages:
        try:
            process = subprocess.Popen(
                [program(), *call.words()],
                _BUFFER_BYTES,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=messages,
            )
        except OSError as error:
            raise Error(f"cannot run {program()}: {error.strerror}") from error
        with process:
            assert isinstance(process.stdout, BufferedReader)
            try:
                _enlarge(process.stdout)
                yield process.stdout
                while process.stdout.read(1 << 16):
                    pass
                process.wait()
            except BaseException:
                _stop(process)
                raise
        messages.seek(0)
        _report(messages.read().decode(errors="replace").splitlines(), call, process.returncode)


def _enlarge(pipe: BufferedReader) -> None:
    """Let the program write further ahead than 64 KiB, so that the two processes seldom wait for each other."""
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):  # the system limits each user's pipes
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """Terminate the program, so that it can clean up, and kill it if that takes too long."""
    assert process.stdout is not None
    process.stdout.close()
    process.terminate()
    try:
        process.wait(_SECONDS_TO_STOP)
    except subprocess.TimeoutExpired:
        process.kill()


def _report(lines: list[str], call: Call, status: int) -> None:
    lines = [reworded(line, call, program()) for line in lines if not line.startswith(_HELP_HINT)]
    if status != 0:
        message = "\n".join(line.removeprefix(_PREFIX) for line in lines)
        raise Error(message or f"capsplit ended with status {status}", status)
    for line in lines:
        if line.startswith(_WARNING):
            warn(line.removeprefix(_WARNING))
        else:
            print(line, file=sys.stderr)


def warn(message: str) -> None:
    """Give a `CapsplitWarning` that points at the line which called this package."""
    warnings.warn(message, CapsplitWarning, stacklevel=_callers_level())


def _callers_level() -> int:
    """Return the stack level of the first frame outside this package."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in (__package__, "contextlib"):
        level, frame = level + 1, frame.f_back
    return level
