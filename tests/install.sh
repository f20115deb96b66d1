#!/usr/bin/env bash
# Installs the last commit as a user would, outside the checkout, and runs a wide job with it:
# once from a wheel built from the sdist, and once from a git URL.
set -euo pipefail

python=${PYTHON:-python3}
repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH

install_into() {
    "$python" -m venv "$1"
    "$1/bin/python" -m pip install --quiet --disable-pip-version-check "$2"
}

check() {
    install_into "$1" "$2"
    "$1/bin/python" - <<'PYTHON'
import pyarrow as pa
import pyarrow.parquet as pq
from dfschema import SessionContext

pq.write_table(pa.table({f"c{i}": [i, -i] for i in range(1, 10_241)}), "w.parquet")
ctx = SessionContext()
ctx.register("t", "w.parquet")
query = ctx.sql("SELECT (COLUMNS(*) - avg(COLUMNS(*)) OVER ()) / stddev_pop(COLUMNS(*)) OVER () FROM t")
assert query.to_numpy().tolist() == [[1] * 10_240, [-1] * 10_240]
# These need sqlglot, and the package's own data files.
assert ctx.sql("SELECT c1 FROM t").to_sql("postgres").split() == ["SELECT", '"c1"', "FROM", '"t"']
assert not SessionContext(dialect="postgres").check("SELECT pg_typeof(1)")
PYTHON
    "$1/bin/dfschema" query "SELECT c9876 FROM t" -t t=w.parquet --format csv > answer.csv
    printf 'c9876\n9876\n-9876\n' | diff - answer.csv
    echo "ok: $("$1/bin/dfschema" --version) from $1 on $("$1/bin/python" --version)"
}

git clone --quiet "$repository" source
install_into builder build
# With no flags, build makes the sdist and then the wheel from it.
builder/bin/python -m build --outdir dist source > build.log 2>&1 || { cat build.log; exit 1; }

check wheel dist/*.whl
check git "git+file://$repository"
