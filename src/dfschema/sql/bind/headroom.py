"""Room for the binder to recurse as deeply as a query may nest."""

import sys
import threading
from collections.abc import Callable
from typing import TypeVar

from dfschema.sql.syntax.limits import NESTING_LIMIT, too_deep

T = TypeVar("T")

_FRAMES_PER_LEVEL = 20

# Python's limit is one setting for the whole process.
_raised = threading.RLock()


def with_headroom(bind: Callable[[], T]) -> T:
    """Calls `bind`, and if Python's limit on recursion stops it, again under a higher limit."""
    try:
        return bind()
    except RecursionError:
        pass
    with _raised:
        usual = sys.getrecursionlimit()
        sys.setrecursionlimit(usual + NESTING_LIMIT * _FRAMES_PER_LEVEL)
        try:
            return bind()
        except RecursionError:
            # Views that each nest deeply, and read each other.
            raise too_deep() from None
        finally:
            sys.setrecursionlimit(usual)
