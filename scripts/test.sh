#!/usr/bin/env bash
# Install, then run the linters and the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh dev
export PATH="$PWD/.venv/bin:$PATH"

ruff check .
ruff format --check .
mypy
lint-imports | tail -n 5
OMP_NUM_THREADS=1 pytest -q -n 2 "$@"
