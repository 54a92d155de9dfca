#!/usr/bin/env bash
# Tries the Linux installer as a student would meet it: sudo installer/check_linux.sh dist/*.sh
#
# Root is needed only to set the scene: the user "nobody" with an empty home, a PATH with no Python
# and a network namespace with no network. It needs Xvfb, xdotool, gio, shared-mime-info and
# desktop-file-utils.
set -euo pipefail

if [[ $1 != --inside ]]; then
    scene=$(mktemp -d)
    trap 'rm -rf "$scene"' EXIT
    mkdir "$scene/bin" "$scene/a student"
    find /usr/bin -mindepth 1 -maxdepth 1 ! -name 'python*' ! -name 'pypy*' ! -name 'pip*' \
        -exec ln -s -t "$scene/bin" {} +
    cp "$1" "$scene/installer.sh"
    cp "$0" "$(dirname "$0")/../scripts/main_job.py" "$scene"
    chown -R --no-dereference nobody "$scene"
    unshare --net setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups \
        env -i -C "$scene/a student" HOME="$scene/a student" PATH="$scene/bin" LANG=C.UTF-8 \
        bash "$scene/$(basename "$0")" --inside "$scene"
    exit
fi

scene=$2
prefix=$HOME/.local/opt/lmstudio-lab
entry=$HOME/.local/share/applications/lmstudio-lab.desktop
type=application/x-lmstudio-workspace
fail() { echo "FAILED: $1" >&2; exit 1; }
type_of() { gio info --attributes standard::content-type "$1" | sed -n 's/.*content-type: //p'; }

if command -v python3 || command -v python; then fail "Python is on the PATH"; fi
[[ -z $(tail -n +2 /proc/net/route) ]] || fail "there is a network"

echo "Installer: $(du --apparent-size -BMB "$scene/installer.sh" | cut -f1)"
TIMEFORMAT='Install: %0R s, with %0U + %0S s of processor time'
time bash "$scene/installer.sh" -b >"$scene/install.log" 2>&1 || fail "$(cat "$scene/install.log")"
echo "On disk: $(du -s -BMB "$prefix" | cut -f1)"

desktop-file-validate "$entry"
grep -qx Terminal=false "$entry" || fail "the menu entry opens a terminal"
[[ -s $(sed -n 's/^Icon=//p' "$entry") ]] || fail "the menu entry has no icon"

Xvfb -displayfd 3 -screen 0 1280x720x24 -nolisten tcp 3>"$scene/display" 2>/dev/null &
screen=$!
trap 'kill $screen ${app:-}' EXIT
until [[ -s $scene/display ]]; do sleep 0.2; done
DISPLAY=:$(cat "$scene/display")
export DISPLAY
"$prefix/bin/python" -I "$scene/main_job.py"

# What a double click does. A shell would split this name, and run a part of it.
name="it's \$(touch ran) week 1.lmstudio"
cp "my work.lmstudio" "$name"
[[ $(type_of "$name") == "$type" ]] || fail "the file type is not known"
gio open "$name"
window=$(timeout 300 xdotool search --sync --onlyvisible --name 'ran. week 1.lmstudio' | head -1)
app=$(xdotool getwindowpid "$window")
[[ ! -e ran ]] || fail "a file's name was run"
grep -q "$prefix.*libxcb-cursor" "/proc/$app/maps" || fail "Qt does not use the bundled libraries"
echo "A double click opened: $(xdotool getwindowname "$window")"
kill "$app"
while [[ -e /proc/$app/exe ]]; do sleep 0.2; done
app=

# Installing again mends it, as the doctor says.
rm "$prefix"/lib/python3.11/site-packages/torch/lib/libtorch_cpu.so
bash "$scene/installer.sh" -b -u >"$scene/install.log" 2>&1 || fail "$(cat "$scene/install.log")"
"$prefix/bin/lmstudio" doctor
"$prefix/bin/lmstudio" export --corpus animals.txt --model mkn:order=3 --arpa animals.arpa

# Work that was saved in the installation's own folder is kept too.
cp "my work.lmstudio" "$prefix/lib/stray.lmstudio"
"$prefix/uninstall.sh"
left=$(find "$prefix" -mindepth 1 ! -path "$prefix/lib" ! -name stray.lmstudio)
[[ -z $left ]] || fail "these were left: $(head -20 <<<"$left")"
cmp "$name" "$prefix/lib/stray.lmstudio"
cmp "$name" "my work.lmstudio"
[[ ! -e $entry && $(type_of "$name") != "$type" ]] || fail "the menu entry or file type was left"
echo "Uninstalled. What remains in the home folder:"
find . -type f -size +0 ! -path './.cache/fontconfig/*' ! -path './.local/share/mime/*'
