#!/usr/bin/env bash
# Installs the last commit as a user would, outside the checkout, and runs a query with it:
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

pq.write_table(pa.table({f"c{i}": [i, -i] for i in range(10_240)}), "w.parquet")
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
