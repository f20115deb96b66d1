"""Gives sqlglot's compiled parser the stack that it needs.

It recurses on the C stack, where overflow ends the process, and its grammar has too many cycles to
bound each of them. But every cycle consumes a token, so the tokens bound the depth.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from dfschema.errors import PlanError

T = TypeVar("T")

_MEBIBYTE = 2**20
_BYTES_PER_LEVEL = 4096
_LEVELS_ON_ANY_STACK = 1000

# The size of new threads' stacks is one setting for the whole process.
_stack_size_lock = threading.Lock()


def call_with_stack(function: Callable[[], T], levels: int) -> T:
    """Calls `function` where it can recurse `levels` deep. Stack that is not used costs nothing."""
    if levels <= _LEVELS_ON_ANY_STACK:
        return function()
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, name="dfschema-parser", daemon=True)
    with _stack_size_lock:
        usual = threading.stack_size((8 + levels * _BYTES_PER_LEVEL // _MEBIBYTE) * _MEBIBYTE)
        try:
            thread.start()
        except RuntimeError:
            raise PlanError("there is not enough memory to parse the SQL text").at(1, 1) from None
        finally:
            threading.stack_size(usual)
    thread.join()
    return outcome.result()
