"""The Dask cluster that `--workers` starts or `--scheduler` joins."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from dfschema.config import worker_threads
from dfschema.errors import DFSchemaError
from dfschema.memory_limits import available_cores
from dfschema.text import printable

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 10


@contextmanager
def connected(workers: int | None, scheduler: str | None) -> Iterator["Client | None"]:
    if workers is None and scheduler is None:
        yield None
        return
    try:
        import dask
        from distributed import Client, LocalCluster
    except ImportError:
        raise DFSchemaError(
            "--workers and --scheduler need Dask. Install dfschema with its dask extra: "
            "in its checkout, pip install '.[dask]'"
        ) from None
    with ExitStack() as stack:
        # A task's failure reaches us as an error, so the workers need not print it too.
        stack.enter_context(dask.config.set({"logging.distributed": "critical"}))
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        target: object = scheduler
        try:
            if workers is not None:
                # By default Dask listens on every interface, with or without its dashboard.
                cluster = LocalCluster(
                    n_workers=workers,
                    threads_per_worker=max(1, available_cores() // workers),
                    processes=True,
                    host="127.0.0.1",
                    protocol="tcp://",
                    dashboard_address=None,
                    scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                    silence_logs=logging.CRITICAL,
                )
                target = stack.enter_context(cluster)
            client = stack.enter_context(Client(target, timeout=CONNECT_SECONDS))
        except (OSError, RuntimeError, ValueError) as error:
            action = "start the workers" if workers else f"reach {printable(scheduler or '')}"
            raise DFSchemaError(f"Cannot {action}: {printable(str(error), 200)}") from error
        if not worker_threads(client):
            print("The cluster has no workers. Waiting for one.", file=sys.stderr)
        yield client
