"""Times examples/gene_expression.py from file to file, beside the same steps in pandas."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from examples.gene_expression import analyse, generate


def in_pandas(folder: Path) -> None:
    counts = pd.read_csv(folder / "counts.tsv.gz", sep="\t", index_col="gene")
    counts = counts[(counts >= 10).mean(axis=1) >= 0.1]
    log_cpm = np.log2(1 + counts * (1e6 / counts.sum()))
    by_sample = log_cpm.loc[log_cpm.var(axis=1).nlargest(2_000).index].T
    treated = pd.read_csv(folder / "samples.csv", index_col="sample").treated[by_sample.index]
    one, other = by_sample[treated], by_sample[~treated]
    t = (one.mean() - other.mean()) / np.sqrt(one.var() / len(one) + other.var() / len(other))
    t.rename("t").sort_values(key=abs, ascending=False).to_csv(folder / "expected.csv")


def main() -> None:
    with TemporaryDirectory() as name:
        generate(folder := Path(name), 20_000, 500)
        seconds: dict[object, list[float]] = {analyse: [], in_pandas: []}
        for job in [analyse, in_pandas] * 5:
            start = time.perf_counter()
            job(folder)
            seconds[job].append(time.perf_counter() - start)
        found, expected = (pd.read_csv(folder / f"{e}.csv") for e in ("statistics", "expected"))
        pd.testing.assert_frame_equal(found, expected)
    ours, theirs = map(min, seconds.values())
    print(f"dfschema {ours:.2f} s, pandas {theirs:.2f} s: {ours / theirs:.2f}x")


if __name__ == "__main__":
    main()
