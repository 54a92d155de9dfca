#!/usr/bin/env bash
# Runs the tests with the lowest versions that pyproject.toml allows, torch aside:
#
#     scripts/test_lowest.sh FOLDER [--no-torch] [PYTEST ARGUMENTS]
#
# The environment is made in FOLDER, and kept for the next run. python3 must be the oldest Python
# that is supported, since old versions have no wheels for the newest.
set -euo pipefail
folder=$(realpath -m "$1")
python=$folder/bin/python
shift
cd "$(dirname "$0")/.."
if [[ ! -x $folder/bin/uv ]]; then
    python3 -m venv "$folder"
    "$python" -m pip install --quiet uv
fi
listed() { "$python" -c "import run; p = run.read_pyproject(); print(*$1, sep='\n')"; }
uv=("$folder/bin/uv" --quiet pip)

listed 'p["project"]["dependencies"] + p["project"]["optional-dependencies"]["cluster"]' |
    grep -v '^torch' |
    "${uv[@]}" compile - --python "$python" --resolution lowest-direct >"$folder/lowest.txt"
# What only the tests use stays at its newest. The checkers are left out: one needs a newer rich.
listed 'p["project"]["optional-dependencies"]["dev"]' | grep -Ev '^(import-linter|mypy|ruff)' |
    "${uv[@]}" install --python "$python" -r - -r "$folder/lowest.txt"
listed 'p["build-system"]["requires"]' | "${uv[@]}" install --python "$python" --no-deps -r -
"${uv[@]}" install --python "$python" --no-deps --no-build-isolation --editable .

if [[ ${1:-} == --no-torch ]]; then
    shift
    "${uv[@]}" uninstall --python "$python" torch
else
    "$python" -c 'import run, sys; sys.exit(not run.install_torch(run.Environment(run.Path(sys.prefix))))'
fi
exec "$python" -m pytest "$@"
