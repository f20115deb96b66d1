"""A progress bar for a query that keeps a terminal waiting."""

import sys
import threading
from collections.abc import Generator

from dfschema.kernels._columns import Columns
from dfschema.query import Query

QUIET_SECONDS = 1.0


def batches_with_progress(query: Query, prints_rows: bool) -> Generator[Columns]:
    """The result. If its rows go to the same terminal, the bar makes way for the first of them."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield from query._blocks()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    bar = Progress(
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    work = bar.add_task("query", total=1.0)
    timer = threading.Timer(QUIET_SECONDS, bar.start)

    def remove() -> None:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()

    def advance(share: float) -> None:
        # Short of the end, since the share counts what has been read and a sort may have far to go.
        bar.update(work, completed=min(share, 0.99))

    timer.start()
    try:
        for batch in query._blocks(progress=advance):
            if prints_rows:
                remove()
            yield batch
    finally:
        remove()
