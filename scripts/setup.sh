#!/usr/bin/env bash
# Make .venv and install this checkout into it. An optional argument names extras, such as "all" or "dev".
set -euo pipefail
cd "$(dirname "$0")/.."

supported() { "$1" -c 'import sys; sys.exit(sys.version_info[:2] not in [(3, 11), (3, 12)])' 2>/dev/null; }

if ! supported .venv/bin/python; then
    for python in ${PYTHON:-} python3 python3.12 python3.11 ""; do
        [ -n "$python" ] && supported "$python" && break
    done
    if [ -z "$python" ]; then
        echo "error: found no Python 3.11 or 3.12. Install one, or name it in PYTHON. For 3.10, see docs/install.md." >&2
        exit 1
    fi
    echo "Making .venv with $("$python" --version)"
    "$python" -m venv --clear .venv
fi

# Not editable: fairseq finds `--user-dir slt_fairseq` from any folder only beside itself.
rm -rf build
echo "Installing slt-fairseq; the first time takes a few minutes"
.venv/bin/python -m pip install --quiet --constraint constraints.txt ".${1:+[$1]}"
rm -rf build
