#!/usr/bin/env bash
# Installs a wheel, and then the last commit by its git URL, into a new environment outside the
# checkout, and does the main job with each: scripts/check_installs.sh PYTHON [--no-torch]
#
# With --no-torch, all the other dependencies are installed. Otherwise torch is the CPU build, if
# pip's own settings lead to one, and else pip's usual, with gigabytes of CUDA.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export QT_QPA_PLATFORM=offscreen
"$1" -m venv "$work/env"
shift
python=$work/env/bin/python
install=("$python" -m pip install --quiet --no-compile --disable-pip-version-check)
cd "$work"

git clone --quiet "$root" source
"$python" -m pip wheel --quiet --no-deps ./source
if [[ ${1:-} == --no-torch ]]; then
    "$python" -c 'import tomllib; print(*tomllib.load(open("source/pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' |
        grep -v '^torch' >others.txt
    "${install[@]}" --requirement others.txt
    install+=(--no-deps)
else
    "${install[@]}" "$(grep ^torch== source/constraints.txt)+cpu" 2>/dev/null || true
fi
rm -rf source

for package in "$work"/*.whl "git+file://$root"; do
    echo "== $package"
    "${install[@]}" "$package"
    (cd "$(mktemp -d -p "$work")" && "$python" -I "$root/scripts/main_job.py" "$@")
    env/bin/lmstudio compare --corpus sotu-2000s --model mkn:order=3
    if "$python" -m pip show --quiet pandas 2>/dev/null; then
        echo "pandas was installed." >&2
        exit 1
    fi
    "$python" -m pip uninstall --quiet --yes lmstudio-lab
done
