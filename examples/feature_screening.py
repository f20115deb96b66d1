"""Screens, imputes and scales features by a training table's statistics, for a model in numpy."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dfschema import SessionContext

FEATURES = "COLUMNS('^x')"


def generate(folder: Path, rows: int = 2_000, width: int = 400) -> None:
    """The label follows from x0 to x4. Every tenth feature is mostly missing."""
    random = np.random.default_rng(0)
    for name in ("train", "test"):
        values = random.normal(50, 10, (width, rows))
        label = values[:5].sum(axis=0) + random.normal(0, 5, rows)
        missing = (
            random.random((width, rows)) < np.where(np.arange(width) % 10 == 9, 0.8, 0.02)[:, None]
        )
        features = {f"x{at}": pa.array(values[at], mask=missing[at]) for at in range(width)}
        pq.write_table(pa.table({"label": label} | features), folder / f"{name}.parquet")


def prepare(ctx: SessionContext, most: int = 20) -> None:
    """Makes tables of one row, with a column for each feature that is kept."""
    ctx.sql(
        f"""CREATE TEMP TABLE kept AS
        SELECT COLUMNS((
            SELECT name
            FROM (UNPIVOT (SELECT abs(corr({FEATURES}, label)) FROM train) ON *) AS strength
            JOIN (UNPIVOT (SELECT count({FEATURES}) / count(*) FROM train) ON *) AS known
                USING (name)
            WHERE known.value > 0.5
            ORDER BY strength.value DESC LIMIT $most
        )) FROM train;
        CREATE TEMP TABLE medians AS SELECT median(COLUMNS(*)) FROM kept;
        CREATE TEMP TABLE spreads AS SELECT stddev(COLUMNS(*)) FROM kept""",
        {"most": most},
    )


def matrix(ctx: SessionContext, table: str) -> tuple[np.ndarray, np.ndarray]:
    """The scaled features and the labels, in the table's order."""
    features = ctx.sql(
        f"SELECT COLUMNS($names) FROM {table}", {"names": ctx.sql("FROM kept").columns}
    )
    scaled = features.sql(
        """SELECT clamp((coalesce(COLUMNS(self.*), COLUMNS(medians.*)) - COLUMNS(medians.*))
            / COLUMNS(spreads.*), -4, 4)
        FROM self, medians, spreads"""
    )
    return scaled.to_numpy(), ctx.sql(f"SELECT label FROM {table}").to_numpy().ravel()


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        folder, ctx = Path(name), SessionContext()
        generate(folder)
        for table in ("train", "test"):
            ctx.register(table, folder / f"{table}.parquet")
        prepare(ctx)
        (train, known), (test, unknown) = matrix(ctx, "train"), matrix(ctx, "test")
        weights = np.linalg.lstsq(train, known - known.mean())[0]
        ctx.register("predictions", {"label": unknown, "predicted": test @ weights + known.mean()})
        ctx.sql("FROM predictions").write(folder / "predictions.parquet")
        ctx.register("written", folder / "predictions.parquet")
        fit = ctx.sql("SELECT corr(label, predicted) ** 2 AS r2 FROM written")
        fit.show()
        assert fit.to_numpy()[0, 0] > 0.9
