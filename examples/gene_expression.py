"""Finds the genes that differ between two groups of samples, from a file of counts to a file.

python gene_expression.py [GENES SAMPLES]
"""

import gzip
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from dfschema import SessionContext

SAMPLES = "COLUMNS('^s')"
GENES = "COLUMNS('^gene')"


def generate(folder: Path, genes: int, samples: int) -> None:
    """Counts with a row for each gene. The first twenty are higher in every second sample."""
    random, is_treated = np.random.default_rng(0), np.arange(samples) % 2 == 1
    means = np.outer(random.lognormal(2, 1.5, genes), random.uniform(0.5, 2, samples))
    means[:20] = 100 + 900 * is_treated
    counts = random.negative_binomial(5, 5 / (5 + means))
    with gzip.open(folder / "counts.tsv.gz", "wt", compresslevel=1) as file:
        print("gene", *(f"s{number}" for number in range(samples)), sep="\t", file=file)
        for number, row in enumerate(counts.tolist()):
            print(f"gene{number}", "\t".join(map(str, row)), sep="\t", file=file)
    groups = (f"s{number},{each}\n" for number, each in enumerate(is_treated))
    (folder / "samples.csv").write_text("sample,treated\n" + "".join(groups))


def analyse(folder: Path, most: int = 2_000) -> None:
    ctx = SessionContext()
    ctx.register("counts", folder / "counts.tsv.gz")
    ctx.register("samples", folder / "samples.csv")

    expressed = ctx.sql(f"FROM counts WHERE avg(({SAMPLES} >= 10)::INT) OVER ROW >= 0.1")
    log_cpm = expressed.sql(
        f"SELECT gene, log2(1 + {SAMPLES} * (1e6 / sum({SAMPLES}) OVER ())) FROM self"
    )
    # TRANSPOSE reads its input twice, for the names and for the values, so this is worth keeping.
    variable = log_cpm.sql(
        f"FROM self ORDER BY variance({SAMPLES}) OVER ROW DESC LIMIT $most", {"most": most}
    ).cache()
    by_sample = variable.sql(
        "FROM (TRANSPOSE self ON gene INTO NAME sample) JOIN samples USING (sample)"
    )
    welch = by_sample.sql(
        f"""SELECT (avg({GENES}) FILTER (treated) - avg({GENES}) FILTER (NOT treated))
            / sqrt(variance({GENES}) FILTER (treated) / count_if(treated)
                + variance({GENES}) FILTER (NOT treated) / count_if(NOT treated))
        FROM self"""
    )
    result = welch.sql("FROM (UNPIVOT self ON * INTO NAME gene VALUE t) ORDER BY abs(t) DESC")
    result.write(folder / "statistics.csv")


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        folder = Path(name)
        generate(folder, *map(int, sys.argv[1:] or (3_000, 60)))
        analyse(folder)
        ctx = SessionContext()
        ctx.register("statistics", folder / "statistics.csv")
        top = ctx.sql("FROM statistics").head(20)
        top.show(5)
        assert set(top.to_arrow()["gene"].to_pylist()) == {f"gene{each}" for each in range(20)}
