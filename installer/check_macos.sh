#!/usr/bin/env bash
# Tries the macOS installer: installer/check_macos.sh dist/*.pkg [--no-torch]
#
# It installs for the current user and then uninstalls, so it is for a machine without the app.
set -euo pipefail
job=$(cd "$(dirname "$0")/../scripts" && pwd)/main_job.py
prefix=$HOME/Library/lmstudio-lab
app="$HOME/Applications/Language Model Studio.app"
fail() { echo "FAILED: $1" >&2; exit 1; }

time installer -pkg "$1" -target CurrentUserHomeDirectory
shift
[[ -d $app ]] || fail "there is no app in ~/Applications"
cd "$(mktemp -d)"
"$prefix/bin/python" -I "$job" "$@"

# What a double click does.
open "my work.lmstudio"
sleep 30
running=$(pgrep -f "$prefix/installer/start.py") || fail "a double click did not start the app"
kill "$running"

"$prefix/uninstall.command"
[[ ! -e $app && ! -e $prefix/bin/python ]] || fail "the app was left"
[[ -s "my work.lmstudio" ]] || fail "the user's work is gone"
