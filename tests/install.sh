#!/usr/bin/env bash
# Installs the last commit as a user would, outside the checkout, and runs a wide job with it:
# once from a wheel built from the sdist, and once from a git URL, with the newest Python that we
# support. That comes from conda-forge, by micromamba, unless NEWEST_PYTHON names one.
set -euo pipefail

python=${PYTHON:-python3}
repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
newest=$(grep -o 'Python :: 3\.[0-9]*' "$repository/pyproject.toml" | tail -1 | cut -d' ' -f3)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH

install_into() {
    "$1" -m venv "$2"
    "$2/bin/python" -m pip install --quiet --disable-pip-version-check "$3"
}

git clone --quiet "$repository" source
install_into "$python" builder build
# With no flags, build makes the sdist and then the wheel from it.
builder/bin/python -m build --outdir dist source > build.log 2>&1 || { cat build.log; exit 1; }
if grep -E -- ' -m(arch=|avx|bmi|sse[34])' build.log; then
    echo "the wheel would need this processor's instructions" >&2
    exit 1
fi
install_into "$python" wheel dist/*.whl
wheel/bin/python source/tests/installed.py

if [ -z "${NEWEST_PYTHON:-}" ]; then
    micromamba create --yes --quiet --prefix "$work/newest" --channel conda-forge "python=$newest"
fi
install_into "${NEWEST_PYTHON:-$work/newest/bin/python}" git "git+file://$repository"
git/bin/python source/tests/installed.py
