#!/usr/bin/env bash
# Installs, upgrades or removes egolog on Raspberry Pi OS. See docs/hardware.md.
#
# Each run builds a whole release beside the one in use, and switches to it only once it has been
# tried. If the service then fails to start, it switches back.
set -euo pipefail
shopt -s nullglob
umask 022

usage="usage: sudo deploy/install.sh [--user LOGIN | --remove]"
clone=$(realpath "$(dirname "$0")/..")
root=${EGOLOG_TEST_ROOT:-} # the tests install into a folder
releases=$root/opt/egolog
current=$releases/current
launcher=$root/usr/local/bin/egolog
units=$root/etc/systemd/system
data=$root/var/lib/egolog
caches=$root/var/cache/egolog

say() {
    echo "install.sh: $1" >&2
}

fail() {
    say "$1"
    exit 1
}

check_system() {
    local architecture codename
    # Not uname: the 32-bit system boots a 64-bit kernel on newer boards.
    architecture=$(dpkg --print-architecture 2>/dev/null) || architecture="not based on Debian"
    [ "$architecture" = arm64 ] ||
        fail "this system is $architecture; egolog's service needs the 64-bit Raspberry Pi OS"
    codename=$(sed -n 's/^VERSION_CODENAME=//p' "$root/etc/os-release")
    [[ $codename == bookworm || $codename == trixie ]] ||
        fail "this system is ${codename:-unnamed}; egolog needs Raspberry Pi OS Bookworm or Trixie"
}

check_user() {
    local uid owner
    [ -n "$user" ] || fail "name the wearer's login with --user"
    if ! [[ $user =~ ^[A-Za-z_][A-Za-z0-9_.-]*$ ]] || ! uid=$(id -u "$user" 2>/dev/null); then
        fail "$user: no such login; name the wearer's with --user"
    fi
    [ "$uid" != 0 ] || fail "the service must not run as root; name the wearer's login with --user"
    # systemd would hand one wearer's diary to the next.
    if [ -e "$data" ] && owner=$(stat -L -c %U "$data") && [ "$owner" != "$user" ]; then
        fail "$data belongs to $owner, not $user; pass --user $owner, or move that folder away"
    fi
}

install_system_packages() {
    # picamera2 must match the system's libcamera, so it does not come from PyPI.
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        python3-venv python3-picamera2 python3-gpiozero python3-lgpio
}

install_python_packages() {
    local scratch=$release/scratch
    # Trixie keeps /tmp in memory, where these downloads would not fit on a Zero 2 W.
    local -x TMPDIR=$scratch
    local pip=("$release/bin/python" -m pip install --no-cache-dir --only-binary :all:)
    mkdir "$scratch"
    "$root/usr/bin/python3" -m venv --system-site-packages "$release"
    "${pip[@]}" --target "$scratch/uv" uv
    "$scratch/uv/bin/uv" export --quiet --no-cache --project "$clone" --frozen --no-dev \
        --no-emit-project --python "$release/bin/python" >"$scratch/locked.txt"
    "${pip[@]}" --no-deps --requirement "$scratch/locked.txt"
    # Bookworm's own simplejpeg is built for numpy 1, and would stop picamera2 from loading.
    "${pip[@]}" --no-deps "simplejpeg>=1.9" "$clone"
    rm -r "$scratch"
}

fill_in() {
    sed -e "s|@USER@|$user|g" -e "s|@EGOLOG@|$launcher|g" -e "s|@RELEASE@|$release|g" \
        -e "s|@CACHE@|$caches/${release##*/}|g" "$1" >"$2"
}

fill_in_templates() {
    local unit
    mkdir "$release/units"
    for unit in "$clone"/deploy/*.{service,timer,path,socket,target}; do
        fill_in "$unit" "$release/units/${unit##*/}"
    done
    fill_in "$clone/deploy/launcher.sh" "$release/egolog"
    chmod 755 "$release/egolog"
}

try_release() {
    local as_wearer=(runuser -u "$user" -- env EGOLOG_HOME="$data")
    [ -e "$data" ] || install -d -m 700 -o "$user" -g "$(id -g "$user")" "$data"
    install -d -m 700 -o "$user" -g "$(id -g "$user")" "$caches"
    "${as_wearer[@]}" "$release/bin/python" -c "import picamera2, gpiozero, cv2, av"
    "${as_wearer[@]}" "$release/egolog" doctor --warm
}

# Stops and removes the units in use, but for those that release $1, if given, also has.
retire_units() {
    local file unit
    for file in "$current"/units/*; do
        unit=${file##*/}
        if [[ -e $units/$unit && ! (-n $1 && -e $1/units/$unit) ]]; then
            systemctl disable --now "$unit"
            rm "$units/$unit"
        fi
    done
}

switch_to() {
    local file unit added=()
    retire_units "$1"
    ln -sfn "$1" "$current.next"
    mv -T "$current.next" "$current"
    mkdir -p "${launcher%/*}" "$units"
    ln -sfn "$current/egolog" "$launcher"
    for file in "$1"/units/*; do
        unit=${file##*/}
        if [ ! -e "$units/$unit" ] && grep -q '^\[Install\]' "$file"; then
            added+=("$unit")
        fi
        cp "$file" "$units/$unit.next"
        mv "$units/$unit.next" "$units/$unit"
    done
    systemctl daemon-reload
    for unit in "${added[@]}"; do
        systemctl enable "$unit"
    done
    for file in "$1"/units/*; do
        unit=${file##*/}
        if [ "$(systemctl is-enabled "$unit")" = enabled ]; then
            systemctl restart "$unit"
        else
            # An upgrade must not start a camera that someone has disabled.
            systemctl try-restart "$unit"
        fi
    done
}

switch_off() {
    retire_units ""
    rm -f "$launcher" "$current"
    systemctl daemon-reload
}

delete_unused_releases() {
    local folder in_use
    in_use=$(readlink "$current") || true
    for folder in "$releases"/release-* "$caches"/release-*; do
        [ "${folder##*/}" = "${in_use##*/}" ] || rm -rf "$folder"
    done
}

undo() {
    set +e
    trap '' HUP INT TERM PIPE
    if [ -n "$switching" ]; then
        if [ -n "$previous" ]; then switch_to "$previous"; else switch_off; fi
        say "the new service did not start; see: journalctl -u 'egolog*'"
    fi
    delete_unused_releases
    fail "nothing was installed${previous:+; the earlier version is still in place}"
}

install_egolog() {
    previous=$(readlink "$current") || true
    switching=
    trap undo EXIT
    delete_unused_releases # a power cut may have left one
    install_system_packages
    release=$(mktemp -d "$releases/release-XXXXXX")
    chmod 755 "$release"
    install_python_packages
    fill_in_templates
    try_release
    sync -f "$release" # the link must not reach the card before what it leads to
    switching=yes
    switch_to "$release"
    trap - EXIT
    delete_unused_releases
    sync -f "$release"
    echo "egolog is installed, and its service is $(systemctl is-active egolog.service)."
    echo "As $user, run: egolog doctor"
}

remove_egolog() {
    switch_off
    rm -rf "$releases" "$caches"
    echo "egolog is removed. Its log, video and settings in $data are left as they were."
}

user=${SUDO_USER:-}
action=install_egolog
case "$#:${1:-}" in
    0:) ;;
    2:--user) user=$2 ;;
    1:--user=*) user=${1#*=} ;;
    1:--remove) action=remove_egolog ;;
    1:--help | 1:-h) echo "$usage" && exit ;;
    *) fail "$usage" ;;
esac

[ "$(id -u)" = 0 ] || fail "run this with sudo"
if [ $action = install_egolog ]; then
    check_system
    check_user
fi
cd / # the wearer may have no access to where this was started
mkdir -p "$releases"
exec 9<"$releases"
flock --nonblock 9 || fail "another run is under way; wait for it to end"
$action
