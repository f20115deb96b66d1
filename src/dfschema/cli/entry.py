"""Runs one command, and turns every way that it can end into an exit status."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import FrameType

from dfschema.cli.arguments import UsageError, parse_arguments
from dfschema.cli.diagnostics import report, report_warning
from dfschema.errors import DFSchemaError

FAILED = 1
# Shells report death by a signal as 128 plus its number.
SIGNALLED = 128
INTERRUPTED = SIGNALLED + 2
PIPE_CLOSED = SIGNALLED + 13


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command line `argv`, by default the process's own, and returns its exit status."""
    try:
        with _unwinding_on_sigterm():
            _run(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        _discard_stdout()
        return PIPE_CLOSED
    except DFSchemaError as error:
        report(error)
        return FAILED
    except MemoryError:
        report(DFSchemaError("Out of memory"))
        return FAILED
    except OSError as error:
        # Sources and output files raise SourceError, so this is standard output: a full disk, say.
        _discard_stdout()
        report(DFSchemaError(f"Cannot write the output: {error.strerror or error}"))
        return FAILED
    return 0


def _run(argv: Sequence[str] | None) -> None:
    arguments = parse_arguments(argv)
    # Imported late: --help need not wait for pyarrow, and Ctrl-C during the import is handled.
    from dfschema.cli.commands import COMMANDS

    try:
        with warnings.catch_warnings():
            warnings.showwarning = report_warning
            COMMANDS[arguments.command](arguments)
    except UsageError as error:
        arguments.parser.error(str(error))


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Makes SIGTERM raise, so that a half-written output file is removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def unwind(number: int, frame: FrameType | None) -> None:
        raise SystemExit(SIGNALLED + number)

    previous = signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _discard_stdout() -> None:
    """Keeps the interpreter's last flush of a broken standard output from failing again."""
    if sys.__stdout__ is not None and sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.__stdout__.fileno())
