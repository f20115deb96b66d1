"""A progress bar. Once its estimate is used up, it shows only that work goes on."""

import threading
from collections.abc import Callable
from time import monotonic
from typing import Self

from dfschema.display import notebook

_REFRESH_SECONDS = 0.1
_USED_UP = 0.99


class ProgressBar:
    """Is called with the share done. It appears after `quiet` seconds, and leaves nothing."""

    def __init__(self, quiet: float = 0) -> None:
        self._share, self._quiet = 0.0, quiet
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __call__(self, share: float) -> None:
        self._share = share

    def __enter__(self) -> Self:
        self._began = monotonic()
        self._draw, self._erase = _in_notebook() if notebook() else _in_terminal()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if not self._ended.is_set():
            self._ended.set()
            self._thread.join()
            self._erase()

    def _run(self) -> None:
        pause = self._quiet
        while not self._ended.wait(pause):
            share, seconds = self._share, int(monotonic() - self._began)
            done = f"{share:.0%}" if share < _USED_UP else "working"
            self._draw(
                share if share < _USED_UP else None, f"{done} {seconds // 60}:{seconds % 60:02}"
            )
            pause = _REFRESH_SECONDS


_Surface = tuple[Callable[[float | None, str], None], Callable[[], None]]
"""What draws a share and a label, and what takes them away."""


def _in_notebook() -> _Surface:
    ipython = notebook()
    place = ipython.display(ipython.HTML(""), display_id=True)

    def draw(share: float | None, label: str) -> None:
        value = "" if share is None else f' value="{share:.3f}"'
        place.update(ipython.HTML(f"<progress{value}></progress> {label}"))

    return draw, lambda: place.update(ipython.HTML(""))


def _in_terminal() -> _Surface:
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar as Bar
    from rich.table import Table

    live = Live(
        console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
    )

    def draw(share: float | None, label: str) -> None:
        line = Table.grid(padding=(0, 1))
        line.add_row(Bar(total=1, completed=share or 0, width=40, pulse=share is None), label)
        live.start()
        live.update(line, refresh=True)

    return draw, live.stop
