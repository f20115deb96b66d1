"""What a person watches: a result's rows and a query's progress, in a terminal or a notebook."""

import sys
from typing import Any


def notebook() -> Any:
    """IPython's `display` module if this runs in a notebook's kernel, and else None."""
    ipython: Any = sys.modules.get("IPython")
    return ipython.display if ipython and hasattr(ipython.get_ipython(), "kernel") else None
